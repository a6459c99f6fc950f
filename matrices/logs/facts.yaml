# What a log or a report states. docs/reference/log-rules.md describes the format.

# Each named group is a fact. Of two patterns that give the same fact, the earlier one is believed.
facts:
  # Paddle's banner. "Runtime API" is the build's CUDA, and this cuDNN is the one that was loaded.
  - {framework: paddle, pattern: 'Please NOTE: device: \d+, (?:GPU Compute|CUDA) Capability: (?P<capability>\d+\.?\d)'}
  - {framework: paddle, pattern: ', Driver(?: API)? Version: (?P<driver_cuda>\d+\.\d), Runtime(?: API)? Version: (?P<cuda>\d+\.\d)'}
  - {framework: paddle, starts_gpu: true, pattern: 'device: \d+, cuDNN Version: (?P<cudnn>\d+\.\d+)'}
  - {framework: paddle, pattern: 'but CUDNN version in your machine is (?P<cudnn>\d+\.\d+)'}
  - {framework: paddle, pattern: 'compute capability in your current machine is (?P<capability>\d+)'}
  - {framework: paddle, pattern: 'but your current GPU is (?P<capability>\d+)'}
  - {framework: paddle, pattern: 'Paddle(?:Paddle| version): (?P<version>\d\.\d[\w.+]*)'}
  - {framework: paddle, pattern: 'Paddle (?:compiled with cuda|With CUDA): (?P<cpu_build>False)'}
  - {framework: paddle, pattern: 'Paddle (?:compiled with cuda|With CUDA): (?P<gpu_build>True)'}
  - {framework: paddle, pattern: 'train with paddle (?P<version>\d[\w.+]*)'}
  - {framework: paddle, pattern: 'NVCC: [^\n]{0,80}?\s+cudnn: (?P<cudnn>\d+\.\d+)'}
  - {framework: paddle, pattern: 'pp(?:det|ocr|cls)[\w.]* (?:INFO|WARNING)'}
  - {framework: paddle, pattern: '-packages[/\\]paddle'}
  - {framework: paddle, pattern: 'paddle\.(?:base|fluid|utils\.run_check)'}
  - {framework: paddle, needles: [-gpu-cuda], pattern: '(?<![\w.])(?P<version>[23]\.\d\.\d)-gpu-cuda(?P<cuda>\d+\.\d)-cudnn'}
  - {framework: paddle, pattern: '(?P<started>Out of memory error on GPU|works well on \d+ GPU)', needles: [GPU]}

  # collect_env's "CUDA runtime version" and "cuDNN version" are the system's files, which the build does not use.
  - {framework: torch, pattern: 'PyTorch version\s*: (?P<version>\d\.\d[\w.+]*)'}
  - {framework: torch, pattern: 'pytorch version: (?P<version>\d\.\d[\w.+]*)'}
  - {framework: torch, pattern: 'Python-[\d.]+ torch-(?P<version>\d[\w.+]*)'}
  - {framework: torch, pattern: 'CUDA used to build PyTorch\s*: (?:(?P<cuda>\d+\.\d)|(?P<cpu_build>None))'}
  - {framework: torch, pattern: 'with CUDA capability sm_(?P<capability>\d+)'}
  - {framework: torch, pattern: 'which is of (?:cuda capability|compute capability \(CC\)) (?P<capability>\d+\.\d)'}
  - {framework: torch, pattern: 'driver on your system is too old \(found version (?P<driver_cuda>\d{4,5})\)'}
  - {framework: torch, pattern: 'but (?:found runtime version|linked against) \((?P<cudnn>\d+, \d+)'}
  - {framework: torch, pattern: '-packages[/\\]torch[/\\]'}
  - {framework: torch, pattern: 'PyTorch [\w.+]+ with CUDA \w+ \(you have (?P<version>\d[\w.+]*)\)'}
  - {framework: torch, pattern: 'was used to compile PyTorch \((?P<cuda>\d+\.\d)\)'}
  - {framework: torch, pattern: 'PyTorch built with:[\s\S]{0,900}?CUDA Runtime (?P<cuda>\d+\.\d)'}
  - {framework: torch, pattern: 'torch\.version\.cuda[)\s:=''"]{1,6}(?P<cuda>\d+\.\d)'}
  - {framework: torch, pattern: 'pytorch/pytorch:(?P<version>\d\.\d+\.\d)-cuda(?P<cuda>\d+\.\d)'}
  - {framework: torch, pattern: 'CUDA [Aa]vailable\s*: (?P<started>True)(?=[\s\S]{0,2000}?[Tt]orch)'}
  - {framework: torch, pattern: 'Is CUDA available\s*: (?P<started>True|Yes)'}
  - {framework: torch, pattern: 'cuda\.is_available\(\)\)?[\s:=]{1,4}(?P<started>True)'}
  - {framework: torch, pattern: 'torch-[\w.+]+ (?P<started>CUDA:\d)'}
  - {framework: torch, pattern: 'Device: (?P<started>cuda:\d) NVIDIA'}
  - {framework: torch, pattern: 'CUDA (?P<started>out of memory\. Tried|error: device-side assert)'}
  - {framework: torch, pattern: 'found at least two devices, (?:cpu and )?(?P<started>cuda)'}

  - {framework: tensorflow, pattern: 'computeCapability: (?P<capability>\d+\.\d)'}
  - {framework: tensorflow, pattern: 'kernel binaries compatible with compute capability (?P<capability>\d+\.\d)'}
  - {framework: tensorflow, pattern: 'pci bus id: [\w:.]+, compute capability: (?P<capability>\d+\.\d)'}
  - {framework: tensorflow, pattern: ' major: (?P<capability>\d+ minor: \d)'}
  - {framework: tensorflow, pattern: 'opened dynamic library (?:libcudart\.so\.|cudart64_)(?P<cuda>(?:9|10)\.?\d)'}
  - {framework: tensorflow, pattern: 'Loaded cuDNN version (?P<cudnn>\d{4,5})'}
  - {framework: tensorflow, pattern: 'Tensor[Ff]low version\W{1,3}(?P<version>\d[\w.]*)'}
  - {framework: tensorflow, starts_gpu: true, pattern: 'Adding visible gpu devices'}
  - {framework: tensorflow, pattern: 'tensorflow[/\\](?:core|stream_executor|python)[/\\]'}
  - {framework: tensorflow, pattern: 'Created (?:TensorFlow )?device \(?/job:localhost/replica:0/task:0/device:(?P<started>GPU)'}
  - {framework: jax, pattern: 'jaxlib(?: version)?: (?P<version>\d\.\d[\w.+]*)'}
  - {framework: jax, pattern: 'jax(?:lib\.xla_extension|[./\\]_src)'}
  - {framework: jax, needles: [uda], pattern: '\[(?P<started>CudaDevice|cuda)\(id=0\)'}
  - {framework: tensorflow, pattern: 'physical_device:(?P<started>GPU):0'}
  - {framework: jax, pattern: 'jax\.(?:numpy|devices|random)\b'}
  - {framework: onnxruntime, pattern: 'onnxruntime(?:::|:Default|:,|[/\\](?:capi|core))'}

  - {pattern: 'Loaded runtime CuDNN library: (?P<cudnn>\d+\.\d+)'}
  - {pattern: 'GPU \(compute capability (?P<capability>\d+\.\d)\)'}
  - {pattern: 'ptxas does not support CC (?P<capability>\d+\.\d)'}
  - {pattern: 'The NVIDIA driver''s CUDA version is (?P<driver_cuda>\d+\.\d)'}
  - {pattern: 'Driver Version: (?P<driver>\d{3}[\d.]*\d)(?: CUDA Version: (?P<driver_cuda>\d+\.\d))?'}
  - {pattern: 'Nvidia driver version\s*: (?P<driver>\d{3}[\d.]*\d)'}
  - {pattern: 'Kernel Module (?:for \w+ )?(?P<driver>\d{3}\.[\d.]*\d)'}
  - {needles: [river, 驱动], pattern: '(?:[Dd]river|驱动(?:程序)?)(?:[ _][Vv]ersion|版本号?)?(?: is|是|为)?[ \t:：=*`]{0,40}(?P<driver>[3-6]\d\d(?:\.\d+){0,2})\b'}
  - {pattern: 'GPU \d+: (?P<gpu>[\w .-]{3,50})'}
  - {pattern: 'CUDA:\d \((?P<gpu>[\w .-]{3,50})'}
  - {pattern: 'NVIDIA (?P<gpu>[\w .-]{2,50})'}
  - {pattern: '(?P<gpu>(?:GeForce|Tesla|Quadro|TITAN|[GR]TX|[gr]tx)[\w .-]{2,40})', needles: [GeForce, Tesla, Quadro, TITAN, TX, tx]}
  - {needles: [DGX, dgx, Jetson], pattern: '(?P<gpu>(?:DGX|dgx) (?i:Spark)|Jetson (?:AGX )?(?:Orin|Xavier|Nano|TX2|Thor))'}
  - {needles: [GPU, Gpu, gpu, 显卡, card],
     pattern: '(?:GPU|Gpu|gpu|显卡|card)(?:型号|s| model| is|是|为)?[ \t:：*`]{0,9}(?:\d\s?[x×*]\s?)?(?P<gpu>(?:[AHLPTV]\d{1,4}S?|(?:9|1[06]|[2-5]0)[5-9]0(?:[ ]?(?:[Tt][Ii]|D|[Mm]))?)\b)'}
  - {needles: [etson, etpack, etPack, tegra], pattern: '(?P<jetson>[Jj]etson|[Jj]et[Pp]ack|-tegra)\b'}
  - {pattern: 'Architecture: (?P<arch>aarch64)'}
  - {pattern: '-(?P<arch>aarch64)-(?:with|linux-gnu)'}
  - {pattern: '-packages[/\\][^\n]{0,80}\.cpython-3(?P<python>\d+)m?-'}
  - {pattern: 'lib/python3\.(?P<python>\d+)/(?:site|dist)-packages'}
  - {pattern: 'ython(?: ?[Vv]ersion|\s?版本号?)?[ \t:：=*`-]{0,24}3\.(?P<python>\d\d?)\b'}
  - {needles: [wheel, build, ╰─>, pip-install], pattern: '(?:Failed building wheel for|Building wheel for|Failed to build|╰─>) `?(?!See\b|\[)(?P<building>[A-Za-z][\w-]*)(?=[=`,]| \(|[ \t\r]*(?:\n|$))'}
  - {pattern: 'pip-install-\w+[/\\](?P<building>[a-z][\w-]*?)_[0-9a-f]{32}'}
  - {needles: [mkl], pattern: '(?P<conda>mkl[-_](?:service|fft|random))'}
  - {pattern: 'MSC v\.\d+ (?P<bits>32) bit'}
  # The CUDA toolkit on the machine, which says nothing of the build.
  - {pattern: 'Cuda compilation tools, release (?P<toolkit>\d+\.\d)'}
  - {pattern: 'CUDA runtime version\s*: (?P<toolkit>\d+\.\d)'}
  - {needles: [CUDA, Cuda, cuda], pattern: '\b(?:CUDA|Cuda|cuda)(?:[ ]toolkit|/cuDNN version|版本)?[ :：=/\\v-]{0,4}(?P<toolkit>(?:9|1[0-3])\.\d)'}
  - {pattern: 'Libc version\s*: glibc-(?P<glibc>2\.\d+)'}
  - {pattern: '-with-glibc(?P<glibc>2\.[3-9]\d)'}
  - {pattern: 'microsoft-standard', os: wsl}
  - {pattern: '/usr/lib/wsl/', os: wsl}
  - {needles: [macOS], pattern: '(?:OS|platform): macOS', os: macos}
  - {pattern: 'platform: Linux', os: linux}
  - {pattern: 'platform: Windows', os: windows}
  - {pattern: 'OS: (?:Microsoft )?Windows', os: windows}
  - {pattern: 'WDDM', os: windows}
  - {pattern: ':\\(?<=\b[A-Za-z]:\\)\w', os: windows}
  - {pattern: '\.dll\b', os: windows}
  - {needles: [WinError, DLL, win_amd, MSC], pattern: 'WinError|DLL load failed|win_amd64|\[MSC v\.', os: windows}
  - {pattern: 'WSL2?\b(?! version \()', os: wsl}
  - {pattern: '/home/', os: linux}
  - {needles: [.so, /usr/, /root/, /opt/], pattern: '\.so\b|/(?:usr|root|opt)/', os: linux}
  - {needles: [indows, 系统], pattern: '(?:系统|OS|os)[ :：]{1,3}[Ww]indows|系统[ :：]{1,3}nt\b', os: windows}
  - {needles: [buntu, inux, entOS, entos, ebian], pattern: 'Ubuntu|ubuntu|Linux|linux(?<!manylinux)|CentOS|Centos|centos|Debian|debian', os: linux}
  - {needles: [Win, win], pattern: '[Ww]in(?<!\w...)(?:dows?)?[ ]?(?:7|10|11|Server)\b', os: windows}

# The seconds that a step took, and that it waited for data.
step_time: '(?:batch_cost|\btime(?=: [\d.]+,? +(?:eta|data))|\bTime(?= +[\d.]+ \())[:= ] *(\d+\.\d+)'
data_time: '(?:reader_cost|data_cost|data_time|\bdata(?=: )|\bData(?= +[\d.]+ \())[:= ] *(\d+\.\d+)'
