# docs/reference/matrices.md describes the format. The releases on PyPI are Triton code, and version 2 is in git.
framework: torch
build:
  variables: {EXT_PARALLEL: 1}
  requires: [packaging]
  evidence: vendor
  cite: setup.py of January 2026, which otherwise builds several of its libraries at once, each with MAX_JOBS compilers
