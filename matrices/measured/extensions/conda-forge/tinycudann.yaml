# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 1.7.0.dev0, platform: linux-64, file: tiny-cuda-nn-1.7.0.dev0-py311hd5e75b6_9.conda, sha256: 0079ced3b04d305e2fb5b3bfe03a08b8ce40c03d94e488ea2cb0077cb0f5d31d, python: [3.11], glibc: 2.17, requires: "<2.11.0,>=2.10.0", cuda: 12.9, machine_code: [7.5], ptx: [7.5], ptx_isa: 8.8}
