"""Signals, a faulty mirror, a bad disk and a lost engine. After each, what was good still is, and `up` goes on."""

import os
import shlex
import signal
import socket
import sys
import threading
from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest

from envbuild.shipped.install.conda_packages import default_address
from tests.support.cli import Workspace
from tests.support.index import toy_torch, wheel
from tests.support.tools import isolated, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals, namespaces and /proc")

UP = "up torch==2.9.1 --cpu --source vendor"
NEXT = "up torch==2.9.0 --cpu"
VERSION = "import torch; print(torch.__version__)"


@pytest.fixture
def mirror(project, vendor):
    """Serves torch, two small packages, and conda-forge."""
    vendor.publishes_hashes = vendor.takes_ranges = True
    vendor.add("/whl/cpu/torch", toy_torch("2.9.0+cpu"))
    for name in ("fine", "shaky"):
        vendor.add(f"/simple/{name}", wheel(name, "1.0", {f"{name}.py": f"# {os.urandom(20000).hex()}"}))
    vendor.upstream["/conda-forge/"] = default_address()
    project.env |= {"PIP_EXTRA_INDEX_URL": f"{vendor.url}/simple", "UV_HTTP_TIMEOUT": "10"}
    return vendor


def with_conda_mirror(project, mirror):
    (project.home / "config.yaml").write_text(
        (project.home / "config.yaml").read_text() + f"conda_channel: {mirror.url}/conda-forge\n"
    )


def forget_conda(project, name):
    for path in project.home.glob(f"cache/conda/{name}-*"):
        Workspace.delete(path) if path.is_dir() else path.unlink()


def downloads(mirror):
    return [path.rpartition("/")[2] for path in mirror.served if path.endswith((".whl", ".conda", ".bz2"))]


def processes(project):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if os.fsencode(f"ENVBUILD_HOME={project.home}\0") in path.read_bytes():
                found.append(path.with_name("cmdline").read_bytes())
    return found


def stop_at(project, line, stage, number, reached=lambda: True):
    child = project.start(line, env={"TOY_FAULT": "hang@conv2d"})
    assert any(stage in each for each in child.stderr), f"it never said {stage}"
    wait_for(reached)
    child.send_signal(number)
    said = child.communicate()[1]
    assert "Traceback" not in said
    assert child.returncode == (130 if number == signal.SIGINT else -number), said
    wait_for(lambda: not processes(project), 5)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.long
def test_a_signal_at_every_stage_of_conda(project, mirror, number):
    project.run(f"{UP} --backend conda")
    before = project.files()
    for stage in ("Locking torch", "conda packages...", "Installing 2 wheels", "Running the smoke test"):
        stop_at(project, NEXT, stage, number)
        assert (project.files(), project.python(VERSION)) == (before, "2.9.1+cpu"), stage
    mirror.served.clear()
    assert project.json(NEXT)["status"] == "passed"
    assert (downloads(mirror), len(project.prefixes())) == ([], 1)


@pytest.mark.long
def test_a_signal_at_every_stage_of_docker(project, mirror, base_image, engine):
    repository = project.json(UP, "--base-image", base_image)["image"].partition(":")[0]
    spec, lock = project.files()
    project.write(spec + "env: {TOY_FAULT: hang@conv2d}\n")

    def containers(**state):
        return engine.api.containers(all=True, filters={"label": f"envbuild.helper={repository}", **state})

    for number in (signal.SIGINT, signal.SIGKILL):
        for stage in ("conda packages...", "layer of the framework"):
            stop_at(project, NEXT, stage, number)
    stop_at(project, NEXT, "Running the smoke test", signal.SIGINT)
    assert containers() == []
    stop_at(project, NEXT, "Running the smoke test", signal.SIGINT, lambda: containers(status="running"))
    assert containers() == []
    stop_at(project, NEXT, "Running the smoke test", signal.SIGKILL, lambda: containers(status="running"))
    assert (project.read("envbuild.lock"), project.python(VERSION)) == (lock, "2.9.1+cpu")

    project.write(spec)
    mirror.served.clear()
    image = project.json(NEXT)["image"]
    assert (containers(), downloads(mirror)) == ([], [])
    assert [each.tags for each in engine.images.list(repository)] == [[image]]
    assert not list(project.home.glob("projects/*/scratch"))

    engine.images.remove(image)
    assert "is gone" in project.run("run -- true", code=3).stderr
    assert project.json("up --cpu --offline")["status"] == "passed"


FAULTS = {
    "drop": ("network", ""),
    "stall": ("network", "time"),
    429: ("network", "429"),
    503: ("network", "503"),
    "garble": ("hash-mismatch", "sha256"),
}
QUICK = {("shaky-1.0", 429), ("shaky-1.0", "garble"), ("bzip2-", "drop"), ("bzip2-", "stall")}


@pytest.mark.parametrize(
    ("part", "fault"),
    [
        pytest.param(*case, marks=[] if case in QUICK else pytest.mark.long)
        for case in product(("shaky-1.0", "bzip2-"), FAULTS)
    ],
)
@pytest.mark.long
def test_a_mirror_that_keeps_failing(project, mirror, part, fault):
    code, cause = FAULTS[fault]
    project.run(f"{UP} --backend conda --no-smoke")
    project.run("lock --cpu --with fine --with shaky")
    with_conda_mirror(project, mirror)
    forget_conda(project, "bzip2")
    before, mirror.faults[part] = project.files(), [fault] * 100
    error = project.error(
        "up --cpu", code=3, env={"UV_HTTP_TIMEOUT": "2" if fault == "stall" else "60", "UV_HTTP_RETRIES": "0"}
    )
    assert (error["code"], cause in error["message"], part.partition("-")[0] in error["message"]) == (
        code,
        True,
        True,
    ), error
    assert (project.files(), project.python(VERSION), len(project.prefixes())) == (before, "2.9.1+cpu", 1)

    mirror.faults.clear(), mirror.served.clear()
    project.run("up --cpu --no-smoke")
    assert {name.partition("-")[0] for name in downloads(mirror)} <= {"shaky", "bzip2", "fine"}
    assert part == "shaky-1.0" or not any("fine" in name for name in downloads(mirror))


@pytest.mark.long
def test_a_mirror_that_fails_now_and_then(project, mirror):
    project.run(f"{UP} --backend conda --with shaky --with fine".replace("up", "lock", 1))
    with_conda_mirror(project, mirror)
    forget_conda(project, "bzip2")
    mirror.faults = {"shaky-1.0": [503, "drop"], "bzip2-": [429, "drop"], "fine-1.0": ["stall"]}
    assert project.json("up --cpu --backend conda", env={"UV_HTTP_TIMEOUT": "3"})["status"] == "passed"
    assert not any(mirror.faults.values())


def test_a_channel_that_is_silent_while_locking(project, mirror):
    with_conda_mirror(project, mirror)
    mirror.upstream.clear()
    mirror.faults["/conda-forge/"] = ["stall"] * 100
    mirror.answer = lambda path, login, answer=mirror.answer: (
        (200, "", b"\x28") if "conda" in path else answer(path, login)
    )
    error = project.error(UP.replace("up", "lock", 1), code=3, env={"UV_HTTP_TIMEOUT": "2"})
    assert "timed out" in error["message"]


@pytest.mark.parametrize("harm", ["edit", pytest.param("delete", marks=pytest.mark.long)])
def test_damaged_cache_entries_are_fetched_again(project, mirror, harm):
    project.run(f"{UP} --backend conda --no-smoke")
    project.run("down")
    cache = project.home / "cache"
    version = project.locked("wheels")["numpy"]["version"]
    numpy = [each.parent / "numpy/version.py" for each in cache.glob(f"uv/archive-*/*/numpy-{version}.dist-info")]
    for path in [*numpy, *cache.glob("conda/bzip2-*/bin/bzip2")]:
        path.write_bytes(b"#" * path.stat().st_size) if harm == "edit" else path.unlink()
    for path in cache.glob("matrices/*"):
        path.write_bytes(path.read_bytes()[:-9])
    said = project.run("up --cpu --backend conda").stderr
    assert ("copy of bzip2 is damaged" in said, "copy of numpy is damaged" in said) == (True, True), said
    assert project.run("run -- bzip2 --help")


@pytest.mark.long
def test_a_full_disk_and_a_read_only_project(project, mirror):
    project.run(f"{UP} --backend conda")
    before = project.files()
    small = isolated("mount", setup=f"mount -t tmpfs -o size=40m none {shlex.quote(str(project.home / 'cache'))}")
    project.run("lock --cpu --with fine")
    done = project.run("up --cpu", code=3, before=small)
    assert done.stderr.index("Warning: this needs up to") < done.stderr.index("The disk is full")
    assert "envbuild prune" in done.stderr
    for name, text in zip(("envbuild.yaml", "envbuild.lock"), before, strict=True):
        project.write(text, name)

    read_only = isolated("mount", setup='mount --bind -o ro . . && cd "$PWD"')
    assert project.json("up --cpu", before=read_only)["status"] == "passed"
    error = project.error("up --cpu --with fine", code=3, before=read_only)
    assert "envbuild.yaml: Read-only file system" in error["message"]
    assert (project.files(), project.python(VERSION)) == (before, "2.9.1+cpu")
    mirror.served.clear()
    assert project.json("up --cpu --with fine")["status"] == "passed"
    assert downloads(mirror) == []


class Relay:
    """Stands before the engine's socket, and goes away for good once it has passed on this many bytes."""

    def __init__(self, path, engine_path, limit):
        self.left, self.ends = limit, [socket.socket(socket.AF_UNIX)]
        self.ends[0].bind(path)
        self.ends[0].listen()
        threading.Thread(target=self.accept, args=(engine_path,), daemon=True).start()

    def accept(self, engine_path):
        with suppress(OSError):
            while True:
                ends = self.ends[0].accept()[0], socket.socket(socket.AF_UNIX)
                ends[1].connect(engine_path)
                self.ends += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self.copy, args=pair, daemon=True).start()

    def copy(self, source, target):
        with suppress(OSError):
            while self.left > 0 and (data := source.recv(1 << 16)):
                self.left -= len(data)
                target.sendall(data)
        for end in self.ends if self.left <= 0 else [target]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@pytest.mark.long
def test_the_engine_goes_away_during_a_build(project, mirror, base_image, tmp_path_factory):
    project.run(f"{UP} --backend conda")
    before, path = project.files(), str(tmp_path_factory.mktemp("r") / "s")
    Relay(path, os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://"), 20 << 20)
    line = f"{NEXT} --python 3.11 --base-image {base_image}"
    error = project.error(line, code=3, env={"DOCKER_HOST": f"unix://{path}"})
    assert error["code"] == "engine-lost"
    assert (project.files(), project.python(VERSION)) == (before, "2.9.1+cpu")
    assert not list(project.home.glob("projects/*/scratch"))


def test_a_lock_in_conflict_or_from_the_future(project, mirror):
    project.run(f"{UP} --backend conda")
    lock = project.read("envbuild.lock")
    for text, cause, fix in (
        (lock.replace("request:", "<<<<<<< HEAD\n=======\n>>>>>>> theirs\nrequest:"), "merge conflict", "--ours"),
        (lock.replace("version: 2\n", "version: 3\nnovelty: 1\n", 1), "format 3", "Upgrade"),
    ):
        project.write(text, "envbuild.lock")
        error = project.error("up --cpu", code=2)
        assert (cause in error["message"], fix in error["fix"]) == (True, True)
        assert (project.read("envbuild.lock"), project.python(VERSION)) == (text, "2.9.1+cpu")


@pytest.mark.parametrize("backend", ["conda", pytest.param("docker", marks=pytest.mark.long)])
def test_chinese_paths_where_nothing_is_utf_8(project, mirror, base_image, tmp_path, backend):
    project.home = project.home.rename(tmp_path / "我的 home")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}
    project.env |= {"ENVBUILD_HOME": str(project.home)} | plain
    flags = "--backend conda" if backend == "conda" else f"--base-image {base_image}"
    assert "passed: " in project.run(f"{UP} {flags}").stdout
    assert project.python(VERSION) == "2.9.1+cpu"
    assert "passed" in project.run("list").stdout
