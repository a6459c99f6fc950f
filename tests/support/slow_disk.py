"""`python slow_disk.py FOLDER MOUNT_POINT` shows a folder as a disk whose one head takes time to seek."""

import os
import sys
import time
from pathlib import Path

from fuse import FUSE, Operations

SEEK_SECONDS = 0.01


class SlowDisk(Operations):
    def __init__(self, root):
        self.root = Path(root)
        self.next_file = dict(
            zip(files := sorted(self.root.iterdir(), key=lambda p: p.stat().st_ino), files[1:], strict=False)
        )
        self.head = None

    def getattr(self, path, fh=None):
        status = (self.root / path[1:]).stat()
        return {key: getattr(status, key) for key in ("st_mode", "st_size", "st_nlink", "st_ino")}

    def readdir(self, path, fh):
        return [(each.name, self.getattr(f"/{each.name}"), 0) for each in self.root.iterdir()]

    def read(self, path, size, offset, fh):
        file = self.root / path[1:]
        if self.head != (file, offset):
            time.sleep(SEEK_SECONDS)
        with file.open("rb") as stream:
            data = os.pread(stream.fileno(), size, offset)
        ended = offset + len(data) >= file.stat().st_size
        self.head = (self.next_file.get(file), 0) if ended else (file, offset + len(data))
        return data


if __name__ == "__main__":
    FUSE(SlowDisk(sys.argv[1]), sys.argv[2], foreground=True, nothreads=True, ro=True, use_ino=True)
