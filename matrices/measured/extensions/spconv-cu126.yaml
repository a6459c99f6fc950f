# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 2.3.7, platform: linux-64, file: spconv_cu126-2.3.7-cp313-cp313-manylinux_2_28_x86_64.whl, sha256: 5da636358520dcbb402e647ba8461d1b72d4729ef6ab00a554f406b03247ec33, python: [3.10, 3.12, 3.13], glibc: 2.28, cuda: 12.5, machine_code: [6.0, 7.0, 7.5, 8.0, 8.6, 8.9, 9.0], ptx: [9.0], ptx_isa: 8.5}
  - {version: 2.3.7, platform: win-64, file: spconv_cu126-2.3.7-cp313-cp313-win_amd64.whl, sha256: 5a369ce3f9bbb55bb91d799af0dd671bad8b3dcd2d382d4bfe842cc2fb9e47f1, python: 3.9-3.13, cuda: 12.5, machine_code: [6.0, 7.0, 7.5, 8.0, 8.6, 8.9, 9.0], ptx: [9.0], ptx_isa: 8.5}
  - {version: 2.3.8, platform: linux-64, file: spconv_cu126-2.3.8-cp313-cp313-manylinux_2_28_x86_64.whl, sha256: b7de4c878a5aadfcdb84e627a07752a06318e8961f7a83afa12a70db718cc7dd, python: 3.9-3.13, glibc: 2.28, cuda: 12.5, machine_code: [6.0, 7.0, 7.5, 8.0, 8.6, 8.9, 9.0], ptx: [9.0], ptx_isa: 8.5}
  - {version: 2.3.8, platform: win-64, file: spconv_cu126-2.3.8-cp313-cp313-win_amd64.whl, sha256: 3fa683e0b30eb565e71745ba433337a42d32cc2d9b6269544217b111dc5b6f69, python: 3.9-3.13, cuda: 12.5, machine_code: [6.0, 7.0, 7.5, 8.0, 8.6, 8.9, 9.0], ptx: [9.0], ptx_isa: 8.5}
