"""Install commands for pip, conda and apt, as they stand in a Dockerfile, a README or a script. None is run."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild.importing.environment import add_channel, add_conda
from envbuild.importing.requirements import Place, add_package, include
from envbuild.importing.types import Found, Line
from envbuild.redaction import redact

_PYTHON = r"(?:\S*/)?(?:python[\d.]*|py)(?:\.exe)?"
_PIP = re.compile(rf"(?:(?:{_PYTHON} -m |uv )?(?:\S*/)?pip[\d.]*|mim)(?: -\S+)* install ", re.IGNORECASE)
_CONDA = re.compile(r"(?:\S*/)?(?:conda|mamba|micromamba) (?:install|create) ", re.IGNORECASE)
_APT = re.compile(r"apt(?:-get)?(?: -\S+)* install ", re.IGNORECASE)
_SETUP = re.compile(rf"{_PYTHON} (\S*?)setup\.py .*\b(install|develop|build_ext)\b", re.IGNORECASE)
_SYNC = re.compile(r"(?:conda|mamba|micromamba) env (?:create|update)|(?:poetry|pipenv|pixi|pdm) install|uv sync", re.I)
_LEAD = re.compile(r"sudo|-[EH]|env|time|\w+=.*|\$|[!%>]|\([\w-]+\)")
# The options of pip and uv that take a value which says nothing of what is installed.
PIP_VALUES = re.findall(
    r"\S+",
    "--trusted-host --timeout --default-timeout --retries --proxy --cache-dir --prefix --target -t --no-binary "
    "--only-binary --config-settings -C --global-option --build-option --install-option --upgrade-strategy "
    "--progress-bar --root-user-action --python --torch-backend --index-strategy --use-feature --use-deprecated "
    "--cert",
)
_PIP_FILES = {"-r": "wheel", "--requirement": "wheel", "-c": "constraint", "--constraint": "constraint"}
_PIP_INDEXES = ("-i", "--index-url", "--extra-index-url")
_OTHER_HARDWARE = re.compile(r"rocm|/xpu|/npu|/dcu|/mlu|/gcu|ascend", re.IGNORECASE)


@dataclass
class Script:
    """Reads the commands of one script, in order."""

    place: Place
    found: Found
    # Whether a command has installed the repository, or one of its own lists of packages.
    installs_repository: bool = False
    # Where the last `cd` has led, if that is inside the repository.
    folder: Path | None = None

    def read(self, line: Line) -> list[str]:
        """Add what a line installs to `found`, and return the names of its other programs."""
        others, conditions = [], 0
        for words in split_commands(line.text):
            conditions += (words[0] in ("if", "case", "for")) - (words[0] in ("fi", "esac", "done"))
            while words and (_LEAD.fullmatch(words[0]) or words[0] in ("then", "else", "do", "(")):
                words = words[1:]
            if not words:
                continue
            words[0] = words[0].lstrip("!%(") or words[0]
            with self.found.marking(spare="it is installed only under a condition" * (conditions > 0)):
                if not self._command(replace(line, text=" ".join(words)), words):
                    others.append(words[0])
        return others

    def _command(self, line: Line, words: list[str]) -> bool:
        if python := re.match(r"(?:\S*/)?python(3\.\d+) -m (?:venv|virtualenv) ", line.text):
            self.found.add(line, "python", f"=={python[1]}.*")
            return True
        for pattern, reader in ((_PIP, self._pip), (_CONDA, self._conda), (_APT, self._apt)):
            if start := pattern.match(line.text):
                reader(line, words[len(start[0].split()) :])
                return True
        if setup := _SETUP.match(line.text):
            self._folder(line, setup[1] or ".", setup[2].lower() != "install")
        elif _SYNC.match(line.text):
            self.installs_repository = True
            if any(re.match(r"(--(all-)?extras?|-E)\b", word) for word in words):
                self.found.drop(line, "extras are taken on request: `--extra NAME`")
        elif words[0] == "cd" and len(words) == 2:
            self.folder = self._find(words[1])
        else:
            return False
        return True

    def _find(self, written: str) -> Path | None:
        """Return a path in the repository. It may be written from above, as /app/tool/requirements.txt is."""
        top = self.place.folder.resolve()
        parts = [part for part in written.replace("\\", "/").split("/") if part]
        places = [(self.folder or top).joinpath(*parts), *(top.joinpath(*parts[i:]) for i in range(len(parts)))]
        found = (each.resolve() for each in places if "$" not in each.name and _exists(each))
        return next((each for each in found if each.is_relative_to(top)), None)

    def _pip(self, line: Line, words: Sequence[str]) -> None:
        if any("://" in word and _OTHER_HARDWARE.search(word) for word in words):
            self.found.drop(line, "it is for other hardware")
            return
        for option, value in arguments(words, (*PIP_VALUES, *_PIP_FILES, *_PIP_INDEXES, "-f", "--find-links", "-e")):
            item = replace(line, text=f"{option} {value}".strip())
            if option in PIP_VALUES:
                continue
            if "$" in value:
                self.found.drop(item, "it holds a variable whose value is not known")
            elif option in _PIP_FILES:
                self._list(item, value, _PIP_FILES[option] == "constraint")
            elif option in (*_PIP_INDEXES, "-f", "--find-links"):
                self.found.add(item, "index" if option in _PIP_INDEXES else "links", value)
            elif "://" in value or not (option or re.match(r"\.|[\w.-]*[/\\]", value)) or value.endswith(".whl"):
                add_package(item, value, self.place, self.found)
            else:
                self._folder(item, value, bool(option))

    def _list(self, line: Line, written: str, is_constraint: bool) -> None:
        if (path := self._find(written)) and path.is_file():
            self.installs_repository |= path.parent == self.place.folder.resolve() or "requirements" in path.parent.name
            name = path.relative_to(self.place.folder.resolve()).as_posix()
            include(line, name, self.place, self.found, "constraint" if is_constraint else "wheel")
        else:
            self.found.drop(line, "that file is not in the repository")

    def _folder(self, line: Line, written: str, is_editable: bool) -> None:
        name, bracket, extras = written.partition("[")
        path, top = self._find(name), self.place.folder.resolve()
        if path and path != top and _is_meant_as_package(path):
            inside = f"./{path.relative_to(top).as_posix()}{bracket}{extras}"
            add_package(line, f"-e {inside}" if is_editable else inside, self.place, self.found)
        elif path == top or path or "/" not in name.strip("/"):
            # From above, the repository has the name that it was cloned under.
            self.installs_repository = True
            if extras:
                self.found.drop(line, f"extras are taken on request: `--extra {extras.rstrip(']').split(',')[0]}`")
        else:
            self.found.drop(line, "that folder is not in the repository")

    def _conda(self, line: Line, words: Sequence[str]) -> None:
        for option, value in arguments(words, ("-n", "--name", "-p", "--prefix", "-c", "--channel", "--file", "-f")):
            item = replace(line, text=f"{option} {value}".strip())
            if option in ("-c", "--channel"):
                add_channel(item, value, self.found)
            elif option in ("--file", "-f"):
                self.installs_repository = True
                self.found.drop(item, "a list that a command names for conda is read only with `--from`")
            elif not option:
                add_conda(item, value, self.found)

    def _apt(self, line: Line, words: Sequence[str]) -> None:
        for option, value in arguments(words, ("-o", "-t")):
            if not option:
                self.found.add(replace(line, text=value), "apt", value)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        # Prose can be too long for a file's name.
        return False


def _is_meant_as_package(folder: Path) -> bool:
    """An empty folder is a submodule that is not checked out."""
    names = {each.name for each in folder.iterdir()} if folder.is_dir() else {"setup.py"}
    return not names or bool(names & {"setup.py", "pyproject.toml"})


def installs(text: str) -> bool:
    """Tell whether a line holds an install command."""
    return any(pattern.search(" ".join(text.split())) for pattern in (_PIP, _CONDA, _APT, _SETUP, _SYNC))


def split_commands(text: str) -> Iterator[list[str]]:
    """Yield the words of each command in a line. An unquoted `numpy>=1.20` stays whole, as its writer meant."""
    text = re.sub(r"\$\([^()]*\)|`[^`]*`", "$_", text)
    spaced = re.sub(r"""("[^"]*"|'[^']*')|&&|\|\|?|;""", lambda match: match[1] or " ; ", text)
    try:
        words = shlex.split(re.sub(r"(^|\s)#.*", "", spaced).replace("\\", "/"))
    except ValueError:
        words = redact(spaced).split()
    command: list[str] = []
    for word in [*words, ";"]:
        if word != ";":
            command.append(word)
        elif command:
            end = next((i for i, each in enumerate(command) if i and re.match(r"\d?>(?!=)|&>", each)), len(command))
            yield command[:end]
            command = []


def arguments(words: Sequence[str], with_values: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each option that has a value, and each other word with an empty option. Switches are passed over."""
    rest = iter(words)
    for word in rest:
        option, equals, value = word.replace("--editable", "-e").partition("=")
        if not word.startswith("-"):
            yield "", word
        elif option in with_values:
            yield option, value if equals else next(rest, "")
        elif not word.startswith("--") and (last := f"-{word[-1]}") in with_values and word[1:].isalpha():
            # As in -qr and -ve.
            yield last, next(rest, "")
