"""What differs between two locks, package by package."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from packaging.version import InvalidVersion, Version

if TYPE_CHECKING:
    from envbuild.project.lock import CondaPackage, Environment, Wheel

Kind = Literal["wheel", "conda"]
# `changed`: the same version, in another build, file or commit.
Action = Literal["added", "removed", "upgraded", "downgraded", "changed"]


@dataclass(frozen=True)
class Change:
    """One package that an environment has gained, lost or exchanged."""

    environment: str
    name: str
    kind: Kind
    change: Action
    # The versions. None on the side where the package is absent.
    old: str | None
    new: str | None
    # Conda's build string, a git commit, or for a wheel that has kept its version, what tells the two apart.
    old_build: str | None = None
    new_build: str | None = None

    def to_json(self) -> dict[str, Any]:
        """Return an item of `changes`."""
        return dict(vars(self))


def changes_between(old: Sequence[Environment], new: Sequence[Environment]) -> tuple[Change, ...]:
    """Compare each new environment with the old one that served its hosts. One that is gone has lost everything."""
    pairs: list[tuple[Environment | None, Environment | None]] = [(predecessor(each, old), each) for each in new]
    served = {name for each in new for name in each.hosts}
    kept = [before for before, _ in pairs]
    pairs += [(each, None) for each in old if each not in kept and served.isdisjoint(each.hosts)]
    return tuple(change for pair in pairs for change in changes_in(*pair))


def predecessor(environment: Environment, old: Sequence[Environment]) -> Environment | None:
    """Return the old environment that served one of the same hosts, or else the only one that there was."""
    same = (each for name in environment.hosts for each in old if name in each.hosts)
    return next(same, old[0] if len(old) == 1 else None)


def changes_in(old: Environment | None, new: Environment | None) -> Iterator[Change]:
    """Yield the changes from one environment to another: the wheels, then the conda packages, each by name."""
    label = next((each.name for each in (new, old) if each), "")
    for name, was, now in _differing(old.wheels if old else (), new.wheels if new else ()):
        yield Change(label, name, "wheel", *_versions(was, now, "wheel"), *_wheel_builds(was, now))
    for name, was, now in _differing(old.conda if old else (), new.conda if new else ()):
        yield Change(label, name, "conda", *_versions(was, now, "conda"), was and was.build, now and now.build)


def is_newer(one: str, other: str, kind: Kind) -> bool:
    """Tell whether one version comes after another, by the rules of wheels or of conda."""
    if one == other:
        return False
    if kind == "conda":
        import rattler

        return bool(rattler.Version(one) > rattler.Version(other))
    try:
        # 2.9.1+cpu and 2.9.1+cu126 are builds of one release.
        return Version(Version(one).public) > Version(Version(other).public)
    except InvalidVersion:
        return False


def _differing(old: Iterable[Any], new: Iterable[Any]) -> Iterator[tuple[str, Any, Any]]:
    def content(package: CondaPackage | Wheel | None) -> object:
        return package and [getattr(package, key, None) for key in ("version", "sha256", "commit", "editable")]

    before, after = ({each.name: each for each in packages} for packages in (old, new))
    for name in sorted(before.keys() | after.keys()):
        if content(before.get(name)) != content(after.get(name)):
            yield name, before.get(name), after.get(name)


def _versions(
    old: CondaPackage | Wheel | None, new: CondaPackage | Wheel | None, kind: Kind
) -> tuple[Action, str | None, str | None]:
    if old is None or new is None:
        return "removed" if old else "added", old.version if old else None, new.version if new else None
    if is_newer(new.version, old.version, kind):
        return "upgraded", old.version, new.version
    return "downgraded" if is_newer(old.version, new.version, kind) else "changed", old.version, new.version


def _wheel_builds(old: Wheel | None, new: Wheel | None) -> tuple[str | None, str | None]:
    def source(wheel: Wheel | None) -> str | None:
        if wheel and wheel.origin:
            return wheel.commit or ("-e " if wheel.editable else "") + wheel.origin
        return None

    if not (old and new) or old.version != new.version or source(old) != source(new):
        return source(old), source(new)
    return (old.file, new.file) if old.file != new.file else (f"sha256:{old.sha256}", f"sha256:{new.sha256}")
