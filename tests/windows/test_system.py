"""Where Windows is unlike Linux: the length of paths, the children of a process, and certificates."""

import shutil
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.index import wheel
from tests.support.tools import program, sh
from tests.windows.projects import UP
from tests.windows.wine import SCRIPTS

DEEP = "deep/" + "/".join(["a_folder_with_a_long_name"] * 7)
LONG_PATHS = ["reg", "add", r"HKLM\SYSTEM\CurrentControlSet\Control\FileSystem", "/f", "/v", "LongPathsEnabled"]

# A probe starts a worker, and then ends or hangs. The worker keeps a file open, which cannot be deleted while it lives.
WORKERS = """
import os, sys, threading
from envbuild.shipped import process

worker = "import time; file = open('held', 'w'); print(flush=True); time.sleep(600)"
probe = f'''
import subprocess, sys, time
subprocess.Popen([sys.executable, "-c", {worker!r}], stdout=subprocess.PIPE).stdout.readline()
print("started", flush=True)
time.sleep(int(sys.argv[1]))
'''
started = threading.Event()
with process.Child([sys._base_executable, "-c", probe, sys.argv[1]], on_line=lambda _: started.set()) as child:
    started.wait()
    if sys.argv[1] == "0":
        child.wait()
os.remove("held")
"""


@pytest.mark.parametrize("seconds", [0, 600], ids=["ends", "is stopped"])
def test_no_worker_outlives_its_probe(project, seconds):
    project.write(WORKERS, "workers.py")
    project.windows(rf"{SCRIPTS}\python.exe", "workers.py", str(seconds))
    assert not (project.root / "held").exists()


@pytest.mark.long
def test_paths_over_the_limit_are_built_restored_and_removed_and_code_there_is_named(project, public):
    files = {"deep/__init__.py": "", f"{DEEP}/module.py": "", f"{DEEP}/header.h": "int x;"}
    public.add("/simple/deep", wheel("deep", "1.0", files))
    project.env["UV_DEFAULT_INDEX"] = project.env["PIP_INDEX_URL"]
    shutil.copytree(Path(__file__).with_name("path_limit"), project.root / "limit")
    project.env["PYTHONPATH"] = project.wine.on_windows(project.root / "limit")
    build = f"{UP} onnxruntime --with deep --no-smoke"

    project.windows(*LONG_PATHS, "/t", "REG_DWORD", "/d", "0")
    (finding,) = project.json(build)["findings"]
    assert (finding["code"], finding["severity"]) == ("path-too-long", "warning")
    assert "module.py" in finding["message"]
    assert "header.h" not in finding["message"]

    folder = project.prefixes()[0] / "Lib/site-packages" / DEEP
    (folder / "module.py").write_text("edited")
    (folder / "weights.bin").write_text("mine")
    project.windows(*LONG_PATHS, "/t", "REG_DWORD", "/d", "1")
    result = project.json(build)
    assert (result["restored"], result["findings"]) == (["deep"], [])
    assert [(folder / name).read_text() for name in ("module.py", "weights.bin")] == ["", "mine"]

    assert project.json("prune --dry-run")["bytes"] > 0
    assert project.json("down")["kept"] == []
    assert project.prefixes() == []
    assert list(project.home.glob("projects/trash/*")) == []


def test_the_error_for_a_channels_own_certificate_names_the_windows_store(project):
    key, certificate = project.root / "key.pem", project.root / "ca.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    sh(program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa", "-keyout", key, "-out", certificate, *subject)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.env["CONDA_CHANNEL_ALIAS"] = f"https://127.0.0.1:{server.server_port}"
        project.env["SSL_CERT_FILE"] = project.wine.on_windows(certificate)
        project.env["ENVBUILD_HOME"] = project.wine.on_windows(project.root / "home")
        error = project.error("lock onnxruntime --cpu --backend conda", code=3)
        server.shutdown()
    assert error["code"] == "network"
    assert "certutil -user -addstore Root" in error["fix"]
