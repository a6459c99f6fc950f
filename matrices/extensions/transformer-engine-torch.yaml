# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: transformer-engine-torch
gpu_only: true
build:
  # Unless it is forced to build, its setup.py downloads a wheel that no lock covers.
  variables: {NVTE_PYTORCH_FORCE_BUILD: "TRUE", NVTE_FRAMEWORK: pytorch, NVTE_CUDA_ARCHS: "{sm}"}
  requires: [packaging]
  evidence: vendor
  cite: setup.py and build_tools/utils.py of 2.21.0
