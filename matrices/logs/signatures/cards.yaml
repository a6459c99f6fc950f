# A build, or a compiler, that does not fit the GPU or its driver. docs/reference/log-rules.md describes the format.
- {framework: paddle, pattern: 'which is not compatible with Paddle installation with arch', code: no-kernel-image,
   message: "The build has no code for this GPU. Paddle only warns, and may then compute zeros."}
- {framework: paddle, pattern: 'which is not supported by Paddle', code: no-kernel-image,
   message: "The GPU is newer than the build. Paddle's own check may pass all the same."}
- {framework: paddle, pattern: 'Mismatched GPU Architecture(?:: The installed PaddlePaddle package was compiled for (?P<targets>[\d ]+\d))?',
   explain: targets}
- {framework: torch, pattern: 'current PyTorch install supports CUDA capabilities (?P<targets>(?:sm_\w+[ ]?)+)', explain: targets}
- {framework: torch, pattern: 'is not compatible with the current PyTorch installation', code: no-kernel-image, follows: true,
   message: &no-code "The build has no code for this GPU."}
- {framework: torch, pattern: 'no longer supports this GPU because it is too old', code: no-kernel-image, message: *no-code}
- {framework: torch, pattern: 'which supports hardware CC', code: no-kernel-image, message: *no-code}
- {framework: torch, pattern: 'supported by this version of PyTorch is \((?P<oldest>[1-9]\d?\.\d)\) - \((?P<newest>[1-9]\d?\.\d)\)',
   explain: capability-range, follows: true}
- {framework: tensorflow, pattern: 'The minimum required Cuda capability is', code: no-kernel-image, message: *no-code}
- {needles: [image, NoKernelImage], explain: kernel-image, follows: true,
   pattern: 'no kernel image is available|cudaErrorNoKernelImageForDevice|Status: device kernel image is invalid'}
- {needles: [NO_BINARY, function], pattern: 'CUDA_ERROR_NO_BINARY_FOR_GPU|invalid device function', explain: kernel-image, follows: true}
- {pattern: 'CUDA error(?= \(/[^\n]{0,300}\): (?!no kernel|out of))', explain: in-extension, follows: true}
- {pattern: 'CUDA_ERROR_INVALID_PTX', code: no-kernel-image, message: "The build has no machine code for this GPU, and its PTX does not compile."}
- {framework: tensorflow, pattern: 'will be jit-compiled from PTX', code: ptx-jit, severity: warning,
   message: &jit "The build has no machine code for this GPU, so the driver compiles its PTX, which can take many minutes."}
- {framework: onnxruntime, pattern: 'CUDA took more than 30 seconds to start', code: ptx-jit, severity: warning, message: *jit}
- {needles: [toolchain, UnsupportedPtx], pattern: 'compiled with an unsupported toolchain|cudaErrorUnsupportedPtxVersion', code: ptx-too-new,
   message: "Some PTX is newer than the driver can compile."}
- {pattern: 'CUDA driver version is insufficient', code: driver-too-old,
   message: "The build's CUDA is newer than the driver's, or there is no driver."}
- {framework: torch, pattern: 'driver on your system is too old', code: driver-too-old, message: "The build's CUDA is newer than the driver's."}
- {framework: torch, pattern: 'Triton Error \[CUDA\]: device kernel image is invalid', code: driver-too-old,
   message: "Triton's ptxas is newer than the driver.",
   remedy: "Update the driver, or set TRITON_PTXAS_PATH to the ptxas of a CUDA that the driver runs."}
- {pattern: 'unsatisfied condition: cuda>=(?P<needed>\d+\.\d)', explain: image-requirement}

- {pattern: 'invalid value for --gpu-architecture', code: compiler-too-old,
   message: "The CUDA compiler that comes with the build, NVRTC, predates this GPU."}
- {pattern: 'Value ''sm_(?P<target>\d+)[af]?'' is not defined for option ''gpu-name''', explain: architecture}
- {pattern: 'Unsupported gpu architecture ''(?:compute|sm)_(?P<target>\d+)', explain: architecture}
- {pattern: 'ptxas does not support CC', code: compiler-too-old, symptom: true, message: &compiler "The CUDA compiler in use predates this GPU."}
- {pattern: 'ptxas too old', code: compiler-too-old, message: *compiler}
- {pattern: 'cannot be compiled to future architecture', code: compiler-too-old, message: *compiler}
- {pattern: 'Unsupported \.version [\d.]+; current version', code: compiler-too-old, message: "An older ptxas than the build needs was picked up.",
   remedy: "Put the `bin` folder of a newer CUDA first on PATH, or take the older CUDA off it."}

- {framework: paddle, pattern: '[Yy]ou (?:have installed CPU version PaddlePaddle|are using paddlepaddle cpu version)', needles: [version], code: cpu-build,
   message: &cpu "A CPU build is installed, perhaps over a GPU one."}
- {framework: torch, pattern: 'Torch not compiled with CUDA enabled', code: cpu-build, message: "The installed torch is a CPU build."}
- {framework: jax, pattern: 'a CUDA-enabled jaxlib is not installed', code: cpu-build, follows: true,
   message: "JAX runs on the CPU: its CUDA plugin is missing or did not load."}
- {framework: onnxruntime, pattern: 'CUDAExecutionProvider'' is not in available provider names', code: cpu-build,
   message: "The CPU build of ONNX Runtime is in use. If onnxruntime-gpu is installed too, onnxruntime has overwritten its files.",
   cite: microsoft/onnxruntime#23736}
- {framework: paddle, pattern: 'your CUDA device is not set properly', code: no-gpu, message: "Paddle finds no usable GPU, and runs on the CPU."}
