# docs/reference/matrices.md describes the format.
framework: torch
build: {evidence: vendor, cite: "setup.py of 0.1.10, which needs only nvcc on PATH"}
