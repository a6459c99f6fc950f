"""The Docker back end on a real engine: real PaddlePaddle, and a toy torch behind mirrors."""

import json
import os
import subprocess
import sys
import urllib.request

import pytest

from envbuild.backends.docker.backend import DockerBackend
from envbuild.shipped.process import Outcome
from envbuild.shipped.smoke.runner import smoke_test
from envbuild.shipped.smoke.types import Expected, Trial
from tests.support.index import PYTORCH, wheel
from tests.support.tools import free_port, image_bytes, listening, sh, shared_library, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a Linux engine on this machine")

AWKWARD = """it's "$(touch x)" `id` \\ ${HOME} 中文"""


@pytest.fixture(scope="module")
def built(module_project, base_image):
    module_project.result = module_project.json("up paddle --cpu --base-image", base_image)
    return module_project


def test_up_passes(built):
    assert (built.result["status"], built.result["device"], built.result["backend"]) == ("passed", "cpu", "docker")
    assert "already built" in built.run("up --cpu").stderr


@pytest.mark.long
def test_the_same_lock_gives_the_same_packages_in_conda(built, project):
    for name in ("envbuild.yaml", "envbuild.lock"):
        project.write(built.read(name), name)
    assert project.json("up --cpu --locked --backend conda")["status"] == "passed"
    assert project.packages() == built.packages()
    assert "paddlepaddle" in str(built.packages())


def test_the_image_proves_itself(built):
    shown = sh("docker", "run", "--rm", built.result["image"], "envbuild-smoke")
    assert "warning: /dev/shm has 64 MiB free" in shown
    assert shown.endswith("passed, on the CPU\n")


def test_what_a_container_gets(built, tmp_path):
    (built.root / "src").mkdir()
    (tmp_path / "data.txt").write_text("data")
    source = """
import json, os, pathlib, shutil, sys
pathlib.Path('made.txt').write_text('x')
(pathlib.Path.home() / 'model').write_text('weights')
print('to stderr', file=sys.stderr)
print(json.dumps([os.getcwd(), shutil.disk_usage('/dev/shm').total >= 1 << 30, os.environ['A'],
                  open('/data/data.txt').read(), os.access('/data', os.W_OK), sys.stdin.read()]))
sys.exit(7)
"""
    arguments = ("-e", "A=b c", "-v", f"{tmp_path}:/data:ro", "--", "python", "-c", source)
    done = built.run("run", *arguments, cwd=built.root / "src", stdin="in", code=7)
    assert json.loads(done.stdout) == ["/workspace/src", True, "b c", "data", False, "in"]
    assert "to stderr" in done.stderr
    assert (built.root / "src/made.txt").stat().st_uid == os.getuid()
    assert built.run("shell", stdin="cat ~/model").stdout == "weights"
    assert "does not exist" in built.run("run -v /nowhere:/x -- true", code=2).stderr
    assert built.run("run -- nope", code=127)


def test_the_callers_user_id_has_a_name(built):
    pretend = "import os; os.getuid = os.getgid = lambda: 4321; from envbuild.cli.main import main; main()"
    source = "import os, pwd; print(os.getuid(), pwd.getpwuid(4321).pw_dir)"
    shown = sh(sys.executable, "-c", pretend, "run", "python", "-c", source, cwd=built.root, env=built.env, input="")
    assert shown.strip() == "4321 /home/user"


def test_a_terminal_reaches_the_container(built):
    script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"
    command = built.command("run -- python -c", "import sys; sys.exit(5 + sys.stdout.isatty())")
    assert (
        subprocess.run([sys.executable, "-c", script, *command], cwd=built.root, env=built.env, input=b"").returncode
        == 6
    )


def test_a_published_port_and_no_container_left_after_a_signal(built, engine):
    port = free_port()
    command = built.command(f"run -p {port} -- python -m http.server {port}")
    child = subprocess.Popen(command, cwd=built.root, env=built.env, stdin=subprocess.DEVNULL)

    def answers():
        try:
            return listening(port) and b"envbuild.lock" in urllib.request.urlopen(f"http://127.0.0.1:{port}").read()
        except OSError:
            return False

    try:
        wait_for(answers)
    finally:
        child.terminate()
    assert child.wait() == 143
    assert engine.containers.list(all=True, filters={"ancestor": built.result["image"]}) == []


def test_dockers_own_64_mb_of_shared_memory_fails(built):
    def plainly(source, *_):
        command = ["docker", "run", "--rm", "-i", built.result["image"], "sh", "-c", "cat > s.py && python s.py"]
        done = subprocess.run(command, input=source, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return Outcome(done.returncode, done.stdout)

    (failed,) = [check for check in smoke_test(plainly, [Expected("paddle")], Trial()).checks if not check.passed]
    assert failed.name == "paddle.shared-memory"
    assert "64 MiB free" in failed.detail


def test_the_driver_of_wsl_is_reachable(built, tmp_path):
    shared_library(tmp_path / "libcuda.so.1", "int seven() { return 7; }")
    source = "import ctypes; print(ctypes.CDLL('libcuda.so.1').seven())"
    assert built.python(source, "-v", f"{tmp_path}:/usr/lib/wsl/lib") == "7"


def test_a_hanging_script_is_stopped(built):
    outcome = DockerBackend(built.home).run_script(built.result["image"], "import time; time.sleep(600)", False, 1)
    assert outcome.timed_out


def test_a_base_image_that_cannot_be_pulled(project, engine):
    project.configure(docker_registry="127.0.0.1:9")
    error = project.error("up paddle --cpu --backend docker", code=3)
    assert error["code"] == "base-image"
    assert "--base-image" in error["fix"]


@pytest.fixture
def mirrored_base(engine, base_image, registry):
    """The default base image, on a registry mirror and not yet pulled from it."""
    name = f"{registry}/library/debian"
    engine.images.get(base_image).tag(name, "12-slim")
    digest = next(e["aux"]["Digest"] for e in engine.api.push(name, "12-slim", stream=True, decode=True) if "aux" in e)
    engine.images.remove(f"{name}:12-slim")
    yield registry, digest
    for image in engine.images.list(name):
        for tag in [tag for tag in image.tags if tag.startswith(name)]:
            engine.images.remove(tag)


@pytest.mark.long
def test_behind_mirrors_with_a_password(project, vendor, buildkit, mirrored_base, engine, tmp_path):
    registry, digest = mirrored_base
    vendor.login = "me:s3cret"
    vendor.add("/simple/demo", wheel("demo", "1.0"))
    project.configure(vendor_mirrors={PYTORCH: vendor.url}, docker_registry=registry)
    project.env |= buildkit | {"PIP_EXTRA_INDEX_URL": f"{vendor.url}/simple"}
    project.write(f"frameworks: [torch==2.9.1]\nsources: [vendor]\ncuda: 12.6\nenv: {{ODD: {json.dumps(AWKWARD)}}}\n")

    done = project.run("up --gpu 3090 --json")
    first = json.loads(done.stdout)
    assert (first["status"], first["backend"]) == ("unproven", "docker")
    assert first["checks"][0]["detail"].startswith("machine code for 5.0")
    assert project.lock()["base_images"] == [f"debian:12-slim@{digest}"]
    assert project.python("import os; print(os.environ['ODD'])") == AWKWARD
    layers = engine.images.get(first["image"]).attrs["RootFS"]["Layers"]

    added = project.run("up --gpu 3090 --with demo --json")
    assert "layers of the framework" not in added.stderr
    # All but the links and envbuild's own files.
    assert engine.images.get(json.loads(added.stdout)["image"]).attrs["RootFS"]["Layers"][:-3] == layers[:-2]
    assert engine.images.list(first["image"]) == []

    project.write(project.read("envbuild.yaml") + "apt: [tree]\n")
    second = project.json("up --gpu 3090")
    assert project.run("run -- sh -c", "python -c 'import demo' && tree --version").stdout.startswith("tree")
    assert b"s3cret" not in image_bytes(second["image"], tmp_path) + done.stderr.encode()

    wrong = project.read("envbuild.lock").replace(project.locked("wheels")["demo"]["sha256"], "f" * 64)
    project.write(wrong, "envbuild.lock")
    assert project.error("up --gpu 3090", code=3)["code"] == "hash-mismatch"
    assert project.python("import demo; print(demo.__version__)") == "1.0"

    project.run("down")
    assert engine.images.list(second["image"]) == []
