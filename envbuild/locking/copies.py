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
_PRIVATE = re.compile(r"(.*/)?(\.env(rc|\.[^/]+)?|\.netrc|\.pypirc|\.git-credentials|\.(ssh|aws|docker|kube)/.*)")


def files_to_copy(root: Path, spec: Spec) -> dict[str, Path]:
    """Return the files by their paths from the project's folder. A folder or a pattern gives only source."""
    found: list[Path] = []
    # Like envbuild.yaml, they would tie every image to every target.
    hosts = {target.file.resolve() for target in spec.targets.values() if target.file}
    for entry in spec.image.copy:
        if (root / entry).exists():
            matches = {root / entry}
            files = [root / entry] if (root / entry).is_file() else _source_in(root / entry, hosts)
        else:
            # A pattern takes nothing that `.` would leave out.
            matches = set(root.glob(entry))
            files = [path for path in _source_in(root, hosts) if matches.intersection((path, *path.parents))]
        if not files:
            cause = "has only what is left out unless it is named" if matches else "does not exist"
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


def _source_in(folder: Path, hosts: set[Path]) -> list[Path]:
    top = folder.resolve()

    def is_copied(name: str) -> bool:
        # A link is copied as the file that it leads to.
        real = (top / name).resolve()
        names = (name, real.relative_to(top).as_posix() if real.is_relative_to(top) else real.as_posix())
        return real.is_file() and real not in hosts and not any(map(_PRIVATE.fullmatch, names))

    return [folder / name for name in files_in(top) if is_copied(name)]
