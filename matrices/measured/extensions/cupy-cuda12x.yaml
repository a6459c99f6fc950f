# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 14.3.0, platform: linux-64, file: cupy_cuda12x-14.3.0-cp315-cp315-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl, sha256: 4700047beee2cd3b6f14b16b00ac93c50380573779efc84c2f3240d5c9fef932, python: 3.11-3.15, glibc: 2.24, cuda: 12.9, machine_code: [5.0, 5.2, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6, 8.9, 9.0, 10.0f, 12.0f], ptx: [10.0], ptx_isa: 8.8}
