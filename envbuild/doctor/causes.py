"""The causes that a log's own lines name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.requirements import InvalidRequirement, Requirement

from envbuild.codes import SEVERITIES, Code
from envbuild.compat.findings import Finding
from envbuild.doctor.kinds import EXPLAINERS
from envbuild.doctor.paste import Paste
from envbuild.doctor.pip_lines import extension_line
from envbuild.doctor.scan import Hit
from envbuild.versions import normal_name

# The program only notes the error, or holds its text in a dictionary, and goes on.
_ASIDE = re.compile(r"""\b(?:DEBUG|INFO)\b|["']: ["'][^"']*\Z""")
_OWN = "This is an error in the program's own code, data or settings. "
_OF_A_BUILD: tuple[Code, ...] = ("build-failed", "compiler-mismatch")


@dataclass(frozen=True)
class Cause:
    """A finding, and the place in the log that it comes from."""

    finding: Finding
    hit: Hit


def causes_in(paste: Paste) -> tuple[list[Cause], list[Hit]]:
    """Return the causes that the signatures show, gravest first, and every hit that one of them explains."""
    found = [Cause(finding, hit) for hit in paste.found.signatures if (finding := _finding(hit, paste))]
    first = [each for each in found if not each.hit.rule.follows]
    gravest = min((SEVERITIES.index(each.finding.severity) for each in first), default=len(SEVERITIES))
    later = [each for each in found if each.hit.rule.follows and SEVERITIES.index(each.finding.severity) < gravest]
    kept: dict[str, Cause] = {}
    for each in sorted([*first, *later], key=lambda each: (SEVERITIES.index(each.finding.severity), each.hit.line)):
        kept.setdefault(each.finding.message, each)
    return list(kept.values()), [each.hit for each in found if each.finding.severity != "info"]


def _is_needless(finding: Finding, paste: Paste) -> bool:
    """Paddle warns of cuDNN in correct installs too. Where its build is known, the judge tells them apart."""
    is_known = paste.in_use and all(paste.build_of(each).pythons and each.cuda for each in paste.in_use)
    return bool(is_known) and (finding.code, finding.severity) == ("cudnn-mismatch", "warning")


def _finding(hit: Hit, paste: Paste) -> Finding | None:
    finding = EXPLAINERS[hit.rule.explain](hit, paste) if hit.rule.explain else _as_written(hit, paste)
    if not finding or _is_needless(finding, paste):
        return None
    if finding.severity == "error" and _ASIDE.search(hit.line_start[-100:]):
        finding = replace(finding, severity="warning", in_place=True)
    source = "; ".join(filter(None, (f"line {hit.line}", finding.source or hit.rule.cite)))
    return replace(finding, source=source)


def _as_written(hit: Hit, paste: Paste) -> Finding:
    """Fill in a rule's message and remedy. `{package}` is the one that the match or else the traceback names."""
    rule = hit.rule
    named = normal_name(hit.groups["package"]) if "package" in hit.groups else None
    raiser = paste.extension_behind(hit) if "{package}" in rule.message else None
    package = named or rule.subject or raiser
    who = (
        (package if "package" in hit.groups and rule.code != "abi-mismatch" else paste.installed.named(package))
        if package
        else "A package"
    )
    values = dict.fromkeys(rule.pattern.groupindex, "?") | hit.groups | {"package": who}
    wants = tuple(_requirements(rule.install, values | hit.groups))
    is_unnamed = "{package}" in rule.message and not package
    remedy = rule.remedy_on(paste.host.os)
    if remedy:
        remedy = remedy.format_map(values)
    else:
        remedy = extension_line(paste.installed, "that package") if is_unnamed else None
    return Finding(
        rule.code,
        rule.severity,
        _OWN * (rule.code == "program-error") + rule.message.format_map(values),
        subject=package or (paste.being_built if rule.code in _OF_A_BUILD else None),
        wants=wants,
        remedy=remedy,
        in_place=rule.in_place or is_unnamed,
    )


def _requirements(templates: tuple[str, ...], values: dict[str, str]) -> Iterator[str]:
    """Text from the log reaches a command only as a valid requirement."""
    for template in templates:
        with suppress(InvalidRequirement):
            requirement = Requirement(template.format_map(values))
            yield normal_name(requirement.name) + str(requirement.specifier)
