"""nvcc for the versions of CUDA that conda-forge does not have it for: NVIDIA's own archives."""

import hashlib
import io
import sys
import tarfile
from pathlib import Path
from typing import Dict, List
from urllib.request import urlopen


def unpack_nvcc(archives: List[Dict[str, str]], toolchain: Path) -> None:
    """Unpack the archives over each other, where conda-forge's nvcc would have its headers."""
    root = toolchain / "targets" / "nvidia"
    if not archives or (root / "lib64").exists():
        return
    for archive in archives:
        with urlopen(archive["url"]) as response:
            data = response.read()
        if hashlib.sha256(data).hexdigest() != archive["sha256"]:
            sys.exit("Hash mismatch: {} does not have the sha256 in envbuild.lock.".format(archive["file"]))
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            for member in tar:
                member.name = member.name.partition("/")[2]
                if member.name:
                    tar.extract(member, str(root))
    (root / "lib64").symlink_to("lib")
