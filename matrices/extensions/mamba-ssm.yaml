# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: mamba-ssm
gpu_only: true
facts:
  - {releases: ">=2.3.2", floor: 7.5, evidence: vendor, cite: setup.py of 2.3.2.post1}
  - {releases: <2.3.2, floor: 5.3, evidence: vendor, cite: setup.py at each tag from 1.2.1 to 2.3.1}
  - {releases: <2.2.5, ceiling: 9.0, evidence: vendor, cite: setup.py of 1.1.0 to 2.2.5}
  - {releases: <2.2.6, ceiling: 10.0, evidence: vendor, cite: setup.py of 2.2.5 and 2.2.6.post3}
makers:
  - platforms: [linux-64]
    any_minor: true
    machine_code: [5.3, 7.0, 8.0, 9.0]
    evidence: vendor
    cite: .github/workflows/publish.yaml and setup.py at each tag of state-spaces/mamba
    variants:
      - address: https://github.com/state-spaces/mamba/releases/download/v{release}/mamba_ssm-{release}+cu{cuda_major}torch{series}cxx11abi{cxx11}-cp{python}-cp{python}-linux_{arch}.whl
        python: 3.9-3.13
        cuda: [11.8, 12.9]
        variants:
          - machine_code: [5.3, 7.0, 7.5, 8.0, 9.0, 10.0, 12.0]
            variants:
              - python: 3.10-3.13
                platforms: [linux-64, linux-aarch64]
                variants:
                  - releases: [2.3.1]
                    variants: &to210 [{beside: [2.9, 2.10], cuda: [13.0]}, {beside: [2.6, 2.7, 2.8, 2.9, 2.10]}]
                  - {releases: [2.3.2.post1], machine_code: [7.5, 8.0, 9.0, 10.0, 12.0], variants: *to210}
              - releases: [2.2.6.post3, 2.3.0]
                # For CUDA 12 these are built against torch 2.6 for CUDA 12.6, which has the cxx11 ABI.
                variants: &to27 [{beside: [2.4, 2.5, 2.7]}, {beside: [2.6], variants: [{cuda: [11.8]}, {abis: [cxx11]}]}]
          - {releases: [2.2.5], variants: *to27, machine_code: [5.3, 7.0, 8.0, 9.0, 10.0]}
          - releases: [2.2.3.post2, 2.2.4]
            cuda: [11.8, 12.3]
            variants:
              - {beside: [2.1, 2.2.2, 2.3, 2.4, 2.5]}
              - {beside: [2.6], fault: &nightly was compiled against a nightly build of this torch}
      - address: https://github.com/state-spaces/mamba/releases/download/v{release}/mamba_ssm-{release}+{variant}torch{series}cxx11abi{cxx11}-cp{python}-cp{python}-linux_{arch}.whl
        cuda: [11.8, 12.2]
        python: 3.7-3.12
        variants:
          - releases: [2.2.0, 2.2.1, 2.2.2]
            python: 3.8-3.12
            variants: [{beside: [2.0, 2.1, 2.2.2, 2.3]}, {beside: [2.4], fault: *nightly}]
          - {releases: [1.2.1, 1.2.2, 2.0.0, 2.0.1, 2.0.2, 2.0.3, 2.0.4, 2.1.0], beside: [1.12, 1.13, 2.0, 2.1, 2.2.2, 2.3]}
          - machine_code: [7.0, 8.0, 9.0]
            beside: [1.12, 1.13, 2.0, 2.1, 2.2]
            variants:
              - {releases: [1.2.0, 1.2.0.post1]}
              - {releases: [1.1.3.post1, 1.1.4], python: 3.7-3.11}
              - {releases: [1.1.1, 1.1.2], beside: [1.12, 1.13, 2.0, 2.1], python: 3.7-3.11}
build:
  # Unless it is forced to build, its setup.py downloads a wheel that no lock covers. Its list of cards is fixed.
  variables: {MAMBA_FORCE_BUILD: "TRUE", MAMBA_KEEP_CUDA_BUILD: "TRUE"}
  requires: [packaging]
  evidence: vendor
  cite: setup.py of 2.3.2.post1, and the later one in git, which leaves out Mamba-1's kernels unless they are asked for
