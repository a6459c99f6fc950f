"""Examines an environment by its files, so it works where the import crashes or stalls."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.binaries import Library, Package, inspect_path, package_of
from envbuild.compat.check import identify_installed
from envbuild.compat.findings import Finding, error, unknown
from envbuild.compat.judge import judge, judge_without_card
from envbuild.compat.parts import needs_of
from envbuild.doctor import loader
from envbuild.doctor.fixes import fix_for
from envbuild.doctor.installed import Distribution, Interpreter
from envbuild.doctor.types import Diagnosis, lacking
from envbuild.errors import InputError
from envbuild.host.system import this_system
from envbuild.host.types import Host
from envbuild.matrix.declared import declared_cuda, declared_cudnn
from envbuild.matrix.types import Build, Framework, GpuCode, Matrix
from envbuild.shipped.smoke.probes.libraries import NVIDIA_LIBRARY, UNVERSIONED, file_name, versioned_names
from envbuild.versions import cuda_of_variant, cudnn_of_number

_TOOLKIT = Path("/usr/local/cuda/lib64")
_DRIVER = re.compile(r"libcuda\.so|libnvidia-")


def frameworks_in(interpreter: Interpreter, matrix: Matrix) -> list[Framework]:
    return [each for each in matrix.frameworks.values() if interpreter.distributions.keys() & each.rivals]


def diagnose_environment(interpreter: Interpreter, matrix: Matrix, host: Host, flags: Sequence[str]) -> Diagnosis:
    diagnosis = Diagnosis()
    diagnosis.observe("Python", f"{interpreter.version}, {interpreter.python}")
    for framework in frameworks_in(interpreter, matrix):
        diagnosis += _Examination(interpreter, framework, matrix, host, Diagnosis()).run(flags)
    if not frameworks_in(interpreter, matrix):
        message = f"This Python has none of {', '.join(matrix.frameworks)}. Name another with --env."
        diagnosis.findings.append(lacking(message))
    return diagnosis


@dataclass(frozen=True)
class _Examination:
    interpreter: Interpreter
    framework: Framework
    matrix: Matrix
    host: Host
    diagnosis: Diagnosis

    def run(self, flags: Sequence[str]) -> Diagnosis:
        installed, findings = self.interpreter.distributions, self.diagnosis.findings
        rivals = [installed[name] for name in self.framework.rivals if name in installed]
        own = [installed[name] for name in sorted(self.framework.wheels) if name in installed]
        files = {path for each in own for path in each.libraries}
        for each in self.framework.distributions:
            if each.source == "conda-forge":
                files.update(
                    path for name in (each.name, *each.parts) for path in self.interpreter.conda_libraries(name)
                )
        package = self._read(files)
        build = self._build(rivals, own, package)
        findings += self._two_builds(rivals)
        cudnn = None
        if files:
            main = Path(package.main.path) if package.main else max(files, key=lambda path: path.stat().st_size)
            has_runpath = bool(package.main and package.main.has_runpath)
            cudnn = self._libraries(build, main, has_runpath, {path.name: path for path in files})
            findings += self._judged(build, cudnn)
        else:
            findings.append(unknown(f"No library of {self.framework.title} is where its record of files says."))
        findings += self._other_packages(build)
        self.diagnosis.fix = fix_for(self.matrix, self.framework.name, build, self.host, findings, flags)
        return self.diagnosis

    def _read(self, files: set[Path]) -> Package:
        libraries: list[Library] = []
        # GPU code makes a library large. Some wheels hold hundreds of small ones.
        for path in sorted(files, key=lambda path: -path.stat().st_size)[:12]:
            try:
                libraries += inspect_path(path)[0].libraries
            except InputError as cause:
                self.diagnosis.findings.append(error("damaged-library", cause.message))
        return package_of(libraries, self.framework.name)

    def _build(self, rivals: Sequence[Distribution], own: Sequence[Distribution], package: Package) -> Build:
        paths = (rivals[0].site / name for name in self.framework.version_files)
        text = "\n".join(path.read_text("utf-8", "replace") for path in paths if path.is_file())
        cuda = declared_cuda(text) or next(filter(None, (cuda_of_variant(str(each.version)) for each in rivals)), None)
        release, coverage = Version(rivals[-1].version.base_version), package.coverage
        names = [each.name for each in own]
        build = identify_installed(
            self.matrix, self.framework.name, release, cuda, bool(coverage), self.host.platform, names
        )
        if not coverage:
            self.diagnosis.observe("Build", f"{self.framework.name} {rivals[-1].version}, with no GPU code")
            return replace(build, cuda=None, cudnn=None, code=GpuCode(), evidence="measured", glibc=package.glibc)
        code = GpuCode(coverage.machine, coverage.ptx, partial=False, ptx_isa=coverage.ptx_isa)
        build = replace(
            build, code=code, evidence="measured", glibc=package.glibc, cite=package.main.name if package.main else ""
        )
        build = replace(build, cudnn=build.cudnn or declared_cudnn(text))
        ptx = f"; PTX for {', '.join(map(str, code.ptx))}" if code.ptx else ""
        listed = f"machine code for {', '.join(map(str, code.machine)) or 'no GPU'}{ptx}"
        self.diagnosis.observe("Build", f"{self.framework.name} {rivals[-1].version}, with {listed}")
        self.diagnosis.observe(
            "Build's CUDA", f"{build.cuda or 'not known'}: the one that runs, and must suit the card"
        )
        return build

    def _two_builds(self, rivals: Sequence[Distribution]) -> Iterator[Finding]:
        builds = [build for build in self.framework.builds if build.platform == self.host.platform]
        # One with no rows may be the same files under another name, as tensorflow-gpu is.
        kinds = {
            any(b.cuda for b in rows) for each in rivals if (rows := [b for b in builds if b.package == each.name])
        }
        if len(kinds) > 1 or len({each.version for each in rivals}) > 1:
            names = " and ".join(f"{each.name} {each.version}" for each in rivals)
            yield error("two-builds", f"{names} are both installed, and have overwritten each other's files.")

    def _opened(self, build: Build) -> list[str]:
        """The libraries that it opens by name as it runs."""
        if not (build.cuda and build.cudnn) or build.runtime == "bundled":
            return []
        unversioned = self.framework.opens_unversioned
        if unversioned and build.version in unversioned and build.cuda.major < 12 and os.name != "nt":
            return [file_name(stem) for stem in UNVERSIONED]
        sonames = {str(first): dict(names) for first, names in self.matrix.sonames.items()}
        names = [name for name in versioned_names(sonames, str(build.cuda)) if re.search("cublas|cudart|cufft", name)]
        return [file_name("cudnn", build.cudnn.major), *names]

    def _libraries(self, build: Build, main: Path, has_runpath: bool, own: dict[str, Path]) -> Version | None:
        """Returns the version of the cuDNN that would be loaded."""
        interpreter, opened = self.interpreter, self._opened(build)
        # A framework loads its own files by their paths, and those of NVIDIA's wheels too if it depends on them.
        shipped = own | (interpreter.nvidia_libraries if build.runtime != "supplied" else {})
        # Paddle also tries the toolkit's usual folder.
        shipped |= {name: _TOOLKIT / name for name in opened if name.endswith(".so") and (_TOOLKIT / name).exists()}
        # conda's Python searches its own lib/, but not for a library that has a RUNPATH, as Paddle's has.
        program = Path("/bin/sh") if has_runpath else interpreter.python
        picked = loader.trace(program, main, opened, interpreter.variables)
        cudnn, missing = None, []
        for name, path in picked.items():
            path = path or shipped.get(name)
            if path is None:
                missing += [] if _DRIVER.match(name) else [name]
            elif NVIDIA_LIBRARY.match(name):
                is_cudnn = re.match(r"libcudnn\.so|cudnn64_", name)
                if is_cudnn and (number := loader.cudnn_number(interpreter.python, path, interpreter.variables)):
                    cudnn = cudnn_of_number(number)
                if is_cudnn or re.search("cublas(?!Lt)|cudart", name):
                    self.diagnosis.observe(name, f"{path}{f' ({cudnn})' if is_cudnn and cudnn else ''}")
                self.diagnosis.findings.extend(self._shadowing(name, path, own))
        if missing:
            message = f"{self.framework.title} needs {', '.join(missing)}, which the loader does not find."
            self.diagnosis.findings.append(error("library-missing", message, main.name))
        return cudnn

    def _shadowing(self, name: str, path: Path, files: dict[str, Path]) -> Iterator[Finding]:
        prefix = self.interpreter.prefix
        # The environment may have it only with a version in its name.
        places = (*files.values(), *self.interpreter.nvidia_libraries.values(), *prefix.glob(f"lib/{name}*"))
        own = next((each for each in places if each.name.startswith(name) and each.exists()), None)
        if own and not path.resolve().is_relative_to(prefix) and not own.samefile(path):
            variable = "PATH" if os.name == "nt" else "LD_LIBRARY_PATH"
            message = f"{path} would be loaded in place of the environment's {own}. Look at {variable}."
            yield Finding("library-shadowed", "warning", message)

    def _judged(self, build: Build, cudnn: Version | None) -> Iterator[Finding]:
        installed, matrix = self.interpreter.distributions, self.matrix
        if build.code.machine and not build.cuda:
            yield unknown(f"Which CUDA this build of {self.framework.title} is for is not known.")
            return
        host = replace(self.host, glibc=self.host.glibc or this_system().glibc)
        packages = {name: SpecifierSet(f"=={each.version.public}") for name, each in installed.items()}
        if build.cuda and not host.gpus:
            yield unknown("This is a GPU build, and there is no working GPU here. --gpu judges it for another machine.")
            judgement = judge_without_card(matrix, build, host, cudnn, packages)
        else:
            judgement = judge(matrix, build, host, cudnn, None, packages)
        idle = {issue.message for issue in matrix.issues if issue.packages and not installed.keys() & issue.packages}
        firm = {need.cite for need in self.framework.needs if need.evidence == "vendor"}
        for finding in judgement.findings:
            if finding.code == "dl-sym":
                if not (self.interpreter.prefix / "lib/envbuild/dl_sym.so").exists():
                    yield replace(finding, severity="error")
            elif finding.code == "package-conflict" and finding.source not in firm:
                yield replace(finding, severity="warning")
                yield unknown(
                    "That pairing is known to fail for some, and may work for you; `envbuild smoke --env` tries it."
                )
            elif finding.severity != "info" and finding.message not in idle:
                yield finding

    def _other_packages(self, build: Build) -> Iterator[Finding]:
        installed = self.interpreter.distributions
        for need in needs_of(self.matrix, [build], {name: str(each.version) for name, each in installed.items()}):
            package = next(installed[name] for name in need.packages if name in installed)
            for name, limits in need.bounds.items():
                if name in installed and installed[name].version not in limits:
                    message = f"{package.name} {package.version} needs {name}{limits}, not {installed[name].version}."
                    yield error("package-conflict", message)
            for library in (
                [path for path in package.libraries if path.name.startswith("cv2")][:1] if need.conda else ()
            ):
                picked = loader.trace(self.interpreter.python, library, (), self.interpreter.variables)
                if missing := [name for name, path in picked.items() if path is None]:
                    message = f"{package.name} needs {', '.join(missing)}, which the loader does not find."
                    yield error("library-missing", message, library.name)
