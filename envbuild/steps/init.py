"""`init`: a new envbuild.yaml."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from envbuild.errors import InputError
from envbuild.files import write_atomically
from envbuild.importing.convert import convert
from envbuild.importing.gather import gather
from envbuild.importing.history import date_by_git
from envbuild.importing.repository import OTHER_LIST
from envbuild.importing.types import Found, Remark, flag_for
from envbuild.matrix.load import load_matrix
from envbuild.matrix.types import Matrix
from envbuild.progress import Progress
from envbuild.project.edit import merged, new_text
from envbuild.project.folder import SPEC_FILE, placed
from envbuild.project.spec import Spec
from envbuild.redaction import redact

# Where a list was found, these say nothing of when it was written.
_UNDATED = re.compile(r"(?i)(readme|install).*|(?!setup\.py$).*\.py|\.gitmodules")


@dataclass(frozen=True)
class NewProject:
    """An envbuild.yaml that has been written, and what became of the files that it was made from."""

    path: Path
    spec: Spec
    warnings: list[str]
    # None where it was made from the arguments alone.
    found: Found | None

    @property
    def remarks(self) -> dict[str, list[Remark]]:
        """The lines that were `taken`, `dropped` and `changed`, each in the files' order."""
        found = self.found or Found()
        return {
            kind: sorted(dict.fromkeys(remarks), key=lambda remark: (remark.line.file, remark.line.number))
            for kind, remarks in (("taken", found.taken), ("dropped", found.dropped), ("changed", found.changed))
        }

    def report(self) -> list[str]:
        """Return lines that say what was taken from where, what was left and why, and what has been written."""
        lines = []
        for title, remarks in self.remarks.items():
            if remarks:
                lines += [f"{title.capitalize()}:", *self._rows(remarks, is_taken=title == "taken")]
        if self.found and self.found.written and self.found.written[0] == self.spec.exclude_newer:
            lines.append(f"Packages are taken as of {self.spec.exclude_newer}, {self.found.written[1]}.")
        lines += [f"Warning: {warning}" for warning in self.warnings]
        others = len(self.spec.packages) + len(self.spec.conda)
        named = ", ".join(map(str, self.spec.frameworks))
        return [*lines, f"Wrote {self.path.name}: {named}, and {others} other package{'s' * (others != 1)}."]

    def _rows(self, remarks: list[Remark], is_taken: bool) -> list[str]:
        """Return one row for all the lines of a file that share a reason."""
        rows, unused = [], []
        for file, grouped in groupby(remarks, key=lambda remark: remark.line.file):
            path, of_file, alike = Path(file).absolute(), list(grouped), dict[str, list[Remark]]()
            name = path.relative_to(self.path.parent).as_posix() if path.is_relative_to(self.path.parent) else file
            if all(remark.reason == OTHER_LIST for remark in of_file):
                unused.append(name)
                continue
            for remark in of_file:
                alike.setdefault(remark.reason, []).append(remark)
            for reason, each in alike.items():
                first, last = each[0].line.number, each[-1].line.number
                texts = [redact(remark.line.text).strip()[:70] for remark in each]
                shown = next(n for n in range(len(texts), 0, -1) if n == 1 or len(", ".join(texts[:n])) <= 70)
                what = ", ".join(texts[:shown]) + f" and {len(texts) - shown} more" * (shown < len(texts))
                place = f"{name}:{first}" + f"-{last}" * (last > first)
                rows.append((place, f"{reason}: {what}" if is_taken else f"{what} ({redact(reason)})"))
        width = max((len(place) for place, _ in rows), default=0)
        others = f"Other lists, which a further --from would take: {', '.join(unused)}" * bool(unused)
        wrapped = textwrap.wrap(others, 120, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
        return [*(f"  {place.ljust(width)}  {text}" for place, text in rows), *wrapped]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `init --json` prints."""
        lists = ("packages", "conda", "apt", "indexes", "constraints", "overrides", "programs")
        return {
            "file": str(self.path),
            "format": self.found and self.found.format,
            "frameworks": list(map(str, self.spec.frameworks)),
            "python": self.spec.python and str(self.spec.python),
            "exclude_newer": self.spec.exclude_newer and str(self.spec.exclude_newer),
            **{key: list(getattr(self.spec, key)) for key in lists},
            "warnings": self.warnings,
            **{kind: list(map(_remark_json, remarks)) for kind, remarks in self.remarks.items()},
        }


def _remark_json(remark: Remark) -> dict[str, object]:
    line = remark.line
    return {"file": line.file, "line": line.number, "text": redact(line.text), "reason": redact(remark.reason)}


def read_package_list(file: str, root: Path) -> Found:
    """Read the packages in the file or folder that --from names, where `-` is standard input."""
    return gather([file], root, (), load_matrix())


def init(
    root: Path, sources: Sequence[str], flags: Spec, extras: Sequence[str] = (), groups: Sequence[str] = ()
) -> NewProject:
    """Write a new envbuild.yaml from the sources and the flags. With no source and no framework, `root` is read."""
    _refuse_to_replace(root / SPEC_FILE)
    asked = [*(flag_for("extra", name) for name in extras), *(flag_for("group", name) for name in groups)]
    if not sources and (asked or not flags.frameworks):
        if root in (Path.home(), root.parent):
            cause = f"No framework was given, and {root} is not read as a repository."
            raise InputError("no-framework", cause, "Go to the project's folder, or name a framework.")
        sources = [str(root)]
    matrix = load_matrix()
    return start_project(root, gather(sources, root, asked, matrix) if sources else None, flags, matrix)


def start_if_bare(folder: Path, flags: Spec, progress: Progress) -> None:
    """Write an envbuild.yaml from the repository in `folder`, and show it, before anything is fetched.

    It is saved at once, so that a refusal's advice has a file to work on.
    """
    try:
        started = init(folder, (), flags)
    except InputError as error:
        if error.code == "no-framework":
            error.message = f"There is no {SPEC_FILE} here, and no framework was given. {error.message}"
            error.fix = f"Name one of {', '.join(load_matrix().frameworks)}: `envbuild up paddle`."
        raise
    progress.note("\n".join([f"There is no {SPEC_FILE} here, so the repository was read.", *started.report()]))


def _refuse_to_replace(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError("would-overwrite", f"{path} exists already.", "Move it away, or change it with `envbuild up`.")


def start_project(root: Path, found: Found | None, flags: Spec, matrix: Matrix) -> NewProject:
    """Write a new envbuild.yaml from the packages that were found and the flags, which override them."""
    path = root / SPEC_FILE
    _refuse_to_replace(path)
    flags = replace(flags, packages=tuple(placed(text, root, root) for text in flags.packages))
    spec = merged(_dated(convert(found, matrix), found) if found else Spec(), flags)
    if not spec.frameworks:
        cause = "No framework was given."
        if found:
            cause = f"What was read ({found.format}) names {'no framework' if found.entries else 'no package'}."
        example = "envbuild init paddle" + (" --from PATH" if found else "")
        raise InputError("no-framework", cause, f"Name one of {', '.join(matrix.frameworks)}: `{example}`.")
    text = new_text(spec)
    if found and found.written and found.written[0] == spec.exclude_newer:
        comment = f"# Packages as of {found.written[1]}. Remove this for the newest."
        text = re.sub(r"(?m)^(?=exclude_newer:)", lambda _: " ".join(comment.split()) + "\n", text)
    write_atomically(path, text)
    unknown = [
        w for w in spec.frameworks if not any(b.version in w.specifier for b in matrix.frameworks[w.name].builds)
    ]
    warnings = list(dict.fromkeys(found.warnings)) if found else []
    warnings += [f"No known release matches {wanted}; `envbuild up --nearest` takes the closest." for wanted in unknown]
    addresses = [*spec.indexes, *(text for text in spec.packages if "://" in text)]
    warnings += [
        f"{SPEC_FILE} names {each}. Locking fetches from there. If a part of it is secret, do not commit it."
        for each in addresses
    ]
    return NewProject(path, spec, warnings, found)


def _dated(spec: Spec, found: Found) -> Spec:
    """Return the spec as of the last commit to the files from which something was taken."""
    files = list(
        dict.fromkeys(
            Path(remark.line.file)
            for remark in found.taken
            if remark.line.file != "stdin" and remark.reason != "programs"
        )
    )
    date_by_git([file for file in files if not _UNDATED.fullmatch(file.name)] or files, found)
    return replace(spec, exclude_newer=found.written and found.written[0])
