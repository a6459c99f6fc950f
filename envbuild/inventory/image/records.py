"""The packages that a wheel's metadata requires, and that an image does not hold."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from envbuild.binaries.wheel import distribution
from envbuild.inventory.image.files import ImageFiles
from envbuild.versions import normal_name


def what_is_missing(files: ImageFiles, folders: Sequence[str], package: str) -> Iterator[str]:
    """Yield a sentence if a package in these folders of `sys.path` lacks something that it requires."""
    records = [(f, name) for f in folders for name in files.names_in(f) if name.endswith((".dist-info", ".egg-info"))]
    installed = {distribution(name)[0]: (folder, name) for folder, name in reversed(records)}
    if package not in installed:
        return
    folder, record = installed[package]
    headers = files.text(f"{folder}/{record}/METADATA").replace("\r", "").partition("\n\n")[0]
    # One with a marker may not be for this system.
    required = map(normal_name, re.findall(r"(?m)^Requires-Dist: *([\w.-]+)[^;\n]*$", headers))
    if absent := sorted(set(required) - installed.keys()):
        yield f"{package} requires {', '.join(absent)}, which the image does not have. It may not import."
