# docs/reference/matrices.md describes the format. It has a library for each CUDA, and picks torch's.
framework: torch
linked: false
releases: ">=0.35"
