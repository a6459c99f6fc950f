# docs/reference/matrices.md describes the format.
framework: torch
build: {at_first_use: true, evidence: vendor, cite: "setup.py of 0.20.3, which compiles no operator on Linux by default"}
