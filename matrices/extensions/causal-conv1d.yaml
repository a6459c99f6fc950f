# docs/reference/matrices.md describes the format.
framework: torch
build:
  # Unless it is forced to build, its setup.py downloads a wheel that no lock covers. Its list of cards is fixed.
  variables: {CAUSAL_CONV1D_FORCE_BUILD: "TRUE"}
  requires: [packaging]
  evidence: vendor
  cite: setup.py of 1.7.0
