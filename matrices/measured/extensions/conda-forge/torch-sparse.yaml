# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 0.6.18, platform: linux-64, file: pytorch_sparse-0.6.18-py311h446247e_1.conda, sha256: 649999649f2c8af1f3260bc90f8a41d319941497d93c2bb4a73d68bbd5b0d3ae, python: 3.10-3.11, requires: "<2.2.0,>=2.1.0"}
  - {version: 0.6.18, platform: linux-64, file: pytorch_sparse-0.6.18-py311h4e39ce5_2.conda, sha256: 85658913ba1c6988e78eef879589d0a9f9cc86fddc972f42d2ac569de03fc8d6, python: [3.11], glibc: 2.17, requires: "<2.4.0,>=2.3.0", cuda: 11.8, machine_code: [3.5, 5.0, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6, 8.9], ptx: [8.9], ptx_isa: 7.8}
  - {version: 0.6.18, platform: linux-64, file: pytorch_sparse-0.6.18-py312h86d18c5_2.conda, sha256: 44146dbbd126a21069a1cb4f0ec15e037e210e2ad8e77590ab2f4f72fa462e21, python: 3.10-3.12, requires: "<2.4.0,>=2.3.0"}
  - {version: 0.6.18, platform: linux-64, file: pytorch_sparse-0.6.18-py311h0c9d107_4.conda, sha256: 7e5d7f36340d81488ce5d4c0a3ec69a0cfb186e5c1658626d1467ebfc247a6b3, python: 3.10-3.11, glibc: 2.17, requires: "<2.5.0,>=2.4.1"}
  - {version: 0.6.18, platform: linux-64, file: pytorch_sparse-0.6.18-py311hb7468d9_5.conda, sha256: 783d5c23df542d454c72d39034bc2e9b83587b7c149a61adbde9473c8d6f956c, python: [3.11], glibc: 2.17, requires: "<2.6.0,>=2.5.1"}
  - {version: 0.6.18, platform: linux-64, file: pytorch_sparse-0.6.18-py310h1c15445_7.conda, sha256: 686ebb7bbd90da66d913267e75b1919b8ffc7397f038d00e2fe2058f2f9efaa2, python: [3.10], glibc: 2.17, requires: "<2.7.0,>=2.6.0"}
  - {version: 0.6.18, platform: linux-64, file: pytorch_sparse-0.6.18-py312h815ebb1_9.conda, sha256: a2f0bca6b5a89c7450edf1dc7fecb0dfd7bed553a8184ec4d9095c5c2044a4f8, python: 3.10-3.12, glibc: 2.17, requires: "<2.8.0,>=2.7.1"}
  - {version: 0.6.18, platform: linux-64, file: pytorch_sparse-0.6.18-py311h2cee629_10.conda, sha256: 3b03d6e7be07ada75e7c06e6dd408b9bccce8148b9d6305f88e31d1d6f16bac5, python: 3.10-3.11, glibc: 2.17, requires: "<2.9.0,>=2.8.0"}
