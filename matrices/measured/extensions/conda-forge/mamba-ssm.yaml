# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 2.2.5, platform: linux-64, file: mamba-ssm-2.2.5-py310he9a7d99_1.conda, sha256: 10d31b5695c515833e94ce88fb6e02c7deb9eedc0bbb353c49e2f940eaa0b63b, python: [3.10], glibc: 2.17, requires: "<2.8.0,>=2.7.1", cuda: 12.6, machine_code: [5.3, 6.2, 7.0, 7.2, 8.0, 8.7, 9.0]}
  - {version: 2.2.5, platform: linux-64, file: mamba-ssm-2.2.5-py311h1f1451c_2.conda, sha256: 34897b6635aa207a7124475a96870318c52f3e6eb47a1e1d3940b5ed8df0712b, python: 3.10-3.11, glibc: 2.17, requires: "<2.8.0,>=2.7.1", cuda: 12.9, machine_code: [5.3, 6.2, 7.0, 7.2, 8.0, 8.7, 9.0, 10.0]}
  - {version: 2.2.6, platform: linux-64, file: mamba-ssm-2.2.6-py310hea7bf68_0.conda, sha256: 8dc51ae3ffcdec783620c87741f970fd4538e58ec0a8f7ed8fe0f021f3585ea1, python: [3.10], glibc: 2.17, requires: "<2.9.0,>=2.8.0", cuda: 12.9, machine_code: [5.3, 6.2, 7.0, 7.2, 7.5, 8.0, 8.7, 9.0, 10.0, 12.0]}
