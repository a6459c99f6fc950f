# docs/reference/matrices.md describes the format.
framework: torch
build: {evidence: vendor, cite: "setup.py of 0.6.18, which needs only FORCE_CUDA"}
