# docs/reference/matrices.md describes the format.
framework: torch
build: {at_first_use: true, evidence: vendor, cite: flashinfer/jit/cpp_ext.py in 0.7.8}
