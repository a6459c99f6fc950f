"""Lists the libraries with GPU code that some packages have installed. It imports none of them."""

import csv
import json
import mmap
import re
import sys
import sysconfig
from pathlib import Path
from typing import Iterator, List

FAT_BINARY = b"\x50\xed\x55\xba\x01\x00"


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def files_of(name: str) -> Iterator[Path]:
    prefix, site = Path(sys.prefix), Path(sysconfig.get_paths()["platlib"])
    for record in site.glob("*.dist-info/RECORD"):
        if normalized(record.parent.name.rsplit("-", 2)[0]) == name:
            yield from (site / row[0] for row in csv.reader(record.read_text("utf-8").splitlines()) if row)
    for record in prefix.glob("conda-meta/*.json"):
        if record.name.rsplit("-", 2)[0] == name:
            yield from (prefix / file for file in json.loads(record.read_text("utf-8"))["files"])


def has_gpu_code(path: Path) -> bool:
    if not re.search(r"\.(so(\.\d+)*|dll|pyd)$", path.name) or not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(FAT_BINARY) >= 0


def main(names: List[str]) -> None:
    paths = {path.resolve() for name in names for path in files_of(name) if has_gpu_code(path)}
    print("\n" + json.dumps(sorted(map(str, paths))))
