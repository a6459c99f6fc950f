# Packages other than the frameworks. docs/matrices.md describes the format.
# What a toolkit asks of its framework stands among that framework's needs.

# A release's dependencies are preferred as they were this many days after it, when their first bugs were mended.
settling_days: 90
# Old root certificates and time zones help nobody, and NVIDIA's libraries are chosen for the card.
undated: [certifi, pytz, tzdata, nvidia-*, cuda-*]

# Their later releases are in git only.
last_on_pypi: {paddleseg: 2.8.0, paddledet: 2.6.0}

needs:
  - packages: [opencv-python, opencv-contrib-python]
    platforms: [linux-64, linux-aarch64]
    conda: [libgl, libglib]
    evidence: reported
    cite: opencv-python 4.5.5.64, imported on a minimal Debian 12
  - packages: [opencv-python, opencv-contrib-python]
    versions: <4.3
    platforms: [linux-64]
    conda: [xorg-libsm, xorg-libxext, xorg-libxrender]
    evidence: reported
    cite: the libraries that opencv-python 4.2.0.32 links to
  - packages: [opencv-python, opencv-contrib-python, opencv-python-headless, opencv-contrib-python-headless]
    versions: <4.10
    constraints: [numpy<2]
    evidence: inferred
    cite: these releases predate NumPy 2; opencv-python 4.5.5.64 fails at import with it

# Name patterns for `envbuild init --from`.
importing:
  # Tied to one CUDA, so chosen afresh. torch pins its own triton.
  nvidia: [nvidia-cu*, nvidia-nccl*, nvidia-npp*, nvidia-nvfatbin*, nvidia-nvjitlink*, nvidia-nvjpeg*, nvidia-nvshmem*,
           nvidia-nvtx*, nvidia-nvvm*, cuda, cuda-*, cudatoolkit*, cudnn, cupti, nccl, libcublas*, libcudnn*, libcufft*,
           libcufile*, libcurand*, libcusolver*, libcusparse*, libnpp*, libnvjitlink*, libnvjpeg*, magma*, cpuonly,
           pytorch-cuda, pytorch-mutex, libtorch, triton, pytorch-triton, torchtriton, tensorflow-intel, tensorflow-base,
           tensorflow-cpu-aws]
  tools: [pip, setuptools, wheel, distribute, pkg-resources, unknown, wincertstore, conda, conda-*, anaconda*, mkl-fft,
          mkl-random, mkl-service]
  # Get a marker, so that the project also works elsewhere.
  windows: [pywin32, pypiwin32, pywinpty, pyreadline, pyreadline3, windows-curses]
  # conda packages that only others depend on. In a list with build strings, so is any that is not built for Python.
  system: [_*, lib*, blas, bzip2, ca-certificates, intel-openmp, ld_impl*, llvm-openmp, mkl*, ncurses, numpy-base,
           openssl, python_abi, readline, sqlite, tk, tzdata, ucrt, vc, vc14_runtime, vs2015_runtime, xorg-*, xz, zlib,
           zstd]
  # But these are used directly.
  kept: [cmake, ffmpeg, git, graphviz, librosa, ninja, sox]
