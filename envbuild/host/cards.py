"""Card names as people type them and as drivers print them."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase

from envbuild.host.types import Gpu
from envbuild.matrix.types import Card, Instance, Matrix
from envbuild.versions import Capability

# Words that never decide the compute capability.
_NOISE = re.compile(
    r"nvidia|geforce|tesla|gpu|laptop|mobile|notebook|with|max|q|design|generation|edition|workstation|server"
    r"|sff|oem|lhr|agx|nx|pcie|nvl\d*|sxm\d?|hbm\de?|\d{1,3}gb?|gb|\de|v2"
)
# Words that name many cards and no model.
_SERIES = {"rtx", "gtx", "gt", "quadro", "pro", "ada", "blackwell", "pascal", "black", "x", "z", "v"}
_SCHEDULING = (
    # The vGPUs of Turing's Quadro cards lack that brand, and those of the passive ones end in P.
    (r"^grid[-_ ]rtx[-_ ]?([68]000)p?(?=$|-\d)", r"quadro rtx \1"),
    # Sites name the Ada cards after their predecessors: a6000ada for the RTX 6000 Ada.
    (r"(?:rtx[-_ ]?|(?<![a-z\d]))a(\d{4})[-_ ]?ada", r"rtx \1 ada"),
    # A MIG profile, a card that is shared, and a vGPU profile such as -40C or -1-5C.
    (
        r"[-_. ]*(?:mig[-_ ])?(?<![a-z\d])(?:\dc\.)?\dg\.\d+gb(?:[+.-][a-z.]+)?",
        "",
    ),
    (r"[-_ ](?:mig|shared|mega|vws)\b|^grid[-_ ]", ""),
    (r"(?<=\w)(?:-\d)?-\d{1,3}[abcq]$", ""),
    # The memory in GB, and a form or an edition that is written into the model's word.
    (r"(?<=\d)[-_](?:16|24|32|40|48|80|94|96|141)$", ""),
    (r"(?<![a-z\d])([abhpv][1-8]00|h20)(?:nvl|pcie|sxm\d?|xm|dx|[dlsx]|\d\dgb?)(?![a-z\d])", r"\1"),
)
_EDITIONS = {"ti": "Ti", "super": "SUPER", "d": "D"}


def _words(name: str) -> list[str]:
    text = unicodedata.normalize("NFKC", name).lower()
    text = re.sub(r"\b(\d+) gb\b", r"\1gb", text)
    text = re.sub(r"(geforce|tesla|quadro|titan|rtx|gtx|gt|pro)(?=[a-z0-9])(?<!gt(?=x))", r"\1 ", text)
    text = re.sub(r"(?<=\d)(ti|super|ada)", r" \1 ", text)
    text = re.sub(r"\b(mx) (?=\d)", r"\1", text)
    return [word for word in re.findall(r"[^\W_]+", text) if not _NOISE.fullmatch(word)]


def _candidates(words: set[str], cards: tuple[Card, ...]) -> list[Card]:
    if words <= _SERIES:
        return []
    # Splitting a name into words is slow, and most names lack the very letters.
    near = [card for card in cards if all(word in card.name.lower().replace(" ", "") for word in words)]
    named = [(card, set(_words(card.name))) for card in near]
    return [card for card, own in named if own == words] or [card for card, own in named if own > words]


def find_instance(text: str, matrix: Matrix) -> Instance | None:
    """Return the cloud instance that a type such as g5.xlarge names, or None."""
    name = text.strip().lower()
    # The few patterns that could match at all are the only ones worth compiling.
    near = (each for each in matrix.instances if any(kind[:2] == name[:2] for kind in each.types))
    return next((each for each in near if any(fnmatchcase(name, kind) for kind in each.types)), None)


def find_gpu(text: str, matrix: Matrix) -> Gpu:
    """Return the GPU that a card's name, a cloud instance type or a compute capability stands for.

    Raise ValueError, listing the candidates, for a name that is unknown or ambiguous.
    """
    try:
        capability = Capability.parse(text)
    except ValueError:
        instance = find_instance(text, matrix)
        return _by_name(instance.gpu if instance else text, matrix)
    if capability not in matrix.architectures:
        known = ", ".join(map(str, matrix.architectures))
        raise ValueError(f"no GPU has compute capability {capability}. Known: {known}.")
    return Gpu(str(capability), capability)


def spelling_of(gpu: Gpu, matrix: Matrix) -> str:
    """Return what --gpu takes for this card: its name, or its compute capability if the name would not find it."""
    with suppress(ValueError):
        if find_gpu(gpu.name, matrix).capability == gpu.capability:
            return gpu.name
    return str(gpu.capability)


def is_arm_only(gpu: Gpu, matrix: Matrix) -> bool:
    """Tell whether a GPU comes only with an Arm processor. For a bare compute capability, all of its cards must."""
    architecture = matrix.architectures.get(gpu.capability)
    if architecture and architecture.integrated:
        return True
    alike = [card for card in matrix.cards if card.capability == gpu.capability]
    cards = [card for card in alike if card.name == gpu.name] or alike
    return bool(cards) and all(card.arm_only for card in cards)


def implied_arch(names: Iterable[str], matrix: Matrix) -> str | None:
    """Return the processor that cards or instance types come with, or None if it could be any.

    Raise ValueError as `find_gpu` does.
    """
    names = list(names)
    if any(is_arm_only(find_gpu(name, matrix), matrix) for name in names):
        return "aarch64"
    return next((found.arch for name in names if (found := find_instance(name, matrix))), None)


def _without_scheduling(text: str) -> str:
    """Return a card's name without what schedulers and hypervisors add to it, in lower case."""
    name = text.lower()
    for pattern, replacement in _SCHEDULING:
        name = re.sub(pattern, replacement, name)
    return name


def _by_name(text: str, matrix: Matrix) -> Gpu:
    words = _words(text)
    editions = [_EDITIONS[word] for word in words if word in _EDITIONS]
    core = {word for word in words if word not in _EDITIONS}
    # Second try: without a brand that was added wrongly, or a letter for the edition (4090D, K40m, 2070S).
    loose = {re.sub(r"^(\d{4})[ds]$|^(k\d\d)x?[mcst]?$", r"\1\2", word) for word in core - {"quadro"}}
    cards = _candidates(core, matrix.cards) or _candidates(loose, matrix.cards)
    if not cards and (plain := _without_scheduling(text)) != text.lower():
        with suppress(ValueError):
            return _by_name(plain, matrix)
    if not cards:
        names = {" ".join(_words(card.name)): card.name for card in matrix.cards}
        close = [names[key] for key in difflib.get_close_matches(" ".join(words), names, n=3)]
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise ValueError(f"unknown GPU '{text}'.{hint} A compute capability such as 8.6 works for any card.")
    if len({card.capability for card in cards}) > 1:
        listed = ", ".join(f"{card.name} ({card.capability})" for card in cards)
        raise ValueError(f"'{text}' is ambiguous: {listed}. Give the full name or the compute capability.")
    card = min(cards, key=lambda card: len(card.name))
    return Gpu(" ".join([card.name, *editions]), card.capability)
