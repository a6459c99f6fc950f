"""`kernel`: registering, starting and removing a project's Jupyter kernels, and keeping others in step with a build."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from envbuild.backends.base import Command
from envbuild.backends.built import Built, lock_of
from envbuild.backends.choice import is_containerized
from envbuild.backends.kernelspecs import Kernel, kernel_folders, kernels_folder, read_spec, write_spec
from envbuild.backends.state import State, Store, short_name
from envbuild.compat.advice import command_line
from envbuild.errors import InputError
from envbuild.files import remove_folder
from envbuild.progress import Progress
from envbuild.project.folder import find_root
from envbuild.project.values import matching
from envbuild.steps.arguments import checked, each

_ADD = "envbuild add ipykernel"


@dataclass(frozen=True)
class KernelOptions:
    """The flags of `kernel`."""

    name: str | None = None
    display_name: str | None = None
    env: Mapping[str, str | None] = field(default_factory=dict)
    volumes: Sequence[str] = ()
    cpu: bool = False


@dataclass(frozen=True)
class RemovedKernels:
    """The kernels that `kernel --remove` has taken from Jupyter."""

    kernels: tuple[Kernel, ...]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `kernel --remove --json` prints."""
        return {"removed": [kernel.name for kernel in self.kernels]}


def register(cwd: Path, options: KernelOptions, progress: Progress) -> Kernel:
    """Register a kernel for the project that `cwd` is in, or write its kernel of that name again."""
    named = None if options.name is None else _folder_named(options.name)
    each("--env", list(options.env), lambda name: matching(r"[A-Za-z_]\w*", "a variable name", name))
    built = Built.open(cwd, progress)
    root, containerized = built.root.resolve(), is_containerized(built.state.backend)
    _require_ipykernel(built.state)
    if options.volumes and not containerized:
        cause = "--volume is for Docker; a conda environment sees every folder already."
        raise InputError("bad-usage", cause, "Leave it out.")
    # A notebook records its kernel's name, so the first choice is one that is the same in every clone.
    usual = [kernels_folder() / f"envbuild-{name}" for name in (short_name(root), built.store.folder.name)]
    folder = _free_folder([named] if named else usual, root)
    title = options.display_name or f"{root.name} ({'envbuild' if folder == usual[0] else folder.name})"
    volumes = tuple(_lasting_volume(text, cwd) for text in options.volumes)
    kernel = Kernel(folder, title, root, options.env, volumes, options.cpu)
    kernel.write(containerized)
    return kernel


def _folder_named(name: str) -> Path:
    what = "a kernel's name, which has letters, digits, '.', '_' and '-'"
    return kernels_folder() / checked(
        "--name", name.lower(), lambda text: matching(r"[a-z0-9][a-z0-9._-]*", what, text)
    )


def _free_folder(folders: Sequence[Path], root: Path) -> Path:
    """Return the one that is the project's already, or else one that is unused or was a deleted project's."""
    owners = {folder: kernel.project for folder in folders if (kernel := Kernel.read(folder))}
    own = [folder for folder in folders if owners.get(folder) == root]
    free = [each for each in folders if not each.exists() or (each in owners and not owners[each].exists())]
    if own or free:
        return (own or free)[0]
    taken = folders[-1]
    whose = f"is that of {owners[taken]}" if taken in owners else f"exists in {taken}, and is not envbuild's"
    raise InputError("would-overwrite", f"The kernel {taken.name} {whose}.", "Choose another name with --name.")


def _lasting_volume(text: str, cwd: Path) -> str:
    """Jupyter starts the kernel in any folder, so a relative path would not hold."""
    from envbuild.backends.docker.containers import parse_volume

    mount = parse_volume(text, cwd)
    return f"{mount['Source']}:{mount['Target']}{':ro' * mount['ReadOnly']}"


def _has_ipykernel(state: State) -> bool:
    environment = lock_of(state).environments[0]
    return "ipykernel" in {each.name for each in environment.wheels} | {each.name for each in environment.conda}


def _require_ipykernel(state: State) -> None:
    """One that was installed by hand does not count, since the next build would be without it."""
    if not _has_ipykernel(state):
        cause = f"A kernel needs ipykernel, which is not among the locked packages of {state.project}."
        raise InputError("no-ipykernel", cause, f"Add it, and then try again: {_ADD}")


def unregister(cwd: Path, name: str | None) -> RemovedKernels:
    """Remove the kernel of that name, whichever project's it is, or else all those of the project that `cwd` is in."""
    if name is None:
        kernels = Kernel.all_of(find_root(cwd))
    elif kernel := Kernel.read(_folder_named(name)):
        kernels = [kernel]
    else:
        known = ", ".join(folder.name for folder in kernel_folders() if Kernel.read(folder)) or "none"
        fix = "For any other, use `jupyter kernelspec remove`."
        raise InputError("no-kernel", f"envbuild has registered no kernel {name}. It has: {known}.", fix)
    for kernel in kernels:
        remove_folder(kernel.folder)
    return RemovedKernels(tuple(kernels))


def start(folder: Path, connection_file: Path, arguments: Sequence[str], progress: Progress) -> int:
    """Become a registered kernel, in its project's present environment, and return its exit code."""
    kernel = Kernel.read(folder)
    if kernel is None:
        raise InputError("no-kernel", f"The kernel in {folder} is damaged.", "Delete it, and run `envbuild kernel`.")
    if not kernel.project.is_dir():
        removal = command_line(["envbuild", "kernel", "--remove", "--name", kernel.name])
        fix = f"If it has moved, run `envbuild up` and `envbuild kernel` there. Otherwise: {removal}"
        raise InputError("no-project", f"The project of the kernel {kernel.name}, {kernel.project}, is gone.", fix)
    built = Built.open(kernel.project, progress)
    _require_ipykernel(built.state)
    given = {name: os.environ.get(name) if value is None else value for name, value in kernel.env.items()}
    variables = {name: value for name, value in given.items() if value is not None}
    # The project may have gone over to conda since, which sees every folder.
    volumes = kernel.volumes if is_containerized(built.state.backend) else ()
    command = Command(arguments, built.root, Path.cwd(), variables, volumes=volumes)
    return built.run_kernel(command, connection_file, kernel.cpu, progress)


def follow_build(store: Store, state: State, progress: Progress) -> None:
    """After a new environment has become the project's, mend the kernels that it would break, or warn of them."""
    with suppress(OSError):
        if (own := Kernel.all_of(Path(state.project))) and not _has_ipykernel(state):
            names = ", ".join(kernel.name for kernel in own)
            progress.note(f"Warning: the Jupyter kernel {names} cannot start without ipykernel: {_ADD}")
        for folder in kernel_folders():
            _repoint(folder, store, state, progress)


def _repoint(folder: Path, store: Store, state: State, progress: Progress) -> None:
    """`ipykernel install` records the path of one prefix, which the next build removes."""
    spec = read_spec(folder)
    argv = spec.get("argv")
    python = str(argv[0]) if isinstance(argv, list) and argv else ""
    stores = "|".join(re.escape(str(each)) for each in (store.folder, store.folder.resolve()))
    if python == state.interpreter or not re.match(rf"({stores})[/\\]env\b", python):
        return
    if is_containerized(state.backend):
        progress.note(
            f"Warning: the Jupyter kernel {folder.name} names an earlier conda environment of this project. "
            "`envbuild kernel` registers one that outlasts every build."
        )
    else:
        write_spec(folder, spec | {"argv": [state.interpreter, *spec["argv"][1:]]})
        progress.note(f"The Jupyter kernel {folder.name} named an earlier environment, and now has {state.interpreter}")
