"""Keeps every released import path working after its module or name has moved.

`MOVED` is the one table of such paths. Importing `envbuild` installs the finder that serves them.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# From the old place to the new one, both under `envbuild`. A module takes its submodules along; `module:name` is one
# name in a module that has stayed.
MOVED = {
    "backends.activation": "installers.activation",
    "backends.base:Recipe": "plan.recipe:Recipe",
    "backends.base:digest": "digests:digest",
    "backends.choice:in_container": "host.describe:in_container",
    "backends.state:exclusive": "filelocks:exclusive",
    "binaries.paths:read_record": "binaries.owners:read_record",
    "cli.ci:prove": "cli.prove:prove",
    "cli.display:redact": "redaction:redact",
    "cli.flags:backend_name": "steps.arguments:backend_name",
    "backends.docker.images:ImageContents": "steps.image_contents:ImageContents",
    "backends.docker.images:read_image": "steps.image_contents:read_image",
    "cli.flags:checked": "steps.arguments:checked",
    "cli.flags:each": "steps.arguments:each",
    "cli.flags:image_name": "steps.arguments:image_name",
    "cli.flags:optional": "steps.arguments:optional",
    "cli.flags:parse_image": "steps.arguments:parse_image",
    "cli.flags:repository": "steps.arguments:repository",
    "cli.images:cleared": "fleet.reports:cleared_folder",
    "compat.findings:VERDICTS": "codes:VERDICTS",
    "doctor.log:STALL_SECONDS": "doctor.timing:STALL_SECONDS",
    "doctor.log:STARVED": "doctor.timing:STARVED",
    "document:MAX_DEPTH": "yaml_syntax:MAX_DEPTH",
    "document:MAX_VALUES": "yaml_syntax:MAX_VALUES",
    "installers.bytecode": "shipped.install.bytecode",
    "installers.conda_packages": "shipped.install.conda_packages",
    "installers.dl_sym": "plan.dl_sym",
    "installers.integrity:has_seal": "installers.integrity:was_installed",
    "installers.post_install": "shipped.install.post_install",
    "installers.seals": "installers.integrity",
    "installers.source_packages": "shipped.install.source_packages",
    "installers.start_hook": "shipped.install.start_hook",
    "locking.dated": "locking.exclude_newer",
    "locking.snapshots:brought": "locking.snapshots:unpacked_archive",
    "locking.wheels:Solution": "locking.solvers:Solution",
    "locking.wheels:WheelTarget": "locking.solvers:WheelTarget",
    "locking.wheels:empty_wheel": "locking.uv:empty_wheel",
    "matrix.load:measured_range": "matrix.read:measured_range",
    "matrix.load:read_matrix": "matrix.read:read_matrix",
    "matrix.refresh": "refresh",
    "matrix.refresh.fetch": "network.fetch",
    "matrix.types:SEVERITIES": "codes:SEVERITIES",
    "process": "shipped.process",
    "project.values:without_credentials": "redaction:without_credentials",
    "render.text:installer_source": "plan.scripts:installer_source",
    "render.text:post_install_script": "plan.scripts:post_install_script",
    "smoke.checks": "shipped.smoke.checks",
    "smoke.endings": "shipped.smoke.endings",
    "smoke.interpreter:run_script": "shipped.smoke.runner:run_script",
    "smoke.junit": "shipped.smoke.junit",
    "smoke.probes": "shipped.smoke.probes",
    "smoke.reference": "shipped.smoke.reference",
    "smoke.runner": "shipped.smoke.runner",
    "smoke.standalone": "shipped.smoke.standalone",
    "smoke.types": "shipped.smoke.types",
    "speed.probes": "shipped.timing",
    "steps.backend": "backends.choice",
    "steps.check:ImageCheck": "steps.check_image:ImageCheck",
    "steps.check:check_image": "steps.check_image:check_image",
    "steps.check:check_image_on_targets": "steps.check_image:check_image_on_targets",
    "steps.context:local_gpus": "host.detect:local_gpus",
    "steps.lock:DEFAULT": "locking.inputs:DEFAULT",
    "steps.lock:why_stale": "locking.staleness:why_stale",
    "steps.plan": "locking.groups",
    "steps.relock": "locking.relock",
    "steps.fleet:Image": "fleet.outcomes:Image",
    "steps.publish:Outcome": "fleet.outcomes:Outcome",
    "steps.smoke:gpus_to_test": "smoke.prove:gpus_to_test",
    "steps.smoke:prove_environment": "smoke.prove:prove_environment",
    "steps.smoke:prove_interpreter": "smoke.prove:prove_interpreter",
    "steps.up:build_checked": "steps.provide:build_checked",
    "steps.up:refuse_a_system_too_new": "steps.decide:refuse_a_system_too_new",
    "steps.use:Built": "backends.built:Built",
    "steps.use:lock_of": "backends.built:lock_of",
    "steps.vendors": "locking.vendors",
}


def _new_module(old: str) -> str | None:
    """Return where a module is now, or None if it has not moved."""
    moved = max((key for key in MOVED if old == key or old.startswith(f"{key}.")), key=len, default=None)
    return moved and f"envbuild.{MOVED[moved]}{old.removeprefix(moved)}"


class _Alias:
    """Loads an old module's name as the very module that has replaced it."""

    def __init__(self, new: str) -> None:
        self._new = new

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._new)


class _WithOldNames:
    """Loads a module as usual, and lets it answer for the names that have left it."""

    def __init__(self, loader: Any, old: str) -> None:
        self._loader, self._old = loader, old

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        def moved_name(name: str) -> Any:
            if f"{self._old}:{name}" not in MOVED:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            new_module, _, new_name = MOVED[f"{self._old}:{name}"].partition(":")
            return getattr(importlib.import_module(f"envbuild.{new_module}"), new_name)

        vars(module)["__getattr__"] = moved_name
        self._loader.exec_module(module)


class MovedFinder:
    """An entry for `sys.meta_path` that answers for the modules in `MOVED`, and for no others."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Return the spec of a module that has moved or has lost names, and None for any other."""
        package, _, old = name.partition(".")
        if package != "envbuild":
            return None
        loader: Any
        if new := _new_module(old):
            loader = _Alias(new)
            return ModuleSpec(name, loader)
        spec = PathFinder.find_spec(name, path) if any(key.startswith(f"{old}:") for key in MOVED) else None
        if spec:
            loader = _WithOldNames(spec.loader, old)
            spec.loader = loader
        return spec
