# Libraries that are missing, shadowed or made for something else. docs/reference/log-rules.md describes the format.
- {pattern: 'undefined symbol: (?P<symbol>\w+)(?:, version (?P<provider>[\w.+-]*\w))?', explain: symbol}
- {pattern: 'symbol (?P<symbol>\w+),? version [\w.]+ not defined in file (?P<provider>[\w.+-]*\w)', explain: symbol}
- {pattern: 'version [`''"]?(?P<family>GLIBC|GLIBCXX|CXXABI)_(?P<version>[\d.]+)[`''"]? not found', explain: system-version}

- {pattern: 'lib(?<![\w.+-]lib)(?P<stem>[\w.+-]{1,60}): cannot open shared object', explain: library}
- {framework: paddle, pattern: 'third-party dynamic library \((?P<library>[\w.-]+)[\w.;-]*\) that Paddle depends on', explain: library}
- {needles: [locate, load], explain: library,
   pattern: '(?:Could not (?:locate|load (?:dynamic )?library)|Unable to load any of) [''{]?(?P<library>[\w-]+\.(?:dll|so(?:\.\d+)*))(?![\w]|\.\d|\. Error: )'}
- {pattern: 'Library (?P<library>[\w.-]+) is not found or cannot be loaded', explain: library}
- {pattern: 'which depends on "(?P<library>[\w.-]+\.dll)" which is missing', explain: library}
- {pattern: 'Could not find module ''(?:[^''\n]*\\)?(?P<library>[\w.-]+\.(?:dll|pyd))''', explain: library, follows: true}
- {framework: paddle, pattern: 'Cannot load cudnn shared library', code: library-missing, follows: true,
   message: "cuDNN is not on the loader's path. On Linux Paddle 2 opens it as libcudnn.so, a name that NVIDIA's wheel lacks.",
   remedy: {windows: "Install the cuDNN that the build is for, and put its `bin` folder on PATH.",
            other: "Install the cuDNN that the build is for, link libcudnn.so to it, and put its folder on LD_LIBRARY_PATH."}}
- {framework: tensorflow, pattern: 'Cannot dlopen some GPU libraries', code: library-missing,
   message: "CUDA or cuDNN is not on the loader's path, so TensorFlow runs on the CPU.",
   remedy: {windows: "Install the CUDA and cuDNN that this TensorFlow is for, and put their `bin` folders on PATH.",
            other: "Install the CUDA and cuDNN that this TensorFlow is for, and put their folders on LD_LIBRARY_PATH. From
                    TensorFlow 2.14, `pip install \"tensorflow[and-cuda]\"` brings them."}}
- {framework: onnxruntime, explain: provider, follows: true, needles: [CUDAExecutionProvider, providers_cuda],
   pattern: 'Failed to create CUDAExecutionProvider|Failed to load library \S*onnxruntime_providers_cuda|LoadLibrary failed with error 126[^\n]{0,300}providers_cuda'}

- {framework: torch, pattern: 'Error loading "[^"\n]*fbgemm\.dll"', code: library-missing, cite: pytorch/pytorch#133397,
   message: "The fbgemm.dll of torch 2.4.0 needs libomp140.x86_64.dll, which comes with Microsoft's C++ build tools and not with Windows.",
   install: [torch>=2.4.1], remedy: "Or keep this torch, and install Microsoft's C++ build tools."}
- {framework: torch, pattern: 'WinError 127\][^"]{0,120}"[^"\n]*torch\\lib\\shm\.dll"', code: library-shadowed, cite: PaddlePaddle/PaddleOCR#14979,
   message: "A DLL that torch needs clashes with one of the same name that is loaded already, most often Paddle's.",
   remedy: "Import torch before paddle and all that uses it. If you do not need torch, remove it: `pip uninstall torch`.", in_place: true}
- {pattern: 'WinError (?P<number>12[67]|1114|182|193)\]', explain: dll, follows: true}
- {pattern: 'DLL load failed(?: while importing (?P<module>\w+))?', explain: dll, follows: true}

- {framework: paddle, pattern: 'but CUDNN version in your machine is', code: cudnn-mismatch, severity: warning,
   message: "An older cuDNN was loaded than the build was compiled with.",
   remedy: "Install the cuDNN that the warning names, and put it before any other on the library path."}
- {framework: torch, pattern: 'cuDNN version (?:incompatibility|mismatch)', code: cudnn-mismatch,
   message: "Another cuDNN on the library path shadows the build's own.",
   remedy: &unshadow {windows: "Take the folders of other copies of CUDA and cuDNN off PATH.",
                      other: "Take the folders of other copies of CUDA and cuDNN off LD_LIBRARY_PATH, as with `unset LD_LIBRARY_PATH`."}}
- {pattern: 'Loaded runtime CuDNN library: (?P<loaded>[\d.]+\d)[^\n]{0,60}?but source was compiled with: (?P<needed>\d+\.\d+)', explain: cudnn}
- {framework: jax, pattern: 'Outdated (?P<library>\w+) installation found', code: library-too-old,
   message: "The {library} that was loaded is older than the build needs.", remedy: *unshadow}
- {framework: jax, pattern: 'Found (?P<library>\w+) version \d+, but JAX was built against', code: library-too-old,
   message: "The {library} that was loaded is older than the one that JAX was built against.", remedy: *unshadow}
- {framework: jax, needles: [load], pattern: 'Unable to load (?P<library>cu[A-Z]\w+|CUDA)\. (?:Is it installed|\(Set TF)', code: library-shadowed, cite: jax-ml/jax#30050,
   message: "JAX's CUDA plugin is installed, and could not load {library}. Most often a CUDA on LD_LIBRARY_PATH shadows the one from pip.",
   remedy: *unshadow}
- {pattern: 'CUDNN_STATUS_(?:NOT_SUPPORTED|EXECUTION_FAILED|BAD_PARAM|NOT_INITIALIZED|INTERNAL_ERROR|ARCH_MISMATCH)', code: cudnn-error, symptom: true,
   message: "A call to cuDNN failed. A cuDNN that does not fit does that; so do a full GPU and some inputs."}
- {needles: [convolution, DNN], pattern: 'Failed to get convolution algorithm|DNN library initialization failed', code: cudnn-error, symptom: true,
   message: "cuDNN did not start: it does not fit, or the GPU is full."}
- {pattern: 'CUFFT_INTERNAL_ERROR', code: cufft-error, symptom: true, message: "A call to cuFFT failed, as it does on Ada cards before CUDA 11.8."}
