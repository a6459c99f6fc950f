# docs/reference/matrices.md describes the format. This is tiny-cuda-nn's binding for torch.
framework: torch
conda_forge: tiny-cuda-nn
gpu_only: true
facts:
  - {releases: ">=0", git: "git+https://github.com/NVlabs/tiny-cuda-nn.git#subdirectory=bindings/torch",
     evidence: vendor, cite: its README.md}
build:
  # It ignores TORCH_CUDA_ARCH_LIST, and imports pkg_resources, which setuptools 82 has dropped.
  variables: {TCNN_CUDA_ARCHITECTURES: "{sm}"}
  requires: [setuptools<82]
  evidence: vendor
  cite: bindings/torch/setup.py of April 2026
