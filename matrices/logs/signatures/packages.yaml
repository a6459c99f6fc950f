# Faults of the frameworks, and of the packages around them. docs/reference/log-rules.md describes the format.
- {pattern: '(?:OneDnnContext does not have the input \w|Error: could not execute a primitive)',
   needles: ["OneDnnContext", "primitive"], code: known-issue, in_place: true, symptom: true,
   message: "oneDNN, the library that speeds up inference on the CPU, failed on this model.",
   remedy: "Turn it off; in Paddle's toolkits, pass `enable_mkldnn=False`.",
   cite: "paddlepaddle 2.6.2 wheel, PaddlePaddle/PaddleOCR#14103"}
- {pattern: 'generic_type:\s?type ._(?:gpu|Cuda)DeviceProperties.? is already registered',
   framework: paddle, code: package-conflict, in_place: true,
   message: "These GPU builds of Paddle and PyTorch cannot be imported into the same process.",
   remedy: "Run them in separate processes, or install the CPU build of one of them.",
   cite: "PaddlePaddle/Paddle#56812, PaddlePaddle/PaddleOCR#10558"}
- {pattern: '(?:Type of attribute: strides is not right|Expected attributes\.at\("strides"\)\.dyn_cast)',
   needles: ["strides"], framework: paddle, code: package-conflict, in_place: true,
   message: "The model was exported by Paddle 3.1 or newer, and Paddle 3.0 cannot read it.",
   remedy: "Upgrade Paddle to the version that exported the model, or to 3.2.1 for PaddleOCR's own models.",
   cite: "PaddlePaddle/PaddleOCR#16327, aws-samples/sample-auto-extract-ai-ocr-app#71"}
- {pattern: '\(NotFound\) Cannot open file [!-~\s]{0,250}?(?:inference|model)\.(?:json|pdmodel), please confirm',
   framework: paddle, code: package-conflict, in_place: true, symptom: true,
   message: "The model's file is not there. The path is wrong, or the formats differ: Paddle 3 uses .json where Paddle 2 uses .pdmodel.",
   remedy: "List the folder. If it holds the other format, export the model again with this Paddle, or use the Paddle that exported it.",
   cite: "PaddlePaddle/PaddleNLP#10512, PaddlePaddle/PaddleDetection#9382, PaddlePaddle/PaddleSpeech#4064"}
- {pattern: 'SafetensorError: framework paddle is invalid',
   framework: paddle, subject: safetensors, code: package-conflict, in_place: true,
   message: "This safetensors cannot load Paddle tensors, which PaddleOCR-VL needs; 0.6.2 is too old.",
   remedy: "Run `pip install -U safetensors`, or install the build that PaddleOCR-VL's instructions name.",
   cite: "PaddlePaddle/PaddleOCR#16678, PaddlePaddle/PaddleOCR#16913"}
- {pattern: 'C\+\+ Traceback \(most recent call last\):[\s>-]{1,100}0 (?:inflateReset2?|deflateReset)\b',
   framework: paddle, code: known-issue, in_place: true,
   message: "The process crashed in zlib, as it is known to do with Paddle 2.6 on Linux.",
   remedy: "Install another release of Paddle; 2.5 cured it for those who reported it.",
   cite: "PaddlePaddle/PaddleOCR#13127, PaddlePaddle/PaddleOCR#12075"}
- {pattern: 'Pass tensorrt_subgraph_pass has not been registered',
   framework: paddle, code: library-missing, in_place: true,
   message: "TensorRT was asked for, but this Paddle was built without it.",
   remedy: "Turn TensorRT off in the inference settings, or install a Paddle build that includes it.",
   cite: "PaddlePaddle/Paddle#34689"}
- {pattern: '\(NotFound\) Operator \((?P<operator>[\w.+-]+)\) is not registered',
   framework: paddle, code: package-conflict, in_place: true, symptom: true,
   message: "This Paddle build lacks the operator {operator}, which the model or its optimiser uses.",
   remedy: "Run the model with the Paddle version that exported it, and try it without TensorRT.",
   cite: "PaddlePaddle/PaddleDetection#8007"}
- {pattern: 'The kernel with key \([^)\n]{1,80}\) of kernel .(?P<operator>\w+). is not registered',
   framework: paddle, code: known-issue, in_place: true, symptom: true,
   message: "This Paddle build has no {operator} for that device and data type.",
   remedy: "Use float32 for this step, or a newer Paddle build for this device.",
   cite: "paddlepaddle 2.6.2 wheel"}
- {pattern: '(?:CUDA|Cuda) error\(3\), initialization error',
   needles: ["error(3)"], framework: paddle, code: driver-error, in_place: true, symptom: true,
   message: "CUDA could not start in this process. The build may not fit the machine, or the process was forked after it used the GPU.",
   remedy: "Run `paddle.utils.run_check()` on its own. If that passes, keep GPU tensors out of the data loader's workers.",
   cite: "PaddlePaddle/PaddleDetection#6357"}
- {pattern: 'Error: PDX has already been initialized',
   framework: paddle, subject: paddlex, code: known-issue, in_place: true,
   message: "PaddleX was initialised twice in one process, as happens when a failed import is repeated.",
   remedy: "Restart Python or the notebook's kernel, and repair the error that the first import gives.",
   cite: "paddlex 3.7.2 wheel"}
- {pattern: 'To install them, run .pip install "paddlex\[(?P<extra>[\w.+-]+)\]',
   framework: paddle, subject: paddlex, code: package-missing, in_place: true,
   message: "This pipeline needs PaddleX's optional {extra} packages.",
   remedy: "Run `pip install \"paddlex[{extra}]==VERSION\"` with the version of PaddleX that is installed.",
   cite: "paddlex 3.7.2 wheel"}
- {pattern: 'DependencyError: [^\n]{0,120}?following dependencies are not available: (?P<package>[\w.+-]+)',
   framework: paddle, subject: paddlex, code: package-missing, in_place: true,
   message: "PaddleX needs {package} for this feature, and does not find it.",
   remedy: "Install {package}, and any other package that the error lists.",
   cite: "paddlex 3.7.2 wheel"}
- {pattern: 'Error: File format not supported: filepath=[^\n]{1,300}?Keras 3 only supports',
   subject: keras, code: package-conflict, in_place: true, symptom: true,
   message: "Keras 3 does not load this format. It may be a SavedModel that Keras 2 wrote.",
   remedy: "Load it with the `tf-keras` package, or save the model again as a .keras file.",
   cite: "keras 3.8.0 wheel"}
- {pattern: 'Cannot convert a symbolic Tensor \([\w/]{0,100}strided_slice(?:_\d+)?:0\) to a numpy array',
   framework: tensorflow, subject: numpy, code: package-conflict, in_place: true, symptom: true,
   message: "This old TensorFlow probably does not work with the installed NumPy; the fault begins with NumPy 1.20.",
   remedy: "Run `pip install numpy==1.19.5`, or upgrade TensorFlow.",
   cite: "keras-team/keras#14687, tensorflow/models#9706"}
- {pattern: 'Detected incompatible Protobuf Gencode/Runtime versions when loading \S{1,200} gencode (?P<needed>\d[\d.]*\d)',
   subject: protobuf, code: package-conflict,
   message: "A package was generated with protobuf {needed}, and the installed protobuf is older.",
   install: ["protobuf>={needed}"],
   cite: "learning-at-home/hivemind#638"}
- {pattern: 'jaxlib (?:is version \d[\w.+]*, but this version of jax requires|version \d[\w.+]* is newer than and incompatible with jax)',
   framework: jax, code: package-conflict,
   message: "The versions of jax and jaxlib do not fit each other.",
   remedy: "Install them together, for example with `pip install -U \"jax[cuda12]\"`.",
   cite: "jax 0.4.38 wheel"}
- {pattern: 'Error: Unable to initialize backend ''cuda''',
   framework: jax, code: no-gpu, symptom: true, follows: true,
   message: "JAX could not start its CUDA backend. The rest of the line gives the reason.",
   remedy: "Check `nvidia-smi`, and install JAX with its own CUDA libraries, as in `pip install -U \"jax[cuda12]\"`.",
   cite: "jax 0.4.38 wheel"}
- {pattern: 'Unsupported model IR version: (?P<model>\d+), max supported IR version: (?P<newest>\d+)',
   framework: onnxruntime, code: package-conflict, in_place: true,
   message: "The model has ONNX format {model}, and this ONNX Runtime reads formats up to {newest}.",
   remedy: "Upgrade ONNX Runtime, or export the model again with an older `onnx` package.",
   cite: "microsoft/onnxruntime#20559"}
- {pattern: 'CUDA Setup failed despite (?:GPU|CUDA) being available',
   subject: bitsandbytes, code: library-missing,
   message: "bitsandbytes has no library for this CUDA version, or could not load it.",
   remedy: "Run `pip install -U bitsandbytes`. If it stays, `python -m bitsandbytes` shows what is missing.",
   cite: "bitsandbytes 0.45.5 wheel"}
- {pattern: 'Error: Using .bitsandbytes. [48]-bit quantization requires',
   subject: bitsandbytes, code: package-missing, in_place: true,
   message: "Quantised loading needs a recent bitsandbytes and accelerate, and a PyTorch that sees the GPU.",
   remedy: "Run `pip install -U bitsandbytes accelerate`, and restart Python.",
   cite: "transformers 4.52.4 wheel"}
- {pattern: 'No operator found for .memory_efficient_attention_(?:for|back)ward. with inputs',
   framework: torch, subject: xformers, code: known-issue, in_place: true, symptom: true, follows: true,
   message: "xformers has no attention kernel for this card, data type and shape. The lines below the error give each kernel's reason.",
   remedy: "Use float16 on cards before Ampere, or turn xformers off so that PyTorch's own attention is used.",
   cite: "mistralai/mistral-finetune#107, deepseek-ai/DeepSeek-VL2#119"}
- {pattern: 'FlashAttention only supports Ampere GPUs or newer',
   subject: flash-attn, code: no-kernel-image, in_place: true,
   message: "FlashAttention 2 does not run on cards before Ampere, such as the V100, the T4 and the RTX 20 series.",
   remedy: "Turn it off; in Transformers, pass `attn_implementation=\"sdpa\"`.",
   cite: "Dao-AILab/flash-attention#524, InternRobotics/PointLLM#47"}
- {pattern: 'Error: FlashAttention2 has been toggled on, but it cannot be used',
   subject: flash-attn, code: package-missing, in_place: true,
   message: "The model asks for FlashAttention 2, which is missing or cannot be used here.",
   remedy: "Pass `attn_implementation=\"sdpa\"`, or install a flash-attn wheel for this PyTorch.",
   cite: "transformers 4.52.4 wheel"}
- {pattern: 'Error: (?:Bfloat16 is only supported on GPUs|Current CUDA Device does not support bfloat16|Your setup doesn.t support
     bf16/gpu|bf16 mixed precision requires)',
   code: known-issue, in_place: true,
   message: "bfloat16 was asked for. It needs an Ampere card or newer, and a PyTorch that sees that card.",
   remedy: "Use float16 or float32 instead. On a newer card, check `torch.cuda.is_available()`.",
   cite: "vllm-project/vllm#946, torch 2.7.1, transformers 4.52.4 and accelerate 1.16.0 wheels"}
- {pattern: 'Could not load libtorchcodec',
   framework: torch, subject: torchcodec, code: library-missing,
   message: "torchcodec finds no shared FFmpeg libraries, or does not fit this PyTorch.",
   remedy: {windows: "Install a shared build of FFmpeg, as with `winget install Gyan.FFmpeg.Shared`, and the torchcodec release for this
              PyTorch.",
            other: "Install FFmpeg with its shared libraries, and the torchcodec release for this PyTorch."},
   cite: "liuzhao1225/YouDub-webui#78"}
- {pattern: 'Error: To support (?:de|en)coding (?:audio data|videos), please install ''torchcodec''',
   subject: torchcodec, code: package-missing, in_place: true,
   message: "This version of datasets reads and writes media with torchcodec, which is not installed.",
   remedy: "Install FFmpeg and the torchcodec release for this PyTorch.",
   cite: "datasets 5.2.0 wheel"}
- {pattern: 'The function is not implemented\. Rebuild the library with Windows, GTK',
   subject: opencv-python, code: package-conflict, in_place: true,
   message: "The program opens a window, and the installed OpenCV is a headless build.",
   remedy: "Uninstall every opencv package and install only `opencv-python`, or save the image instead of showing it.",
   cite: "opencv/opencv#17181, opencv/opencv-python#444"}
- {pattern: 'Could not (?:load|find) the Qt platform plugin .\w+. in .[^\n]{0,200}?cv2/qt/plugins',
   subject: opencv-python, code: package-conflict, in_place: true, symptom: true,
   message: "OpenCV's own Qt cannot start: there is no display, or it collides with another Qt.",
   remedy: "Replace `opencv-python` with `opencv-python-headless`, and do not call `cv2.imshow`.",
   cite: "opencv/opencv-python#447, stepjam/PyRep#368"}
- {pattern: 'OMP: Error #15: Initializing',
   code: package-conflict, in_place: true,
   message: "Two copies of the OpenMP runtime are loaded, typically conda's and the one in a pip wheel.",
   remedy: "Install NumPy and the framework from the same source. `KMP_DUPLICATE_LIB_OK=TRUE` is a stopgap that may give wrong results.",
   cite: "PFCCLab/PPOCRLabel#59"}
- {pattern: 'undefined symbol: iJIT_NotifyEvent',
   framework: torch, code: package-conflict,
   message: "This conda build of PyTorch needs a function that MKL 2024.1 has removed.",
   remedy: "Run `conda install mkl=2024.0`.",
   cite: "pytorch/pytorch#123097, agentmorris/MegaDetector#127"}
- {pattern: 'MKL_THREADING_LAYER=INTEL is incompatible with libgomp',
   subject: mkl-service, code: package-conflict, in_place: true, symptom: true,
   message: "MKL is set to use Intel's threads in a process that has loaded GNU's. Some programs stop at this.",
   remedy: "Set `MKL_THREADING_LAYER=GNU`.",
   cite: "IntelPython/mkl-service#14, kenziyuliu/MS-G3D#20"}
- {pattern: 'ValueError: numpy\.(?:ndarray|ufunc) size changed, may indicate binary incompatibility',
   subject: numpy, code: package-conflict, in_place: true,
   message: "A package was built for a newer NumPy than the installed one.",
   remedy: "Upgrade NumPy, or rebuild the last package in the traceback against this one.",
   cite: "seung-lab/fill_voids#4"}
- {pattern: 'module compiled against ABI version 0x1000009 but this version of numpy is 0x2',
   subject: numpy, code: package-conflict,
   message: "A package that was built for NumPy 1 is installed beside NumPy 2.",
   install: [numpy<2],
   cite: "lazydog28/mc_auto_boss#177"}
- {pattern: 'use_libuv was requested but PyTorch was buil[dt] without libuv support',
   framework: torch, code: known-issue, in_place: true,
   message: "This PyTorch, usually a Windows build, lacks the libuv that its distributed store uses by default.",
   remedy: "Set `USE_LIBUV=0`. If the launcher ignores that, run the script without torchrun, or install PyTorch 2.3.",
   cite: "tanshuai0219/EDTalk#24, torch 2.7.1 wheel"}
- {pattern: 'Error: (?P<package>[\w.-]+)(?P<limits>[<>=!~][\w.,<>=!~]{1,60}) is required for a normal functioning of this module, but found',
   code: package-conflict,
   message: "The installed {package} is outside the range that the importing package accepts.",
   install: ["{package}{limits}"],
   cite: "transformers 4.52.4 wheel"}
- {pattern: 'has model type .(?P<model>[\w.+-]+). but Transformers does not recognize this architecture',
   subject: transformers, code: package-conflict, in_place: true,
   message: "This Transformers does not know the model type {model}, most likely because it is older than the model.",
   remedy: "Run `pip install -U transformers`.",
   cite: "transformers 4.52.4 wheel"}
- {pattern: 'Error: [^\n{]{1,200}?requires the (?P<package>[\w.+-]+) library but it was not found in your environment',
   code: package-missing, in_place: true,
   message: "This class needs {package}, which is not installed or is too old to be accepted.",
   remedy: "Install or upgrade {package} as the error describes, and restart Python.",
   cite: "transformers 4.52.4 wheel"}
- {pattern: 'Error: MMCV==(?P<have>\d[\w.+]*) is used but incompatible',
   subject: mmcv, code: package-conflict, in_place: true,
   message: "This OpenMMLab toolkit does not accept mmcv {have}.",
   remedy: "Install an mmcv in the range that the error names, built for this PyTorch; for a limit of 2.2.0, that is 2.1.0.",
   cite: "open-mmlab/mmdetection#12312"}
- {pattern: '(?:CUBLAS_STATUS_(?:INVALID_VALUE|NOT_SUPPORTED) when calling|CUBLAS error\(7\))',
   needles: ["CUBLAS"], code: library-shadowed, symptom: true, follows: true,
   message: "cuBLAS rejected a call. Often another CUDA's cuBLAS is loaded in place of the one that the build needs.",
   remedy: "If the wheel brings its own CUDA, try `unset LD_LIBRARY_PATH`. Otherwise put the build's CUDA version first on that path.",
   cite: "vllm-project/vllm#35608, PaddlePaddle/Paddle#57945"}
- {pattern: '(?:CUBLAS_STATUS_(?:NOT_INITIALIZED|ALLOC_FAILED|EXECUTION_FAILED|INTERNAL_ERROR)|CUBLAS error\((?:1|3|13)\))',
   needles: ["CUBLAS"], code: exception, in_place: true, symptom: true, follows: true,
   message: "A call to cuBLAS failed. A full GPU, an earlier index out of range, or a cuBLAS that does not fit can do that.",
   remedy: "Check the free memory with `nvidia-smi`, and run one batch on the CPU, where a bad index gives a clear error.",
   cite: "PaddlePaddle/PaddleNLP#8207, tensorflow/tensorflow#9489"}
- {pattern: 'undefined symbol: _dl_sym', code: glibc-too-new, message: "The build needs a function that glibc 2.34 has removed.",
   remedy: "Install Paddle 2.4 or later, or use a system with an older glibc, such as Ubuntu 20.04.", cite: PaddlePaddle/Paddle#43908}
- {pattern: 'Failed to load image Python extension', subject: torchvision, code: abi-mismatch, symptom: true, follows: true, in_place: true,
   message: "torchvision's image decoder did not load, so torchvision may be for another torch. Only torchvision.io needs the decoder.",
   cite: the wheel of torchvision 0.22.1}
- {pattern: '\(NotFound\) Cannot open file [A-Z]:[^\n,]{0,200}?[^\x00-\x7f]', framework: paddle, code: known-issue, in_place: true,
   message: "On Windows, Paddle cannot open a model whose path has characters outside ASCII, as in a user's name.",
   remedy: "Move the model to a folder with a plain name, and pass that folder.", cite: PaddlePaddle/PaddleOCR#6221}
