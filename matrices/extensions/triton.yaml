# docs/reference/matrices.md describes the format. Each torch pins its own release of it.
facts:
  - {releases: ">=3.9", supported_from: 8.0, evidence: vendor, cite: its README.md of 2026}
