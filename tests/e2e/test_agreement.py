"""`up`, `check`, `doctor` and `inspect` say the same of one environment, whatever packages it holds."""

import itertools
import os

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from envbuild import api
from envbuild.matrix.load import load_matrix
from tests.support.cli import details
from tests.support.fatbins import library
from tests.support.index import source_package, toy_torch, wheel

pytestmark = pytest.mark.usefixtures("no_real_gpu")

TORCH = 'frameworks: [torch==2.9.1]\nsources: [vendor]\ncuda: "12.6"\n'
CARDS = ("GTX 1080", "T4", "RTX 3090", "H100")
VERSIONS = itertools.count(1)

targets = st.sets(st.sampled_from(["6.0", "7.5", "8.0", "8.6", "9.0", "9.0a"]), max_size=4).map(sorted)
libraries = st.builds(
    library,
    machine=targets,
    ptx=st.sampled_from(["", "", "7.5"]),
    modules=st.integers(1, 9),
    isa=st.sampled_from(["7.8", "9.0"]),
    needed=st.lists(st.sampled_from(["libcublas.so.11", "libcutensor.so.2", "libtorch_cuda.so"]), max_size=1),
)
packages = st.dictionaries(st.sampled_from(["_C.so", "_fast.so", "ops.abi3.so"]), libraries, min_size=1)


@pytest.fixture
def in_process(project, vendor, monkeypatch):
    """The project through the API, with the variables that its commands get."""
    for name in project.env.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.setenv(name, project.env[name])
    load_matrix.cache_clear()
    yield api.Project(project.root)
    load_matrix.cache_clear()


def publish(project, vendor, name, files, more=""):
    version = f"{next(VERSIONS)}.0"
    vendor.add(f"/simple/{name}", wheel(name, version, {f"{name}/__init__.py": "", **files}))
    project.write(f"{TORCH}indexes: [{vendor.url}/simple]\npackages: [{name}=={version}]\n{more}")


def assert_agreement(project, vendor, in_process, files, cards):
    publish(project, vendor, "ext", {f"ext/{name}": content for name, content in files.items()}, "accept: [ext]\n")
    # Accepted, it is built whatever it holds. It then stays the project's environment, even where it fails.
    prefix = in_process.up(gpu=CARDS[0], driver="550.90", backend="conda", no_smoke=True).location
    project.write(project.read("envbuild.yaml").replace("accept: [ext]\n", ""))
    for card in cards:
        host = {"gpu": card, "driver": "550.90"}
        built = in_process.up(no_smoke=True, **host)
        others = (
            api.check(project=project.root, **host),
            api.doctor(env=prefix, **host),
            api.inspect(prefix, **host).result,
        )
        said = [(each.verdict, {f for f in each.findings if f.severity != "info"}) for each in (built, *others)]
        assert said == [said[0]] * 4
        assert (built.status == "failed") == (built.verdict == "fails")


SETTINGS = {"suppress_health_check": [HealthCheck.function_scoped_fixture], "phases": [Phase.explicit, Phase.generate]}


@settings(max_examples=1, **SETTINGS)
@given(files=packages)
@example(files={"_C.so": library("7.5 8.0", "7.5", 9), "_fast.so": library("9.0a")})
def test_four_commands_agree(project, vendor, in_process, files):
    assert_agreement(project, vendor, in_process, files, CARDS)


@pytest.mark.long
@settings(max_examples=60, **SETTINGS)
@given(files=packages)
def test_four_commands_agree_on_many_more(project, vendor, in_process, files):
    assert_agreement(project, vendor, in_process, files, CARDS)


def test_a_package_without_code_for_the_card_fails_until_it_is_accepted(project, vendor):
    publish(project, vendor, "faiss", {"faiss/_swigfaiss.so": library("7.0 8.0")})
    failed = project.json("up --gpu H100 --driver 550.90 --backend conda", code=1)
    assert "no machine code for the H100" in details(failed)["faiss.binaries"]
    assert "accept: [faiss]" in failed["fix"]
    assert project.prefixes() == []
    checked = project.json("check", code=1)
    assert (checked["verdict"], checked["fix"], checked["remedy"]) == ("fails", None, failed["fix"])
    assert project.json("check --gpu 3090 --driver 550.90")["verdict"] == "ok"

    project.write(project.read("envbuild.yaml") + "accept: [faiss]\n")
    assert (
        "Accepted  faiss's _swigfaiss.so has no" in project.run("up --gpu H100 --driver 550.90 --backend conda").stdout
    )
    for command in ("smoke", "check"):
        (finding,) = (each for each in project.json(command)["findings"] if each["subject"] == "faiss")
        assert (finding["code"], finding["severity"], finding["accepted"]) == ("no-kernel-image", "warning", True)

    project.run("lock --with six --gpu H100 --driver 550.90")
    found = {each["code"]: each["message"] for each in project.json("check")["findings"]}
    assert "Not judged: six." in found["not-judged"]
    assert "no-kernel-image" in found


def test_a_package_that_another_brings_is_judged_too(project, vendor):
    vendor.add(
        "/simple/kernels", wheel("kernels", "1.0", {"kernels/_C.so": library("8.0", needed=["libcublas.so.11"])})
    )
    vendor.add("/simple/toolkit", wheel("toolkit", "1.0", requires=["kernels"]))
    project.write(f"{TORCH}indexes: [{vendor.url}/simple]\npackages: [toolkit]\n")
    project.run("lock --gpu 4090 --driver 550.90")
    assert "Not judged: toolkit." in project.run("check").stdout
    result = project.json("up --gpu 4090 --driver 550.90 --backend conda --no-smoke", code=1)
    errors = [(each["code"], each["subject"]) for each in result["findings"] if each["severity"] == "error"]
    assert errors == [("library-missing", "kernels")]


def test_the_direct_dependencies_of_a_projects_own_package_are_imported(project, vendor):
    vendor.add("/simple/peft", wheel("peft", "0.22", {"peft.py": "from accelerate import later"}, ["accelerate"]))
    vendor.add("/simple/accelerate", wheel("accelerate", "0.21"))
    source_package(project.root / "mine", "mine", requires=["peft", "absent; sys_platform == 'none'"])
    project.write(
        f"frameworks: [torch==2.9.1]\nsources: [vendor]\nindexes: [{vendor.url}/simple]\npackages: [./mine]\n"
    )
    result = project.json("up --cpu --backend conda", code=1)
    assert "cannot import name 'later'" in details(result)["packages.peft"]
    assert "packages.absent" not in details(result)


def test_a_private_build_changes_nothing_about_the_public_one(project, vendor):
    question = "check torch==2.9.1 --gpu 1080ti --driver 570.86"
    vendor.add("/simple/torch", toy_torch("2.9.1", "12.8", machine="6.1 8.6"))
    project.write(f"frameworks: [torch==2.9.1]\nsources: [pypi]\nindexes: [{vendor.url}/simple]\n")
    result = project.json("up --gpu 3090 --driver 570.86 --backend conda --no-smoke")
    assert details(result)["torch.binaries"] == "machine code for 6.1, 8.6"
    assert not (project.home / "measured").exists()
    assert project.json(question, code=1)["verdict"] == "fails"

    # As an earlier envbuild has saved it.
    row = "package: torch, release: 2.9.1, platform: linux-64, source: pypi, file: torch-2.9.1-py3-none-any.whl"
    row += f", sha256: {'a' * 64}, python: 3.10-3.14, machine_code: [6.1, 8.6], cuda: 12.8, cudnn: 9.10.2.21"
    (project.home / "measured").mkdir()
    (project.home / "measured/torch.yaml").write_text(f"format: 1\nrows:\n  - {{{row}}}\n")
    assert project.json(question, code=1)["verdict"] == "fails"


def test_the_api_builds_tests_and_runs_without_touching_this_process(in_process, capfd):
    before = dict(os.environ)
    assert in_process.lock("torch==2.9.1", source="vendor", cpu=True).to_json()["environments"][0]["name"] == "default"
    result = in_process.up(cpu=True, backend="conda")
    assert (result.status, result.succeeded, result.to_json()["prefix"]) == ("passed", True, result.location)
    assert not in_process.smoke(require_gpu=True).succeeded
    done = in_process.run(["python", "-c", "import os; print(os.environ['A']); exit(3)"], env={"A": "b"}, capture=True)
    assert (done.code, done.stdout.strip()) == (3, "b")
    with pytest.raises(api.CommandNotFoundError):
        in_process.run(["no-such-program"])
    assert (dict(os.environ), tuple(capfd.readouterr())) == (before, ("", ""))


@pytest.mark.parametrize("route", ["assembled", pytest.param("dockerfile", marks=pytest.mark.long)])
def test_an_image_is_judged_whole(project, vendor, base_image, route, request):
    publish(project, vendor, "faiss", {"faiss/_swigfaiss.so": library("7.0 8.0")})
    env = request.getfixturevalue("buildkit") if route == "dockerfile" else {}
    flags = f"--base-image {base_image}" + (" --builder default" if env else "")
    image = project.json(f"up --gpu 3090 --driver 550.90 --no-smoke {flags}", env=env)["image"]
    assert project.json(f"check --image {image} --gpu 3090 --driver 550.90")["verdict"] == "ok"
    for command in (f"check --image {image}", "check", "doctor", "up --no-smoke"):
        found = project.json(f"{command} --gpu H100 --driver 550.90", code=1)["findings"]
        assert [(f["code"], f["subject"]) for f in found if f["severity"] == "error"] == [("no-kernel-image", "faiss")]
    if route == "assembled":
        project.write(project.read("envbuild.yaml") + "targets: {old: RTX 3090, new: H100}\n")
        (built,) = project.json(f"build --all {flags}", code=1)["images"]
        assert (built["verdict"], built["image"]) == ("fails", None)
        assert "no machine code for the H100" in details(built)["faiss.binaries"]
