# Source builds, and compilation at run time. docs/reference/log-rules.md describes the format.
- {pattern: '(?:Error: CUDA_HOME environment variable is not set|(?:Exception|Error): CUDA_HOME does not exist)',
   needles: ["CUDA_HOME"], code: build-failed,
   message: "The package compiles CUDA code, and no CUDA toolkit was found. The framework's wheel brings no compiler.",
   remedy: "Install the CUDA toolkit of the version in `torch.version.cuda`, and set `CUDA_HOME` to its folder.",
   cite: "torch 2.7.1 wheel, CCmahua/ChatTTS-Enhanced#3"}
- {pattern: 'Warning: (?P<package>[\w.+-]+) was requested, but nvcc was not found',
   code: build-failed, symptom: true,
   message: "{package} needs the CUDA compiler nvcc to build, and did not find it.",
   remedy: "Install the CUDA toolkit of the version in `torch.version.cuda`, and set `CUDA_HOME`. In Docker, use a devel image.",
   cite: "state-spaces/mamba#602"}
- {pattern: '(?:No such file or directory: ''[^''\n]{0,200}nvcc''|bin[/\\]nvcc(?:\.exe)?[''"]?(?: failed)?: (?:No such file or
     directory|not found))',
   needles: ["nvcc"], code: build-failed,
   message: "There is no nvcc where the build looks for it: `CUDA_HOME` is wrong, or only CUDA's runtime is installed.",
   remedy: "Set `CUDA_HOME` to the one folder that holds bin/nvcc. Install the CUDA toolkit if there is none.",
   cite: "Tramac/awesome-semantic-segmentation-pytorch#48, MVIG-SJTU/AlphaPose#765"}
- {pattern: '(?:No CMAKE_CUDA_COMPILER could be found|Failed to find nvcc\. Compiler requires)',
   needles: ["CMAKE_CUDA_COMPILER", "nvcc"], code: build-failed,
   message: "CMake finds no CUDA compiler.",
   remedy: "Install the CUDA toolkit, and set `CUDACXX` to the full path of its nvcc.",
   cite: "soedinglab/CCMpred#26, gnina/gnina#264"}
- {pattern: 'No CUDA toolset found\.',
   code: build-failed,
   message: "Visual Studio lacks CUDA's build integration, as it does when it was installed after CUDA.",
   remedy: "Run the CUDA installer again, and select Visual Studio Integration.",
   cite: "NVlabs/instant-ngp#330, jetsonhacks/buildLibrealsense2TX#13"}
- {pattern: '(?:error|Error): Microsoft Visual C\+\+ 14\.\d (?:or greater )?is required',
   needles: ["Microsoft"], code: build-failed,
   message: "A package is being built from source, and Microsoft's C++ compiler is not installed.",
   remedy: "Install the Microsoft C++ Build Tools with the C++ workload, or use a Python version for which the package has a wheel.",
   cite: "xtekky/gpt4free#1121"}
- {pattern: '(?:''where'', ''cl''\]'' returned non-zero|Cannot find compiler ''cl\.exe'' in PATH|Compiler: cl is not found)',
   needles: ["'cl'", "cl.exe", "Compiler:"], code: build-failed,
   message: "Microsoft's C++ compiler cl.exe is not on PATH.",
   remedy: "Install the Microsoft C++ Build Tools, and run the command in their x64 Native Tools prompt.",
   cite: "wuhuikai/FastFCN#51, elda27/pydrr#6, loscrossos/core_zonos#1"}
- {pattern: 'Warning: It seems that the VC environment is activated but DISTUTILS_USE_SDK is not set',
   framework: torch, code: build-failed,
   message: "PyTorch refuses to build in a Visual Studio prompt until it is told to use that prompt's compiler.",
   remedy: "Run `set DISTUTILS_USE_SDK=1`, and build again.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:command ''[\w./-]{0,80}(?:gcc|g\+\+|cc|c\+\+)'' failed|unable to execute ''[\w./-]{0,80}(?:gcc|g\+\+|cc|c\+\+)''): No such
     file',
   needles: ["command", "execute"], code: build-failed,
   message: "A package is being built from source, and there is no C or C++ compiler.",
   remedy: "Install one, for example with `sudo apt-get install build-essential`.",
   cite: "tecoholic/ner-annotator#24, docker-library/python#60"}
- {pattern: '(?:cannot execute|error trying to exec) .cc1(?:plus)?.: (?:execvp|posix_spawnp)',
   needles: ["cc1"], code: build-failed,
   message: "The gcc in use is incomplete: usually the g++ of the same version is missing.",
   remedy: "Read the version from `gcc --version`, and install the g++ that matches, such as `sudo apt-get install g++-12`.",
   cite: "xmrig/xmrig-cuda#112, ggml-org/llama.cpp#6727"}
- {pattern: 'Error: Failed to find C compiler',
   subject: triton, code: build-failed,
   message: "Triton compiles a small C module when it first runs, and finds no C compiler.",
   remedy: {windows: "Install the Microsoft C++ Build Tools, and set `CC` to the full path of the x64 cl.exe.",
            other: "Run `sudo apt-get install build-essential`, or set `CC` to a compiler."},
   cite: "intel/intel-xpu-backend-for-triton#4707, woct0rdho/triton-windows#4"}
- {pattern: 'No working C\+\+ compiler found in torch\._inductor',
   framework: torch, code: build-failed,
   message: "torch.compile needs a C++ compiler, and finds none.",
   remedy: "Run `sudo apt-get install g++`, or set `CXX` to a compiler.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'Error: Ninja is required to load C\+\+ extensions',
   framework: torch, subject: ninja, code: package-missing,
   message: "PyTorch builds this extension with ninja, which is not on PATH.",
   remedy: "Run `pip install ninja`, and activate the environment so that its programs are on PATH.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'CMake must be installed to build (?:the following extensions: \w|dlib)',
   subject: cmake, code: package-missing,
   message: "A package is being built from source, and CMake is not installed.",
   remedy: "Install CMake with the system's package manager or with `pip install cmake`.",
   cite: "davisking/dlib#2307"}
- {pattern: 'Compatibility with CMake < 3\.5 has been removed',
   subject: cmake, code: build-failed,
   message: "CMake 4 refuses this project's old build files.",
   remedy: "Use `pip install \"cmake<4\"`, or pass `-DCMAKE_POLICY_VERSION_MINIMUM=3.5` to CMake.",
   cite: "pytorch/executorch#10152, Henry-23/VideoChat#53"}
- {pattern: 'error: [Cc]an(?:.t| not) find Rust compiler',
   code: build-failed,
   message: "pip found no wheel of this version for this Python, and building it needs Rust.",
   remedy: "Run `pip install -U pip`, then choose a version of the package, or of Python, that has a wheel. Otherwise install Rust.",
   cite: "treygrainger/ai-powered-search#46, huggingface/tokenizers#97"}
- {pattern: 'arch_list\[-1\] \+= .\+PTX.[\s~^]{1,200}IndexError',
   framework: torch, code: build-failed,
   message: "No GPU is visible during the build, as in `docker build`, so PyTorch cannot tell which architecture to compile for.",
   remedy: "Set `TORCH_CUDA_ARCH_LIST` to your card's compute capability, such as `TORCH_CUDA_ARCH_LIST=\"8.6\"`, and build again.",
   cite: "tianweiy/CenterPoint#234"}
- {pattern: 'Unknown CUDA arch \((?P<arch>[\w.+-]+)[^)\n]{0,40}\) or GPU not supported',
   framework: torch, code: build-failed, in_place: true,
   message: "This PyTorch does not know the architecture {arch}, which comes from the card or from `TORCH_CUDA_ARCH_LIST`.",
   remedy: "Upgrade PyTorch, or set `TORCH_CUDA_ARCH_LIST` to the newest architecture that it knows, such as \"8.6+PTX\".",
   cite: "OpenBMB/BMTrain#83, tianzhi0549/FCOS#385"}
- {pattern: 'std_function\.h:\d+:\d+: error: parameter packs not expanded',
   code: compiler-mismatch,
   message: "This nvcc is too old for the headers of gcc 11.",
   remedy: "Point `CUDA_HOME` and PATH to a newer CUDA toolkit that fits the framework, or build with `CC=gcc-10 CXX=g++-10`.",
   cite: "NVlabs/tiny-cuda-nn#427"}
- {pattern: 'STL1002: Unexpected compiler version, expected CUDA (?P<needed>\d+\.\d+)',
   code: compiler-mismatch,
   message: "This Visual Studio's C++ library needs CUDA {needed} or newer.",
   remedy: "Install CUDA {needed} or newer with a framework build to match, or build with the Visual Studio 2019 toolset.",
   cite: "lshqqytiger/ZLUDA#108, microsoft/STL#2359"}
- {pattern: 'error: #error .You.re trying to build PyTorch with a too old version of GCC\. We need GCC (?P<needed>\d+)',
   framework: torch, code: compiler-mismatch,
   message: "PyTorch's headers need gcc {needed} or newer.",
   remedy: "Install gcc and g++ {needed} or newer, and point `CC` and `CXX` to them.",
   cite: "pytorch/pytorch#120126"}
- {pattern: 'error(?: C1189)?: #error:? (?:C\+\+(?:14|17|20) or later compatible compiler is required|You need C\+\+(?:14|17|20) to
     compile PyTorch)',
   framework: torch, code: build-failed, in_place: true,
   message: "The extension is compiled with an older C++ standard than this PyTorch needs.",
   remedy: "In its setup.py or CMakeLists.txt, raise the `-std=c++` flag to the standard that the error names, such as `-std=c++17`.",
   cite: "torch 2.7.1 wheel, pytorch/vision#2509"}
- {pattern: '(?:fatal error:|Cannot open include file:) .?THC?/TH\w*\.(?:h|cuh)',
   needles: ["/TH"], framework: torch, code: build-failed, in_place: true,
   message: "The extension includes the TH or THC headers, which PyTorch 1.11 has removed.",
   remedy: "Use a newer version of the extension, or PyTorch 1.10. Often it is enough to delete the include and `extern THCState
     *state;`.",
   cite: "open-mmlab/OpenPCDet#900, open-mmlab/mmcv#1582, lucasjinreal/DCNv2_latest#55"}
- {pattern: 'error: (?:identifier )?.AT_CHECK. (?:was not declared|is undefined)',
   framework: torch, code: build-failed, in_place: true,
   message: "The extension uses AT_CHECK, which PyTorch has removed.",
   remedy: "Replace `AT_CHECK` with `TORCH_CHECK` in its sources, and build again.",
   cite: "MhLiao/DB#245, Scalsol/mega.pytorch#63"}
- {pattern: 'error: (?:identifier )?.(?P<name>THC[A-Za-z_]\w{2,30}|THArgCheck). (?:was not declared|is undefined)',
   framework: torch, code: build-failed, in_place: true,
   message: "The extension uses {name}, which PyTorch has removed.",
   remedy: "Use a version of the extension that was ported to ATen, or the old PyTorch that its instructions name.",
   cite: "hasanirtiza/Pedestron#146, yzqin/s4g-release#5"}
- {pattern: '(?:no suitable conversion function from|cannot convert) .const at::DeprecatedTypeProperties. to .c10::ScalarType',
   needles: ["DeprecatedTypeProperties"], framework: torch, code: build-failed, in_place: true,
   message: "The extension passes `tensor.type()` to a dispatch macro, which this PyTorch no longer accepts.",
   remedy: "In its `AT_DISPATCH` calls, replace `.type()` with `.scalar_type()`, and build again.",
   cite: "sjtu-medialab/RwkvCompress#9, amajee11us/SMILe-FSOD#3"}
- {pattern: '(?:ld: cannot find -lcuda\b|Error: libcuda\.so cannot found)',
   needles: ["-lcuda", "libcuda.so"], code: build-failed,
   message: "The linker finds no libcuda.so. The driver may have installed it only as libcuda.so.1.",
   remedy: {wsl: "Set `LIBRARY_PATH=/usr/lib/wsl/lib`.",
            other: "Set `LIBRARY_PATH=$CUDA_HOME/lib64/stubs`, or link libcuda.so to the libcuda.so.1 that `ldconfig -p` lists."},
   cite: "triton-lang/triton#1981, state-spaces/mamba#123"}
- {pattern: 'LNK1181: cannot open input file ''cuda\.lib''',
   code: build-failed,
   message: "The linker finds no cuda.lib, because no CUDA toolkit was found.",
   remedy: "Install the CUDA toolkit, and set `CUDA_PATH` to its folder.",
   cite: "woct0rdho/triton-windows#60"}
- {pattern: 'fatal error: Killed signal terminated program cc1',
   code: build-failed, in_place: true,
   message: "The compiler was killed, almost certainly because parallel jobs used up the RAM.",
   remedy: "Build again with `MAX_JOBS=2` set, or install a prebuilt wheel.",
   cite: "Dao-AILab/flash-attention#1549, hoytech/strfry#41"}
- {pattern: 'Error: Cuda extensions are being compiled with a version of Cuda that does not match',
   framework: torch, subject: apex, code: compiler-mismatch,
   message: "apex needs an nvcc of exactly the CUDA version that PyTorch was built with.",
   remedy: "Install the CUDA toolkit of the version in `torch.version.cuda`, and set `CUDA_HOME` to it.",
   cite: "NVIDIA/apex#1748, NVIDIA/apex#955"}
- {pattern: 'Installed CUDA version (?P<have>\d+\.\d+) does not match the version torch was compiled with (?P<want>\d+\.\d+), unable to
     compile',
   framework: torch, subject: deepspeed, code: compiler-mismatch,
   message: "DeepSpeed would compile with CUDA {have}, but PyTorch was built with CUDA {want}.",
   remedy: "Install the CUDA {want} toolkit and set `CUDA_HOME` to it, or install a PyTorch built for CUDA {have}.",
   cite: "JIA-Lab-research/MGM#91, deepspeedai/DeepSpeed#3011"}
- {pattern: '(?:error: Can.t find libdevice directory|libdevice not found at \S{0,100}libdevice)',
   needles: ["libdevice"], code: library-missing,
   message: "XLA cannot find CUDA's libdevice, which it needs to compile GPU code.",
   remedy: "Set `XLA_FLAGS=--xla_gpu_cuda_data_dir=DIR`, where DIR is the CUDA folder that holds nvvm/libdevice.",
   cite: "tensorflow/tensorflow#57055, jax-ml/jax#4452"}
- {pattern: '(?:No PTX compilation provider is available|OP_REQUIRES failed at [^\n]{0,80}ptxas not found)',
   needles: ["PTX", "ptxas"], code: library-missing,
   message: "XLA cannot find ptxas, the CUDA assembler that it compiles GPU code with.",
   remedy: "Install the CUDA toolkit, or conda's cuda-nvcc, of the framework's CUDA version, and put its bin folder on PATH.",
   cite: "tensorflow/models#9847, TaterTotterson/microWakeWord-Trainer-Nvidia-Docker#35"}
- {pattern: 'Couldn.t invoke ptxas',
   code: package-missing, symptom: true, follows: true,
   message: "The CUDA assembler ptxas was not found. Some versions go on without it, and others fail.",
   remedy: "Install the CUDA toolkit, or conda's cuda-nvcc, of the framework's CUDA version, and put its bin folder on PATH.",
   cite: "iot-salzburg/gpu-jupyter#93, jax-ml/jax#6583"}
- {pattern: '(?:Error|TritonMissing): Cannot find a working triton installation',
   needles: ["triton"], framework: torch, subject: triton, code: package-missing, in_place: true,
   message: "torch.compile needs Triton on a GPU, and it is missing or too old. PyTorch's Windows builds do not bring it.",
   remedy: {windows: "Install the release of `triton-windows` that fits this PyTorch, or do without torch.compile.",
            other: "Reinstall PyTorch with its dependencies, which brings the Triton that fits, or do without torch.compile."},
   cite: "pytorch/pytorch#136361, woct0rdho/triton-windows#169"}
- {pattern: 'Triton only supports devices of CUDA Capability >= 7\.0, but your device is',
   framework: torch, subject: triton, code: no-kernel-image, in_place: true,
   message: "This GPU is too old for Triton, which torch.compile uses.",
   remedy: "Run without torch.compile.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:Error: Error compiling objects for extension|Error: Error building extension ''\w+''|ERROR: Failed building wheel for
     [\w.-]+)',
   needles: ["compiling", "building"], code: build-failed, symptom: true, follows: true,
   message: "A source build failed. This line does not give the reason.",
   remedy: "Look for the compiler's first error above it; `pip install -v` shows all of the output. Prefer a prebuilt wheel.",
   cite: "torch 2.7.1 wheel, rolandu/nextcloud-tests#2"}
- {pattern: 'cannot find -l(?P<library>(?:cu|nv)(?!da\b)\w+)', code: build-failed, cite: hiyouga/LlamaFactory#5020,
   message: "The linker finds no lib{library}.so: the CUDA toolkit is not whole, or has its libraries in `lib` where `lib64` is expected.",
   remedy: "Put the folder that has it on LIBRARY_PATH. NVIDIA's wheels have it only with a number after its name, so link it there."}
- {pattern: 'Error: (?P<package>\w+) is only supported on CUDA (?P<cuda>\d+\.\d+) and above', code: compiler-too-old, cite: state-spaces/mamba#323,
   message: "The nvcc that was found is too old for {package}, which needs CUDA {cuda} or later.",
   remedy: "Install the CUDA toolkit of torch's version, point CUDA_HOME at it and put its `bin` first on PATH."}
