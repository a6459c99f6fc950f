# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 0.7.0, platform: linux-64, file: torchcodec-0.7.0-cpu_py312_hfd9ddb6_0.conda, sha256: db8bfe8b43c4f0c915b182e242b97dbad180b1f814f569f21cd13d5356b7097f, python: [3.12], glibc: 2.17, requires: "<2.8.0,>=2.7.1"}
  - {version: 0.8.1, platform: linux-64, file: torchcodec-0.8.1-cpu_py312_h88cf2d2_3.conda, sha256: 94b40a126c6f2a870dff061d32dbd57a5454f8489291b6f9c427d0a3b21becf6, python: [3.12], glibc: 2.17, requires: "<2.10.0,>=2.9.1"}
  - {version: 0.8.1, platform: linux-64, file: torchcodec-0.8.1-cpu_py313_hc862003_1.conda, sha256: ed571029348b11a0eeadaaa4ccaf8d1a966ca1cf137264f09c1a81f5b9c6a461, python: [3.11, 3.13], glibc: 2.17, requires: "<2.8.0,>=2.7.1"}
  - {version: 0.8.1, platform: linux-64, file: torchcodec-0.8.1-cpu_py313_he1a71c4_2.conda, sha256: 98f07655f4c7877ce6697f9b635f3788e049ac0db16cccac52652d7efa19ff6b, python: 3.11-3.13, glibc: 2.17, requires: "<2.9.0,>=2.8.0"}
  - {version: 0.10.0, platform: linux-64, file: torchcodec-0.10.0-cpu_py314_h65c4cca_1.conda, sha256: 6862111fc182b6f3d623434ae30cacee07be68d73e0fd5860f7fa74cc37d4b70, python: 3.10-3.14, glibc: 2.17, requires: "<2.11.0,>=2.10.0"}
