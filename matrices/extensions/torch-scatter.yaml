# docs/reference/matrices.md describes the format.
framework: torch
build: {evidence: vendor, cite: "setup.py of 2.1.2, which needs only FORCE_CUDA"}
