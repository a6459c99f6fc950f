# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 0.0.16, platform: linux-64, file: xformers-0.0.16-py38hfbd4bf9_1.conda, sha256: a64a21087ef93e7438c9392963c68ed4ebc4df3b8f6c08620e9f36923b5ea6e0, python: [3.8], requires: "==1.13.1"}
  - {version: 0.0.21, platform: linux-64, file: xformers-0.0.21-cpu_py38h7addff4_1001.conda, sha256: 4ee633eea4da327a70df45e5af3462f748a5fc4728bac724a871e2547ec85b02, python: [3.8], requires: "<2.2.0,>=2.1.0"}
  - {version: 0.0.29.post1, platform: linux-64, file: xformers-0.0.29.post1-cpu_py310h99f569d_2.conda, sha256: 77f10b105093c2dce2757c099b85bf66c3078c21fbede5711cd7ad3b7b95c56b, python: [3.10], glibc: 2.17, requires: "<2.7.0,>=2.6.0"}
  - {version: 0.0.34, platform: linux-64, file: xformers-0.0.34-cuda_130py310hf55b5f2_0.conda, sha256: b5cc1132d7bd914b22e7545642c89f66b0b317d7e79085411e0098d3d9379ac1, python: [3.10], glibc: 2.28, requires: "<2.11.0,>=2.10.0", cuda: 13.0, machine_code: [8.0, 8.9, 10.0, 12.0], ptx: [12.0], ptx_isa: 9.0}
  - {version: 0.0.34, platform: linux-64, file: xformers-0.0.34-cpu_py310h4ab62dd_0.conda, sha256: febad9a736d3a94e43b370547edfe8706c6af4966c2a82d941b60c818c11173d, python: [3.10], glibc: 2.17, requires: "<2.11.0,>=2.10.0"}
