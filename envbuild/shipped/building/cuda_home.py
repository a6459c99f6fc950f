"""Makes one folder that looks like an installed CUDA toolkit, of links to nvcc and to the frameworks' own libraries.

It imports nothing of this package, because an environment that keeps nvcc runs it alone after its installation.
"""

import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Iterable, List, Sequence

# nvcc finds its other parts from its own path, so it cannot be linked to. With no architecture it would take 5.2,
# and with `native` it would ask for a GPU.
_NVCC = """#!/bin/sh
named=
for word do
    shift
    case $word in
        -arch=native|--gpu-architecture=native) continue ;;
        -arch*|--gpu-arch*|-gencode*|--generate-code*|-ptx|--ptx|-cubin|--cubin|-E|-M|--options-file) named=1 ;;
    esac
    set -- "$@" "$word"
done
[ -n "$named" ] || set -- {architectures} "$@"
here=${{0%/*}}
exec "$here"/{nvcc} "$@" -I"$here/../include" -L"$here/../lib64"
"""
_NVIDIAS = re.compile(r"lib(cu[^r]|cur[a]|nccl|npp|nv)")


def _link(sources: Iterable[Path], folder: Path) -> None:
    """Link the files into a folder, libraries also under the name that a linker looks for. The first of a name wins."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        for name in (source.name, re.sub(r"\.so\..*", ".so", source.name)):
            if not os.path.lexists(str(folder / name)):
                (folder / name).symlink_to(os.path.relpath(str(source), str(folder)))


def _inside(roots: Sequence[Path], pattern: str) -> List[Path]:
    return [path for root in roots for path in sorted(root.glob(pattern)) if not path.name.startswith("__")]


def make_cuda_home(home: Path, toolchain: Path, sites: Sequence[Path], gencode: Sequence[str] = ()) -> bool:
    """Fill `home`, unless the toolchain has no nvcc, and return whether it has. `sites` may hold NVIDIA's wheels."""
    nvcc = next(iter(_inside([toolchain], "bin/nvcc") + _inside([toolchain], "targets/*/bin/nvcc")), None)
    if nvcc is None:
        return False
    prefix = Path(sys.prefix).resolve()
    roots = _inside([toolchain], "targets/*") + _inside(sites, "nvidia/*") + _inside([prefix], "targets/*")
    _link(_inside(roots, "include/*") + _inside(roots, "include/cccl/*"), home / "include")
    _link(_inside([prefix], "include/cudnn*.h") + _inside([prefix], "include/nccl*.h"), home / "include")
    from_conda = [path for path in _inside([prefix], "lib/lib*.so*") if _NVIDIAS.match(path.name)]
    _link(_inside(roots, "lib/*") + from_conda, home / "lib64")
    _link(_inside([nvcc.parents[1]], "nvvm"), home)
    _link([path for path in _inside([nvcc.parent], "*") if re.match("ptxas|nvlink|fatbinary", path.name)], home / "bin")
    if not os.path.lexists(str(home / "lib")):
        (home / "lib").symlink_to("lib64")
    relative = shlex.quote(os.path.relpath(str(nvcc), str(home / "bin")))
    (home / "bin/nvcc").write_text(_NVCC.format(nvcc=relative, architectures=" ".join(gencode)), encoding="utf-8")
    (home / "bin/nvcc").chmod(0o755)
    return True


def keep_cuda_home(overrides: bool) -> None:
    """Give this Python's environment a CUDA_HOME, which with `overrides` replaces one that it inherits."""
    prefix, site = Path(sys.prefix).resolve(), Path(sysconfig.get_paths()["purelib"]).resolve()
    make_cuda_home(prefix / "cuda", prefix, [site])
    kept = "ENVBUILD_BUILDING" if overrides else "CUDA_HOME"
    line = "import os, sys; {!r} in os.environ or os.environ.update(CUDA_HOME=os.path.realpath(sys.prefix) + '/cuda')\n"
    (site / "envbuild-cuda.pth").write_text(line.format(kept), encoding="ascii")
