"""Tests whether the project's programs could start, by running their imports of what is installed."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from envbuild.shipped.smoke.checks import lacks_the_driver
from envbuild.shipped.smoke.endings import events_of, why_it_stopped
from envbuild.shipped.smoke.runner import RunScript, joined
from envbuild.shipped.smoke.types import WARNING, Check, Limits, Report, Trial

GROUP = "programs."
_MOST_SHOWN = 6
_IS_ABSENT = " is not installed"
# A module, and the names that are taken from it.
_Import = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class Statement:
    """An import that a program cannot start without."""

    module: str
    names: tuple[str, ...]
    # The file and the line.
    place: str
    # Set where a file of the project's own is known to fail, and nothing is left to try.
    error: str = ""
    # The module is one of the project's files.
    is_own: bool = False


@dataclass(frozen=True)
class Fault:
    """Why a statement fails."""

    error: str
    # The outermost package, if that is what is absent.
    absent: str | None = None


# By a program's path. None where there is no such file, and the reason where it cannot be read.
Programs = Mapping[str, Sequence[Statement] | str | None]


def with_programs(
    report: Report,
    run: RunScript,
    programs: Programs,
    limits: Limits,
    accepted: Collection[str] = (),
    editables: Sequence[str] = (),
) -> Report:
    """Return a report with a new check for each program. If the first cannot start, it has failed.

    A fault in one of the `accepted` modules is only a warning. Of the project's own modules, those are imported that
    one of the `editables` installs.
    """
    if report.status == "failed":
        return report
    read = {name: needs for name, needs in programs.items() if needs is not None and not isinstance(needs, str)}
    untried = [each for needs in read.values() for each in needs if not each.error and (editables or not each.is_own)]
    own = sorted({each.module for each in untried if each.is_own})
    wanted = list(dict.fromkeys((each.module, each.names) for each in untried))
    faults = _faults(wanted, _script(wanted, own, editables), run, report, limits) if wanted else {}
    broken = {
        name: {each: faults[key] for each in needs if (key := (each.module, each.names)) in faults}
        | {each: Fault(each.error) for each in needs if each.error}
        for name, needs in read.items()
    }
    main = next(iter(broken.values()), {})
    has_failed = any(each.module.partition(".")[0].lower() not in accepted for each in main)
    checks = [check for check in report.checks if not check.name.startswith(GROUP)]
    for name, needs in programs.items():
        if needs is None or isinstance(needs, str):
            checks.append(Check(GROUP + name + WARNING, True, needs or "there is no such file"))
        elif broken[name]:
            checks.append(Check(GROUP + name + WARNING * (not has_failed), not has_failed, _described(broken[name])))
        else:
            checks.append(Check(GROUP + name, True, "the imports that it starts with all work"))
    return Report("failed" if has_failed else report.status, report.device, tuple(checks))


def absent_modules(report: Report) -> list[str]:
    """Return the modules that a report's programs lack. A report is stored as text, so they are read from that."""
    details = "\n".join(each.detail for each in report.checks if each.name.startswith(GROUP) and not each.passed)
    return list(dict.fromkeys(re.findall(rf"(?m): (\w+){_IS_ABSENT}$", details)))


def _script(wanted: list[_Import], own: list[str], editables: Sequence[str]) -> str:
    call = f"try_statements({wanted!a}, {own!a}, {list(editables)!a})"
    return joined(("events", "linking", "imports", "statements"), call)


def _faults(wanted: list[_Import], script: str, run: RunScript, report: Report, limits: Limits) -> dict[_Import, Fault]:
    outcome = run(script, report.device == "gpu", limits.total)
    events = events_of(outcome.output)
    faults = {}
    for event in (each for each in events if each["event"] == "statement"):
        key = wanted[event["index"]]
        if not (report.status == "unproven" and lacks_the_driver(event["error"])):
            is_absent = event["missing"] == key[0].partition(".")[0]
            faults[key] = Fault(event["error"].strip()[-400:], event["missing"] if is_absent else None)
    if ending := why_it_stopped(outcome, {event["event"]: event for event in events}, Trial(limits=limits)):
        # What comes after a crash has not been tried, so it cannot count as there.
        first = int(ending.name) if ending.name.isdigit() else 0
        faults |= dict.fromkeys(wanted[first:], Fault(f"importing {wanted[first][0]} {ending.detail}"))
    return faults


def _cause(statement: Statement, fault: Fault) -> tuple[str, ...]:
    return (fault.absent + _IS_ABSENT,) if fault.absent else (statement.module, fault.error)


def _described(faults: Mapping[Statement, Fault]) -> str:
    first: dict[Fault, Statement] = {}
    for statement, fault in faults.items():
        first.setdefault(Fault("", fault.absent) if fault.absent else fault, statement)
    if not all(each.is_own for each in first.values()):
        # The project's own modules then fail for the same reason.
        first = {fault: each for fault, each in first.items() if not each.is_own}
    lines = [": ".join(filter(None, (each.place, *_cause(each, fault)))) for fault, each in first.items()]
    absent = [line for line in lines if line.endswith(_IS_ABSENT)]
    others = [line for line in lines if line not in absent]
    more = [f"and {len(others) - _MOST_SHOWN} more"] * (len(others) > _MOST_SHOWN)
    return "\n".join(["it cannot start", *absent, *others[:_MOST_SHOWN], *more])
