"""What envbuild.lock holds. `lockfile` reads and writes it; docs/reference/project-files.md describes it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from packaging.version import Version

from envbuild.codes import Doubt
from envbuild.compat.architectures import Architectures
from envbuild.compat.findings import DOUBTS
from envbuild.digests import digest
from envbuild.host.types import Gpu, Host
from envbuild.matrix.types import Source
from envbuild.project.changes import Change
from envbuild.project.origins import parse_origin
from envbuild.project.pins import Move
from envbuild.project.spec import Spec
from envbuild.project.values import parse_requirement
from envbuild.redaction import without_credentials
from envbuild.versions import minor

# What the frameworks need; the wheels that only the user's packages do; and what is built from source, last.
LAYERS = ("framework", "packages", "sources")


@dataclass(frozen=True)
class LockedBuild:
    """The build of one framework that an environment has."""

    framework: str
    version: Version
    cuda: Version | None
    cudnn: Version | None
    source: Source

    def to_json(self) -> dict[str, str | None]:
        """Return the fields as text, as the lock and `--json` have them."""
        return {key: None if value is None else str(value) for key, value in vars(self).items()}

    def __str__(self) -> str:
        variant = f"CUDA {self.cuda}" if self.cuda else "CPU"
        return f"{self.framework} {self.version} ({variant}, {self.source})"


@dataclass(frozen=True)
class CondaPackage:
    """One exact file from conda-forge."""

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
    # The fields that format 2 has added stay out of `repr`, whose digest names the environments that people have built.
    # The index that it came from, without credentials. None for the default index or its mirror, and in format 1.
    index: str | None = field(default=None, repr=False)
    # A local package that is installed as a link to its folder.
    editable: bool = field(default=False, repr=False)

    @property
    def is_published(self) -> bool:
        """Whether it is PyPI's file of its release, or the one on the page of the framework's vendor."""
        return not (self.url or self.origin or self.index) and bool(self.page or "+" not in self.version)


@dataclass(frozen=True)
class Compiled:
    """A package that has no wheel, and how one is built from its source."""

    name: str
    # The sha256 of everything that goes into the build, under which the wheel is cached.
    key: str | None = None
    # What the build needs beside the environment and its toolchain.
    requires: tuple[Wheel, ...] = ()
    # Those that envbuild sets for the build. The user's own are covered by the key, and are not written.
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def architectures(self) -> Architectures:
        """The GPUs that it is compiled for."""
        return Architectures.named_in(self.variables)

    def __str__(self) -> str:
        return self.name + (f" for compute capability {self.architectures}" if self.architectures.machine else "")


@dataclass(frozen=True)
class Toolchain:
    """The compilers, headers and build tools with which an environment's sources are built."""

    conda: tuple[CondaPackage, ...] = ()
    # NVIDIA's archives of nvcc, where conda-forge does not have it.
    wheels: tuple[Wheel, ...] = ()
    # The names of the packages among these that stay in the finished environment.
    kept: tuple[str, ...] = ()

    def _version_of(self, name: str) -> str | None:
        parts: list[CondaPackage | Wheel] = [*self.conda, *self.wheels]
        return next((each.version for each in parts if each.name in (name, f"{name}-impl")), None)

    @property
    def cuda(self) -> Version | None:
        """The CUDA version of its nvcc, if it has one."""
        return minor(Version(version)) if (version := self._version_of("cuda-nvcc")) else None

    def __str__(self) -> str:
        named = ((name.removeprefix("cuda-"), self._version_of(name)) for name in ("cuda-nvcc", "gcc", "rust"))
        return " and ".join(f"{name} {version}" for name, version in named if version)


@dataclass(frozen=True)
class Environment:
    """The exact packages of one environment, and the hosts that it was locked for."""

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
    compiled: tuple[Compiled, ...] = field(default=(), repr=False)
    toolchain: Toolchain | None = field(default=None, repr=False)

    def layer(self, name: str) -> list[Wheel]:
        """Return the wheels in one of the `LAYERS`."""
        return [wheel for wheel in self.wheels if wheel.layer == name]

    @property
    def own_packages(self) -> tuple[str, ...]:
        """The wheels that were asked for and come from git or a folder."""
        return tuple(wheel.name for wheel in self.wheels if wheel.origin and wheel.name in self.requested)

    @property
    def editables(self) -> list[Wheel]:
        """The local packages that are imported from their own folders."""
        return [wheel for wheel in self.wheels if wheel.editable]

    @property
    def uses_gpu(self) -> bool:
        """Tell whether any of its frameworks is a CUDA build."""
        return any(build.cuda for build in self.builds)

    @property
    def cuda(self) -> Version | None:
        """The newest CUDA among its builds."""
        return max((build.cuda for build in self.builds if build.cuda), default=None)

    @property
    def sources(self) -> list[Wheel]:
        """The packages that have no wheel, and are built."""
        return [wheel for wheel in self.wheels if not wheel.file.endswith(".whl")]

    @property
    def locks_its_builds(self) -> bool:
        """Whether it has sources, and says how each is built. Earlier envbuilds did not say."""
        return bool(self.compiled) and all(each.key for each in self.compiled)

    @property
    def build_keys(self) -> tuple[str, ...]:
        """The keys of its builds from source, for a digest that must stay as it was where there are none."""
        return tuple(each.key for each in self.compiled if each.key)

    @property
    def pages(self) -> list[str]:
        """Return the vendors' pages that its wheels come from."""
        return sorted({wheel.page for wheel in self.wheels if wheel.page})

    @property
    def mirrorable(self) -> list[str]:
        """Return the pages, and the addresses of single files, for which `vendor_mirrors` may name another."""
        return [*self.pages, *(wheel.url for wheel in self.wheels if wheel.url)]

    def summary_json(self) -> dict[str, Any]:
        """Return its Python and its builds, as every command's JSON has them."""
        return {"python": str(self.python), "builds": [build.to_json() for build in self.builds]}

    def __str__(self) -> str:
        return f"{' and '.join(map(str, self.builds))} with Python {self.python}"


@dataclass(frozen=True)
class Lock:
    """A project's environments, with the request that they answer."""

    # What was asked for, as `requested` gives it.
    request: Mapping[str, tuple[str, ...]]
    environments: tuple[Environment, ...]
    # The official images that it has been built on, each with the digest that it had when it was first pulled.
    base_images: tuple[str, ...] = ()
    # Of its file. A lock keeps the format that it was read in, and so its sha256, until a package changes.
    format: Literal[1, 2] = field(default=1, repr=False)
    # The pins that `--nearest` has moved in order to make it. The file does not keep them.
    moved: tuple[Move, ...] = field(default=(), repr=False, compare=False)
    # How it differs from the lock that it has replaced, where a command returns it. The file does not keep them.
    changes: tuple[Change, ...] = field(default=(), repr=False, compare=False)

    def in_format_1(self) -> Lock:
        """Return the lock without what only format 2 can hold."""

        def plain(environment: Environment) -> Environment:
            wheels = tuple(replace(wheel, index=None, editable=False) for wheel in environment.wheels)
            return replace(environment, wheels=wheels, compiled=(), toolchain=None)

        return replace(self, environments=tuple(map(plain, self.environments)), format=1)

    @property
    def accept(self) -> tuple[str, ...]:
        """Return the normalized names of the packages whose errors the user has turned into warnings."""
        return self.request.get("accept", ())

    @property
    def allow(self) -> tuple[Doubt, ...]:
        """Return the verdicts short of ok that the user has allowed."""
        return tuple(doubt for doubt in DOUBTS.values() if doubt in self.request.get("allow", ()))

    def to_json(self) -> dict[str, Any]:
        """Return the object that `lock --json` prints."""

        def summary(each: Environment) -> dict[str, Any]:
            head = {"name": each.name, "platform": each.platform, "hosts": list(each.hosts)}
            return head | each.summary_json() | {"compiled": [wheel.name for wheel in each.sources]}

        moved, changes = [move.to_json() for move in self.moved], [change.to_json() for change in self.changes]
        return {"environments": list(map(summary, self.environments)), "moved": moved, "changes": changes}

    @property
    def addresses(self) -> set[str]:
        """Return the indexes and the addresses of files that the user has brought into the lock."""
        wheels = [wheel for environment in self.environments for wheel in environment.wheels]
        return {*self.indexes, *(address for wheel in wheels for address in (wheel.index, wheel.url) if address)}

    @property
    def apt(self) -> tuple[str, ...]:
        """Return the Debian packages that were asked for."""
        return self.request.get("apt", ())

    @property
    def indexes(self) -> tuple[str, ...]:
        """Return the project's own indexes, without credentials."""
        return self.request.get("indexes", ())


def installed_cudnn(conda: Iterable[CondaPackage], wheels: Iterable[Wheel]) -> Version | None:
    """Return the version of the cuDNN package, or None if there is none or it is inside the framework."""
    versions = [wheel.version for wheel in wheels if wheel.name.startswith("nvidia-cudnn-cu")]
    versions += [package.version for package in conda if package.name == "cudnn"]
    return Version(versions[0]) if versions else None


def recorded(host: Host) -> Host:
    """Return a host as a lock keeps it: without what identifies one machine."""
    kinds = sorted({(gpu.name, gpu.capability) for gpu in host.gpus})
    return Host(host.os, host.arch, tuple(Gpu(*kind) for kind in kinds), host.driver, host.driver_cuda)


def requested(spec: Spec) -> dict[str, tuple[str, ...]]:
    """Return the part of envbuild.yaml that a lock answers, in a form that ignores spelling and idle order.

    Variables are left out: they change no package, and people keep tokens in them. Of those for a build,
    a digest is kept.
    """
    request: dict[str, Sequence[str]] = {
        "accept": sorted(set(spec.accept)),
        "allow": sorted(set(spec.allow)),
        "apt": sorted(set(spec.apt)),
        "build": sorted(f"{name} {digest(sorted(each.items()))}" for name, each in spec.build.items() if each),
        "conda": sorted(set(spec.conda)),
        "constraints": sorted({str(parse_requirement(text)) for text in spec.constraints}),
        "cuda": [str(spec.cuda)] if spec.cuda else [],
        "exclude_newer": [str(spec.exclude_newer)] if spec.exclude_newer else [],
        "frameworks": [str(wanted) for wanted in spec.frameworks],
        "indexes": [without_credentials(index) for index in spec.indexes],
        "overrides": sorted({str(parse_requirement(text)) for text in spec.overrides}),
        "packages": sorted({str(parse_origin(package) or parse_requirement(package)) for package in spec.packages}),
        "python": [str(spec.python)] if spec.python else [],
        "sources": sorted(set(spec.sources)),
        "toolchain": [] if spec.toolchain is None else [str(spec.toolchain).lower()],
    }
    return {key: tuple(value) for key, value in request.items() if value}
