"""Known extensions are chosen together with the framework, from the shipped rows."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild import api
from envbuild.compat.extensions import Pairing
from envbuild.errors import NoBuildError
from envbuild.matrix.load import load_matrix
from tests.support.machines import host

LINUX = {"os": "linux", "arch": "x86_64"}
DRIVER_550 = {"gpu": "4090", "driver": "550.90", **LINUX}
DRIVER_595 = {"gpu": "3090", "driver": "595.45", **LINUX}


@pytest.fixture(autouse=True)
def _no_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def chosen(framework, package, **flags):
    result = api.resolve(framework, packages=[package], **flags)
    (build,) = result.builds
    return f"{build.version} {build.cuda}", [str(each) for each in result.extensions]


@pytest.mark.parametrize(
    ("framework", "package", "flags", "build", "release"),
    [
        ("torch", "torchaudio", DRIVER_550 | {"source": "pypi"}, "2.10.0 12.8", "2.10.0"),
        ("torch", "torchaudio==2.11.0", DRIVER_595 | {"source": "pypi"}, "2.14.1 13.0", "2.11.0"),
        ("torch", "torchcodec==0.7", DRIVER_595, "2.8.0 12.8", "0.7.0"),
        ("torch==2.6", "torchcodec", DRIVER_595, "2.6.0 12.4", "0.2.1"),
        # Later releases of it are built for CUDA 13.
        ("torch==2.14", "torchcodec", DRIVER_550, "2.14.1 12.6", "0.13.0"),
        ("torch", "xformers==0.0.35", DRIVER_595 | {"source": "pypi"}, "2.10.0 12.8", "0.0.35"),
        # 0.0.36 has its attention in a package that PyPI lacks.
        ("torch", "xformers", {"gpu": "5090", "driver": "580.65", "source": "pypi", **LINUX}, "2.10.0 12.8", "0.0.35"),
        # 0.0.33 is the one release of it that is built for CUDA 13.
        ("torch==2.9.0", "xformers", DRIVER_595 | {"cuda": "13"}, "2.9.0 13.0", "0.0.33"),
        # Later releases of it are built for CUDA 13, and early ones do not say that they are tied to their torch.
        ("torch", "vllm", DRIVER_550, "2.10.0 12.8", "0.19.1"),
        ("torch==2.6", "torchao", DRIVER_595, "2.6.0 12.4", "0.9.0"),
        ("torch==1.9.0", "torchvision", DRIVER_550, "1.9.0 11.1", "0.10.0"),
        ("torch==2.7.1", "torchvision", DRIVER_550 | {"os": "windows", "driver": "552.22"}, "2.7.1 11.8", "0.22.1"),
        ("torch==2.9.1", "torchaudio", {"cpu": True, **LINUX}, "2.9.1 None", "2.9.1, from conda-forge"),
        ("torch==2.9.1", "torchaudio", {"cpu": True, "source": "vendor", **LINUX}, "2.9.1 None", "2.9.1"),
    ],
)
def test_the_build_and_the_extension_are_chosen_as_one(framework, package, flags, build, release):
    assert chosen(framework, package, **flags) == (build, [f"{package.partition('==')[0]} {release}"])


def test_it_says_what_has_steered():
    result = api.resolve("torch", packages=["torchcodec==0.7"], **DRIVER_595)
    assert result.why[0].startswith("not torch 2.9.0 to 2.9.1: torchcodec 0.7.0 beside torch==2.9.* ends")
    assert result.why[1].startswith("not torch 2.10.0 and later: torchcodec 0.7.0 is compiled for torch==2.8.*;")
    assert result.to_json()["extensions"] == [{"name": "torchcodec", "version": "0.7.0"}]


@pytest.mark.parametrize(
    ("framework", "package", "flags", "code", "cause"),
    [
        ("torch==2.4.0", "torchvision==0.20.1", {}, "package-conflict", "requires torch==2.5.1"),
        ("torch==2.16.0", "torchaudio==2.11.0", {}, "abi-mismatch", "CUDA 13.0, and refuses a torch for any other"),
        ("torch==2.6.0", "torchaudio==2.11.0", {"driver": "550.90"}, "abi-mismatch", "needs a torch for CUDA 13"),
        ("torch==2.16.0", "xformers==0.0.35", {}, "abi-mismatch", "needs a torch for CUDA 12"),
        ("torch==2.10.0", "xformers==0.0.36", {}, "package-conflict", "needs mslk>0, which PyPI lacks"),
        (
            "torch==2.5.1",
            "xformers==0.0.29",
            {"source": "conda-forge", "cuda": "12.6"},
            "abi-mismatch",
            "the pre-cxx11 C++ ABI",
        ),
        ("torch==2.8.0", "xformers", {"gpu": "V100", "driver": "550"}, "no-kernel-image", "code for the V100"),
        ("torch==2.6.0", "torchao==0.18.0", {}, "known-issue", "beside torch<2.10 does not import"),
        ("torch==2.1.2", "xformers>=0.0.24", {}, "abi-mismatch", "No known release of xformers>=0.0.24"),
        ("torch==2.9.1", "torchcodec==0.8.1", {"python": "3.14"}, "python-mismatch", "no wheel for Python 3.14"),
    ],
)
def test_check_fails_a_pair_that_cannot_work_and_its_fix_works(framework, package, flags, code, cause):
    result = api.check(framework, packages=[package], **DRIVER_595 | flags)
    (finding, *_) = result.judgement.objections
    assert (result.verdict, finding.code, finding.subject) == ("fails", code, re.split("[>=]", package)[0])
    assert cause in finding.message
    assert "torch==2.15" not in (result.fix or "")
    # That release of xformers goes with no torch, so its own pin has to move.
    assert result.fix.endswith("--nearest") or package != "xformers==0.0.36"
    assert result.fix


def test_an_extension_with_only_ptx_for_the_card_shows_in_the_verdict_and_is_still_chosen():
    flags = {"packages": ["xformers==0.0.35"], "gpu": "5090", "driver": "580.65", **LINUX}
    assert api.check("torch==2.10.0", **flags).verdict == "jit"
    assert api.resolve("torch==2.10.0", **flags).extensions


def test_a_pair_that_only_its_maker_rules_out_is_unknown_and_is_chosen_only_if_that_is_allowed():
    flags = {"packages": ["torchcodec==0.1.1"], **DRIVER_595}
    assert api.check("torch==2.6.0", **flags).verdict == "unknown"
    with pytest.raises(NoBuildError) as refused:
        api.resolve("torch==2.6.0", **flags)
    assert "--allow unknown" in refused.value.fix
    assert api.resolve("torch==2.6.0", allow="unknown", **flags).extensions


def test_a_refusal_names_the_package_to_accept():
    with pytest.raises(NoBuildError) as refused:
        api.resolve("torch", packages=["xformers", "torchvision"], cpu=True, source="vendor", **LINUX)
    assert "`accept: [xformers]`" in refused.value.fix


def test_a_wheel_without_compiled_code_is_doubted_beside_another_release_too():
    flags = DRIVER_550 | {"os": "windows", "driver": "552.22", "cuda": "12.4"}
    assert api.check("torch==2.4.1", packages=["torchao==0.16.0"], **flags).verdict == "unknown"


def test_a_package_that_works_without_its_libraries_is_not_ruled_out():
    result = api.check("torch==2.9.1", packages=["torchao==0.16.0"], **DRIVER_595)
    assert result.verdict == "unknown"
    assert api.resolve("torch==2.9.1", packages=["torchao==0.16.0"], **DRIVER_595).extensions
    assert any("goes without its compiled operators" in each.message for each in result.findings)


@pytest.mark.parametrize(
    "rest",
    [
        "packages: [xformers==0.0.35]\naccept: [xformers]",
        "packages: [xformers==0.0.35]\nindexes: [https://example.org/simple]",
        "packages: [xformers==0.0.35+cu132]",
        "packages: [xformers>=9]",
        "packages: [\"xformers==0.0.35; python_version < '3'\"]",
        "packages: ['xformers @ https://example.org/xformers-0.0.35-py3-none-any.whl']",
    ],
)
def test_rows_rule_nothing_out_where_they_may_not_speak_for_the_file(tmp_path, rest):
    (tmp_path / "envbuild.yaml").write_text(f"frameworks: [torch==2.16.0]\n{rest}\n")
    assert api.resolve(**DRIVER_595).extensions == []
    (tmp_path / "envbuild.yaml").write_text("frameworks: [torch==2.16.0]\npackages: [xformers==0.0.35]\n")
    with pytest.raises(NoBuildError, match="needs a torch for CUDA 12"):
        api.resolve(**DRIVER_595)


BUILDS = [build for build in load_matrix().frameworks["torch"].builds if build.cuda and build.platform == "linux-64"]
MEASURED = [name for name, each in load_matrix().extensions.items() if each.wheels and not each.is_standalone]


@settings(max_examples=60)
@given(st.sampled_from(BUILDS), st.sampled_from(MEASURED), st.sampled_from(["T4", "3090"]))
def test_the_resolver_and_the_lock_agree_on_the_best_release(build, name, card):
    matrix = load_matrix()
    pairing = Pairing(matrix, matrix.extensions[name], build, [host(card)])
    best, every = pairing.best(SpecifierSet()), pairing.offers(SpecifierSet())
    assume(best.route != "conda-forge")
    assert (best.judgement.verdict == "fails") == (every[0].judgement.verdict == "fails")
    assert best.judgement.verdict == "fails" or best == every[0]


def test_every_torch_on_pypi_has_a_torchvision_and_a_torchaudio(matrix):
    for build in BUILDS:
        for name in ("torchvision", "torchaudio") if build.source == "pypi" and build.version >= Version("1.8") else ():
            best = Pairing(matrix, matrix.extensions[name], build, [host("V100" if build.cuda.major < 13 else "T4")])
            assert best.best(SpecifierSet()).judgement.verdict == "ok", (build, name)
