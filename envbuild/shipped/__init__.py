"""Code that runs inside environments and image builds, where envbuild itself is not installed.

It imports nothing from the rest of envbuild. It is written for Python 3.6 and its standard library, except for
`install.conda_packages`, which needs py-rattler.
"""
