# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: pyg-lib
facts:
  - {releases: ">=0", git: "git+https://github.com/pyg-team/pyg-lib.git", evidence: vendor, cite: its README.md}
makers:
  - address: https://data.pyg.org/whl/torch-{series}.0+{variant}.html
    platforms: [linux-64, win-64]
    evidence: vendor
    cite: README.md of pyg-team/pyg-lib, at each tag and between them
    variants:
      - {releases: [0.8.0], beside: [2.13], cuda: [cpu, 12.6, 13.0, 13.2], python: 3.10-3.14}
      - {releases: [0.7.0, 0.8.0], beside: [2.12], cuda: [cpu, 12.6, 13.0, 13.2], python: 3.10-3.14}
      - {releases: [0.6.0, 0.7.0, 0.8.0], beside: [2.10, 2.11], cuda: [cpu, 12.6, 12.8, 13.0], python: 3.10-3.13}
      - {releases: [0.5.0, 0.6.0, 0.7.0], beside: [2.9], cuda: [cpu, 12.6, 12.8, 13.0], python: 3.10-3.13}
      - {releases: [0.4.0, 0.5.0, 0.6.0], beside: [2.8], cuda: [cpu, 12.6, 12.8, 12.9], python: 3.10-3.13}
      - {releases: [0.4.0, 0.5.0], beside: [2.7], cuda: [cpu, 11.8, 12.6, 12.8], python: 3.10-3.13}
      - {releases: [0.4.0, 0.5.0], beside: [2.6], cuda: [cpu, 11.8, 12.4, 12.6], python: 3.10-3.13}
      - {releases: [0.4.0], beside: [2.4, 2.5], cuda: [cpu, 11.8, 12.1, 12.4], python: 3.9-3.12}
      - {releases: [0.4.0], beside: [2.1, 2.2, 2.3], cuda: [cpu, 11.8, 12.1], python: 3.8-3.12}
      - {releases: [0.4.0], beside: [2.0], cuda: [cpu, 11.7, 11.8], python: 3.8-3.11}
      - {releases: [0.4.0], beside: [1.13], cuda: [cpu, 11.6, 11.7], python: 3.8-3.10}
      - {releases: [0.4.0], beside: [1.12], cuda: [cpu, 10.2, 11.3, 11.6], python: 3.8-3.10, platforms: [linux-64]}
build: {requires: [cmake], evidence: vendor, cite: setup.py of July 2026}
