# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 1.5.4, platform: linux-64, file: causal-conv1d-1.5.4-cuda129py310ha1a813f_0.conda, sha256: 8229dd6f9042d88adf4530e5aa53a086296fd13f0bc8c80810137884c978688e, python: [3.10], glibc: 2.17, requires: "<2.8.0,>=2.7.1", cuda: 12.9, machine_code: [6.2, 7.0, 7.2, 7.5, 8.0, 8.7, 9.0, 10.0, 12.0]}
  - {version: 1.6.0, platform: linux-64, file: causal-conv1d-1.6.0-cuda129py311hd5e75b6_1.conda, sha256: e63de893988ffee14ea00d337155f6a74d607265f2955c8a9e57a60c96a4f440, python: [3.11], glibc: 2.17, requires: "<2.11.0,>=2.10.0", cuda: 12.9, machine_code: [6.2, 7.0, 7.2, 7.5, 8.0, 8.7, 9.0, 10.0, 12.0]}
