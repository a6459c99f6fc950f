# docs/reference/matrices.md describes the format.
framework: torch
build:
  # Unless it is forced to build, its setup.py downloads a wheel that no lock covers. Its list of cards is fixed.
  variables: {MAMBA_FORCE_BUILD: "TRUE", MAMBA_KEEP_CUDA_BUILD: "TRUE"}
  requires: [packaging]
  evidence: vendor
  cite: setup.py of 2.3.2.post1, and the later one in git, which leaves out Mamba-1's kernels unless they are asked for
