"""The commands on a project's folder. Each imports its own step when it is called, as those in `commands` do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from envbuild.api.keywords import (
    AnyPath,
    ChoiceKeywords,
    HostKeywords,
    SmokeKeywords,
    Texts,
    UpKeywords,
    folder_of,
    own_errors,
    path_of,
    progress_of,
    refuse_unknown,
    taken,
    texts,
)
from envbuild.errors import InputError
from envbuild.matrix.load import load_matrix
from envbuild.progress import Progress
from envbuild.project.folder import SPEC_FILE, find_root
from envbuild.project.values import bare_name
from envbuild.steps.arguments import ChoiceArguments, HostArguments, SmokeArguments, backend_name, each, image_name
from envbuild.steps.context import Context, open_context

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuild.backends.base import Finished
    from envbuild.backends.kernelspecs import Kernel
    from envbuild.project.lock import Lock
    from envbuild.steps.amend import Amendment
    from envbuild.steps.kernel import RemovedKernels
    from envbuild.steps.smoke import SmokeResult
    from envbuild.steps.up import UpResult


def _free_to_move(context: Context, nearest: bool, upgrade_package: Texts | None, backend: str | None) -> Context:
    """Return the context with the flags that let a lock leave pins or locked versions."""
    names = each("--upgrade-package", texts("upgrade_package", upgrade_package or ()), bare_name)
    invocation = replace(context.invocation.on_backend(backend_name(backend)), is_nearest=nearest)
    return replace(context, nearest=nearest, upgraded=names, invocation=invocation)


def _refuse_upgrades(upgrade_package: Texts | None, flag: str | None) -> None:
    if upgrade_package and flag:
        cause = f"{flag} leaves the lock as it is, so it cannot go with --upgrade-package."
        raise InputError("bad-usage", cause, "Drop one of them.")


def _entries(names: Texts, editable: AnyPath | Sequence[AnyPath]) -> list[str]:
    folders = editable if isinstance(editable, list | tuple) else [editable]
    return [*texts("names", names), *(f"-e {str(path_of('editable', each)).strip()}" for each in folders)]


def _require_text(*values: object) -> None:
    for value in values:
        if value is not None and (not isinstance(value, str) or "\0" in value):
            raise InputError("bad-usage", f"A kernel's names and variables must be text, and not {value!r}.")


class Project:
    """A project's folder. Its methods do what the commands of the same names do when they are typed there.

    `progress` is told of each step and note; by default nothing is shown.
    """

    def __init__(self, path: AnyPath = ".", progress: Progress | None = None) -> None:
        self.path = folder_of("path", path).resolve()
        self.progress = progress_of(progress)

    def _read_repository(self, choice: ChoiceArguments) -> None:
        """Write an envbuild.yaml from what the folder says, if there is none and no framework is named."""
        if not (choice.frameworks or (find_root(self.path) / SPEC_FILE).exists()):
            from envbuild.steps.init import start_if_bare

            start_if_bare(self.path, choice.spec(), self.progress)

    @own_errors()
    def lock(
        self,
        frameworks: Texts | None = None,
        *,
        upgrade: bool = False,
        check: bool = False,
        nearest: bool = False,
        upgrade_package: Texts | None = None,
        backend: str | None = None,
        offline: bool = False,
        **flags: Unpack[ChoiceKeywords],
    ) -> Lock:
        """Write envbuild.lock, unless the one that is there still fits. With `check`, a stale one raises instead."""
        from envbuild.steps.render import lock_project

        refuse_unknown(flags, ChoiceKeywords)
        if check and upgrade:
            raise InputError(
                "bad-usage", "--check changes nothing, so it cannot go with --upgrade.", "Drop one of them."
            )
        if check and nearest:
            raise InputError(
                "bad-usage", "--check changes nothing, so it cannot go with --nearest.", "Drop one of them."
            )
        _refuse_upgrades(upgrade_package, "--check" if check else None)
        choice, host = taken(ChoiceArguments, {**flags, "frameworks": frameworks}), taken(HostArguments, flags)
        if not check:
            self._read_repository(choice)
        context = open_context("lock", self.path, choice, host, self.progress, offline)
        context = _free_to_move(context, nearest, upgrade_package, backend)
        return lock_project(context, backend_name(backend), upgrade, check)

    @own_errors()
    def up(
        self,
        frameworks: Texts | None = None,
        *,
        backend: str | None = None,
        base_image: str | None = None,
        network: str | None = None,
        builder: str | None = None,
        locked: bool = False,
        offline: bool = False,
        archive: AnyPath | None = None,
        no_smoke: bool = False,
        nearest: bool = False,
        upgrade_package: Texts | None = None,
        **flags: Unpack[UpKeywords],
    ) -> UpResult:
        """Choose, lock, build, judge and test the environment. `archive` is `--from`.

        An environment that fails is a result whose `status` is `failed`, and not an exception.
        """
        from envbuild.backends.choice import BuildOptions
        from envbuild.steps.unpack import unpack
        from envbuild.steps.up import UpOptions, up

        refuse_unknown(flags, UpKeywords)
        choice, host = taken(ChoiceArguments, {**flags, "frameworks": frameworks}), taken(HostArguments, flags)
        test = taken(SmokeArguments, flags)
        if no_smoke and test.require_gpu:
            raise InputError("bad-usage", "--require-gpu needs the smoke test.", "Drop --no-smoke.")
        if nearest and (locked or archive):
            cause = f"{'--locked' if locked else '--from'} keeps the lock as it is, so it cannot go with --nearest."
            raise InputError("bad-usage", cause, "Drop one of them.")
        _refuse_upgrades(upgrade_package, "--locked" if locked else "--from" if archive else None)
        build = BuildOptions(backend_name(backend), image_name(base_image), network, builder)
        if archive:
            build, locked, offline = unpack(path_of("archive", archive), self.path, build, self.progress), True, True
        if not locked:
            self._read_repository(choice)
        context = open_context("up", self.path, choice, host, self.progress, offline)
        context = _free_to_move(context, nearest, upgrade_package, backend)
        result = up(context, UpOptions(build, locked, None if no_smoke else test.limits, require_gpu=test.require_gpu))
        result.write_junit(test.junit)
        return result

    @own_errors()
    def add(
        self,
        names: Texts = (),
        *,
        editable: AnyPath | Sequence[AnyPath] = (),
        conda: bool = False,
        lock_only: bool = False,
        no_smoke: bool = False,
        nearest: bool = False,
        backend: str | None = None,
        offline: bool = False,
        **flags: Unpack[ChoiceKeywords],
    ) -> UpResult | Lock:
        """Add requirements, git addresses, paths or frameworks to envbuild.yaml, lock, and update the environment.

        It returns what `up` does, or with `lock_only` what `lock` does. After a failure nothing has changed.
        """
        from envbuild.steps.amend import add

        refuse_unknown(flags, ChoiceKeywords)
        amendment = self._amendment(_entries(names, editable), conda, no_smoke, backend, flags)
        return add(replace(amendment, lock_only=lock_only, offline=offline, nearest=nearest), self.progress)

    @own_errors()
    def remove(
        self,
        names: Texts = (),
        *,
        editable: AnyPath | Sequence[AnyPath] = (),
        conda: bool = False,
        lock_only: bool = False,
        no_smoke: bool = False,
        backend: str | None = None,
        offline: bool = False,
        **flags: Unpack[HostKeywords],
    ) -> UpResult | Lock:
        """Take packages or frameworks out of envbuild.yaml, the lock and the environment. It returns as `add` does."""
        from envbuild.steps.amend import remove

        refuse_unknown(flags, HostKeywords)
        amendment = self._amendment(_entries(names, editable), conda, no_smoke, backend, flags)
        return remove(replace(amendment, lock_only=lock_only, offline=offline), self.progress)

    def _amendment(
        self, entries: Sequence[str], conda: bool, no_smoke: bool, backend: str | None, flags: Mapping[str, object]
    ) -> Amendment:
        from envbuild.backends.choice import BuildOptions
        from envbuild.steps.amend import Amendment
        from envbuild.steps.up import UpOptions

        options = UpOptions(BuildOptions(backend_name(backend)), limits=None if no_smoke else SmokeArguments().limits)
        return Amendment(self.path, entries, conda, taken(ChoiceArguments, flags), taken(HostArguments, flags), options)

    @own_errors()
    def smoke(self, *, env: AnyPath | None = None, cpu: bool = False, **flags: Unpack[SmokeKeywords]) -> SmokeResult:
        """Judge the environment again, and compute and train in it. `env` names another Python to test instead."""
        from envbuild.backends.built import Built
        from envbuild.steps.smoke import smoke_interpreter, smoke_project

        refuse_unknown(flags, SmokeKeywords)
        test = taken(SmokeArguments, flags)
        if env is not None:
            result = smoke_interpreter(load_matrix(), str(env), cpu, test, self.progress)
        elif cpu:
            raise InputError("bad-usage", "--cpu goes with --env; a project is tested on the device it was built for.")
        else:
            result = smoke_project(load_matrix(), Built.open(self.path, self.progress), test, self.progress)
        result.write_junit(test.junit)
        return result

    @own_errors()
    def kernel(
        self,
        name: str | None = None,
        *,
        display_name: str | None = None,
        env: Mapping[str, str | None] | None = None,
        volume: Texts = (),
        cpu: bool = False,
    ) -> Kernel:
        """Register a Jupyter kernel that starts in whichever environment the project has at the time.

        A variable of `env` whose value is None is passed on from Jupyter.
        """
        from envbuild.steps.kernel import KernelOptions, register

        if not isinstance(env or {}, Mapping):
            raise InputError("bad-usage", "env is a mapping, such as {'SEED': '1'}.")
        _require_text(name, display_name, *(env or {}), *(env or {}).values())
        options = KernelOptions(name, display_name, dict(env or {}), texts("volume", volume), bool(cpu))
        return register(self.path, options, self.progress)

    @own_errors()
    def remove_kernel(self, name: str | None = None) -> RemovedKernels:
        """Remove the project's Jupyter kernels, or the one of this name, as `kernel --remove` does."""
        from envbuild.steps.kernel import unregister

        _require_text(name)
        return unregister(self.path, name)

    @own_errors()
    def run(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: AnyPath = ".",
        volume: Texts = (),
        publish: Texts = (),
        cpu: bool = False,
        capture: bool = False,
    ) -> Finished:
        """Run a command in the environment as a child with no input, and return its exit code as `code`.

        `cwd` starts from this folder. With `capture`, its output is in the result instead of on this process's.
        """
        from envbuild.backends.built import Built

        return Built.open(self.path, self.progress).call(
            command,
            self.progress,
            cwd=self.path / path_of("cwd", cwd),
            variables=env,
            volumes=texts("volume", volume),
            ports=texts("publish", publish),
            on_cpu=cpu,
            capture=capture,
        )
