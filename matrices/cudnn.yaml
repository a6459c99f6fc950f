# cuDNN: which GPUs each release serves, and where to get it. docs/reference/matrices.md describes the format.

# NVIDIA's wheels, which `matrix refresh cudnn` measures. Each measured wheel is a range and a supply too.
distributions: [nvidia-cudnn-cu11, nvidia-cudnn-cu12, nvidia-cudnn-cu13]

# A card must pass both the first row here that fits and the measured one. With neither, it is unknown.
ranges:
  - {versions: ==7.6.*, cuda: ">=9,<10", oldest: 3.0, newest: 7.0, evidence: vendor,
     cite: &matrices "the support matrices under docs.nvidia.com/deeplearning/cudnn"}
  - {versions: ">=7.6,<8.4", cuda: ==10.*, oldest: 3.0, newest: 7.5, evidence: vendor, cite: *matrices}
  - {versions: ==8.0.*, cuda: ==11.*, oldest: 3.5, newest: 8.0, evidence: vendor, cite: *matrices}
  - {versions: ">=8.1,<8.4", cuda: ==11.*, oldest: 3.5, newest: 8.6, evidence: vendor, cite: *matrices}
  - {versions: ==8.4.*, cuda: ==11.*, oldest: 3.5, newest: 8.6, evidence: inferred, cite: "cuDNN 8.3 and 8.5"}
  - {versions: ">=9.7,<9.11", cuda: ">=12.8,<13", oldest: 5.0, newest: 12.0, evidence: vendor, cite: *matrices}
  - {versions: ">=8.9,<9.11", cuda: ">=11,<13", oldest: 5.0, newest: 9.0, evidence: vendor, cite: *matrices}
  - {versions: ==9.11.*, cuda: ==12.*, oldest: 7.5, newest: 12.0, evidence: vendor, cite: pytorch/pytorch#162574}
  - {versions: ">=9.12,<9.18", cuda: ">=12,<14", oldest: 7.5, newest: 12.0, evidence: vendor, cite: *matrices}

# A wheel that brings no cuDNN gets the lowest release that fits; open-ended dependencies get the newest.
supplies:
  - {cudnn: 7.6.5.32, cuda: [9.2, 10.0, 10.1, 10.2], platforms: [linux-64], conda: [cudnn ==7.6.5.32],
     evidence: vendor, cite: conda-forge package metadata}
  - {cudnn: 7.6.5.32, cuda: [10.0, 10.1, 10.2], platforms: [win-64], conda: [cudnn ==7.6.5.32],
     evidence: vendor, cite: conda-forge/cudnn-feedstock@0ac374e}
  - {cudnn: 8.0.5.39, cuda: [11.0], platforms: [linux-64, win-64], conda: [cudnn ==8.0.5.39],
     evidence: vendor, cite: conda-forge package metadata; conda-forge/cudnn-feedstock@1bd91ea}
  - {cudnn: 8.1.0.77, cuda: &eleven [11.0, 11.1, 11.2, 11.3, 11.4, 11.5, 11.6, 11.7, 11.8],
     platforms: [linux-64, win-64], conda: [cudnn ==8.1.0.77],
     evidence: vendor, cite: conda-forge package metadata; conda-forge/cudnn-feedstock@d1872c7}
  - {cudnn: 8.2.1.32, cuda: *eleven, platforms: [linux-64, win-64], conda: [cudnn ==8.2.1.32],
     evidence: vendor, cite: conda-forge package metadata; conda-forge/cudnn-feedstock@7790a52}
  - {cudnn: 8.4.1.50, cuda: *eleven, platforms: [linux-64, win-64], conda: [cudnn ==8.4.1.50],
     evidence: vendor, cite: conda-forge package metadata; conda-forge/cudnn-feedstock@44c4378}
  - {cudnn: 8.9.5.29, cuda: *eleven, platforms: [win-64], wheels: [nvidia-cudnn-cu11==8.9.5.29],
     evidence: vendor, cite: PyPI file list}
  - {cudnn: 8.9.7.29, cuda: [11.8], platforms: [linux-64], sources: [conda-forge], conda: [cudnn ==8.9.7.29],
     evidence: vendor, cite: conda-forge package metadata}
  - {cudnn: 9.9.0.52, cuda: [11.8], platforms: [linux-64], sources: [conda-forge], conda: [cudnn ==9.9.0.52],
     glibc: 2.28, evidence: vendor, cite: conda-forge package metadata}
  - {cudnn: 8.9.7.29, cuda: [12.0, 12.1, 12.2, 12.3], platforms: [linux-64, win-64], conda: [cudnn ==8.9.7.29],
     evidence: vendor, cite: conda-forge package metadata; conda-forge/cudnn-feedstock@e029c8d}
  - {cudnn: 9.10.2.21, cuda: [12.0, 12.1, 12.2, 12.3, 12.4, 12.5, 12.6, 12.8, 12.9], platforms: [linux-64],
     conda: [cudnn ==9.10.2.21], glibc: 2.28, evidence: vendor, cite: conda-forge package metadata}
  - {cudnn: 9.20.0.48, cuda: [13.0, 13.1, 13.2], platforms: [linux-64], conda: [cudnn ==9.20.0.48], glibc: 2.28,
     evidence: vendor, cite: conda-forge package metadata}

needs:
  # It opens zlibwapi.dll, which it does not come with.
  - {when: {platforms: [win-64], cudnn: ">=8.3,<9"}, conda: [libzlib-wapi], evidence: reported,
     cite: "PaddlePaddle/PaddleOCR#8400, PaddlePaddle/FastDeploy#362"}
