"""Runs a Jupyter kernel in a container, where a client on this machine reaches it as it would a local one."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from docker.types import Mount

from envbuild import resources
from envbuild.backends.base import Command
from envbuild.backends.docker.containers import run_piped, users_container
from envbuild.backends.docker.engine import Engine
from envbuild.errors import InputError
from envbuild.files import read_text
from envbuild.network.settings import Network

# On a kernel's container.
KERNEL = "envbuild.kernel"
# Where the folder of a notebook that is outside the project is mounted.
NOTEBOOKS = "/notebooks"

_SOCKETS = "/run/envbuild-kernel"
_PORTS = ("shell_port", "iopub_port", "stdin_port", "control_port", "hb_port")


def run_kernel(
    engine: Engine,
    image: str,
    command: Command,
    connection_file: Path,
    network: Network,
    network_mode: str | None,
    *,
    labels: Mapping[str, str],
) -> int:
    """Run ipykernel with the command's arguments until it ends, or Jupyter does, and return its exit code."""
    connection = _read(connection_file)
    options: dict[str, Any] = {"labels": {**labels, KERNEL: ""}, "stdin_open": True, "mounts": []}
    if connection.get("transport") == "ipc":
        # The address is then the start of the sockets' paths.
        start = Path(connection["ip"]).absolute()
        options["mounts"].append(Mount(_SOCKETS, str(start.parent), type="bind"))
        connection["ip"] = f"{_SOCKETS}/{start.name}"
    elif network_mode == "none":
        cause = "Jupyter cannot reach a kernel in a container with no network."
        raise InputError("bad-usage", cause, "Build with another --network, or start Jupyter with --transport=ipc.")
    elif network_mode != "host":
        # They are published only at the address that Jupyter has asked for, which is loopback by default.
        command = replace(command, ports=[f"{connection['ip']}:{connection[key]}:{connection[key]}" for key in _PORTS])
        connection["ip"] = "0.0.0.0"
    if not command.cwd.is_relative_to(command.project):
        options["mounts"].append(Mount(NOTEBOOKS, str(command.cwd), type="bind"))
        options["working_dir"] = NOTEBOOKS
    supervisor = (resources.PACKAGE / "shipped/kernel/supervisor.py").read_text("utf-8")
    session = {name: os.environ[name] for name in ("JPY_SESSION_NAME",) if name in os.environ}
    command = replace(
        command,
        arguments=["python", "-I", "-c", supervisor, *command.arguments],
        variables=session | dict(command.variables),
    )
    with users_container(engine, image, command, network, network_mode, **options) as container:
        return run_piped(container, _input_while_jupyter_lives(json.dumps(connection) + "\n"))


def _read(path: Path) -> dict[str, Any]:
    try:
        connection = {"ip": "127.0.0.1", **json.loads(read_text(path))}
        if all(isinstance(connection.get(key), int) and connection[key] > 0 for key in _PORTS):
            return connection
    except (ValueError, TypeError):
        pass
    raise InputError("bad-file", f"{path} is not a Jupyter connection file that names the kernel's five ports.")


def _input_while_jupyter_lives(text: str) -> int:
    """Return a pipe that holds the text, and ends with this process or with the Jupyter that has started it."""
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os.close(writing)

    # Jupyter leaves it unset for a kernel that is to go on without it.
    if "JPY_PARENT_PID" in os.environ:
        threading.Thread(target=watch, daemon=True).start()
    return reading
