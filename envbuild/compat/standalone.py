"""Predicts whether a package that links to no framework has GPU code for the cards, and for the framework's CUDA."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.findings import Finding, Judgement, error
from envbuild.compat.judge import code_on_card
from envbuild.host.types import Host
from envbuild.matrix.extensions import ANY_PLATFORM, Extension, Prebuilt
from envbuild.matrix.types import Build, GpuCode, Matrix


@dataclass(frozen=True)
class Standalone:
    """Such a package beside a framework's build. With no `python`, any will do."""

    matrix: Matrix
    extension: Extension
    build: Build
    hosts: Sequence[Host]
    python: Version | None = None

    def findings(self, asked: SpecifierSet) -> list[Finding]:
        """Judge the release that a solver would take. An older one that would do is named, and not taken unasked."""
        wheels = self._installable()
        taken = next((each for each in wheels if each.version in asked), None)
        if not taken:
            return []
        findings = list(self._of(taken))
        others = (each for each in wheels if Judgement(tuple(self._of(each))).verdict != "fails")
        other = next(others, None) if Judgement(tuple(findings)).verdict == "fails" else None
        way_out = f" {self.extension.name}=={other.version} would do." if other else ""
        return [replace(each, message=each.message + way_out * (each.severity == "error")) for each in findings]

    def _installable(self) -> list[Prebuilt]:
        """Newest first."""
        glibc = min((host.glibc for host in self.hosts if host.glibc), default=None)
        return [
            wheel
            for wheel in self.extension.wheels
            if wheel.platform in (self.build.platform, ANY_PLATFORM)
            if not wheel.requires or self.build.version in wheel.requires
            if not self.python or wheel.runs_on(self.python)
            if not (glibc and wheel.glibc and glibc < wheel.glibc)
        ]

    def _of(self, wheel: Prebuilt) -> Iterator[Finding]:
        who, cuda = f"{self.extension.name} {wheel.version}", self.build.cuda if wheel.for_cudas else wheel.cuda
        if not cuda:
            return
        rule = self.matrix.library_rules_for(self.extension.name).exact_cuda
        is_exact = bool(rule and wheel.version in rule)
        usable = [each for each in wheel.for_cudas if each == cuda or (each.major == cuda.major and not is_exact)]
        if wheel.for_cudas and not usable:
            has = ", ".join(map(str, wheel.for_cudas))
            yield error("library-missing", f"{who} has no library for CUDA {cuda}, only for {has}.", wheel.file)
            return
        code = GpuCode(wheel.machine_code, wheel.ptx, partial=False, ptx_isa=wheel.ptx_isa)
        for host in self.hosts:
            for gpu in host.gpu_kinds:
                yield from code_on_card(self.matrix, host, gpu, code, cuda, cite=wheel.file, who=who)
