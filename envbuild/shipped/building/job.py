"""One package's build, as builds.json describes it."""

from pathlib import Path
from typing import Dict, List, NamedTuple

# What envbuild tells these programs among a build's variables.
GIB_PER_JOB = "ENVBUILD_GIB_PER_JOB"
EXPECTS_GPU_CODE = "ENVBUILD_EXPECTS_GPU_CODE"
# The file in a built wheel's dist-info folder that says what it was built for.
NOTE = "envbuild-build.json"


class Job(NamedTuple):
    """What one wheel is built from, and where."""

    # The folder of builds.json.
    root: Path
    name: str
    # Lines of a requirements file: its source, its build requirements, and the options that say where those are.
    source: str
    requires: List[str]
    options: List[str]
    variables: Dict[str, str]
    # The variables that go into the log. The user's own may be secret.
    shown: List[str]
    # The release of each framework.
    frameworks: Dict[str, str]

    @property
    def toolchain(self) -> Path:
        """The conda prefix of the compilers."""
        return self.root / "toolchain"

    @property
    def folder(self) -> Path:
        """Where it works."""
        return self.root / "work" / self.name

    @property
    def tools(self) -> Path:
        """Where its build requirements are installed."""
        return self.folder / "tools"
