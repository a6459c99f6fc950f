"""What envbuild.lock holds. `lockfile` reads and writes it; docs/project-files.md describes it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from packaging.version import Version

from envbuild.host.types import Gpu, Host
from envbuild.project.origins import parse_origin
from envbuild.project.spec import Spec
from envbuild.project.values import parse_requirement, without_credentials

# What the frameworks need; the wheels that only the user's packages do; and what is built from source, last.
LAYERS = ("framework", "packages", "sources")


@dataclass(frozen=True)
class LockedBuild:
    framework: str
    version: Version
    cuda: Version | None
    cudnn: Version | None
    source: str

    def to_json(self) -> dict[str, str | None]:
        return {key: None if value is None else str(value) for key, value in vars(self).items()}

    def __str__(self) -> str:
        variant = f"CUDA {self.cuda}" if self.cuda else "CPU"
        return f"{self.framework} {self.version} ({variant}, {self.source})"


@dataclass(frozen=True)
class CondaPackage:
    name: str
    version: str
    build: str
    build_number: int
    subdir: str
    file: str
    sha256: str
    size: int
    noarch: str | None
    # Kept so that conda can work with the prefix afterwards.
    depends: tuple[str, ...]


@dataclass(frozen=True)
class Wheel:
    """A wheel, or a source archive where the package has no wheel."""

    name: str
    version: str
    file: str
    sha256: str
    layer: str
    # The vendor's page that lists it, under the vendor's own address.
    page: str | None = None
    # Set where the user named the file itself.
    url: str | None = None
    # Set for a git or local package. `locking.snapshots` says what its sha256 covers.
    origin: str | None = None
    commit: str | None = None


@dataclass(frozen=True)
class Environment:
    name: str
    platform: str
    python: Version
    # The oldest glibc that all its packages run on.
    glibc: Version | None
    hosts: Mapping[str, Host]
    builds: tuple[LockedBuild, ...]
    conda: tuple[CondaPackage, ...]
    wheels: tuple[Wheel, ...]
    libraries: tuple[str, ...]
    # The wheels that were asked for by name.
    requested: tuple[str, ...] = ()
    # Versions of the other distributions of a chosen framework that some package requires.
    stands_in_for: Mapping[str, str] = field(default_factory=dict)
    # Those that its packages need. The project's own come on top.
    variables: Mapping[str, str] = field(default_factory=dict)

    def layer(self, name: str) -> list[Wheel]:
        return [wheel for wheel in self.wheels if wheel.layer == name]

    @property
    def uses_gpu(self) -> bool:
        return any(build.cuda for build in self.builds)

    @property
    def pages(self) -> list[str]:
        return sorted({wheel.page for wheel in self.wheels if wheel.page})

    def __str__(self) -> str:
        return f"{' and '.join(map(str, self.builds))} with Python {self.python}"


@dataclass(frozen=True)
class Lock:
    # What was asked for, as `requested` gives it.
    request: Mapping[str, tuple[str, ...]]
    environments: tuple[Environment, ...]
    # The official images that it has been built on, each with the digest that it had when it was first pulled.
    base_images: tuple[str, ...] = ()

    @property
    def accept(self) -> tuple[str, ...]:
        """Return the normalized names of the packages whose errors the user has turned into warnings."""
        return self.request.get("accept", ())

    @property
    def apt(self) -> tuple[str, ...]:
        return self.request.get("apt", ())

    @property
    def indexes(self) -> tuple[str, ...]:
        return self.request.get("indexes", ())


def installed_cudnn(conda: Iterable[CondaPackage], wheels: Iterable[Wheel]) -> Version | None:
    """None where cuDNN is no package of its own: there is none, or it is inside the framework's wheel."""
    versions = [wheel.version for wheel in wheels if wheel.name.startswith("nvidia-cudnn-cu")]
    versions += [package.version for package in conda if package.name == "cudnn"]
    return Version(versions[0]) if versions else None


def recorded(host: Host) -> Host:
    """A host as a lock keeps it: without what identifies one machine."""
    kinds = sorted({(gpu.name, gpu.capability) for gpu in host.gpus})
    return Host(host.os, host.arch, tuple(Gpu(*kind) for kind in kinds), host.driver, host.driver_cuda)


def requested(spec: Spec) -> dict[str, tuple[str, ...]]:
    """The part of envbuild.yaml that decides packages, in a form that ignores spelling and idle order.

    Variables are left out: they change no package, and people keep tokens in them.
    """
    request = {
        "accept": sorted(set(spec.accept)),
        "allow": sorted(set(spec.allow)),
        "apt": sorted(set(spec.apt)),
        "conda": sorted(set(spec.conda)),
        "cuda": [str(spec.cuda)] if spec.cuda else [],
        "frameworks": [str(wanted) for wanted in spec.frameworks],
        "indexes": [without_credentials(index) for index in spec.indexes],
        "packages": sorted({str(parse_origin(package) or parse_requirement(package)) for package in spec.packages}),
        "python": [str(spec.python)] if spec.python else [],
        "sources": sorted(set(spec.sources)),
    }
    return {key: tuple(value) for key, value in request.items() if value}
