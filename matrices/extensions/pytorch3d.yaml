# docs/reference/matrices.md describes the format.
framework: torch
build: {evidence: vendor, cite: "setup.py of July 2026, which needs only FORCE_CUDA"}
