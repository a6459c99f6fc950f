"""The judge's rules for one package's libraries: their GPU code, what they link to, and their symbols."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.binaries.coverage import package_of
from envbuild.binaries.nvidia import TOOLKIT, cuda_major_of, part_opened_by, product_of
from envbuild.binaries.types import Coverage, Library
from envbuild.codes import SEVERITIES, VERDICTS, Severity
from envbuild.compat import dlls, kernels
from envbuild.compat.dll_search import Dlls, DllSearch
from envbuild.compat.extensions import for_another_release
from envbuild.compat.findings import Finding, Judgement, error, not_judged, unknown
from envbuild.compat.judge import code_on_card, toolkit_and_driver
from envbuild.compat.loading import Lack, Loader
from envbuild.compat.subjects import ObservedBuild
from envbuild.compat.units import Unit, cuda_in_name, picked_by_cuda, units_of
from envbuild.host.types import Host
from envbuild.inventory.types import Component, Inventory
from envbuild.matrix.types import GpuCode, LibraryRules, Matrix
from envbuild.versions import cuda_of_variant

_PYTHON_MODULE = re.compile(r"\.(cpython-[^.]+|abi3)\.so$|\.pyd$")
_FFMPEG = re.compile(r"(lib)?av(codec|format|util)\b")
_MOST_NAMED = 4
_FORMAT_OF_CUDA_12 = 7
# https://github.com/OpenNMT/CTranslate2/issues/1849
_REFUSES_EXECUTABLE_STACKS = Version("2.41")


@dataclass(frozen=True)
class Surroundings:
    """Everything outside a package that its verdict depends on."""

    matrix: Matrix
    inventory: Inventory
    host: Host
    # The frameworks that are installed, by name.
    frameworks: Mapping[str, ObservedBuild]

    @cached_property
    def loader(self) -> Loader:
        """The loader of this inventory."""
        return Loader(self.inventory)

    @cached_property
    def _dlls(self) -> Dlls | None:
        windows = self.inventory.windows
        return Dlls(self.inventory, windows) if windows and self.inventory.whole else None

    def dll_search(self, parts: Sequence[Component], build: ObservedBuild | None = None) -> DllSearch | None:
        """Return the search of one package, or of a framework's `build`. None unless this is a Windows environment."""
        if not self._dlls:
            return None
        first = self._dlls.required_by(part.name for part in parts if part.name)
        if not build:
            first += [
                each for name in self.frameworks for each in self.inventory.parts_of(self.matrix.frameworks[name])
            ]
        # A build that expects CUDA on the machine knows nothing of NVIDIA's wheels.
        with_wheels = not build or build.runtime != "supplied" or self._dlls.windows.has_start_hook
        return DllSearch(self._dlls, [each for part in (*parts, *first) for each in part.libraries], with_wheels)

    @property
    def cuda(self) -> Version | None:
        """The CUDA version of the frameworks."""
        return max((build.cuda for build in self.frameworks.values() if build.cuda), default=None)


def platform_of(library: Library) -> str:
    """Return conda's name for the platform that a library runs on."""
    return Host("windows" if library.format == "pe" else "linux", library.arch).platform


def listed(names: Sequence[str]) -> str:
    """Join a few names, and count the rest."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _in_short(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Of a package's libraries that were compiled against another framework, name the first and count the rest."""
    yield from (each for each in findings if each.code != "abi-mismatch")
    mismatched = [each for each in findings if each.code == "abi-mismatch"]
    if mismatched:
        worst = min(mismatched, key=lambda each: SEVERITIES.index(each.severity))
        more = f" So were {len(mismatched) - 1} more of its libraries." if mismatched[2:] else " So was one more."
        yield replace(worst, message=worst.message + more) if mismatched[1:] else worst


@dataclass(frozen=True)
class PackageJudge:
    """Judges one component. A framework's parts are joined into one, whose main kernels `judge` has ruled on."""

    around: Surroundings
    component: Component
    is_framework: bool = False
    # The libraries that a framework opens by name as it runs.
    opens: Sequence[str] = ()
    # In a whole Windows environment, how the package finds its DLLs.
    search: DllSearch | None = None

    def findings(self) -> Iterator[Finding]:
        """Yield what is wrong with the package, or may be."""
        yield from self._files()
        judged = [self._unit(unit) for unit in self._units]
        yield from _in_short([finding for findings, _ in judged for finding in findings])
        lacks = [item for _, each in judged for item in each.items()]
        lacks += [(lack, dlls.allowing_for_delay(lack, "error")) for lack in self._lacks_of_opened()]
        missing: dict[Lack, Severity] = {}
        for lack, severity in sorted(lacks, key=lambda item: SEVERITIES.index(item[1])):
            missing.setdefault(lack, severity)
        yield from self._missing_libraries(missing)
        yield from self._nvidia_code()
        yield from self._frameworks_built_for()
        yield from self._unbuilt()

    @property
    def _name(self) -> str:
        return self.component.name or "A library that no package lists"

    @cached_property
    def _rules(self) -> LibraryRules:
        return self.around.matrix.library_rules_for(self.component.name)

    @cached_property
    def _libraries(self) -> Sequence[Library]:
        """Some wheels carry their libraries for every system."""
        every = self.component.libraries
        return [each for each in every if platform_of(each) == self.around.host.platform] or every

    @cached_property
    def _units(self) -> Sequence[Unit]:
        return units_of(self._libraries, self._rules, self.is_framework)

    @cached_property
    def _entry_points(self) -> Mapping[str, list[Lack]]:
        """On Windows, the paths of the DLLs through which the package is used, largest first, with what each lacks."""
        if not self.search:
            return {}
        found = dlls.entry_points(self._units, self.component.kind == "wheel")
        return {each.path: self.search.lacks(each) for each in found}

    @cached_property
    def _is_nvidias(self) -> bool:
        """Whether it is one of NVIDIA's libraries, such as NCCL, that most programs never call."""
        products = {product_of(name) for name in (*(each.name for each in self._libraries), *self.component.lost)}
        return (self.component.name or "").startswith("nvidia-") and products.isdisjoint({*TOOLKIT, "cudnn"})

    def _files(self) -> Iterator[Finding]:
        severity: Severity = "warning" if self._is_nvidias else "error"
        if lost := self.component.lost:
            message = f"{self._name} has lost {listed(lost)}, which it had when it was installed."
            yield Finding("library-missing", severity, message, "its record of files")
        if ruined := self.component.ruined:
            message = f"{self._name}'s {listed(ruined)} has changed since it was installed, and cannot be loaded."
            yield Finding("damaged-library", severity, message, "its record of files")
        if self.component.is_editable:
            yield not_judged(f"{self._name} is installed editable, and the libraries in its folder were not judged.")
        # Test suites hold damaged libraries on purpose.
        matters = self.is_framework or self.component.built_for or self._rules.needed or self._rules.gpu_code
        from_nvidia = any(product_of(each.name) for each in self._libraries) or "nvidia-" in self._name
        for sentence in self.component.damaged:
            yield Finding("damaged-library", severity if matters or from_nvidia else "warning", sentence)

    def _unit(self, unit: Unit) -> tuple[list[Finding], dict[Lack, Severity]]:
        """The findings and the missing libraries of the alternative that would be loaded, or else of the best."""
        alternatives: Sequence[Library] = unit.alternatives
        cuda, version = self.around.cuda, self.component.version
        if any(map(cuda_in_name, (each.name for each in alternatives))) and not self.is_framework:
            if self.around.frameworks and not cuda and len(alternatives) > 1:
                return [], {}
            exactly = bool(self._rules.exact_cuda and version and self._rules.exact_cuda.contains(version, True))
            picked = picked_by_cuda(unit, cuda, exactly) if cuda else None
            if picked == []:
                has = ", ".join(map(str, sorted({v for each in alternatives if (v := cuda_in_name(each.name))})))
                message = f"{self._name} has no library for CUDA {cuda}, which the framework uses; only for {has}."
                return [Finding("library-missing", "error" if unit.role == "needed" else "warning", message)], {}
            alternatives = picked or alternatives
        judged = [(list(self._library(each, unit)), self._missing(each, unit)) for each in reversed(alternatives)]

        def badness(result: tuple[list[Finding], dict[Lack, Severity]]) -> tuple[int, int]:
            verdict = "fails" if "error" in result[1].values() else Judgement(tuple(result[0])).verdict
            return VERDICTS.index(verdict), sum(each.severity != "info" for each in result[0]) + len(result[1])

        return min(judged, key=badness)

    def _is_extension(self, library: Library) -> bool:
        frameworks = (self.around.matrix.frameworks[name] for name in self.around.frameworks)
        return not self.is_framework and any(each.is_linked_by(library.needed) for each in frameworks)

    def _library(self, library: Library, unit: Unit) -> Iterator[Finding]:
        who = f"{self.component.name}'s {library.name}" if self.component.name else library.name
        if symbols := self.component.undefined.get(library.path):
            against = " and ".join(f"{name} {self.around.frameworks[name].version}" for name in self._linked)
            message = (
                f"{who} was compiled against another build than this {against}, "
                f"which lacks {len(symbols)} of the symbols that it uses, such as {min(symbols, key=len)}."
            )
            yield Finding("abi-mismatch", "warning" if unit.role == "optional" else "error", message, library.path)
        yield from self._executable_stack(library, unit)
        if not (library.coverage and self.around.host.gpus):
            return
        if unit.role != "needed":
            yield from self._fast_path(who, library.coverage, library)
        elif not self.is_framework:
            yield from self._kernels(who, library)

    def _executable_stack(self, library: Library, unit: Unit) -> Iterator[Finding]:
        glibc = self.around.host.glibc
        if not glibc or glibc < _REFUSES_EXECUTABLE_STACKS:
            return
        loaded = self.around.loader.loaded_with(library, self._libraries) if unit.role == "needed" else [library]
        for each in (each for each in loaded if each.executable_stack):
            message = f"{self._name}'s {each.name} asks for an executable stack, so glibc {glibc} refuses to load it."
            yield Finding("glibc-too-new", "error" if unit.role == "needed" else "warning", message, each.path)

    @property
    def _linked(self) -> list[str]:
        return [name for name in self.component.built_for if name in self.around.frameworks]

    def _cuda_shown(self, library: Library) -> Version | None:
        """The lowest CUDA that its name, its package's name or version, or what it links to, says that it is for."""
        name, version = self.component.name or "", self.component.version or ""
        major = re.search(r"-cu(?:da)?(1\d)x?$", name)
        majors = [cuda_major_of(each) for each in library.needed]
        signs = [cuda_in_name(library.name), cuda_in_name(name), cuda_of_variant(version), *majors]
        return max(filter(None, (*signs, major and Version(f"{major[1]}.0"))), default=None)

    def _kernels(self, who: str, library: Library) -> Iterator[Finding]:
        matrix, host, code = self.around.matrix, self.around.host, GpuCode.measured(library.coverage)
        if platform_of(library) != host.platform:
            yield error("wrong-platform", f"{who} is built for {platform_of(library)}, not {host.platform}.")
        if library.glibc and host.glibc and host.glibc < library.glibc:
            yield error("glibc-too-old", f"{who} needs glibc {library.glibc}; the machine has {host.glibc}.")
        shown = self._cuda_shown(library)
        lowest, highest = kernels.toolkits_that_make(code, matrix)
        if (machine_format := library.groups[0].machine_format) > _FORMAT_OF_CUDA_12:
            lowest = max(lowest, Version("13.0"))
        elif machine_format:
            highest = min(highest, Version("12.0"))
        cuda = max(lowest, shown or lowest)
        for gpu in host.gpu_kinds:
            yield from code_on_card(matrix, host, gpu, code, cuda, who=who, cite=library.path)
        for finding in toolkit_and_driver(matrix, cuda, host, notes=False):
            yield replace(finding, message=f"{who}: {finding.message}")
        is_shown = shown or code.ptx_isa or self._is_extension(library)
        if not is_shown and host.driver_cuda and cuda.major <= host.driver_cuda.major < highest.major:
            major = host.driver_cuda.major
            yield unknown(f"{who} does not show which CUDA built it, and one after {major} needs a newer driver.")

    def _fast_path(
        self, who: str, coverage: Coverage, library: Library, severity: Severity = "warning"
    ) -> Iterator[Finding]:
        """For code that is called only for some features, where compiling PTX first is no trouble."""
        matrix, code = self.around.matrix, GpuCode.measured(coverage)
        arm, cuda = platform_of(library) == "linux-aarch64", self.around.cuda
        for gpu in self.around.host.gpu_kinds:
            if not kernels.code_runs(code, gpu.capability, matrix, cuda, arm):
                has = ", ".join(map(str, code.machine or code.ptx or ()))
                effect = " What uses it will fail or take a slower way; the rest works." * (severity != "error")
                message = f"{who} has no code for the {gpu}, only for {has}.{effect}"
                yield Finding("no-kernel-image", severity, message, library.path)

    def _nvidia_code(self) -> Iterator[Finding]:
        """Every framework needs cuBLAS. cuDNN has rules of its own, and profilers are no part of a training."""
        by_product: dict[str, list[Library]] = {}
        for library in self._libraries:
            if library.coverage and (product := product_of(library.soname or library.path)):
                by_product.setdefault(product, []).append(library)
        alone = len(self.around.inventory.components) == 1 and len(by_product) == 1 and not self.around.frameworks
        for product, libraries in by_product.items():
            package = package_of(libraries)
            assert package.main
            who = f"{self.component.name}'s {package.main.name}" if self.component.name else package.main.name
            if (
                alone
                and self.around.host.gpus
                and not any(each.coverage for each in set(self._libraries) - set(libraries))
            ):
                yield from self._kernels(who, replace(package.main, coverage=package.coverage))
            elif product not in ("cupti", "checkpoint") and not (product == "cudnn" and self.around.cuda):
                severity: Severity = "error" if product == "cublas" else "warning"
                yield from self._fast_path(who, package.coverage, package.main, severity)

    def _lacks_of_opened(self) -> list[Lack]:
        """What is not found of the libraries that a framework opens by name, or that the real loader was asked for."""
        if self.search:
            return self.search.lacks_of_opened(self.opens)
        opened = filter(self.around.loader.is_missing, self.opens if self.around.inventory.whole else ())
        return list(map(Lack, (*opened, *self.component.not_found)))

    def _lacks(self, library: Library) -> list[Lack]:
        if self.search:
            return self.search.lacks(library)
        loader = self.around.loader
        # A wheel may carry a copy of cuDNN's front, and count on the environment for the rest.
        carried = () if self.is_framework else loader.loaded_with(library, self._libraries)
        opened = filter(None, (part_opened_by(each.name) for each in carried))
        return list(map(Lack, filter(loader.is_missing, (*loader.needs(library, self._libraries), *opened))))

    def _missing(self, library: Library, unit: Unit) -> dict[Lack, Severity]:
        """How much each library matters that this one needs and that is nowhere."""
        around = self.around
        is_extension, is_entry = self._is_extension(library), library.path in self._entry_points
        matters = unit.role == "needed" or is_extension or is_entry or self._touches_cuda(library)
        if not (around.inventory.whole and matters):
            return {}
        # Without a GPU, nobody calls the GPU half of a package. An extension of the framework is loaded all the same.
        is_used = bool(around.host.gpus or around.cuda) or is_extension or self.is_framework or not library.coverage
        is_loaded = is_extension or (_PYTHON_MODULE.search(library.name) and (around.host.gpus or around.cuda))
        knows_system = library.format == "elf" and around.inventory.system_libraries is not None
        found: dict[Lack, Severity] = {}
        for lack in self._lacks(library):
            name, product = lack.name, product_of(lack.name)
            of_framework = any(around.matrix.frameworks[each].is_linked_by([name]) for each in around.frameworks)
            if unit.role == "needed" and (product or of_framework or knows_system or self.search):
                found[lack] = "error" if is_used else "warning"
            elif product in TOOLKIT or of_framework:
                found[lack] = "error" if is_loaded and unit.role != "optional" else "warning"
            elif any(each.is_linked_by([name]) for each in around.matrix.frameworks.values()):
                # Some packages carry a binding for each framework.
                found[lack] = "warning"
            elif product:
                found[lack] = "info"
            elif is_entry:
                found[lack] = self._weight_for_entry_point(library, lack)
        return {lack: dlls.allowing_for_delay(lack, severity) for lack, severity in found.items()}

    def _weight_for_entry_point(self, library: Library, lack: Lack) -> Severity:
        """Many packages have a module for a library that few users have, and work without it."""
        is_largest = library.path == next(iter(self._entry_points))
        stops_all = all(lack in lacks for lacks in self._entry_points.values())
        if dlls.is_module(library) and (stops_all or (is_largest and self.is_framework)):
            return "error"
        return "warning" if is_largest else "info"

    def _touches_cuda(self, library: Library) -> bool:
        return not self._is_nvidias and (bool(library.coverage) or any(map(product_of, library.needed)))

    def _missing_libraries(self, lacks: Mapping[Lack, Severity]) -> Iterator[Finding]:
        missing = {lack.name: severity for lack, severity in lacks.items()}
        for lack in sorted(lacks, key=lambda lack: lack.name):
            if self.search and (finding := dlls.explanation(self._name, lack, lacks[lack], self.search.knows_machine)):
                del missing[lack.name]
                yield finding
        sentences: dict[Severity, str] = {
            "error": "{} needs {}, which neither the environment nor the system has.",
            "warning": "Parts of {} need {}, which neither the environment nor the system has.",
            "info": "Some features of {} need {}, which the environment does not have.",
        }
        for severity, sentence in sentences.items():
            if names := sorted(name for name in missing if missing[name] == severity):
                wanted, cuda = max(filter(None, map(cuda_major_of, names)), default=None), self.around.cuda
                other = wanted and cuda and wanted.major != cuda.major
                why = f" It is built for CUDA {wanted.major}, and the framework for {cuda}." if wanted and other else ""
                why += " The libav files come with FFmpeg." if len(list(filter(_FFMPEG.match, names))) > 1 else ""
                yield Finding("library-missing", severity, sentence.format(self._name, ", ".join(names)) + why)
        if not self.around.inventory.whole and self.around.host.gpus:
            needed, frameworks = package_of(self._libraries).needed, self.around.matrix.frameworks.values()
            needed += tuple(filter(None, (part_opened_by(each.name) for each in self._libraries)))
            outside = [name for name in needed if product_of(name) or any(f.is_linked_by([name]) for f in frameworks)]
            if outside := list(filter(self.around.loader.is_missing, outside)):
                whom = f" for {self.component.name}" if self.component.name else ""
                yield not_judged(f"Whether its environment has {listed(outside)}{whom} was not judged.")

    def _frameworks_built_for(self) -> Iterator[Finding]:
        """Linking proves nothing: the layout of a C++ class can change while every symbol stays."""
        for name in self._linked:
            releases, installed = self.component.built_for[name], self.around.frameworks[name].version
            is_optional = self._rules.all_optional
            extension, release = self.around.matrix.extensions.get(self.component.name or ""), self.component.release
            fact = extension.built_for(release) if extension and release and self.component.is_published else None
            if not SpecifierSet(releases).contains(installed, prereleases=True):
                message = f"{self._name} {self.component.version} is compiled for {name}{releases}, not {installed}."
                yield Finding("abi-mismatch", "warning" if is_optional else "error", message, "its metadata")
            elif extension and extension.framework == name and release and fact and fact.built_for:
                if installed not in fact.built_for:
                    yield for_another_release(extension, release, fact, is_optional)
            elif not (releases or self.component.undefined or is_optional):
                yield not_judged(f"{self._name} links against this {name}, but does not say which release it is for.")

    def _unbuilt(self) -> Iterator[Finding]:
        units = self._units
        has_code = any(library.coverage for unit in units for library in unit.alternatives)
        is_meant_to = self.component.expects_gpu_code or (self._rules.gpu_code and units)
        if left_out := self.component.left_out:
            # Without CUDA, such a module is most often a speed-up beside Python code that does the same.
            message = f"{self._name} lacks {left_out}: its setup.py has gone on after that failed to compile."
            yield Finding("library-missing", "error" if self.component.expects_gpu_code else "warning", message)
        elif is_meant_to and not has_code and self.around.cuda and self.around.host.gpus:
            yield error("cpu-build", f"{self._name} was built without its GPU code, so its operators fail on the GPU.")
