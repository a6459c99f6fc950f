# How any error is told, whatever its cause. docs/reference/log-rules.md describes the format.
# Each pattern matches only the word that marks the error, so that a second one on the same line is found too.
errors:
  # Exceptions, with or without their traceback. One with a decimal number after it is a metric.
  - {pattern: 'Error(?=:(?!:)(?!\s*(?:\d+(?:\.\d|%)|nan\b)))', not_after: '\bexcept\b[\w .,(]*|\b(?:Test|Train|Val|Avg|Mean)\w* '}
  - {pattern: 'Exception(?=:(?!:)| in | occurred| raised| during| ignored| was )', not_after: '\bexcept\b[\w .,(]*'}
  - {needles: [Error], pattern: '(?m:^)[\w.]*[a-z]Error(?=[ \t\r]*(?m:$))'}
  - {needles: [xpired, ound, imeout, xceeded, ailed, ailure, nsupported, nterrupt, Iteration, ccess, onflict, rgument],
     pattern: '\b[A-Z]\w+(?:Expired|NotFound|Timeout|Exceeded|Failed|Failure|Unsupported|Conflict|Argument)(?=:\s)|\bStopIteration\b'}
  - {pattern: 'Error(?= (?:[Cc]ode:? )?#?[1-9]\d*\b(?!\.\d)| (?:loading|in|while|when|running|during|executing|importing|occurred|response)\b)'}
  # Compilers, linkers, installers and loggers.
  - {pattern: 'error(?=(?: [A-Z]+\d+)?\s?:(?!:)\s*(?!\d+(?:\.\d|%|\s*[\n,])|None\b|nan\b)\S)', not_after: '\bas |\b(?:if|def) [\w .]*'}
  - {pattern: 'error(?<=\berror)(?=\(\d+\)| occurred| while | when | in | loading| running| at line| encountered)', not_after: '(?i)\b(?:no|an|the|this|if|of)\s'}
  - {pattern: 'ERROR(?<![A-Za-z_=]ERROR)\b(?![=''"])'}
  - {needles: [FATAL, CRITICAL, FAILED, PANIC], pattern: '\b(?:FATAL|CRITICAL|FAILED|PANIC)\b(?![=''"])'}
  - {pattern: 'fatal(?=\s*:|\serror)'}
  - {needles: [E, F], pattern: '[EF]\d{4}(?<!\w.....)(?= \d\d:\d\d:\d)'}
  - {needles: [E, F], pattern: ':\s[EF](?<=\d...)(?= [\w./]+:\d+\])'}
  - {pattern: '\[E(?=:onnxruntime| [\w.]+:\d+\]|\d{3,4} )'}
  # The loader, the driver and NVIDIA's libraries.
  - {needles: [ailed, ailure], pattern: '\b[Ff]ail(?:ed|ure)(?= (?:to|with|call|because|while|for|at)\b|\s?[:!](?!\s*0\b))'}
  - {needles: [ould, nable, annot, Can],
     pattern: '(?:Could not|could not|Couldn''t|couldn''t|Unable to|unable to|Cannot|cannot|Can''t|Can not)(?= (?:load|open|import|initialize|locate|dlopen|allocate|find|execute|run|use GPU))'}
  - {needles: [undefined, unresolved], pattern: 'undefined (?:symbol|reference)|unresolved external'}
  - {needles: [found, denied, directory], pattern: ': (?:command )?not found\b|=> not found|Permission denied|No such file or directory'}
  - {pattern: 'is not recognized as an internal or external command'}
  - {needles: [_STATUS_, _ERROR_, cudaError], pattern: '\bCU[A-Z]+_(?:STATUS|ERROR)_(?!SUCCESS)[A-Z_]+|\bcudaError[A-Z]\w+'}
  - {needles: [CUDA, cuda, NCCL, cuDNN, CUDNN], pattern: '\b(?:CUDA|cuda|NCCL|cuDNN|CUDNN) (?:runtime )?(?:[Ee]rror|failure|WARN|initialization:|driver initialization failed)'}
  - {needles: [错误, 失败, 异常, 找不到, 无法], pattern: '错误(?!率)(?<![没无有]错误)(?<!任何错误)|失败(?![:：]\s*0)|异常(?=[:：])|找不到|无法(?:加载|导入|运行|使用|启动|训练|定位)', follows: true}
  # What only says that the program has ended badly.
  - {pattern: 'Traceback(?= \(most recent call last\))', follows: true}
  - {needles: [Abort, dumped, Killed, terminate, SIG, Bus, Floating, 已放弃, 已杀死],
     pattern: '\bAborted\b|core dumped|\bKilled\b|terminate called|\bSIG(?:ABRT|SEGV|BUS|FPE|ILL|KILL)\b|Bus error|Floating point exception|已放弃|已杀死', follows: true}
  - {needles: [xit, return], pattern: '(?:[Ee]xit(?:ed)?(?: with)?|return)[ _]?(?:[Cc]ode|status)\s*[:=]?\s*-?[1-9]', follows: true}
  - {needles: [invalid, corrupt, free, lockup, ERR!, FAIL, refused],
     pattern: '(?:free|malloc|realloc|munmap_chunk)\(\): (?:invalid|corrupted)|double free or corruption|soft lockup|ERR!|Result = FAIL|Connection refused'}
  - {needles: [aborted, CANCELLED, geschrieben, 转储, 退出], pattern: 'Job step aborted|CANCELLED AT|Speicherabzug geschrieben|核心已转储|退出代码为?\s*-?[1-9]', follows: true}
  - {pattern: 'File "(?=[^"\n]+", line \d+, in )', follows: true}
  - {needles: [ernel, ession], pattern: '[Kk]ernel (?:appears to have )?(?:died|crashed)|[Ss]ession crashed', follows: true}

# Lines that sound set-ups print. Nothing that starts within one of these counts.
harmless:
  - {pattern: 'NCCL INFO (?:NET|TUNER|PROFILER)/Plugin[^\n]{0,200}'}
  - {pattern: 'faiss\.loader[^\n]{0,20}Could not load library with AVX\w+ support due to: [^\n]{0,120}', needles: [faiss]}
  - {pattern: 'Could not find the Qt platform plugin "wayland"'}
  - {pattern: 'ALSA lib [^\n]{0,200}'}
  - {pattern: 'GPU device discovery failed: [^\n]{0,200}'}
  - {pattern: 'Accelerate config: not found'}
  - {pattern: 'ld: cannot find -laio[^\n]{0,40}(?: collect2: error)?'}
  - {pattern: 'Ran out of memory when regular VAE'}
  - {pattern: 'Could not find cuda drivers on your machine'}
  - {pattern: 'Failed to load FFmpeg\d? extension\.[\s\S]{0,2500}?cannot open shared object file[^\n]{0,30}'}
  - {pattern: 'df: \S*\.triton/autotune: No such file or directory'}
  - {pattern: 'fatal: not a git repository'}
  - {pattern: 'AttributeError: ''MessageFactory'' object has no attribute ''GetPrototype''', not_after: '\n\s{4}[^\n]*\n'}
  - {pattern: 'Could not load dynamic library ''[\w.]*cudart[^\n]{0,400}\s[^\n]{0,200}Ignore above cudart dlerror'}
  - {pattern: 'third-party dynamic library \((?:lib)?nvinfer[^\n]{0,260}?(?:such file or directory|\(error code is \d+\))', needles: [nvinfer]}
  - {pattern: '(?::\sE|E\d{4}[\d:. ]{1,40})\s\S{0,80}cuda_(?:dnn|fft|blas)\.cc:\d+\] Unable to register cu\w+
       factory[^\n]{0,120}',
     needles: ["factory"],
     cite: "tensorflow/tensorflow#85604, sagiodev/stablediffusion_webui#9"}
  - {pattern: 'Could not load dynamic library ''(?:lib)?nvinfer[\w.]*''; dlerror: [\w.]+(?:: cannot open shared object file(?:: No such file or directory)?| not found)',
     cite: "TheLastBen/fast-stable-diffusion#1580, tensorflow/tensorflow#64809"}
  - {pattern: '(?:Cannot dlopen some|TF-TRT Warning: Could not find) TensorRT',
     needles: ["TensorRT"],
     cite: "TheLastBen/fast-stable-diffusion#1580, sagiodev/stablediffusion_webui#9"}
  - {pattern: '(?::\sE \S{1,100} )?could not open file to read NUMA node',
     needles: ["NUMA"],
     cite: "tensorflow/tensorflow#1563"}
  - {pattern: '(?::\sE|E\d{4}[\d:. ]{1,40})\s\S{0,80}meta_optimizer\.cc:\d+\] layout failed: (?:INVALID_ARGUMENT|Invalid argument):
       [Ss]ize of values',
     needles: ["meta_optimizer"],
     cite: "tensorflow/tensorflow#41949, tensorflow/tensorflow#98985"}
  - {pattern: '(?::\sE|E\d{4}[\d:. ]{1,40})\s\S{0,80}slow_operation_alarm\.cc:\d+\]',
     needles: ["slow_operation_alarm"],
     cite: "openxla/xla#9828, keras-team/keras-cv#2406"}
  - {pattern: '(?::\sE|E\d{4}[\d:. ]{1,40})\s\S{0,80}cuda_timer\.cc:\d+\] Delay kernel timed out',
     needles: ["cuda_timer"],
     cite: "openxla/xla#47191"}
  - {pattern: '(?:Local rendezvous is aborting with status: OUT_OF_RANGE|BaseCollectiveExecutor::StartAbort Out of range): End of sequence',
     needles: ["rendezvous", "StartAbort"],
     cite: "tensorflow/tensorflow#68593, tensorflow/tensorflow#22484"}
  - {pattern: 'Error occurred when finalizing GeneratorDataset iterator: (?:Cancelled|CANCELLED): Operation was cancelled',
     cite: "sipeed/maix_train#26"}
  - {pattern: '(?<!Error:\s)Unable to initialize backend ''(?:tpu|tpu_driver|rocm|plugin)'':[^\n]{0,250}',
     needles: ["backend"],
     cite: "google-deepmind/alphafold3#172, google-deepmind/alphafold3#656, kalininalab/alphafold_non_docker#68"}
  - {pattern: 'NCCL INFO (?:NET|TUNER|PROFILER)/Plugin\s?: [^\n]{0,100}?libnccl-\w+\.so: cannot open shared object file[^\n]{0,80}',
     cite: "NVIDIA/nccl#162, NVIDIA/nccl#1653"}
  - {pattern: 'NCCL (?:INFO|WARN) Failed to open libibverbs\.so',
     cite: "NVIDIA/nccl#259"}
  - {pattern: 'libibverbs: Warning: couldn.t load driver ''[\w.-]+'': [\w.-]+: cannot open shared object file[^\n]{0,40}',
     cite: "NVIDIA/nccl#1044"}
  - {pattern: '\[c10d\] The client socket has failed to connect to \S{1,100} \(system error: 10049',
     cite: "kohya-ss/sd-scripts#247"}
  - {pattern: 'Plan failed with a cudnnException: CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: cudnnFinalize Descriptor Failed cudnn_status:
       CUDNN_STATUS_NOT_SUPPORTED',
     cite: "pytorch/pytorch#121834"}
  - {pattern: 'Error caught was: No module named ''triton''',
     cite: "invoke-ai/InvokeAI#4055, bmaltais/kohya_ss#2203"}
  - {pattern: 'A matching Triton is not available[\s\S]{1,500}?in _is_triton_available[\s\S]{1,120}?ModuleNotFoundError: No module named
       ''triton''',
     cite: "derrian-distro/LoRA_Easy_Training_Scripts#287"}
  - {pattern: 'LINK\s?: fatal error LNK1181: [^\n]{0,40}?[''"](?:aio|cufile)\.lib[''"]',
     cite: "6Morpheus6/deepspeed-windows-wheels#2"}
  - {pattern: 'libcufile\.so(?:: undefined reference to|, not found) [^\n]{1,300}(?: collect2: error)?',
     cite: "deepspeedai/DeepSpeed#6461, deepspeedai/DeepSpeed#6969"}
  - {pattern: 'async_io requires the dev libaio \.so object and headers but these were not found',
     cite: "deepspeedai/DeepSpeed#5470, deepspeedai/DeepSpeed#5677"}
  - {pattern: 'Installed CUDA version [\d.]+ does not match the version torch was compiled with [\d.]+ but since the APIs are compatible',
     cite: "deepspeedai/DeepSpeed#5677"}
  - {pattern: '\[E:onnxruntime:[^\]\n]{1,80}\] pthread_setaffinity_np failed for thread[^\n]{0,200}',
     cite: "loeeeee/immich-in-lxc#17"}
  - {pattern: '(?:INFO: Could not find files for the given pattern\(s\)|信息: 用提供的模式无法找到文件)',
     needles: ["pattern(s)", "用提供的模式"],
     cite: "PaddlePaddle/Paddle#72526, PaddlePaddle/PaddleOCR#16402"}
  - {pattern: 'RuntimeWarning: numpy\.(?:dtype|ufunc|ndarray) size changed, may indicate binary incompatibility',
     cite: "datajoint/datajoint-python#479"}
