"""What a base image is like. Found by starting it once, and remembered by its id."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass

from envbuild import home
from envbuild.backends.docker.containers import capture
from envbuild.backends.docker.engine import Engine
from envbuild.errors import InputError, OutsideError
from envbuild.files import write_atomically
from envbuild.shipped.process import last_lines

_LOOK = """getconf GNU_LIBC_VERSION && command -v apt-get || exit
for file in passwd group; do echo ====; cat /etc/$file; done
echo ====; ls /etc/ssl/certs/ca-certificates.crt 2>/dev/null"""


@dataclass(frozen=True)
class Facts:
    """What an image that is built on a base image must know of it."""

    glibc: str
    passwd: str
    group: str
    has_certificates: bool


def facts_of(engine: Engine, name: str, image_id: str) -> Facts:
    """Return the facts about a base image, starting it if they are not known yet."""
    kept = home.cache_folder() / "images" / f"{image_id.rpartition(':')[2]}.json"
    with suppress(OSError, ValueError, TypeError):
        return Facts(**json.loads(kept.read_bytes()))
    output = capture(engine, image_id, [_LOOK], False, 120, entrypoint=["/bin/sh", "-c"]).output
    parts = output.split("====\n")
    glibc = re.search(r"glibc (\d+\.\d+)", parts[0])
    if not glibc or len(parts) != 4:
        raise InputError(
            "bad-base-image",
            f"{name} is not a Debian or Ubuntu image that runs here.\n{last_lines(parts[0], 3)}",
            "Pass another --base-image.",
        )
    facts = Facts(glibc[1], parts[1], parts[2], bool(parts[3].strip()))
    with suppress(OSError):
        write_atomically(kept, json.dumps(asdict(facts)))
    return facts


def require_gpus(engine: Engine, image: str) -> None:
    """Raise unless a container of the image can reach the GPUs."""
    outcome = capture(engine, image, ["nvidia-smi -L"], True, 120, entrypoint=["/bin/sh", "-c"])
    if outcome.code:
        raise OutsideError(
            "container-gpu",
            f"Docker starts with the GPU, but nvidia-smi fails inside:\n{last_lines(outcome.output, 3)}",
            "Reinstall the NVIDIA Container Toolkit and restart Docker, or use --backend conda.",
        )
