# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 0.7.4, platform: linux-64, file: pytorch3d-0.7.4-cpu_py39hea7323b_1.conda, sha256: 685d32a8a0e00506d76072c4c29205ff521ee655a14485c296e4b02c4f40d615, python: [3.9], glibc: 2.17, requires: "<2.1.0,>=2.0.0"}
