# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: pytorch3d
facts:
  - {releases: ">0.3", git: "git+https://github.com/facebookresearch/pytorch3d.git@stable", evidence: vendor,
     cite: "its INSTALL.md; PyPI has no source of it, and no wheel for Linux after 0.3.0"}
makers:
  # Nothing says which releases a page has. These are the ones in whose time the script built for that torch.
  - address: https://dl.fbaipublicfiles.com/pytorch3d/packaging/wheels/py{python}_{variant}_pyt{digits}/download.html
    platforms: [linux-64]
    evidence: inferred
    cite: INSTALL.md, and the history of packaging/linux_wheels/inside.sh in facebookresearch/pytorch3d
    variants:
      - {releases: [0.7.4, 0.7.5, 0.7.6], beside: [2.0.1], cuda: [11.7, 11.8], python: 3.8-3.10}
      - {releases: [0.6.2, 0.7.0, 0.7.1, 0.7.2], beside: [1.11.0], cuda: [11.3, 11.5], python: 3.8-3.9}
build: {evidence: vendor, cite: "setup.py of July 2026, which needs only FORCE_CUDA"}
