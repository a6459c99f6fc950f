"""Turns an installed package into a link to its folder, and writes nothing into that folder.

What its build has compiled or generated stays in the environment. It needs only the standard library of Python 3.6.
"""

# In a prefix, where the copies of the folders are.
COPIES = "share/envbuild/editable"
