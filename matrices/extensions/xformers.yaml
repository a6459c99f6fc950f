# docs/reference/matrices.md describes the format. Earlier releases have no wheels.
framework: torch
releases: ">=0.0.16"
version_files: [xformers/cpp_lib.json]
build: {evidence: vendor, cite: "setup.py of 0.0.36, which needs only FORCE_CUDA or TORCH_CUDA_ARCH_LIST"}
