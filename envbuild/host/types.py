"""A machine, as far as it matters to a build."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from packaging.version import Version

from envbuild.versions import Capability, Driver

SYSTEMS = ("linux", "windows", "wsl")
ARCHITECTURES = {
    "x86_64": "x86_64",
    "amd64": "x86_64",
    "x64": "x86_64",
    "aarch64": "aarch64",
    "arm64": "aarch64",
}
# As images and registries spell them.
OCI_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}

_PLATFORMS = {
    ("linux", "x86_64"): "linux-64",
    ("linux", "aarch64"): "linux-aarch64",
    ("windows", "x86_64"): "win-64",
}


@dataclass(frozen=True)
class Gpu:
    """One card. One that was described, and not detected, has only a name and a compute capability."""

    name: str
    capability: Capability
    uuid: str | None = None
    memory_mib: int | None = None
    # UUIDs of its MIG instances; None when MIG is off.
    mig: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return self.name if self.name == str(self.capability) else f"{self.name} ({self.capability})"


@dataclass(frozen=True)
class Reading:
    """What the driver said when it was asked."""

    driver: Driver
    driver_cuda: Version | None
    gpus: tuple[Gpu, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Host:
    """A machine that an environment is for: its system, its processor, its driver and its GPUs."""

    os: str
    arch: str
    gpus: tuple[Gpu, ...] = ()
    driver: Driver | None = None
    driver_cuda: Version | None = None
    # None where it is unknown or has no meaning.
    glibc: Version | None = None
    avx: bool | None = None
    # True when the GPUs were found here, false when someone described them.
    detected: bool = field(default=False, compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)

    @property
    def platform(self) -> str:
        """The conda name of the platform that its packages are built for."""
        system = "linux" if self.os == "wsl" else self.os
        return _PLATFORMS.get((system, self.arch), f"{system}-{self.arch}")

    @property
    def numbering(self) -> str:
        """Whose driver numbers apply: WSL runs on the Windows driver."""
        return "linux" if self.os == "linux" else "windows"

    @property
    def capabilities(self) -> frozenset[Capability]:
        """The different compute capabilities of its GPUs."""
        return frozenset(gpu.capability for gpu in self.gpus)

    @property
    def gpu_kinds(self) -> list[Gpu]:
        """One GPU of each compute capability."""
        return list({gpu.capability: gpu for gpu in self.gpus}.values())

    def to_json(self) -> dict[str, Any]:
        """Return the object that `detect --json` prints, and that --host reads."""
        return {
            "os": self.os,
            "arch": self.arch,
            "driver": text_or_none(self.driver),
            "driver_cuda": text_or_none(self.driver_cuda),
            "gpus": [
                {
                    "name": gpu.name,
                    "compute_capability": str(gpu.capability),
                    "uuid": gpu.uuid,
                    "memory_mib": gpu.memory_mib,
                    "mig": None if gpu.mig is None else list(gpu.mig),
                }
                for gpu in self.gpus
            ],
            "glibc": text_or_none(self.glibc),
            "avx": self.avx,
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        counts = Counter(map(str, self.gpus))
        parts = [name if count == 1 else f"{count} x {name}" for name, count in counts.items()] or ["CPU only"]
        if self.driver:
            parts.append(f"driver {self.driver} (CUDA {self.driver_cuda})")
        elif self.driver_cuda:
            parts.append(f"a driver for CUDA {self.driver_cuda}")
        return ", ".join([*parts, f"{self.os} {self.arch}"])


def text_or_none(value: object) -> str | None:
    """Return a value as text for JSON, where None stays None."""
    return None if value is None else str(value)
