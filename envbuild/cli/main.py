"""The entry point, and the one place that prints an error or sets an exit code for it."""

import importlib
import io
import logging
import os
import signal
import sys
import traceback
from itertools import takewhile
from typing import Annotated, NoReturn

import typer

from envbuild import __version__
from envbuild.cli import views
from envbuild.cli.display import say
from envbuild.cli.flags import with_groups
from envbuild.errors import EnvbuildError, InputError, disk_error
from envbuild.redaction import redact

# Those that take a value.
_RUN_OPTIONS = ("-e", "--env", "-v", "--volume", "-p", "--publish")

# Each as module.function; the function's name, up to any underscore, is the command's.
_PANELS = {
    "Every day": (
        "build.up init.init amend.add amend.remove use.run use.shell kernel.kernel "
        "use.list_environments use.down use.prune"
    ),
    "The steps of up": "choose.detect choose.resolve choose.lock choose.render build.build build.smoke choose.pack",
    "Finding out": "doctor.doctor examine.check examine.inspect compare.compare compare.bisect",
}
# A function with no module is in the one that is named as its group is.
_GROUPS = {
    "matrix": ("Finding out", "The facts that envbuild chooses from.", "list_support refresh validate"),
    "ci": ("Teams", "Images for all the targets in envbuild.yaml.", "targets.targets matrix bake workflow prove.prove"),
}


def make_app(only: str | None = None) -> typer.Typer:
    """Build the command line.

    Typer takes its time over each command, so where `only` names one, the others are left out.
    """
    app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback(invoke_without_command=True)(_root)
    for panel, commands in _PANELS.items():
        for command in commands.split():
            module, function = command.split(".")
            _add(app, module, function, only, panel)
    for name, (panel, text, functions) in _GROUPS.items():
        if only in (None, name):
            group = typer.Typer(help=text)
            for function in functions.split():
                module, _, function = function.rpartition(".")
                _add(group, module or name, function)
            app.add_typer(group, name=name, rich_help_panel=panel)
    return app if app.registered_commands or app.registered_groups else make_app()


def _add(app: typer.Typer, module: str, function: str, only: str | None = None, panel: str | None = None) -> None:
    name = function.partition("_")[0]
    if only in (None, name):
        command = getattr(importlib.import_module(f"envbuild.cli.{module}"), function)
        # What follows the first word after `run` belongs to the user's command.
        settings = {"allow_interspersed_args": name != "run"}
        app.command(name, context_settings=settings, rich_help_panel=panel)(with_groups(command))


def __getattr__(name: str) -> typer.Typer:
    if name != "app":
        raise AttributeError(name)
    return make_app()


def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks and how decisions were made.")] = False,
) -> None:
    """Pick, lock, build and prove a deep learning environment that fits your NVIDIA GPU."""
    if version:
        typer.echo(f"envbuild {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def _own_flags(arguments: list[str]) -> list[str]:
    """Return the leading arguments that are envbuild's, not those of the command after `run`."""
    own = list(takewhile(lambda word: word != "--", arguments))
    words = [index for index, word in enumerate(own) if not word.startswith("-")]
    if not words or own[words[0]] != "run":
        return own
    return own[: next((index for index in words[1:] if own[index - 1] not in _RUN_OPTIONS), len(own))]


def _as_envbuild_error(error: BaseException) -> EnvbuildError:
    if isinstance(error, EnvbuildError):
        return error
    if isinstance(error, typer.TyperException):
        path = getattr(getattr(error, "ctx", None), "command_path", "envbuild")
        return InputError("bad-usage", error.format_message(), f"See `{path} --help`.")
    if isinstance(error, OSError):
        return disk_error(error)
    return EnvbuildError(
        "internal", f"envbuild hit a bug: {error!r}", "Run it again with --debug, and report the traceback."
    )


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


def main() -> NoReturn:
    """Run the command in `sys.argv`, print any error as text or JSON, and exit with its code."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # Then no path outside ASCII can be handed to the installers.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _interrupt)
    own = _own_flags(sys.argv[1:])
    # --debug is taken wherever it stands.
    arguments = [word for word in own if word != "--debug"] + sys.argv[1 + len(own) :]
    if "--debug" in own:
        logging.basicConfig(format="debug: %(message)s")
        logging.getLogger("envbuild").setLevel(logging.DEBUG)
    try:
        app = make_app(next(iter(arguments), None))
        code = app(arguments, prog_name="envbuild", standalone_mode=False, windows_expand_args=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        code = 130
    except Exception as cause:
        if "--debug" in own:
            say(traceback.format_exc())
        error = _as_envbuild_error(cause)
        code = error.exit_code
        if "--json" in own:
            fix = error.fix and redact(error.fix)
            views.print_json({"error": {"code": error.code, "message": redact(error.message), "fix": fix}})
        else:
            say(f"Error: {error.message}" + (f"\n\n{error.fix}" if error.fix else ""))
    sys.exit(code)
