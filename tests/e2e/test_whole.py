"""Environments stay whole: none is removed or changed under a job, and `up` restores what differs from the lock."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from envbuild.backends.built import Built, lock_of
from envbuild.backends.state import Store
from envbuild.backends.usage import MARK
from envbuild.errors import InputError
from envbuild.progress import Progress
from tests.support.index import wheel
from tests.support.machines import RTX_3090
from tests.support.tools import isolated, sh, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in index has Linux builds")

FIRST = "up torch==2.9.1 --cpu --source vendor --no-smoke"
UP = "up --cpu --no-smoke"
# Says that it has started, waits for a line, and only then imports: by itself, and in a child.
JOB = """
import subprocess, sys
print(flush=True), input()
import dial, encodings.cp1252
child = subprocess.check_output([sys.executable, '-c', 'import dial; print(dial.__version__)'], text=True)
print(dial.__version__, child.strip(), encodings.cp1252.__file__.startswith(sys.argv[1] + '/'))
"""


@pytest.fixture
def private(project, vendor):
    project.env["PIP_EXTRA_INDEX_URL"] = f"{vendor.url}/simple"
    vendor.takes_ranges = vendor.publishes_hashes = True
    tool = {
        "tool.py": "import sys\ndef main(): print(sys.prefix)",
        "tool-1.0.dist-info/entry_points.txt": "[console_scripts]\ntool = tool:main",
    }
    for name, version, files in (
        ("dial", "1.0", None),
        ("dial", "2.0", None),
        ("helper", "1.0", None),
        ("lookup", "1.0", {"lookup/__init__.py": "", "lookup/weights.bin": "0123"}),
        ("tool", "1.0", tool),
    ):
        vendor.add(f"/simple/{name}", wheel(name, version, files))
    return vendor


@contextmanager
def job(project, *command):
    """Start a command that prints a line once it runs, and kill it afterwards."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), cwd=project.root, env=project.env, **pipes) as process:
        try:
            assert process.stdout.readline() == "\n"
            yield process
        finally:
            process.kill()


def site(prefix):
    return next(Path(prefix).glob("lib/python3.??/site-packages"))


def drift(result):
    return {each["subject"]: each["message"] for each in result["findings"] if each["code"] == "drift"}


def opened(project, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(project.home))
    return Built.open(project.root, Progress())


@pytest.mark.long
def test_jobs_run_on_through_up_down_and_prune(project, private):
    first = project.json(f"{FIRST} --backend conda --with dial==1.0")
    old = first["prefix"]
    with (
        job(project, *project.command("run -- python -c", JOB, old)) as by_run,
        job(project, first["interpreter"], "-c", JOB, old) as by_link,
    ):
        project.write(project.read("envbuild.yaml").replace("dial==1.0", "dial==2.0") + "env: {A: b}\n")
        done = project.run(f"{UP} --json")
        new = json.loads(done.stdout)["prefix"]
        assert f"{old} stays: it is in use by process {min(by_run.pid, by_link.pid)}" in done.stderr
        assert sh(first["interpreter"], "-c", "import dial; print(dial.__version__)").strip() == "2.0"
        assert project.json("down") == {"removed": [new], "kept": [old]}
        assert by_run.communicate("\n")[0] == "1.0 1.0 True\n"

        project.root = project.root.rename(project.root.with_name("renamed"))
        assert "it is in use by process" in project.run("prune --keep-cache").stderr
        # From there no process is to be seen, as with another user's or on another node.
        blind = isolated("pid", "mount", "fork", setup="mount -t proc proc /proc")
        assert "on another machine" in project.run("prune --keep-cache", before=blind).stderr
        assert by_link.communicate("\n")[0] == "1.0 1.0 True\n"
    assert [each["location"] for each in project.json("prune --keep-cache")["removed"]] == [old]
    assert project.prefixes() == []


@pytest.mark.long
def test_up_restores_the_lock_and_keeps_what_was_added(project, private, monkeypatch):
    prefix = project.json(f"{FIRST} --backend conda --with dial==2.0 --with helper")["prefix"]
    project.run("run -- sh -c", "pip install -q dial==1.0 tool && pip uninstall -qy helper")
    source = site(prefix) / "numpy/version.py"
    original, dates = source.read_bytes(), source.stat()
    source.write_bytes(b"#" * len(original))
    os.utime(source, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    (site(prefix) / "numpy/__init__.py").touch()
    (site(prefix) / "numpy/weights.bin").write_text("precious")
    (site(prefix) / "mine.pth").write_text("# nothing")

    built = opened(project, monkeypatch)
    for bad in ({"arguments": ["echo", 1]}, {"variables": ["A=1"]}, {"variables": {"A=B": "1"}}):
        with pytest.raises(InputError):
            built.call(**{"arguments": ["true"], "progress": Progress(), **bad})
    # The first is the prefix's own, and the second is the cache's too.
    programs = [Path(prefix, "bin/python").resolve(), Path(prefix, "bin/bzip2")]
    for program in programs:
        program.chmod(0o644)
    assert "Run `envbuild up`" in project.run("run -- python -V", code=3).stderr
    found = built.backend.drift(prefix, lock_of(built.state).environments[0])
    damaged = ["bzip2", "dial", "helper", "numpy", "python"]
    severities = dict.fromkeys(damaged, "error") | {"tool": "warning", None: "warning"}
    assert {each.subject: each.severity for each in found} == severities
    assert found[-1].message.endswith("site-packages/mine.pth.")

    done = project.run(f"{UP} --locked --json")
    result = json.loads(done.stdout)
    assert (result["restored"], result["prefix"], project.prefixes()) == (damaged, prefix, [Path(prefix)])
    assert all(os.access(program, os.X_OK) for program in programs)
    for line in (
        "dial 2.0 has been replaced by dial 1.0.",
        "helper 1.0 has been uninstalled.",
        "version.py has been edited.",
    ):
        assert line in done.stderr
    assert "envbuild up --with tool" in drift(result)["tool"]
    assert (source.read_bytes(), project.python("import helper, dial; print(dial.__version__)")) == (original, "2.0")
    assert [path.name for path in site(prefix).glob("dial-*")] == ["dial-2.0.dist-info"]
    assert project.json(UP)["restored"] == []

    # In use, and by a program that is not Python, it is left as it is.
    with job(project, *project.command("run -- sh -c", "echo; read line")):
        source.write_text("edited")
        beside = project.json(UP)
        assert (beside["restored"], source.read_text()) == (["numpy"], "edited")
        assert project.run("run -- tool").stdout.strip() == beside["prefix"] != prefix

    replaced = project.json(f"{UP} --with lookup")
    assert drift(replaced)["tool"].startswith("tool is not in the new environment.")
    assert project.prefixes() == [Path(replaced["prefix"])]
    kept = {path.name: path.read_text() for path in project.home.glob("projects/*/kept/**/*") if path.is_file()}
    assert kept == {"weights.bin": "precious", "mine.pth": "# nothing"}


def test_an_edit_does_not_stay_in_another_project(project, private):
    mine = site(project.json(f"{FIRST} --backend conda --with lookup")["prefix"])
    other = project.beside("other")
    for name in ("envbuild.yaml", "envbuild.lock"):
        other.write(project.read(name), name)
    theirs = site(other.json(f"{UP} --locked --backend conda")["prefix"])

    (mine / "lookup/__init__.py").write_text("edited")
    assert (theirs / "lookup/__init__.py").read_text() == ""
    (mine / "lookup/weights.bin").write_text("9999")
    assert "a file of lookup has been edited" in other.run("run -- true").stderr
    assert other.json(f"{UP} --locked")["restored"] == ["lookup"]
    assert (theirs / "lookup/weights.bin").read_text() == "0123"
    assert other.run("run -- true").stderr == ""


@pytest.mark.long
def test_doctor_names_the_loss_that_keeps_python_from_starting(project, private):
    prefix = Path(project.json(f"{FIRST} --backend conda")["prefix"])
    shutil.rmtree(site(prefix).parent / "encodings")
    for line in ("doctor", f"doctor --env '{prefix}'"):
        found = project.json(line, code=1)
        assert "No module named 'encodings'" in found["observed"][-1]["value"]
        assert (found["findings"][0]["code"], found["findings"][0]["subject"]) == ("drift", "python")
        assert found["fix"] == "envbuild up"
    (prefix / "bin/python").unlink()
    assert project.json("doctor", code=1)["fix"] == "envbuild up"


@pytest.mark.long
def test_a_restoration_that_is_killed_loses_nothing(project, private):
    prefix = project.json(f"{FIRST} --backend conda")["prefix"]
    project.run("run -- pip install tool")
    Path(prefix, "bin/python").unlink()
    child = project.start(UP)
    assert any("conda packages..." in line for line in child.stderr)
    child.kill()
    child.communicate()
    project.run("prune --keep-cache")
    result = project.json(UP)
    assert (result["restored"], list(drift(result)), project.prefixes()) == (["python"], ["tool"], [Path(prefix)])


@pytest.mark.long
def test_a_prefix_without_a_manifest_and_a_command_as_a_child(project, private, monkeypatch, capfd):
    prefix = Path(project.json(f"{FIRST} --backend conda --with dial --with helper")["prefix"])
    built = opened(project, monkeypatch)
    runs_as_a_child(built, capfd)

    # As earlier releases have left them.
    shutil.rmtree(built.store.folder / "manifests")
    name, environment = prefix.name.removeprefix("env-"), lock_of(built.state).environments[0]
    for mark in ("", json.dumps({"name": name, "rest": "0", "wheels": [], "files": "0"})):
        (prefix / MARK).write_text(mark)
        assert "already built" in project.run(UP).stderr
    project.run("run -- sh -c", "pip install -q dial==1.0 tool && pip uninstall -qy helper")
    with (site(prefix) / "numpy/version.py").open("a") as source:
        source.write("# edited\n")
    found = {each.subject: each.severity for each in built.backend.drift(str(prefix), environment)}
    assert found == {"dial": "error", "helper": "error", "numpy": "error", "tool": "warning"}


def runs_as_a_child(built, capfd):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)]
    source = "import os, sys, torch; print(os.environ['A'], os.path.exists('envbuild.yaml')); sys.exit('no')"
    with ThreadPoolExecutor() as pool:
        call = pool.submit(built.call, ["python", "-c", source], Progress(), variables={"A": "b"}, capture=True)
    assert vars(call.result()) == {"code": 1, "stdout": "b True\n", "stderr": "no\n"}
    capfd.readouterr()
    assert built.call(["sh", "-c", "echo shown; kill -9 $$"], Progress()).code == 137
    assert capfd.readouterr().out == "shown\n"
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)] == handlers


def test_an_old_pass_does_not_outlive_a_change(project, private, nvml):
    def status(driver, line="up --no-smoke"):
        project.run(line, env=nvml(RTX_3090, driver=driver, cuda=12080) | {"TOY_GPUS": "8.6"})
        return project.json("list")["environments"][0]["status"]

    assert status("570.86.10", "up torch==2.9.1 --cuda 12.6 --source vendor --backend conda") == "passed"
    assert status("570.86.10") == "passed"
    assert status("570.124.06") == "built"
    assert status("570.124.06", "up") == "passed"
    (site(project.prefixes()[0]) / "sitecustomize.py").touch()
    assert status("570.124.06") == "built"


@pytest.mark.long
def test_two_ups_at_once_both_add_their_package(project, private, monkeypatch):
    project.run("lock torch==2.9.1 --cpu --source vendor")
    monkeypatch.setenv("ENVBUILD_HOME", str(project.home))
    with Store.of(project.root).exclusive(Progress()):
        children = [project.start(f"{UP} --backend conda --with {name}") for name in ("dial", "helper")]
        for child in children:
            assert any("Waiting for another envbuild" in line for line in child.stderr)
    errors = [child.communicate()[1] for child in children]
    assert [child.returncode for child in children] == [0, 0], errors
    assert project.python("import dial, helper; print('both')") == "both"


@pytest.mark.long
def test_a_killed_pack_or_unpack_leaves_no_draft_for_good(project, private):
    def killed(workspace, line, function):
        """Run the command until the disk is first written through `function`."""
        source = (
            f"import os, shutil, zipfile; {function} = lambda *_: os.kill(os.getpid(), 9); import envbuild.__main__"
        )
        command = [sys.executable, "-c", source, *line.split()]
        assert subprocess.run(command, cwd=workspace.root, env=workspace.env).returncode == -signal.SIGKILL

    killed(project, "pack torch==2.9.1 --cpu --source vendor -o first.zip", "zipfile.ZipFile.write")
    assert len(list(project.root.glob(".first.zip.*"))) == 1
    project.run("pack torch==2.9.1 --cpu --source vendor -o ../second.zip")
    assert list(project.root.glob(".*")) == []
    assert zipfile.is_zipfile(project.root.parent / "second.zip")

    shutil.rmtree(project.home / "cache/files")
    killed(project, "up --from ../second.zip", "shutil.copyfileobj")
    assert len(list(project.home.glob("cache/files/*/.*.tmp"))) == 1
    project.run("prune --keep-cache")
    assert list(project.home.glob("cache/files/*/.*.tmp")) == []


@pytest.mark.long
def test_containers_that_are_users_and_one_that_is_not(project, private, base_image, engine, monkeypatch, capfd):
    image = project.json(FIRST, "--base-image", base_image)["image"]
    runs_as_a_child(opened(project, monkeypatch), capfd)

    def containers():
        return engine.containers.list(all=True, filters={"ancestor": image})

    by_hand = engine.containers.create(image, ["true"])
    try:
        assert f"the stopped container {by_hand.name}" in project.run("down").stderr
    finally:
        by_hand.remove()
    project.run(UP, "--base-image", base_image)
    with job(project, *project.command("run -- sh -c", "echo; sleep 600")):
        assert project.json("down") == {"removed": [], "kept": [image]}
        assert "it is in use by the container" in project.run("prune --keep-cache").stderr
    wait_for(lambda: [each.status for each in containers()] == ["running"])
    (orphan,) = containers()
    assert project.json("down") == {"removed": [image], "kept": []}
    assert (engine.images.list(image), engine.containers.list(all=True, filters={"id": orphan.id})) == ([], [])
