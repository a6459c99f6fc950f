# Lines that frameworks and tools print. docs/how-to/diagnose-a-problem.md describes the format. The causes are
# model-labelled from public bug reports. A space in a pattern stands for any white space, and a pattern is found
# fastest if it starts with text.

# Each named group is a fact. Of two patterns that give the same fact, the earlier one is believed.
facts:
  # Paddle's banner. "Runtime API" is the build's CUDA, and this cuDNN is the one that was loaded.
  - {framework: paddle, pattern: 'Please NOTE: device: \d+, (?:GPU Compute|CUDA) Capability: (?P<capability>\d+\.?\d)'}
  - {framework: paddle, pattern: ', Driver(?: API)? Version: (?P<driver_cuda>\d+\.\d), Runtime(?: API)? Version: (?P<cuda>\d+\.\d)'}
  - {framework: paddle, starts_gpu: true, pattern: 'device: \d+, cuDNN Version: (?P<cudnn>\d+\.\d+)'}
  - {framework: paddle, pattern: 'but CUDNN version in your machine is (?P<cudnn>\d+\.\d+)'}
  - {framework: paddle, pattern: 'compute capability in your current machine is (?P<capability>\d+)'}
  - {framework: paddle, pattern: 'but your current GPU is (?P<capability>\d+)'}
  - {framework: paddle, pattern: 'Paddle(?:Paddle| version): (?P<version>\d[\w.+]*)'}
  - {framework: paddle, pattern: 'Paddle (?:compiled with cuda|With CUDA): (?P<cpu_build>False)'}
  - {framework: paddle, pattern: 'Paddle (?:compiled with cuda|With CUDA): (?P<gpu_build>True)'}
  - {framework: paddle, pattern: 'train with paddle (?P<version>\d[\w.+]*)'}
  - {framework: paddle, pattern: 'NVCC: [^\n]{0,80}?\s+cudnn: (?P<cudnn>\d+\.\d+)'}
  - {framework: paddle, pattern: 'pp(?:det|ocr|cls)[\w.]* (?:INFO|WARNING)'}
  - {framework: paddle, pattern: '-packages[/\\]paddle'}

  # collect_env's "CUDA runtime version" and "cuDNN version" are the system's files, which the build does not use.
  - {framework: torch, pattern: 'PyTorch version: (?P<version>\d[\w.+]*)'}
  - {framework: torch, pattern: 'pytorch version: (?P<version>\d[\w.+]*)'}
  - {framework: torch, pattern: 'Python-[\d.]+ torch-(?P<version>\d[\w.+]*)'}
  - {framework: torch, pattern: 'CUDA used to build PyTorch: (?:(?P<cuda>\d+\.\d)|(?P<cpu_build>None))'}
  - {framework: torch, pattern: 'with CUDA capability sm_(?P<capability>\d+)'}
  - {framework: torch, pattern: 'which is of (?:cuda capability|compute capability \(CC\)) (?P<capability>\d+\.\d)'}
  - {framework: torch, pattern: 'driver on your system is too old \(found version (?P<driver_cuda>\d{4,5})\)'}
  - {framework: torch, pattern: 'but (?:found runtime version|linked against) \((?P<cudnn>\d+, \d+)'}
  - {framework: torch, pattern: '-packages[/\\]torch[/\\]'}

  - {framework: tensorflow, pattern: 'computeCapability: (?P<capability>\d+\.\d)'}
  - {framework: tensorflow, pattern: 'kernel binaries compatible with compute capability (?P<capability>\d+\.\d)'}
  - {framework: tensorflow, pattern: 'pci bus id: [\w:.]+, compute capability: (?P<capability>\d+\.\d)'}
  - {framework: tensorflow, pattern: ' major: (?P<capability>\d+ minor: \d)'}
  - {framework: tensorflow, pattern: 'opened dynamic library (?:libcudart\.so\.|cudart64_)(?P<cuda>(?:9|10)\.?\d)'}
  - {framework: tensorflow, pattern: 'Loaded cuDNN version (?P<cudnn>\d{4,5})'}
  - {framework: tensorflow, pattern: 'Tensor[Ff]low version\W{1,3}(?P<version>\d[\w.]*)'}
  - {framework: tensorflow, starts_gpu: true, pattern: 'Adding visible gpu devices'}
  - {framework: tensorflow, pattern: 'tensorflow[/\\](?:core|stream_executor|python)[/\\]'}
  - {framework: jax, pattern: 'jaxlib: (?P<version>\d[\w.+]*)'}
  - {framework: jax, pattern: 'jax(?:lib\.xla_extension|[./\\]_src)'}
  - {framework: onnxruntime, pattern: 'onnxruntime[:/\\]'}

  - {pattern: 'Loaded runtime CuDNN library: (?P<cudnn>\d+\.\d+)'}
  - {pattern: 'ptxas does not support CC (?P<capability>\d+\.\d)'}
  - {pattern: 'The NVIDIA driver''s CUDA version is (?P<driver_cuda>\d+\.\d)'}
  - {pattern: 'Driver Version: (?P<driver>\d{3}[\d.]*\d)(?: CUDA Version: (?P<driver_cuda>\d+\.\d))?'}
  - {pattern: 'Nvidia driver version: (?P<driver>\d{3}[\d.]*\d)'}
  - {pattern: 'GPU \d+: (?P<gpu>[\w .-]{3,50})'}
  - {pattern: 'CUDA:\d \((?P<gpu>[\w .-]{3,50})'}
  - {pattern: 'NVIDIA (?P<gpu>[\w .-]{2,50})'}
  - {pattern: '(?P<gpu>(?:GeForce|Tesla|Quadro|TITAN|[GR]TX|[gr]tx)[\w .-]{2,40})', needles: [GeForce, Tesla, Quadro, TITAN, TX, tx]}
  - {pattern: 'Libc version: glibc-(?P<glibc>2\.\d+)'}
  - {pattern: '-with-glibc(?P<glibc>2\.[3-9]\d)'}
  - {pattern: 'microsoft-standard', os: wsl}
  - {pattern: '/usr/lib/wsl/', os: wsl}
  - {pattern: 'platform: Linux', os: linux}
  - {pattern: 'platform: Windows', os: windows}
  - {pattern: 'OS: (?:Microsoft )?Windows', os: windows}
  - {pattern: 'WDDM', os: windows}
  - {pattern: ':\\(?<=\b[A-Za-z]:\\)\w', os: windows}
  - {pattern: '\.dll\b', os: windows}
  - {pattern: '/home/', os: linux}

# A symptom has many causes. It keeps the verdict from being ok, and leaves the rest to the judge.
signatures:
  - {framework: paddle, pattern: 'which is not compatible with Paddle installation with arch', code: no-kernel-image,
     message: "The build has no code for this GPU. Paddle only warns, and may then compute zeros."}
  - {framework: paddle, pattern: 'which is not supported by Paddle', code: no-kernel-image,
     message: "The GPU is newer than the build. Paddle's own check may pass all the same."}
  - {framework: paddle, pattern: 'Mismatched GPU Architecture', code: no-kernel-image, message: &no-code "The build has no code for this GPU."}
  - {framework: torch, pattern: 'is not compatible with the current PyTorch installation', code: no-kernel-image, message: *no-code}
  - {framework: torch, pattern: 'no longer supports this GPU because it is too old', code: no-kernel-image, message: *no-code}
  - {framework: torch, pattern: 'which supports hardware CC', code: no-kernel-image, message: *no-code}
  # Printed for 12.1 against 12.0 too, where it is harmless.
  - {framework: torch, pattern: 'supported by this version of PyTorch is \((?P<oldest>\d+\.\d)\) - \((?P<newest>\d+\.\d)\)',
     code: no-kernel-image, message: *no-code}
  - {framework: tensorflow, pattern: 'The minimum required Cuda capability is', code: no-kernel-image, message: *no-code}
  - {pattern: 'no kernel image is available', code: no-kernel-image, message: *no-code}
  - {pattern: 'cudaErrorNoKernelImageForDevice', code: no-kernel-image, message: *no-code}
  - {pattern: 'Status: device kernel image is invalid', code: no-kernel-image, message: *no-code}
  - {pattern: 'CUDA_ERROR_INVALID_PTX', code: no-kernel-image, message: "The build has no machine code for this GPU, and its PTX does not compile."}
  - {framework: tensorflow, pattern: 'will be jit-compiled from PTX', code: ptx-jit, severity: warning,
     message: &jit "The build has no machine code for this GPU, so the driver compiles its PTX, which can take many minutes."}
  - {framework: onnxruntime, pattern: 'CUDA took more than 30 seconds to start', code: ptx-jit, severity: warning, message: *jit}
  - {pattern: 'compiled with an unsupported toolchain', code: ptx-too-new, message: &ptx "Some PTX is newer than the driver can compile."}
  - {pattern: 'cudaErrorUnsupportedPtxVersion', code: ptx-too-new, message: *ptx}
  - {pattern: 'CUDA driver version is insufficient', code: driver-too-old,
     message: "The build's CUDA is newer than the driver's, or there is no driver."}
  - {framework: torch, pattern: 'driver on your system is too old', code: driver-too-old, message: "The build's CUDA is newer than the driver's."}
  - {framework: torch, pattern: 'Triton Error \[CUDA\]: device kernel image is invalid', code: driver-too-old,
     message: "Triton's ptxas is newer than the driver. Upgrade the driver, or set TRITON_PTXAS_PATH to an older one."}
  - {pattern: 'unsatisfied condition: cuda>=', code: driver-too-old, message: "The nvidia/cuda base image refuses this driver."}
  - {pattern: 'invalid value for --gpu-architecture', code: compiler-too-old, message: &compiler "The CUDA compiler in use predates this GPU."}
  - {pattern: 'is not defined for option ''gpu-name''', code: compiler-too-old, message: *compiler}
  - {pattern: 'ptxas does not support CC', code: compiler-too-old, symptom: true, message: *compiler}
  - {pattern: 'ptxas too old', code: compiler-too-old, message: *compiler}
  - {pattern: 'cannot be compiled to future architecture', code: compiler-too-old, message: *compiler}
  - {pattern: 'Unsupported \.version [\d.]+; current version', code: compiler-too-old, message: "An older ptxas than the build needs was picked up."}

  - {framework: paddle, pattern: 'but CUDNN version in your machine is', code: cudnn-mismatch, severity: warning,
     message: "An older cuDNN was loaded than the build was compiled with."}
  - {framework: torch, pattern: 'cuDNN version (?:incompatibility|mismatch)', code: cudnn-mismatch,
     message: "Another cuDNN on the library path shadows the build's own."}
  - {pattern: 'Loaded runtime CuDNN library: [^\n]{0,60}but source was compiled with', code: cudnn-mismatch,
     message: "An older cuDNN was loaded than the build needs."}
  - {framework: jax, pattern: 'Outdated \w+ installation found', code: library-too-old, message: "A CUDA library is older than the build needs."}
  - {pattern: 'CUDNN_STATUS_(?:NOT_SUPPORTED|EXECUTION_FAILED|BAD_PARAM|NOT_INITIALIZED|INTERNAL_ERROR|ARCH_MISMATCH)', code: cudnn-error, symptom: true,
     message: "A call to cuDNN failed. A cuDNN that does not fit does that; so do a full GPU and some inputs."}
  - {pattern: 'Failed to get convolution algorithm', code: cudnn-error, symptom: true, message: &start "cuDNN did not start: it does not fit, or the GPU is full."}
  - {pattern: 'DNN library initialization failed', code: cudnn-error, symptom: true, message: *start}
  - {pattern: 'CUFFT_INTERNAL_ERROR', code: cufft-error, symptom: true, message: "A call to cuFFT failed, as it does on Ada cards before CUDA 11.8."}

  - {framework: paddle, pattern: 'Cannot load cudnn shared library', code: library-missing,
     message: "cuDNN is not on the loader's path. On Linux Paddle 2 opens it as libcudnn.so, a name that NVIDIA's wheel lacks."}
  - {framework: paddle, pattern: 'third-party dynamic library \((?!libnvinfer|nvinfer)[\w.;-]+\) that Paddle depends on', code: library-missing,
     message: &missing "A library that the build opens is not on the loader's path."}
  - {pattern: 'Could not (?:locate|load library) (?:lib)?(?:cudnn|zlibwapi)[\w.]+(?![\w.]| Error: libcuda\.so)', code: library-missing, message: *missing}
  - {pattern: 'Error: libcuda\.so: cannot open', code: library-missing, message: "The driver's libcuda.so is off the loader's path; under WSL it is in /usr/lib/wsl/lib."}
  - {pattern: 'libssl\.so\.1\.1: cannot open', code: library-missing, message: "The build needs OpenSSL 1.1, which this system does not have."}
  - {pattern: 'libGL\.so\.1: cannot open', code: library-missing, message: "OpenCV needs the GL library, which this system does not have."}
  - {pattern: '(?:ImportError|OSError): lib(?!GL\.|ssl\.so\.1\.1)[\w.+-]+: cannot open shared object', needles: ["Error: lib"], code: library-missing, message: *missing}
  - {framework: tensorflow, pattern: 'Cannot dlopen some GPU libraries', code: library-missing,
     message: "CUDA or cuDNN is not on the loader's path, so TensorFlow runs on the CPU."}
  - {framework: onnxruntime, pattern: 'Failed to create CUDAExecutionProvider', code: library-missing,
     message: &provider "The CUDA or cuDNN that this build is for was not found, so ONNX Runtime runs on the CPU."}
  - {framework: onnxruntime, pattern: 'Failed to load library \S*onnxruntime_providers_cuda', code: library-missing, message: *provider}
  - {framework: onnxruntime, pattern: 'LoadLibrary failed with error 126[^\n]{0,300}providers_cuda', code: library-missing, message: *provider}
  - {pattern: 'undefined symbol: _dl_sym', code: glibc-too-new, message: "The build needs a function that glibc 2.34 has removed."}

  - {framework: paddle, pattern: 'you have installed CPU version PaddlePaddle', code: cpu-build, message: &cpu "A CPU build is installed, perhaps over a GPU one."}
  - {framework: paddle, pattern: 'you are using paddlepaddle cpu version', code: cpu-build, message: *cpu}
  - {framework: torch, pattern: 'Torch not compiled with CUDA enabled', code: cpu-build, message: *cpu}
  - {framework: jax, pattern: 'a CUDA-enabled jaxlib is not installed', code: cpu-build, message: "JAX runs on the CPU: its CUDA plugin is missing or did not load."}
  - {framework: paddle, pattern: 'your CUDA device is not set properly', code: no-gpu, message: "Paddle finds no usable GPU, and runs on the CPU."}
  - {pattern: 'unsupported display driver / cuda driver combination', code: driver-mismatch, message: &mismatch "The driver's parts have different versions. Reboot; in a container, remove its own libcuda."}
  - {pattern: 'does not match DSO version', code: driver-mismatch, message: *mismatch}
  - {pattern: 'Driver/library version mismatch', code: driver-mismatch, message: *mismatch}
  - {framework: paddle, pattern: 'PaddlePaddle meets some problem with \d+ GPUs', code: library-missing, symptom: true, message: "NCCL is missing, or the GPUs are busy."}

  - {pattern: 'is killed by signal: Bus error', code: small-shm, message: &shm "/dev/shm is too small for the data loader's workers. In Docker, add --shm-size 8g."}
  - {pattern: 'Unexpected (?:bus|BUS) error encountered in', code: small-shm, message: *shm}
  - {pattern: 'compiled using NumPy 1\.x cannot be run', code: package-conflict, message: &numpy "A package that was built for NumPy 1 is installed beside NumPy 2."}
  - {pattern: '_ARRAY_API not found', code: package-conflict, message: *numpy}
  - {pattern: 'numpy\.core\.multiarray failed to import', code: package-conflict, message: "A package was built for another NumPy."}
  - {pattern: 'Descriptors cannot (?:not )?be created directly', code: package-conflict, message: "protobuf is too new for a package; 3.20 works."}
  - {pattern: 'Illegal instruction', code: no-avx, message: "The processor lacks instructions that the build uses, most often AVX in a virtual machine."}
  - {pattern: 'Segmentation fault', code: crash, symptom: true, message: &crash "The process crashed."}
  - {pattern: '段错误', code: crash, symptom: true, message: *crash}
  - {pattern: '0x[Cc]0000005', code: crash, symptom: true, message: *crash}
  - {pattern: '-1073741819', code: crash, symptom: true, message: *crash}
  - {pattern: 'out of memory', code: out-of-memory, symptom: true, message: &memory "Memory ran out. That is no fault of the build; lower the batch size."}
  - {pattern: 'Out of memory error', code: out-of-memory, symptom: true, message: *memory}
  - {pattern: 'Traceback \(most recent call last\)', code: exception, symptom: true, message: "The program ended with an exception."}

# The seconds that a step took, and that it waited for data.
step_time: '(?:batch_cost|\btime(?=: [\d.]+,? +(?:eta|data))|\bTime(?= +[\d.]+ \())[:= ] *(\d+\.\d+)'
data_time: '(?:reader_cost|data_cost|data_time|\bdata(?=: )|\bData(?= +[\d.]+ \())[:= ] *(\d+\.\d+)'
