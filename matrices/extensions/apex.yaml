# docs/reference/matrices.md describes the format.
framework: torch
facts:
  - {releases: ">=0", git: "git+https://github.com/NVIDIA/apex.git", namesake: true, evidence: vendor,
     cite: "README.md of NVIDIA/apex; PyPI's apex is a web toolkit"}
build:
  # Without these it installs no compiled code. It refuses an nvcc of another minor version than torch's CUDA.
  variables: {APEX_CPP_EXT: 1, APEX_CUDA_EXT: 1}
  requires: [packaging]
  evidence: vendor
  cite: README.md and setup.py of July 2026
