# PyTorch. docs/reference/matrices.md describes the format.
title: PyTorch
aliases: [pytorch]
rivals: [torch]
companions: [torchvision, torchaudio]

version_files: [torch/version.py]
linked_libraries: (lib)?(torch(_cpu|_cuda\w*|_python)?|c10(_cuda)?)\.(so|dll)
symbols: _Z[A-Z]*N[A-Z]*(2at|3c10|4c10d|5torch|6caffe2)\d|aoti_torch_|torch_
cxx11_abi:
  - {when: {releases: ">=2.7"}, evidence: vendor, cite: "pytorch/pytorch#143962, pytorch/test-infra#6303"}
  - {when: {releases: ==2.6.*, cuda: ==12.6}, evidence: vendor, cite: "pytorch/pytorch#142064"}
  - {when: {releases: ==2.6.*, platforms: [linux-aarch64]}, evidence: vendor, cite: "pytorch/pytorch#142064"}
  - {when: {sources: [conda-forge]}, evidence: inferred, cite: "it is the default of conda-forge's compilers"}
distributions:
  - {name: torch, releases: ">=1.7"}
  - {name: pytorch, source: conda-forge, releases: ">=1.7", parts: [libtorch]}

stated:
  - {releases: <1.13, sources: [pypi], cudnn: 7.6.5, evidence: inferred, cite: the vendor's conda build names}

# The vendor's own index. PyPI's and conda-forge's builds are in measured/torch.yaml.
builds:
  # CPU, Linux. On Windows and Arm, PyPI's wheel is a CPU build.
  - package: torch
    source: vendor
    platforms: [linux-64]
    variant: +cpu
    page: https://download.pytorch.org/whl/cpu/{package}/
    evidence: vendor
    cite: pytorch.org/get-started/previous-versions; replicate/cog@6110c912 pkg/config/torch_compatibility.json
    variants:
      - {releases: [1.8.1, 1.9.0, 1.9.1, 1.10.0, 1.10.1], python: 3.6-3.9,
         page: &old-page "https://download.pytorch.org/whl/torch_stable.html"}
      - {releases: [1.11.0, 1.12.0, 1.12.1, 1.13.0, 1.13.1], python: 3.7-3.10}
      - &r20 {releases: [2.0.0, 2.0.1, 2.1.0, 2.1.1, 2.1.2], python: 3.8-3.11}
      - {releases: [2.2.0, 2.2.1, 2.2.2, 2.3.0, 2.3.1, 2.4.0, 2.4.1], python: 3.8-3.12}
      - &r25 {releases: [2.5.0, 2.5.1], python: 3.9-3.12}
      - {releases: [2.6.0, 2.7.0, 2.7.1, 2.8.0], python: 3.9-3.13, glibc: 2.28}
      - {releases: [2.9.0, 2.9.1, 2.10.0, 2.11.0], python: 3.10-3.14, glibc: 2.28}
      - glibc: 2.28
        evidence: inferred
        cite: the vendor has published a CPU build beside every earlier release
        variants:
          - {releases: [2.12.0, 2.12.1, 2.13.0, 2.14.0, 2.14.1], python: 3.10-3.14}
          - {releases: [2.15.0, 2.16.0], python: 3.11-3.15}

  # GPU, Linux. No list has 8.9: Ada cards run the 8.6 code. Before 1.8.1 the build for CUDA 10.2 is PyPI's, and there
  # is no +cu102 (pytorch/pytorch.github.io@02c567a7 _get_started/previous-versions.md).
  - package: torch
    platforms: [linux-64]
    source: vendor
    variant: +cu{cuda}
    page: &index https://download.pytorch.org/whl/cu{cuda}/{package}/
    ptx: []
    evidence: vendor
    variants:
      - cite: pytorch/builder manywheel/build_cuda.sh on each release branch; RELEASE.md in pytorch/pytorch
        variants:
          - page: *old-page
            python: 3.6-3.9
            variants:
              - evidence: inferred
                cite: pytorch/builder@3c1d1915 manywheel/build.sh
                machine_code: [3.7, 5.0, 6.0, 7.0, 7.5]
                variants:
                  - releases: [1.7.0]
                    python: 3.6-3.8
                    variants:
                      - &cu101 {cuda: 10.1, cudnn: 7.6}
                      - {cuda: 11.0, cudnn: 8.0.3, machine_code: &to80 [3.7, 5.0, 6.0, 7.0, 7.5, 8.0]}
                  - releases: [1.7.1]
                    variants: [*cu101, {cuda: 11.0, cudnn: 8.0.5, machine_code: *to80}]
              - machine_code: &to70 [3.7, 5.0, 6.0, 7.0]
                variants:
                  - releases: [1.8.0, 1.8.1]
                    variants:
                      - *cu101
                      - &cu111 {cuda: 11.1, cudnn: 8.0.5, machine_code: &to86 [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6]}
                  - {releases: [1.8.1], variants: [&cu102 {cuda: 10.2, cudnn: 7.6.5}]}
                  - {releases: [1.9.0, 1.9.1], variants: [*cu102, *cu111]}
                  - releases: [1.10.0, 1.10.1, 1.10.2]
                    variants:
                      - *cu102
                      - *cu111
                      - {cuda: 11.3, cudnn: 8.2.0, machine_code: *to86,
                         page: &page113 "https://download.pytorch.org/whl/cu113/torch_stable.html"}
          - python: 3.7-3.10
            machine_code: *to86
            variants:
              - {releases: [1.11.0, 1.12.0, 1.12.1], machine_code: *to70, variants: [*cu102]}
              - {releases: [1.11.0], cuda: 11.3, cudnn: 8.2.0}
              - {releases: [1.12.0, 1.12.1], cuda: 11.3, cudnn: 8.3.2.44}
              - {releases: [1.12.0, 1.12.1, 1.13.0, 1.13.1], cuda: 11.6, cudnn: 8.3.2.44}
              - {releases: [1.13.0, 1.13.1], python: 3.7-3.11, cuda: 11.7, cudnn: 8.5.0.96}
              - {releases: [2.0.0, 2.0.1], python: 3.8-3.11, cuda: 11.7, cudnn: 8.5.0.96}
          - cuda: 11.8
            machine_code: &kepler90 [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]
            variants:
              - {cudnn: 8.7.0.84, variants: [
                  *r20, &r223 {releases: [2.2.0, 2.2.1, 2.2.2, 2.3.0, 2.3.1], python: 3.8-3.12}]}
              - {cudnn: 9.1.0.70, variants: [
                  &r24 {releases: [2.4.0, 2.4.1], python: 3.8-3.12},
                  &r25-linux {releases: [2.5.0, 2.5.1], python: 3.9-3.13}]}
          - machine_code: &maxwell90 [5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]
            variants:
              - {cuda: 12.1, cudnn: 8.9.2.26, variants: [
                  &r21 {releases: [2.1.0, 2.1.1, 2.1.2], python: 3.8-3.11}, *r223]}
              - cudnn: 9.1.0.70
                variants:
                  - {cuda: 12.1, variants: [*r24, *r25-linux]}
                  - {cuda: 12.4, variants: [*r24, *r25-linux]}
      - cite: pytorch/pytorch .ci/manywheel/build_cuda.sh and RELEASE.md; replicate/cog@6110c912
        glibc: 2.28
        variants:
          - python: 3.9-3.13
            machine_code: *maxwell90
            variants:
              - releases: [2.6.0]
                variants:
                  - {cuda: 11.8, cudnn: 9.1.0.70, machine_code: *kepler90, glibc: 2.17}
                  - {cuda: 12.4, cudnn: 9.1.0.70, glibc: 2.17}
                  - {cuda: 12.6, cudnn: 9.5.1.17}
              - releases: [2.7.0, 2.7.1]
                variants:
                  - {cuda: 11.8, cudnn: 9.1.0.70, machine_code: *kepler90}
                  - {cuda: 12.6, cudnn: 9.5.1.17}
                  - {cuda: 12.8, cudnn: 9.7.1.26, machine_code: &turing120 [7.5, 8.0, 8.6, 9.0, 10.0, 12.0],
                     ptx: [12.0]}
              - releases: [2.8.0]
                cudnn: 9.10.2.21
                variants:
                  - {cuda: 12.6}
                  - {cuda: 12.8, machine_code: &volta120 [7.0, 7.5, 8.0, 8.6, 9.0, 10.0, 12.0]}
                  - {cuda: 12.9, machine_code: *volta120, ptx: [12.0]}
          - python: 3.10-3.14
            machine_code: *turing120
            variants:
              - &cu126 {releases: [2.9.0, 2.9.1, 2.10.0, 2.11.0, 2.12.0, 2.12.1, 2.13.0, 2.14.0, 2.14.1],
                        cuda: 12.6, cudnn: 9.10.2.21, machine_code: *maxwell90}
              - {releases: [2.9.0, 2.9.1, 2.10.0], cuda: 12.8, cudnn: 9.10.2.21, machine_code: *volta120}
              - {releases: [2.9.0, 2.9.1], cuda: 13.0, cudnn: 9.13.0.50, ptx: [12.0]}
              - {releases: [2.10.0], cuda: 13.0, cudnn: 9.15.1.9, ptx: [12.0]}
              - {releases: [2.11.0], cudnn: 9.17.1.4, variants: [{cuda: 12.8}, {cuda: 13.0}]}
              - {releases: [2.12.0, 2.12.1, 2.13.0], cudnn: 9.20.0.48,
                 variants: &cu130-132 [{cuda: 13.0}, {cuda: 13.2}]}
              - {releases: [2.14.0, 2.14.1], cudnn: 9.24.0.43, variants: *cu130-132}
      - python: 3.11-3.15
        glibc: 2.28
        machine_code: *turing120
        variants:
          - {releases: [2.15.0], cudnn: 9.26.0.51, evidence: inferred, variants: [{cuda: 13.2}, {cuda: 13.4}],
             cite: &pyg pyg-lib 0.10.0 release notes; the PyPI wheel of the same release}

  # GPU, Windows. Up to 2.5 these add 6.1 to the Linux lists, and up to CUDA 11.8 they carry PTX for 3.7.
  - package: torch
    platforms: [win-64]
    source: vendor
    variant: +cu{cuda}
    page: *index
    evidence: vendor
    variants:
      - cite: pytorch/builder windows/cuda*.bat on each release branch; RELEASE.md in pytorch/pytorch
        ptx: [3.7]
        machine_code: [3.7, 5.0, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6]
        variants:
          - page: *old-page
            python: 3.6-3.9
            variants:
              - machine_code: [3.7, 5.0, 6.0, 6.1, 7.0, 7.5]
                variants:
                  - {releases: [1.7.1, 1.8.0, 1.8.1], cuda: 10.1, cudnn: 7.6}
                  - {releases: [1.9.0, 1.9.1, 1.10.0, 1.10.1, 1.10.2], cuda: 10.2, cudnn: 7.6.5}
              - {releases: [1.7.1], cuda: 11.0, cudnn: 8.0.5, machine_code: [3.7, 5.0, 6.0, 6.1, 7.0, 7.5, 8.0],
                 evidence: inferred}
              - {releases: [1.8.0, 1.8.1, 1.9.0, 1.9.1, 1.10.0, 1.10.1, 1.10.2], cuda: 11.1, cudnn: 8.0.5}
              - {releases: [1.10.0, 1.10.1, 1.10.2], cuda: 11.3, cudnn: 8.2.0, page: *page113}
          - python: 3.7-3.10
            variants:
              - {releases: [1.11.0], cuda: 11.3, cudnn: 8.2.0}
              - {releases: [1.12.0, 1.12.1], cuda: 11.3, cudnn: 8.3.2.44}
              - {releases: [1.12.0, 1.12.1, 1.13.0, 1.13.1], cuda: 11.6, cudnn: 8.3.2.44}
              - {releases: [1.13.0, 1.13.1], cuda: 11.7, cudnn: 8.5.0.96}
              - {releases: [2.0.0, 2.0.1], python: 3.8-3.11, cuda: 11.7, cudnn: 8.5.0.96}
          - cuda: 11.8
            machine_code: [3.7, 5.0, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6, 9.0]
            variants: [{cudnn: 8.7.0.84, variants: [*r20, *r223]}, {cudnn: 9.1.0.70, variants: [*r24, *r25]}]
          - machine_code: [5.0, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6, 9.0]
            ptx: []
            variants:
              - {cuda: 12.1, cudnn: 8.9.2.26, variants: [*r21, *r223]}
              - {cuda: 12.1, cudnn: 9.1.0.70, variants: [*r24, *r25]}
              - {cuda: 12.4, cudnn: 9.1.0.70, variants: [*r24, *r25]}
      - evidence: inferred
        cite: what the Windows builds of 2.5 and 2.9 and the Linux builds of the same release have in common
        python: 3.9-3.13
        partial: true
        machine_code: *maxwell90
        variants:
          - {releases: [2.6.0, 2.7.0, 2.7.1], cuda: 11.8, cudnn: 9.1.0.70}
          - {releases: [2.6.0], cuda: 12.4, cudnn: 9.1.0.70}
          - {releases: [2.6.0, 2.7.0, 2.7.1], cuda: 12.6, cudnn: 9.5.1.17}
          - {releases: [2.7.0, 2.7.1], cuda: 12.8, cudnn: 9.7.1.26, machine_code: *turing120}
          - {releases: [2.8.0], cudnn: 9.10.2.21, variants: [
              {cuda: 12.6}, {cuda: 12.8, machine_code: *volta120}, {cuda: 12.9, machine_code: *turing120}]}
      - cite: RELEASE.md in pytorch/pytorch
        python: 3.10-3.14
        ptx: []
        machine_code: *turing120
        variants:
          - *cu126
          - {releases: [2.9.0, 2.9.1, 2.10.0], cuda: 12.8, cudnn: 9.10.2.21, machine_code: *volta120}
          - {releases: [2.9.0, 2.9.1], cuda: 13.0, cudnn: 9.13.0.50}
          - {releases: [2.10.0], cuda: 13.0, cudnn: 9.15.1.9}
          - {releases: [2.11.0], cudnn: 9.17.1.4, variants: [{cuda: 12.8}, {cuda: 13.0}]}
          - {releases: [2.12.0, 2.12.1, 2.13.0], cudnn: 9.20.0.48, variants: [{cuda: 13.0}, {cuda: 13.2}]}
          - {releases: [2.14.0, 2.14.1], cudnn: 9.24.0.43, variants: [{cuda: 13.0}, {cuda: 13.2}]}
          - {releases: [2.15.0], python: 3.11-3.15, cudnn: 9.26.0.51, evidence: inferred, cite: *pyg,
             variants: [{cuda: 13.2}, {cuda: 13.4}]}

needs:
  - when: {sources: [pypi, vendor]}
    wheels: [numpy]
    evidence: inferred
    cite: torch warns at import without NumPy, and does not depend on it
  - when: {releases: <2.3}
    constraints: [numpy<2]
    evidence: vendor
    cite: pytorch/pytorch#107302
  # It sets no limit of its own, so an earlier exclude_newer would give it an older one.
  - when: {releases: ==2.1.*}
    constraints: [typing-extensions>=4]
    evidence: inferred
    cite: torch 2.1.0 imports Self from it, and fails beside the release of 2021-10-11
  - when: {releases: ">=2.8"}
    constraints: [numpy>=1.20]
    evidence: inferred
    cite: torch.utils.tensorboard imports numpy.typing in 2.8.0, 2.9.1 and 2.12.1, and fails beside NumPy 1.19.3
  - when: {releases: ==2.3.*, platforms: [win-64]}
    constraints: [numpy<2]
    evidence: reported
    cite: pytorch/pytorch#128860
  # Its cuDNN opens libnvrtc.so, and the wheel has NVRTC only under a hashed name. 2.0.1 does without it.
  - when: {releases: ==2.0.0, cuda: ==11.8, sources: [vendor], platforms: [linux-64]}
    wheels: [nvidia-cuda-nvrtc-cu11==11.8.89]
    libraries: [libnvrtc*.so*]
    evidence: vendor
    cite: pytorch/pytorch#97041, pytorch/pytorch#99451
