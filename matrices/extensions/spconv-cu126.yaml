# docs/reference/matrices.md describes the format. It brings its own CUDA runtime.
releases: ">=2.3.7"
