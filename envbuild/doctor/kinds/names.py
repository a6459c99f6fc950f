"""A module, a name or an argument that is not there: a package is absent, unbuilt, or not of its caller's time."""

from __future__ import annotations

import re
from dataclasses import replace
from sys import stdlib_module_names

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.findings import Finding
from envbuild.doctor.frames import frames_in, module_in
from envbuild.doctor.known_names import Drift, load_names, row_for
from envbuild.doctor.paste import Paste
from envbuild.doctor.pip_lines import extension_line
from envbuild.doctor.scan import Hit

_BUILDING = re.compile(r"pip-build-env|build_meta|\[end of output\]|requirements to build wheel")
_COMPILED = re.compile(r"_C|_ext|amp_C|\w+_cuda|\w+_C")


def _drifted(row: Drift | None, cause: str, paste: Paste) -> Finding | None:
    """Return the finding for a known change, unless the text shows a release in which it has not happened."""
    version = row and paste.installed.version_of(row.package)
    is_exact = version and (len(version.release) > 2 or (row and row.package == "python"))
    if not row or (version and is_exact and not version.is_prerelease and version in SpecifierSet(row.works)):
        return None
    has = f" {row.package} {version} is installed." if version else ""
    finding = Finding("package-conflict", "error", cause + has, row.cite, row.package)
    # Another release of a companion would take its framework along.
    is_tied = row.remedy and any(row.package in each.companions for each in paste.matrix.frameworks.values())
    if is_tied or not row.is_pinned:
        return replace(finding, remedy=row.remedy, in_place=True)
    return replace(finding, wants=(row.package + row.works,), remedy=row.remedy and f"Another way: {row.remedy}")


def _known(name: str, hit: Hit, paste: Paste) -> Finding | None:
    rows = [row for row in load_names().drift if row_for(name, [row])]
    caller = next((each for each in paste.packages_behind(hit) if each not in {r.package for r in rows}), "The code")
    for row in rows:
        change = "has removed" if row.is_removal else "is the first to have"
        if finding := _drifted(row, f"{caller} uses {name}, which {row.package} {row.release} {change}.", paste):
            return finding
    return None


def drift(hit: Hit, paste: Paste) -> Finding | None:
    """Explain an error that a known change in some package leads to."""
    return _drifted(hit.rule.drift, hit.rule.message, paste)


def removal(hit: Hit, paste: Paste) -> Finding | None:
    """Explain an exception in which a package itself says which of its releases has removed a name."""
    package, release = (
        paste.package_of(hit.groups["package"].lower().replace("pytorch", "torch")),
        hit.groups["release"],
    )
    said = re.search(r"Error: (.{1,100})$", hit.line_start)
    if not (said and _is_a_package(package, hit, paste)):
        return None
    row = Drift((), package, Version(release), True, None, "its own message")
    return _drifted(row, f"The code uses {said[1].strip(' `')}, which {package} {release} has removed.", paste)


def _out_of_step(name: str, package: str, hit: Hit, paste: Paste) -> Finding:
    """Return the finding that a caller is written for another release of a package."""
    frames, installed = frames_in(hit.before), paste.installed
    caller = paste.package_of(frames[0].module) if frames and frames[0].module else None
    if caller == package:
        message = f"The files of {installed.named(package)} do not go together: it looks for its own {name} in vain."
        remedy = (
            f"Uninstall {package} until it is gone, and install it again. See that no file of yours has a module's "
            "name."
        )
        return Finding("package-conflict", "warning", message, subject=package, remedy=remedy, in_place=True)
    who = installed.named(caller) if caller else "The code"
    message = (
        f"{who} is written for another release of {package} than "
        f"{installed.version_of(package) or 'the installed one'}, which has no {name}."
    )
    remedy = (
        f"Install the {package} that {caller or 'the code'} was written for, or upgrade {caller or 'the code'} to suit "
        "this one. `envbuild up --exclude-newer DATE` takes every package as it was on the day of the code."
    )
    # In the user's own code it may as well be a slip of the pen.
    return Finding(
        "package-conflict", "error" if caller else "warning", message, subject=package, remedy=remedy, in_place=True
    )


def _is_a_package(module: str, hit: Hit, paste: Paste) -> bool:
    """Tell whether a module is an installed package's, and not one of the user's own."""
    package, known = paste.package_of(module), load_names()
    is_known = package in {*paste.found.mentions, *paste.matrix.frameworks, *(row.package for row in known.drift)}
    return is_known or package in paste.matrix.extensions or package in paste.packages_behind(hit)


def _unbuilt(module: str, package: str | None, paste: Paste) -> Finding:
    who = paste.installed.named(package) if package else "A package"
    remedy = extension_line(paste.installed, package or "that package")
    message = f"{who} lacks its compiled part, {module}: it was installed without that, or not at all."
    return Finding("library-missing", "error", message, subject=package, remedy=remedy, in_place=not package)


def unbuilt(hit: Hit, paste: Paste) -> Finding:
    """Explain a package's use of a compiled module whose failed import it has swallowed."""
    return _unbuilt("_C", paste.extension_behind(hit), paste)


def module(hit: Hit, paste: Paste) -> Finding | None:
    """Explain "No module named"."""
    name = hit.groups["module"]
    top, package = name.partition(".")[0], paste.package_of(name)
    if finding := _known(name, hit, paste):
        return finding
    if _COMPILED.fullmatch(name.rpartition(".")[2]) and package not in paste.matrix.frameworks:
        return _unbuilt(name, package, paste)
    if top != name:
        return _out_of_step(name, package, hit, paste) if _is_a_package(name, hit, paste) else _own_module(name)
    if _is_building(hit, paste):
        message = (
            f"The package's setup.py imports {top}, which is not there while pip builds it in an environment of its "
            "own."
        )
        remedy = f"Install {package} first, and then build with `pip install --no-build-isolation`."
        return Finding("build-failed", "error", message, subject=paste.being_built, remedy=remedy)
    if top in stdlib_module_names:
        message = (
            f"This Python lacks {top}, a part of its own library: it was built without it, or is for another system."
        )
        return Finding("package-missing", "error", message, remedy="Use a whole Python, such as conda's, that has it.")
    matrix = paste.matrix
    is_known = package in {*matrix.importing["well_known"], *matrix.frameworks, *matrix.extensions}
    if not (is_known or package in {row.package for row in load_names().drift} or package in paste.found.mentions):
        return _own_module(name)
    if package in paste.found.mentions or paste.installed.builds.get(package):
        message = (
            f"The Python that ran has no {package}, though the text lists it: pip and the program use different "
            "Pythons."
        )
        remedy = (
            "Activate the environment, and install with `python -m pip`, using the very Python that runs the program."
        )
        return Finding("package-missing", "error", message, subject=package, remedy=remedy, in_place=True)
    return Finding(
        "package-missing",
        "error",
        f"{package} is not installed in the Python that ran.",
        subject=package,
        wants=(package,),
    )


def known_module(hit: Hit, paste: Paste) -> Finding | None:
    """Explain "No module named" outside an exception's line, where only a known change is taken for a fault."""
    return _known(hit.groups["module"], hit, paste) if "." in hit.groups["module"] else None


def _is_building(hit: Hit, paste: Paste) -> bool:
    is_in_setup = any(each.owner == "build" for each in frames_in(hit.before))
    return bool(paste.being_built or is_in_setup or _BUILDING.search(hit.before + hit.after[:400]))


def _own_module(name: str) -> Finding:
    """The package of that name on an index may be a stranger's, so none is named."""
    message = (
        f"Python does not find {name}. Either a package is not installed, or a folder of the project is not on its "
        "path."
    )
    remedy = (
        "Install the project's requirements, and the project itself with `pip install -e .`; or run the program from "
        "the project's top folder."
    )
    return Finding("package-missing", "warning", message, remedy=remedy, in_place=True)


def name(hit: Hit, paste: Paste) -> Finding | None:
    """Explain a name that a module does not have."""
    missing, module = hit.groups["name"], hit.groups.get("module", "")
    if not module:
        return None
    caller = paste.extension_behind(hit)
    extension = paste.matrix.extensions.get(caller or "")
    if extension and extension.requires and extension.framework == paste.package_of(module):
        message = (
            f"{paste.installed.named(extension.name)} is for another release of {extension.framework}: it uses "
            f"{module}.{missing}."
        )
        return Finding("abi-mismatch", "error", message, subject=extension.name)
    if finding := _known(f"{module}.{missing}", hit, paste):
        return finding
    package = paste.package_of(module)
    if "partially initialized" in hit.line_start + hit.text and missing != "_C":
        message = (
            f"{module} was imported again while it was being imported: a file has its name, or an earlier import of it "
            "has failed."
        )
        remedy = (
            f"Rename any {module}.py or {module} folder of your own, and start Python afresh to see the first error."
        )
        return Finding("exception", "warning", message, remedy=remedy)
    if _COMPILED.fullmatch(missing) and package not in paste.matrix.frameworks:
        return _unbuilt(f"{module}.{missing}", package, paste)
    if module_in(hit.line_end) or _is_a_package(module, hit, paste):
        return _out_of_step(f"{module}.{missing}", package, hit, paste)
    return None


def attribute(hit: Hit, paste: Paste) -> Finding | None:
    """Explain an attribute that a known release of some package has added or removed."""
    return _known(f"{hit.groups['type']}.{hit.groups['name']}", hit, paste)


def keyword(hit: Hit, paste: Paste) -> Finding | None:
    """Explain an argument that a function does not take."""
    call = f"{hit.groups['function']}({hit.groups['name']})"
    frames = frames_in(hit.before)
    if (finding := _known(call, hit, paste)) or not (frames and frames[0].module):
        return finding
    caller = paste.package_of(frames[0].module)
    message = (
        f"{caller} passes {hit.groups['name']} to {hit.groups['function']}, which does not take it. Unless it comes "
        "from your own "
        f"code or settings, {caller} is written for another release of the package that has that function."
    )
    remedy = f"Upgrade {caller} together with what it depends on, or install those as they were when it came out."
    return Finding("package-conflict", "warning", message, subject=caller, remedy=remedy, in_place=True)
