"""envbuild.yaml: what is wanted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.codes import Doubt
from envbuild.compat.request import Request, Wanted, parse_allow, parse_cuda, parse_python, parse_wanted
from envbuild.compat.ties import Tie, tie_of_file, tie_of_version
from envbuild.document import Fields, Node, boolean
from envbuild.host import describe
from envbuild.host.cards import find_gpu, find_instance, implied_arch
from envbuild.host.describe import Description
from envbuild.matrix.cells import source
from envbuild.matrix.types import Matrix, Source
from envbuild.project import values
from envbuild.project.image import ImageSpec, read_image_spec
from envbuild.project.origins import Origin, parse_origin
from envbuild.versions import Driver


@dataclass(frozen=True)
class Spec:
    """The content of envbuild.yaml, with a field for each key."""

    frameworks: tuple[Wanted, ...] = ()
    python: Version | None = None
    cuda: Version | None = None
    sources: tuple[Source, ...] = ()
    allow: tuple[Doubt, ...] = ()
    packages: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    apt: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    targets: Mapping[str, Description] = field(default_factory=dict)
    # Where the images of the targets go.
    registry: str | None = None
    # Packages whose errors are only warnings, by normalized name.
    accept: tuple[str, ...] = ()
    # Whether the environment has compilers. None: those that its packages need as they run.
    toolchain: bool | None = None
    # By a package's normalized name, the variables for its build from source.
    build: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # The last day from which packages are taken.
    exclude_newer: date | None = None
    # Limits on packages, which hold if something else brings them in.
    constraints: tuple[str, ...] = ()
    # Requirements that replace whatever any package asks of the same name.
    overrides: tuple[str, ...] = ()
    # The project's scripts whose imports the smoke test tries, by their paths from its folder.
    programs: tuple[str, ...] = ()
    image: ImageSpec = field(default_factory=ImageSpec)

    @property
    def requirements(self) -> tuple[str, ...]:
        """Return the packages that come from an index or an address."""
        return tuple(text for text in self.packages if not parse_origin(text))

    @property
    def overridden(self) -> tuple[str, ...]:
        """Return `requirements`, less the versions of each package that an override gives others for."""
        replaced = _versions(self.overrides)

        def freed(text: str) -> str:
            requirement = values.parse_requirement(text)
            requirement.specifier = SpecifierSet()
            return str(requirement)

        return tuple(freed(text) if values.package_name(text) in replaced else text for text in self.requirements)

    @property
    def origins(self) -> tuple[Origin, ...]:
        """Return the packages that come from git or from a path."""
        return tuple(filter(None, map(parse_origin, self.packages)))

    @cached_property
    def request(self) -> Request:
        """Return what the choice of a build depends on."""
        packages: dict[str, SpecifierSet] = {}
        unforeseen = set(self.accept)
        constraints, overrides = _versions(self.constraints), _versions(self.overrides)
        for text in self.overridden:
            name, requirement = values.package_name(text), values.parse_requirement(text)
            # Whether a marker holds depends on the Python, which is not chosen yet.
            limits = SpecifierSet() if requirement.marker else requirement.specifier
            limits &= constraints.get(name, SpecifierSet()) & overrides.get(name, SpecifierSet())
            packages[name] = packages.get(name, SpecifierSet()) & limits
            unforeseen.update([name] if requirement.marker or requirement.url else [])
        # Another index may have its own build of any package. Which file it will be shows only when it is locked.
        published = {name: packages[name] for name in packages.keys() - unforeseen if not self.indexes}
        ties = tuple(tie for tie in map(_tie, self.packages) if tie and tie.name not in self.accept)
        request = Request(self.frameworks, self.python, self.cuda, self.sources, self.allow, packages, published, ties)
        request = replace(request, constraints=constraints, overrides=overrides, exclude_newer=self.exclude_newer)
        return replace(request, keeps_nvcc=bool(self.toolchain))


def _versions(limits: Iterable[str]) -> dict[str, SpecifierSet]:
    """Return the versions that these entries allow on every system, for each package that they give any for."""
    found: dict[str, SpecifierSet] = {}
    for text in limits:
        name, requirement = values.package_name(text), values.parse_requirement(text)
        if requirement.specifier and not requirement.marker:
            found[name] = found.get(name, SpecifierSet()) & requirement.specifier
    return found


def _tie(package: str) -> Tie | None:
    """Return what an entry of `packages` shows it to be built for. One with a marker may not be installed at all."""
    if origin := parse_origin(package):
        return tie_of_file(origin.place)
    requirement = values.parse_requirement(package)
    if requirement.marker or requirement.url:
        return None if requirement.marker else tie_of_file(requirement.url or "")
    pins = [each.version for each in requirement.specifier if each.operator in ("==", "===")]
    return tie_of_version(values.package_name(package), pins)


def read_spec(node: Node, matrix: Matrix) -> Spec:
    """Check a parsed envbuild.yaml and return its content. An error names its line."""
    row = node.fields([key.name for key in fields(Spec)])
    row = Fields(node, {key: mend_ranges(value) for key, value in row.found.items()})
    frameworks = row.each("frameworks", lambda text: parse_wanted(text, matrix))
    for index, wanted in enumerate(frameworks):
        if any(wanted.name == earlier.name for earlier in frameworks[:index]):
            raise row.items("frameworks")[index].error(f"{wanted.name} is listed twice")
    return Spec(
        frameworks=frameworks,
        python=row.optional("python", parse_python),
        cuda=row.optional("cuda", parse_cuda),
        sources=row.each("sources", source),
        allow=row.each("allow", parse_allow),
        packages=row.each("packages", lambda text: _package(text, matrix)),
        conda=row.each("conda", lambda text: values.conda_package(text, matrix)),
        apt=row.each("apt", values.apt_package),
        indexes=row.each("indexes", values.web_address),
        env=_variables(row),
        targets={key.parse(values.target_name): _target(value, matrix) for key, value in row.pairs("targets")},
        registry=row.optional("registry", values.repository),
        accept=tuple(dict.fromkeys(row.each("accept", values.bare_name))),
        toolchain=row.optional("toolchain", boolean),
        build={name.parse(values.bare_name): _variables(each.fields(("env",))) for name, each in row.pairs("build")},
        exclude_newer=row.optional("exclude_newer", values.day),
        constraints=row.each("constraints", values.limit),
        overrides=row.each("overrides", values.limit),
        programs=tuple(dict.fromkeys(row.each("programs", values.script))),
        image=read_image_spec(row["image"]) if "image" in row else ImageSpec(),
    )


def _variables(row: Fields) -> dict[str, str]:
    return {key.parse(values.variable_name): value.parse(values.one_line) for key, value in row.pairs("env")}


def _package(text: str, matrix: Matrix) -> str:
    origin = parse_origin(checked := values.package(text, matrix))
    if origin and origin.is_absolute:
        raise ValueError(f"{origin.place} would be wrong on another machine; give the path from this file's folder")
    return checked


def mend_ranges(node: Node) -> Node:
    """Join the two items that YAML sees in [numpy>=1.24,<2], where the user meant one."""
    import yaml

    if not node.is_list:
        return node
    items: list[yaml.Node] = []
    for item in node.raw.value:
        if items and all(isinstance(i.value, str) for i in (items[-1], item)) and item.value.startswith("<"):
            first = items.pop()
            item = yaml.ScalarNode(first.tag, f"{first.value},{item.value}", first.start_mark, item.end_mark)
        items.append(item)
    return replace(node, raw=yaml.SequenceNode(node.raw.tag, items, node.raw.start_mark, node.raw.end_mark))


def _instance(text: str, matrix: Matrix) -> str:
    if not find_instance(text, matrix):
        clouds = ", ".join(dict.fromkeys(each.cloud for each in matrix.instances))
        raise ValueError(f"'{text}' is not a known instance type with a GPU ({clouds}). Name its card under 'gpu'")
    return text


def _target(node: Node, matrix: Matrix) -> Description:
    if node.is_mapping or node.is_null:
        row = node.fields(("gpu", "instance", "host", "driver", "driver_cuda", "os", "arch", "glibc", "cpu"))
    elif [item.text().lower() for item in node.items()] == ["cpu"]:
        return Description(os="linux", arch="x86_64", cpu=True)
    else:
        # A lone value is a file, an instance type or a card.
        is_file = any(item.text().lower().endswith(".json") for item in node.items())
        row = Fields(node, {"host" if is_file else "gpu": node})
    names = [*row.each("instance", lambda text: _instance(text, matrix)), *row.each("gpu", str)]
    gpus = tuple(gpu for key in ("instance", "gpu") for gpu in row.each(key, lambda text: find_gpu(text, matrix)))
    arch = implied_arch(names, matrix) or (None if "host" in row else "x86_64")
    file = row.optional("host", lambda text: Path(node.file).parent / text.replace("\\", "/"))
    description = Description(
        gpus=gpus,
        driver=row.optional("driver", Driver.parse),
        driver_cuda=row.optional("driver_cuda", describe.parse_driver_cuda),
        # A target means the same on every machine that reads the file.
        os=row.optional("os", describe.parse_os) or (None if file else "linux"),
        arch=row.optional("arch", describe.parse_arch) or arch,
        glibc=row.optional("glibc", describe.parse_glibc),
        cpu=bool(row.optional("cpu", boolean)),
        file=file,
    )
    if (description.cpu == bool(description.gpus) and not file) or (
        description.cpu and (description.driver or description.driver_cuda)
    ):
        cause = "needs either 'gpu' or 'instance', with an optional driver, or 'host' with a file, or 'cpu: true'"
        raise node.error(f"target {node.name} {cause}")
    return description
