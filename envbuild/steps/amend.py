"""`add` and `remove`: change envbuild.yaml, and bring the lock and the environment into step with it."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild.backends.built import lock_of
from envbuild.backends.choice import open_backend
from envbuild.backends.state import Store
from envbuild.compat.advice import Invocation, command_line
from envbuild.compat.request import framework_named
from envbuild.errors import InputError, OutsideError, did_you_mean
from envbuild.locking.dependents import Requires, dependents, published_requirements
from envbuild.matrix.load import load_matrix
from envbuild.progress import Progress
from envbuild.project import amendments, values
from envbuild.project.folder import SPEC_FILE, Project, find_root, placed
from envbuild.project.lock import Environment, Lock
from envbuild.project.origins import parse_origin
from envbuild.project.pins import has_other_pins
from envbuild.project.spec import Spec
from envbuild.steps.arguments import ChoiceArguments, HostArguments, checked, each
from envbuild.steps.context import Context, open_context
from envbuild.steps.render import kept_host_to_lock, lock_for_host
from envbuild.steps.up import UpOptions, UpResult, up
from envbuild.versions import normal_name

# Prints the requirements of the installed packages. It is for Python 3.6.
_REQUIREMENTS = """
import email.parser, glob, json, os, sysconfig
found = {}
for path in glob.glob(os.path.join(glob.escape(sysconfig.get_path("purelib")), "*.dist-info", "METADATA")):
    with open(path, encoding="utf-8", errors="replace") as file:
        fields = email.parser.HeaderParser().parse(file)
    found[fields["Name"] or ""] = fields.get_all("Requires-Dist", [])
print("requires", json.dumps(found))
"""
_PATIENCE = 60


@dataclass(frozen=True)
class Amendment:
    """The arguments of `add` or `remove`, typed in the folder `cwd`."""

    cwd: Path
    entries: Sequence[str]
    # They are conda's packages.
    conda: bool
    choice: ChoiceArguments
    host: HostArguments
    # The back end is used even where only the lock is changed, for the system that the lock is for.
    options: UpOptions
    lock_only: bool = False
    offline: bool = False
    nearest: bool = False


def add(amendment: Amendment, progress: Progress) -> UpResult | Lock:
    """Add packages or frameworks to the project, or give those that it has other versions."""
    matrix, root = load_matrix(), _root_of(amendment.cwd)
    frameworks = [text for text in amendment.entries if amendments.is_framework(text, matrix)]
    others = [text for text in amendment.entries if text not in frameworks]
    conda = each("add --conda", others if amendment.conda else (), lambda text: values.conda_package(text, matrix))
    wheels = each("add", [*(() if amendment.conda else others), *(amendment.choice.packages or ())], _wheel)
    if not (frameworks or conda or wheels):
        raise InputError("bad-usage", "Name a package to add.", "Such as: envbuild add tqdm")
    packages = [placed(text, root, amendment.cwd) for text in wheels]

    def change(context: Context) -> Spec:
        names = amendments.locked_names(context.project.read_lock())
        return amendments.with_conda(amendments.with_packages(context.project.spec, packages, names), conda)

    choice = replace(amendment.choice, frameworks=frameworks, packages=None)
    words = ["--conda", *(text.replace(" ", "") for text in conda)] if conda else []
    context = _opened(replace(amendment, choice=choice), change, progress, words, wheels)
    if context.project.text == context.project.saved_text:
        progress.note(f"{SPEC_FILE} has that already. For a newer version: envbuild up --upgrade-package NAME")
    return _applied(context, amendment)


def _wheel(text: str) -> str:
    if amendments.leading_name(text) == "python" and not parse_origin(text):
        raise ValueError("Python is not a package. Choose it with `envbuild up --python 3.11`")
    return values.package(text, load_matrix())


def remove(amendment: Amendment, progress: Progress) -> UpResult | Lock:
    """Take packages or frameworks out of the project, and with them whatever only they need."""
    if not amendment.entries:
        raise InputError("bad-usage", "Name a package to remove.", "Such as: envbuild remove tqdm")
    root, gone = _root_of(amendment.cwd), set()

    def change(context: Context) -> Spec:
        old = spec = context.project.spec
        names = amendments.locked_names(context.project.read_lock())
        for text in amendment.entries:
            known_by = {amendments.leading_name(text)}
            if checked("remove", text, parse_origin):
                known_by = amendments.identities(placed(text, root, amendment.cwd), names)
            if amendments.without(old, known_by, names, context.matrix, amendment.conda) == old:
                raise _not_listed(context, text, amendment.conda)
            spec = amendments.without(spec, known_by, names, context.matrix, amendment.conda)
            gone.update(known_by)
        if not spec.frameworks:
            fix = "Add another first, as in `envbuild add jax`. `envbuild down` removes the whole environment."
            cause = f"Without {' and '.join(each.name for each in old.frameworks)} the project would have no framework."
            raise InputError("no-framework", cause, fix)
        return spec

    context = _opened(amendment, change, progress)
    result = _applied(context, amendment)
    if isinstance(result, Lock) or result.status != "failed":
        environment = result.environments[0] if isinstance(result, Lock) else result.environment
        for name in sorted(gone & _names_in(environment) if not amendment.conda else ()):
            progress.note(f"{name} stays in the environment. {_who_needs(context, environment, name)}")
    return result


def _root_of(cwd: Path) -> Path:
    root = find_root(cwd)
    if not (root / SPEC_FILE).exists():
        raise InputError("no-project", f"There is no {SPEC_FILE} here or above.", "Start one with `envbuild init`.")
    return root


def _opened(
    amendment: Amendment,
    change: Callable[[Context], Spec],
    progress: Progress,
    words: Sequence[str] = (),
    wheels: Sequence[str] = (),
) -> Context:
    """Open the project with the change made, and not saved. A suggested fix repeats the `words` and the `wheels`."""
    root = _root_of(amendment.cwd)
    context = open_context("add", root, amendment.choice, amendment.host, progress, amendment.offline)

    def amended(project: Project) -> Project:
        return project.saying(change(replace(context, project=project)), context.matrix)

    reopen = context.reopen_project
    command = " ".join(["add", *["--lock-only"] * amendment.lock_only, *words])
    arguments = ChoiceArguments(packages=wheels).package_arguments() + amendment.host.arguments()
    project = amended(context.project)
    invocation = Invocation(
        command,
        arguments,
        has_other_pins=has_other_pins(project.spec, context.matrix),
        is_nearest=amendment.nearest,
    )
    return replace(
        context,
        project=project,
        reopen_project=reopen and (lambda: amended(reopen())),
        invocation=invocation.on_backend(amendment.options.build.backend),
        nearest=amendment.nearest,
    )


def _applied(context: Context, amendment: Amendment) -> UpResult | Lock:
    if not amendment.lock_only:
        return up(context, replace(amendment.options, keep_host=True, all_or_nothing=True))
    return lock_for_host(context, kept_host_to_lock(context, amendment.options.build.backend))


def _names_in(environment: Environment) -> set[str]:
    return {wheel.name for wheel in environment.wheels} | {normal_name(each.name) for each in environment.conda}


def _not_listed(context: Context, text: str, only_conda: bool) -> InputError:
    spec, lock = context.project.spec, context.project.read_lock()
    name = text if parse_origin(text) else amendments.leading_name(text) or text
    names = amendments.locked_names(lock)
    listed = {each for entry in spec.packages for each in amendments.identities(entry, names)}
    if only_conda and (name in listed or framework_named(name, context.matrix)):
        return InputError("not-listed", f"{name} is not under `conda` in {SPEC_FILE}.", "Leave out --conda.")
    for environment in lock.environments if lock else ():
        if name in _names_in(environment):
            cause = f"{name} is not in {SPEC_FILE}. {_who_needs(context, environment, name)}"
            return InputError("not-listed", cause, "It goes with the last package that needs it.")
    known = sorted({*listed, *map(values.conda_name, spec.conda), *(wanted.name for wanted in spec.frameworks)})
    cause = f"{name} is not in {SPEC_FILE}. {did_you_mean(name, known)}"
    by_hand = command_line(["envbuild", "run", "--", "python", "-m", "pip", "uninstall", name])
    return InputError("not-listed", cause, None if parse_origin(text) else f"If it was installed by hand: {by_hand}")


def _who_needs(context: Context, environment: Environment, name: str) -> str:
    if name in ("python", "pip"):
        return "Every environment has it."
    users = list(dependents(environment, name, {}))
    if not users:
        requires = _installed_requirements(context, environment)
        users = list(dependents(environment, name, requires or published_requirements(environment, context.network)))
    if not users:
        return "The framework or another package needs it."
    return f"It is needed by {', '.join(users[:6])}{f' and {len(users) - 6} more' if users[6:] else ''}."


def _installed_requirements(context: Context, environment: Environment) -> Requires | None:
    """Ask the built environment, if it has these very wheels. That needs no network, and covers built sources."""
    store = Store.of(context.project.root)
    state = store.read()
    if state and lock_of(state).environments[0].wheels == environment.wheels:
        with suppress(OutsideError, OSError, ValueError):
            outcome = open_backend(state.backend, store).run_script(state.location, _REQUIREMENTS, False, _PATIENCE)
            found = json.loads(outcome.output.partition("requires ")[2].partition("\n")[0])
            return {normal_name(name): texts for name, texts in found.items()}
    return None
