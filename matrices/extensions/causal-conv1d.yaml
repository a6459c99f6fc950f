# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: causal-conv1d
gpu_only: true
facts:
  - {releases: ">=1.7", floor: 7.5, evidence: vendor, cite: setup.py of 1.7.0}
  - {releases: <1.6.2, floor: 7.0, evidence: vendor, cite: setup.py at each tag from 1.1.1 to 1.6.1}
  - {releases: <1.5.1, ceiling: 9.0, evidence: vendor, cite: setup.py of 1.1.0 to 1.5.1}
  - {releases: <1.5.3, ceiling: 10.0, evidence: vendor, cite: setup.py of 1.5.1 to 1.5.3.post1}
makers:
  - platforms: [linux-64]
    any_minor: true
    machine_code: [5.3, 7.0, 8.0, 9.0]
    evidence: vendor
    cite: .github/workflows/publish.yaml and setup.py at each tag of Dao-AILab/causal-conv1d
    variants:
      - address: https://github.com/Dao-AILab/causal-conv1d/releases/download/v{release}/causal_conv1d-{release}+cu{cuda_major}torch{series}cxx11abi{cxx11}-cp{python}-cp{python}-linux_{arch}.whl
        python: 3.9-3.13
        cuda: [11.8, 12.9]
        variants:
          - machine_code: [7.0, 7.5, 8.0, 9.0, 10.0, 12.0]
            variants:
              - platforms: [linux-64, linux-aarch64]
                python: 3.10-3.13
                variants:
                  - {releases: [1.6.1], beside: [2.9, 2.10], cuda: [13.0]}
                  - {releases: [1.6.1], beside: [2.7, 2.8, 2.9, 2.10]}
                  - {releases: [1.6.0], beside: [2.5, 2.7, 2.8, 2.9]}
                  # For CUDA 12 these are built against torch 2.6 for CUDA 12.6, which has the cxx11 ABI.
                  - {releases: [1.6.0, 1.6.1], beside: [2.6], variants: &by-abi [{cuda: [11.8]}, {abis: [cxx11]}]}
              - {releases: [1.5.3.post1], variants: &to27 [{beside: [2.4, 2.5, 2.7]}, {beside: [2.6], variants: *by-abi}]}
          - {releases: [1.5.1, 1.5.2], variants: *to27, machine_code: [5.3, 7.0, 8.0, 9.0, 10.0]}
          - releases: [1.5.0.post8]
            cuda: [11.8, 12.3]
            variants:
              - {beside: [2.1, 2.2.2, 2.3, 2.4, 2.5]}
              - {beside: [2.6], fault: &nightly was compiled against a nightly build of this torch}
      - address: https://github.com/Dao-AILab/causal-conv1d/releases/download/v{release}/causal_conv1d-{release}+{variant}torch{series}cxx11abi{cxx11}-cp{python}-cp{python}-linux_{arch}.whl
        cuda: [11.8, 12.2]
        python: 3.7-3.12
        variants:
          - {releases: [1.4.0], beside: [2.0, 2.1, 2.2.2, 2.3], python: 3.8-3.12}
          - {releases: [1.2.2.post1, 1.3.0.post1, 1.4.0], beside: [2.4], fault: *nightly}
          - {releases: [1.2.1, 1.2.2.post1, 1.3.0.post1], beside: [1.12, 1.13, 2.0, 2.1, 2.2.2, 2.3]}
          - machine_code: [7.0, 8.0, 9.0]
            variants:
              - {releases: [1.1.3.post1, 1.2.0.post1, 1.2.0.post2], beside: [1.12, 1.13, 2.0, 2.1, 2.2]}
              - {releases: [1.1.1, 1.1.2.post1], beside: [1.12, 1.13, 2.0, 2.1], python: 3.7-3.11}
build:
  # Unless it is forced to build, its setup.py downloads a wheel that no lock covers. Its list of cards is fixed.
  variables: {CAUSAL_CONV1D_FORCE_BUILD: "TRUE"}
  requires: [packaging]
  evidence: vendor
  cite: setup.py of 1.7.0
