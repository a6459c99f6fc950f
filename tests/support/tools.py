"""The real tools that tests need. Without one a test is skipped, except in CI, where it fails."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import filelock
import pytest


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    folders = [str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or lacking(f"{name} is not installed")


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", errors="replace", **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def commit(folder):
    git = [program("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    sh(*git, "init", "-q", "-b", "main")
    sh(*git, "add", "-A")
    sh(*git, "commit", "-qm", "change")
    return sh(*git, "rev-parse", "HEAD").strip()


def shared_library(path, source="", needs=None):
    """`needs` is the name of a library that it is linked to, and that is then nowhere."""
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [program("cc"), "-shared", "-fPIC", "-o", path, f"-Wl,-soname,{path.name},--no-as-needed"]
    with tempfile.TemporaryDirectory() as folder:
        linked = [shared_library(Path(folder, needs))] if needs else []
        sh(*command, *linked, "-x", "c", "-", input=source)
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def conda_tool(tmp_path_factory, shared_cache):
    """Installs a program from conda-forge, and gives its prefix."""
    import rattler

    prefixes = {}

    async def install(spec, prefix):
        records = await rattler.solve(
            ["conda-forge"],
            [rattler.MatchSpec(spec)],
            gateway=rattler.Gateway(shared_cache / "tool-repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=shared_cache / "tools", show_progress=False)

    def get(spec):
        if spec not in prefixes:
            prefixes[spec] = tmp_path_factory.mktemp("tool")
            asyncio.run(install(spec, prefixes[spec]))
        return prefixes[spec]

    yield get
    for prefix in prefixes.values():
        shutil.rmtree(prefix, ignore_errors=True)


@pytest.fixture(scope="session")
def engine():
    import docker

    try:
        client = docker.from_env(timeout=600)
        client.ping()
    except docker.errors.DockerException as error:
        lacking(f"no Docker engine: {error}")
    return client


@pytest.fixture(scope="session")
def base_image(engine, tmp_path_factory):
    # Two workers must not both make it.
    with filelock.FileLock(Path(tempfile.gettempdir(), "envbuild-test-base.lock")):
        return debian(engine, tmp_path_factory, "debian:12-slim", "bookworm")


def debian(engine, tmp_path_factory, official, suite):
    """The official image, or where no registry can be reached, the same system made by debootstrap."""
    import docker

    stand_in = f"envbuild-test-base:{suite}"
    if engine.images.list(stand_in):
        return stand_in
    try:
        engine.images.pull(official)
        return official
    except docker.errors.APIError:
        if os.geteuid():
            lacking("the base image cannot be pulled, and debootstrap needs root")
    folder = tmp_path_factory.mktemp("base")
    sh(program("debootstrap"), "--variant=minbase", suite, folder / "root")
    sh("tar", "-C", folder / "root", "--exclude=./var/cache/apt/archives/*.deb", "-cf", folder / "root.tar", ".")
    engine.api.import_image_from_file(str(folder / "root.tar"), *stand_in.split(":"))
    shutil.rmtree(folder)
    return stand_in


@pytest.fixture(scope="session")
def buildkit(conda_tool, tmp_path_factory):
    """Variables under which the Docker CLI has buildx."""
    program("docker")
    config = tmp_path_factory.mktemp("docker-config")
    (config / "cli-plugins").mkdir()
    plugin = conda_tool("docker-buildx 0.19.*") / "bin/docker-buildx"
    (config / "cli-plugins" / "docker-buildx").symlink_to(plugin)
    return {"DOCKER_CONFIG": str(config)}


# For the user "me", the password "s3cret".
_HTPASSWD = "me:$2b$04$620d2d60HnM.AKYL8pKmbOy0MdMBg0LvPzq3TAxvbgeOtLuwte6Xe"


@contextmanager
def running_registry(folder, login=False, auth=None):
    port = free_port()
    config = {"version": 0.1, "storage": {"filesystem": {"rootdirectory": str(folder / "blobs")}}}
    config["http"] = {"addr": f"127.0.0.1:{port}"}
    if auth:
        config["auth"] = auth
    if login:
        (folder / "htpasswd").write_text(_HTPASSWD)
        config["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}}
    (folder / "registry.yml").write_text(json.dumps(config))
    command = [program("docker-registry"), "serve", folder / "registry.yml"]
    server = subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    try:
        wait_for(lambda: listening(port))
        yield f"127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
        shutil.rmtree(folder / "blobs", ignore_errors=True)


@pytest.fixture
def registry(tmp_path):
    with running_registry(tmp_path) as address:
        yield address


def isolated(*kinds, setup="true"):
    """What to put before a command so that it has namespaces of its own, in which `setup` runs first."""
    command = [program("unshare"), *["--map-root-user"] * bool(os.geteuid()), *(f"--{kind}" for kind in kinds)]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        lacking("this user may not make namespaces")
    return [*command, "sh", "-c", f'{setup} && exec "$@"', "-"]


def image_bytes(image, folder):
    """All its layers, its history and its settings."""
    sh(program("docker"), "save", "-o", folder / "image.tar", image)
    try:
        return (folder / "image.tar").read_bytes()
    finally:
        (folder / "image.tar").unlink()
