"""`check --image` gives the verdicts that `doctor` gives inside an image, from the engine and from a registry."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

import envbuild
from tests.support.images import debian, layer, torch
from tests.support.index import toy_torch
from tests.support.tools import program, sh

HOSTS = ("--gpu 3090 --driver 550.90", "--gpu 5090 --driver 580.65", "--gpu T4 --driver 470.82", "--cpu")


@pytest.fixture
def named(engine, registry):
    """Gives names in the registry, and removes their images from the engine afterwards."""
    repository = f"{registry}/any/{uuid.uuid4().hex}"
    yield lambda tag: f"{repository}:{tag}"
    for tag in [tag for image in engine.images.list(repository) for tag in image.tags if tag.startswith(repository)]:
        engine.images.remove(tag)


def build(folder, name, dockerfile, *wheels):
    folder.mkdir(exist_ok=True)
    (folder / "Dockerfile").write_text(dockerfile)
    for file, content in wheels:
        (folder / file).write_bytes(content)
    sh(program("docker"), "build", "--network=host", "-t", name, folder, env=os.environ | {"DOCKER_BUILDKIT": "0"})
    return name


def outcome(result):
    return result["verdict"], sorted({each["code"] for each in result["findings"] if each["severity"] == "error"})


def doctor_inside(image, host):
    """The envbuild under test runs on the image's own Python, from a mount that the Python it examines does not see."""
    folders = [str(Path(envbuild.__file__).parents[1]), *(each for each in sys.path if each.endswith("-packages"))]
    start = f"import sys; sys.path[:0] = {folders!r}; from envbuild.cli.main import main; main()"
    flags = ["--rm", "--shm-size=2g", "-eENVBUILD_HOME=/tmp/home", *(f"-v{each}:{each}:ro" for each in folders)]
    command = ["docker", "run", *flags, image, "python3", "-c", start, "doctor", *host.split(), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return outcome(json.loads(done.stdout))


def assert_agreement(project, image, verdicts):
    inside = [doctor_inside(image, host) for host in HOSTS]
    assert [verdict for verdict, _ in inside] == verdicts
    assert [outcome(project.json(f"check --image {image} {host}", code=None)) for host in HOSTS] == inside
    sh("docker", "push", image)
    sh("docker", "rmi", image)
    assert [outcome(project.json(f"check --image {image} {host}", code=None)) for host in HOSTS] == inside


def test_the_engines_image_is_read_without_a_trace(project, engine, named):
    name = named("plain")
    engine.api.import_image_from_data(layer(debian() | torch()), *name.rsplit(":", 1), changes=["VOLUME /usr/local"])
    if engine.images.get(name).attrs["Architecture"] != "amd64":
        pytest.skip("its libraries are for x86-64")
    volumes = {each.id for each in engine.volumes.list()}
    assert project.json(f"check --image {name} {HOSTS[0]}")["builds"][0]["version"] == "2.5.1"
    assert engine.containers.list(all=True, filters={"ancestor": name}) == []
    assert {each.id for each in engine.volumes.list()} <= volumes
    assert outcome(project.json(f"check --image {name} --gpu GH200", code=1)) == ("fails", ["wrong-platform"])


@pytest.mark.long
def test_an_image_made_with_plain_pip(project, base_image, named, tmp_path):
    dockerfile = f"""
        FROM {base_image}
        RUN apt-get update && apt-get install -y --no-install-recommends python3-pip python3-venv
        COPY *.whl /
        RUN pip install --break-system-packages /torch-2.9.1+cu130*.whl
        RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install /torch-2.9.1+cu126*.whl
    """
    wheels = toy_torch("2.9.1+cu126", "12.6"), toy_torch("2.9.1+cu130", "13.0", machine="7.5 8.6 12.0")
    system = build(tmp_path / "a", named("system"), dockerfile, *wheels)
    venv = build(tmp_path / "b", named("venv"), f"FROM {system}\nENV PATH=/opt/venv/bin:$PATH")
    assert_agreement(project, venv, ["ok", "fails", "fails", "unknown"])
    assert_agreement(project, system, ["fails", "ok", "fails", "unknown"])


@pytest.mark.long
def test_images_derived_from_envbuilds(project, vendor, base_image, named, tmp_path):
    own = project.json(f"up torch==2.9.1 --source vendor {HOSTS[0]} --no-smoke --base-image {base_image}")["image"]
    assert project.json(f"check --image {own} {HOSTS[0]}")["interpreter"] is None

    def derived(tag, lines, *wheels):
        return build(tmp_path / tag, named(tag), f"FROM {own}\nUSER root\n{lines}", *wheels)

    wheel = toy_torch("2.9.1+cu130", "13.0", machine="7.5 8.6 12.0")
    replaced = derived("replaced", "COPY *.whl /\nRUN python -m pip install /*.whl", wheel)
    result = project.json(f"check --image {replaced} {HOSTS[1]}")
    assert result["builds"][0]["cuda"] == "13.0"
    assert "which its files do not hold" in str(result["findings"])
    assert_agreement(project, replaced, ["fails", "ok", "fails", "unknown"])
    assert_agreement(project, derived("removed", "RUN python -m pip uninstall -y torch"), ["unknown"] * 4)
    # These add no layer, so the labels still describe the files.
    demanding = derived("demanding", "ENV NVIDIA_REQUIRE_CUDA=cuda>=12.8")
    assert outcome(project.json(f"check --image {demanding} {HOSTS[0]}", code=1)) == ("fails", ["driver-too-old"])
    homeless = derived("homeless", "ENV PYTHONHOME=/nowhere")
    assert project.json(f"check --image {homeless} {HOSTS[0]}", code=1)["verdict"] == "unknown"
