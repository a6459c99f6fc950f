# What the name of a Dockerfile's base image says. docs/reference/matrices.md describes the format.

# The first row whose pattern fits the whole name and tag is used. A registry or a mirror may stand before the name.
families:
  - evidence: vendor
    cite: NVIDIA's image repository, as copied in taehun-kmu/FMCL-Docker@31bd822f
    on_nvidia_cuda: true
    variants:
      - {name: 'nvidia/cuda:(?P<cuda>\d+\.\d+)[.\d]*-base\b.*', libraries: cudart}
      - {name: 'nvidia/cuda:(?P<cuda>\d+\.\d+)[.\d]*-cudnn(?P<cudnn>\d+)?-(runtime|devel)\b.*', libraries: all, cudnn: 9}
      - {name: 'nvidia/cuda:(?P<cuda>\d+\.\d+)[.\d]*-(runtime|devel)\b.*', libraries: cuda}

  - evidence: vendor
    cite: pytorch/pytorch@04da8a0f docker.Makefile, and its Dockerfile at 01343dcd
    package: torch
    variants:
      - name: 'pytorch/pytorch:(?P<release>[.\d]+)-cuda(?P<cuda>\d+\.\d+)[.\d]*-cudnn(?P<cudnn>\d+)[.\d]*-devel'
        libraries: all
        on_nvidia_cuda: true
      - name: 'pytorch/pytorch:(?P<release>[.\d]+)-cuda(?P<cuda>\d+\.\d+)[.\d]*-cudnn[.\d]+-runtime'

  # Which nvidia/cuda a GPU image is built on differs by release, and its tag does not say.
  - evidence: vendor
    cite: tensorflow/build@17ed504e tensorflow_runtime_dockerfiles/gpu.Dockerfile
    variants:
      - {name: 'tensorflow/tensorflow:(?P<release>\d[.\d]+)-gpu(-py3)?(-jupyter)?', package: tensorflow, libraries: all,
         on_nvidia_cuda: true}
      - {name: 'tensorflow/tensorflow:(?P<release>\d[.\d]+)(-py3)?(-jupyter)?', package: tensorflow-cpu,
         evidence: inferred}

  - evidence: vendor
    cite: the Docker pages of PaddlePaddle/docs
    variants:
      - name: 'paddlepaddle/paddle:(?P<release>\d[.\d]+)-gpu-cuda(?P<cuda>\d+\.\d+)-cudnn(?P<cudnn>\d[.\d]*)(-trt.*)?'
        package: paddlepaddle-gpu
        libraries: all
        on_nvidia_cuda: true
        evidence: inferred
      - {name: 'paddlepaddle/paddle:(?P<release>\d[.\d]+)', package: paddlepaddle}

  # NVIDIA compiles these frameworks itself, so no row of the matrices describes them.
  - evidence: vendor
    cite: docs.nvidia.com/deeplearning/frameworks/pytorch-release-notes
    libraries: all
    variants:
      - {name: 'nvidia/pytorch:(?P<month>\d\d\.\d\d)-py3', package: torch}
      - {name: 'nvidia/tensorflow:(?P<month>\d\d\.\d\d)-tf\d-py3', package: tensorflow, evidence: inferred}
      - {name: 'nvidia/paddlepaddle:(?P<month>\d\d\.\d\d)-py3', package: paddlepaddle-gpu, evidence: inferred}
      - {name: 'nvidia/jax:(?P<month>\d\d\.\d\d)-py3', package: jaxlib, evidence: inferred}

  - evidence: inferred
    cite: images of a system, of Python or of conda alone
    variants:
      - {name: '(python:(?P<python>3\.\d+)?.*alpine|alpine\b).*', musl: true}
      - name: 'python(:(?P<python>3\.\d+)?.*)?'
      - name: '(ubuntu|debian|rockylinux|almalinux|amazonlinux|fedora)(:.*)?'
      - name: '(continuumio/miniconda3|condaforge/(miniforge3|mambaforge)|mambaorg/micromamba)(:(?!.*cuda).*)?'

# nvidia/cuda starts on a driver for its own CUDA or a later one, and on these older branches with these brands. NVIDIA
# has changed the lists between rebuilds of one tag; `check --image` reads an image's own.
requirements:
  - evidence: reported
    cite: the variable as public bug reports and copies of NVIDIA's Dockerfiles show it
    variants:
      - brands: [tesla, unknown, nvidia, nvidiartx, geforce, geforcertx, quadro, quadrortx, titan, titanrtx]
        variants:
          - {cuda: 12.1, branches: [470, 525]}
          - {cuda: 12.4, branches: [470, 525, 535]}
      - brands: [unknown, grid, tesla, nvidia, quadro, quadrortx, nvidiartx, vapps, vpc, vcs, vws, cloudgaming]
        variants:
          - {cuda: 12.6, branches: [470, 535, 550], evidence: inferred,
             cite: "dist/12.6.3 in taehun-kmu/FMCL-Docker@31bd822f has no GeForce or Titan; the brands are 12.8's"}
          - {cuda: 12.8, branches: [470, 535, 550, 560, 565]}

# NVIDIA's monthly images. Its PyTorch is a build from before that release.
months:
  - evidence: vendor
    cite: docs.nvidia.com/deeplearning/frameworks/pytorch-release-notes
    variants:
      - {month: "20.02", cuda: 10.2, torch: 1.4.0}
      - {month: "25.12", cuda: 13.1, torch: 2.10.0}
  - evidence: reported
    cite: a third party's table of the variables in the images that Megatron-LM is tested on
    variants:
      - {month: "20.12", cuda: 11.1, torch: 1.8.0}
      - {month: "22.12", cuda: 11.8, torch: 1.14.0}
      - {month: "23.04", cuda: 12.1, torch: 2.1.0}
      - {month: "23.07", cuda: 12.1, torch: 2.1.0}
      - {month: "23.10", cuda: 12.2, torch: 2.1.0}
      - {month: "24.01", cuda: 12.3, torch: 2.2.0}
      - {month: "24.07", cuda: 12.5, torch: 2.4.0}
      - {month: "24.10", cuda: 12.6, torch: 2.5.0}
      - {month: "25.03", cuda: 12.8, torch: 2.7.0}
      - {month: "25.05", cuda: 12.9, torch: 2.8.0}
      - {month: "25.06", cuda: 12.9, torch: 2.8.0}
      - {month: "25.09", cuda: 13.0, torch: 2.9.0}
      - {month: "25.11", cuda: 13.0, torch: 2.10.0}
      - {month: "26.02", cuda: 13.1, torch: 2.11.0}
      - {month: "26.04", cuda: 13.2, torch: 2.12.0}
      - {month: "26.06", cuda: 13.3, torch: 2.13.0}
      - {month: "26.09", cuda: 13.4, torch: 2.14.0}

# The glibc of a system that a base image's name or tag names.
systems:
  - evidence: reported
    cite: mayeut/pep600_compliance@00ac9114 README.rst
    variants:
      - {name: 'centos:?7|ubi7', glibc: 2.17}
      - {name: 'ubuntu:?16\.04', glibc: 2.23}
      - {name: 'stretch|debian:9', glibc: 2.24}
      - {name: 'amazonlinux:2\b', glibc: 2.26}
      - {name: 'ubuntu:?18\.04', glibc: 2.27}
      - {name: 'buster|debian:10|(centos|rockylinux|almalinux|ubi):?8', glibc: 2.28}
      - {name: 'bullseye|debian:11|ubuntu:?20\.04', glibc: 2.31}
      - {name: '(rockylinux|almalinux|ubi):?9|amazonlinux:2023', glibc: 2.34}
      - {name: 'ubuntu:?22\.04', glibc: 2.35}
      - {name: 'bookworm|debian:12', glibc: 2.36}
      - {name: 'ubuntu:?24\.04', glibc: 2.39}
      - {name: 'trixie|debian:13', glibc: 2.41}
