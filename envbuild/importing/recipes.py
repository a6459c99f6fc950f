"""Recipes: a Dockerfile, a cog.yaml and a README. Each shows one way to install, so it only fills the lists' gaps."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from envbuild.files import read_text
from envbuild.importing.cog import read_cog
from envbuild.importing.commands import Script
from envbuild.importing.dockerfile import read_instructions
from envbuild.importing.layout import Layout
from envbuild.importing.names import PACKAGE_KINDS, companion_of, framework_of, matches, name_of, pairs
from envbuild.importing.pasted import lines_of, plain_lines
from envbuild.importing.readme import LATER, main_block, read_blocks
from envbuild.importing.requirements import Place
from envbuild.importing.types import Entry, Found
from envbuild.importing.wheels import AFRESH
from envbuild.matrix.types import Matrix
from envbuild.versions import normal_name


@dataclass(frozen=True)
class Recipe:
    """What one Dockerfile, cog.yaml or block of a README installs."""

    found: Found
    # It installs the repository or its lists, so the packages beside them are meant to go with them.
    installs_repository: bool
    # False for a README's blocks outside its main section on installing.
    is_main: bool = True


def read_recipes(layout: Layout, place: Place) -> list[Recipe]:
    """Return the recipes in their order of precedence: first those that install the repository."""
    recipes = []
    blocks = [
        replace(block, section=block.section * len(layout.readmes) + index)
        for index, path in enumerate(layout.readmes)
        for block in read_blocks(plain_lines(read_text(path), str(path)), place)
    ]
    for block in blocks:
        main = main_block(blocks)
        recipes.append(Recipe(block.found, block is main and block.installs_repository, block.section == main.section))
    for path in layout.dockerfile:
        script = Script(replace(place, seen=set(place.seen)), Found())
        read_instructions(lines_of(read_text(path), str(path)), script)
        recipes.append(Recipe(script.found, script.installs_repository))
    for path in layout.cog:
        read_cog(lines_of(read_text(path), str(path)), replace(place, seen=set(place.seen)), found := Found())
        recipes.append(Recipe(found, False))
    return sorted(recipes, key=lambda recipe: (not recipe.is_main, not recipe.installs_repository))


def fill_gaps(
    found: Found, folder: Path, recipes: Iterable[Recipe], frameworks: Collection[str], matrix: Matrix
) -> None:
    """Add the recipes' entries to those of the lists, as spare ones where they are not called for.

    `frameworks` are those that the lists name, or else the code imports.
    """
    own = {found.package and found.package.name, normal_name(folder.name)}
    has_list = any(each.kind in PACKAGE_KINDS and not each.spare and "./" not in each.value for each in _plain(found))
    for recipe in recipes:
        required = [each for each in found.entries if each.kind in PACKAGE_KINDS and not each.spare]
        above = [*required, *(each for each in found.entries if each.kind == "locked" and has_list)]
        gaps = _Gaps(matrix, recipe, {name_of(e, matrix): e for e in reversed(required)}, above, frameworks, has_list)
        for entry in recipe.found.entries:
            if (
                entry.kind in PACKAGE_KINDS
                and name_of(entry, matrix) in own
                and (found.package or "://" in entry.value)
            ):
                found.drop(entry.line, "it is the repository itself")
            else:
                found.entries.append(replace(entry, spare=entry.spare or gaps.why_spare(entry)))
        found.absorb(replace(recipe.found, entries=[]))


def _plain(found: Found) -> list[Entry]:
    return [each for each in found.entries if not each.value.startswith("-e ")]


@dataclass(frozen=True)
class _Gaps:
    matrix: Matrix
    recipe: Recipe
    # What ranks above the recipe: the first entry for each package, and all entries, a lock's among them.
    named: dict[str, Entry]
    above: list[Entry]
    frameworks: Collection[str]
    has_list: bool

    def why_spare(self, entry: Entry) -> str:
        """Return why an entry of the recipe is left out, or nothing if it is taken."""
        matrix, name = self.matrix, name_of(entry, self.matrix) if entry.kind in PACKAGE_KINDS else ""
        if entry.kind == "apt" and any(fnmatch(entry.value, pattern) for pattern, _ in pairs(matrix, "apt_tools")):
            return ""
        if entry.kind == "conda" and any(name == tool for _, tool in pairs(matrix, "apt_tools")):
            return ""
        if matches(name, matrix.importing["installers"]):
            return "it only serves to install, which envbuild does"
        if not self.recipe.is_main:
            return LATER
        if entry.kind == "python" or name == "python":
            return ""
        if framework := framework_of(name, matrix) or companion_of(name, matrix):
            return self._why_not_its_release(name, framework)
        if name in self.named:
            return f"{Path(self.named[name].line.file).name} names it, and ranks higher"
        if matches(name, matrix.importing["nvidia"]) and name not in matrix.importing["used"]:
            return AFRESH
        if self.has_list and not self.recipe.installs_repository:
            return "the repository's own list lacks it; if you need it, add it under packages"
        return ""

    def _why_not_its_release(self, name: str, framework: str) -> str:
        """A framework's release and its companions' go together, so they are taken from one place."""
        matrix = self.matrix
        if self.frameworks and framework not in self.frameworks:
            return f"the repository is written for {' and '.join(sorted(self.frameworks))}"
        pins = (each for each in self.above if "=" in each.value.replace(">=", "").replace("<=", "").partition(";")[0])
        for pin in pins:
            if framework == (framework_of(name_of(pin, matrix), matrix) or companion_of(name_of(pin, matrix), matrix)):
                if companion_of(name, matrix) and name not in self.named and not self.has_list:
                    continue
                return f"{pin.line.place} sets the release of {framework}, and ranks higher"
        return ""
