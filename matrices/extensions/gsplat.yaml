# docs/reference/matrices.md describes the format.
framework: torch
build: {at_first_use: true, evidence: vendor, cite: gsplat/cuda/_backend.py in 1.5.3}
