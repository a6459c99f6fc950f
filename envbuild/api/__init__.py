"""envbuild as a library. The command line is a client of these functions.

Flags are keyword arguments, and a result's `to_json()` is what the command prints with `--json`. A failure raises an
`EnvbuildError`. Nothing here prints, exits, replaces the process or changes `os.environ`.

    from envbuild import api

    chosen = api.resolve(["torch"], gpu="RTX 3090", driver="550.90")
    result = api.Project("my-project").up(["torch"], packages=["timm"])
"""

from envbuild.api.commands import check, detect, doctor, inspect, resolve
from envbuild.api.project import Project
from envbuild.errors import CommandNotFoundError, EnvbuildError, InputError, NoBuildError, OutsideError
from envbuild.progress import Progress

__all__ = [
    "CommandNotFoundError",
    "EnvbuildError",
    "InputError",
    "NoBuildError",
    "OutsideError",
    "Progress",
    "Project",
    "check",
    "detect",
    "doctor",
    "inspect",
    "resolve",
]
