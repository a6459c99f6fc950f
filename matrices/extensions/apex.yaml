# docs/reference/matrices.md describes the format.
framework: torch
build:
  # Without these it installs no compiled code. It refuses an nvcc of another minor version than torch's CUDA.
  variables: {APEX_CPP_EXT: 1, APEX_CUDA_EXT: 1}
  requires: [packaging]
  evidence: vendor
  cite: README.md and setup.py of July 2026
