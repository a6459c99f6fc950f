"""What the commands that judge a built environment say of the packages from the user's own folders."""

from __future__ import annotations

from pathlib import Path

from envbuild.backends.choice import is_containerized
from envbuild.backends.folders import Folder
from envbuild.backends.state import State
from envbuild.compat.findings import Finding, not_judged


def stale_packages(state: State) -> list[Finding]:
    """Return a warning for each local package whose folder has changed in a way that the environment does not show."""
    has_copy = is_containerized(state.backend)
    return [
        Finding("stale-package", "warning", warning.removeprefix("Warning: "), subject=folder.name)
        for folder in Folder.read(state.folders)
        if (warning := folder.warning(has_copy))
    ]


def not_imported(name: str) -> Finding:
    """Return the note that a verdict from files does not cover an editable package's Python."""
    return not_judged(f"{name} is editable, and its Python was not judged. `envbuild smoke` imports it.", name)


def about_folders(state: State) -> list[Finding]:
    """Return the findings of a command that imports nothing. Any sign that an import fails keeps it from `ok`."""
    findings = stale_packages(state)
    for folder in (each for each in Folder.read(state.folders) if each.editable):
        if not Path(folder.path).is_dir():
            doubt = f"{folder.name} cannot be tested without its folder."
        elif state.status == "failed":
            doubt = f"The last test failed, so {folder.name} may not import. `envbuild smoke` tests it again."
        else:
            findings.append(not_imported(folder.name))
            continue
        findings.append(Finding("unknown", "warning", doubt, subject=folder.name))
    return findings
