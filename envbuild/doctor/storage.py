"""What Linux says of a folder's disk, of memory, and of processes that wait for a disk."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

StorageKind = Literal["spinning", "ssd", "network", "windows", "memory", "fuse", "unknown"]

_NETWORK = re.compile(r"nfs|cifs|smb|lustre|gpfs|ceph|beegfs|gluster|afs|fuse\.(sshfs|s3fs|gcsfuse|rclone|juicefs)")
_ROOT = Path("/")


def kind_of(folder: Path, root: Path = _ROOT) -> tuple[StorageKind, str]:
    """Return the kind of storage that a folder is on, and the same in words."""
    if str(folder).startswith("\\\\"):
        return "network", "a network share"
    mounts: list[tuple[int, int, str, str]] = []
    with suppress(OSError):
        for line in (root / "proc/self/mountinfo").read_text(errors="surrogateescape").splitlines():
            left, _, right = line.partition(" - ")
            point = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), left.split()[4])
            if folder.is_relative_to(point):
                mounts.append((len(point), len(mounts), left.split()[2], right))
    if not mounts:
        return "unknown", "of an unknown kind"
    *_, number, described = max(mounts)
    system, source, *_ = described.split()
    if "drvfs" in described or (system in ("9p", "virtiofs") and re.match(r"[A-Z]:", source)):
        return "windows", "a Windows drive, seen from WSL"
    if _NETWORK.match(system) or system in ("9p", "virtiofs"):
        return "network", f"a network or shared file system ({system})"
    if system in ("tmpfs", "ramfs"):
        return "memory", "in memory"
    if system.startswith("fuse") and system != "fuseblk":
        return "fuse", f"a FUSE file system ({system})"
    for device in (
        (root / "sys/dev/block" / number).resolve(),
        (root / "sys/class/block" / Path(source).name).resolve(),
    ):
        # A partition's queue is its disk's.
        for disk in (device, device.parent):
            with suppress(OSError):
                spins = (disk / "queue/rotational").read_text().strip() == "1"
                # A virtual disk claims to spin whatever is behind it.
                if re.match(r"x?vd|loop|nbd|rbd", disk.name):
                    return "unknown", f"a virtual disk ({disk.name}, {system})"
                return ("spinning", f"a spinning disk ({disk.name})") if spins else ("ssd", f"an SSD ({disk.name})")
    return "unknown", f"of an unknown kind ({system})"


def memory_bytes() -> int | None:
    """Return the size of the machine's memory, or the container's limit if that is lower. None on Windows."""
    if sys.platform == "win32":
        return None
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(sizes)


def waiting_processes() -> set[tuple[int, str]]:
    """Return the id and name of each process that is in D state just now, but for this one and the kernel's."""
    found = set()
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            start, _, rest = path.read_text(errors="replace").rpartition(") ")
            state, parent, *_ = rest.split()
            if state == "D" and parent != "2" and int(path.parent.name) != os.getpid():
                found.add((int(path.parent.name), start.partition("(")[2]))
    return found
