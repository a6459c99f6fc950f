"""`up`: decide, lock, provide the environment, judge it, test it, and only then switch the project over."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from envbuild.backends import BackendName
from envbuild.backends.built import lock_of
from envbuild.backends.choice import IMPLEMENTATIONS, BuildOptions, LocationKind
from envbuild.backends.proof import Proof
from envbuild.backends.state import State, Store
from envbuild.compat.advice import no_answer
from envbuild.compat.findings import Judgement
from envbuild.compat.reasons import why_chosen
from envbuild.compat.resolve import resolve, servable
from envbuild.digests import digest
from envbuild.host.types import Host
from envbuild.matrix.load import load_matrix
from envbuild.project.changes import Change, changes_between, changes_in
from envbuild.project.folder import LOCK_FILE, files_digest
from envbuild.project.lock import Environment, Lock
from envbuild.project.lockfile import dump_lock
from envbuild.project.pins import Move
from envbuild.shipped.smoke.types import WARNING, Limits, Report
from envbuild.smoke.editable import fix_for_editables, with_editables
from envbuild.smoke.gate import Gate
from envbuild.smoke.programs import GROUP as PROGRAMS
from envbuild.smoke.prove import prove_environment
from envbuild.steps.context import Context
from envbuild.steps.decide import Setting, decide, host_to_serve, lock_for
from envbuild.steps.kept_host import has_gpus_here, kept_host
from envbuild.steps.kernel import follow_build
from envbuild.steps.local import code_digest, folders_to_watch, live_folders
from envbuild.steps.programs import ProgramsTest, fix_for_programs, stamp_of
from envbuild.steps.provide import activate, provide, reject, replacing
from envbuild.steps.smoke import SmokeResult

_OTHER_BUILD = "Ask for another release or source of the framework, or mend what the failed check names."


@dataclass(frozen=True)
class UpOptions:
    """The flags of `up` and `build`, but for those that change envbuild.yaml or name a host."""

    build: BuildOptions
    locked: bool = False
    # None: no smoke test.
    limits: Limits | None = None
    # Build what is locked, whatever this machine is, unless a host is named.
    follow_lock: bool = False
    require_gpu: bool = False
    # Build for the machine that the project is for already, unless a host is named.
    keep_host: bool = False
    # After a failure, leave no lock even where there was none before.
    all_or_nothing: bool = False


@dataclass(frozen=True)
class UpResult(SmokeResult):
    """What `up` has built, and how that has fared."""

    environment: Environment
    host: Host
    # What kept each framework from a newer release.
    why: tuple[str, ...]
    backend: BackendName
    backend_reason: str | None
    # The project's environment from now on; after a failure, the one from before, if any.
    state: State | None
    # What to do after a failure.
    fix: str | None
    # The packages that were missing, replaced or edited, and are now as locked.
    restored: tuple[str, ...] = ()
    # The pins that `--nearest` has moved. After a failure, envbuild.yaml is without these changes.
    moved: tuple[Move, ...] = ()
    # How the environment differs from the one before it, or else from the earlier lock. Empty after a failure.
    changes: tuple[Change, ...] = ()
    # Whether envbuild.yaml or envbuild.lock was written. After a failure, only one that did not exist before.
    saved: bool = False

    @property
    def programs(self) -> list[str]:
        """The project's programs whose imports have been found in the environment."""
        names = (check.name for check in self.report.checks if check.passed and not check.name.endswith(WARNING))
        return [name.removeprefix(PROGRAMS) for name in names if name.startswith(PROGRAMS)]

    @property
    def location_kind(self) -> LocationKind:
        """What the back end's environments are called: an image or a prefix."""
        return IMPLEMENTATIONS[self.backend].location_kind

    @property
    def location(self) -> str | None:
        """The new environment's image or prefix. None if it has failed."""
        return self.state.location if self.state and self.status != "failed" else None

    @property
    def interpreter(self) -> str | None:
        """The path of the new environment's Python. None if it has failed."""
        return self.state.interpreter if self.state and self.status != "failed" else None

    def to_json(self) -> dict[str, Any]:
        """Return the object that `up --json` prints."""
        where = {"backend": self.backend, self.location_kind: self.location, "interpreter": self.interpreter}
        more: dict[str, Any] = {"fix": self.fix, "why": list(self.why), "restored": list(self.restored)}
        more["moved"] = [move.to_json() for move in self.moved]
        more["saved"] = self.saved
        more["changes"] = [change.to_json() for change in self.changes]
        return super().to_json() | self.environment.summary_json() | where | more


def up(context: Context, options: UpOptions) -> UpResult:
    """Give the project the environment that it asks for. If that fails, the project stays as it was."""
    store = Store.of(context.project.root)
    with store.exclusive(context.progress):
        if context.reopen_project:
            context = replace(context, project=context.reopen_project())
        root = context.project.root
        before, had_lock = files_digest(root), (root / LOCK_FILE).exists()
        with context.saying_what_is_unsaved():
            result = _up(context, options, store)
        if result.status != "failed":
            return replace(result, saved=files_digest(root) != before)
        context.project.mention_unsaved(context.progress)
        return replace(result, saved=not had_lock and (root / LOCK_FILE).exists())


def _up(context: Context, options: UpOptions, store: Store) -> UpResult:
    project, progress, matrix = context.project, context.progress, context.matrix
    previous = store.read()
    build = options.build.remembering(previous)
    old_lock = project.read_lock()
    decision = decide(context, _host(context, options, previous), build, store)
    setting = lock_for(context, decision, options.locked, not options.all_or_nothing)
    # What `build` makes is for other machines.
    setting = replace(setting, recipe=replace(setting.recipe, has_its_folders=not options.follow_lock))
    backend, host, environment = setting.chosen.backend, setting.host, setting.recipe.environment
    provided = provide(context, setting)

    lock = dump_lock(replace(setting.recipe.lock, environments=(environment,)))
    code = code_digest(setting.recipe)
    if project.spec.programs:
        code = digest(code, stamp_of(project.root, project.spec.programs))
    proof = replace(Proof.untested(provided.fingerprint, host, setting.local_host), code=code)
    same = previous and provided.reused and (previous.location, previous.lock) == (provided.location, lock)
    # The earlier state, where nothing has changed since: not the files, the driver or the cards.
    known = previous if previous and same and proof.is_known_to(previous) else None
    is_edited = proof.has_edits_since(known)
    known = None if is_edited and not options.limits else known
    proof = proof.with_report_of(known)

    gate = Gate(matrix, backend, store, environment, project.spec.allow, project.spec.accept)
    inventory, amended = (
        (gate.read_unchanged(provided.location), False) if known else gate.read_new(provided.location, progress)
    )
    judged = gate.judge(inventory, [host, *environment.hosts.values()] if project.spec.targets else [host])
    report, fix = judged.report, None
    if report.status == "failed":
        fix = _next_candidate(context, host) if amended and judged.remedy is None else judged.remedy or _OTHER_BUILD
    if options.limits and report.status != "failed":
        tested = _smoke_test(context, setting, provided.location, proof, options.limits, is_edited)
        if is_edited or not proof.report:
            programs = ProgramsTest(matrix, project.root, project.spec.programs, environment, project.spec.accept)
            run = partial(backend.run_script, provided.location, folders=live_folders(setting.recipe))
            tested = programs.added_to(tested, run, options.limits)
        fix = fix_for_editables(tested, environment) or fix_for_programs(
            tested, project.spec, matrix, context.invocation
        )
        # A card that was busy is tried again by the next `up`.
        proof, report = replace(proof, report=None if tested.busy else tested), tested.after(report)

    state: State | None
    if report.status == "failed":
        state = reject(context, backend, provided, previous)
        if state and state.location == provided.location:
            fix = fix or "To build it again from the lock: envbuild down, then envbuild up"
        else:
            fix = fix or "To keep this environment and look into it, add --no-smoke."
    else:
        provided = replacing(context, provided, environment, previous)
        context.project.save(setting.recipe.lock, progress)
        state = State(
            project=str(project.root),
            backend=backend.name,
            location=provided.location,
            interpreter="",
            status=known.status if known and report.status == "built" else report.status,
            lock=lock,
            host=host.to_json(),
            detected=host.detected,
            files=files_digest(project.root),
            options=build.to_keep(),
            proof=proof.to_json(),
            folders=folders_to_watch(setting.recipe),
        )
        state = activate(context, backend, state, previous)
        if not previous or previous.location != state.location:
            follow_build(store, state, progress)
    return UpResult(
        report=report,
        judgement=Judgement((*judged.judgement.findings, *provided.drift)),
        require_gpu=options.require_gpu,
        environment=environment,
        host=host,
        why=_why(context, setting),
        backend=backend.name,
        backend_reason=setting.chosen.reason,
        state=state,
        fix=fix,
        restored=provided.restored,
        moved=setting.recipe.lock.moved,
        changes=() if report.status == "failed" else _changes(old_lock, previous, setting),
    )


def _host(context: Context, options: UpOptions, previous: State | None) -> Host | None:
    # To move one package is no reason for a machine with no GPU to take the GPU build out of the lock.
    if options.keep_host or (context.upgraded and not has_gpus_here(context)):
        return kept_host(context, previous)
    return host_to_serve(context, options.locked, options.follow_lock)


def _changes(old_lock: Lock | None, previous: State | None, setting: Setting) -> tuple[Change, ...]:
    """Compare the built environment with the one that it replaces, which shows what a pulled lock has brought too."""
    built, old = setting.recipe.environment, old_lock.environments if old_lock else ()
    in_lock = changes_between(old, setting.recipe.lock.environments)
    if previous is None:
        return in_lock
    others = (change for change in in_lock if change.environment != built.name)
    return (*changes_in(lock_of(previous).environments[0], built), *others)


def _why(context: Context, setting: Setting) -> tuple[str, ...]:
    if setting.reused_lock:
        return ("envbuild.lock has this build, and it fits; `envbuild lock --upgrade` chooses afresh",)
    chosen = {build.framework: build.version for build in setting.recipe.environment.builds}
    matrix, request = context.matrix, context.project.spec.request
    return tuple(why_chosen(matrix, request, servable(matrix, request, setting.host), chosen))


def _smoke_test(
    context: Context, setting: Setting, location: str, proof: Proof, limits: Limits, is_edited: bool
) -> Report:
    """Return the report of an earlier test that still holds, or else of a new one."""
    progress, folders = context.progress, live_folders(setting.recipe)
    backend, environment = setting.chosen.backend, setting.recipe.environment
    if proof.report and is_edited:
        with progress.step("Importing what has been edited"):
            run = partial(backend.run_script, location, folders=folders)
            return with_editables(proof.report, run, environment, limits, setting.recipe.lock.accept)
    if proof.report:
        progress.note("It has been tested as it is, with this driver and these GPUs. `envbuild smoke` tests again.")
        return proof.report
    return prove_environment(
        context.matrix,
        backend,
        location,
        environment,
        setting.host,
        setting.local_host,
        limits,
        progress,
        setting.recipe.lock.accept,
        folders,
    )


def _next_candidate(context: Context, host: Host) -> str:
    """Say what the best build is with what has just been measured, since the matrices were wrong about this one."""
    matrix, request = load_matrix(), context.project.spec.request
    plan = resolve(matrix, request, host)
    if plan is None:
        return no_answer(matrix, request, host, context.invocation).fix or "No other known build fits."
    builds = " and ".join(str(choice.build) for choice in plan.choices)
    return f"With what was just measured, the best build is {builds}: {context.invocation.for_request(request)}"
