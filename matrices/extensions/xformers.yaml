# docs/reference/matrices.md describes the format. Earlier releases have no wheels.
framework: torch
conda_forge: xformers
releases: ">=0.0.16"
version_files: [xformers/cpp_lib.json]
makers:
  - address: https://download.pytorch.org/whl/{variant}/xformers/
    platforms: [linux-64]
    sources: [vendor]
    evidence: vendor
    cite: .github/workflows/wheels.yml at each tag of facebookresearch/xformers
    variants:
      - cuda: [12.6, 12.8, 13.0]
        variants:
          - {releases: [0.0.34, 0.0.35], beside: [2.10.0]}
          - {releases: [0.0.33.post2], beside: [2.9.1]}
          - {releases: [0.0.33, 0.0.33.post1], beside: [2.9.0]}
      - {releases: [0.0.32.post1, 0.0.32.post2], beside: [2.8.0], cuda: [12.6, 12.8, 12.9]}
      - {releases: [0.0.31, 0.0.31.post1], beside: [2.7.1], cuda: [11.8, 12.6, 12.8]}
      - python: 3.9-3.12
        variants:
          - {releases: [0.0.30], beside: [2.7.0], cuda: [11.8, 12.6, 12.8]}
          - {releases: [0.0.29.post2, 0.0.29.post3], beside: [2.6.0], cuda: [11.8, 12.4, 12.6]}
          - {releases: [0.0.28.post3, 0.0.29, 0.0.29.post1], beside: [2.5.1], cuda: [11.8, 12.1, 12.4]}
          - {releases: [0.0.28.post2], beside: [2.5.0], cuda: [11.8, 12.1, 12.4]}
      - python: 3.8-3.12
        variants:
          - {releases: [0.0.28, 0.0.28.post1], beside: [2.4.1], cuda: [11.8, 12.1, 12.4]}
          - {releases: [0.0.27.post1, 0.0.27.post2], beside: [2.4.0], cuda: [11.8, 12.1]}
          - {releases: [0.0.27], beside: [2.3.1], cuda: [11.8, 12.1]}
build: {evidence: vendor, cite: "setup.py of 0.0.36, which needs only FORCE_CUDA or TORCH_CUDA_ARCH_LIST"}
