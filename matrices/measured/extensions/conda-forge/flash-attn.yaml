# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 2.8.3, platform: linux-64, file: flash-attn-2.8.3-py311ha762dbf_3.conda, sha256: 35f2cd76bca886abcf66d16619a589a17a5bbf3f51e679b03c62bc8835647d38, python: [3.11], glibc: 2.28, requires: "<2.11.0,>=2.10.0", cuda: 13.0, machine_code: [8.0, 8.6, 8.9, 9.0, 10.0, 12.0], ptx: [12.0], ptx_isa: 9.0}
