# Compiled packages that do not go with their framework, or lack their compiled part. docs/reference/log-rules.md describes the format.
- {pattern: 'operator (?P<package>[a-z_]+)::\w+ does not exist', code: abi-mismatch, cite: vladmandic/sdnext#3531,
   message: &other "{package} was compiled for another build of torch than the installed one, so its operators did not load."}
- {pattern: 'Couldn''t load custom C\+\+ ops', subject: torchvision, code: abi-mismatch, message: *other}
- {pattern: 'partially initialized module ''torchvision'' has no attribute ''extension''', subject: torchvision, code: abi-mismatch, message: *other}
- {pattern: 'xFormers can''t load C\+\+/CUDA extensions\. xFormers was built for: PyTorch (?P<built>[\w.+]+) with CUDA \w+ \(you have (?P<installed>[\w.+]+)\)',
   subject: xformers, explain: built-for, cite: open-mmlab/PIA#30}
- {pattern: 'xFormers (?:can''t load C\+\+/CUDA extensions|wasn''t buil[dt] with CUDA support)', subject: xformers, code: abi-mismatch, follows: true,
   message: *other}
- {pattern: 'Detected that PyTorch and (?P<package>\w+) were compiled with different CUDA', code: abi-mismatch,
   message: "{package} was compiled for another CUDA than torch was, and refuses it."}
- {pattern: 'Could not run ''(?P<package>torchvision)::\w+'' with arguments from the ''CUDA'' backend', code: cpu-build,
   message: &cpu "{package} was compiled without its GPU code."}
- {pattern: 'ot compiled with (?:GPU|CUDA) support', code: cpu-build, message: *cpu, cite: facebookresearch/pytorch3d#1957}
- {pattern: 'implementation for device cuda:\d not found', subject: mmcv, code: cpu-build, message: *cpu}
- {needles: [_C], pattern: 'name ''_C'' is not defined', explain: unbuilt, cite: IDEA-Research/Grounded-Segment-Anything#436}
- {pattern: 'No module named ''mmcv\._ext', subject: mmcv, code: library-missing, in_place: true, cite: installation.md and setup.py of open-mmlab/mmcv,
   message: "mmcv was installed without its compiled operators: it is the light edition, or they were not built.",
   remedy: "Uninstall mmcv, mmcv-lite and mmcv-full. Then install OpenMMLab's wheel for your torch and CUDA (mmcv-full for 1.x, mmcv for
            2.x), or compile that with `MMCV_WITH_OPS=1 FORCE_CUDA=1` and the nvcc of torch's CUDA."}
- {needles: [Required, binary], pattern: '(?:Required library version not found: |bitsandbytes CUDA binary at [^\n]{0,300}?)(?P<library>libbitsandbytes[\w.]+\w)', subject: bitsandbytes, code: library-missing,
   message: "This bitsandbytes has no library for the CUDA and the card that it found ({library}), and falls back to the CPU.",
   remedy: "Upgrade it with `pip install --upgrade --no-deps bitsandbytes`, or compile it for this CUDA.",
   cite: bitsandbytes-foundation/bitsandbytes#386}
- {pattern: 'SM(?P<target>\d+) kernel is not available', subject: sageattention, code: no-kernel-image,
   message: "sageattention lacks its kernels for sm_{target}: they were not compiled, or do not load beside this torch."}

- {needles: [NumPy, _ARRAY_API], pattern: 'compiled using NumPy 1\.x cannot be run|_ARRAY_API not found', code: package-conflict,
   message: "A package that was built for NumPy 1 is installed beside NumPy 2.", install: [numpy<2], cite: ai2cm/ace#378}
- {needles: [numpy, Numpy], code: package-conflict, follows: true,
   pattern: 'numpy\.core\.multiarray failed to import|numpy\.dtype size changed|RuntimeError: Numpy is not available|Could not infer dtype of numpy\.\w+\d',
   message: "A package was built for another NumPy, most often for NumPy 1 where NumPy 2 is installed.", install: [numpy<2]}
- {pattern: 'Descriptors cannot (?:not )?be created directly', code: package-conflict, install: [protobuf<3.21],
   message: "protobuf is too new for the generated code of a package that uses it.", subject: protobuf, cite: PaddlePaddle/PaddleSeg#2208}
