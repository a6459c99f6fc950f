"""Works out where in a package's folder each file of its wheel has come from, whichever tool has built it."""

import posixpath
import re
from collections import Counter, defaultdict
from typing import Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

# The size and CRC-32 of each file, by its path.
Files = Dict[str, Tuple[int, int]]

_LIBRARY = re.compile(r"\.(so[\d.]*|pyd|dll)$")
_MODULE = re.compile(r"((?:\w+/)*\w+)(?:\.py|(?:\.[\w-]+)?\.(?:so|pyd))")


class Layout(NamedTuple):
    """How a wheel's files and a folder's make one package. The folder's paths start from the folder."""

    # For sys.path.
    roots: List[str]
    # The modules and packages that no root leads to, with the path of each.
    displaced: Dict[str, str]
    # The files of the wheel that are the folder's, with their paths there.
    live: Dict[str, str]
    # The other files of the wheel.
    built: List[str]
    # The modules among those. Each has its file, and the folder's Python file of its name with that one's CRC-32.
    modules: Dict[str, Tuple[str, Optional[str], Optional[int]]]
    # The packages that hold data which is not in their own folder.
    holders: List[str]
    # Where each folder of the wheel is.
    places: Dict[str, str]


def _above(path: str) -> Iterator[str]:
    """Yield the folders that a path is in, from the innermost."""
    while "/" in path:
        path = posixpath.dirname(path)
        yield path


def _origin_of(entry: str, wheel: Files, twins: Dict[Tuple[object, ...], List[str]]) -> Optional[str]:
    """Return the path in the folder that has most of the files under this path of the wheel, or None."""
    votes: "Counter[str]" = Counter()
    for name, content in wheel.items():
        if (name + "/").startswith(entry + "/"):
            rest = name[len(entry) :]
            for twin in twins[posixpath.basename(name), content]:
                if ("/" + twin).endswith(rest):
                    place = ("/" + twin)[: len(twin) + 1 - len(rest)][1:]
                    # Every package has an empty file, so that proves little.
                    if content[0] or posixpath.basename(place) == posixpath.basename(entry):
                        votes[place] += 1

    def rank(place: str) -> Tuple[int, bool, int, str]:
        return -votes[place], not ("/" + place).endswith("/" + entry), place.count("/"), place

    return min(votes, key=rank, default=None)


def _places(wheel: Files, source: Files) -> Tuple[Dict[str, str], Set[str]]:
    """Return the place of each folder and top-level file of the wheel, and which are not in their parent's place."""
    twins: Dict[Tuple[object, ...], List[str]] = defaultdict(list)
    for name, content in source.items():
        twins[posixpath.basename(name), content].append(name)
    folders = {folder for name in source for folder in _above(name)}
    entries = {folder for name in wheel for folder in _above(name)} | {name for name in wheel if "/" not in name}
    places: Dict[str, str] = {}
    apart = set()
    for entry in sorted(entries):
        parent, name = posixpath.split(entry)
        expected = posixpath.join(places[parent], name) if parent in places else None
        place = expected if expected in folders else _origin_of(entry, wheel, twins)
        if place is None and not parent:
            # The build has rewritten every file of it.
            place = next((each for each in (name, "src/" + name) if each in folders or each in source), None)
        if place is not None:
            places[entry] = place
            if place != expected:
                apart.add(entry)
    return places, apart


def lay_out(wheel: Files, source: Files) -> Layout:
    """Compare the files that a wheel puts into site-packages with those that it was built from."""
    places, apart = _places(wheel, source)
    live, built = {}, []
    modules: Dict[str, Tuple[str, Optional[str], Optional[int]]] = {}
    for name in sorted(wheel):
        parent, base = posixpath.split(name)
        place = posixpath.join(places[parent], base) if parent in places else places.get(name, "")
        is_same = source.get(place) == wheel[name] or (base == "__init__.py" and place in source)
        # Python reads a .pth file only in site-packages, and a library is loaded as it was judged.
        if is_same and not (_LIBRARY.search(name) or (not parent and not name.endswith(".py"))):
            live[name] = place
            continue
        built.append(name)
        module = _MODULE.fullmatch(name)
        if module and base != "__init__.py":
            dotted = module.group(1).replace("/", ".")
            stem = posixpath.basename(module.group(1)) + ".py"
            twin = posixpath.join(places[parent], stem) if parent in places else places.get(stem, "")
            if dotted not in modules or not name.endswith(".py"):
                modules[dotted] = (name, twin, source[twin][1]) if twin in source else (name, None, None)
    roots, displaced = set(), {}
    for entry in sorted(apart):
        if ("/" + places[entry]).endswith("/" + entry) and "/" not in entry:
            roots.add(places[entry][: -len(entry)].rstrip("/"))
        elif re.fullmatch(r"[\w/]+", entry):
            displaced[entry.replace("/", ".")] = places[entry]
    if not roots and not displaced:
        # As `pip install -e` does for a setup.py that finds no packages.
        roots.add("src" if any(re.fullmatch(r"src/(?!__init__).*\.py", name) for name in source) else "")
    data = [name for name in built if not (_MODULE.fullmatch(name) or _LIBRARY.search(name) or name.endswith(".pyi"))]
    data += [entry for entry in apart if entry + "/__init__.py" not in wheel]
    holders = {next((each for each in _above(name) if each + "/__init__.py" in wheel), "") for name in data}
    names = sorted(each.replace("/", ".") for each in holders if each)
    return Layout(sorted(roots), displaced, live, built, modules, names, places)
