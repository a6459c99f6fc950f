# docs/reference/matrices.md describes the format. transformer-engine-torch is its binding for torch.
facts:
  - {releases: ">=2.21", floor: 7.0, evidence: vendor, cite: build_tools/utils.py in the source of 2.21.0}
  - {releases: ">=2.21", supported_from: 8.0, evidence: vendor, cite: its README of 2026}
