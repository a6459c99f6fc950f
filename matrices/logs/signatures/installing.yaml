# Modules, names and packages that are not to be had. docs/reference/log-rules.md describes the format.
- {needles: [named], pattern: '(?:Error: |error: |error:\s)No module named ''?(?P<module>\w[\w.]*\w)', explain: module, follows: true}
- {pattern: 'No module named ''(?P<module>\w[\w.]*\w)', explain: known-module, not_after: 'rror:\s+', follows: true}
- {pattern: 'cannot import name ''(?P<name>\w+)''(?: from (?:partially initialized module )?''(?P<module>[\w.]+)'')?', explain: name, follows: true}
- {pattern: 'module ''(?P<module>[\w.]+)'' has no attribute ''(?P<name>\w+)''', explain: name, follows: true}
- {needles: [attribute], pattern: '''(?:[\w.]+\.)?(?P<type>\w+)''(?: object)? has no attribute ''(?P<name>\w+)''', explain: attribute}
- {needles: [unexpected], pattern: '(?<![\w.])(?P<function>[\w.]+)\(\) got an unexpected keyword argument ''(?P<name>\w+)''', explain: keyword}

- {needles: [requires, requirement], code: package-conflict, symptom: true, in_place: true, install: ["{name}{limits}"],
   pattern: '(?<![\w.-])(?P<package>[\w.-]+) (?P<version>\d[\w.+]*) (?:requires|has requirement) (?!nvidia-)(?P<name>[\w.-]+)(?P<limits>[<>=!~][\w.,<>=!~*+]*[\w*])(?:;[^\n]{0,200}?)?, but you(?:''ll)? have [\w.-]+ (?P<installed>\d[\w.+]*\w)',
   message: "{package} {version} requires {name}{limits}, and {installed} is installed."}
- {pattern: 'requires (?P<name>nvidia-[\w-]+)==(?P<wanted>[\d.]*\d)[^\n]{0,200}?, but you have', code: package-conflict, symptom: true, in_place: true,
   message: "One package pins {name} {wanted}, and another release is installed: most often two frameworks pin different ones.",
   remedy: "Give each framework an environment of its own, or use the CPU build of one of them."}
- {needles: [ResolutionImpossible, conflicting, unsatisfiable], explain: conflict,
   pattern: 'ResolutionImpossible|have conflicting dependencies|requirements are unsatisfiable'}
- {needles: [matching, satisfies, Distribution], explain: distribution,
   pattern: '(?:No matching distribution found for|a version that satisfies the requirement|error: Distribution) `?(?P<name>[\w.-]+)(?:\[[\w,-]+\])?(?:==(?P<version>[\w.+]*\w))?'}
- {needles: [supported], pattern: '(?<![\w.+%-])(?P<file>[\w.+%-]+\.whl) is not a supported wheel on this platform', explain: wheel}

- {pattern: 'The detected CUDA version \((?P<nvcc>\d+\.\d)\) mismatches the version that was used to compile PyTorch \((?P<cuda>\d+\.\d)\)',
   code: compiler-mismatch, cite: "facebookresearch/detectron2#4343, vllm-project/vllm#1060",
   message: "The nvcc that was found is that of CUDA {nvcc}, and torch is built for CUDA {cuda}.",
   remedy: "Install the CUDA {cuda} toolkit, point CUDA_HOME at it and put its `bin` first on PATH. Then build with
            `pip install --no-build-isolation`, so that the installed torch is the one that counts."}
- {pattern: 'unsupported GNU version! gcc versions later than (?P<gcc>\d+)', code: compiler-mismatch, cite: pytorch/pytorch#136556,
   message: "gcc is too new for this nvcc, which takes gcc {gcc} at most.",
   remedy: "Install gcc {gcc}, and build with `CC=gcc-{gcc} CXX=g++-{gcc} CUDAHOSTCXX=g++-{gcc}`."}
- {pattern: 'unsupported Microsoft Visual Studio version!(?: Only the versions between \d+ and (?P<newest>\d+))?', code: compiler-mismatch,
   message: "Visual Studio's C++ compiler is too new for this nvcc.", cite: YuliangXiu/ECON#72,
   remedy: "Add an older MSVC toolset in the Visual Studio Installer and build from its x64 prompt, or use a newer CUDA toolkit
            of the same major version as torch's."}
- {pattern: 'fatal error: (?P<header>[\w./+-]+): (?:No such file|没有那个文件)', explain: header, follows: true}
- {pattern: 'include file ''(?P<header>[\w./+-]+)'' not found', explain: header, follows: true}
- {pattern: 'Cannot open include file: ''(?P<header>[\w./+-]+)''', explain: header, follows: true}
- {pattern: 'was removed in (?:the )?(?P<package>[A-Za-z][\w-]+) (?:v|version )?(?P<release>\d+\.\d+)', explain: removal, follows: true,
   cite: YoshitakaMo/localcolabfold#296}
