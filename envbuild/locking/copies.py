"""Finds the project's files that `image.copy` names."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from envbuild.errors import InputError
from envbuild.locking.snapshots import files_in
from envbuild.project.spec import Spec

_MOST_BYTES = 2 << 30
# They hold passwords, so they are copied only if they are named.
_PRIVATE = re.compile(r"(.*/)?(\.env(\.[^/]+)?|\.netrc|\.pypirc|\.git-credentials|\.(ssh|aws|docker|kube)/.*)")


def files_to_copy(root: Path, spec: Spec) -> dict[str, Path]:
    """Return the files by their paths from the project's folder. A folder gives what is source in it."""
    found: list[Path] = []
    # Like envbuild.yaml, they would tie every image to every target.
    hosts = {target.file.resolve() for target in spec.targets.values() if target.file}
    for entry in spec.image.copy:
        matches = [root / entry] if (root / entry).exists() else list(root.glob(entry))
        files = [path for path in matches if path.is_file()]
        for folder in filter(Path.is_dir, matches):
            inside = (folder / name for name in files_in(folder.resolve()) if not _PRIVATE.fullmatch(name))
            files += [path for path in inside if path.is_file() and not (hosts and path.resolve() in hosts)]
        if not files:
            cause = "holds no file to copy" if matches else "does not exist"
            raise InputError("bad-file", f"{entry}, under image.copy, {cause}.", f"Its path starts from {root}.")
        found += files
    copies = dict(sorted((path.relative_to(root).as_posix(), path) for path in found))
    sizes: Counter[str] = Counter()
    for name, path in copies.items():
        sizes[name.partition("/")[0]] += path.stat().st_size
    if sizes.total() > _MOST_BYTES:
        cause = f"image.copy names more than {_MOST_BYTES >> 30} GiB, most of it in {sizes.most_common(1)[0][0]}."
        raise InputError("bad-file", cause, "Have git ignore the data, or name less, and mount the data instead.")
    return copies
