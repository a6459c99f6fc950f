"""Reads a Dockerfile into what its image would hold, going through its install lines as pip and conda would."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from envbuild.compat.blueprint import BaseImage, Blueprint, Wish
from envbuild.errors import InputError
from envbuild.files import read_text
from envbuild.host.types import ARCHITECTURES, OCI_ARCHITECTURES
from envbuild.importing import commands, wheels
from envbuild.importing.dockerfile import filled
from envbuild.importing.environment import add_conda
from envbuild.importing.names import companion_of, framework_of, matches, name_of
from envbuild.importing.pasted import lines_of, plain_lines
from envbuild.importing.requirements import Place, read_requirements
from envbuild.importing.stages import Copy, Run, read_stage
from envbuild.importing.types import Found, Line
from envbuild.matrix.containers import load_containers
from envbuild.matrix.types import Matrix
from envbuild.redaction import redact
from envbuild.versions import normal_name, satisfiable

_PIP = re.compile(
    r"(?:\S+ (?:-\w+ )*-m ?)?(?:(?:\S*/)?(?:uv|poetry run|pipenv run) )?(?:\S*/)?(?:pip[\d.]*|mim)"
    r"(?: -\S+(?: [/\d]\S*)?)* (install|uninstall|sync|config set)(?: |$)"
)
_CONDA = re.compile(r"(?:\S*/)?(?:conda|mamba|micromamba)(?: -\S+)* (install|create) ")
_IN_CONDA = re.compile(r"(?:\S*/)?(?:conda|mamba|micromamba) run(?: (?:-n|--name|-p|--prefix) \S+| -\S+)* ")
_SYSTEM = re.compile(r"(?:apt(?:-get)?|yum|dnf|microdnf|zypper)(?: -\S+)* install ")
_NEW_ENVIRONMENT = re.compile(r"(\S+ -m |\S*uv )(venv|virtualenv)\b|virtualenv\b")
# These install from a list that is not read, or may do anything.
_UNREAD = re.compile(
    r"\S*(conda|mamba) env (create|update)|(\S+ -m )?\S*(poetry|pipenv|pixi|pdm) (install|sync|add)|\S*uv (sync|add)"
    r"|((ba)?sh( -\w+)* )?(?!\S*(?i:conda|forge|cuda))\S+\.sh\b"
    r"|(?!echo|printf).*\b(pip[\d.]*|conda|mamba)\b.* install\b"
    r"|xargs\b.*\bpip|\$\S+ .*\binstall\b|\$\S*(?i:pip|install)"
)
_PIP_INDEXES = ("-i", "--index-url", "--default-index", "--extra-index-url", "--index", "-f", "--find-links")
_PIP_LISTS = ("-r", "--requirement", "--requirements", "-c", "--constraint", "--constraints")
_INDEX_VARIABLES = re.compile(r"(PIP|UV)_((EXTRA_)?INDEX(_URL)?|DEFAULT_INDEX|FIND_LINKS)")
_LEAD = re.compile(r"sudo|-[EH]|env|time|exec|export|then|else|do|if|elif|!|[({]|\S+\)")


@dataclass(frozen=True)
class Dockerfile:
    """A Dockerfile, with the options of `docker build` that decide what it makes."""

    path: Path
    # The values of --build-arg.
    arguments: Mapping[str, str] = field(default_factory=dict)
    stage: str | None = None
    # The folder that COPY takes its files from, where it has been named.
    context: Path | None = None


def read_blueprint(dockerfile: Dockerfile, matrix: Matrix, arch: str) -> Blueprint:
    """Return what a Dockerfile shows of its image for a processor."""
    path = dockerfile.path
    stage = read_stage(
        plain_lines(read_text(path), str(path)),
        dockerfile.arguments,
        OCI_ARCHITECTURES.get(arch, arch),
        dockerfile.stage,
    )
    base = base_image(stage.base.text)
    sources = {copy.source for run in stage.runs for copy in run.copies}
    reader = _Reader(matrix, [dockerfile.context] if dockerfile.context else _contexts(path, sources), base.python)
    if base.family and base.family.package:
        limits = SpecifierSet(f"=={base.release}" if base.release else "")
        own = [base.family.package, *matrix.frameworks[str(framework_of(base.family.package, matrix))].companions]
        reader.wishes |= {name: Wish(name, limits, stage.base.place, origin="base") for name in own[:1]}
        reader.wishes |= {name: Wish(name, SpecifierSet(), stage.base.place, origin="base") for name in own[1:]}
    for run in stage.runs:
        reader.read(run)
    for name, each in reader.wishes.items():
        framework = reader.wishes.get(companion_of(name, matrix) or "")
        if (
            each.origin == "base"
            and framework
            and framework.origin != "base"
            and not (base.release and framework.limits.contains(base.release) and framework.version)
        ):
            reader.doubts.append(
                f"{framework.place} replaces {framework.name}, but not any {name} that the base image has for its own"
            )
    for line in stage.borrowed:
        lender = base_image(line.text)
        if not lender.family or lender.family.package:
            reader.doubt(line, "copies packages from an image that was not read")
        elif lender.python and lender.python != base.python:
            reader.doubt(line, f"copies packages for Python {lender.python}, which the last stage may not have")
    stubs = [each for each in stage.env.get("LD_LIBRARY_PATH", "").split(":") if each.rstrip("/").endswith("/stubs")]
    for run in (run for run in stage.runs if stubs and "libcuda.so.1" in run.line.text):
        reader.doubt(run.line, f"makes a libcuda.so.1, and one in {stubs[0]} is loaded in place of the driver")
    platform = ARCHITECTURES.get(f"{stage.platform}/".split("/")[1])
    return Blueprint(
        base,
        platform,
        stage.env,
        reader.python,
        reader.wishes,
        reader.constraints,
        reader.adds_cuda or any("cuda" in line.text for line in stage.borrowed),
        tuple(dict.fromkeys(reader.doubts)),
        tuple(dict.fromkeys(reader.sources)),
        (path, *sorted(reader.seen)),
    )


def base_image(name: str) -> BaseImage:
    """Return what an image's name and tag say."""
    parts = name.partition("@")[0].lower().split("/")
    glibc = next((each for system, each in load_containers().glibcs.items() if re.search(system, parts[-1])), None)
    for family in load_containers().families:
        # Another team's image may be called python too.
        starts = (
            i for i in range(len(parts)) if i < len(parts) - 1 or not i or re.search(r"[.:]|^library$", parts[i - 1])
        )
        if match := next(filter(None, (family.pattern.fullmatch("/".join(parts[i:])) for i in starts)), None):
            with suppress(InvalidVersion):
                said = {key: Version(text) for key, text in match.groupdict().items() if text and key != "month"}
                month = match.groupdict().get("month")
                cuda, torch = load_containers().months.get(month or "", (said.get("cuda"), None))
                release = torch if month and family.package == "torch" else said.get("release")
                cudnn = said.get("cudnn", family.cudnn)
                return BaseImage(name, family, release, cuda, cudnn, said.get("python"), bool(month), glibc)
    return BaseImage(name, glibc=glibc)


def _contexts(dockerfile: Path, sources: set[str]) -> list[Path]:
    """Of the Dockerfile's folder and those above it in its repository, those that have most of what is copied."""
    folders = list(dockerfile.resolve().parents)
    top = next((place for place, each in enumerate(folders) if (each / ".git").exists()), 1)
    found = {folder: sum(any(_matching(folder, source)) for source in sources) for folder in folders[: top + 1]}
    best = [folder for folder, count in found.items() if count == max(found.values())]
    # `COPY . .` is most often of the whole repository.
    return best[::-1] if {".", "./"} & sources else best


def _copied_to(path: str, copies: Sequence[Copy], context: Path) -> Path | None:
    """Return the file of the build context that has last been put at this path of the image."""
    for copy in reversed(copies):
        top = posixpath.normpath(copy.destination).rstrip("/")
        for source in _matching(context, copy.source):
            if source.is_dir():
                if path.startswith(f"{top}/") and (source / path[len(top) + 1 :]).is_file():
                    return source / path[len(top) + 1 :]
            elif path == f"{top}/{source.name}" or (path == top and not copy.destination.endswith("/")):
                return source
    return None


def _matching(context: Path, source: str) -> Iterator[Path]:
    """As Docker does, take `..` at the top of the context for the top."""
    pattern = posixpath.normpath(f"/{source.lstrip('/')}")[1:]
    with suppress(OSError, ValueError, NotImplementedError):
        yield from sorted(context.glob(pattern)) if pattern else [context]


@dataclass
class _Reader:
    """Goes through the commands, and knows what they have installed so far."""

    matrix: Matrix
    # The folders that the build context may be, the likeliest first.
    contexts: Sequence[Path]
    # None where it is not known.
    python: Version | None
    wishes: dict[str, Wish] = field(default_factory=dict)
    constraints: dict[str, SpecifierSet] = field(default_factory=dict)
    # Those of `pip config set`.
    indexes: list[str] = field(default_factory=list)
    adds_cuda: bool = False
    doubts: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)

    def doubt(self, line: Line, what: str) -> None:
        self.doubts.append(redact(f"{line.place} {what}"))

    def read(self, run: Run, is_conditional: bool = False) -> None:
        variables, depth = dict(run.variables), 0
        # What follows `||` may or may not run, unless it only ends or excuses the command.
        has_fallback = bool(re.search(r"\|\|[\s({]*(?!true|:|exit|echo|false|[\s({])[^|]*\binstall\b", run.line.text))
        for words in commands.split_commands(run.line.text):
            depth += (words[0] in ("if", "case", "for", "while")) - (words[0] in ("fi", "esac", "done"))
            words = [
                part for w in words for part in (filled(w, variables).split() if "$" in w and " " not in w else [w])
            ]
            while words and (_LEAD.fullmatch(words[0]) or re.match(r"\w+=", words[0]) or words[0] == "case"):
                name, equals, value = words[0].partition("=")
                variables |= {name: value} if equals else {}
                words = words[3 if words[0] == "case" else 1 :]
            if words:
                words[0] = words[0].lstrip("(")
                run = replace(run, variables=variables)
                if words[0] == "cd" and words[1:]:
                    run = replace(run, workdir=posixpath.join(run.workdir, words[1]))
                self._command(run, words, is_conditional or depth > 0 or has_fallback)

    def _command(self, run: Run, words: list[str], is_conditional: bool) -> None:
        if wrapper := _IN_CONDA.match(" ".join(words)):
            words = words[len(wrapper[0].split()) :]
        text = " ".join(words)
        versions = set(re.findall(r"python[ =]*(3\.\d+)", text))
        if versions - {str(self.python)} or re.match(r"\S*(conda|mamba|uv|pyenv) (?!pip)", text):
            self.python = None
        before = dict(self.wishes)
        if script := re.match(r"\S*\b(?:ba)?sh(?: -\w+)* -\w*c (.*)", text):
            self.read(replace(run, line=replace(run.line, text=script[1])), is_conditional)
        elif pip := _PIP.match(text):
            self._pip(run, pip[1], words[len(pip[0].split()) :])
        elif conda := _CONDA.match(text):
            self._new_environment(run.line, conda[1] == "create")
            self._conda(run.line, words[len(conda[0].split()) :])
        elif _SYSTEM.match(text):
            self.adds_cuda |= bool(re.search(r" (nvidia-)?(cuda|(lib)?cudnn|libcublas)", text))
        elif _NEW_ENVIRONMENT.match(text):
            self._new_environment(run.line, "--system-site-packages" not in words)
        elif _UNREAD.match(text):
            self.doubt(run.line, f"runs `{' '.join(words[:3])}`, and what that installs was not read")
        elif re.match(r"\S*python\S* \S*setup\.py .*(install|develop)", text):
            self.sources.append(f"setup.py at {run.line.place}")
        changed = (name for name in {*before, *self.wishes} if before.get(name) != self.wishes.get(name))
        if is_conditional and (names := sorted(name for name in changed if framework_of(name, self.matrix))):
            self.doubt(run.line, f"installs or removes {names[0]} only under a condition")

    def _new_environment(self, line: Line, is_empty: bool) -> None:
        if is_empty and (names := [name for name in self.wishes if framework_of(name, self.matrix)]):
            self.doubt(line, f"makes another environment, which lacks the {names[0]} that is there already")

    def _pip(self, run: Run, verb: str, words: list[str]) -> None:
        if verb == "config set":
            self.indexes += words[1:] if re.search(r"index-url|find-links", " ".join(words[:1])) else []
            return
        found, line, found_a_list = Found(), run.line, False
        with_values = (*commands.PIP_VALUES, *_PIP_INDEXES, *_PIP_LISTS, "-e", "--root", "-p", "--exclude-newer")
        for option, value in commands.arguments(words, with_values):
            if option in _PIP_LISTS or (verb == "sync" and not option):
                self._list(run, value, found, is_constraint := option.startswith(("-c", "--c")))
                found_a_list |= not is_constraint
            elif option in _PIP_INDEXES:
                found.add(line, "index", value)
            elif option == "--torch-backend":
                found.add(line, "index", f"torch/{value}")
            elif option in ("", "-e"):
                found.add(line, "wheel", value.rstrip(")"))
        indexes = [*self.indexes, *(each.value for each in found.entries if each.kind in ("index", "links"))]
        indexes += [each for k, v in run.variables.items() if _INDEX_VARIABLES.fullmatch(k) for each in v.split()]
        asked = [
            (e.kind, wish)
            for e in found.entries
            if e.kind in ("wheel", "constraint")
            for wish in self._wish(e.line, e.value)
        ]
        wishes: dict[str, Wish] = {}
        for kind, wish in sorted(asked, key=lambda pair: pair[0] == "constraint"):
            if known := wishes.get(wish.name):
                wishes[wish.name] = replace(known, limits=known.limits & wish.limits, extras=known.extras | wish.extras)
            elif kind == "wheel" or (framework_of(wish.name, self.matrix) and self._needs(wishes, wish.name)):
                wishes[wish.name] = replace(wish, indexes=tuple(indexes))
            elif wish.name not in self.wishes:
                self.constraints[wish.name] = wish.limits
        if verb == "uninstall":
            self.wishes = {name: each for name, each in self.wishes.items() if name not in wishes}
            return
        again = {"--force-reinstall", "--reinstall", "-I", "--ignore-installed"}.intersection(words)
        others = [name for name in self.wishes if framework_of(name, self.matrix) and name not in wishes]
        if again and others and "--no-deps" not in words:
            self.doubt(line, f"has {min(again)}, which installs the newest {others[0]} if a package depends on it")
        # A list may well name them all, and an earlier install has brought them.
        if "--no-deps" in words and not found_a_list:
            for name in (name for name in wishes if framework_of(name, self.matrix) and name not in self.wishes):
                self.doubt(line, f"installs {name} without what it requires")
        afresh = bool(again or {"-U", "--upgrade"}.intersection(words))
        for wish in wishes.values():
            self._install(wish, afresh)
        for wish in () if "--no-deps" in words else wishes.values():
            self._bring_framework(wish, wishes)

    def _needs(self, wishes: Mapping[str, Wish], name: str) -> bool:
        return any(companion_of(each, self.matrix) == name for each in wishes)

    def _install(self, wish: Wish, afresh: bool) -> None:
        """pip leaves a package alone if it is within the limits already."""
        known = self.wishes.get(wish.name)
        is_within = known and (not wish.limits or (known.version and wish.limits.contains(known.version, True)))
        if known and is_within and not afresh and not wish.address:
            self.wishes[wish.name] = replace(known, extras=known.extras | wish.extras)
        else:
            self.wishes[wish.name] = wish

    def _bring_framework(self, wish: Wish, together: Mapping[str, Wish]) -> None:
        """A package that requires one release of its framework makes pip install that one, over any other."""
        extension = self.matrix.extensions.get(wish.name)
        name = extension.framework if extension else None
        if not (extension and name and extension.requires) or self.wishes[wish.name] is not wish:
            return
        releases = [each for each in extension.requires if wish.public_limits.contains(each)]
        if not releases:
            return
        required, known = extension.requires[max(releases)], self.wishes.get(name)
        if name in together:
            if wish.version and known and not known.version:
                self.wishes[name] = replace(known, limits=known.limits & required)
        elif not (known and satisfiable(known.public_limits & required)):
            limits = required if wish.version else SpecifierSet()
            self.wishes[name] = Wish(name, limits, wish.place, indexes=wish.indexes, brought_by=wish.name)

    def _wish(self, line: Line, text: str) -> Iterator[Wish]:
        """Yield the package that a requirement or a wheel's address names, if it names one for Linux."""
        file = re.search(r"([\w.]+)-(\d[^-/]*)-[^/]*\.whl(#.*)?$", unquote(text))
        if "$" in text and not (file and "$" not in file[1] + file[2] and not framework_of(file[1], self.matrix)):
            name = normal_name(re.split(r"[^\w.-]", text)[0])
            if not name or framework_of(name, self.matrix) or name in self.matrix.extensions:
                self.doubt(line, f"installs `{text}`, whose variable has no known value")
            return
        try:
            if file:
                yield Wish(normal_name(file[1]), SpecifierSet(f"=={file[2]}"), line.place, address=text)
                return
            requirement = wheels.parse(text)
        except (ValueError, InvalidSpecifier):
            if text.endswith((".whl", "*")):
                self.doubt(line, f"installs `{text}`, and which wheels those are is not known")
            else:
                self.sources.append(redact(f"`{text}` at {line.place}"))
            return
        marker = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
        if requirement.marker and re.search("python|machine|extra", str(requirement.marker)):
            if framework_of(requirement.name, self.matrix):
                self.doubt(line, f"installs {requirement.name} only under a condition")
        elif requirement.marker and not requirement.marker.evaluate(marker):
            return
        extras = frozenset(requirement.extras)
        yield Wish(requirement.name, requirement.specifier, line.place, extras, address=requirement.url or "")

    def _list(self, run: Run, written: str, found: Found, is_constraint: bool) -> None:
        wanted = posixpath.normpath(posixpath.join(run.workdir, written))
        paths = list(filter(None, (_copied_to(wanted, run.copies, context) for context in self.contexts)))
        if not paths:
            self.doubt(run.line, f"installs from {written}, which was not found among the files that it copies")
            return
        if len({each.read_bytes() for each in paths}) > 1:
            self.doubt(run.line, f"installs from {paths[0]} or {paths[-1]}. The first is judged; --context says which")
        path = paths[0]
        own, place = Found(), Place(self.contexts[0], path.parent, {path.resolve()})
        try:
            lines = [
                replace(each, text=filled(each.text, run.variables)) for each in lines_of(read_text(path), str(path))
            ]
            read_requirements(lines, place, own, "constraint" if is_constraint else "wheel")
        except InputError as error:
            self.doubt(run.line, f"installs from {written}, which cannot be read whole: {error.message.rstrip('.')}")
        self.seen |= place.seen
        found.entries += own.entries
        for remark in own.dropped:
            if re.search(r"\$|^(-r|-c|--requirement|--constraint)", remark.line.text):
                self.doubt(remark.line, f"has `{remark.line.text}`, which was not followed")

    def _conda(self, line: Line, words: Sequence[str]) -> None:
        found = Found()
        with_values = ("-n", "--name", "-p", "--prefix", "-c", "--channel", "--file", "-f", "-r", "--root-prefix")
        for option, value in commands.arguments(words, with_values):
            name = "" if option else re.split(r"[^\w.-]", value)[0]
            self.adds_cuda |= matches(name, self.matrix.importing["nvidia"])
            if option in ("--file", "-f") or (
                not option and "$" in value and (not name or framework_of(name, self.matrix))
            ):
                self.doubt(line, f"has conda install {value}, which was not read")
            elif not option:
                add_conda(line, value, found)
        text = " ".join(each.value for each in found.entries)
        cuda = re.search(r"\b(?:pytorch-cuda|cudatoolkit|cuda-version)=+(\d+)\.(\d+)", text)
        variant = "cpu" if "cpuonly" in text else f"cu{cuda[1]}{cuda[2]}" if cuda else ""
        for entry in found.entries:
            name, pin = name_of(entry, self.matrix), re.search(r"(?<![<>!~=])==?(\d+(\.\d+)*)", entry.value)
            # For conda, =2.1 is any 2.1.x.
            limits = SpecifierSet(f"=={pin[1]}{'.*' * (pin[1].count('.') < 2)}" if pin else "")
            indexes = (f"{name}/{variant}",) if variant else ()
            self._install(Wish(name, limits, line.place, indexes=indexes, origin="conda"), False)
