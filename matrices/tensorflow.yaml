# TensorFlow. docs/reference/matrices.md describes the format. Every build is on PyPI: see measured/tensorflow.yaml.
title: TensorFlow
aliases: [tf, tensorflow-gpu, tensorflow-cpu]
rivals: [tensorflow, tensorflow-cpu, tensorflow-gpu]
avx: true  # tensorflow/tensorflow#47146

version_files: [tensorflow/python/platform/build_info.py]
linked_libraries: libtensorflow_(framework|cc)\.so\.\d
symbols: _Z[A-Z]*N[A-Z]*(10tensorflow|3tsl)\d|TF_
distributions:
  - {name: tensorflow, releases: ">=2.4", platforms: [linux-64]}
  # 2.10 is the last release with GPU support on native Windows.
  - {name: tensorflow, releases: ">=2.4,<2.11", platforms: [win-64]}
  - {name: tensorflow, releases: ">=2.10", platforms: [linux-aarch64]}
  - {name: tensorflow-cpu, releases: ">=2.4"}

stated:
  - {releases: ==2.4.*, cudnn: 8.0, evidence: vendor, cite: &docs tensorflow/docs@7c365021 site/en/install/source.md}
  - {releases: ">=2.5,<2.12", cudnn: 8.1, evidence: vendor, cite: *docs}
  - {releases: ">=2.12,<2.14", cudnn: 8.6, evidence: vendor, cite: *docs}
  # The [and-cuda] extra of 2.14 and 2.15.0 pins TensorRT wheels that PyPI has for few Pythons or none.
  - {releases: <=2.15.0, runtime: supplied, evidence: vendor, cite: *docs}
  - {releases: ">2.15.0", install: ["tensorflow[and-cuda]"], evidence: vendor, cite: PyPI metadata}

needs:
  - when: {releases: <2.18}
    constraints: [numpy<2]
    evidence: vendor
    cite: the TensorFlow blog's post on 2.17
  - when: {releases: <2.9}
    constraints: [protobuf<3.21]
    evidence: inferred
    cite: tensorflow-cpu 2.4.4 fails at import with protobuf 5.29
  # Some releases find NVIDIA's wheels only on the loader's path.
  - when: {device: gpu}
    libraries: [cuda, xla]
    evidence: reported
    cite: tensorflow/tensorflow#63362
  # XLA, which Keras optimizers use, needs ptxas and libdevice. Only this wheel of CUDA 11 has both.
  - {when: {cuda: ==11.*}, wheels: [nvidia-cuda-nvcc-cu11==11.8.89], evidence: vendor,
     cite: tensorflow/docs@7442d72c site/en/install/pip.md}
  - {when: {releases: ==2.15.0, cuda: ==12.*}, wheels: [nvidia-cuda-nvcc-cu12==12.2.140], evidence: vendor,
     cite: PyPI metadata}
