# ONNX Runtime. docs/reference/matrices.md describes the format. See measured/onnxruntime.yaml for its builds.
title: ONNX Runtime
aliases: [ort, onnxruntime-gpu]
rivals: [onnxruntime, onnxruntime-gpu, onnxruntime-directml, onnxruntime-openvino, onnxruntime-training]

version_files: [onnxruntime/capi/build_and_package_info.py]
distributions:
  - {name: onnxruntime, releases: ">=1.11"}
  - {name: onnxruntime-gpu, releases: ">=1.11"}

stated:
  - {releases: <1.13, cuda: 11.4, cudnn: 8.2, evidence: vendor,
     cite: &docs onnxruntime.ai/docs/execution-providers/CUDA-ExecutionProvider}
  - {releases: ">=1.13,<1.17", platforms: [win-64], cudnn: 8.5, evidence: vendor, cite: *docs}
  - {releases: ">=1.13,<1.15", cuda: 11.6, cudnn: 8.2, evidence: vendor, cite: *docs}
  - {releases: ">=1.15,<1.17", cuda: 11.8, cudnn: 8.2, evidence: vendor, cite: *docs}
  - {releases: ">=1.17,<1.19", cuda: 11.8, cudnn: 8, evidence: vendor, cite: *docs}
  - {releases: ">=1.19,<1.21", cudnn: 9, evidence: vendor, cite: *docs}
  - {releases: <1.21, runtime: supplied, evidence: vendor, cite: *docs}
  - {releases: ">=1.21", install: ["onnxruntime-gpu[cuda,cudnn]"], evidence: vendor, cite: microsoft/onnxruntime#23674}

needs:
  - when: {releases: <1.19}
    constraints: [numpy<2]
    evidence: inferred
    cite: these releases predate NumPy 2
