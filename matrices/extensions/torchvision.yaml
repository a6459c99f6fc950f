# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: torchvision
releases: ">=0.8"
version_files: [torchvision/version.py]
facts:
  - {releases: <0.16, same_cuda: true, evidence: vendor,
     cite: "torchvision/extension.py in a wheel of each minor release from 0.8.0 to 0.29.2"}
