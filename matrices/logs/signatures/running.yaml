# Crashes, memory and speed. docs/reference/log-rules.md describes the format.
- {needles: [signal, Unexpected], pattern: 'is killed by signal: Bus error|Unexpected (?:bus|BUS) error encountered in', code: small-shm,
   message: "/dev/shm is too small for the data loader's workers.",
   remedy: "Start the container with `--shm-size 8g` or `--ipc=host`. In Kubernetes, mount an emptyDir of medium Memory at /dev/shm."}
- {needles: [Illegal, 非法指令], pattern: 'Illegal instruction|非法指令', code: no-avx,
   message: "The processor lacks instructions that the build uses, most often AVX in a virtual machine.",
   remedy: "See whether `lscpu` lists avx and avx2, and in a virtual machine pass the host's processor through. If it does list them,
            install another release: some builds use newer instructions by mistake.", cite: PaddlePaddle/PaddleOCR#11630}
- {needles: [Segmentation, Speicher, 段错误, 闪退, 退出, echo, xC, xc, '-'],
   pattern: 'Segmentation fault|Speicherzugriffsfehler|段错误|闪退|直接退出|echo \$\? 139\b|0x[Cc]0000(?:005|409)|-10737(?:41819|40791)', code: crash, symptom: true,
   message: "The process crashed."}
- {pattern: 'Tried to allocate (?P<size>\d{5,})\.\d+ GiB', code: no-kernel-image, symptom: true, in_place: true, cite: donydchen/mvsplat#104,
   message: "No program needs {size} GiB at once. Such a size is garbage from a kernel that did not run, as when a package was
             compiled for another GPU.",
   remedy: "Compile your CUDA extensions again on this machine, after deleting their `build` folders."}
- {needles: [memory, OOM], code: out-of-memory, symptom: true, not_after: '\b(?:avoid|prevent)\w*[ \w]*',
   pattern: '(?:out of memory|Out of memory|OOM when allocating|OOMKilled|exceeded memory limit)(?!\. Tried to allocate \d{5,}\.\d+ GiB)',
   message: "Memory ran out. That is no fault of the environment.",
   remedy: "Lower the batch size or the size of the inputs, and see with `nvidia-smi` that no other job holds the card."}

- {needles: [unspecified, abort], pattern: 'unspecified launch failure|`Process abort signal` is detected', code: crash, symptom: true, follows: true,
   in_place: true, message: "A kernel or the process was aborted. In a loss function, a label outside the classes does that.",
   remedy: "Read the lines before it, and run one batch on the CPU, where a bad label or index gives a clear error."}
- {pattern: 'exits with return code = -9', code: out-of-memory, symptom: true, follows: true,
   message: "The process was killed from outside, most often because the machine ran out of RAM.",
   remedy: "Use fewer workers or less offloading, or give the job more RAM."}
- {pattern: 'exits with return code = -7', code: small-shm, symptom: true, follows: true,
   message: "The process died of a bus error, which in a container most often means that /dev/shm is too small."}

# What people write.
- {needles: [slow, 慢, forever], code: slow, severity: info,
   pattern: '\b(?:very|too|so|much|extremely|really|got|became|is|are|times|\dx) slow(?:er)?\b|slower than|slowdown|takes forever|[很太变较常别超巨度]慢|慢[了很]',
   message: "The text complains of slowness, which no version shows.",
   remedy: "`envbuild compare` times two environments on the same work, and `envbuild doctor --data FOLDER` tells whether the disk
            keeps the GPU waiting."}
- {needles: [oader, oading, orker, GPU, gpu, 利用率, 数据], code: slow-storage, severity: info,
   pattern: '(?:(?:Data|data)[ ]?[Ll]oad(?:er|ing)|workers?)[^\n.]{0,40}?\b(?:slow|wait|stuck|bottleneck|hang|D state)|(?:GPU|gpu)[ -](?:[Uu]til\w*|usage)[^\n.|]{0,30}?(?:\blow\b|\b0[ ]?%|drops)|利用率[^\n。]{0,12}?(?:低|[为是]0)|数据(?:读取|加载)[^\n。]{0,8}?慢',
   message: "The text complains that the GPU waits, which it most often does for data.",
   remedy: "`envbuild doctor --data FOLDER` measures whether the disk or the number of workers is the limit."}
