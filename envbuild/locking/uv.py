"""Wheels, solved by uv for a platform that need not be this one."""

from __future__ import annotations

import json
import re
import sys
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from envbuild.errors import EnvbuildError, OutsideError
from envbuild.installers.failures import not_found_in, tool_failure
from envbuild.installers.files import fetched, keep
from envbuild.installers.uv import run_uv
from envbuild.locking.declared import Declared, declared_in
from envbuild.locking.old_tools import limits_for, packed_on
from envbuild.locking.overrides import solve_overriding
from envbuild.locking.snapshots import Snapshot, take
from envbuild.locking.solvers import PackageConflictError, Solution, UnreadableSourceError, WheelProblem
from envbuild.locking.unhashed import index_for
from envbuild.network.fetch import session_for
from envbuild.plan.survey import survey
from envbuild.project.lock import Wheel
from envbuild.project.origins import ARCHIVES, Origin
from envbuild.project.values import package_name, pinned_names
from envbuild.redaction import without_credentials
from envbuild.shipped.process import last_lines
from envbuild.toml import tomllib

_FAILED = re.compile(r"Failed to (?:download and )?build\s+`([^`]+)`")
_YANKED = re.compile(r"([\w.-]+)(?:\{[^}]*\})?==([\w.+!]+) was yanked")
_HINTED = re.compile(r"(?:[Ww]heels(?: are required| are available)? for) `([\w.-]+)`")
_TOO_NEW = re.compile(r"`([\w.-]+)` was filtered by `exclude-newer")
_UNDATED = re.compile(r"`([^`]+)` is missing an upload date")
_ERROR = re.compile(r"(?m)^ *(error:|\N{MULTIPLICATION SIGN})")


class Uv:
    """Solves wheels with `uv pip compile`."""

    def solve(
        self, problem: WheelProblem, requirements: Sequence[str], layer: str, wheels_only: Collection[str]
    ) -> Solution:
        """Return the wheels that meet the requirements, each with the file that suits the target best."""
        while True:
            try:
                return solve_overriding(problem, requirements, partial(_solve, layer=layer, wheels_only=wheels_only))
            except UnreadableSourceError as error:
                if error.requirement and _read_without_running(problem, error.requirement):
                    continue
                # A git or local package is as old as the date.
                limits = [each.constraint for each in limits_for(problem.breaks, problem.before)]
                if error.requirement or problem.builder or problem.tools or not limits:
                    raise
                problem = replace(problem, tools=limits)

    def indexes_of(self, problem: WheelProblem, wheels: Sequence[Wheel]) -> Mapping[str, str]:
        """Return, by name, the extra index of each wheel that is from one. uv's pylock.toml does not tell."""
        network = problem.network
        pins = [f"{wheel.name}==={wheel.version}" for wheel in wheels if not (wheel.page or wheel.url or wheel.origin)]
        if not (pins and network.extra_indexes):
            return {}
        from pypi_simple import PYPI_SIMPLE_ENDPOINT

        with tempfile.TemporaryDirectory(prefix="envbuild-") as name:
            Path(name, "in.txt").write_text("\n".join(pins), "utf-8")
            arguments = ["pip", "compile", "in.txt", "--no-deps", "--no-annotate", "--emit-index-annotation", "--quiet"]
            outcome = run_uv([*arguments, "--output-file", "out.txt", *_target_options(problem)], network, Path(name))
            if outcome.code:
                raise _failure(problem, outcome.output)
            found = re.findall(r"(?m)^([\w.-]+)==.*\s+# from (\S+)", Path(name, "out.txt").read_text("utf-8"))
        defaults = {_plain(network.index or PYPI_SIMPLE_ENDPOINT), _plain(PYPI_SIMPLE_ENDPOINT)}
        return {package: _plain(index) for package, index in found if _plain(index) not in defaults}


def _read_without_running(problem: WheelProblem, requirement: str) -> bool:
    """Add what a source declares to the problem, if its build may work though it has not run here. Return whether so.

    That build has the framework, the tools of the source's time, and under a date the Python of that time too.
    """
    name, version = package_name(requirement), requirement.partition("==")[2]
    if (name, version) in problem.declared:
        return False
    archive = _archive_of(problem, requirement)
    declared = declared_in(archive)
    if declared is None or (key := (name, version or declared.version)) in problem.declared:
        return False
    is_excused = problem.before or survey(archive).needs_surroundings(problem.frameworks)
    if not (is_excused or _runs_with_old_tools(problem, requirement, packed_on(archive))):
        return False
    problem.declared[key] = declared
    return True


def _runs_with_old_tools(problem: WheelProblem, requirement: str, day: date | None) -> bool:
    """It is tried alone, since uv's limits on build tools hold for all the sources of a solve."""
    if not (limits := [each.constraint for each in limits_for(problem.breaks, day)]):
        return False
    try:
        _solve(replace(problem, snapshots=(), tools=limits), [requirement], "sources", ())
    except UnreadableSourceError as error:
        return package_name(error.requirement or requirement) != package_name(requirement)
    except PackageConflictError:
        pass
    return True


def _archive_of(problem: WheelProblem, requirement: str) -> Path:
    if url := Requirement(requirement).url:
        with session_for(problem.network) as session:
            return keep(session, url, unquote(urlsplit(url).path).rpartition("/")[2], None, problem.progress)
    name, version = package_name(requirement), requirement.partition("==")[2]
    # Told that it requires nothing, uv says which file it means.
    alone = replace(problem, snapshots=(), constraints=(), overrides=())
    alone = replace(alone, declared={(name, version): Declared(version)})
    return fetched(_solve(alone, [requirement], "sources", ()).wheels[0], problem.network, problem.progress)


def _build_constraints(problem: WheelProblem) -> list[str]:
    # An old NumPy would be compiled, for minutes and in vain, for the Python that envbuild runs on.
    barred = {*problem.frameworks, *(["numpy"] if problem.before else [])}
    return [*(f"{name}<0" for name in sorted(barred)), *problem.tools]


def _settings(problem: WheelProblem) -> str:
    tables = (
        f"[[dependency-metadata]]\nname = {json.dumps(name)}\nversion = {json.dumps(version)}\n"
        f"requires-dist = {json.dumps(each.requires)}\nprovides-extra = {json.dumps(each.extras)}\n"
        for (name, version), each in problem.declared.items()
    )
    ignored = (
        f"{{package = {{name = {json.dumps(name)}}}, dependencies = {json.dumps(list(names))}}}"
        for name, names in problem.ignored.items()
    )
    return "\n".join([f"exclude-dependencies = [{', '.join(ignored)}]", *tables, *_default_index(problem)])


def _default_index(problem: WheelProblem) -> list[str]:
    """A date takes many solves. Behind a mirror that sends no caching headers, each would run every setup.py again."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    url = json.dumps(problem.network.index or PYPI_SIMPLE_ENDPOINT)
    table = ["[[index]]", f"url = {url}", "default = true", 'cache-control = {files = "max-age=3600"}']
    return table if problem.before else []


def _overrides(problem: WheelProblem, requirements: Sequence[str]) -> list[str]:
    """uv overrides its own input too, so the requirements on those names are said again, with extras and addresses."""
    names = set(map(package_name, problem.overrides))
    return [
        *problem.overrides,
        *(text for text in requirements if package_name(text) in names),
        *(_requirement(each) for each in problem.snapshots if each.origin.name in names),
    ]


def _plain(index: str) -> str:
    return without_credentials(index).rstrip("/")


def _target_options(problem: WheelProblem) -> list[str]:
    return [
        *(
            "--python",
            str(problem.builder.python if problem.builder else sys.executable),
            "--python-version",
            str(problem.target.python),
        ),
        *("--python-platform", problem.target.uv_platform),
        *(["--no-build-isolation"] if problem.builder else []),
    ]


def _solve(problem: WheelProblem, requirements: Sequence[str], layer: str, wheels_only: Collection[str]) -> Solution:
    urls = {package_name(text): url for text in requirements if (url := Requirement(text).url)}
    pages = {n: problem.pages[n] for n in map(package_name, requirements) if n in problem.pages and n not in urls}
    undated = sorted({*pinned_names(requirements), *problem.undated}) if problem.before else []
    with tempfile.TemporaryDirectory(prefix="envbuild-") as name:
        folder = Path(name)
        stand_ins = [f"{n} @ {empty_wheel(folder, n, version).as_uri()}" for n, version in problem.provided.items()]
        files = {
            "archives.txt": "\n".join(map(_requirement, problem.snapshots)),
            "pyproject.toml": _project(problem, requirements, pages),
            "constraints.txt": "\n".join([*problem.constraints, *problem.limits, *stand_ins]),
            "overrides.txt": "\n".join(_overrides(problem, requirements)),
            "excludes.txt": "\n".join(problem.excluded),
            "unbuildable.txt": "\n".join(_build_constraints(problem)),
            "settings.toml": _settings(problem),
            # uv prefers the versions that it finds in its output file.
            "pylock.toml": _preferences(problem.preferred),
        }
        for file, text in files.items():
            (folder / file).write_text(text, "utf-8")
        arguments = [
            *("pip", "compile", "archives.txt", "pyproject.toml", "--constraints", "constraints.txt"),
            *("--output-file", "pylock.toml", "--excludes", "excludes.txt", "--generate-hashes"),
            # Only in a warning does uv tell that it has passed over a file without a date.
            *([] if problem.before else ["--quiet"]),
            *(
                "--build-constraints",
                "unbuildable.txt",
                "--overrides",
                "overrides.txt",
                "--config-file",
                "settings.toml",
            ),
            *_target_options(problem),
            *(f"--only-binary={package}" for package in sorted(wheels_only)),
            *([f"--exclude-newer={problem.before}T00:00:00Z"] if problem.before else []),
            # Vendors' pages give no dates, and some releases have been uploaded again.
            *(f"--exclude-newer-package={package}=false" for package in undated),
            *(["--resolution=lowest-direct"] if problem.lowest else []),
        ]
        variables = {**(problem.builder.variables if problem.builder else {}), "UV_NO_CONFIG": "0"}
        if problem.before:
            # It would hide the same index in the settings.
            variables["UV_DEFAULT_INDEX"] = ""
        outcome = run_uv(arguments, problem.network, folder, variables=variables)
        if outcome.code:
            error = _ERROR.search(outcome.output)
            raise _failure(problem, outcome.output[error.start() if error else 0 :])
        packages = tomllib.loads((folder / "pylock.toml").read_text("utf-8")).get("packages", [])
        order = problem.target.order
        wheels = [
            _from_source(problem, p, folder)
            or Wheel(p["name"], p["version"], *_best_file(p, order), layer, pages.get(p["name"]), urls.get(p["name"]))
            for p in packages
            if p["name"] not in problem.provided
        ]
    used = {p["name"] for p in packages} & problem.provided.keys()
    return Solution(
        wheels, used, uploaded=_upload_days(packages, wheels), passed_over=_passed_over(outcome.output, wheels)
    )


def _passed_over(output: str, wheels: Sequence[Wheel]) -> tuple[str, ...]:
    solved, names = {wheel.name: Version(wheel.version) for wheel in wheels}, set()
    for file in _UNDATED.findall(output):
        with suppress(ValueError):
            name, version = (parse_wheel_filename if file.endswith(".whl") else parse_sdist_filename)(file)[:2]
            if version > solved.get(name, version) and not version.is_prerelease:
                names.add(name)
    return tuple(sorted(names))


def _upload_days(packages: Sequence[Mapping[str, Any]], wheels: Sequence[Wheel]) -> dict[str, date]:
    files = (file for package in packages for file in (*package.get("wheels", ()), package.get("sdist", {})))
    days = {_file_name(file): file["upload-time"].date() for file in files if "upload-time" in file}
    return {wheel.name: days[wheel.file] for wheel in wheels if wheel.file in days}


def _from_source(problem: WheelProblem, package: Mapping[str, Any], folder: Path) -> Wheel | None:
    name, version = package["name"], package.get("version", "0")
    if repository := package.get("vcs"):
        # One git package requires another.
        origin = Origin(f"git+{repository['url']}", repository["commit-id"], repository.get("subdirectory"))
        snapshot = take(origin, folder, variables=problem.network.variables())
    elif path := package.get("archive", {}).get("path"):
        found = [each for each in problem.snapshots if each.archive.samefile(folder / path)]
        if not found:
            return None
        snapshot = found[0]
    else:
        return None
    suffix = next(suffix for suffix in ARCHIVES if snapshot.archive.name.endswith(suffix))
    file = snapshot.archive.name if suffix == ".whl" else f"{name.replace('-', '_')}-{version}{suffix}"
    wheel = Wheel(name, version, file, snapshot.sha256, "sources", origin=snapshot.origin.address)
    return replace(wheel, commit=snapshot.commit, editable=snapshot.origin.editable)


def _project(problem: WheelProblem, requirements: Sequence[str], pages: Mapping[str, str]) -> str:
    """Return a pyproject.toml in which each vendor's page serves only the package that is tied to it."""
    lines = [
        "[project]",
        'name = "your-project"',
        'version = "0"',
        f"dependencies = {json.dumps(requirements)}",
    ]
    lines += ["[tool.uv.sources]", *(f'{name} = {{ index = "vendor-{name}" }}' for name in pages)]
    exact = {package_name(text): text.partition("===")[2] for text in requirements if "===" in text}
    for name, page in pages.items():
        address = problem.network.mirrored(page)
        if name in exact and page.startswith("http"):
            address = index_for(page, name, exact[name], problem.target.order, problem.network, problem.progress)
        url = json.dumps(address)
        lines += [
            "[[tool.uv.index]]",
            f'name = "vendor-{name}"',
            f"url = {url}",
            'format = "flat"',
            "explicit = true",
        ]
    return "\n".join(lines)


def _failure(problem: WheelProblem, output: str) -> EnvbuildError:
    failed = _FAILED.search(output)
    for snapshot in problem.snapshots:
        output = output.replace(snapshot.archive.as_uri(), snapshot.origin.address)
    text = last_lines(output, 25)
    is_reached = not re.search("could not be queried|network was disabled", output)
    lacks_tools = "Failed to resolve requirements from" in " ".join(output.split()) and is_reached
    if "No solution found" in output and is_reached and not lacks_tools:
        return PackageConflictError(
            f"The packages have no solution for Python {problem.target.python} on {problem.target.platform}:\n{text}",
            "Correct or loosen the packages that the message names, or try another --python.",
            packages=set(re.findall(r"[a-z0-9]+(?:-[a-z0-9]+)*", output)),
            missing=not_found_in(output),
            yanked=["==".join(pin) for pin in _YANKED.findall(" ".join(output.split()))],
            hinted=set(_HINTED.findall(" ".join(output.split()))),
            too_new=set(_TOO_NEW.findall(" ".join(output.split()))),
        )
    if lacks_tools or "Failed to build" in output or "The build backend returned an error" in output:
        return UnreadableSourceError(
            f"A package has no wheel, and its source could not be read:\n{text}",
            "Ask for a version that has a wheel, or take the package from conda-forge under `conda:`.",
            missing_module="ModuleNotFoundError" in output,
            requirement=failed[1] if failed and re.match(r"[\w.-]+(==| @ http)", failed[1]) else None,
        )
    return tool_failure("uv", output)


def _requirement(snapshot: Snapshot) -> str:
    origin, address = snapshot.origin, snapshot.archive.as_uri()
    return f"{origin.name}{origin.extras} @ {address}" if origin.name else address + origin.extras


def _preferences(versions: Mapping[str, str]) -> str:
    entries = [f'[[packages]]\nname = "{name}"\nversion = "{version}"' for name, version in versions.items()]
    return "\n".join(['lock-version = "1.0"', 'created-by = "envbuild"', *(entries or ["packages = []"])])


def empty_wheel(folder: Path, name: str, version: str, requires: Iterable[str] = ()) -> Path:
    """Write a wheel without files, which tells uv that this version exists and what it requires."""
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


def _file_name(file: Mapping[str, Any]) -> str:
    return str(file.get("name") or unquote(urlsplit(file.get("url") or file["path"]).path.rpartition("/")[2]))


def _best_file(package: Mapping[str, Any], order: Mapping[tags.Tag, int]) -> tuple[str, str]:
    def fit(file: Mapping[str, Any]) -> tuple[int, Any]:
        _, _, build, offered = parse_wheel_filename(_file_name(file))
        return -min(order.get(tag, len(order)) for tag in offered), build

    wheels = [file for file in package.get("wheels", []) if -fit(file)[0] < len(order)]
    best = max(wheels, key=fit) if wheels else package.get("sdist") or package.get("archive")
    if not best or "sha256" not in best.get("hashes", {}):
        raise OutsideError(
            "no-hash",
            f"No file with a sha256 was found for {package['name']}, so it cannot be locked.",
            "Take it from an index that publishes sha256 hashes.",
        )
    return _file_name(best), best["hashes"]["sha256"]
