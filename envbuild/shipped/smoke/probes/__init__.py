"""Code that runs inside an environment: Python 3.6 syntax, and no imports from envbuild.

A framework's file defines `Probe`. It is joined with events.py, libraries.py and driver.py into one script, less their
imports of each other.
"""
