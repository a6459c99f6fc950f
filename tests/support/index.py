"""A package index on loopback, standing in for a vendor's index or a private one."""

import base64
import hashlib
import io
import json
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
import requests
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from envbuild.network.settings import load_network
from tests.support.fatbins import library

PYTORCH = "https://download.pytorch.org"
PADDLE = "https://www.paddlepaddle.org.cn"

REAL_PACKAGES = (
    *("uv", "py-rattler", "numpy", "six", "setuptools", "wheel", "packaging", "opencv-python", "pip"),
    *("scipy", "flit-core"),
    *("onnxruntime", "coloredlogs", "humanfriendly", "flatbuffers", "protobuf", "sympy", "mpmath"),
)


def wheel(name, version, files=None, requires=(), tag="py3-none-any", built=(1980, 1, 1)):
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    members = {
        **(files or {f"{name.replace('-', '_')}.py": f"__version__ = {version!r}\n"}),
        f"{stem}.dist-info/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    record = f"{stem}.dist-info/RECORD"
    members[record] = "".join(f"{path},,\n" for path in [*members, record])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path, (*built, 0, 0, 0)), content)
    return f"{stem}-{tag}.whl", buffer.getvalue()


def source_package(folder, name, version="1.0", requires=(), before="", more=""):
    """`before` is code at the top of its setup.py, and `more` are further arguments."""
    folder.mkdir(parents=True)
    (folder / f"{name}.py").write_text("VALUE = 1\n")
    arguments = f"name={name!r}, version={version!r}, py_modules=[{name!r}], install_requires={list(requires)!r}"
    (folder / "setup.py").write_text(f"from setuptools import *\n{before}\nsetup({arguments}, {more})\n")
    return folder


def compiled_package(folder):
    """An extension whose setup.py imports torch without declaring it, as CUDA extensions do."""
    more = "ext_modules=[Extension('fast_c', ['fast.c'], define_macros=[('TORCH', f'\"{torch.__version__}\"')])]"
    source_package(folder, "fast", before="import torch", more=more)
    (folder / "fast.py").write_text("import fast_c\n")
    (folder / "fast.c").write_text("""#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast_c", TORCH, -1};
PyMODINIT_FUNC PyInit_fast_c(void) { return PyModule_Create(&module); }
""")
    return folder


def toy_torch(version, cuda="", machine="5.0 6.0 7.0 7.5 8.0 8.6 9.0", **options):
    source = Path(__file__).with_name("toy_torch.py").read_text().replace("@VERSION@", version).replace("@CUDA@", cuda)
    files = {"torch/__init__.py": source, "torch/version.py": f"cuda: Optional[str] = {cuda or None!r}\n"}
    if cuda and machine:
        files["torch/lib/libtorch_cuda.so"] = library(machine, modules=3)
    return wheel("torch", version, files, **options)


def other_bytes(archive):
    """The same zip archive with a comment, so that only its hash gives it away."""
    return archive[:-2] + b"\x01\x00!"


class Index:
    def __init__(self):
        self.files = {}
        self.requests = []
        self.login = None
        # Paths that are redirected, and where to.
        self.moved = {}
        self.publishes_hashes = False
        self.takes_ranges = False
        # The paths of the files that have been withdrawn.
        self.yanked = set()
        # By path, the day of a file's upload. A page with any such file is served as JSON, which alone has dates.
        self.uploaded = {}
        # Bytes of a file after which the connection drops.
        self.cut_after = None
        self.sent = 0
        # The paths that have been sent whole.
        self.served = []
        # By a part of a path, what happens to the next requests for it: drop, stall, garble or a status.
        self.faults = {}
        # The start of a path, and the address that the rest is passed on to.
        self.upstream = {}
        self.closed = threading.Event()
        # While it is clear, requests get no answer.
        self.answering = threading.Event()
        self.answering.set()
        index = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                index.requests.append(unquote(self.path))
                index.answering.wait(60)
                status, kind, body = index.answer(unquote(self.path), self.headers.get("Authorization"))
                fault = next((each.pop(0) for part, each in index.faults.items() if part in self.path and each), None)
                if fault:
                    self.go_wrong(fault, index.content(unquote(self.path)) if status == 302 else body)
                    return
                wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
                ranged, size = status == 200 and wanted and index.takes_ranges, len(body)
                self.send_response(206 if ranged else status)
                if ranged:
                    start, end = int(wanted[1]), min(int(wanted[2] or size), size - 1)
                    body = body[start : end + 1]
                    self.send_header("Content-Range", f"bytes {start}-{end}/{size}")
                if status == 302:
                    self.send_header("Location", index.location(self.path))
                self.send_header("Content-Type", kind)
                self.send_header("Accept-Ranges", "bytes" if index.takes_ranges else "none")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                if self.command == "GET":
                    body = body[: index.cut_after] if kind != "text/html" else body
                    index.sent += len(body)
                    index.served += [unquote(self.path)] * (status == 200 and not ranged)
                    self.wfile.write(body)

            def go_wrong(self, fault, body):
                body = b"" if isinstance(fault, int) else other_bytes(body) if fault == "garble" else body
                self.send_response(fault if isinstance(fault, int) else 200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body if fault == "garble" else body[: len(body) // 2])
                if fault == "stall":
                    index.closed.wait(60)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def url(self):
        return f"http://{f'{self.login}@' if self.login else ''}127.0.0.1:{self.server.server_port}"

    def add(self, folder, file, day=None):
        self.files[f"{folder}/{file[0]}"] = file[1]
        if day:
            self.uploaded[f"{folder}/{file[0]}"] = day

    def location(self, path):
        passed_on = (url + path.removeprefix(start) for start, url in self.upstream.items() if path.startswith(start))
        return self.moved.get(path) or next(passed_on, None)

    def content(self, path):
        return requests.get(self.location(path), timeout=60).content

    def answer(self, path, authorization):
        if self.location(path):
            return 302, "text/plain", b""
        if self.login and authorization != f"Basic {base64.b64encode(self.login.encode()).decode()}":
            return 401, "text/plain", b""
        if path in self.files:
            return 200, "application/octet-stream", self.files[path]
        folder = path.rpartition("/")[0] if path.endswith(("/", ".html")) else None
        if any(name.rpartition("/")[0] == folder for name in self.uploaded):
            return 200, "application/vnd.pypi.simple.v1+json", self.dated_page(folder)
        links = [
            f'<a href="{quote(name)}{f"#sha256={hashlib.sha256(data).hexdigest()}" * self.publishes_hashes}"'
            f"{' data-yanked' * (name in self.yanked)}>"
            f"{name.rpartition('/')[2]}</a>"
            for name, data in self.files.items()
            if name.rpartition("/")[0] == folder
        ]
        return (200 if links else 404), "text/html", "\n".join(links).encode()

    def dated_page(self, folder):
        files = [
            {
                "filename": name.rpartition("/")[2],
                "url": quote(name),
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "yanked": name in self.yanked,
                **({"upload-time": f"{self.uploaded[name]}T23:30:00Z"} if name in self.uploaded else {}),
            }
            for name, data in self.files.items()
            if name.rpartition("/")[0] == folder
        ]
        return json.dumps({"meta": {"api-version": "1.1"}, "name": folder.rpartition("/")[2], "files": files}).encode()

    def close(self):
        self.closed.set()
        self.answering.set()
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture
def index():
    served = Index()
    yield served
    served.close()


@pytest.fixture
def public(project):
    """A default index that passes on only the real packages named here, so that a made-up name finds no stranger's."""
    real = (load_network().index or PYPI_SIMPLE_ENDPOINT).rstrip("/")
    served = Index()
    served.moved = {f"/simple/{name}/": f"{real}/{name}/" for name in REAL_PACKAGES}
    project.env["PIP_INDEX_URL"] = f"{served.url}/simple"
    yield served
    served.close()


@pytest.fixture
def vendor(index, project, public):
    """The project takes torch 2.9.1, for the CPU and for CUDA 12.6, from a stand-in for PyTorch's index."""
    index.add("/whl/cpu/torch", toy_torch("2.9.1+cpu"))
    index.add("/whl/cu126/torch", toy_torch("2.9.1+cu126", "12.6"))
    project.configure(vendor_mirrors={PYTORCH: index.url, PADDLE: index.url})
    return index
