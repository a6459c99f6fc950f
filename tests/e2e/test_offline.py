"""What needs no network: a repeated `up`, a warm cache and an archive. And `prune`."""

import hashlib
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support.cli import Workspace
from tests.support.index import source_package, toy_torch, wheel
from tests.support.machines import RTX_3090
from tests.support.tools import commit, isolated, sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="network namespaces")

TOY = "torch==2.9.1 --cpu --source vendor"
UP = f"up {TOY} --backend conda"
TESTS = "Running the smoke test"


@pytest.fixture
def unplugged():
    return {"before": isolated("net")}


def test_it_is_tested_again_only_when_something_has_changed(project, vendor, nvml, no_real_gpu, unplugged):
    def tested(line="up", *cards, **driver):
        env = nvml(*cards or [RTX_3090], **driver) | {"TOY_GPUS": "8.6"}
        done = project.run(line, "--json", env=env, **unplugged if line == "up" else {})
        assert '"passed"' in done.stdout
        assert "torch.conv2d-forward" in done.stdout
        return TESTS in done.stderr

    assert tested("up torch==2.9.1 --source vendor --cuda 12.6 --backend conda")
    assert not tested()
    assert tested(driver="550.54.14", cuda=12040)
    assert tested()
    assert tested("up", "8 6 -1 NVIDIA GeForce RTX 3080")
    assert tested()
    (site,) = project.prefixes()[0].glob("lib/python3.??/site-packages")
    (site / "stray.py").touch()
    assert tested()
    assert not tested()
    project.run("smoke", code=1, env=nvml(RTX_3090) | {"TOY_GPUS": "8.6", "TOY_FAULT": "fallback"})
    assert tested()
    (site / "torch/__init__.py").unlink()
    assert project.json("up", code=1, env=nvml(RTX_3090))["status"] == "failed"


def hashes(prefix):
    files = (path for path in Path(prefix).rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


@pytest.mark.long
def test_offline_from_a_warm_cache_gives_the_same_files(project, vendor, unplugged):
    source_package(project.root / "mine", "mine")
    first = hashes(project.json(f"{UP} --with ./mine")["prefix"])
    project.run("down")
    assert hashes(project.json("up --cpu --backend conda --offline", **unplugged)["prefix"]) == first

    with project.beside("second") as second:
        assert second.json(f"{UP} --offline", **unplugged)["status"] == "passed"
        (numpy,) = second.home.glob("projects/second-*/env/lib/python3.??/site-packages/numpy/*/_multiarray_umath.*.so")
        assert numpy.stat().st_nlink >= 3
    error = project.error("up --cpu --offline --with scipy==0.1", code=3, **unplugged)
    assert error["code"] == "offline"


def test_offline_with_nothing_cached(project, vendor, tmp_path, unplugged):
    project.run(f"lock {TOY}")
    (project.home / "cache").unlink()
    error = project.error("up --cpu --backend conda --offline", code=3, **unplugged)
    assert (error["code"], "envbuild pack" in error["fix"]) == ("offline", True)
    assert project.error("lock --cpu --upgrade --offline", code=3, **unplugged)["code"] == "offline"


@pytest.fixture
def node(tmp_path):
    """Another machine, with empty caches and no mirrors."""
    (tmp_path / "node").mkdir()
    with Workspace(tmp_path / "node") as workspace:
        yield workspace


@pytest.mark.parametrize("backends", ["conda", pytest.param("docker conda", marks=pytest.mark.long)])
def test_an_archive_builds_with_empty_caches_and_no_network(
    project, vendor, node, base_image, engine, tmp_path, unplugged, backends
):
    vendor.login = "me:s3cret"
    project.configure(vendor_mirrors={"https://download.pytorch.org": vendor.url})
    vendor.add("/simple/demo", wheel("demo", "1.0"))
    with tarfile.open(tmp_path / "plain.tar.gz", "w:gz") as archive:
        archive.add(source_package(tmp_path / "plain", "plain"), "plain-1.0")
    vendor.add("/simple/plain", ("plain-1.0.tar.gz", (tmp_path / "plain.tar.gz").read_bytes()))
    commit(source_package(tmp_path / "tool", "tool"))
    (project.root / "mine").mkdir()
    project.write('"""Mine."""\n', "mine/mine.py")
    metadata = '[project]\nname = "mine"\nversion = "1"\ndescription = "x"\n'
    project.write(
        f'{metadata}[build-system]\nrequires = ["flit-core"]\nbuild-backend = "flit_core.buildapi"',
        "mine/pyproject.toml",
    )
    project.write(f"indexes: [{vendor.url}/simple]\npackages: [demo, plain, ./mine, git+{tmp_path.as_uri()}/tool]\n")
    file = Path(project.json(f"pack {TOY}", *["--base-image", base_image] * ("docker" in backends))["file"])
    assert b"s3cret" not in file.read_bytes()
    Workspace.delete(tmp_path / "tool")

    for flags, backend in zip(("", "--backend conda"), backends.split(), strict=False):
        result = node.json(f"up --cpu {flags} --from", file, **unplugged)
        assert (result["status"], result["backend"]) == ("passed", backend)
        assert node.python("import demo, plain, mine, tool; print(tool.VALUE)") == "1"
    assert node.read("envbuild.lock") == project.read("envbuild.lock")
    for image in engine.images.list("envbuild/packed-base"):
        engine.images.remove(next(tag for tag in image.tags if "packed-base" in tag))

    node.write(node.read("envbuild.lock").replace("demo", "other"), "envbuild.lock")
    assert node.error("up --from", file, code=2)["code"] == "would-overwrite"
    file.write_bytes(file.read_bytes()[:-100])
    assert "damaged" in node.error("up --from", file, code=2)["message"]
    assert project.error("pack -o envbuild.yaml", code=2)["code"] == "would-overwrite"


def test_an_archive_writes_only_where_it_should(project, vendor, node, tmp_path):
    project.run(f"lock {TOY}")
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        archive.writestr("envbuild-pack.json", '{"format": 1, "base_image": null}')
        for name in ("envbuild.yaml", "envbuild.lock"):
            archive.write(project.root / name, f"project/{name}")
        for name in ("project/../out.txt", "project/.git/hooks/out.txt", "files/tools/../../out.txt", "/out.txt"):
            archive.writestr(name, "x")
    assert node.error("up --cpu --from", tmp_path / "odd.zip", code=3)["code"] == "offline"
    assert list(tmp_path.rglob("out.txt")) == []


@pytest.mark.long
def test_prune(node, vendor, project, base_image, engine):
    node.env["PIP_INDEX_URL"] = project.env["PIP_INDEX_URL"]
    (node.home / "config.yaml").write_text((project.home / "config.yaml").read_text())
    assert node.json("prune --keep-cache")["removed"] == []
    kept = node.json(UP)["prefix"]
    deleted, imaged = node.beside("deleted"), node.beside("imaged")
    gone = (
        deleted.json(f"{UP} --no-smoke")["prefix"],
        imaged.json(f"up {TOY} --no-smoke --base-image", base_image)["image"],
    )
    sh("docker", "tag", gone[1], "envbuild-test-mine")
    Workspace.delete(deleted.root), Workspace.delete(imaged.root)
    (node.home / "cache/notes").mkdir()

    shown = node.json("prune --dry-run")
    assert set(gone) <= {item["location"] for item in shown["removed"]}
    assert Path(gone[0]).exists()
    # Most of the cache is the same files as the environment that stays.
    sizes = {Path(item["location"]).name: item["bytes"] for item in shown["removed"]}
    assert sizes["uv"] < sum(path.stat().st_size for path in (node.home / "cache/uv").rglob("*") if path.is_file()) / 2

    assert "Freed" in node.run("prune").stdout
    assert (Path(gone[0]).exists(), engine.images.list(gone[1])) == (False, [])
    assert [each["location"] for each in node.json("list")["environments"]] == [kept]
    assert (node.home / "cache/notes").exists()
    assert not (node.home / "cache/uv").exists()
    assert node.json("smoke")["status"] == "passed"
    engine.images.remove("envbuild-test-mine")


@pytest.mark.long
def test_a_wheel_whose_page_gives_no_hash_is_downloaded_once(project, vendor):
    project.run(f"{UP} --no-smoke")
    project.run(f"{UP} --no-smoke --with six")
    assert len([path for path in vendor.served if path.endswith(".whl")]) == 1
    before = project.locked("wheels")["torch"]["sha256"]
    vendor.add("/whl/cpu/torch", toy_torch("2.9.1+cpu", requires=["six"]))
    project.run("lock --upgrade")
    assert project.locked("wheels")["torch"]["sha256"] != before
