# docs/reference/matrices.md describes the format. Its files name no CUDA library.
releases: ">=3"
