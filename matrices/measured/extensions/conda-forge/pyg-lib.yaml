# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 0.4.0, platform: linux-64, file: pyg-lib-0.4.0-cpu_py312h46cd49a_5.conda, sha256: 315a5eb3fadeaa93c417d838bf855768ca65b4ac729d4d40c1b5d8e6af876e99, python: 3.11-3.12, glibc: 2.17, requires: "<2.8.0,>=2.7.1"}
