"""Serves several machines with the fewest environments. Offline and deterministic."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from envbuild.compat.candidates import Candidate, candidates, judge_for, rank
from envbuild.compat.dates import release_order
from envbuild.compat.request import Request
from envbuild.compat.resolve import Earlier, Plan, first_combination, plan_of, resolve
from envbuild.host.types import Gpu, Host
from envbuild.matrix.types import Matrix


@dataclass(frozen=True)
class Group:
    """The hosts, by name, that one environment serves, and the plan for it."""

    plan: Plan
    hosts: Mapping[str, Host]


@dataclass(frozen=True)
class _Option:
    choices: tuple[Candidate, ...]
    # The machines that it serves, each with how good it is there. Lower is better.
    ranks: Mapping[Host, tuple[object, ...]]

    @property
    def releases(self) -> tuple[tuple[int, ...], ...]:
        """The key that is the same for the same releases, and lower for better ones."""
        return tuple(release_order(choice.build.version, choice.is_late) for choice in self.choices)


def _kind(host: Host) -> Host:
    """Return the host without its cards' names, so that hosts which the judge cannot tell apart are equal."""
    return replace(host, gpus=tuple(Gpu(str(each), each) for each in sorted(host.capabilities)))


def cover(
    matrix: Matrix, request: Request, hosts: Mapping[str, Host], earlier: Earlier | None = None
) -> list[Group] | None:
    """Group the hosts into the fewest environments, preferring one release, then the newest.

    The releases that were locked before are kept as long as they can serve every host. Return None if some host has no
    build at all.
    """
    kinds = list(dict.fromkeys(map(_kind, hosts.values())))
    if len(kinds) == 1:
        plan = resolve(matrix, request, next(iter(hosts.values())), earlier)
        return [Group(plan, hosts)] if plan else None
    # No build serves two platforms, or both a GPU and a machine without one.
    classes: dict[object, list[Host]] = {}
    for kind in kinds:
        classes.setdefault((kind.platform, bool(kind.gpus)), []).append(kind)
    options = [option for members in classes.values() for option in _options(matrix, request, members, earlier)]
    kept = [each for each in options if earlier and all(earlier.distance(choice) < 2 for choice in each.choices)]
    if not (pool := next((each for each in (kept, options) if _serve(each, kinds)), None)):
        return None
    chosen = _on_one_release(pool, list(classes.values())) or [
        option for members in classes.values() for option in _on_one_release(pool, [members]) or _fewest(pool, members)
    ]
    shares: dict[int, dict[str, Host]] = {}
    for name, host in hosts.items():
        kind = _kind(host)
        _, best = min((option.ranks[kind], index) for index, option in enumerate(chosen) if kind in option.ranks)
        shares.setdefault(best, {})[name] = host
    return [
        Group(plan_of(matrix, request, list(members.values()), chosen[index].choices, earlier), members)
        for index, members in shares.items()
    ]


def _options(matrix: Matrix, request: Request, hosts: Sequence[Host], earlier: Earlier | None) -> Iterator[_Option]:
    """Yield each build of the first framework, with the cuDNN and other frameworks that some host would give it."""
    found: dict[object, dict[Host, tuple[Candidate, ...]]] = {}
    for host in hosts:
        first, *others = (
            sorted(
                (c for c in candidates(matrix, request, wanted, host) if c.judgement.acceptable(request.allow)),
                key=lambda candidate: earlier.distance(candidate) if earlier else 0,
            )
            for wanted in request.frameworks
        )
        for candidate in first:
            if choices := first_combination(matrix, request, host, [[candidate], *others]):
                found.setdefault(tuple((each.build.key, each.cudnn) for each in choices), {})[host] = choices
    for own in found.values():
        choices, ranks = next(iter(own.values())), {}
        for host in hosts:
            if judged := own.get(host) or _judged_for(matrix, request, choices, host):
                ranks[host] = tuple((earlier.distance(each) if earlier else 0, rank(each, host)) for each in judged)
        yield _Option(choices, ranks)


def _judged_for(matrix: Matrix, request: Request, choices: Sequence[Candidate], host: Host) -> tuple[Candidate, ...]:
    """Return the choices as judged for another host, or nothing if they do not serve it."""
    judged = []
    for choice in choices:
        judgement = judge_for(request, matrix, choice.build, host, choice.cudnn, request.python)
        too_old = any(each.glibc and host.glibc and host.glibc < each.glibc for each in choice.supplies)
        if too_old or not judgement.acceptable(request.allow):
            return ()
        judged.append(replace(choice, judgement=judgement))
    return tuple(judged)


def _serve(options: Sequence[_Option], hosts: Sequence[Host]) -> bool:
    return set(hosts) <= {host for option in options for host in option.ranks}


def _on_one_release(options: Sequence[_Option], classes: Sequence[Sequence[Host]]) -> list[_Option] | None:
    """Serve all the hosts from one release, the newest that can. Return None if a mix takes fewer environments."""
    least = sum(len(_fewest(options, members)) for members in classes)
    by_release: dict[tuple[tuple[int, ...], ...], list[_Option]] = {}
    for option in options:
        by_release.setdefault(option.releases, []).append(option)
    for _, offered in sorted(by_release.items()):
        if all(_serve(offered, members) for members in classes):
            chosen = [option for members in classes for option in _fewest(offered, members)]
            if len(chosen) == least:
                return chosen
    return None


def _fewest(options: Sequence[_Option], hosts: Sequence[Host]) -> list[_Option]:
    """Return the fewest options that serve all the hosts.

    The search is exact. Cards and drivers fall into so few ranges that it has few sets to try.
    """
    bits = {host: 1 << index for index, host in enumerate(hosts)}
    masks = [sum(bits.get(host, 0) for host in option.ranks) for option in options]
    # For each host, its best option for each set of hosts, best first.
    offers: list[tuple[int, dict[int, _Option]]] = []
    for host, bit in bits.items():
        best: dict[int, _Option] = {}
        for _, index in sorted((option.ranks[host], i) for i, option in enumerate(options) if masks[i] & bit):
            best.setdefault(masks[index], options[index])
        offers.append((bit, best))
    offers.sort(key=lambda offer: len(offer[1]))
    hopeless = set()

    def search(left: int, room: int) -> list[_Option] | None:
        if not left:
            return []
        if room and (left, room) not in hopeless:
            for mask, option in next(best for bit, best in offers if left & bit).items():
                if (rest := search(left & ~mask, room - 1)) is not None:
                    return [option, *rest]
            hopeless.add((left, room))
        return None

    return next(filter(None, (search(sum(bits.values()), room) for room in count(1))))
