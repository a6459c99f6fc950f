# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 0.10.2, platform: linux-64, file: vllm-0.10.2-cuda129_py311h8746ef1_1.conda, sha256: 0da568935a13fe99f0514275edec28f8208a8b4a39dac2adececcb995f79b5f3, python: [3.11], glibc: 2.17, requires: "==2.8.0", cuda: 12.9, machine_code: [7.0, 8.0, 8.6, 8.9, 9.0, 10.0, 12.0]}
