"""Rewrites the pages that are generated from the code and the matrices. A test keeps them current."""

import json
from collections import Counter
from itertools import groupby
from pathlib import Path

import typer.main

from envbuild import resources
from envbuild.cli.main import app
from envbuild.compat.request import Wanted
from envbuild.compat.support import generations, support
from envbuild.matrix.read import read_matrix
from envbuild.matrix.types import EVIDENCE
from envbuild.shipped.smoke.probes.operators import OPERATORS, OPERATORS_IF_NAMED

NOTICE = "<!-- Written by docs/generate.py (`nox -s docs`). -->"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def commands(group, path="envbuild"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def flag_row(parameter):
    names = ", ".join(parameter.opts) if parameter.param_type_name == "option" else ""
    value = parameter.metavar or ("" if names else parameter.name.upper())
    return [f"`{f'{names} {value}'.strip()}`", parameter.help or ""]


def command_reference():
    parts, shared = ["# Commands", NOTICE, "[Output](output.md) has the JSON keys."], {}
    for path, command in commands(typer.main.get_command(app)):
        own, panels = [], {}
        for parameter in (each for each in command.params if not each.hidden):
            panel = (getattr(parameter, "rich_help_panel", None) or "").partition(":")[0]
            if panel in ("Host", "Choice"):
                panels[panel] = f"[{panel.lower()} flags](#{panel.lower()}-flags)"
                shared.setdefault(panel, {})[parameter.name] = flag_row(parameter)
            else:
                own.append(flag_row(parameter))
        takes = f" Also takes the {' and the '.join(panels.values())}." if panels else ""
        parts += [f"## {path}", command.help + takes, *([table(["Argument", "Meaning"], own)] if own else [])]
    for panel, rows in shared.items():
        parts += [f"## {panel} flags", table(["Flag", "Meaning"], rows.values())]
    return "\n\n".join(parts) + "\n"


def cell(verdict, cuda):
    return " ".join(map(str, cuda)) if cuda else {"jit": "jit", "unknown": "?", "fails": ""}[verdict]


def support_tables():
    matrix = read_matrix(resources.MATRICES)
    counts = {name: Counter(build.evidence for build in each.builds) for name, each in matrix.frameworks.items()}
    total = sum(counts.values(), Counter())
    rows = [[name, *(count[level] for level in EVIDENCE)] for name, count in (counts | {"all": total}).items()]
    parts = [
        "# Supported builds",
        NOTICE,
        "A row of the matrices is one release in one variant, for one platform, from one source. "
        "[Matrices](matrices.md) explains the evidence levels. No row has been tried on a GPU by this project.",
        table(["Framework", *EVIDENCE], rows),
        "Below, a cell lists the CUDA versions of the builds that are `ok` for that GPU generation, with the newest "
        "driver that supports it. `jit`: only after compiling PTX. `?`: unknown. Empty: no build runs. "
        "Each table shows the last patch of a release; `envbuild matrix list --all` shows the rest.",
    ]
    header = ["Release", *(f"{name} {capability}" for capability, name in generations(matrix).items())]
    systems = {"Linux": ("linux", "x86_64"), "Windows": ("windows", "x86_64"), "Linux on Arm": ("linux", "aarch64")}
    for name, framework in matrix.frameworks.items():
        for title, system in systems.items():
            if found := support(matrix, Wanted(name), *system):
                body = [[row.release, *(cell(*each) for each in row.cells.values())] for row in found]
                parts += [f"## {framework.title}, {title}", table(header, body)]
    return "\n\n".join([*parts, *swept()]) + "\n"


def swept():
    results = json.loads((Path(__file__).parents[1] / "tools/swept.json").read_text("utf-8"))
    return [
        "## Defaults that have been tried",
        "`nox -s sweep` tries each build that a bare framework name leads to on some card, driver and system. "
        "`locked`: it has a lock, and has not been built. `passed` and `unproven` are the [statuses]"
        "(output.md#statuses) of its smoke test, on a machine with no GPU. `pins solve`: the vendor's index was out of "
        "reach, but an empty wheel with the build's [recorded pins](matrices.md#vendors-pins) has a lock; their "
        "evidence level follows. `out of reach`: the machine that ran the sweep could not get what is named. A default "
        "that is not listed has failed, or has not been tried.",
        table(["Build", "Result"], results.items()),
    ]


def gpu_code(wheel):
    return " ".join([*map(str, wheel.machine_code), *(f"PTX {each}" for each in wheel.ptx)])


def extension_row(extension, wheel):
    fact = extension.built_for(wheel.version)
    releases = (fact and fact.built_for) or extension.requires.get(wheel.version)
    return [wheel.version, f"`{releases}`" if releases else "?", wheel.cuda or "", wheel.abi or "", gpu_code(wheel)]


def wheel_table(extension):
    suitable = [each for each in extension.wheels if each.platform in ("linux-64", "any")]
    wheels = {each.version: each for each in sorted(suitable, key=lambda each: each.platform != "any")}
    newest_first = [wheels[version] for version in sorted(wheels, reverse=True)]
    if not extension.is_standalone:
        rows = [extension_row(extension, wheel) for wheel in newest_first]
        return table(["Release", extension.framework, "CUDA", "C++ ABI", "GPU code"], rows)
    rows = []
    for cells, group in groupby(newest_first, lambda w: (" ".join(map(str, w.for_cudas)) or w.cuda or "", gpu_code(w))):
        newest, *older = (wheel.version for wheel in group)
        rows.append([f"{older[-1]} to {newest}" if older else newest, *cells])
    return table(["Releases", "CUDA", "GPU code"], rows)


def overview_row(extension):
    name, in_git = extension.name, any(fact.git for fact in extension.facts)
    prebuilt = [f"[PyPI](#{name})"] * bool(extension.wheels)
    prebuilt += sorted({row.site.removeprefix("https://") for row in extension.makers})
    prebuilt += ["conda-forge"] * bool(extension.conda_forge)
    source = "from git" if in_git else "from PyPI" if extension.is_compiled_on_install else ""
    limits = [f"{f.floor} for `{f.releases}`" for f in extension.facts if f.floor]
    limits += [f"supported from {f.supported_from} for `{f.releases}`" for f in extension.facts if f.supported_from]
    has_operator = name in OPERATORS or name in OPERATORS_IF_NAMED
    compiled = "at first use" if extension.build.at_first_use else source
    return [name, ", ".join(prebuilt), compiled, "; ".join(limits), "operator" if has_operator else "import"]


def known_extensions():
    extensions = read_matrix(resources.MATRICES).extensions.values()
    header = ["Package", "Prebuilt, best first", "Compiled", "Oldest compute capability, by its maker", "Smoke test"]
    parts = [
        "# Known extensions",
        NOTICE,
        "These are [chosen together with the framework](../how-to/add-compiled-packages.md).",
        table(header, map(overview_row, extensions)),
        "Below, a row is PyPI's wheel for Linux on x86-64; the matrices have those for Windows and Arm too. An empty "
        "CUDA means that it links to none, and an empty C++ ABI that it passes no C++ strings. GPU code is that of the "
        "library it cannot do without. For a package that links to no framework, CUDA is the lowest that could have "
        "made its code, or else each one that it has a library for.",
    ]
    for extension in (each for each in extensions if each.wheels):
        parts += [f"## {extension.name}", wheel_table(extension)]
    return "\n\n".join(parts) + "\n"


PAGES = {
    "reference/commands.md": command_reference,
    "reference/known-extensions.md": known_extensions,
    "reference/supported-builds.md": support_tables,
}

if __name__ == "__main__":
    for file, write in PAGES.items():
        (Path(__file__).parent / file).write_text(write(), "utf-8", newline="\n")
