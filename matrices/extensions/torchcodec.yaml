# docs/reference/matrices.md describes the format. No release names torch in its metadata.
framework: torch
conda_forge: torchcodec
releases: ">=0.0.3"
version_files: [torchcodec/version.py]
facts:
  - {releases: ==0.0.3, built_for: ==2.4.*, evidence: vendor, cite: &table the table in the README of 1.0.0}
  - {releases: ==0.1.*, built_for: ==2.5.*, evidence: vendor, cite: *table}
  - {releases: ==0.2.*, built_for: ==2.6.*, evidence: vendor, cite: *table}
  - {releases: ">=0.3,<0.6", built_for: ==2.7.*, evidence: vendor, cite: *table}
  - {releases: ">=0.6,<0.8", built_for: ==2.8.*, evidence: vendor, cite: *table}
  - {releases: ">=0.8,<0.10", built_for: ==2.9.*, evidence: vendor, cite: *table}
  - {releases: ==0.10.*, built_for: ==2.10.*, evidence: vendor, cite: *table}
  - {releases: ==0.11.*, built_for: ==2.11.*, evidence: vendor, cite: *table}
  - {releases: ">=0.12,<1", built_for: ">=2.11", evidence: vendor, cite: *table}
  - {releases: ">=1", built_for: ">=2.11", evidence: inferred, cite: the releases before it}
  - {releases: ==0.7.*, beside: ==2.9.*, fault: ends the process at import, evidence: reported,
     cite: "0.7.0, imported beside torch 2.9.1"}
