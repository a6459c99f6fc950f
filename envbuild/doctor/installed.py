"""What someone has, as far as a remedy depends on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from packaging.version import Version

from envbuild.compat.subjects import Subject
from envbuild.host.types import Host
from envbuild.matrix.types import Matrix


@dataclass(frozen=True)
class Installed:
    """A machine and an environment on it, read from files or from a text. What is None or absent is not known."""

    matrix: Matrix
    host: Host
    # By framework. None where its release is not known.
    builds: Mapping[str, Subject | None] = field(default_factory=dict)
    # Of the packages, by their normalized names.
    versions: Mapping[str, Version] = field(default_factory=dict)
    python: Version | None = None
    # The CUDA toolkit on the machine, which says nothing of a build.
    toolkit: Version | None = None
    is_jetson: bool = False
    # False where the host's system is only assumed.
    system_is_known: bool = True

    @property
    def path_variable(self) -> str:
        """The variable that adds to the loader's search path."""
        return "PATH" if self.host.os == "windows" else "LD_LIBRARY_PATH"

    def version_of(self, package: str) -> Version | None:
        """Return the version of a package, a framework or Python."""
        build = self.builds.get(package)
        return self.python if package == "python" else build.version if build else self.versions.get(package)

    def named(self, package: str) -> str:
        """Return a package's name, with its version if that is known."""
        return f"{package} {self.version_of(package) or ''}".strip()
