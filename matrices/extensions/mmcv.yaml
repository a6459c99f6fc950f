# docs/reference/matrices.md describes the format.
framework: torch
build:
  # Its setup.py imports pkg_resources, which setuptools 82 has dropped.
  requires: [setuptools<82, psutil]
  evidence: vendor
  cite: setup.py of 2.2.0
