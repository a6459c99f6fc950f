# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: vllm
releases: ">=0.1"
facts:
  - {releases: <0.2.2, built_for: ==2.0.*, evidence: inferred, cite: &bound the lowest torch that its metadata allows}
  - {releases: ">=0.2.2,<0.2.6", built_for: ==2.1.*, evidence: inferred, cite: *bound}
  - {releases: ==0.6.5, built_for: ==2.5.1, evidence: vendor, cite: "its metadata, where the pin has a marker"}
build: {variables: {VLLM_TARGET_DEVICE: cuda}, evidence: vendor, cite: setup.py and pyproject.toml of 0.36.0}
