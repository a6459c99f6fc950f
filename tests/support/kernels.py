"""A real Jupyter client, which knows nothing of envbuild but the kernel's name."""

import os
from contextlib import contextmanager

from jupyter_client.manager import KernelManager


class Notebook:
    def __init__(self, manager):
        self.manager, self.client = manager, manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(120)

    def run(self, code, on_output=lambda: None):
        """Return what a cell has printed, or the name of its exception."""
        printed = []

        def collect(message):
            if message["msg_type"] == "stream" and message["content"]["name"] == "stdout":
                printed.append(message["content"]["text"])
                on_output()

        reply = self.client.execute_interactive(code, timeout=120, output_hook=collect, stop_on_error=False)["content"]
        return "".join(printed).strip() if reply["status"] == "ok" else reply["ename"]

    def interrupted(self, code):
        """Run a cell, and interrupt it when it first prints."""
        once = [self.manager.interrupt_kernel]
        return self.run(code, lambda: once and once.pop()())

    def restart(self, now=False):
        self.client.stop_channels()
        self.manager.restart_kernel(now=now)
        self.__init__(self.manager)


@contextmanager
def notebook(name, folder, variables=None, arguments=(), **settings):
    manager = KernelManager(kernel_name=name, shutdown_wait_time=60, **settings)
    # Where it sees pytest, ipykernel does not show what a cell's child processes print.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    manager.start_kernel(cwd=str(folder), env=inherited | (variables or {}), extra_arguments=list(arguments))
    opened = None
    try:
        yield (opened := Notebook(manager))
    finally:
        if opened:
            opened.client.stop_channels()
        if manager.has_kernel:
            manager.shutdown_kernel()
