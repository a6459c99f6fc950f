# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py311h72d4f82_5.conda, sha256: 5372a182a81280407da762730564a5d50377328e8dbbc91f498f38b13840eae2, python: 3.10-3.11, glibc: 2.17, requires: "<2.2.0,>=2.1.0"}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cuda118py311h4e39ce5_6.conda, sha256: 93e44eddbf14362d4acefefc130493e2e7047e75aa9797c6ac28fdf4380bab6a, python: [3.11], glibc: 2.17, requires: "<2.4.0,>=2.3.0", cuda: 11.8, machine_code: [3.5, 5.0, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6, 8.9], ptx: [8.9], ptx_isa: 7.8}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py312h7477e1e_6.conda, sha256: 5be45182744cfe195f0f284b3d589314a3e910ba36b4a86c65ed84dae0dfc9f9, python: 3.10-3.12, glibc: 2.17, requires: "<2.4.0,>=2.3.0"}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py310hd7cbe79_7.conda, sha256: 494a5705de852a7412e2755781886e6d0055e5144b30f76ed3f4585ecba0fece, python: [3.8, 3.10], glibc: 2.17, requires: "<2.5.0,>=2.4.0"}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py311h0c9d107_8.conda, sha256: bc78b44e1decfa0e4db0dc8456e2b372222e8336f8fe64a2060c46b5ce70aa22, python: 3.10-3.11, glibc: 2.17, requires: "<2.5.0,>=2.4.1"}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py311hf185adb_10.conda, sha256: b4da1a2c97c3c6254cf4afb35bdfd95df76e3ada1316f09cede6ab23abd64900, python: [3.11], glibc: 2.17, requires: "<2.6.0,>=2.5.1"}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py311h38f08d7_12.conda, sha256: d1d8df1c88c34ea1047c6e08e8a09eeb218640bffd6980c9e7f79f6eb9083e8a, python: 3.10-3.11, glibc: 2.17, requires: "<2.7.0,>=2.6.0"}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py310hb85d9ad_13.conda, sha256: 4ae51883fd2ade6c0e554aed175b06e5a5a893d54eee24218c6ca03c37b0e743, python: [3.10], glibc: 2.17, requires: "<2.8.0,>=2.7.0"}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py312h1720bc2_14.conda, sha256: b0cfae17d996315d2b459dfe14dc9d0a8b873cc2ae6a8a50ff1a4e9978c017db, python: 3.11-3.12, glibc: 2.17, requires: "<2.8.0,>=2.7.1"}
  - {version: 2.1.2, platform: linux-64, file: pytorch_scatter-2.1.2-cpu_py313_h8a97e14_16.conda, sha256: b60cead45f8d64184e32fbf792112c9f01f1aabfa2ca4d4258ab0a15dc8dd809, python: [3.10, 3.11, 3.13], glibc: 2.17, requires: "<2.9.0,>=2.8.0"}
