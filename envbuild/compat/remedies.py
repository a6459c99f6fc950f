"""What to do about a package that fails, where no envbuild command is the cure."""

from __future__ import annotations

from collections.abc import Collection

from envbuild.codes import Code
from envbuild.compat.findings import Judgement

_CURES: dict[Code, str] = {
    "abi-mismatch": "Ask for the release of {} that was built for this framework",
    "cpu-build": "Install a GPU build of {}, or for a source, set the variable that turns its CUDA on under `build:`",
    "damaged-library": "Install {} again",
    "driver-too-old": "Upgrade the driver, or ask for a build of {} for an older CUDA",
    "glibc-too-new": "Ask for a newer release of {}, or use an image with an older glibc",
    "library-missing": "Install what {} lacks, or ask for a build of it that goes with the rest of the environment",
    "no-kernel-image": "Ask for a release of {} that has code for this GPU",
    "ptx-too-new": "Upgrade the driver, or ask for a release of {} that has machine code for this GPU",
}


def remedy_for(judgement: Judgement, frameworks: Collection[str]) -> str | None:
    """Return the ways out for the packages that have errors, other than the frameworks. None if there is none."""
    errors = [each for each in judgement.findings if each.severity == "error" and each.code != "drift"]
    drift = [each for each in judgement.findings if each.code == "drift"]
    # `up` restores a package of the lock that has changed, and keeps one that was installed by hand.
    cured = {*frameworks, *(each.subject for each in drift if each.severity == "error")}
    by_hand = {each.subject for each in drift}
    codes = {each.subject: each.code for each in reversed(errors) if each.subject and each.subject not in cured}
    if not codes:
        return None
    cures = [
        _CURES.get(code, "Ask for another release of {}").format(name) + "." for name, code in sorted(codes.items())
    ]
    cures += [f"Or remove it: `envbuild run -- pip uninstall {name}`." for name in sorted(codes) if name in by_hand]
    accept = f"accept: [{', '.join(sorted(codes))}]"
    return " ".join([*cures, f"If you do not need the part that fails, put `{accept}` in envbuild.yaml."])
