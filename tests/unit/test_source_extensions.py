"""What `resolve` and `check` say, offline, of the extensions that PyPI has no wheel of."""

import pytest

from envbuild import api
from envbuild.compat.fleet import cover
from envbuild.errors import NoBuildError
from envbuild.project.folder import Project
from envbuild.project.spec import Spec
from tests.support.machines import host

RTX = {"gpu": "3090", "driver": "595.45", "os": "linux", "arch": "x86_64"}


@pytest.fixture(autouse=True)
def _no_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("framework", "package", "flags", "chosen"),
    [
        ("torch", "flash-attn", {}, "2.8.0 12.8 3.12 2.8.3.post1 maker"),
        # The later wheels for this build have the other C++ ABI.
        ("torch==2.6.0", "flash-attn", {}, "2.6.0 12.4 3.12 2.7.4.post1 maker"),
        ("torch", "flash-attn==2.5.7", {}, "2.2.2 12.1 3.11 2.5.7 maker"),
        ("torch==2.16.0", "flash-attn", {}, "2.16.0 13.2 3.12 None source"),
        ("torch==2.8.0", "flash-attn", {"python": "3.9"}, "2.8.0 12.8 3.9 2.8.3.post1 maker"),
        ("torch", "mmcv<2.2", {}, "2.1.2 12.1 3.11 2.1.0 maker"),
        ("torch==2.6", "mamba-ssm", {"gpu": "V100", "driver": "550.90"}, "2.6.0 12.4 3.12 2.3.1 maker"),
        ("torch", "torchsort", {}, "2.16.0 13.2 3.12 None source"),
    ],
)
def test_a_build_with_a_prebuilt_wheel_is_preferred(framework, package, flags, chosen):
    result = api.resolve(framework, packages=[package], **RTX | flags)
    (build,), (offer,) = result.builds, result.to_json()["extensions"]
    assert f"{build.version} {build.cuda} {result.python} {offer['version']} {offer['from']}" == chosen


def test_it_says_how_to_have_the_newest_torch():
    (why,) = api.resolve("torch", packages=["flash-attn"], **RTX).why
    assert why.startswith("not torch 2.9.0 and later: flash-attn has no prebuilt wheel")
    assert why.endswith("pin the release of torch.")


def test_a_fleet_prefers_it_too(matrix, tmp_path):
    (tmp_path / "envbuild.yaml").write_text("frameworks: [torch]\npackages: [flash-attn]")
    request = Project.open(tmp_path, Spec(), matrix).spec.request
    (group,) = cover(matrix, request, {card: host(card, driver="595.45") for card in ("A100", "5090")})
    assert str(group.plan.choices[0].build.version) == "2.8.0"


@pytest.mark.parametrize(
    ("package", "flags", "cause"),
    [
        ("flash-attn", {"gpu": "T4"}, "needs compute capability 8.0, which the T4 (7.5) lacks. flash-attn<2 has"),
        ("flashinfer-python", {"gpu": "V100", "driver": "550.90"}, "needs compute capability 7.5"),
        ("flash-attn", {"gpu": None, "driver": None, "cpu": True}, "needs a GPU build of torch"),
    ],
)
def test_a_card_below_the_floor_is_refused(package, flags, cause):
    with pytest.raises(NoBuildError) as refused:
        api.resolve("torch", packages=[package], **RTX | flags)
    assert cause in refused.value.message
    assert api.check("torch==2.6.0", packages=[package], **RTX | flags).verdict == "fails"


def test_the_release_that_a_refusal_names_is_not_refused():
    assert api.resolve("torch", packages=["flash-attn<2"], **RTX | {"gpu": "T4"}).extensions


@pytest.mark.parametrize("package", ["apex", "tinycudann", "detectron2", "sageattention>=2", "pytorch3d"])
def test_a_package_that_is_only_in_git_is_refused_with_a_command_that_works(package, tmp_path):
    with pytest.raises(NoBuildError) as refused:
        api.resolve("torch==2.6.0", packages=[package], **RTX)
    words = refused.value.fix.split()
    source = words[words.index("--with") + 1].strip('"')
    assert source.startswith("git+https://github.com/")
    assert api.resolve("torch==2.6.0", packages=[source], **RTX).builds
    (tmp_path / "envbuild.yaml").write_text(f"frameworks: [torch==2.6.0]\npackages: ['{package}']")
    with pytest.raises(NoBuildError) as refused:
        api.resolve(**RTX)
    assert f"put {source} in place of" in refused.value.fix


def test_check_knows_of_a_makers_wheel_that_does_not_load():
    result = api.check("torch==2.3.0", packages=["flash-attn==2.5.7"], **RTX)
    assert result.verdict == "unknown"
    assert "nightly build of this torch" in result.judgement.objections[0].message
    assert result.to_json()["fix"].startswith("envbuild up torch==2.2.2 ")
    assert api.check("torch==2.3.0", packages=["flash-attn==2.5.8"], **RTX).verdict == "ok"
