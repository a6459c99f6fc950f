# docs/reference/matrices.md describes the format.
framework: torch
build: {requires: [cmake], evidence: vendor, cite: setup.py of July 2026}
