# docs/reference/matrices.md describes the format. This is the core library of transformer-engine.
releases: ">=2.9"
