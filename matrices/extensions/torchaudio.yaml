# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: torchaudio
releases: ">=0.7"
version_files: [torchaudio/version.py]
facts:
  - {releases: ">=0.13,<2.11.1", same_cuda: true, evidence: vendor,
     cite: "torchaudio/_extension in the wheels of 0.13.0 to 2.11.1"}
  - {releases: ==2.11.0, built_for: ">=2.11,<2.15", evidence: inferred,
     cite: "it uses only the stable ABI, and 2.11.1 has come out with torch 2.15, for that release's CUDA"}
