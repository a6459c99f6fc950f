# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: mmcv
# mmcv-2.2.0-cpu_py311hc323eb6_10 imports cv2, and nothing that it depends on brings that.
conda_needs: [py-opencv]
makers:
  # Its list does not say for which Pythons.
  - address: https://download.openmmlab.com/mmcv/dist/{variant}/torch{series}/index.html
    platforms: [linux-64, win-64]
    evidence: vendor
    cite: docs/en/_static/version.json and installation.md in open-mmlab/mmcv
    variants:
      - cuda: [cpu, 11.8, 12.1]
        variants:
          - {releases: [2.2.0], beside: [2.4], platforms: [linux-64]}
          - {releases: [2.2.0], beside: [2.2, 2.3]}
          - {releases: [2.1.0, 2.2.0], beside: [2.1]}
      - releases: [2.0.0, 2.0.1, 2.1.0, 2.2.0]
        variants:
          - {beside: [2.0], cuda: [cpu, 11.7, 11.8]}
          - {beside: [1.13], cuda: [cpu, 11.6, 11.7]}
          - {beside: [1.12], cuda: [cpu, 11.3, 11.6]}
          - {beside: [1.11], cuda: [cpu, 11.3, 11.5]}
          - {beside: [1.11, 1.12], cuda: [10.2], platforms: [linux-64]}
          - {beside: [1.10], cuda: [cpu, 10.2, 11.1, 11.3]}
          - {beside: [1.8, 1.9], cuda: [cpu, 10.2, 11.1]}
build:
  # Its setup.py imports pkg_resources, which setuptools 82 has dropped.
  requires: [setuptools<82, psutil]
  evidence: vendor
  cite: setup.py of 2.2.0
