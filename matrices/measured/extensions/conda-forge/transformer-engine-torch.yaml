# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 2.5, platform: linux-64, file: transformer-engine-torch-2.5-py313hc9aaa26_1.conda, sha256: ece44f46300ac617b5178fa5a66b92eacc7c279f5b303c173e74930bae97b467, python: [3.13], glibc: 2.17, requires: "<2.8.0,>=2.7.1", cuda: 12.9, machine_code: [7.0, 8.0, 8.9, 9.0, 10.0, 12.0], ptx: [7.0, 8.0, 8.9, 9.0, 10.0, 12.0], ptx_isa: 8.8}
