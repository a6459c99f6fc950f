# CUDA toolkits, their drivers, and where to get their libraries. docs/reference/matrices.md describes the format.
cite:
  - docs.nvidia.com/cuda/cuda-toolkit-release-notes, 13.1 edition (drivers; from 13.2, third-party reports)
  - the PTX ISA release history; JuliaGPU/CUDA.jl@fd1008df7 (ISA 9.3 and 9.4); ptxas 13.5.37 (ISA 9.5)
  - docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html (floors)

# 12.7 was never a toolkit, but it is what branch 565 reports.
toolkits:
  - {cuda: 9.0, branch: 384, linux: 384.81, windows: 385.54, ptx_isa: 6.0}
  - {cuda: 9.1, branch: 387, linux: 390.46, windows: 391.29, ptx_isa: 6.1}
  - {cuda: 9.2, branch: 396, linux: 396.26, windows: 397.44, ptx_isa: 6.2}
  - {cuda: 10.0, branch: 410, linux: 410.48, windows: 411.31, ptx_isa: 6.3}
  - {cuda: 10.1, branch: 418, linux: 418.39, windows: 418.96, ptx_isa: 6.4}
  - {cuda: 10.2, branch: 440, linux: 440.33, windows: 441.22, ptx_isa: 6.5}
  - {cuda: 11.0, branch: 450, linux: 450.51.05, windows: 451.48, ptx_isa: 7.0}
  - {cuda: 11.1, branch: 455, linux: 455.23, windows: 456.38, ptx_isa: 7.1}
  - {cuda: 11.2, branch: 460, linux: 460.27.03, windows: 460.82, ptx_isa: 7.2}
  - {cuda: 11.3, branch: 465, linux: 465.19.01, windows: 465.89, ptx_isa: 7.3}
  - {cuda: 11.4, branch: 470, linux: 470.42.01, windows: 471.11, ptx_isa: 7.4}
  - {cuda: 11.5, branch: 495, linux: 495.29.05, windows: 496.04, ptx_isa: 7.5}
  - {cuda: 11.6, branch: 510, linux: 510.39.01, windows: 511.23, ptx_isa: 7.6}
  - {cuda: 11.7, branch: 515, linux: 515.43.04, windows: 516.01, ptx_isa: 7.7}
  - {cuda: 11.8, branch: 520, linux: 520.61.05, windows: 520.06, ptx_isa: 7.8}
  - {cuda: 12.0, branch: 525, linux: 525.60.13, windows: 527.41, ptx_isa: 8.0}
  - {cuda: 12.1, branch: 530, linux: 530.30.02, windows: 531.14, ptx_isa: 8.1}
  - {cuda: 12.2, branch: 535, linux: 535.54.03, windows: 536.25, ptx_isa: 8.2}
  - {cuda: 12.3, branch: 545, linux: 545.23.06, windows: 545.84, ptx_isa: 8.3}
  - {cuda: 12.4, branch: 550, linux: 550.54.14, windows: 551.61, ptx_isa: 8.4}
  - {cuda: 12.5, branch: 555, linux: 555.42.02, windows: 555.85, ptx_isa: 8.5}
  - {cuda: 12.6, branch: 560, linux: 560.28.03, windows: 560.76, ptx_isa: 8.5}
  - {cuda: 12.7, branch: 565, ptx_isa: 8.6}
  - {cuda: 12.8, branch: 570, linux: 570.26, windows: 570.65, ptx_isa: 8.7}
  - {cuda: 12.9, branch: 575, linux: 575.51.03, windows: 576.02, ptx_isa: 8.8}
  - {cuda: 13.0, branch: 580, linux: 580.65.06, ptx_isa: 9.0}
  - {cuda: 13.1, branch: 590, linux: 590.44.01, ptx_isa: 9.1}
  - {cuda: 13.2, branch: 595, linux: 595.45.04, ptx_isa: 9.2}
  - {cuda: 13.3, branch: 610, linux: 610.43.02, ptx_isa: 9.3}
  - {cuda: 13.4, branch: 615, ptx_isa: 9.4}
  - {cuda: 13.5, branch: 620, ptx_isa: 9.5}

# The lowest driver that runs any toolkit of a major version. CUDA 10 and older need their own driver.
floors:
  11: {linux: 450.80.02, windows: 452.39}
  12: {linux: 525.60.13, windows: 527.41}
  13: {linux: 580.65.06, windows: 580}

# What a wheel that brings no CUDA opens at run time, as file name patterns.
libraries: [libcublas*.so*, libcudart.so*, libcudnn*.so*, libcufft*.so*, libcupti.so*, libcurand.so*,
            libcusolver*.so*, libcusparse*.so*, libnccl.so*, libnvJitLink.so*, libnvrtc*.so*, libnvToolsExt.so*]

# From each version on, what follows ".so." in the names that frameworks open. Read from NVIDIA's packages.
sonames:
  11.0: {cudart: 11.0, cublas: 11, cufft: 10, curand: 10, cusolver: 10, cusparse: 11}
  11.1: {cudart: 11.0, cublas: 11, cufft: 10, curand: 10, cusolver: 11, cusparse: 11}
  12.0: {cudart: 12, cublas: 12, cufft: 11, curand: 10, cusolver: 11, cusparse: 12}
  13.0: {cudart: 13, cublas: 13, cufft: 12, curand: 10, cusolver: 12, cusparse: 12}

# The first row that fits is used. {cuda} stands for the build's CUDA version.
supplies:
  - cuda: [11.8]
    platforms: [win-64]
    wheels: [nvidia-cuda-runtime-cu11==11.8.89, nvidia-cuda-nvrtc-cu11==11.8.89, nvidia-cublas-cu11==11.11.3.6,
             nvidia-cufft-cu11==10.9.0.58, nvidia-curand-cu11==10.3.0.86, nvidia-cusolver-cu11==11.4.1.48,
             nvidia-cusparse-cu11==11.7.5.86]
    evidence: vendor
    cite: PyPI file lists. The only cuDNN that fits here is NVIDIA's wheel, which depends on one of these anyway.
  - cuda: [9.2, 10.0, 10.1, 10.2, 11.0, 11.1, 11.2, 11.3, 11.4, 11.5, 11.6, 11.7, 11.8]
    platforms: [linux-64, win-64]
    conda: ["cudatoolkit {cuda}.*"]
    evidence: vendor
    cite: conda-forge package metadata (linux-64); conda-forge/cudatoolkit-feedstock@0f01f6e .ci_support (win-64)
  - cuda: [12.0, 12.1, 12.2, 12.3, 12.4, 12.5, 12.6, 12.8, 12.9, 13.0, 13.1, 13.2]
    platforms: [linux-64, win-64]
    conda: ["cuda-version {cuda}.*", cuda-cudart, cuda-nvrtc, libcublas, libcufft, libcurand, libcusolver,
            libcusparse]
    evidence: vendor
    cite: conda-forge/cuda-feedstock@8ea3614 recipe/doc

# From CUDA 13 the names of NVIDIA's wheels no longer hold the major version, so a lower bound alone would admit
# the next one, which needs another driver and may drop cards.
ceilings:
  13: [cuda-toolkit<14, nvidia-cublas<14, nvidia-cuda-cupti<14, nvidia-cuda-nvcc<14, nvidia-cuda-nvrtc<14,
       nvidia-cuda-runtime<14, nvidia-nvjitlink<14, nvidia-nvvm<14]
