# Packages other than the frameworks. docs/reference/matrices.md describes the format.
# What a toolkit asks of its framework stands among that framework's needs.

# A release's dependencies are preferred as they were this many days after it, when their first bugs were mended.
settling_days: 90
# Old root certificates and time zones help nobody, and NVIDIA's libraries are chosen for the card.
undated: [certifi, ca-certificates, pytz, tzdata, nvidia-*, cuda-*]

# Their later releases are in git only, or on their makers' own index.
last_on_pypi: {paddleseg: 2.8.0, paddledet: 2.6.0, mslk: 0.0.0}

# The later releases of this placeholder refuse to be installed, and old toolkits depend on it.
constraints: [sklearn==0.0]

# conda packages that stay within these limits unless something asks otherwise. Much older code, such as paddledet 2.6.0,
# imports pkg_resources without saying so, and the wheel of setuptools 82.0.0 is the first without it.
held_back: [setuptools <82]

needs:
  - packages: [sklearn]
    wheels: [scikit-learn]
    evidence: reported
    cite: sklearn 0.0, whose one requirement is lost when a current setuptools builds it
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
  # It indexes a loss as if it had one dimension. Paddle 2.5 still allows that by default, and 2.6 with this flag.
  - packages: [paddleseg]
    versions: <2.9
    beside: {paddle: ==2.6.*}
    variables: {FLAGS_set_to_1d: 1}
    evidence: reported
    cite: paddleseg 2.8.0 on paddlepaddle 2.6.2, whose training raises IndexError at its first log line without it
  - packages: [torchcodec]
    versions: <0.8
    conda: ["ffmpeg >=5,<8"]
    evidence: inferred
    cite: &codecs its wheels have a library for each FFmpeg, up to 7 in 0.7.0 and to 8 from 0.8.0, and bring none
  - {packages: [torchcodec], versions: ">=0.8", conda: ["ffmpeg >=5,<9"], evidence: inferred, cite: *codecs}
  # torch loads the system's C++ library first, which can be too old for conda-forge's FFmpeg.
  - packages: [torchcodec]
    platforms: [linux-64, linux-aarch64]
    libraries: [libstdc++.so.6, libgcc_s.so.1]
    evidence: reported
    cite: torchcodec 0.10.0 beside torch 2.10.0 on Debian 12, where FFmpeg's OpenVINO does not find CXXABI_1.3.15
  - packages: [xformers]
    versions: ">=0.0.36"
    constraints: [mslk>0]
    evidence: reported
    cite: xformers 0.0.36, whose attention is all in mslk, of which PyPI has only an empty 0.0.0

# Triton compiles its launcher in C as it runs, and torch.compile needs C++ for the CPU. Python's headers come with Python.
compilers:
  needed_by: [triton, pytorch-triton]
  # Unlike gcc_linux-64, these set no CFLAGS or LDFLAGS on activation.
  conda: [gcc, gxx]
  # They come first on PATH, so each is one that the same CUDA's nvcc accepts. That of 12.1 accepts gcc 12, and then
  # cannot parse the pybind11 in torch 2.1 and 2.2.
  majors: {"<12.4": 11, ">=12.4": 13}
  # Python.h of 3.8.20 and 3.9.7 includes crypt.h, which the sysroot lacks. One of these puts it in the prefix, and the
  # other makes gcc 11 look there, as gcc 13 does by itself.
  by_python: {"<3.10": [libxcrypt, conda-gcc-specs]}
  nvcc: cuda-nvcc
  nvcc_for: ">=12"
  evidence: vendor
  cite: pytorch/pytorch#196977; pybind/pybind11#4606; crt/host_config.h of CUDA 11.7 to 13.5; conda-forge's list of packages

# What a build from source is given.
building:
  cite:
    - redistrib_11.8.0.json of NVIDIA's archives, as NixOS/nixpkgs@c061569c keeps it
    - crt/host_config.h of CUDA 11.7 to 13.5 (Microsoft's compiler; _MSC_VER 1939 is toolset 14.39)
    - the headers in the wheel of torch 2.6.0; torch/utils/cpp_extension.py in 2.1.2 and 2.2.0 (pkg_resources)
    - torchsort 0.1.10, whose one .cu file takes 2.3 to 3.1 GiB to compile
  # {below} is the first major version of gcc that is too new, by `compilers`. conda-forge's nvcc may set a lower limit.
  languages:
    c: ["gcc <{below}", "gxx <{below}", binutils, make, ninja, patchelf]
    cmake: [cmake <4]
    fortran: ["gfortran <{below}"]
    rust: [rust]
  nvcc: [cuda-nvcc-impl]
  # For -lcuda.
  with_nvcc: [cuda-driver-dev]
  archives_for: ">=11,<12"
  archives:
    linux-64:
      - {name: cuda-nvcc, version: 11.8.89, sha256: 7ee8450dbcc16e9fe5d2a7b567d6dec220c5894a94ac6640459e06231e3b39a5,
         url: "https://developer.download.nvidia.com/compute/cuda/redist/cuda_nvcc/linux-x86_64/cuda_nvcc-linux-x86_64-11.8.89-archive.tar.xz"}
      - {name: cuda-cudart, version: 11.8.89, sha256: 56129e0c42df03ecb50a7bb23fc3285fa39af1a818f8826b183cf793529098bb,
         url: "https://developer.download.nvidia.com/compute/cuda/redist/cuda_cudart/linux-x86_64/cuda_cudart-linux-x86_64-11.8.89-archive.tar.xz"}
      - {name: cuda-cccl, version: 11.8.89, sha256: 99d77d9e4c75d5e4663e473577f1871e65bca4ea0b9023f544a3556f0c1776c7,
         url: "https://developer.download.nvidia.com/compute/cuda/redist/cuda_cccl/linux-x86_64/cuda_cccl-linux-x86_64-11.8.89-archive.tar.xz"}
  headers:
    cublas: [cublas, ATen/cuda/, THC/]
    curand: [curand]
    cusolver: [cusolver, ATen/cuda/, THC/]
    cusparse: [cusparse, ATen/cuda/, THC/]
  undeclared: [cffi, cython, numpy, packaging, psutil, pybind11, setuptools-scm]
  # What is compiled against NumPy 1 does not load beside NumPy 2.
  replaced: {oldest-supported-numpy: numpy}
  constraints:
    - {framework: torch, releases: <2.2, constraint: setuptools<70}
  # A source that is older than `since` is built within the limit. Each marker names the Pythons that allow it.
  breaks:
    - {constraint: "setuptools<58; python_version < '3.12'", since: 2021-09-05, cite: "anyjson 0.3.3 (use_2to3)"}
    - {constraint: "setuptools<67; python_version < '3.14'", since: 2023-01-28, cite: "gym 0.21.0 (`opencv-python>=3.`)"}
    - {constraint: "wheel<0.39; python_version < '3.14'", since: 2023-01-28, cite: "gym 0.21.0, as above"}
    - {constraint: "cython<3; python_version < '3.13'", since: 2023-07-17, unless: numpy>=2, cite: PyYAML 5.4.1}
    - {constraint: setuptools<82, since: 2026-02-08, cite: openai-whisper 20230314 (pkg_resources)}
  # Later ones refuse the metadata of gym 0.21.0.
  lax: [pip<24.1]
  memory: 3
  msvc: {"<12.4": ">=14.10,<14.40", "<13": ">=14.10,<14.50", "<13.2": ">=14.20,<14.50", "<13.6": ">=14.20,<14.60"}

# What packages do with their libraries, where the files do not show it. Without a row, the library with most of the
# kernels is needed, and any other with GPU code is taken for a fast path.
libraries:
  - packages: [bitsandbytes]
    exact_cuda: <0.50
    evidence: vendor
    cite: cextension.py in the wheels of 0.45.5, 0.48.2, 0.49.2, 0.50.0 and 0.51.0
  - packages: [opencv-python, opencv-contrib-python]
    needed: [cv2/cv2*]
    evidence: reported
    cite: opencv-python 4.5.5.64, imported on a minimal Debian 12
  - packages: [torchvision, torch-scatter, mmcv, detectron2]
    gpu_code: true
    evidence: vendor
    cite: PyTorch's +cpu wheels of torchvision; the setup.py of the others, which builds for the CPU where it sees no GPU
  - packages: [torchao]
    optional: ["*"]
    evidence: vendor
    cite: torchao/__init__.py in 0.13.0, which goes on without its libraries
  - packages: [torchaudio]
    optional: ["*sox*", "*ffmpeg*"]
    evidence: inferred
    cite: torchaudio 2.6.0, which imports where neither SoX nor FFmpeg is installed
  - packages: [torchcodec]
    needed: ["libtorchcodec_core*", "libtorchcodec[0-9]*"]
    evidence: inferred
    cite: the wheels of 0.2.1 and 0.7.0, which have one of these for each FFmpeg
  - packages: [vllm]
    optional: [vllm_flash_attn/*, _flashmla*, _moe_C*, _punica_C*, _qutlass_C*]
    evidence: vendor
    cite: the wheels of 0.3.3, 0.6.5, 0.10.2 and 0.26.0, which import these only for a feature, or go on without them
  - packages: [xformers]
    optional: [_C_flashattention*, flash_attn_3/*]
    evidence: inferred
    cite: the wheels of 0.0.29.post3 and 0.0.32.post2, in which FlashAttention 3 is larger than the package's own kernels
  - packages: [tensorflow-io-gcs-filesystem]
    optional: ["*"]
    evidence: inferred
    cite: TensorFlow requires any later release of it, and it serves gs:// paths only

# Name patterns for reading a repository or a list of packages.
importing:
  # Tied to one CUDA, so chosen afresh. torch pins its own triton.
  nvidia: [nvidia-cu*, nvidia-nccl*, nvidia-npp*, nvidia-nvfatbin*, nvidia-nvjitlink*, nvidia-nvjpeg*, nvidia-nvshmem*,
           nvidia-nvtx*, nvidia-nvvm*, cuda, cuda-*, cudatoolkit*, cudnn, cupti, nccl, libcublas*, libcudnn*, libcufft*,
           libcufile*, libcurand*, libcusolver*, libcusparse*, libnpp*, libnvjitlink*, libnvjpeg*, magma*, cpuonly,
           pytorch-cuda, pytorch-mutex, libtorch, triton, pytorch-triton, torchtriton, tensorflow-intel, tensorflow-base,
           tensorflow-cpu-aws]
  tools: [pip, setuptools, wheel, distribute, pkg-resources, unknown, wincertstore, conda, conda-*, anaconda*, mkl-fft,
          mkl-random, mkl-service]
  # A README or a Dockerfile installs these only to install the rest.
  installers: [build, hatch, pdm, pipenv, pipx, poetry, poetry-*, uv, virtualenv]
  # Get a marker, so that the project also works elsewhere.
  windows: [pywin32, pypiwin32, pywinpty, pyreadline, pyreadline3, windows-curses]
  # conda packages that only others depend on. In a list with build strings, so is any that is not built for Python.
  system: [_*, lib*, blas, bzip2, ca-certificates, intel-openmp, ld_impl*, llvm-openmp, mkl*, ncurses, numpy-base,
           openssl, python_abi, readline, sqlite, tk, tzdata, ucrt, vc, vc14_runtime, vs2015_runtime, xorg-*, xz, zlib,
           zstd]
  # But these are used directly.
  kept: [cmake, ffmpeg, git, graphviz, librosa, ninja, sox]
  # These look like NVIDIA's libraries for a framework, but code imports them itself.
  used: [cuda-python, nvidia-cutlass-dsl]
  # Builds of a framework that never use the GPU. Beside another framework, they stay plain packages.
  cpu_only: [onnxruntime, tensorflow-cpu]
  # As conda packages, these depend on a framework (conda-forge's repodata), and their wheels have the same names.
  on_a_framework: [accelerate, chex, diffusers, e3nn, fairscale, fairseq, fastai, flax, gpytorch, keras, kornia,
                   lightning, mmdet, monai, ogb, open-clip-torch, optax, peft, pytorch-ignite, pytorch-lightning,
                   pytorch-metric-learning, segmentation-models-pytorch, sentence-transformers, stable-baselines3,
                   tensordict, tensorflow-datasets, tensorflow-hub, tensorflow-probability, timm, torch-ema,
                   torch-fidelity, torch-geometric, torchdata, torchdiffeq, torchinfo, torchmetrics, torchtext,
                   transformers, trl, webdataset]
  # conda channels whose packages conda-forge has under the same names.
  channels: [anaconda, conda-forge, defaults, main, nvidia, pytorch]
  # Debian packages that are programs or libraries which code calls, each with conda-forge's name.
  apt_tools: [ffmpeg = ffmpeg, graphviz = graphviz, libsndfile1* = libsndfile, sox = sox]
  # Debian packages that only serve to set an image up, or that envbuild supplies where a package needs them.
  apt_supplied: [apt-*, build-essential, bzip2, ca-certificates, cmake, cuda*, curl, g++*, gcc*, git, gnupg*, grep,
                 libcudnn*, libgl1*, libglib2*, libgomp1, libnccl*, libsm6, libxext6, libxrender*, locales, make, nano,
                 ninja-build, nvidia-*, pkg-config, python*, software-properties-common, sudo, tzdata, unzip, vim, wget,
                 zip]
  # The first installs the same files as its successor, so that with both, neither is whole.
  superseded: [progressbar = progressbar2]
  # Wheels that are imported under another name, in lower case.
  modules: [absl-py = absl, biopython = bio, dm-haiku = haiku, hydra-core = hydra, mmcv-* = mmcv, opencv-* = cv2,
            pillow = pil, progressbar2 = progressbar, pyyaml = yaml, scikit-image = skimage, scikit-learn = sklearn]
  # Wheels so widely used that an import of their module means them. The modules were read from the wheels' listings.
  well_known: [absl-py, accelerate, albumentations, datasets, diffusers, easydict, einops, ftfy, gradio, h5py, hydra-core,
               imageio, joblib, librosa, lightning, lmdb, loguru, matplotlib, networkx, numba, numpy, omegaconf,
               opencv-python, pandas, pillow, psutil, pycocotools, pytorch-lightning, pyyaml, regex, requests,
               safetensors, scikit-image, scikit-learn, scipy, seaborn, sentencepiece, six, soundfile, tensorboard,
               tensorboardx, termcolor, tiktoken, timm, torchmetrics, tqdm, transformers, wandb, yacs]
