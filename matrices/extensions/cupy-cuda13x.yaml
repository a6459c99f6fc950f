# docs/reference/matrices.md describes the format.
releases: ">=13.6"
