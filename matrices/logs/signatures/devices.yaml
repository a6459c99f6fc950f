# A program that does not get the GPU, or gets wrong numbers from it. docs/reference/log-rules.md describes the format.
- {framework: torch, explain: no-cuda, follows: true, needles: [vailable, GPU, Invalid, device_count],
   pattern: '(?:Is )?CUDA [Aa]vailable''?\s*[:?=,]\s*(?:False|No)\b|GPU available: False|Torch version \(GPU\?\): [\w.+]+ \(False\)|Torch is not able to use GPU|Invalid CUDA ''device=|torch\.cuda\.device_count\(\)\)?["'']?[\s:=]{1,4}(?:Out\[\d+\]: )?0\b',
   cite: "pytorch/pytorch#77520, ogkalu2/comic-translate#17"}
- {framework: torch, explain: no-cuda, follows: true, needles: [is_available],
   pattern: 'cuda\.is_available(?:\(\))?[)"''`]{0,3}(?: (?:still )?return(?:s|ing)?| is| gives|返回|为)?[\s:=`>-]{0,6}(?:Out\[\d+\]: |\d[\w.+]* )?[Ff]alse'}
- {framework: tensorflow, explain: no-cuda, follows: true, needles: [GPU, devices, cuda, gpu_available],
   pattern: 'Num GPUs Available\s*: 0|Skipping registering GPU devices|is_(?:built_with_cuda|gpu_available)\(\)[)"'']{0,3} False|list_physical_devices\((?:["'']GPU["''])?\)[)"'']{0,3} (?:Out\[\d+\]: |#[ ]?)?\[(?:PhysicalDevice\([^()]*''CPU''\))?\]'}
- {framework: paddle, explain: no-cuda, follows: true, needles: [GPU, paddle],
   pattern: 'The specified device \(GPU\) is not available|but no GPU found in runtime|paddle\.(?:device\.)?is_compiled_with_cuda\(\)[)"'']{0,3} False|paddle\.device\.cuda\.device_count\(\)[)"'']{0,3} 0\b'}

# These are no trouble on a machine that has no GPU.
- {framework: paddle, explain: on-cpu, follows: true, needles: [CPU, cpu],
   pattern: 'PaddlePaddle works well on \d+ CPU|and device (?:Place\(cpu\)|CPUPlace)|paddle\.(?:device\.)?get_device\(\)[)"'']{0,3} ''?cpu'}
- {framework: jax, explain: on-cpu, follows: true, needles: [CpuDevice, default_backend],
   pattern: '\[CpuDevice\(id=0\)\]|default_backend\(\)[)"'']{0,3} ''?cpu'}
- {framework: torch, explain: on-cpu, follows: true, pattern: 'torch-[\w.+]+ CPU\b', needles: [CPU]}
- {framework: onnxruntime, explain: on-cpu, follows: true, needles: [ExecutionProvider],
   pattern: 'CUDAExecutionProvider (?:is )?not available|\[(?:''AzureExecutionProvider'', )?''CPUExecutionProvider''\]'}
- {explain: on-cpu, follows: true, needles: [CPU, cpu, available, accelerator],
   pattern: 'CUDA is not available|no accelerator is found|Setting accelerator to CPU|(?:[Dd]efaulting|[Ff]alling back) to (?:the )?CPU|is not supported on CPU; using|Using (?:device:? cpu|cpu device)\b|device: cpu, n_gpu: 0'}
- {pattern: 'The installed version of bitsandbytes was compiled without GPU support', subject: bitsandbytes, code: cpu-build, symptom: true,
   message: "bitsandbytes has loaded its library for the CPU: it has none for this CUDA, or torch sees no GPU.",
   remedy: "Upgrade it with `pip install --upgrade --no-deps bitsandbytes`, and see that torch is a GPU build."}
- {pattern: 'The NVIDIA Driver was not detected', code: container, message: "The container was given no GPU.",
   remedy: "Start it with `--gpus all`, on a host that has the NVIDIA Container Toolkit."}
- {pattern: 'No devices were found', code: driver-no-gpu, message: "The driver is loaded, and lists no GPU.",
   remedy: "Look for NVRM lines in `dmesg`: the card may need another driver branch, or the open kernel module."}

- {needles: [nan, NaN, AMP], code: wrong-results, symptom: true, follows: true, in_place: true,
   pattern: '[Ll]oss''?[:=]? ?(?:is )?(?:nan|NaN)\b|loss'': 0\.0, ''grad_norm'': nan|G nan nan|AMP: checks failed',
   message: "The loss is not a number. A high learning rate, bad data or float16 does that, and so does a build that computes wrongly.",
   remedy: "Try float32 and a lower learning rate. `envbuild smoke --env PYTHON` compares the GPU's numbers with the CPU's."}

# What people write.
- {needles: [GPU, gpu, black], code: wrong-results, symptom: true, follows: true, cite: "PaddlePaddle/PaddleOCR#9249, PaddlePaddle/Paddle#57592",
   pattern: '(?:GPU|gpu)[^\n。]{0,40}?(?:识别率?[为是][0零]|为空|是空|空白|乱码|结果不对|识别不出|无法识别)|(?:empty|wrong|garbage|garbled|zero|no) (?:results?|outputs?) (?:on|with|when using) (?:the )?(?:GPU|gpu)|(?:completely|all|only|pure) black',
   message: "The GPU gives empty or wrong results with no error. A build that has no code for the card does that, above all Paddle's."}
- {needles: [GPU, gpu, CUDA, cuda, 显卡], code: no-gpu, symptom: true, follows: true,
   pattern: '(?:n''t|not|cannot) (?:see|detect|recogni[sz]e)(?:ing)? (?:my|the|any) (?:GPU|gpu|CUDA|cuda)|(?:检测|识别|调用)不[到了](?:GPU|gpu|显卡)',
   message: "The text says that the program does not see the GPU.",
   remedy: "Run `envbuild doctor` in that environment, which tells a CPU build from a driver that is too old or does not work."}
- {needles: [hang, stuck, freez, 卡住, 卡死], code: hang, symptom: true, follows: true,
   pattern: '\b(?:hangs|is hanging|gets? stuck|got stuck|freezes)\b|卡住|卡死',
   message: "The text says that the program hangs. Transfers between cards, a data loader, and the driver compiling PTX all do that.",
   remedy: "`py-spy dump --pid PID` shows where. With several GPUs try `NCCL_P2P_DISABLE=1`, and with a data loader no workers."}
