"""Wheels, solved by uv for a platform that need not be this one."""

from __future__ import annotations

import json
import re
import sys
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from envbuild.errors import EnvbuildError, NoBuildError, OutsideError
from envbuild.installers.failures import tool_failure
from envbuild.installers.uv import run_uv, uv_platform
from envbuild.locking.snapshots import Snapshot, take
from envbuild.locking.unhashed import index_for
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.lock import Wheel
from envbuild.project.origins import ARCHIVES, Origin
from envbuild.project.values import package_name
from envbuild.shipped.process import last_lines
from envbuild.toml import tomllib

_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


@dataclass(frozen=True)
class WheelTarget:
    python: Version
    platform: str
    glibc: Version | None

    @property
    def _arch(self) -> str:
        return "aarch64" if self.platform == "linux-aarch64" else "x86_64"

    @property
    def uv_platform(self) -> str:
        return uv_platform(self.platform, self.glibc)

    @cached_property
    def order(self) -> dict[tags.Tag, int]:
        return {tag: index for index, tag in reversed(list(enumerate(self.tags())))}

    def tags(self) -> list[tags.Tag]:
        """Best first."""
        platforms = ["win_amd64"]
        if self.glibc:
            levels = range(self.glibc.minor, 4, -1)
            names = [name for n in levels for name in (f"manylinux_2_{n}", _OLD_MANYLINUX.get(n)) if name]
            platforms = [f"{name}_{self._arch}" for name in (*names, "linux")]
        python = self.python.release[:2]
        interpreter = f"cp{python[0]}{python[1]}"
        abis = [interpreter] if python >= (3, 8) else [f"{interpreter}m", interpreter]
        return [
            *tags.cpython_tags(python, abis, platforms),
            *tags.compatible_tags(python, interpreter, platforms),
        ]


@dataclass(frozen=True)
class Solution:
    wheels: list[Wheel]
    # Those of the provided distributions that something requires.
    used: set[str]


@dataclass(frozen=True)
class WheelSolver:
    target: WheelTarget
    network: Network
    constraints: Sequence[str] = ()
    pages: Mapping[str, str] = field(default_factory=dict)
    # Versions of the distributions that come some other way. They are honoured, and left out of the answer.
    provided: Mapping[str, str] = field(default_factory=dict)
    # Versions that are kept wherever they fit.
    preferred: Mapping[str, str] = field(default_factory=dict)
    # Required beside what `solve` is given.
    snapshots: Sequence[Snapshot] = ()
    before: date | None = None
    # Requirements on these are ignored.
    excluded: Collection[str] = ()
    # A Python with the framework, for packages whose setup.py imports it.
    builder: Path | None = None
    progress: Progress = field(default_factory=Progress)
    # These may be younger than `before`.
    undated: Collection[str] = ()

    def solve_framework(self, requirements: Sequence[str]) -> Solution:
        alone = replace(self, snapshots=(), builder=None)
        if solution := alone._from_cache(requirements, "framework", [":all:"]):
            return solution
        # Without this, uv would rather compile the newest NumPy than take an older one that has a wheel.
        try:
            return alone.solve(requirements, "framework", wheels_only=[":all:"])
        except NoBuildError:
            # Some old releases depend on packages that were only ever published as source.
            return alone.solve(requirements, "framework")

    def solve_packages(self, requirements: Sequence[str], wheels_only: Collection[str]) -> Solution:
        """If the newest of the new packages fit the preferred versions, the indexes are asked about those alone."""
        new = [text for text in requirements if package_name(text) not in self.preferred]
        # The frameworks' wheels are among these, and must have been settled.
        settled = self.preferred and all(name in self.preferred for name in wheels_only)
        if settled and not (self.snapshots or self.network.offline):
            with suppress(NoBuildError):
                found = replace(self, excluded=list(self.preferred)).solve(new, "packages").wheels if new else []
                known = {**self.preferred, **{wheel.name: wheel.version for wheel in found}}
                if solution := replace(self, preferred=known)._from_cache(requirements, "packages", wheels_only):
                    return solution
        return self.solve(requirements, "packages", wheels_only)

    def _from_cache(self, requirements: Sequence[str], layer: str, wheels_only: Collection[str]) -> Solution | None:
        """Where the preferred versions still do, the indexes have nothing to add."""
        if self.preferred and not self.network.offline:
            with suppress(EnvbuildError):
                cached = replace(self, network=replace(self.network, offline=True))
                solution = cached.solve(requirements, layer, wheels_only)
                if all(self.preferred.get(wheel.name) == wheel.version for wheel in solution.wheels):
                    return solution
        return None

    def solve(self, requirements: Sequence[str], layer: str, wheels_only: Collection[str] = ()) -> Solution:
        # uv ties only direct requirements to an index, so name the companions that come in indirectly.
        direct = set(map(package_name, requirements))
        try:
            solution = self._solve(requirements, layer, wheels_only)
        except NoBuildError as error:
            # The default index need not have the version that goes with the vendor's build.
            missed = [name for name in self.pages if name not in direct and name in error.message]
            if not missed:
                raise
            return self.solve([*requirements, *missed], layer, wheels_only)
        indirect = [wheel.name for wheel in solution.wheels if wheel.name in self.pages and wheel.name not in direct]
        return self._solve([*requirements, *indirect], layer, wheels_only) if indirect else solution

    def _solve(self, requirements: Sequence[str], layer: str, wheels_only: Collection[str]) -> Solution:
        urls = {package_name(text): url for text in requirements if (url := Requirement(text).url)}
        pages = {n: self.pages[n] for n in map(package_name, requirements) if n in self.pages and n not in urls}
        pinned = sorted({package_name(text) for text in requirements if "==" in text})
        with tempfile.TemporaryDirectory(prefix="envbuild-") as name:
            folder = Path(name)
            stand_ins = [f"{n} @ {empty_wheel(folder, n, version).as_uri()}" for n, version in self.provided.items()]
            files = {
                "archives.txt": "\n".join(map(_requirement, self.snapshots)),
                "pyproject.toml": self._project(requirements, pages),
                "constraints.txt": "\n".join([*self.constraints, *stand_ins]),
                "excludes.txt": "\n".join(self.excluded),
                # uv prefers the versions that it finds in its output file.
                "pylock.toml": _preferences(self.preferred),
            }
            for file, text in files.items():
                (folder / file).write_text(text, "utf-8")
            arguments = [
                *("pip", "compile", "archives.txt", "pyproject.toml", "--constraints", "constraints.txt"),
                *("--output-file", "pylock.toml", "--excludes", "excludes.txt", "--generate-hashes", "--quiet"),
                *("--python", str(self.builder or sys.executable), "--python-version", str(self.target.python)),
                *("--python-platform", self.target.uv_platform),
                *(f"--only-binary={package}" for package in sorted(wheels_only)),
                *(["--no-build-isolation"] if self.builder else []),
                *([f"--exclude-newer={self.before}T00:00:00Z"] if self.before else []),
                # Vendors' pages give no dates, and some releases have been uploaded again.
                *(f"--exclude-newer-package={package}=false" for package in (*pinned, *self.undated) if self.before),
            ]
            outcome = run_uv(arguments, self.network, folder)
            if outcome.code:
                raise self._failure(outcome.output)
            packages = tomllib.loads((folder / "pylock.toml").read_text("utf-8")).get("packages", [])
            order = self.target.order
            wheels = [
                self._from_source(p, folder)
                or Wheel(
                    p["name"], p["version"], *_best_file(p, order), layer, pages.get(p["name"]), urls.get(p["name"])
                )
                for p in packages
                if p["name"] not in self.provided
            ]
        return Solution(wheels, {p["name"] for p in packages} & self.provided.keys())

    def _from_source(self, package: Mapping[str, Any], folder: Path) -> Wheel | None:
        name, version = package["name"], package.get("version", "0")
        if repository := package.get("vcs"):
            # One git package requires another.
            origin = Origin(f"git+{repository['url']}", repository["commit-id"], repository.get("subdirectory"))
            snapshot = take(origin, folder, variables=self.network.variables())
        elif path := package.get("archive", {}).get("path"):
            found = [each for each in self.snapshots if each.archive.samefile(folder / path)]
            if not found:
                return None
            snapshot = found[0]
        else:
            return None
        suffix = next(suffix for suffix in ARCHIVES if snapshot.archive.name.endswith(suffix))
        file = snapshot.archive.name if suffix == ".whl" else f"{name.replace('-', '_')}-{version}{suffix}"
        return Wheel(
            name, version, file, snapshot.sha256, "sources", origin=snapshot.origin.address, commit=snapshot.commit
        )

    def _project(self, requirements: Sequence[str], pages: Mapping[str, str]) -> str:
        """An explicit index serves only the package that is tied to it."""
        lines = [
            "[project]",
            'name = "your-project"',
            'version = "0"',
            f"dependencies = {json.dumps(requirements)}",
        ]
        lines += ["[tool.uv.sources]", *(f'{name} = {{ index = "vendor-{name}" }}' for name in pages)]
        exact = {package_name(text): text.partition("===")[2] for text in requirements if "===" in text}
        for name, page in pages.items():
            address = self.network.mirrored(page)
            if name in exact and page.startswith("http"):
                address = index_for(page, name, exact[name], self.target.order, self.network, self.progress)
            url = json.dumps(address)
            lines += [
                "[[tool.uv.index]]",
                f'name = "vendor-{name}"',
                f"url = {url}",
                'format = "flat"',
                "explicit = true",
            ]
        return "\n".join(lines)

    def _failure(self, output: str) -> EnvbuildError:
        for snapshot in self.snapshots:
            output = output.replace(snapshot.archive.as_uri(), snapshot.origin.address)
        text = last_lines(output, 25)
        if "No solution found" in output and not re.search("could not be queried|network was disabled", output):
            return NoBuildError(
                "package-conflict",
                f"The packages have no solution for Python {self.target.python} on {self.target.platform}:\n{text}",
                "Correct or loosen the packages that the message names, or try another --python.",
            )
        if "Failed to build" in output or "The build backend returned an error" in output:
            return NoBuildError(
                "source-package",
                f"A package has no wheel, and its source could not be read:\n{text}",
                "Ask for a version that has a wheel, or take the package from conda-forge under `conda:`.",
            )
        return tool_failure("uv", output)


def _requirement(snapshot: Snapshot) -> str:
    origin, address = snapshot.origin, snapshot.archive.as_uri()
    return f"{origin.name}{origin.extras} @ {address}" if origin.name else address + origin.extras


def _preferences(versions: Mapping[str, str]) -> str:
    entries = [f'[[packages]]\nname = "{name}"\nversion = "{version}"' for name, version in versions.items()]
    return "\n".join(['lock-version = "1.0"', 'created-by = "envbuild"', *(entries or ["packages = []"])])


def empty_wheel(folder: Path, name: str, version: str, requires: Iterable[str] = ()) -> Path:
    """Tells uv that this version is there, and needs nothing more."""
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {version}",
        *(f"Requires-Dist: {r}" for r in requires),
    ]
    stem = f"{name.replace('-', '_')}-{Version(version)}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return path


def _best_file(package: Mapping[str, Any], order: Mapping[tags.Tag, int]) -> tuple[str, str]:
    def name(file: Mapping[str, Any]) -> str:
        return str(file.get("name") or unquote(urlsplit(file.get("url") or file["path"]).path.rpartition("/")[2]))

    def fit(file: Mapping[str, Any]) -> tuple[int, Any]:
        _, _, build, offered = parse_wheel_filename(name(file))
        return -min(order.get(tag, len(order)) for tag in offered), build

    wheels = [file for file in package.get("wheels", []) if -fit(file)[0] < len(order)]
    best = max(wheels, key=fit) if wheels else package.get("sdist") or package.get("archive")
    if not best or "sha256" not in best.get("hashes", {}):
        raise OutsideError(
            "no-hash",
            f"No file with a sha256 was found for {package['name']}, so it cannot be locked.",
            "Take it from an index that publishes sha256 hashes.",
        )
    return name(best), best["hashes"]["sha256"]
