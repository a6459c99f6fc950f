# docs/reference/matrices.md describes the format.
framework: torch
conda_forge: flash-attn
gpu_only: true
facts:
  - {releases: ">=2", floor: 8.0, evidence: vendor, cite: README.md and setup.py of 2.8.3.post2}
  - {releases: <2, floor: 7.5, evidence: vendor, cite: README.md of 1.0.9}
  - {releases: <2.7.3, ceiling: 9.0, evidence: vendor, cite: "setup.py of 2.5.8, 2.6.3, 2.7.2.post1 and 2.7.3"}
makers:
  - platforms: [linux-64]
    any_minor: true
    machine_code: [8.0, 9.0]
    evidence: vendor
    cite: .github/workflows/publish.yml and setup.py at each tag of Dao-AILab/flash-attention
    variants:
      - address: https://github.com/Dao-AILab/flash-attention/releases/download/v{release}/flash_attn-{release}+cu{cuda_major}torch{series}cxx11abi{cxx11}-cp{python}-cp{python}-linux_{arch}.whl
        python: 3.9-3.13
        variants:
          - cuda: [12.9]
            machine_code: [8.0, 9.0, 10.0, 12.0]
            # Dao-AILab/flash-attention#1708, #1762
            glibc: 2.32
            releases: [2.8.0.post2, 2.8.1, 2.8.2, 2.8.3, 2.8.3.post1]
            variants:
              - {releases: [2.8.3, 2.8.3.post1], beside: [2.8]}
              - {beside: [2.7]}
              - {beside: [2.6], abis: [cxx11]}
              - {beside: [2.4, 2.5]}
              - {beside: [2.6], abis: [pre-cxx11], fault: "has the cxx11 C++ ABI, whatever its name says",
                 evidence: reported, cite: "Dao-AILab/flash-attention#1717, #1783; 2.8.3 is built against the same torch"}
          - {releases: [2.7.4.post1], beside: [2.2.2, 2.3, 2.4, 2.5, 2.6], cuda: [12.4]}
          - releases: [2.7.1.post4, 2.7.2.post1, 2.7.3]
            cuda: [11.8, 12.3]
            variants:
              - {beside: [2.1, 2.2.2, 2.3, 2.4, 2.5]}
              - {beside: [2.6], fault: &nightly was compiled against a nightly build of this torch}
          - {releases: [2.7.0.post2], beside: [2.1, 2.2.2, 2.3, 2.4, 2.5], cuda: [11.8, 12.4], python: 3.8-3.12}
      - address: https://github.com/Dao-AILab/flash-attention/releases/download/v{release}/flash_attn-{release}+{variant}torch{series}cxx11abi{cxx11}-cp{python}-cp{python}-linux_{arch}.whl
        python: 3.8-3.12
        cuda: [11.8, 12.2]
        variants:
          - {releases: [2.6.3], beside: [2.4], cuda: [11.8, 12.3]}
          - {releases: [2.6.1, 2.6.2, 2.6.3], beside: [2.0, 2.1, 2.2.2, 2.3], cuda: [11.8, 12.3]}
          - {releases: [2.6.1, 2.6.2], beside: [2.4], cuda: [11.8, 12.3], fault: *nightly}
          - {releases: [2.6.0.post1], beside: [2.0, 2.1, 2.2.2, 2.3]}
          - {releases: [2.5.9.post1, 2.6.0.post1], beside: [2.4], fault: *nightly}
          # A wheel that was compiled against torch 2.2.2 does not load beside 2.2.0 (Dao-AILab/flash-attention#931).
          - {releases: [2.5.9.post1], beside: &to23 [1.12, 1.13, 2.0, 2.1, 2.2.2, 2.3], python: 3.7-3.12}
          - python: 3.7-3.11
            variants:
              - {releases: [2.5.8], beside: *to23}
              - {releases: [2.5.2, 2.5.3, 2.5.4, 2.5.5, 2.5.6, 2.5.7], beside: [1.12, 1.13, 2.0, 2.1, 2.2]}
              - {releases: [2.5.1.post1, 2.5.2, 2.5.3, 2.5.4, 2.5.5, 2.5.6], beside: [2.3], fault: *nightly}
              - {releases: [2.5.7], beside: [2.3], evidence: reported, cite: "Dao-AILab/flash-attention#931",
                 fault: "was compiled against a nightly build of this torch, and lacks a symbol; that of 2.5.8 loads"}
              - releases: [2.3.6, 2.4.0.post1, 2.4.1, 2.4.2, 2.4.3.post1, 2.5.0, 2.5.1.post1]
                variants: [{beside: [1.12, 1.13, 2.0, 2.1]}, {beside: [2.2], fault: *nightly}]
              - {releases: [2.3.1.post1, 2.3.2, 2.3.3, 2.3.4, 2.3.5], beside: [1.12, 1.13, 2.0, 2.1]}
              - {releases: [2.0.9, 2.1.1, 2.1.2.post3, 2.2.0, 2.2.1, 2.2.2, 2.2.3.post2, 2.2.4.post1, 2.2.5, 2.3.0],
                 beside: [1.12, 1.13, 2.0], cuda: [11.8]}
build:
  # Unless it is forced to build, its setup.py downloads a wheel that no lock covers.
  variables: {FLASH_ATTENTION_FORCE_BUILD: "TRUE", FLASH_ATTN_CUDA_ARCHS: "{sm_majors}", NVCC_THREADS: 1}
  requires: [packaging, psutil]
  memory: 5
  evidence: vendor
  cite: setup.py of 2.8.3.post2, and that of August 2026, which allows 5 GB for each thread of nvcc
