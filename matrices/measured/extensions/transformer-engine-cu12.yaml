# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 2.21.0, platform: linux-64, file: transformer_engine_cu12-2.21.0-py3-none-manylinux_2_28_x86_64.whl, sha256: 9d6405abb7689d39ed49475f7fb67eae06c2a23fa193f3fcb50060ddb3da8f93, python_from: 3.10, glibc: 2.28, cuda: 12.9, machine_code: [7.0, 8.0, 8.9, 9.0, 10.0a, 10.3a, 12.0f]}
