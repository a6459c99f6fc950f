import ast
import os
import shlex
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from envbuild import resources
from envbuild.errors import InputError
from envbuild.network.settings import Network
from envbuild.render.conda import render_conda
from envbuild.render.docker import render_docker
from envbuild.render.output import write_files
from envbuild.shipped.install import post_install
from tests.support.locks import ENVIRONMENT, LOCK, PAGE
from tests.support.tools import program, sh

AWKWARD = """it's "$(touch x)" `id` \\ ${HOME} 100% #中文"""
PRIVATE = Network(
    index="https://me:s3cret@pypi.example.org/simple",
    extra_indexes=("https://me:s3cret@more.example.org/simple",),
    conda_channel="https://conda.example.org/t/s3cret/conda-forge",
    vendor_mirrors={"https://download.pytorch.org": "https://me:s3cret@vendor.example.org/pt"},
    proxies={"HTTPS_PROXY": "http://me:s3cret@proxy.example.org"},
    apt_mirror="http://apt.example.org",
)
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@linux
def test_dockerfiles_pass_hadolint(tmp_path):
    write_files(tmp_path, render_docker(LOCK, ENVIRONMENT, {"A": AWKWARD}, PRIVATE.public(), "debian:12-slim"))
    assert sh(program("hadolint"), tmp_path / "Dockerfile", resources.BASE_DOCKERFILE) == ""


def test_rendered_files_use_the_mirrors_and_hold_no_credentials():
    docker = render_docker(LOCK, ENVIRONMENT, {}, PRIVATE.public(), "debian:12-slim")
    conda = render_conda("demo", ENVIRONMENT, {}, PRIVATE)
    assert "s3cret" not in str(docker) + str(conda)
    assert "UV_FIND_LINKS=https://vendor.example.org/pt/whl/cu126/torch/" in docker["network/settings.sh"]
    assert 'APT_MIRROR="http://apt.example.org"' in docker["Dockerfile"]
    assert "https://conda.example.org/conda-forge/linux-64/python-3.10.4-h0_0.conda#aaaa" in conda["explicit.txt"]


def test_only_certificates_of_a_bundle_reach_the_context(tmp_path):
    certificate = "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n"
    (tmp_path / "ca.pem").write_text(f"-----BEGIN PRIVATE KEY-----\nS0VZ\n-----END PRIVATE KEY-----\n{certificate}")
    files = render_docker(LOCK, ENVIRONMENT, {}, Network(ca_bundle=tmp_path / "ca.pem"), "debian:12-slim")
    assert files["network/ca.crt"] == certificate


def test_conda_files():
    files = render_conda("demo", ENVIRONMENT, {"N": "4", "ODD": AWKWARD}, Network())
    parsed = yaml.safe_load(files["environment.yml"])
    wheels = ["six==1.10 --hash=sha256:" + "c" * 64, "torch==2.9.1+cu126 --hash=sha256:" + "d" * 64]
    assert parsed["dependencies"] == [
        "pip==25.0=pyh_0",
        "python==3.10.4=h0_0",
        {"pip": [f"--find-links {PAGE}", *wheels]},
    ]
    assert parsed["variables"] == {"N": "4"}
    call = ast.parse(files["post_install.py"]).body[-1].value
    assert ast.literal_eval(next(each.value for each in call.keywords if each.arg == "variables")) == {
        "N": "4",
        "ODD": AWKWARD,
    }
    assert files["explicit.txt"].index("python-3.10.4") < files["explicit.txt"].index("pip-25.0")


@linux
@settings(max_examples=30)
@given(st.text(st.characters(min_codepoint=32, codec="utf-8"), max_size=12) | st.just(AWKWARD))
def test_activation_keeps_text_as_text_and_undoes_itself(value):
    on, off = post_install.sh_scripts({"A": value, "B": "b"}, {"SEARCH": "/my lib"})
    show = 'printf "%s\\0" "$A" "${B-unset}" "$SEARCH"'
    shown = sh("sh", "-c", f"{on}\n{show}\n{off}\n{show}", env={"A": "old", "SEARCH": "/x"})
    assert shown.split("\0")[:-1] == [value, "b", "/my lib:/x", "old", "unset", "/x"]


def test_windows_activation_scripts_escape_values():
    assert post_install.bat_scripts({"A": 'x"&calc %B%'})[0].endswith('@set A=x^"^&calc %%B%%')
    assert post_install.bat_scripts({"A": "D:\\数据集"})[0].endswith("@set A=")
    assert post_install.ps1_scripts({"A": "it's $(calc)"})[0].endswith("$Env:A = 'it''s $(calc)'")


@linux
def test_libraries_get_their_unversioned_names(tmp_path):
    site = tmp_path / "site"
    for name in ("lib/libcublas.so.11", "lib/libcurl.so.4", "site/nvidia/cudnn/lib/libcudnn.so.8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    post_install.link_libraries(tmp_path, site, ["libcublas*.so*", "libcudnn*.so*"])
    links = {path.name: path.read_text() for path in (tmp_path / post_install.LINKS).iterdir()}
    assert sorted(links) == ["libcublas.so", "libcublas.so.11", "libcudnn.so", "libcudnn.so.8"]
    assert links["libcudnn.so"] == "site/nvidia/cudnn/lib/libcudnn.so.8"


def test_code_that_runs_inside_is_python_3_6_and_stands_alone():
    scripts = [
        resources.PACKAGE / f"shipped/install/{name}.py"
        for name in ("post_install", "start_hook", "source_packages", "container_hook", "package_layers", "licences")
    ]
    for path in [
        *resources.PACKAGE.glob("shipped/*/probes/*.py"),
        *resources.PACKAGE.glob("shipped/timing/*.py"),
        *scripts,
    ]:
        tree = ast.parse(path.read_text(), feature_version=(3, 6))
        imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
        assert not any(name.startswith(("envbuild", "__future__", "dataclasses")) for name in imported), path


def test_files_of_others_are_never_overwritten(tmp_path):
    (tmp_path / "Dockerfile").write_text("mine")
    with pytest.raises(InputError, match="Dockerfile"):
        write_files(tmp_path, {"a.txt": "a", "Dockerfile": "new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"Dockerfile": "mine"}


def test_own_files_are_replaced_until_someone_edits_them(tmp_path):
    write_files(tmp_path, {"a": "1\n", "gone": "1", "edited": "1"})
    (tmp_path / "a").write_bytes(b"1\r\n")
    (tmp_path / "edited").write_text("mine")
    write_files(tmp_path, {"a": "2"})
    assert sorted(os.listdir(tmp_path)) == [".envbuild-files", "a", "edited"]  # noqa: PTH208
    (tmp_path / "a").write_text("mine")
    with pytest.raises(InputError, match="edited"):
        write_files(tmp_path, {"a": "3"})


def test_settings_are_quoted_for_the_shell():
    files = render_docker(LOCK, ENVIRONMENT, {}, Network(index="https://me:$(id)'@example.org"), "debian:12-slim")
    assert "UV_DEFAULT_INDEX=https://me:$(id)'@example.org" in shlex.split(files["network/settings.sh"], comments=True)
