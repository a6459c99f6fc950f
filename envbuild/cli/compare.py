"""The commands about speed: compare and bisect."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from envbuild.backends.choice import BuildOptions
from envbuild.cli import views
from envbuild.cli.display import make_progress, say
from envbuild.cli.flags import BackendName, BaseImage, ChoiceFlags, HostFlags, Json, NetworkMode
from envbuild.compat.request import Wanted, parse_wanted
from envbuild.errors import InputError
from envbuild.matrix.load import load_matrix
from envbuild.project.folder import SPEC_FILE
from envbuild.speed.statistics import Ratio, SpeedVerdict
from envbuild.steps import arguments
from envbuild.steps.compare import Bench, compare_two
from envbuild.steps.compare import bisect as search

_RELEASE = "Such as paddle==2.6.2"
# The scale is logarithmic, from an eighth to eight times.
_CELLS_PER_DOUBLING, _DOUBLINGS = 6, 3


@dataclass(frozen=True)
class BenchFlags:
    """The arguments that `compare` and `bisect` share."""

    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="Time this, not the built-in nets.")
    ] = None
    rounds: Annotated[int, typer.Option(min=3, max=1000, metavar="N", help="How often each is timed.")] = 5
    packages: Annotated[list[str] | None, typer.Option("--with", metavar="PACKAGE", help="Add to each release.")] = None
    python: Annotated[str | None, typer.Option(metavar="VERSION", help="Default: one that all have.")] = None
    cuda: Annotated[str | None, typer.Option(metavar="VERSION", help="Such as 11.8, or 12.")] = None
    source: Annotated[list[str] | None, typer.Option(metavar="pypi|vendor|conda-forge", help="Repeatable.")] = None
    backend: BackendName = None
    base_image: BaseImage = None
    network: NetworkMode = None

    def bench(self, host: HostFlags) -> Bench:
        """Check the flags, and return the bench that they describe."""

        if host.target:
            raise InputError("bad-usage", "Speed is measured on this machine, so --target does not apply.")
        choices = ChoiceFlags(None, self.packages, self.python, self.cuda, self.source).spec()
        build = BuildOptions(arguments.backend_name(self.backend), arguments.image_name(self.base_image), self.network)
        return Bench(
            load_matrix(), choices, host.description(), build, self.command or (), self.rounds, make_progress()
        )


def _release(name: str, text: str) -> Wanted:
    return arguments.checked(name, text, lambda text: parse_wanted(text, load_matrix()))


def _subject(name: str, text: str) -> Wanted | Path:
    if Path(text, SPEC_FILE).is_file():
        return Path(text)
    if text.startswith(".") or "/" in text or "\\" in text:
        raise InputError("bad-usage", f"{text} is not a folder with an {SPEC_FILE}.")
    return _release(name, text)


def _bar(ratio: Ratio) -> str:
    middle = _CELLS_PER_DOUBLING * _DOUBLINGS

    def cell(value: float) -> int:
        return min(max(middle + round(math.log2(value) * _CELLS_PER_DOUBLING), 0), 2 * middle)

    cells = ["=" if cell(ratio.low) <= index <= cell(ratio.high) else "." for index in range(2 * middle + 1)]
    cells[middle], cells[cell(ratio.ratio)] = "|", "O"
    return "".join(cells)


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help=f"{_RELEASE}, or a project's folder.")],
    second: Annotated[str, typer.Argument(metavar="B", help="The same.")],
    given: BenchFlags,
    host: HostFlags,
    max_slowdown: Annotated[
        float | None, typer.Option(min=1, metavar="RATIO", help="Exit with 1 if B takes longer than this times A.")
    ] = None,
    json: Json = False,
) -> None:
    """Build two releases or projects, time the same work in each in turn, and show what differs."""

    compared = compare_two(given.bench(host), _subject("A", first), _subject("B", second), max_slowdown)
    result = compared.comparison
    if json:
        views.print_json(compared.to_json())
    else:
        words: dict[SpeedVerdict, str] = {
            "slower": "B is slower",
            "faster": "B is faster",
            "same": "no clear difference",
        }
        scale = "".join(f"{mark:<{_CELLS_PER_DOUBLING}}" for mark in ("1/8", "1/4", "1/2", "1", "2", "4")) + "8"
        rows = [
            (
                name,
                _time(r.first),
                _time(r.second),
                f"{r.ratio:.2f} ({r.low:.2f}-{r.high:.2f})",
                _bar(r),
                words[r.verdict],
            )
            for name, r in result.ratios.items()
        ]
        typer.echo(f"\nA: {first}\nB: {second}\n")
        views.print_table([("", "A", "B", "B/A (95%)", scale, ""), *rows])
        typer.echo("\nWhat differs; any of it may be the cause:" if result.differences else "\nNothing differs.")
        views.print_table(result.differences, "  ")
        typer.echo("\nThe same in both:")
        views.print_table(result.same.items(), "  ")
    if compared.too_slow:
        say(f"B takes more than {max_slowdown:g} times as long as A: {', '.join(compared.too_slow)}.")
        raise typer.Exit(1)


def bisect(
    good: Annotated[str, typer.Argument(metavar="GOOD", help=f"{_RELEASE}.")],
    bad: Annotated[str, typer.Argument(metavar="BAD", help="A release of it that is slow or fails.")],
    given: BenchFlags,
    host: HostFlags,
    max_slowdown: Annotated[
        float, typer.Option(min=1, metavar="RATIO", help="Slow means longer than this times GOOD.")
    ] = 1.2,
    json: Json = False,
) -> None:
    """Find the first release that is slow or fails, skipping those that cannot be built."""

    ends = _release("GOOD", good), _release("BAD", bad)
    result = search(given.bench(host), *ends, max_slowdown)
    if json:
        views.print_json(result.to_json())
    else:
        typer.echo()
        views.print_table((str(v), outcome, why.partition("\n")[0]) for v, outcome, why in sorted(result.steps))
        if result.trouble:
            what = "is slow" if result.trouble == "slow" else "fails"
            first_bad = f"{result.framework} {result.first_bad}"
            typer.echo(f"\nThe first release that {what} is {first_bad}; {result.last_good} is good.")
        else:
            typer.echo(
                f"\n{bad} neither fails nor takes over {max_slowdown:g} times as long, so nothing was looked for."
            )
        if result.untried:
            typer.echo(f"It may instead be one that could not be tried: {', '.join(map(str, result.untried))}.")
    raise typer.Exit(int(result.trouble is None))
