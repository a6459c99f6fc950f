"""Seeded projects and machines that mostly do not go together, and the commands that a refusal prints."""

import random
import re
import shlex
from dataclasses import dataclass

import yaml

CARDS = ("GTX 1080", "V100", "T4", "RTX 3090", "A100", "RTX 4090", "H100", "RTX 5090", "B200")
DRIVERS = ("470.82", "525.105", "550.90", "570.86", "580.65")
PYTHONS = ("3.7", "3.8", "3.9", "3.10", "3.12", "3.13")
CUDAS = ("10.2", "11", "11.3", "11.8", "12", "12.1", "12.8")
PLAIN_PINS = ("tqdm==4.64.1", "numpy<1.24", "numpy==1.19.5", "einops==0.3.0", "six")


@dataclass(frozen=True)
class Case:
    """An envbuild.yaml, and a command that is typed in `folder`, which is the project's or one inside it."""

    spec: dict
    words: tuple
    folder: str = "."

    @property
    def text(self):
        return yaml.safe_dump(self.spec, default_flow_style=None, sort_keys=False)

    def __str__(self):
        return f"{self.text}{self.folder}$ envbuild {shlex.join(self.words)}"


def _packages(draw, matrix, framework, release):
    """The releases of some known extensions that go with the framework's, and some other pins."""
    packages = []
    for name in ("torchvision", "torchaudio", "xformers") if framework == "torch" else ():
        fitting = [version for version, releases in matrix.extensions[name].requires.items() if release in releases]
        if fitting and draw.random() < (0.2 if name == "xformers" else 0.6):
            packages.append(f"{name}=={max(fitting)}")
    return packages + [draw.choice(PLAIN_PINS)] * (draw.random() < 0.4)


def _machine(draw):
    return {"gpu": draw.choice(CARDS), "driver": draw.choice(DRIVERS)}


def case_of(seed, matrix, sources=("pypi", "vendor", "conda-forge")):
    draw = random.Random(seed)
    framework = draw.choice([*sorted(matrix.frameworks), *["torch"] * 5])
    build = draw.choice([b for b in matrix.frameworks[framework].builds if b.cuda and b.platform == "linux-64"])
    spec = {"frameworks": [f"{framework}{draw.choice(['==', '==', '==', '<='])}{build.version}"]}
    words = ["lock", *["--backend", "conda"] * (draw.random() < 0.5)]
    limits = (
        ("python", "--python", draw.choice([*map(str, build.pythons), draw.choice(PYTHONS)])),
        ("cuda", "--cuda", draw.choice([str(build.cuda), draw.choice(CUDAS)])),
        ("sources", "--source", draw.choice(sources)),
        ("exclude_newer", "--exclude-newer", draw.choice(["2022-06-01", "2024-02-01"])),
    )
    for key, flag, value in limits:
        place = draw.choice(["file", "flag", None, None, None])
        if place == "file":
            spec[key] = [value] if key == "sources" else value
        words += [flag, value] * (place == "flag")
    for package in _packages(draw, matrix, framework, build.version):
        if draw.random() < 0.8:
            spec.setdefault("packages", []).append(package)
        else:
            words += ["--with", package]
    if draw.random() < 0.15:
        spec["toolchain"] = True
    if draw.random() < 0.15:
        spec["targets"] = {"one": _machine(draw), "two": _machine(draw)}
    else:
        words += [word for key, value in _machine(draw).items() for word in (f"--{key}", value)]
    return Case(spec, (*words, *["--nearest"] * (draw.random() < 0.1)), draw.choice([".", ".", ".", "src"]))


def commands_in(fix):
    """Return each command that ends a line of a fix, as the folder that it changes to and its words."""
    found = re.findall(r"(?m)(?:^|: )(?:cd (\S+) && )?envbuild (.*)$", fix or "")
    return [(folder or ".", shlex.split(line)) for folder, line in found]
