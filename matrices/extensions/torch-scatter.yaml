# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: pytorch_scatter
makers:
  - address: https://data.pyg.org/whl/torch-{series}.0+{variant}.html
    platforms: [linux-64, win-64]
    evidence: vendor
    cite: the history of README.md and of building.yml in rusty1s/pytorch_scatter; for torch 2.9 on, of README.md in PyG
    variants:
      - {releases: [2.1.2], beside: [2.12], cuda: [cpu, 12.6, 13.0, 13.2]}
      - {releases: [2.1.2], beside: [2.9, 2.10, 2.11], cuda: [cpu, 12.6, 12.8, 13.0]}
      - {releases: [2.1.2], beside: [2.8], cuda: [cpu, 12.6, 12.8, 12.9], python: 3.9-3.13}
      - {releases: [2.1.2], beside: [2.7], cuda: [cpu, 11.8, 12.6, 12.8], python: 3.9-3.13}
      - {releases: [2.1.2], beside: [2.6], cuda: [cpu, 11.8, 12.4, 12.6], python: 3.9-3.13}
      - {releases: [2.1.2], beside: [2.4, 2.5], cuda: [cpu, 11.8, 12.1, 12.4], python: 3.8-3.12}
      - {releases: [2.1.2], beside: [2.1, 2.2, 2.3], cuda: [cpu, 11.8, 12.1], python: 3.8-3.12}
      - {releases: [2.1.1, 2.1.2], beside: [2.0], cuda: [cpu, 11.7, 11.8], python: 3.8-3.11}
      - {releases: [2.0.9, 2.1.0, 2.1.1], beside: [1.13], cuda: [cpu, 11.6, 11.7], python: 3.7-3.10}
      - {releases: [2.0.9, 2.1.0], beside: [1.12], cuda: [cpu, 10.2, 11.3, 11.6], python: 3.7-3.10}
      - {releases: [2.0.9], beside: [1.11], cuda: [cpu, 10.2, 11.3, 11.5], python: 3.7-3.10}
      - {releases: [2.0.9], beside: [1.10], cuda: [cpu, 10.2, 11.1, 11.3], python: 3.6-3.9}
      - {releases: [2.0.7, 2.0.8], beside: [1.8, 1.9], cuda: [cpu, 10.2, 11.1], python: 3.6-3.9}
build: {evidence: vendor, cite: "setup.py of 2.1.2, which needs only FORCE_CUDA"}
