# docs/reference/matrices.md describes the format.
releases: ">=11.2"
