# docs/reference/matrices.md describes the format.
framework: torch
build:
  # Unless it is forced to build, its setup.py downloads a wheel that no lock covers.
  variables: {FLASH_ATTENTION_FORCE_BUILD: "TRUE", FLASH_ATTN_CUDA_ARCHS: "{sm_majors}", NVCC_THREADS: 1}
  requires: [packaging, psutil]
  memory: 5
  evidence: vendor
  cite: setup.py of 2.8.3.post2, and that of August 2026, which allows 5 GB for each thread of nvcc
