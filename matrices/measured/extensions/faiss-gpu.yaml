# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 1.7.2, platform: linux-64, file: faiss_gpu-1.7.2-cp310-cp310-manylinux_2_17_x86_64.manylinux2014_x86_64.whl, sha256: c98abc1aac06cb4cb94de223b3186bd4a60d15fd3cae42271604168abc081ca5, python: 3.6-3.10, glibc: 2.17, cuda: 10.0, machine_code: [3.5, 5.0, 6.0, 7.0, 7.5], ptx: [7.5], ptx_isa: 6.3}
  - {version: 1.14.3, platform: linux-64, file: faiss_gpu-1.14.3-cp310-abi3-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: ac72630dbfbb29e49ff6f5ac7acd293472b88679082459314603d7424d9ce8b3, python_from: 3.10, glibc: 2.27, cuda: 12.5, machine_code: [7.0, 7.5, 8.0, 8.6, 8.9, 9.0], ptx: [9.0], ptx_isa: 8.5}
  - {version: 1.15.0, platform: linux-64, file: faiss_gpu-1.15.0-cp310-abi3-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: df2aa230c472866ba75a020c3ab2d5d94aab076c9ff070236d8d8a6b8f3ebff5, python_from: 3.10, glibc: 2.27, cuda: 12.5, machine_code: [7.0, 7.5, 8.0, 8.6, 8.9, 9.0], ptx: [9.0], ptx_isa: 8.5}
  - {version: 1.15.1, platform: linux-64, file: faiss_gpu-1.15.1-cp310-abi3-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: c9833c9b1c46d925edf6ee457a36869bbc444275984cf83a7d736e7f4a2f3439, python_from: 3.10, glibc: 2.27, cuda: 12.5, machine_code: [7.0, 7.5, 8.0, 8.6, 8.9, 9.0], ptx: [9.0], ptx_isa: 8.5}
