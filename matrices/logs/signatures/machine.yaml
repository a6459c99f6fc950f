# The driver, containers, NCCL and the machine's resources. docs/reference/log-rules.md describes the format.
- {pattern: 'NVIDIA-SMI has failed because it couldn.t communicate with the NVIDIA driver',
   code: driver-not-loaded,
   message: "The NVIDIA driver is not running. On Linux that is most often so after a kernel update.",
   remedy: {windows: "Reinstall the NVIDIA driver and reboot.",
            wsl: "Update the NVIDIA driver in Windows, install none inside WSL, and run `wsl --shutdown`.",
            other: "Reboot. If it stays, reinstall the driver with DKMS and the running kernel's headers, and check Secure Boot with
              `mokutil --sb-state`."},
   cite: "GoogleCloudPlatform/compute-gpu-installation#18"}
- {pattern: 'could not insert ''nvidia\w*'': Key was rejected by service',
   code: driver-not-loaded,
   message: "Secure Boot refuses the driver's kernel module, because it does not trust the module's signature.",
   remedy: "Install your distribution's signed driver, or enrol the module's key with `mokutil --import`, and reboot.",
   cite: "canonical/nvidia-graphics-drivers#61"}
- {pattern: 'Found no NVIDIA driver on your system',
   framework: torch, code: driver-missing,
   message: "PyTorch finds no NVIDIA driver: none is installed, the machine has no NVIDIA card, or the container was given no GPU.",
   remedy: {wsl: "Install the NVIDIA driver in Windows, not inside WSL. Start a container with `--gpus all`.",
            other: "Install the driver so that `nvidia-smi` works. Start a container with `--gpus all`."},
   cite: "facebookresearch/detectron2#3104"}
- {needles: [NVML], pattern: 'Failed to initialize NVML: Unknown Error|NVML initialize failed',
   code: container,
   message: "Access to the GPU was lost. That happens to a running container when systemd reloads on the host.",
   remedy: "Restart the container. If `nvidia-smi` fails on the host too, reboot the host.",
   cite: "NVIDIA/nvidia-docker#1671, NVIDIA/nvidia-docker#1730"}
- {pattern: 'Failed to initialize NVML: GPU access blocked by the operating system',
   code: driver-permission,
   message: "The operating system denies access to the GPU, as happens under WSL and in its containers.",
   remedy: "Restart Windows. If only containers fail, set `no-cgroups = false` in /etc/nvidia-container-runtime/config.toml.",
   cite: "microsoft/WSL#9938"}
- {pattern: '(?:nvml error: insufficient permissions|Failed to initialize NVML: Insufficient Permissions)',
   needles: ["nvml", "NVML"], code: driver-permission,
   message: "This user may not open the GPU's device files.",
   remedy: "Find their group with `ls -l /dev/nvidia*`, and add the user, or the container's user, to it.",
   cite: "containerd/containerd#6042"}
- {pattern: '(?:Unable to determine the device handle for GPU[^\n]{0,40}?(?:Unknown Error|GPU is lost)|GPU has fallen off the bus|NVRM:
     fallen off the bus)',
   needles: ["handle", "fallen"], code: gpu-lost,
   message: "The GPU has stopped answering. Heat, too little power and a badly seated card are the usual causes.",
   remedy: "Reboot. If it happens again, check the cooling, the power supply and its cables, and reseat the card.",
   cite: "NVIDIA/open-gpu-kernel-modules#507, NVIDIA/open-gpu-kernel-modules#387, NVIDIA/NVSentinel#155"}
- {pattern: 'NVRM: Xid \([\w:.]+\): 119,',
   code: driver-error,
   message: "The GPU's firmware has stopped answering the driver (Xid 119).",
   remedy: "Reboot, and update the driver if it happens again.",
   cite: "NVIDIA/open-gpu-kernel-modules#446"}
- {pattern: 'NVRM: Xid \([\w:.]+\): (?!79,|119,)(?P<xid>\d+),',
   code: driver-error, symptom: true, follows: true,
   message: "The driver logged the GPU fault Xid {xid}. A program, the driver or the card can be the cause.",
   remedy: "Look up Xid {xid} in NVIDIA's Xid catalogue. Reboot if the GPU no longer works.",
   cite: "NixOS/nixpkgs#334180"}
- {pattern: 'RmInitAdapter failed!',
   code: driver-no-gpu,
   message: "The driver is loaded but could not start the card.",
   remedy: "Switch the machine off and on. If it stays, read `sudo dmesg | grep NVRM`, check the card's power, and try another driver.",
   cite: "NVIDIA/open-gpu-kernel-modules#789"}
- {pattern: 'uncorrectable ECC error encountered',
   code: driver-error,
   message: "The GPU's memory had an error that could not be corrected. That is a fault of the hardware.",
   remedy: "Reboot. If it happens again, use another card and have this one replaced.",
   cite: "vllm-project/vllm#5222"}
- {pattern: '(?:CUDA unknown error - this may be due to|failed call to cuInit: CUDA_ERROR_UNKNOWN)',
   needles: ["unknown", "cuInit"], code: driver-error,
   message: "CUDA cannot start. Most often the driver's nvidia_uvm module is stuck after a suspend, or its device file is missing.",
   remedy: {windows: "Reboot, and reinstall the NVIDIA driver if it stays.",
            wsl: "Run `wsl --shutdown` in Windows, and update the Windows driver if it stays.",
            other: "Stop all GPU programs and run `sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm`, or reboot."},
   cite: "pytorch/pytorch#49081, gbionics/jaxsim#50"}
- {pattern: '(?:CUDA error: unknown error|(?:CUDA|Cuda) (?:runtime )?(?:error|failure)\s?\(?999\b)',
   needles: ["unknown", "error", "failure"], code: driver-error, symptom: true,
   message: "CUDA failed without a reason. A suspend, a crashed driver or a failing card can do that.",
   remedy: "Reboot. If it happens again, update the driver and look for Xid lines in the system's log.",
   cite: "NVIDIA/nccl#1653, pop-os/default-settings#64"}
- {pattern: '(?:Error: No CUDA GPUs are available|no CUDA-capable device is detected)',
   needles: ["GPUs", "CUDA-capable"], code: no-gpu, symptom: true,
   message: "CUDA sees no GPU. Often `CUDA_VISIBLE_DEVICES` names a card that does not exist, or the card is disabled.",
   remedy: "Check that `nvidia-smi -L` lists the card. Then unset `CUDA_VISIBLE_DEVICES`, also where the script sets it.",
   cite: "Grace9994/CoMoSVC#6, lllyasviel/Fooocus#1189, wentaozhu/DeepLung#1"}
- {pattern: 'Error 101: invalid device ordinal',
   code: driver-error, symptom: true,
   message: "CUDA failed while counting the GPUs, which points to the driver or to one faulty card.",
   remedy: "Check that `nvidia-smi` lists every card, and reboot. Reinstall the driver if it stays.",
   cite: "pytorch/pytorch#104152"}
- {pattern: '(?:Error 304|failure 304|error\s?\(304\)|CUDA_ERROR_OPERATING_SYSTEM)[:,\s]{1,4}OS call failed',
   needles: ["failed"], code: driver-error, symptom: true,
   message: "A system call that CUDA needs was refused (error 304), as can happen in a container or a sandbox.",
   remedy: "Try the same program outside the container. If it works there, update the container runtime; if not, change the driver.",
   cite: "microsoft/onnxruntime#20421, shkhln/libc6-shim#13"}
- {pattern: 'Error 500: named symbol not found',
   code: container,
   message: "The container lacks a part of the driver. Docker Desktop before 4.31 does that with Windows drivers from 555.",
   remedy: "Update Docker Desktop to 4.31 or later, or update the NVIDIA Container Toolkit.",
   cite: "InternLM/lmdeploy#2570"}
- {pattern: '(?:802\)?[\s:,]{1,4}system not yet initialized|CUDA_ERROR_SYSTEM_NOT_READY|cudaErrorSystemNotReady)',
   needles: ["initialized", "SYSTEM_NOT_READY", "SystemNotReady"], code: driver-error,
   message: "This machine's GPUs need NVIDIA's Fabric Manager, which is not running or has another version than the driver.",
   remedy: "Install nvidia-fabricmanager in the driver's exact version, and run `sudo systemctl enable --now nvidia-fabricmanager`.",
   cite: "pytorch/pytorch#35710, nanoporetech/dorado#1214, jax-ml/jax#34113"}
- {pattern: 'forward compatibility was attempted on non supported HW',
   code: driver-mismatch,
   message: "The libcuda in use is newer than the running driver. It is usually a container's compat copy, which GeForce cards cannot
     use.",
   remedy: "Upgrade the host's driver, or remove /usr/local/cuda/compat from the image. Outside a container, reboot.",
   cite: "AIR-DISCOVER/ICRA2024-Sim2Real-AXS#5, gpustack/gpustack#1254"}
- {pattern: 'CUDA-capable device(?:s are|\(s\) is/are) busy or unavailable',
   code: gpu-busy, symptom: true,
   message: "The GPU refused this process. Another process may hold it exclusively, or the driver is stuck.",
   remedy: "Look for other processes and the compute mode in `nvidia-smi`. Choose a free card with `CUDA_VISIBLE_DEVICES`, or reboot.",
   cite: "cositools/cosipy#631, xingyizhou/CenterNet#759"}
- {pattern: 'CUDA error(?:\(700\),|:) an illegal memory access was encountered',
   code: crash, in_place: true, symptom: true, follows: true,
   message: "A GPU kernel touched memory that is not its own. A bad index, a bug in an extension or a faulty build can do that.",
   remedy: "Run again with `CUDA_LAUNCH_BLOCKING=1` to find the operator. If it belongs to an extension, rebuild that for this GPU.",
   cite: "pytorch/pytorch#21819, skhu101/GauHuman#21"}
- {pattern: 'could not select device driver \W{1,2}(?:nvidia)?\W{1,2} with capabilities: \[\[[^\]\n]{0,40}gpu',
   code: container,
   message: "Docker cannot hand out GPUs, because the NVIDIA Container Toolkit is not set up on the host.",
   remedy: "Install nvidia-container-toolkit, then run `sudo nvidia-ctk runtime configure --runtime=docker` and restart Docker.",
   cite: "AbdBarho/stable-diffusion-webui-docker#130"}
- {pattern: '(?:unknown or invalid runtime name:|Unknown runtime specified) nvidia',
   needles: ["runtime"], code: container,
   message: "Docker has no runtime named nvidia.",
   remedy: {windows: "Switch Docker Desktop to its WSL 2 engine, and use `--gpus all` in place of `--runtime=nvidia`.",
            other: "Install nvidia-container-toolkit, then run `sudo nvidia-ctk runtime configure --runtime=docker` and restart Docker."},
   cite: "nv-tlabs/3dgrut#71, NVIDIA/nvidia-docker#578"}
- {pattern: 'unresolvable CDI devices nvidia\.com/gpu',
   code: container,
   message: "The container engine finds no CDI description of the GPUs.",
   remedy: "Install nvidia-container-toolkit, and run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.",
   cite: "NVIDIA/nvidia-container-toolkit#434, warmshao/FasterLivePortrait#116"}
- {pattern: 'nvidia-container-cli: initialization error: (?:load library failed|nvml error: driver not loaded)',
   code: container,
   message: "The container engine finds no working NVIDIA driver on its host.",
   remedy: {windows: "Install the NVIDIA driver in Windows, and restart Docker Desktop.",
            other: "Make `nvidia-smi` work on the host first. If it does, use a Docker Engine that runs on the host itself, not in a
              virtual machine."},
   cite: "docker/for-win#13835, NVIDIA/k8s-device-plugin#219"}
- {pattern: 'WSL environment detected but no adapters were found',
   code: container,
   message: "WSL offers the container no NVIDIA GPU: it is WSL 1, or Windows has no NVIDIA card or driver.",
   remedy: "Check for version 2 with `wsl -l -v`, install the NVIDIA driver in Windows, and run `wsl --shutdown`.",
   cite: "AbdBarho/stable-diffusion-webui-docker#117, xencon/aixcl#142"}
- {pattern: 'nvidia-container-cli: mount error: file creation failed: \S{1,300}: file exists',
   code: container,
   message: "The image holds its own copy of a driver library, which collides with the one that the host mounts.",
   remedy: "Rebuild the image without the file that the error names, and install no NVIDIA driver in it.",
   cite: "NVIDIA/nvidia-container-toolkit#289"}
- {pattern: 'no runtime for \W{1,2}nvidia\W{1,2} is configured',
   code: container,
   message: "The node's containerd has no runtime named nvidia.",
   remedy: "On the node, run `sudo nvidia-ctk runtime configure --runtime=containerd` and restart containerd.",
   cite: "NVIDIA/gpu-operator#730, NVIDIA/k8s-device-plugin#479"}
- {pattern: 'Insufficient nvidia\.com/gpu',
   code: container, symptom: true,
   message: "No Kubernetes node offers enough free GPUs: they are taken, or the device plugin does not report them.",
   remedy: "Look for nvidia.com/gpu in `kubectl describe node`. If it is absent or 0, read the log of NVIDIA's device plugin.",
   cite: "NVIDIA/k8s-device-plugin#36, NVIDIA/k8s-device-plugin#119"}
- {pattern: 'Error(?: while creating shared memory segment (?:/dev/shm/)?nccl|: failed to extend /dev/shm/nccl)',
   code: small-shm,
   message: "NCCL cannot create its shared memory, because /dev/shm is too small or not writable.",
   remedy: "Start the container with `--shm-size 8g` or `--ipc=host`. Otherwise check `df -h /dev/shm` and its permissions.",
   cite: "NVIDIA/nccl#1683, NVIDIA/nccl-tests#166, NVIDIA/nccl#328"}
- {pattern: 'Error: Distributed package doesn.t have NCCL built in',
   framework: torch, code: nccl-error,
   message: "The program asks for NCCL, which PyTorch's Windows and CPU builds do not have.",
   remedy: {windows: "Use `init_process_group(\"gloo\")`, train on one GPU without a distributed launcher, or move to WSL 2.",
            other: "Install a CUDA build of PyTorch, or use `init_process_group(\"gloo\")`."},
   cite: "torch 2.7.1 wheel"}
- {pattern: 'Duplicate GPU detected\s?: rank \d+ and rank \d+ both on CUDA device',
   code: nccl-error, symptom: true,
   message: "Two processes of the job were given the same GPU.",
   remedy: "Start no more processes than there are visible GPUs, and call `torch.cuda.set_device(local_rank)` in each.",
   cite: "NVIDIA/Megatron-LM#661, Peterande/D-FINE#289"}
- {pattern: 'Watchdog caught collective operation timeout',
   framework: torch, code: nccl-error, symptom: true, follows: true,
   message: "The processes waited too long for each other. One has died or is slow, or transfers between the cards do not work.",
   remedy: "Look for an earlier error on each rank. If it hangs at the first step, try `NCCL_P2P_DISABLE=1`.",
   cite: "NovaSky-AI/SkyRL#325, pytorch/pytorch#118369"}
- {pattern: '(?:NCCL error(?: in:? \S{1,200}|:) (?:unhandled|internal|invalid|remote)|nccl(?:System|Internal|UnhandledCuda)Error: )',
   needles: ["NCCL", "nccl"], code: nccl-error, symptom: true, follows: true,
   message: "NCCL failed. Its message does not tell whether shared memory, the network or a GPU is the cause.",
   remedy: "Run again with `NCCL_DEBUG=INFO`, and read the first line that has NCCL WARN.",
   cite: "NVIDIA/nccl#1466, NVIDIA/nccl#1059, NVIDIA/nccl#1410"}
- {pattern: 'Error: Using RTX [34]\d{3}[^\n]{0,20}? series doesn.t support faster communication',
   subject: accelerate, code: nccl-error,
   message: "Accelerate refuses direct transfers between these cards with this driver.",
   remedy: "Set `NCCL_P2P_DISABLE=1` and `NCCL_IB_DISABLE=1`.",
   cite: "accelerate 1.16.0 wheel"}
- {pattern: '(?:WinError 1455|os error 1455|[Tt]he paging file is too small for this operation|页面文件太小，无法完成操作)',
   needles: ["WinError", "error", "paging", "页面文件太小"], code: system-limit,
   message: "Windows ran out of memory and paging file. Each worker of a data loader loads the CUDA libraries again.",
   remedy: "Lower the number of workers, or enlarge the paging file in Windows' advanced system settings.",
   cite: "Comfy-Org/ComfyUI#8065, cszn/KAIR#127, zbf1991/WeCLIP#5"}
- {pattern: '(?:is killed by signal: Killed|failed \(exitcode: -9\)|[Ss]ignal 9 \(SIGKILL\) received)',
   needles: ["Killed", "exitcode", "SIGKILL"], code: out-of-memory, symptom: true,
   message: "The process was killed from outside, most often because the machine or the job ran out of RAM.",
   remedy: "Confirm it with `sudo dmesg -T`. Use fewer workers or a smaller batch, or give the job more RAM.",
   cite: "pytorch/pytorch#8976, lm-sys/FastChat#568, ZhehengJiangLancaster/AMVUR#2"}
- {pattern: 'DefaultCPUAllocator: (?:not enough memory|can.t allocate memory)',
   framework: torch, code: out-of-memory, symptom: true,
   message: "The machine's RAM ran out, not the GPU's memory.",
   remedy: "Use fewer workers or a smaller batch, and cache less data. If the size asked for is absurd, check the tensor's shape.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'Error: unable to write to file </torch_',
   framework: torch, code: small-shm,
   message: "/dev/shm is too small for the data loader's workers.",
   remedy: "Start the container with `--shm-size 8g` or `--ipc=host`, or set `num_workers=0`.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:\[Errno 28\]|file:) No space left on device',
   needles: ["space"], code: system-limit,
   message: "A disk is full. It is often the one with the temporary folder or the download cache.",
   remedy: {windows: "Free some space on the system drive, or set `TEMP` and `TMP` to a folder on a larger one.",
            other: "Find it with `df -h`. Free some space, or set `TMPDIR` to a folder on a larger disk."},
   cite: "huggingface/lerobot#59, pypa/pip#7745, torch/torch7#1032"}
- {pattern: '(?:Error: received 0 items of ancdata|Error: Too many open files|\[Errno 24\] Too many open files)',
   needles: ["ancdata", "files"], code: system-limit,
   message: "The process reached its limit of open files, which a data loader's workers use to share tensors.",
   remedy: "Run `ulimit -n 65535` first, or call `torch.multiprocessing.set_sharing_strategy(\"file_system\")`.",
   cite: "pytorch/pytorch#34768, Peterande/D-FINE#22, fastai/fastai#23"}
- {needles: [combination, DSO, mismatch], code: driver-mismatch,
   pattern: 'unsupported display driver / cuda driver combination|does not match DSO version|Driver/library version mismatch',
   message: "The driver's parts have different versions, as they do after an upgrade.",
   remedy: "Reboot. In a container, remove its own libcuda, such as that in /usr/local/cuda/compat."}
- {framework: paddle, pattern: 'PaddlePaddle meets some problem with \d+ GPUs', code: library-missing, symptom: true,
   message: "NCCL is missing, or the GPUs are busy.", remedy: "Install NCCL, and see that no other job holds the cards."}
