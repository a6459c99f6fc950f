"""Runs ipykernel in a container, and does for it what Jupyter does for a kernel on its own machine.

The first line of input is the connection file. The input ends when envbuild does, however that is killed, and the
kernel must not outlive it, since it holds ports and GPU memory.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress


def main() -> int:
    """Start the kernel with this program's arguments, pass signals on to it, and return its exit code."""
    descriptor, connection = tempfile.mkstemp(prefix="kernel-", suffix=".json")
    with os.fdopen(descriptor, "wb") as file:
        file.write(sys.stdin.buffer.readline())
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", connection, *sys.argv[1:]]
    kernel = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def forward(number: int, _: object = None) -> None:
        # To the whole group, so that an interrupt also stops a program that a cell has started.
        with suppress(ProcessLookupError):
            os.killpg(kernel.pid, number)

    def kill_when_input_ends() -> None:
        while os.read(0, 4096):
            pass
        forward(signal.SIGKILL)

    signal.signal(signal.SIGINT, forward)
    signal.signal(signal.SIGTERM, forward)
    threading.Thread(target=kill_when_input_ends, daemon=True).start()
    code = kernel.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
