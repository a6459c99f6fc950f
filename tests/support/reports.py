"""Reports of broken set-ups: the lines that programs print, with made-up paths and versions."""

from tests.support.logs import collect_env, pip_list, smi, traceback

SITE = "/opt/env/lib/python3.10/site-packages"
RTX_3090 = smi("550.54.14", 12.4, "NVIDIA GeForce RTX 3090")
RTX_5090 = smi("580.65.06", 13.0, "NVIDIA GeForce RTX 5090")
NO_IMAGE = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
FLASH = f"ImportError: {SITE}/flash_attn_2_cuda.cpython-310-x86_64-linux-gnu.so: undefined symbol: "
CHECK_FAIL = "_ZN3c106detail14torchCheckFailEPKcS2_j"
NEW_STRING, OLD_STRING = "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "RKSs"

# The text; then the first finding's code, its subject, words of its message, and words of the remedy.
BROKEN = {
    "another torch release": (f"torch: 2.3.0\nflash-attn: 2.5.7\n{FLASH}_ZN3c104cuda9SetDeviceEi", "abi-mismatch", "flash-attn", "another release than torch 2.3.0, and", "flash_attn-2.5.8+cu122torch2.3cxx11abiFALSE-cp310"),
    "the new C++ ABI": (f"torch==2.4.1\n{FLASH}{CHECK_FAIL}{NEW_STRING}", "abi-mismatch", "flash-attn", "with the cxx11 C++ ABI, and torch 2.4.1 has the other", "cxx11abiFALSE"),
    "the old C++ ABI": (f"torch==2.7.1\n{FLASH}{CHECK_FAIL}{OLD_STRING}", "abi-mismatch", "flash-attn", "with the pre-cxx11 C++ ABI", "cxx11abiTRUE"),
    "either ABI": (f"{FLASH}{CHECK_FAIL}{OLD_STRING}", "abi-mismatch", "flash-attn", "or with the other C++ ABI", "--no-build-isolation"),
    "a nightly torch": (f"torch==2.2.0a0+81ea7a4\n{FLASH}_ZN2at4_ops5zeros4callEv", "abi-mismatch", "flash-attn", "torch 2.2.0a0", "Compile flash-attn"),
    "a package of one's own": (f"ImportError: {SITE}/my_raster/_C.cpython-310-x86_64-linux-gnu.so: undefined symbol: _ZN2at4_ops5zeros4callEv", "abi-mismatch", "my-raster", "another release", "Compile my-raster"),
    "a stale cache": ("ImportError: /home/a/.cache/torch_extensions/py310_cu121/fused/fused.so: undefined symbol: _ZN3c104cuda9SetDeviceEi", "abi-mismatch", "fused", "another release", "delete ~/.cache/torch_extensions"),
    "two torches": (f"ImportError: {SITE}/torch/lib/libtorch_python.so: undefined symbol: _ZN3c104cuda9SetDeviceEi", "library-shadowed", "torch", "two builds of torch", "LD_LIBRARY_PATH"),
    "a shadowed nvJitLink": (f"ImportError: {SITE}/torch/lib/../../nvidia/cusparse/lib/libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12\n\tlibnvJitLink.so.12 => /usr/local/cuda-12.2/lib64/libnvJitLink.so.12 (0x01)", "library-shadowed", None, "in /usr/local/cuda-12.2/lib64", "Take /usr/local/cuda-12.2/lib64 off"),
    "an old NCCL": (f"ImportError: {SITE}/torch/lib/libtorch_cuda.so: undefined symbol: ncclCommRegister", "library-shadowed", None, "older libnccl", "LD_LIBRARY_PATH"),
    "a new MKL": (f"ImportError: {SITE}/torch/lib/libtorch_cpu.so: undefined symbol: iJIT_NotifyEvent", "package-conflict", None, "MKL 2024.1", "mkl=2024.0"),
    "an old libstdc++": (f"ImportError: /lib64/libstdc++.so.6: version `GLIBCXX_3.4.29' not found (required by {SITE}/scipy/x.so)", "library-too-old", None, "scipy", "libstdcxx-ng"),
    "an old glibc": (f"ImportError: /lib/libc.so.6: version `GLIBC_2.32' not found (required by {SITE}/flash_attn_2_cuda.so)", "glibc-too-old", "flash-attn", "needs glibc 2.32", "2.32 or later"),
    "torchvision's operators": ("RuntimeError: operator torchvision::nms does not exist\nName: torch\nVersion: 2.4.0+cu118", "abi-mismatch", "torchvision", "another build of torch", "torchvision==0.19.0 --index-url https://download.pytorch.org/whl/cu118/"),
    "a torchvision for a later torch": ("torch==2.2.2\n" + traceback("torchvision/_meta_registrations.py", error="AttributeError: module 'torch.library' has no attribute 'register_fake'"), "abi-mismatch", "torchvision", "another release of torch", "torchvision==0.17.2"),
    "xformers beside a CPU torch": ("WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions. xFormers was built for:\n  PyTorch 2.3.0+cu121 with CUDA 1201 (you have 2.3.0+cpu)", "cpu-build", "torch", "2.3.0+cpu is a CPU build", "torch==2.3.0+cu121"),
    "an extension for another CUDA": ("torch==2.1.0+cu118\n" + traceback("vllm/ops.py", error="ImportError: libcudart.so.12: cannot open shared object file: No such file or directory"), "library-missing", "vllm", "built for CUDA 12, and torch for CUDA 11.8", "CUDA 11"),
    "no operators": (traceback("/work/demo.py", "groundingdino/attention.py", error="NameError: name '_C' is not defined"), "library-missing", "groundingdino", "lacks its compiled part", "FORCE_CUDA=1"),
    "operators for the CPU": (traceback("detectron2/layers/nms.py", error="RuntimeError: Not compiled with GPU support"), "cpu-build", "detectron2", "without its GPU code", "git+https://github.com/facebookresearch/detectron2.git"),
    "no kernel in xformers": (f"xformers 0.0.30; RTX 5090; torch 2.7\nCUDA error (/b/xformers/third_party/fwd.h:175): {NO_IMAGE[26:]}", "no-kernel-image", "xformers", "RTX 5090", "TORCH_CUDA_ARCH_LIST=12.0"),
    "no kernel in a package of one's own": (RTX_5090 + "torch==2.7.1+cu128\n" + traceback("knn/__init__.py", "torch/autograd/function.py", error=NO_IMAGE), "no-kernel-image", "knn", "whose code has raised this", "Compile knn"),
    "no kernel in torch, under a package": (RTX_5090 + "torch==2.5.1+cu124\n" + traceback("torchvision/ops.py", error=NO_IMAGE), "no-kernel-image", None, "The build has no code for the RTX 5090", "torch==2.7.0+cu128"),
    "Paddle's list of cards": ("Paddle版本: 3.1.0\nMismatched GPU Architecture: The installed PaddlePaddle package was compiled for 75 80 86 89 ,but your current GPU is 120\nC:\\work\\a.py", "no-kernel-image", "paddle", "only for 7.5, 8.0, 8.6, 8.9", "/cu129/"),
    "NVRTC on Ada": ("RTX 4090, torch==1.10.0+cu113\nRuntimeError: nvrtc: error: invalid value for --gpu-architecture (-arch)", "compiler-too-old", None, "NVRTC", "+cu118"),
    "Triton's ptxas": (f"GPU: DGX Spark\nptxas fatal   : Value 'sm_121a' is not defined for option 'gpu-name'\nRepro command: {SITE}/triton/bin/ptxas", "compiler-too-old", "triton", "12.1", "TRITON_PTXAS_PATH"),
    "an old nvcc": ("nvcc fatal   : Unsupported gpu architecture 'compute_89'", "compiler-too-old", None, "CUDA 11.8 or later", "CUDA_HOME"),
    "a new nvcc": ("nvcc fatal   : Unsupported gpu architecture 'compute_35'", "compiler-mismatch", None, "has dropped", "TORCH_CUDA_ARCH_LIST"),
    "another nvcc than torch's": ("RuntimeError:\nThe detected CUDA version (12.2) mismatches the version that was used to compile\nPyTorch (11.7).\nERROR: Failed building wheel for mamba_ssm\n", "compiler-mismatch", "mamba-ssm", "CUDA 12.2, and torch is built for CUDA 11.7", "CUDA 11.7 toolkit"),
    "a new gcc": ("host_config.h:132:2: error: #error -- unsupported GNU version! gcc versions later than 11 are not supported!", "compiler-mismatch", None, "gcc 11 at most", "CXX=g++-11"),
    "no Python.h": ("/tmp/x/main.c:5:10: fatal error: Python.h: No such file or directory", "build-failed", None, "Python.h", "python3-dev"),
    "no cusparse.h": ("a.h:7:10: fatal error: cusparse.h: No such file or directory", "build-failed", None, "CUDA toolkit", "CUDA_HOME"),
    "build isolation": (traceback("/tmp/pip-install-ab/flash-attn_0123456789abcdef0123456789abcdef/setup.py", error="ModuleNotFoundError: No module named 'torch'"), "build-failed", "flash-attn", "imports torch", "--no-build-isolation"),
    "cuDNN 7 on a CUDA 11 machine": ("系统：Win10\nCUDA：11.6\npaddlepaddle-gpu：2.4.0\nRuntimeError: (PreconditionNotMet) The third-party dynamic library (cudnn64_7.dll) that Paddle depends on is not configured correctly.", "library-missing", None, "is for CUDA 10, and the machine has CUDA 11.6", "paddlepaddle-gpu==2.4.0.post116"),
    "ONNX Runtime for CUDA 11": ("[E:onnxruntime:Default] Failed to load library libonnxruntime_providers_cuda.so with error: libcublasLt.so.11: cannot open shared object file", "library-missing", None, "is for CUDA 11", "for CUDA 12"),
    "cuDNN for another package": ("Unable to load any of {libcudnn_cnn.so.9.1.0, libcudnn_cnn.so.9}", "library-missing", None, "cuDNN 9", '--target cuda-libs "nvidia-cudnn-cu12==9.*"'),
    "another cuDNN than torch's": ("torch==2.5.1+cu124\nCould not load library libcudnn_ops_infer.so.8. Error: libcudnn_ops_infer.so.8: cannot open shared object file", "library-missing", None, "brings cuDNN 9", "would break torch"),
    "no driver": ("ImportError: libcuda.so.1: cannot open shared object file: No such file or directory", "driver-missing", None, "comes with the NVIDIA driver", "--gpus all"),
    "WSL's libcuda": ("Could not load library libcudnn_cnn_infer.so.8. Error: libcuda.so: cannot open shared object file", "library-missing", None, "libcuda.so,", "/usr/lib/wsl/lib"),
    "no GL": ("ImportError: libGL.so.1: cannot open shared object file: No such file or directory", "library-missing", None, "OpenCV", "apt-get install libgl1"),
    "a function missing from a DLL": ("from mmcv.ops import nms\nImportError: DLL load failed while importing _ext: 找不到指定的程序。", "abi-mismatch", "mmcv", "another build of the framework", "Compile mmcv"),
    "a DLL that is not found": ("ImportError: DLL load failed while importing libpaddle: The specified module could not be found.", "library-missing", None, "A DLL of paddle", "Redistributable"),
    "two cuDNNs on Windows": (r'OSError: [WinError 127] x. Error loading "C:\e\Lib\site-packages\paddle\..\nvidia\cudnn\bin\cudnn_cnn64_9.dll"', "library-shadowed", None, "another copy of cuDNN", "PATH"),
    "fbgemm": (r'[WinError 126] x. Error loading "C:\e\Lib\site-packages\torch\lib\fbgemm.dll" or', "library-missing", None, "libomp140", "torch>=2.4.1"),
    "JAX's plugin is there": ("RuntimeError: Unable to load cuSPARSE. Is it installed?\nAn NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.", "library-shadowed", None, "plugin is installed", "unset LD_LIBRARY_PATH"),
    "a Jetson": ("JetPack 6.1\ntorch 2.5.1\nAssertionError: Torch not compiled with CUDA enabled", "cpu-build", None, "CPU build", "JetPack"),
    "a suspended driver": ("UserWarning: CUDA initialization: CUDA unknown error - this may be due to an incorrectly set up environment", "driver-error", None, "nvidia_uvm", "modprobe"),
    "an image's requirement": ("nvidia-container-cli: requirement error: unsatisfied condition: cuda>=10.2, please update", "driver-too-old", None, "CUDA 10.2", "440.33"),
    "no container toolkit": ('docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].', "container", None, "Container Toolkit", "nvidia-ctk"),
    "a name that was removed": (traceback("diffusers/utils.py", error="ImportError: cannot import name 'cached_download' from 'huggingface_hub'"), "package-conflict", "huggingface-hub", "diffusers uses", '"huggingface-hub<0.26"'),
    "a name that no table has": (traceback("abc_tools/x.py", error=f"ImportError: cannot import name 'f' from 'other.m' ({SITE}/other/m.py)"), "package-conflict", "other", "abc-tools is written for another release of other", "--exclude-newer"),
    "an attribute that was removed": ("AttributeError: 'FreeTypeFont' object has no attribute 'getsize'", "package-conflict", "pillow", "pillow 10.0", '"pillow<10.0"'),
    "NumPy 2": ("A module that was compiled using NumPy 1.x cannot be run in\nNumPy 2.0.0 as it may crash.", "package-conflict", None, "NumPy 1", '"numpy<2"'),
    "pip's conflict": ("The conflict is caused by:\n The user requested torch==1.10.0\n torchvision 0.8.2 depends on torch==1.7.1\nERROR: ResolutionImpossible", "package-conflict", None, "torchvision 0.8.2 depends on torch==1.7.1", "--nearest"),
    "too new a Python": ("Python 3.12.1\nERROR: No matching distribution found for torch==1.13.1", "python-mismatch", None, "not 3.12", "Python 3.7 to"),
    "a vendor's variant": ("ERROR: No matching distribution found for torch==2.1.2+cu118", "unobtainable", None, "vendor's own index", "--index-url https://download.pytorch.org/whl/cu118/"),
    "a wheel for another Python": ("ERROR: flash_attn-2.7.2+cu12torch2.5-cp310-cp310-linux_x86_64.whl is not a supported wheel on this platform.", "python-mismatch", "flash-attn", "Python 3.10 on linux_x86_64", "pip debug"),
    "no GPU in docker build": ("#8 1.0 a\n#8 16.34     arch_list[-1] += '+PTX'\n#8 16.34 IndexError: list index out of range", "build-failed", None, "No GPU is visible", "TORCH_CUDA_ARCH_LIST"),
    "uv's build isolation": (traceback("setuptools/build_meta.py", error="ModuleNotFoundError: No module named 'torch'"), "build-failed", None, "imports torch", "--no-build-isolation"),
    "a removed module in a title": ("No module named 'torchvision.transforms.functional_tensor'", "package-conflict", "torchvision", "torchvision 0.17", "functional"),
    "a library of CUDA 10.0": ("ImportError: libcufft.so.10.0: cannot open shared object file", "library-missing", None, "a part of CUDA 10.", "Install CUDA 10"),
    "TensorFlow on Windows": ("OS: Windows 11\ntensorflow: 2.11.0\n>>> tf.config.list_physical_devices('GPU')\n[]", "cpu-build", "tensorflow", "no GPU build for windows", "WSL"),
    "a removal that the package tells of": ("AttributeError: jax.core.JaxprEqn was removed in JAX v0.6.0. Use another.", "package-conflict", "jax", "jax.core.JaxprEqn, which jax 0.6", "<0.6"),
    "no library to link to": ("/usr/bin/ld: cannot find -lcurand", "build-failed", None, "libcurand.so", "LIBRARY_PATH"),
    "a listed torchvision": (pip_list("torch 2.4.0", "torchvision 0.20.1"), "abi-mismatch", "torchvision", "torch==2.5.1, not 2.4.0", "torchvision==0.19.0"),
    "two listed builds": (pip_list("onnxruntime 1.19.0", "onnxruntime-gpu 1.19.0"), "two-builds", "onnxruntime", "both installed", "uninstall -y onnxruntime onnxruntime-gpu"),
    "PaddleOCR 3 on Paddle 2": ("paddleocr: 3.0.2\npaddlepaddle-gpu: 2.6.2\n", "package-conflict", "paddle", "paddleocr<3", '"paddleocr<3"'),
    "a listed NumPy 2": (pip_list("numpy 2.0.1", "torch 2.1.2"), "package-conflict", "torch", "numpy<2", '"numpy<2"'),
    "no build of a release has the card": ("torch 2.0.1 on my RTX 5090", "no-kernel-image", "torch", "RTX 5090", "+cu128"),
    "an old driver": (collect_env("2.3.0+cu121", 12.1, "Tesla T4", "470.82.01"), "driver-too-old", "torch", "CUDA 12.1", "torch==2.3.0+cu118"),
}  # fmt: skip

# The text, and words of the first finding's message.
OWN = {
    "shapes": (traceback("/work/train.py", "torch/nn/modules/linear.py", error="RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x3 and 5x2)"), "program's own code"),
    "a key": (traceback("/work/train.py", error="KeyError: 'label'"), "own code, in train.py"),
    "a file": ("FileNotFoundError: [Errno 2] No such file or directory: 'data/train.txt'", "program's own code"),
    "labels": ("Assertion `t >= 0 && t < n_classes` failed.\nRuntimeError: CUDA error: device-side assert triggered", "range of classes"),
    "Paddle's shapes": ("ValueError: (InvalidArgument) Broadcast dimension mismatch.", "different shapes"),
    "a data set": ("ppocr ERROR: No Images in train dataset, please ensure", "own data or settings"),
    "memory": ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 104.00 MiB.", "no fault of the environment"),
}  # fmt: skip
