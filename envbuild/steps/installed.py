"""Reads the binaries that a build has installed and judges them, so that a wrong row cannot pass for a right one."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from packaging.version import Version

from envbuild import home, resources
from envbuild.backends.base import Backend
from envbuild.backends.conda import CondaBackend
from envbuild.binaries import Package, package_of
from envbuild.compat.findings import Judgement, error
from envbuild.compat.judge import judge
from envbuild.errors import OutsideError
from envbuild.host.types import Host
from envbuild.matrix.load import load_matrix, measured_range
from envbuild.matrix.measured import Measurement, parse_line, read_measured, with_code, write_measured
from envbuild.matrix.types import Build, GpuCode, Matrix
from envbuild.progress import Progress
from envbuild.project.fit import judge_locked, row_of
from envbuild.project.labels import GPUS, READINGS, generations
from envbuild.project.lock import Environment, installed_cudnn
from envbuild.shipped.process import last_lines
from envbuild.shipped.smoke.types import Check

CUDNN = "cudnn"

# What was read, by framework or 'cudnn', each as a line of a measured file.
Readings = dict[str, str]


def _read(backend: Backend, location: str, names: Sequence[str]) -> Package:
    source = (resources.PACKAGE / "shipped/smoke/probes/gpu_libraries.py").read_text("utf-8")
    outcome = backend.run_script(location, f"{source}\nmain({list(names)!r})\n", False, 600)
    if outcome.code:
        raise OutsideError("build-failed", f"The environment's Python does not run:\n{last_lines(outcome.output)}")
    libraries = [backend.read_library(location, path) for path in json.loads(outcome.output.splitlines()[-1])]
    return package_of(filter(None, libraries), names[0])


def _artifact(environment: Environment, names: Collection[str], release: Version, source: str) -> Measurement:
    files = {each.name: (each.file, each.sha256) for each in environment.wheels}
    files |= {each.name: (each.file, each.sha256) for each in environment.conda}
    name = next((name for name in names if name in files), None)
    file, sha256 = files[name] if name else ("none", "none")
    return Measurement(name or "none", release, environment.platform, source, file, sha256)


def read_installed(matrix: Matrix, backend: Backend, location: str, environment: Environment) -> Readings:
    readings = {}
    for locked in environment.builds:
        if locked.cuda is None:
            continue
        row = row_of(matrix, locked, environment.platform)
        named = [d for d in matrix.frameworks[locked.framework].distributions if not row or d.name == row.package]
        names = [name for each in named for name in (each.name, *each.parts)]
        found = replace(_artifact(environment, names, locked.version, locked.source), cuda=locked.cuda)
        if row:
            found = replace(found, python=row.pythons, variant=row.variant, page=row.page, glibc=row.glibc)
            found = replace(found, cudnn=row.cudnn, runtime=row.runtime)
        readings[locked.framework] = with_code(found, _read(backend, location, names)).to_line()
    cuda = next((build.cuda for build in environment.builds if build.cuda), None)
    if cuda and (cudnn := installed_cudnn(environment.conda, environment.wheels)):
        names = [f"nvidia-cudnn-cu{cuda.major}", "cudnn", "libcudnn"]
        found = replace(_artifact(environment, names, cudnn, "pypi"), package=names[0])
        readings[CUDNN] = with_code(found, _read(backend, location, names)).to_line()
    return readings


def labelling(matrix: Matrix, environment: Environment) -> Callable[[Path], dict[str, str]]:
    """For `Recipe.describe`. Reading a prefix here is much quicker than through a container afterwards."""

    def describe(prefix: Path) -> dict[str, str]:
        readings = read_installed(matrix, CondaBackend(prefix.parent), str(prefix), environment)
        if not readings:
            return {}
        served = generations(environment, matrix, partial(judge_as_read, matrix, readings, environment))
        return {READINGS: json.dumps(readings), GPUS: served}

    return describe


def readings_of(
    matrix: Matrix, backend: Backend, location: str, environment: Environment, progress: Progress
) -> Readings:
    if not environment.uses_gpu:
        return {}
    readings: Readings = json.loads(backend.labels(location).get(READINGS, "{}"))
    if not readings:
        with progress.step("Reading the installed binaries"):
            readings = read_installed(matrix, backend, location, environment)
    keep_readings(matrix, readings, environment)
    return readings


def judge_readings(matrix: Matrix, readings: Readings, environment: Environment, host: Host) -> dict[str, Judgement]:
    """For each framework that has been read."""
    if CUDNN in readings and (cudnn := parse_line(readings[CUDNN])).machine_code:
        matrix = replace(matrix, cudnn_ranges=(*matrix.cudnn_ranges, measured_range(cudnn)))
    judgements = {}
    for locked in (build for build in environment.builds if build.framework in readings):
        read = parse_line(readings[locked.framework])
        code = GpuCode(read.machine_code, read.ptx, partial=False, ptx_isa=read.ptx_isa)
        build = Build(
            locked.framework, locked.version, read.platform, read.source, read.package, (), "measured", read.file
        )
        build = replace(build, cuda=locked.cuda, cudnn=read.cudnn, code=code)
        empty = Judgement((error("cpu-build", "the installed package holds no GPU code"),))
        judgements[locked.framework] = judge(matrix, build, host, locked.cudnn) if read.for_gpu else empty
    return judgements


def judge_as_read(matrix: Matrix, readings: Readings, environment: Environment, host: Host) -> Judgement:
    """By the matrices, but the binaries have the last word on which GPUs there is code for."""
    measured = [f for each in judge_readings(matrix, readings, environment, host).values() for f in each.findings]
    settled = ("no-kernel-image", "ptx-jit", "ptx-too-new", "unknown", "weak-evidence") if readings else ()
    known = [f for f in judge_locked(matrix, environment, host).findings if f.code not in settled]
    return Judgement(tuple({finding.message: finding for finding in (*measured, *known)}.values()))


def judge_installed(
    matrix: Matrix, readings: Readings, environment: Environment, hosts: Iterable[Host], allow: Collection[str]
) -> list[Check]:
    judged = [judge_readings(matrix, readings, environment, host) for host in hosts]
    checks = []
    for name in (build.framework for build in environment.builds if build.cuda):
        read = parse_line(readings[name])
        ptx = f", PTX for {', '.join(map(str, read.ptx))}" if read.ptx else ""
        holds = f"machine code for {', '.join(map(str, read.machine_code)) or 'no GPU'}{ptx}"
        objections = [each[name].objections[0].message for each in judged if not each[name].acceptable(allow)]
        checks.append(Check(f"{name}.binaries", not objections, objections[0] if objections else holds))
    return checks


def keep_readings(matrix: Matrix, readings: Readings, environment: Environment) -> None:
    """Saves what the matrices did not have, so that the next choice starts from it."""
    for locked in environment.builds:
        row = row_of(matrix, locked, environment.platform)
        if row and locked.framework in readings and _is_news(row, read := parse_line(readings[locked.framework])):
            path = home.measured_folder() / f"{locked.framework}.yaml"
            write_measured(path, [*read_measured(path), read])
            load_matrix.cache_clear()


def _is_news(row: Build, read: Measurement) -> bool:
    same = (row.code.machine, row.code.ptx) == (read.machine_code, read.ptx)
    return read.for_gpu and not (row.evidence == "measured" and same)
