"""The entry point, and the one place that prints an error or sets an exit code for it."""

import errno
import io
import logging
import signal
import sys
import traceback
from collections.abc import Callable
from itertools import takewhile
from typing import Annotated, NoReturn

import typer

from envbuild import __version__
from envbuild.cli import build, choose, compare, doctor, examine, init, matrix, use, views
from envbuild.cli.display import redact, say
from envbuild.cli.flags import with_groups
from envbuild.errors import EnvbuildError, InputError, OutsideError

app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})

# Those that take a value.
_RUN_OPTIONS = ("-e", "--env", "-v", "--volume", "-p", "--publish")

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Every day": [build.up, init.init, use.run, use.shell, use.list_environments, use.down],
    "The steps of up": [choose.detect, choose.resolve, choose.lock, choose.render, build.build, build.smoke],
    "Finding out": [doctor.doctor, examine.check, examine.inspect, compare.compare, compare.bisect],
}
_MATRIX_COMMANDS: list[Callable[..., None]] = [matrix.list_support, matrix.refresh, matrix.validate]

for panel, commands in _PANELS.items():
    for command in commands:
        # What follows the first word after `run` belongs to the user's command.
        settings = {"allow_interspersed_args": command is not use.run}
        name = command.__name__.partition("_")[0]
        app.command(name, context_settings=settings, rich_help_panel=panel)(with_groups(command))

_matrix = typer.Typer(help="The facts that envbuild chooses from.")
for command in _MATRIX_COMMANDS:
    _matrix.command(command.__name__.partition("_")[0])(with_groups(command))
app.add_typer(_matrix, name="matrix", rich_help_panel="Finding out")


@app.callback(invoke_without_command=True)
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
    """The leading arguments that are envbuild's, not those of the command after `run`."""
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
        fix = "Free some space." if error.errno == errno.ENOSPC else "Check that path and its permissions."
        where = f"{error.filename}: " if error.filename else ""
        return OutsideError("disk", f"{where}{error.strerror or error}", fix)
    return EnvbuildError(
        "internal", f"envbuild hit a bug: {error!r}", "Run it again with --debug, and report the traceback."
    )


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


def main() -> NoReturn:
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
