# docs/reference/matrices.md describes the format. Its wheels are on NVIDIA's index, and not on PyPI.
facts:
  - {releases: ">=10.5", floor: 7.5, evidence: reported, cite: "JuliaPackaging/Yggdrasil#10421"}
