# docs/reference/matrices.md describes the format.
framework: torch
facts:
  - {releases: ">=0.7.8", floor: 7.5, evidence: vendor, cite: README.md of 0.7.8}
build: {at_first_use: true, evidence: vendor, cite: flashinfer/jit/cpp_ext.py in 0.7.8}
