"""Which GPU architectures a package is compiled for, and how each build system is told."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.version import Version

from envbuild.compat.kernels import code_runs, machine_code_runs
from envbuild.matrix.types import GpuCode, Matrix
from envbuild.versions import Capability, CodeTarget

_TORCH = "TORCH_CUDA_ARCH_LIST"


@dataclass(frozen=True)
class Architectures:
    """The compute capabilities to make machine code for, and those among them to keep PTX of."""

    machine: tuple[Capability, ...]
    ptx: tuple[Capability, ...] = ()

    @classmethod
    def for_cards(cls, matrix: Matrix, cards: Iterable[Capability], cuda: Version) -> Architectures:
        """Return each card's own where this nvcc knows it, else the nearest that runs on it, and else PTX."""
        known = [each.capability for each in matrix.architectures.values() if each.first_cuda <= cuda]
        machine, ptx = set(), set()
        for card in cards:
            native = [each for each in known if machine_code_runs(CodeTarget(each), card, matrix, cuda)]
            earlier = [each for each in known if each <= card and not matrix.architectures[each].integrated]
            machine.add(best := max(native or earlier or [card]))
            ptx.update([] if native else [best])
        return cls(tuple(sorted(machine)), tuple(sorted(ptx)))

    @classmethod
    def named_in(cls, variables: Mapping[str, str]) -> Architectures:
        """Read them back from a build's variables. A build without CUDA has none."""
        found = [(Capability.parse(a), b) for a, b in re.findall(r"(\d+\.\d)(\+PTX)?", variables.get(_TORCH, ""))]
        return cls(tuple(each for each, _ in found), tuple(each for each, with_ptx in found if with_ptx))

    def run_on(self, card: Capability, matrix: Matrix) -> bool:
        """Tell whether code for them runs on a card."""
        code = GpuCode(tuple(map(CodeTarget, self.machine)), tuple(map(CodeTarget, self.ptx)))
        return code_runs(code, card, matrix, None, arm=False)

    @property
    def variables(self) -> dict[str, str]:
        """The variables by which torch and CMake are told."""
        return {
            _TORCH: ";".join(f"{each}{'+PTX' * (each in self.ptx)}" for each in self.machine),
            "CUDAARCHS": ";".join(
                f"{each.major}{each.minor}{'-real' * (each not in self.ptx)}" for each in self.machine
            ),
        }

    def fill(self, template: str) -> str:
        """Fill in the placeholders of a package's own variable."""
        return template.format(
            capabilities=";".join(map(str, self.machine)),
            sm=";".join(f"{each.major}{each.minor}" for each in self.machine),
            sm_majors=";".join(dict.fromkeys(f"{each.major}0" for each in self.machine)),
        )

    def __str__(self) -> str:
        return ", ".join(map(str, self.machine))
