# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: detectron2
facts:
  - {releases: ">=0", git: "git+https://github.com/facebookresearch/detectron2.git", evidence: vendor, cite: its INSTALL.md}
makers:
  - address: https://dl.fbaipublicfiles.com/detectron2/wheels/{variant}/torch{series}/index.html
    releases: [0.6]
    platforms: [linux-64]
    python: 3.6-3.9
    evidence: vendor
    cite: INSTALL.md and dev/packaging/build_all_wheels.sh of 0.6
    variants:
      - {beside: [1.10], cuda: [cpu, 10.2, 11.1, 11.3]}
      - {beside: [1.9], cuda: [cpu, 10.2, 11.1]}
      - {beside: [1.8], cuda: [cpu, 10.1, 10.2, 11.1]}
build: {evidence: vendor, cite: "setup.py of June 2026, which needs only FORCE_CUDA"}
