"""A loopback index that stands in for conda-forge."""

import hashlib
import io
import json
import tarfile
from datetime import datetime

from envbuild.matrix.types import PLATFORMS


class Channel:
    """Serves packages for linux-64 under /conda of an index."""

    def __init__(self, index):
        self.index, self.url, self.records = index, f"{index.url}/conda", {}
        for platform in (*PLATFORMS, "noarch"):
            self._list(platform, {})

    def add(self, name, version, build, depends=(), files=None, day=None):
        packed = io.BytesIO()
        record = {"name": name, "version": version, "build": build, "build_number": 0, "depends": list(depends)}
        if day:
            record["timestamp"] = int(datetime.fromisoformat(f"{day}T12:00+00:00").timestamp()) * 1000
        with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
            for path, content in {"info/index.json": json.dumps(record).encode(), **(files or {})}.items():
                member = tarfile.TarInfo(path)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        file, content = f"{name}-{version}-{build}.tar.bz2", packed.getvalue()
        self.index.files[f"/conda/linux-64/{file}"] = content
        self.records[file] = record | {"subdir": "linux-64", "sha256": hashlib.sha256(content).hexdigest()}
        self._list("linux-64", self.records)

    def _list(self, platform, records):
        listing = {"info": {"subdir": platform}, "packages": records}
        self.index.files[f"/conda/{platform}/repodata.json"] = json.dumps(listing).encode()
