import re
import subprocess
import sys

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.judge import judge
from envbuild.compat.parts import parts_of
from envbuild.compat.request import Request, parse_wanted
from envbuild.compat.resolve import resolve
from envbuild.matrix.load import load_matrix
from envbuild.versions import satisfiable
from tests.support.machines import host

MATRIX = load_matrix()


def plan(frameworks, machine, **choices):
    return resolve(MATRIX, Request(tuple(parse_wanted(f, MATRIX) for f in frameworks.split()), **choices), machine)


def chosen(*arguments, **choices):
    found = plan(*arguments, **choices)
    return found and "; ".join(f"{c.build.version} {c.build.cuda} {c.cudnn} {c.build.source}" for c in found.choices)


def test_paddle_2_0_1_on_an_rtx_3070_under_windows(project):
    line = 'resolve paddle==2.0.1 --gpu "RTX 3070" --os windows --driver 457.51 --explain'
    found = project.json(line)
    build = found["builds"][0]
    assert (build["framework"], build["version"], build["cuda"], build["source"]) == (
        "paddle",
        "2.0.1",
        "11.0",
        "vendor",
    )
    tens = [each for each in found["rejected"] if each["cuda"].startswith("10.")]
    assert [each["verdict"] for each in tens] == ["jit"] * 3
    assert re.search(
        r"CUDA 10\.2, pypi\): jit\n.*no machine code for the RTX 3070.*compile its PTX", project.run(line).stdout
    )
    assert not list(project.root.iterdir())


@pytest.mark.parametrize(
    ("frameworks", "machine", "choices", "expected"),
    [
        ("paddle", host(), {}, "3.3.1 None None pypi"),
        ("paddle", host(arch="aarch64"), {}, "3.2.2 None None pypi"),
        ("paddle", host(), {"packages": {"paddleocr": SpecifierSet()}}, "3.2.2 None None pypi"),
        ("paddle==2.6.2", host("3090", driver="535.104"), {"sources": ("pypi",)}, "2.6.2 11.8 8.6.0.163 pypi"),
        ("paddlepaddle-gpu==2.6", host("H100", driver="535.104"), {}, "2.6.2 12.0 8.9.7.29 vendor"),
        ("paddle==2.5.1", host("1070", os="windows"), {}, "2.5.1 10.2 7.6.5.32 vendor"),
        # No cuDNN 8.6 is to be had for Windows, and 8.7 and later break this release.
        ("paddle==2.5.1", host("3090", os="windows"), {}, "2.5.1 11.7 8.4.1.50 vendor"),
        ("paddle", host("4090"), {}, "3.3.1 12.9 9.9.0.52 vendor"),
        ("paddle", host("5090"), {}, "3.3.1 12.9 9.9.0.52 vendor"),
        ("paddle", host("4060", os="windows"), {}, "3.3.1 12.9 9.9.0.52 vendor"),
        ("torch", host("1080ti", driver="580.95"), {}, "2.14.1 12.6 9.10.2.21 vendor"),
        ("pytorch==2.4", host("3090", driver="550.54"), {}, "2.4.1 12.1 9.1.0.70 pypi"),
        ("torch==2.4", host("3090", driver="550.54"), {"sources": ("vendor",)}, "2.4.1 12.4 9.1.0.70 vendor"),
        ("torch==2.4", host("3090", driver="535.104"), {"sources": ("vendor",)}, "2.4.1 12.1 9.1.0.70 vendor"),
        ("torch==2.9", host("3090", driver="535.104", os="windows"), {}, "2.9.1 12.6 9.10.2.21 vendor"),
        # The PyPI build, for CUDA 11.7, has a known issue on this card.
        ("torch==2.0.1", host("4090"), {}, "2.0.1 11.8 8.7.0.84 vendor"),
        ("torch", host("3090", glibc="2.17"), {}, "2.6.0 12.4 9.1.0.70 pypi"),
        ("torch", host("3090"), {"python": Version("3.8")}, "2.4.1 12.1 9.1.0.70 pypi"),
        ("torch", host("3090"), {"cuda": Version("11")}, "2.7.1 11.8 9.1.0.70 vendor"),
        ("torch", host("P40", "5090"), {"sources": ("pypi", "vendor")}, None),
        ("torch==2.9.1", host("V100", "5090"), {}, "2.9.1 12.8 9.10.2.21 pypi"),
        ("paddle torch", host("3090"), {}, "3.3.1 12.6 9.5.1.17 vendor; 2.7.1 12.6 9.5.1.17 pypi"),
        ("tensorflow", host("1080ti", driver="580.95"), {}, "2.22.0 12.5 9.10.2.21 pypi"),
        ("tensorflow", host("3060", os="windows"), {}, "2.10.1 11.2 8.1.0.77 pypi"),
        ("jax", host("V100"), {}, "0.12.1 12.9 9.10.2.21 pypi"),
        ("jax", host("3090", os="windows"), {}, None),
        ("onnxruntime", host("1080ti"), {}, "1.26.0 12.8 9.10.2.21 pypi"),
        ("torch==2.9.1 tensorflow==2.20", host("3090"), {}, "2.9.1 12.8 9.10.2.21 pypi; 2.20.0 12.5 9.10 pypi"),
        ("paddle==3.3.1 torch", host("3090", os="windows"), {}, None),
        ("paddle==2.0.1", host("3070", os="windows"), {"sources": ("pypi",)}, None),
        ("paddle==2.0.1", host("3070", os="windows"), {"sources": ("pypi",), "allow": ("unknown",)}, None),
        (
            "paddle==2.0.1",
            host("3070", os="windows"),
            {"sources": ("pypi",), "allow": ("jit",)},
            "2.0.1 10.2 7.6.5.32 pypi",
        ),
        ("paddle==2.0.1", host("3070", os="windows"), {"allow": ("jit",)}, "2.0.1 11.0 8.0.5.39 vendor"),
    ],
)
def test_choice(frameworks, machine, choices, expected):
    assert chosen(frameworks, machine, **choices) == expected


def test_two_components_mean_the_series():
    assert Version("2.1.2") in parse_wanted("torch==2.1", MATRIX).specifier
    assert Version("2.10.0") not in parse_wanted("torch==2.1", MATRIX).specifier
    assert Version("2.1.2") not in parse_wanted("torch==2.1.0", MATRIX).specifier
    assert Version("2.1.2") not in parse_wanted("torch >=2, !=2.1", MATRIX).specifier


def test_a_wheel_without_cuda_gets_it_supplied():
    machine = host("3090", driver="535.104")
    parts = parts_of(MATRIX, plan("paddle==2.6.2", machine, sources=("pypi",)), machine)
    assert "cudatoolkit 11.8.*" in parts.conda
    assert {"paddlepaddle-gpu===2.6.2", "nvidia-cudnn-cu11==8.6.0.163"} <= set(parts.wheels)
    assert parts.rivals == {"paddlepaddle": "2.6.2"}


def test_open_ended_dependencies_are_bounded():
    machine = host("1080ti")
    parts = parts_of(MATRIX, plan("jax==0.12.1", machine), machine)
    assert {"jax[cuda12]==0.12.1", "nvidia-cudnn-cu12==9.10.2.21"} <= set(parts.wheels)
    assert set(parts.rivals) == {"jax-cuda13-plugin", "jax-cuda13-pjrt"}
    machine = host("5090")
    assert "nvidia-cuda-runtime<14" in parts_of(MATRIX, plan("jax==0.12.1", machine), machine).constraints


@pytest.mark.parametrize("framework", list(MATRIX.frameworks))
def test_every_card_on_every_driver(framework):
    """The same two properties as below, for one card under Linux, with no case left to chance."""
    for capability in {card.capability for card in MATRIX.cards}:
        newest, best = host(str(capability)).driver_cuda, None
        for toolkit in (t for t in MATRIX.toolkits.values() if t.version <= newest and t.version.minor in (0, 2, 8)):
            machine = host(str(capability), driver=toolkit.driver_for("linux").text)
            found = plan(framework, machine)
            assert found or best is None
            if found:
                (choice,) = found.choices
                assert judge(MATRIX, choice.build, machine, choice.cudnn, found.python).verdict == "ok"
                assert choice.build.version >= (best or choice.build.version)
                best = choice.build.version


capabilities = st.lists(st.sampled_from([str(c) for c in MATRIX.architectures]), min_size=1, max_size=2)
branches = st.sampled_from([str(toolkit.branch) for toolkit in MATRIX.toolkits.values()])
systems = st.sampled_from(["linux", "windows", "wsl"])
frameworks = st.sampled_from(list(MATRIX.frameworks))


@given(frameworks, capabilities, branches, systems)
def test_only_ok_builds_are_chosen(framework, gpus, driver, system):
    machine = host(*gpus, driver=driver, os=system)
    found = plan(framework, machine)
    for choice in found.choices if found else ():
        assert judge(MATRIX, choice.build, machine, choice.cudnn, found.python).verdict == "ok"
        for gpu in gpus:
            assert judge(MATRIX, choice.build, host(gpu, driver=driver, os=system), choice.cudnn).verdict == "ok"


@given(frameworks, capabilities, branches, branches, systems)
def test_a_newer_driver_that_supports_the_card_loses_nothing(framework, gpus, one, other, system):
    older, newer = (host(*gpus, driver=driver, os=system) for driver in sorted([one, other], key=int))
    assume(newer.driver_cuda <= host(*gpus).driver_cuda)
    before, after = plan(framework, older), plan(framework, newer)
    assert before is None or after.choices[0].build.version >= before.choices[0].build.version


@pytest.mark.parametrize(
    ("arguments", "cause", "way_out"),
    [
        ("torch==2.16 --gpu 3090 --driver 535.104", "needs driver 580.65.06", "Upgrade the NVIDIA driver to 580.65.06"),
        ("torch==2.16 --gpu 3090 --driver 535.104", "needs driver", "torch==2.14.1"),
        ("torch==2.16 --gpu 'GTX 1080 Ti'", "has dropped the GTX 1080 Ti", "torch==2.14.1"),
        ("paddle==2.6.2 --gpu 5090", "no machine code", "paddle==3.2.0"),
        ("paddle==2.6.2 --cpu --python 3.13", "Python 3.8", "--python 3.12"),
        ("paddle==2.6.2 --gpu H100 --source pypi", "no machine code", "--source vendor"),
        ("torch==2.9.1 --gpu 3090 --cuda 11.8", "--cuda 11.8", "--cuda 12.8"),
        ("paddle==9 --cpu --with six", "No known release", "paddle==3.3.1 --with six"),
        ("paddle==2.5.2 --cpu", "no known CPU build", "paddle==2.6.2"),
        ("paddle --gpu orin", "no known GPU build", "--cpu"),
        ("paddle==2.0.1 --gpu 3070 --os windows --cuda 10.2", "PTX", "--allow jit"),
        ("torch --gpu 1080 --driver 590.48", "do not support", "branch 580"),
        ("paddle==2.6.2 torch==2.16 --gpu 3090", "no two share", "of its own"),
    ],
)
def test_no_answer_names_the_cause_and_a_way_out_that_works(project, arguments, cause, way_out):
    error = project.error(f"resolve {arguments}", code=1)
    assert cause in error["message"]
    assert way_out in error["fix"]
    for command in re.findall(r"envbuild (resolve .*)", error["fix"]):
        assert project.json(command)["builds"]


def test_resolve_needs_no_heavy_dependency_and_no_network(project):
    script = (
        "import socket, sys\n"
        "sys.modules.update(dict.fromkeys('docker rattler jinja2 rich requests uv filelock'.split()))\n"
        "socket.socket.connect = None\n"
        "from envbuild.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "resolve", "torch", "--gpu", "T4"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Chosen" in done.stdout


def test_resolve_says_which_releases_a_package_made_it_avoid(project):
    result = project.json("resolve paddle --cpu --os linux --with paddleocr")
    assert result["builds"][0]["version"] == "3.2.2"
    assert [build["version"] for build in result["avoided"]] == ["3.3.1", "3.3.0"]
    assert (
        "Avoided  paddle 3.3.1, 3.3.0. PaddleOCR inference"
        in project.run("resolve paddle --cpu --with paddleocr").stdout
    )
    assert project.json("resolve paddle --cpu")["avoided"] == []


@pytest.mark.parametrize(
    ("frameworks", "package", "limits", "release"),
    [
        ("paddle", "paddleseg", "", "2.6.2"),
        ("paddle", "paddleseg", "==2.8.0", "2.6.2"),
        ("paddle", "paddleseg", ">=2.10", "3.3.1"),
        ("paddle<2.4", "paddleseg", "", "2.3.2"),
        ("paddle<2.4", "paddleseg", "==2.8.0", None),
        ("paddle<2.3.2", "paddledet", "==2.6.0", None),
        ("paddle<3", "paddleocr", ">=3", None),
        ("torch<2.3", "numpy", ">=2", None),
    ],
)
def test_toolkits_bound_the_release(frameworks, package, limits, release):
    found = plan(frameworks, host("T4"), packages={package: SpecifierSet(limits)})
    assert (found and str(found.choices[0].build.version)) == release


@given(
    st.lists(
        st.tuples(st.sampled_from(["<", "<=", ">", ">=", "==", "!=", "~="]), st.integers(1, 3), st.integers(0, 2)),
        max_size=3,
    )
)
def test_satisfiable_agrees_with_a_search(limits):
    specifier = SpecifierSet(",".join(f"{sign}{major}.{minor}" for sign, major, minor in limits))
    every = (f"{major}.{minor}.{patch}" for major in range(5) for minor in range(4) for patch in (0, 5))
    assert satisfiable(specifier) == any(version in specifier for version in every)


def test_a_release_that_needs_an_older_system_is_for_docker(project):
    result = project.json("resolve paddle==2.1.1 --gpu T4 --os linux --glibc 2.36 --source pypi")
    assert [(f["code"], "debian:11-slim" in f["message"]) for f in result["findings"]] == [("docker-only", True)]
    assert project.json("resolve paddle==2.1.1 --gpu T4 --os linux --glibc 2.31 --source pypi")["findings"] == []


def test_a_python_with_a_known_issue_is_passed_over():
    assert plan("torch==1.7.1", host("T4")).python == Version("3.8")
