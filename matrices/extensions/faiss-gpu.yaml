# docs/reference/matrices.md describes the format.
releases: ">=1.7.2"
