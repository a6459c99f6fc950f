"""What loading the matrices does not check: that their rows agree with each other."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from envbuild import resources
from envbuild.matrix.extensions import Extension
from envbuild.matrix.measured import read_measured
from envbuild.matrix.types import Build, Framework, Matrix


def problems(matrix: Matrix, measured_folders: list[Path]) -> Iterator[str]:
    """Yield a line for each row that contradicts another, or that names something which the matrices lack."""
    for card in matrix.cards:
        if card.capability not in matrix.architectures:
            yield f"gpus.yaml: {card.name} has capability {card.capability}, which no architecture has"
    for instance in matrix.instances:
        if all(card.name != instance.gpu for card in matrix.cards):
            yield f"instances.yaml: {instance.types[0]} has a {instance.gpu}, which gpus.yaml lacks"
        elif instance.arch != "aarch64" and any(card.arm_only for card in matrix.cards if card.name == instance.gpu):
            yield f"instances.yaml: {instance.types[0]} is {instance.arch}, but a {instance.gpu} comes only with Arm"
    for framework in matrix.frameworks.values():
        rows = [row for folder in measured_folders for row in read_measured(folder / f"{framework.name}.yaml")]
        used = {build.sha256 for build in framework.builds}
        for row in {row.key: row for row in rows}.values():
            if not re.fullmatch("[0-9a-f]{64}", row.sha256):
                yield f"{row.file}: '{row.sha256}' is not a sha256"
            elif row.for_gpu and row.sha256 not in used:
                yield f"{row.file} names no CUDA or cuDNN; add them under 'stated' in {framework.name}.yaml"
        yield from (f"{framework.name}.yaml: {problem}" for problem in _framework(matrix, framework))
    for name, extension in matrix.extensions.items():
        yield from (f"extensions/{name}.yaml: {problem}" for problem in _extension(matrix, extension))


def _extension(matrix: Matrix, extension: Extension) -> Iterator[str]:
    if extension.is_standalone and (extension.makers or extension.conda_forge):
        yield "`makers` and `conda_forge` need a `framework` that it is linked to"
    name = extension.conda_forge
    if name and matrix.wheel_names.get(name, name) != extension.name:
        yield f"`wheel_names` in python.yaml does not lead from {name} to it"
    for cuda in {cuda for row in extension.makers for cuda in row.cuda if cuda and cuda not in matrix.toolkits}:
        yield f"its maker has wheels for CUDA {cuda}, which cuda.yaml lacks"
    for wheel in extension.wheels:
        if not re.fullmatch("[0-9a-f]{64}", wheel.sha256):
            yield f"{wheel.file}: '{wheel.sha256}' is not a sha256"
        if wheel.cuda and all(toolkit.major != wheel.cuda.major for toolkit in matrix.toolkits):
            yield f"{wheel.file} has CUDA {wheel.cuda}, which cuda.yaml lacks"
        is_pinned = any(each.operator == "==" for each in extension.requires.get(wheel.version, ()))
        if wheel.abi and not (is_pinned or extension.built_for(wheel.version)):
            yield f"{wheel.file} pins no release of {extension.framework}; add `built_for` under 'facts'"


def _framework(matrix: Matrix, framework: Framework) -> Iterator[str]:
    if not (resources.PACKAGE / "shipped/smoke/probes" / f"{framework.name}_probe.py").exists():
        yield "there is no smoke test for this framework"
    for text in (text for need in framework.needs for text in (*need.wheels, *need.constraints)):
        try:
            Requirement(text)
        except InvalidRequirement:
            yield f"'{text}' is not a requirement"
    for build in framework.builds:
        yield from (f"{build} for {build.platform} {problem}" for problem in _build(matrix, build))


def _build(matrix: Matrix, build: Build) -> Iterator[str]:
    if not build.pythons:
        yield "has no Python"
    if build.cuda is None:
        return
    if build.cuda not in matrix.toolkits:
        yield f"has CUDA {build.cuda}, which cuda.yaml lacks"
    elif build.code.ptx_isa and build.code.ptx_isa.major > matrix.toolkits[build.cuda].ptx_isa.major:
        yield f"has PTX of ISA {build.code.ptx_isa}, which CUDA {build.cuda} cannot make"
    for target in build.code.machine:
        row = matrix.architectures.get(target.capability)
        if row is None:
            yield f"has code for {target}, which gpus.yaml lacks"
        elif build.cuda < row.first_cuda or (row.last_cuda and build.cuda > row.last_cuda):
            yield f"has code for {target}, which CUDA {build.cuda} cannot make"
