"""A diagnosis as Markdown that is fit to post in public."""

from __future__ import annotations

import getpass
import re
import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from envbuild import __version__
from envbuild.compat.findings import Finding
from envbuild.doctor.types import Diagnosis
from envbuild.redaction import redact


def anonymous(text: str) -> str:
    """Return the text without credentials, home folders, or the names of this user and this machine."""
    text = redact(text)
    text = re.sub(r"(?i)(token|password|secret|key)=[^\s&]+", r"\1=***", text)
    # As Python prints a command's arguments, a dictionary or a header.
    text = re.sub(
        r"""(?i)((?:token|passw(?:or)?d|secret|[_-]key)["']?(?:[,:] ?["']|: | (?=\S{8})))[^\s"']+""", r"\1***", text
    )
    text = re.sub(r"\b(?:Bearer|Basic) [\w.+/=-]{6,}|\b(?:hf_|ghp_|glpat-|sk-)[\w-]{16,}", "***", text)
    with suppress(RuntimeError):
        if len(Path.home().parts) > 1:
            text = re.sub(rf"{re.escape(str(Path.home()))}(?![\w.-])", "~", text)
    text = re.sub(r"(?i)(?:[A-Z]:|/mnt/[a-z])?[/\\](?:home|Users)[/\\](?:[^/\\\n]+(?=[/\\])|[^/\\\s]+)", "~", text)
    names = [socket.gethostname()]
    with suppress(KeyError, OSError):
        names.append(getpass.getuser())
    for name in names:
        # A short name is left out only where it is a folder's.
        pattern = rf"(?<![^\W_]){re.escape(name)}(?![^\W_])" if len(name) > 4 else rf"(?<=[/\\]){re.escape(name)}\b"
        text = re.sub(pattern, "***", text) if name else text
    return text


def with_its_subject(finding: Finding) -> Finding:
    """Return a finding whose message can stand first, since it names the package that it is about."""
    is_named = not finding.subject or re.search(rf"\b{re.escape(finding.subject)}\b", finding.message, re.IGNORECASE)
    return finding if is_named else replace(finding, message=f"{finding.subject}: {finding.message}")


def markdown(diagnosis: Diagnosis) -> str:
    """Return a diagnosis as the Markdown of `doctor --report`, made anonymous."""

    def cell(text: str) -> str:
        return re.sub(r"([|<>*_`\\])", r"\\\1", anonymous(" ".join(text.split())))

    lines = [f"## envbuild doctor {__version__}: {diagnosis.verdict}", "", "### Inferred", ""]
    for finding in map(with_its_subject, diagnosis.ordered):
        source = f" ({cell(finding.source)})" if finding.source else ""
        lines.append(f"- **{finding.severity}** `{finding.code}`: {cell(finding.message)}{source}")
    lines += [] if diagnosis.findings else ["Nothing is wrong."]
    lines += ["", "### Fix", "", "```sh", anonymous(diagnosis.fix), "```"] if diagnosis.fix else []
    lines += ["", cell(diagnosis.fix_changes)] if diagnosis.fix_changes else []
    lines += ["", "### Remedy", "", cell(diagnosis.remedy)] if diagnosis.remedy else []
    lines += ["", "| Observed | |", "|---|---|"]
    lines += [f"| {cell(what)} | {cell(value)} |" for what, value in diagnosis.observed]
    return "\n".join(lines)
