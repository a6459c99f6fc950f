"""Fetches an extension's wheel from its maker, and reads it before it is locked: a name can lie."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from envbuild.compat.extensions import Pairing
from envbuild.errors import InputError
from envbuild.locking.measuring import measure_wheel
from envbuild.locking.solvers import WheelProblem
from envbuild.locking.unhashed import Downloads, best_wheel
from envbuild.matrix.extensions import Prebuilt
from envbuild.network.reach import status_of
from envbuild.project.lock import Wheel

# Object stores answer 403 for a file that they lack.
_ABSENT = (403, 404)


@dataclass(frozen=True)
class MakersWheel:
    """A wheel that has been downloaded, and that fits."""

    path: Path
    # Under the maker's own address, which is that of the wheel itself or of the page that lists it.
    address: str
    glibc: Version | None

    def locked(self, solved: Wheel) -> Wheel:
        """Return the solver's entry for the downloaded copy with the maker's address."""
        if not self.address.endswith(".whl"):
            return replace(solved, page=self.address)
        # Such a wheel has been renamed: the metadata inside, and so the installed package, has no local version.
        return replace(solved, version=Version(solved.version).public, page=None, url=quote(self.address, safe=":/"))


@dataclass(frozen=True)
class Miss:
    """Why a maker's wheel cannot be locked, as a sentence."""

    cause: str
    is_unreachable: bool = False
    is_absent: bool = False


def fetch_wheel(pairing: Pairing, address: str, version: Version, problem: WheelProblem) -> MakersWheel | Miss:
    """Return a release's wheel from its own address or from a page, or why it cannot be had or does not fit."""
    path = _download(address, pairing.extension.name, version, problem)
    return path if isinstance(path, Miss) else _examined(pairing, path, address, problem)


def _download(address: str, package: str, version: Version, problem: WheelProblem) -> Path | Miss:
    from envbuild.network.fetch import session_for
    from envbuild.network.locate import listing

    network, is_file = problem.network, address.endswith(".whl")
    url = network.mirrored(quote(address, safe=":/") if is_file else address)
    shown, downloads = network.public().mirrored(address), Downloads(url)

    def best(names: list[str]) -> str | None:
        return best_wheel(names, package, str(version), problem.target.order, any_variant=True)

    status = "envbuild is offline" if network.offline else status_of(url, network)
    if status in _ABSENT:
        return Miss(f"{shown} is not there (HTTP {status}).", is_absent=True)
    if isinstance(status, str) or status >= 400:
        cause = status if isinstance(status, str) else f"HTTP {status}"
        unreachable = Miss(f"{shown} cannot be reached ({cause}).", is_unreachable=True)
        return downloads.kept(best(downloads.names())) or unreachable
    with session_for(network) as session:
        files = {address.rpartition("/")[2]: (url, None)} if is_file else listing(session, url, package)
        if name := best(list(files)):
            return downloads.fetch(session, files[name][0], name, problem.progress, files[name][1])
    python = ".".join(map(str, problem.target.python.release[:2]))
    return Miss(f"{shown} lists no {package} {version} for Python {python} on this system.", is_absent=True)


def _examined(pairing: Pairing, path: Path, address: str, problem: WheelProblem) -> MakersWheel | Miss:
    """Judge a wheel's C++ ABI, CUDA, GPU code and glibc from its libraries."""
    version = Version(parse_wheel_filename(path.name)[1].public)
    named = Prebuilt(version, pairing.build.platform, path.name, path.parent.name, python=pairing.build.pythons)
    try:
        with problem.progress.step(f"Reading {path.name}"):
            measured = measure_wheel(pairing.matrix, pairing.extension, named, path)
    except InputError as error:
        return Miss(f"{path.name} cannot be read. {error.message}")
    if (measured.machine_code or measured.ptx) and not measured.cuda:
        # It has CUDA's runtime linked in.
        measured = replace(measured, cuda=pairing.build.cuda)
    if faults := [each.message for each in pairing.of_file(measured, "This") if each.severity == "error"]:
        return Miss(f"{path.name} has been read, and does not fit {pairing.build}. {faults[0]}")
    return MakersWheel(path, address, measured.glibc)
