"""The judge's rules for a Dockerfile, of which only the base image's name and the install lines are known."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.blueprint import BaseImage, Blueprint, Expected, Wish, expected_build
from envbuild.compat.container import judge_variables, requirements_of, with_forward_compatibility
from envbuild.compat.environment import opened_by_name
from envbuild.compat.extensions import predicted
from envbuild.compat.findings import Finding, Judgement, error, not_judged, unknown
from envbuild.compat.judge import applies, judge, judge_without_card
from envbuild.compat.listed import judge_listed
from envbuild.compat.packages import listed
from envbuild.compat.subjects import ObservedBuild, Subject
from envbuild.host.types import Host
from envbuild.inventory.types import Component, Inventory
from envbuild.matrix.containers import Containers
from envbuild.matrix.types import Build, Framework, Matrix

_ALL_IT_SAW = (
    "Only the base image's name and the install lines were read. What those packages bring with them, and the files "
    "of the image, were not: `envbuild check --image` judges it once it is built."
)
_PIN = "Pin {} with ==, and name its CUDA variant or the vendor's index for it."


def expected_builds(matrix: Matrix, blueprint: Blueprint, platform: str) -> dict[str, Expected]:
    """Return what each framework in a Dockerfile is expected to be. Of its packages, one for a GPU decides."""
    found = {}
    for name, framework in matrix.frameworks.items():
        wishes = (each for each in blueprint.wishes.values() if each.name in framework.wheels)
        expected = [expected_build(framework, wish, blueprint, platform) for wish in wishes]
        if expected:
            found[name] = max(expected, key=lambda each: (_is_for_a_gpu(each), bool(each.build), not each.doubt))
    return found


def _is_for_a_gpu(expected: Expected) -> bool:
    wish = expected.wish
    return bool(
        expected.build.cuda if expected.build else re.search("gpu|cu", f"{wish.name} {wish.limits} {wish.extras}")
    )


def judge_blueprint(
    matrix: Matrix, containers: Containers, blueprint: Blueprint, host: Host, knows_the_card: bool = True
) -> Judgement:
    """Judge a Dockerfile for a host. `knows_the_card` is as in `Policy`."""
    base = blueprint.base
    if blueprint.arch not in (None, host.arch):
        return Judgement((error("wrong-platform", f"FROM names the platform {blueprint.arch}, not {host.arch}."),))
    carries_compat = base.is_monthly or (base.family and base.family.on_nvidia_cuda)
    of_packages = partial(_packages, matrix, blueprint, knows_the_card=knows_the_card)
    carried = base.cuda if carries_compat else None
    findings = [
        *_base(matrix, containers, blueprint, host),
        *with_forward_compatibility(matrix, containers.kinds, host, carried, of_packages).findings,
        *(unknown(f"{doubt}.") for doubt in blueprint.doubts),
    ]
    if blueprint.sources:
        findings.append(not_judged(f"Not read, nor what they require: {listed(blueprint.sources)}."))
    return Judgement((*dict.fromkeys(findings), not_judged(_ALL_IT_SAW)))


def _base(matrix: Matrix, containers: Containers, blueprint: Blueprint, host: Host) -> Iterator[Finding]:
    base, variables = blueprint.base, dict(blueprint.variables)
    read_it = f"`envbuild check --image {base.name}` reads it."
    if not base.family:
        yield unknown(f"What the base image {base.name} holds cannot be told from its name. {read_it}")
    if not base.family or base.is_monthly or base.family.on_nvidia_cuda:
        # Beside the base image's own NVIDIA_REQUIRE_CUDA, this one demands nothing.
        variables.pop("CUDA_VERSION", None)
    is_checked = requirements_of({"NVIDIA_REQUIRE_CUDA": "?"} | variables).get("NVIDIA_REQUIRE_CUDA") == "?"
    if base.family and base.family.on_nvidia_cuda and is_checked and host.gpus:
        cuda = base.cuda or _cuda_of_its_framework(matrix, base)
        if base.cuda and base.cuda in containers.requirements:
            variables["NVIDIA_REQUIRE_CUDA"] = containers.requirements[base.cuda]
        elif not (cuda and host.driver_cuda and host.driver_cuda >= cuda):
            yield unknown(
                f"{base.name} starts on a driver older than its CUDA{f' {cuda}' if cuda else ''} only where its "
                f"NVIDIA_REQUIRE_CUDA lists the branch and the card. {read_it}",
                base.family.cite,
            )
    yield from judge_variables(matrix, containers.kinds, variables, host)


def _cuda_of_its_framework(matrix: Matrix, base: BaseImage) -> Version | None:
    package = base.family.package if base.family else None
    rows = (row for each in matrix.frameworks.values() for row in each.builds if row.package == package)
    return max((row.cuda for row in rows if row.cuda and row.version == base.release), default=None)


def _packages(matrix: Matrix, blueprint: Blueprint, host: Host, knows_the_card: bool) -> Judgement:
    expected = expected_builds(matrix, blueprint, host.platform)
    if not expected:
        message = "It names no framework. One may come with another package, in a release that cannot be told."
        return Judgement((unknown(message),))
    has_gpu_build = any(map(_is_for_a_gpu, expected.values()))
    findings: list[Finding] = []
    for name, each in expected.items():
        own = list(_two_builds(matrix.frameworks[name], blueprint))
        if each.wish.brought_by:
            message = f"{each.wish.brought_by} at {each.wish.place} makes pip install the {name} that it requires."
            own.append(Finding("package-conflict", "info", message))
        is_wanted = _is_for_a_gpu(each) or not has_gpu_build
        if each.doubt and not is_wanted:
            own.append(not_judged(each.doubt))
        elif each.doubt:
            own.append(replace(unknown(each.doubt), remedy=_PIN.format(name) if each.is_a_guess else None))
        if each.build:
            judged = _framework(matrix, blueprint, each.wish, each.build, host, is_wanted, knows_the_card)
            own += [_as_a_doubt(finding) if each.is_a_guess else finding for finding in judged]
        for finding in own:
            is_clear = len(expected) == 1 or name in finding.message
            findings.append(replace(finding, subject=name, message=f"{name}: " * (not is_clear) + finding.message))
    sure = {
        name: each.build for name, each in expected.items() if isinstance(each.build, Build) and not each.is_a_guess
    }
    return Judgement((*findings, *_others(matrix, blueprint, sure, host)))


def _as_a_doubt(finding: Finding) -> Finding:
    return replace(finding, severity="warning") if finding.severity == "error" else finding


def _two_builds(framework: Framework, blueprint: Blueprint) -> Iterator[Finding]:
    kinds = {
        name: any(row.cuda for row in rows)
        for name in framework.rivals
        if name in blueprint.wishes and (rows := [row for row in framework.builds if row.package == name])
    }
    if len(set(kinds.values())) > 1:
        yield error("two-builds", f"{' and '.join(kinds)} are both installed, and overwrite each other's files.")


def _framework(
    matrix: Matrix, blueprint: Blueprint, wish: Wish, build: Subject, host: Host, is_wanted: bool, knows_the_card: bool
) -> Iterator[Finding]:
    base = blueprint.base
    asked = {name: each.public_limits for name, each in blueprint.wishes.items() if each.origin != "base"}
    if base.family and base.family.musl:
        message = f"Its wheels need glibc, and {base.name} is built on musl."
        yield replace(error("wrong-platform", message), remedy="Start from an image with glibc, such as Debian's.")
    if bool(build.cuda) == bool(host.gpus) or (is_wanted and (host.gpus or knows_the_card)):
        yield from judge(matrix, build, host, None, blueprint.python if build.pythons else None, asked).findings
    else:
        if build.cuda:
            yield unknown("This is a GPU build, and there is no working GPU here. --gpu judges it for another machine.")
        else:
            yield Finding("cpu-build", "warning", f"{wish.name} is a CPU build, and will not use the GPU.")
        yield from judge_without_card(matrix, build, host, None, asked).findings
    if isinstance(build, Build) and wish.origin != "base":
        if build.pythons and not blueprint.python:
            oldest, newest = min(build.pythons), max(build.pythons)
            yield not_judged(f"Which Python the image has was not read. This build is for {oldest} to {newest}.")
        yield from _unbounded(matrix, blueprint, build, host)
        has_extra = any("cuda" in extra and "local" not in extra for extra in wish.extras)
        if build.cuda and host.gpus and (build.runtime == "supplied" or (build.install and not has_extra)):
            yield from _system_libraries(matrix, blueprint, build)
        elif build.cuda and host.gpus and build.runtime == "open":
            yield from _newest_cudnn(matrix, blueprint, build, host)


def _unbounded(matrix: Matrix, blueprint: Blueprint, build: Build, host: Host) -> Iterator[Finding]:
    """pip installs the newest release of what a framework needs, past any limit that its metadata does not state."""
    for need in matrix.frameworks[build.framework].needs:
        if need.evidence == "vendor" and applies(need.when, build, host, build.cudnn, None, blueprint.wishes):
            for name, bounds in need.bounds.items():
                wish = blueprint.wishes.get(name)
                limits = wish.public_limits if wish else blueprint.constraints.get(name, SpecifierSet())
                is_of_all = not (need.when.beside or name.startswith(build.framework))
                if (wish or is_of_all) and not bounds.contains("9999") and limits.contains("9999"):
                    message = (
                        f"{build.framework} {build.version} needs {name}{bounds}, and no line keeps pip below that."
                    )
                    yield replace(unknown(message, need.cite), remedy=f'Add "{name}{bounds}" where it is installed.')


def _newest_cudnn(matrix: Matrix, blueprint: Blueprint, build: Build, host: Host) -> Iterator[Finding]:
    """Its dependencies leave cuDNN open, and later releases drop cards."""
    pinned = next((w.version for n, w in blueprint.wishes.items() if n.startswith("nvidia-cudnn") and w.version), None)
    offered = [each.cudnn for each in matrix.cudnn_supplies if each.cudnn and each.wheels and build.cuda in each.cuda]
    cudnn = pinned or max((each for each in offered if build.cudnn and each.major == build.cudnn.major), default=None)
    for finding in judge(matrix, build, host, cudnn).objections if cudnn else ():
        if finding.code == "cudnn-mismatch":
            yield replace(finding, message=f"pip installs cuDNN {cudnn}. {finding.message}")


def _system_libraries(matrix: Matrix, blueprint: Blueprint, build: Build) -> Iterator[Finding]:
    """Judge whether the base image has the CUDA and the cuDNN that a build does not bring."""
    base = blueprint.base
    assert build.cuda
    needs = f"CUDA {build.cuda.major}'s libraries and cuDNN {build.cudnn.major if build.cudnn else ''}".strip()
    if lack := _lack(base, build, build.cuda):
        message = f"{build.framework} {build.version} needs {needs} from the system, and {base.name} {lack}."
        extra = f"Install it as {build.install[0]}, or start" if build.install else "Start"
        remedy = f"{extra} from an nvidia/cuda image for CUDA {build.cuda} with cuDNN in its tag."
        brings = (name.startswith("nvidia-cu") or name == "torch" for name in blueprint.wishes)
        if blueprint.adds_cuda or blueprint.doubts or any(brings):
            yield unknown(f"{message} Whether the other lines make up for that cannot be told.")
        else:
            yield replace(error("library-missing", message), remedy=remedy)
    elif not base.cuda or base.cuda < build.cuda:
        yield unknown(f"It needs {needs} from the system, for CUDA {build.cuda}; those of {base.name} may not do.")
    elif "-runtime" in base.name and any(
        name.endswith(".so") for name in opened_by_name(matrix, ObservedBuild.predicted_by(build))
    ):
        yield unknown(f"It opens libcudnn.so by that name, which {base.name} may lack. A devel image has it.")
    else:
        yield not_judged(f"It takes cuDNN from {base.name}, whose exact release of it was not read.")


def _lack(base: BaseImage, build: Build, cuda: Version) -> str | None:
    """What a base image is known not to have, as the end of a sentence about it."""
    if not base.family:
        return None
    if base.family.libraries != "all":
        return {"none": "has neither", "cudart": "has only the CUDA runtime", "cuda": "has no cuDNN"}[
            base.family.libraries
        ]
    if base.cuda and (base.cuda.major != cuda.major or (cuda.major < 11 and base.cuda != cuda)):
        return f"has CUDA {base.cuda}"
    return f"has cuDNN {base.cudnn}" if base.cudnn and build.cudnn and base.cudnn.major != build.cudnn.major else None


def _others(matrix: Matrix, blueprint: Blueprint, builds: Mapping[str, Build], host: Host) -> Iterator[Finding]:
    """Judge the other packages by their versions, and the compiled ones that are PyPI's by their rows too."""
    frameworks = {name for each in matrix.frameworks.values() for name in each.wheels}
    wishes = [each for name, each in blueprint.wishes.items() if name not in frameworks and each.origin != "base"]
    pinned = tuple(Component("wheel", each.name, str(each.version), has_files=False) for each in wishes if each.version)
    yield from judge_listed(matrix, Inventory(pinned), builds, host).findings
    compiled = [each for each in wishes if each.name in matrix.extensions]
    for build in builds.values():
        published = {
            each.name: each.limits
            for each in compiled
            if each.version and each.origin == "pip" and not (each.version.local or each.address or each.indexes)
            if not matrix.extensions[each.name].is_compiled_on_install
        }
        for offer in predicted(matrix, published, build, [host], None, is_locked=True):
            # That it is for another release of the framework has been said.
            yield from (each for each in offer.judgement.objections if each.code != "package-conflict")
    if loose := sorted(each.name for each in compiled if not each.version):
        yield not_judged(f"Not judged, since no version is pinned: {', '.join(loose)}.")
