# Crashes, memory and speed. docs/reference/log-rules.md describes the format.
- {needles: [signal, Unexpected], pattern: 'is killed by signal: Bus error|Unexpected (?:bus|BUS) error encountered in', code: small-shm,
   message: "/dev/shm is too small for the data loader's workers.",
   remedy: "Start the container with `--shm-size 8g` or `--ipc=host`. In Kubernetes, mount an emptyDir of medium Memory at /dev/shm."}
- {pattern: 'Illegal instruction', code: no-avx,
   message: "The processor lacks instructions that the build uses, most often AVX in a virtual machine.",
   remedy: "See whether `lscpu` lists avx and avx2, and in a virtual machine pass the host's processor through. If it does list them,
            install another release: some builds use newer instructions by mistake.", cite: PaddlePaddle/PaddleOCR#11630}
- {needles: [Segmentation, 段错误, xC, xc, '-'], pattern: 'Segmentation fault|段错误|0x[Cc]0000005|-1073741819', code: crash, symptom: true,
   message: "The process crashed."}
- {pattern: 'Tried to allocate (?P<size>\d{5,})\.\d+ GiB', code: no-kernel-image, symptom: true, in_place: true, cite: donydchen/mvsplat#104,
   message: "No program needs {size} GiB at once. Such a size is garbage from a kernel that did not run, as when a package was
             compiled for another GPU.",
   remedy: "Compile your CUDA extensions again on this machine, after deleting their `build` folders."}
- {needles: [memory, OOM], code: out-of-memory, symptom: true, follows: true,
   pattern: 'out of memory|Out of memory|OOM when allocating',
   message: "Memory ran out. That is no fault of the environment.",
   remedy: "Lower the batch size or the size of the inputs, and see with `nvidia-smi` that no other job holds the card."}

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
