# cuDNN: which GPUs each release serves, and where to get it. docs/matrices.md describes the format.

# The first row that fits is used. A release that no row covers is unknown.
ranges:
  - {versions: ==7.6.*, cuda: ">=9,<10", oldest: 3.0, newest: 7.0, evidence: vendor,
     cite: &matrices "the support matrices under docs.nvidia.com/deeplearning/cudnn"}
  - {versions: ">=7.6,<8.4", cuda: ==10.*, oldest: 3.0, newest: 7.5, evidence: vendor, cite: *matrices}
  - {versions: ==8.0.*, cuda: ==11.*, oldest: 3.5, newest: 8.0, evidence: vendor, cite: *matrices}
  - {versions: ">=8.1,<8.4", cuda: ==11.*, oldest: 3.5, newest: 8.6, evidence: vendor, cite: *matrices}
  - {versions: ==8.4.*, cuda: ==11.*, oldest: 3.5, newest: 8.6, evidence: inferred, cite: "cuDNN 8.3 and 8.5"}
  - {versions: ==8.5.*, cuda: ==11.*, oldest: 3.5, newest: 8.6, evidence: measured,
     cite: nvidia-cudnn-cu11 8.5.0.96, sha256: 402f40adfc6f418f9dae9ab402e773cfed9beae52333f6d86ae3107a1b9527e7}
  - {versions: ==8.6.*, cuda: ==11.*, oldest: 3.5, newest: 9.0, evidence: measured,
     cite: nvidia-cudnn-cu11 8.6.0.163, sha256: add207b5fb149cfa02919b8f413364ff4ed348a202f6ae3d7922ae5303fa38a3}
  - {versions: ==8.7.*, cuda: ==11.*, oldest: 3.5, newest: 9.0, evidence: measured,
     cite: nvidia-cudnn-cu11 8.7.0.84, sha256: b3e062498fbbb1c1930435a6a454c1b41c903e1e65b7063bd2b4021e8285408e}
  - {versions: ">=9.7,<9.11", cuda: ">=12.8,<13", oldest: 5.0, newest: 12.0, evidence: vendor, cite: *matrices}
  - {versions: ">=8.9,<9.11", cuda: ">=11,<13", oldest: 5.0, newest: 9.0, evidence: vendor, cite: *matrices}
  - {versions: ==9.11.*, cuda: ==12.*, oldest: 7.5, newest: 12.0, evidence: vendor, cite: pytorch/pytorch#162574}
  - {versions: ">=9.12,<9.18", cuda: ">=12,<14", oldest: 7.5, newest: 12.0, evidence: vendor, cite: *matrices}
  - {versions: ">=9.18,<9.29", cuda: ">=12,<14", oldest: 7.5, newest: 12.0, evidence: inferred,
     cite: "cuDNN 9.17, and the machine code in nvidia-cudnn-cu13 9.20, 9.24, 9.26 and 9.28"}

# For wheels that bring no cuDNN. The lowest release that fits is used.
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
  - {cudnn: 8.6.0.163, cuda: [11.8], platforms: [linux-64], wheels: [nvidia-cudnn-cu11==8.6.0.163],
     evidence: vendor, cite: PyPI file list}
  # On Windows, cuDNN 8 opens zlibwapi.dll, which its wheel does not hold (PaddlePaddle/PaddleOCR#8400).
  - {cudnn: 8.9.5.29, cuda: [11.8], platforms: [win-64], wheels: [nvidia-cudnn-cu11==8.9.5.29],
     conda: [libzlib-wapi], evidence: vendor, cite: PyPI file list}
  - {cudnn: 8.9.7.29, cuda: [12.0, 12.1, 12.2, 12.3], platforms: [linux-64, win-64], conda: [cudnn ==8.9.7.29],
     evidence: vendor, cite: conda-forge package metadata; conda-forge/cudnn-feedstock@e029c8d}
