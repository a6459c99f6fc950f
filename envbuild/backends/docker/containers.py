"""Containers: a script with a time limit, and a user's command with the terminal."""

from __future__ import annotations

import getpass
import io
import os
import re
import signal
import socket
import subprocess
import sys
import tarfile
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import requests
from docker.errors import APIError, NotFound
from docker.models.containers import Container
from docker.types import DeviceRequest, Mount
from docker.utils.ports import build_port_bindings
from docker.utils.socket import STDERR, frames_iter

from envbuild import home
from envbuild.backends.base import Command, Finished
from envbuild.backends.docker.engine import CDI_KIND, HELPER, Engine, engine_errors
from envbuild.errors import InputError
from envbuild.network.settings import Network, ca_variables
from envbuild.project.labels import VARIABLES
from envbuild.render.image import HOME, PREFIX, WORKSPACE
from envbuild.shipped.editable import COPIES
from envbuild.shipped.process import Outcome
from envbuild.streams import Chunks

_CA_BUNDLE = "/etc/envbuild-ca.crt"


def gpu_options(environ: Mapping[str, str] = os.environ) -> dict[str, Any]:
    """Return the options that give a container every GPU, with the variables that choose among them outside."""
    chosen = {name: environ[name] for name in ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER") if name in environ}
    # A MIG instance is the exception: the toolkit exposes one only when it is asked for by name.
    instances = re.findall(r"MIG-[^,\s]+", chosen.get("CUDA_VISIBLE_DEVICES", ""))
    which: dict[str, Any] = {"device_ids": instances} if instances else {"count": -1}
    return {"device_requests": [DeviceRequest(capabilities=[["gpu"]], **which)], "environment": chosen}


def _inherited(engine: Engine, image: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Return those of this machine's variables that the image's `env:` leaves alone."""
    configured = engine.labels(image).get(VARIABLES, "").split(",")
    return {name: value for name, value in variables.items() if name not in configured}


@contextmanager
def _container(
    engine: Engine, image: str, command: Sequence[str], with_gpus: bool, **options: Any
) -> Iterator[Container]:
    if with_gpus:
        gpus = gpu_options(_inherited(engine, image, os.environ))
        if engine.names_gpus_by_cdi():
            names = [f"{CDI_KIND}={name}" for name in gpus["device_requests"][0]["DeviceIDs"] or ["all"]]
            gpus["device_requests"] = [DeviceRequest(driver="cdi", device_ids=names)]
        options = options | gpus | {"environment": gpus["environment"] | options.get("environment", {})}
    with engine_errors():
        # Docker's 64 MB kills data loader workers. The size is a limit, and costs nothing until it is used.
        shm = max(engine.info.get("MemTotal", 0) // 2, 1 << 30)
        # Named here, so that it can be removed even if Ctrl-C comes before the engine's answer.
        name = f"envbuild-{uuid.uuid4().hex[:12]}"
        options.setdefault("labels", {HELPER: engine.owner})
        try:
            yield engine.client.containers.create(image, list(command), name=name, init=True, shm_size=shm, **options)
        finally:
            with suppress(APIError, requests.RequestException):
                engine.client.api.remove_container(name, force=True)


def _put(container: Container, path: str, content: bytes) -> None:
    archive = io.BytesIO()
    folder, _, name = path.rpartition("/")
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    container.put_archive(folder, archive.getvalue())


def capture(
    engine: Engine,
    image: str,
    command: Sequence[str],
    with_gpus: bool,
    timeout: float,
    files: Mapping[str, str] | None = None,
    **options: Any,
) -> Outcome:
    """Run a command in a container with no network, with `files` put into it, and return its output."""
    with _container(engine, image, command, with_gpus, network_mode="none", **options) as container:
        for path, text in (files or {}).items():
            _put(container, path, text.encode())
        # Attached before the start, so it works with any logging driver.
        stream = container.attach(stream=True)
        container.start()
        expired = threading.Event()

        def stop() -> None:
            expired.set()
            with suppress(APIError):
                container.kill()

        timer = threading.Timer(timeout, stop)
        timer.start()
        try:
            output = b"".join(stream).decode(errors="replace")
        finally:
            timer.cancel()
        return Outcome(container.wait()["StatusCode"], output, expired.is_set())


@contextmanager
def _member(container: Container, path: str) -> Iterator[IO[bytes]]:
    chunks = Chunks(iter(container.get_archive(path)[0]))
    with tarfile.open(fileobj=chunks, mode="r|", bufsize=1 << 20) as tar:
        first = tar.next()
        yield (tar.extractfile(first) if first and first.isfile() else None) or io.BytesIO()


@contextmanager
def open_file(engine: Engine, image: str, path: str, missing_ok: bool = False) -> Iterator[IO[bytes]]:
    """Give a file of an image as a stream. With `missing_ok`, one that is not there reads as empty."""
    with _container(engine, image, ["true"], False) as container, ExitStack() as stack:
        stream: IO[bytes] = io.BytesIO()
        with suppress(*[NotFound] * missing_ok):
            stream = stack.enter_context(_member(container, path))
        yield stream


@contextmanager
def open_folder(engine: Engine, image: str, path: str) -> Iterator[tarfile.TarFile]:
    """Give a folder of an image as a tar archive that is read forwards. Its members' names start with the folder's."""
    with _container(engine, image, ["true"], False) as container:
        chunks = Chunks(iter(container.get_archive(path)[0]))
        with tarfile.open(fileobj=chunks, mode="r|", bufsize=1 << 20) as tar:
            yield tar


def parse_volume(text: str, cwd: Path = Path()) -> Mount:
    """Return the mount that a --volume asks for. A relative folder starts from `cwd`."""
    match = re.fullmatch(r"((?:[A-Za-z]:)?[^:]+):(/[^:]*)(?::(ro|rw))?", text)
    if not match:
        raise InputError("bad-usage", f"--volume '{text}' is not FOLDER:/PATH or FOLDER:/PATH:ro.")
    source = (cwd / Path(match[1]).expanduser()).absolute()
    if not source.exists():
        # Docker would make it, owned by root.
        raise InputError("bad-usage", f"--volume: {source} does not exist.", "Create it, or correct the path.")
    return Mount(match[2], str(source), type="bind", read_only=match[3] == "ro")


def _ports(texts: Sequence[str]) -> dict[str, Any]:
    try:
        # A lone port means the same port on this machine only, so that a notebook is not open to the network.
        return dict(build_port_bindings([f"127.0.0.1:{t}:{t}" if t.isdigit() else t for t in texts]))
    except ValueError as error:
        raise InputError("bad-usage", f"--publish takes PORT or [IP:]HOST_PORT:PORT ({error}).") from error


def _caller(engine: Engine) -> tuple[int, int] | None:
    if sys.platform == "win32":
        return None
    # A rootless engine maps its root to the caller.
    rootless = any("rootless" in option for option in engine.info.get("SecurityOptions") or ())
    return (0, 0) if rootless else (os.getuid(), os.getgid())


def _over_copies(folders: Mapping[str, Path]) -> list[Mount]:
    """Mount the folders of editable packages over the image's copies of them."""
    places = {f"{PREFIX}/{COPIES}/{name}": str(folder) for name, folder in folders.items() if folder.is_dir()}
    return [Mount(target, source, type="bind") for target, source in places.items()]


def reading_folders(engine: Engine, folders: Mapping[str, Path]) -> dict[str, Any]:
    """Return the options with which a script imports editable packages from their folders, as the user would."""
    options: dict[str, Any] = {"mounts": _over_copies(folders)}
    if caller := _caller(engine):
        options |= {"user": "{}:{}".format(*caller), "environment": {"HOME": "/tmp", "USER": "user"}}
        options |= {"group_add": [str(group) for group in os.getgroups()]} if caller[0] else {}
    return options


def _name_user(container: Container, uid: int, gid: int) -> None:
    """Tools that look the user up fail for an id that /etc/passwd lacks."""
    name = "user"
    with suppress(KeyError, OSError):
        name = re.sub(r"[^\w.-]", "_", getpass.getuser())
    for path, entry in (
        ("/etc/passwd", f"{name}:x:{uid}:{gid}::{HOME}:/bin/bash"),
        ("/etc/group", f"{name}:x:{gid}:"),
    ):
        with suppress(NotFound):
            with _member(container, path) as stream:
                old = stream.read()
            _put(container, path, old + f"{entry}\n".encode())


@contextmanager
def users_container(
    engine: Engine, image: str, command: Command, network: Network, network_mode: str | None, **options: Any
) -> Iterator[Container]:
    """Create the container of a user's command, with the project, a lasting home and the caller's user id."""
    lasting_home = home.data_folder() / "home"
    lasting_home.mkdir(parents=True, exist_ok=True)
    mounts = [
        Mount(WORKSPACE, str(command.project), type="bind"),
        Mount(HOME, str(lasting_home), type="bind"),
        *_over_copies(command.folders),
        *options.pop("mounts", ()),
    ]
    if "working_dir" not in options:
        options["working_dir"] = f"{WORKSPACE}/{command.cwd.relative_to(command.project).as_posix()}".removesuffix("/.")
    variables = {"HOME": HOME, **network.proxies}
    if network.ca_bundle:
        mounts.append(Mount(_CA_BUNDLE, str(network.ca_bundle), type="bind", read_only=True))
        variables |= ca_variables(_CA_BUNDLE)
    caller = _caller(engine)
    with _container(
        engine,
        image,
        command.arguments,
        command.with_gpus,
        environment=_inherited(engine, image, variables) | dict(command.variables),
        mounts=mounts + [parse_volume(text) for text in command.volumes],
        ports=_ports(command.ports),
        # On the host's network there is nothing to publish, and the engine refuses to.
        network_mode=None if command.ports and network_mode == "host" else network_mode,
        user="{}:{}".format(*caller) if caller else None,
        group_add=[str(group) for group in os.getgroups()] if caller and caller[0] else None,
        **options,
    ) as container:
        if caller and caller[0]:
            _name_user(container, *caller)
        yield container


def run_command(
    engine: Engine,
    image: str,
    command: Command,
    network: Network,
    network_mode: str | None,
    *,
    labels: Mapping[str, str] | None = None,
) -> int:
    """Run a user's command with this process's terminal, or its pipes and signals, and return its exit code."""
    terminal = bool(engine.cli) and sys.stdin.isatty() and sys.stdout.isatty()
    with users_container(
        engine, image, command, network, network_mode, labels=labels or {}, stdin_open=True, tty=terminal
    ) as container:
        if terminal and engine.cli:
            # The CLI knows how to handle a terminal on every system.
            return subprocess.call([engine.cli, "start", "--attach", "--interactive", container.id or ""])
        return run_piped(container)


def call_command(
    engine: Engine,
    image: str,
    command: Command,
    network: Network,
    network_mode: str | None,
    *,
    labels: Mapping[str, str],
    capture: bool,
) -> Finished:
    """Run a user's command with no input. Its output is kept, or else goes where a child process's would."""
    with users_container(engine, image, command, network, network_mode, labels=labels) as container, ExitStack() as on:
        # Not `sys.stdout`, which a notebook replaces with something that takes no bytes.
        stdout, stderr = (on.enter_context(_sink(number, capture)) for number in (1, 2))
        stream: Any = container.attach_socket(params={"stdout": 1, "stderr": 1, "stream": 1})
        on.callback(stream.close)
        getattr(stream, "_sock", stream).settimeout(None)
        container.start()
        _copy_output(stream, stdout, stderr)
        code = int(container.wait()["StatusCode"])
        if isinstance(stdout, io.BytesIO) and isinstance(stderr, io.BytesIO):
            return Finished.captured(code, stdout.getvalue(), stderr.getvalue())
    return Finished(code)


def _sink(descriptor: int, capture: bool) -> IO[bytes]:
    return io.BytesIO() if capture else os.fdopen(descriptor, "wb", closefd=False)


def _copy_output(stream: Any, stdout: IO[bytes], stderr: IO[bytes]) -> None:
    for kind, data in frames_iter(stream, tty=False):
        target = stderr if kind == STDERR else stdout
        target.write(data)
        target.flush()


def run_piped(container: Container, stdin: int = 0) -> int:
    """Start a container with this process's output and signals and a descriptor as its input; return its exit code."""
    stream = container.attach_socket(params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
    raw: Any = getattr(stream, "_sock", stream)
    raw.settimeout(None)
    container.start()

    def feed() -> None:
        with suppress(OSError, ValueError, NotImplementedError):
            while data := os.read(stdin, 1 << 16):
                raw.sendall(data)
            raw.shutdown(socket.SHUT_WR)

    def forward(number: int, _: object) -> None:
        with suppress(APIError):
            container.kill(number)

    threading.Thread(target=feed, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
    _copy_output(stream, sys.stdout.buffer, sys.stderr.buffer)
    return int(container.wait()["StatusCode"])
