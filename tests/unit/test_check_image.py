"""`check --image` on images in a real registry, laid out as real ones are."""

import json
import socket
import threading
import uuid
from contextlib import suppress

import pytest

from envbuild import api
from envbuild.host.types import Host
from envbuild.inventory.scan import scan_tree
from envbuild.inventory.stored import dump_inventory
from envbuild.oci.types import digest_of
from envbuild.project import labels
from tests.support.fatbins import elf, library
from tests.support.images import SITE, HardLink, Symlink, debian, layer, package, push, push_index, torch
from tests.support.tools import running_registry, shared_library

G3 = {"gpu": "3090", "driver": "550.90", "arch": "x86_64"}
OLD = "6.0 7.0"
VENV = "opt/venv/lib/python3.11/site-packages"
CONDA = "opt/conda/envs/train/lib/python3.12/site-packages"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as found:
        yield found


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch, matrix):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def image(address):
    def make(*layers, **options):
        name = f"{address}/team/train:{uuid.uuid4().hex}"
        push(name, *layers, **options)
        return name

    return make


def outcome(image, **flags):
    result = api.check(image=image, **G3 | flags)
    return result.verdict, *sorted({each.code for each in result.findings if each.severity == "error"})


def said(image, **flags):
    return " ".join(each.message for each in api.check(image=image, **G3 | flags).findings)


def venv(system=False, program=Symlink("/usr/bin/python3")):  # noqa: B008
    config = f"home = /usr/bin\ninclude-system-site-packages = {str(system).lower()}\n"
    return {"opt/venv/pyvenv.cfg": config, "opt/venv/bin/python": program, f"{VENV}/": ""}


def conda(prefix):
    files = {"conda-meta/": "", "bin/python3.12": elf({}), "bin/python": Symlink("python3.12")}
    return {f"{prefix}/{name}": each for name, each in (files | {"lib/python3.12/os.py": ""}).items()}


@pytest.mark.parametrize("packed", ["", "+gzip", "+zstd"])
def test_pips_torch_in_debians_python(image, packed, home):
    name = image(debian(), b"", torch(), packed=packed)
    result = api.check(image=name, **G3).to_json()
    assert (result["verdict"], result["python"], result["interpreter"]) == ("ok", "3.11", "/usr/bin/python3")
    assert [(each["version"], each["cuda"], each["source"]) for each in result["builds"]] == [("2.5.1", "12.4", None)]
    assert outcome(name, gpu="5090", driver="580.65") == ("fails", "no-kernel-image")
    assert outcome(name, driver="470.82") == ("fails", "driver-too-old")
    assert "pip install" in api.check(image=name, **G3 | {"driver": "470.82"}).remedy
    assert [each.suffix for each in (home / "cache/images").iterdir()] == [".scan"]


def test_whiteouts(image):
    old, new = torch("2.4.0", "12.1", OLD, more={"torch/lib/libold.so": library(OLD, modules=9)}), torch()
    removed = {f"{SITE}/.wh.torch": "", f"{SITE}/.wh.torch-2.4.0.dist-info": ""}
    assert outcome(image(debian(), old)) == ("fails", "no-kernel-image")
    assert outcome(image(debian(), old, removed)) == ("unknown",)
    assert outcome(image(debian(), old, removed, new)) == ("ok",)
    # They hide only what is in lower layers, wherever they stand in their own.
    opaque = {f"{SITE}/.wh..wh..opq": ""}
    for top in (opaque | new, new | opaque, new | removed):
        result = api.check(image=image(debian(), old, top), **G3)
        assert (result.verdict, [each.message[:15] for each in result.findings]) == ("ok", ["Nothing was run"])
    lost = {f"{SITE}/torch/lib/.wh.libc10.so": ""}
    with_more = torch(more={"torch/lib/libc10.so": library()})
    assert outcome(image(debian(), with_more, lost)) == ("fails", "library-missing")


def test_links_across_layers(image):
    main, code = f"{SITE}/torch/lib/libtorch_cuda.so", library("8.6")
    rest = {name: content for name, content in torch().items() if name != main}
    assert outcome(image(debian(), {"store/1f": code}, rest | {main: HardLink("store/1f")}, {".wh.store": ""})) == (
        "ok",
    )
    assert outcome(image(debian(), {"store/1f": code}, rest | {main: Symlink("/store/1f")})) == ("ok",)
    assert "library-missing" in outcome(image(debian(), rest | {main: Symlink("/store/1f")}))
    # A hard link keeps the bytes that its first name had then.
    later = {"store/1f": library(OLD)}
    assert outcome(image(debian(), {"store/1f": code}, rest | {main: HardLink("store/1f")}, later)) == ("ok",)
    assert outcome(image(debian(), torch(site="data/site") | {SITE: Symlink("../../../../data/site")})) == ("ok",)
    record = f"{SITE}/torch-2.5.1.dist-info/RECORD"
    assert "could not be read" in said(image(debian(), {"2e": "text"} | torch() | {record: HardLink("2e")}))


@pytest.mark.parametrize(
    ("files", "settings", "verdict"),
    [
        (venv() | torch(site=VENV), {"env": {"PATH": "/opt/venv/bin:/usr/bin"}}, "ok"),
        (venv(program=elf({})) | torch(site=VENV), {"env": {"PATH": "/opt/venv/bin"}}, "ok"),
        (venv() | torch(site=VENV), {}, "fails"),
        (venv() | torch(site=VENV), {"Cmd": ["/opt/venv/bin/python", "train.py"]}, "ok"),
        (venv() | torch(site=VENV), {"Cmd": ["sh", "-c", ". /opt/venv/bin/activate && python a.py"]}, "ok"),
        (venv(system=True), {"env": {"PATH": "/opt/venv/bin"}}, "fails"),
        (conda("opt/conda/envs/train") | torch(site=CONDA), {"env": {"PATH": "/opt/conda/envs/train/bin"}}, "ok"),
        (conda("opt/conda/envs/train") | torch(site=CONDA), {"Entrypoint": ["conda", "run", "-n", "train"]}, "ok"),
        (torch(site="root/.local/lib/python3.11/site-packages"), {}, "ok"),
        (torch(site="root/.local/lib/python3.11/site-packages"), {"User": "me"}, "fails"),
        (torch(site="root/.local/lib/python3.11/site-packages"), {"env": {"PYTHONNOUSERSITE": "1"}}, "fails"),
        (torch(site="home/me/.local/lib/python3.11/site-packages"), {"User": "1000:1000"}, "ok"),
        (torch(site="app/deps"), {"env": {"PYTHONPATH": "deps"}, "WorkingDir": "/app"}, "ok"),
        (torch(site="usr/lib/python3.11/site-packages"), {}, "fails"),
    ],
)
def test_the_torch_that_would_be_imported_is_judged(image, files, settings, verdict):
    """The system's own has no code for the card, and the other one has."""
    assert outcome(image(debian(), torch("2.4.0", "12.1", OLD), files, **settings))[0] == verdict


def test_a_framework_that_the_usual_python_lacks_is_not_ok_until_its_own_is_named(image):
    name = image(conda("opt/conda"), conda("opt/conda/envs/train") | torch(site=CONDA), env={"PATH": "/opt/conda/bin"})
    assert outcome(name) == ("unknown",)
    assert "/opt/conda/bin/python has no framework, so /opt/conda/envs/train/bin/python is judged" in said(name)
    assert (
        outcome(name, env="/opt/conda/envs/train") == outcome(name, env="/opt/conda/envs/train/bin/python") == ("ok",)
    )
    with pytest.raises(api.InputError, match="no Python 3 at /opt/none"):
        outcome(name, env="/opt/none")
    shim = image(debian(), torch(), {"shims/python": "#!/bin/sh\n"}, env={"PATH": "/shims"})
    assert "What /shims/python starts cannot be told" in said(shim)
    assert outcome(image(debian(), torch(site="src"), {f"{SITE}/easy-install.pth": "import os\n/src\n"})) == ("ok",)


def test_images_with_nothing_to_run(image):
    assert (outcome(image({"app": elf({})})), outcome(image(debian()))) == (("unknown",), ("unknown",))
    copied = image(venv(program=Symlink("/usr/local/bin/python")) | torch(site=VENV), env={"PATH": "/opt/venv/bin"})
    assert outcome(copied) == ("unknown",)
    assert "/opt/venv/bin/python is a link to a Python that the image does not have" in said(copied)


def test_the_images_c_library_and_python(image):
    assert outcome(image(debian(glibc="2.27"), torch(glibc="2.28"))) == ("fails", "glibc-too-old")
    assert outcome(image(debian(), torch(glibc="2.28")), glibc="2.17") == ("ok",)
    alpine = debian() | {"usr/bin/python3.11": elf({}, needed=["libc.musl-x86_64.so.1"])}
    assert outcome(image(alpine, torch(glibc="2.17"))) == ("fails", "wrong-platform")
    for_310 = torch(more={"torch/_C.cpython-310-x86_64-linux-gnu.so": library()})
    assert outcome(image(debian(), for_310)) == ("fails", "python-mismatch")


def test_cuda_and_cudnn_from_the_system(image):
    provider = library("7.0 8.0 8.6", needed=["libcublas.so.12", "libcudnn.so.9"])
    ort = package("onnxruntime-gpu", "1.20.2", {"onnxruntime/capi/libonnxruntime_providers_cuda.so": provider})

    def toolkit(folder, cudnn="9.5.1"):
        names = ("libcublas.so.12", "libcudart.so.12", "libcufft.so.11", f"libcudnn.so.{cudnn}")
        return {f"{folder}/{name}": library() for name in names} | {f"{folder}/libcudnn.so.9": Symlink(names[-1])}

    folder = "usr/local/cuda-12.4/targets/x86_64-linux/lib"
    listed = {"etc/ld.so.conf.d/cuda.conf": f"# CUDA\n/{folder}\n"}
    assert outcome(image(debian(), ort, toolkit(folder))) == ("fails", "library-missing")
    assert outcome(image(debian(), ort, toolkit(folder), listed)) == ("ok",)
    assert outcome(image(debian(), ort, toolkit(folder), env={"LD_LIBRARY_PATH": f"/{folder}"})) == ("ok",)
    # The cache lists what a later layer has removed.
    cache = {"etc/ld.so.cache": "".join(f"/{name}\0" for name in toolkit(folder))}
    assert outcome(image(debian(), ort, toolkit(folder), cache)) == ("ok",)
    assert "fails" in outcome(image(debian(), ort, toolkit(folder), cache, {"usr/local/.wh.cuda-12.4": ""}))
    # NVIDIA's wheels are not on the loader's path.
    wheels = package("nvidia-cudnn-cu12", "9.5.1.17", toolkit("nvidia/lib"))
    assert outcome(image(debian(), ort, wheels)) == ("fails", "library-missing")
    newer = image(debian(), ort, toolkit(folder, "9.12.0"), listed)
    assert outcome(newer, gpu="V100") == ("fails", "cudnn-mismatch")
    unnamed = toolkit(folder) | {f"{folder}/libcudnn.so.9": library(glibc="2.17")}
    assert outcome(image(debian(), ort, unnamed, listed)) == ("unknown",)


def test_a_toolkit_on_the_library_path_that_shadows_the_wheels(image, tmp_path):
    link = "libnvJitLink.so.12"
    new, old = (
        shared_library(tmp_path / name / link, f"void {name}() {{}}").read_bytes()
        for name in ("link_12_4", "link_12_1")
    )
    user = shared_library(tmp_path / "libcusparse.so.12", "void link_12_4(); void f() { link_12_4(); }", needs=link)
    layers = (
        debian() | torch(needed=["libcusparse.so.12"]) | {f"usr/local/cuda/lib64/{link}": old},
        package(
            "nvidia-cusparse-cu12", "12.3", {f"nvidia/lib/{user.name}": user.read_bytes(), f"nvidia/lib/{link}": new}
        ),
    )
    if new[18:20] != b"\x3e\0":
        pytest.skip("the compiler here is not for x86-64")
    assert outcome(image(*layers, env={"LD_LIBRARY_PATH": f"/{SITE}/nvidia/lib"})) == ("ok",)
    shadowed = image(*layers, env={"LD_LIBRARY_PATH": f"/usr/local/cuda/lib64:/{SITE}/nvidia/lib"})
    assert outcome(shadowed) == ("fails", "library-shadowed")
    assert f"/usr/local/cuda/lib64/{link} would be loaded in place of the environment's /{SITE}/" in said(shadowed)


def test_driver_libraries_in_the_image(image):
    compat = {"usr/local/cuda/compat/libcuda.so.580.65.06": library()}
    compat["usr/local/cuda/compat/libcuda.so.1"] = Symlink("libcuda.so.580.65.06")
    for_13 = torch("2.9.1+cu130", "13.0", "8.0 8.6")
    assert outcome(image(debian(), for_13), gpu="A100") == ("fails", "driver-too-old")
    carrying = image(debian(), for_13, compat)
    assert (outcome(carrying, gpu="A100"), outcome(carrying)) == (("unknown",), ("fails", "driver-too-old"))
    assert outcome(carrying, driver="580.65.06") == ("ok",)
    assert outcome(image(debian(), torch(), compat, env={"LD_LIBRARY_PATH": "/usr/local/cuda/compat"})) == ("unknown",)
    stub = image(debian(), torch(), {"cuda/stubs/libcuda.so.1": library()}, env={"LD_LIBRARY_PATH": "/cuda/stubs"})
    assert outcome(stub) == ("fails", "library-shadowed")


LISTED = "cuda>=12.6 brand=tesla,driver>=535,driver<536 brand=nvidia,driver>=535,driver<536 brand=tesla,driver>=550"


@pytest.mark.parametrize(
    ("env", "gpu", "driver", "expected"),
    [
        ({"NVIDIA_REQUIRE_CUDA": LISTED}, "3090", "560.28.03", "ok"),
        ({"NVIDIA_REQUIRE_CUDA": LISTED}, "3090", "535.104", "fails"),
        ({"NVIDIA_REQUIRE_CUDA": LISTED}, "A100", "535.104", "ok"),
        ({"NVIDIA_REQUIRE_CUDA": LISTED}, "A100", "535", "ok"),
        ({"NVIDIA_REQUIRE_CUDA": LISTED}, "A100", "545.23.06", "fails"),
        ({"NVIDIA_REQUIRE_CUDA": LISTED}, "A100", "550.90", "unknown"),
        ({"NVIDIA_REQUIRE_CUDA": LISTED}, "8.6", "535.104", "unknown"),
        ({"NVIDIA_REQUIRE_CUDA": LISTED, "NVIDIA_DISABLE_REQUIRE": "1"}, "3090", "535.104", "ok"),
        ({"NVIDIA_REQUIRE_CUDA": LISTED, "NVIDIA_DISABLE_REQUIRE": "yes"}, "3090", "535.104", "fails"),
        ({"NVIDIA_REQUIRE_CUDA": "CUDA=12.4.0,Brand!=GRID"}, "3090", "550.90", "ok"),
        ({"NVIDIA_REQUIRE_CUDA": "cuda>=12.10"}, "3090", "575.57", "fails"),
        ({"NVIDIA_REQUIRE_CUDA": "cuda==12.4"}, "3090", "550.90", "fails"),
        ({"NVIDIA_REQUIRE_CUDA": "cuda>=9.0 nonsense"}, "3090", "550.90", "ok"),
        ({"NVIDIA_REQUIRE_CUDA": "", "NVIDIA_REQUIRE_JETPACK": "csv-mounts=all"}, "3090", "550.90", "ok"),
        ({"NVIDIA_REQUIRE_ARCH": "arch>=8.9"}, "3090", "550.90", "fails"),
        ({"CUDA_VERSION": "12.6.3"}, "3090", "550.90", "fails"),
        ({"CUDA_VERSION": "12.6.3", "NVIDIA_REQUIRE_CUDA": "cuda>=9.0"}, "3090", "550.90", "ok"),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, "3090", "550.90", "unknown"),
        ({"NVIDIA_DRIVER_CAPABILITIES": "utility"}, "3090", "550.90", "unknown"),
    ],
)
def test_what_nvidias_toolkit_demands(image, env, gpu, driver, expected):
    assert outcome(image(debian() | torch(), env=env), gpu=gpu, driver=driver)[0] == expected


def test_labels_count_only_for_the_layers_and_the_python_that_they_describe(image, tmp_path, matrix):
    site = "opt/env/lib/python3.12/site-packages"
    files = conda("opt/env") | torch(site=site) | package("faiss", "1.0", {"faiss/_faiss.so": library(OLD)}, site)
    for name, content in files.items():
        if name.startswith(site):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    build = {"framework": "torch", "version": "2.5.1", "cuda": "12.4", "cudnn": "9.1.0.70", "source": "pypi"}
    own = {
        labels.BUILDS: json.dumps([build]),
        "envbuild.python": "3.12",
        "envbuild.platform": "linux-64",
        "envbuild.hosts": json.dumps({"lab": Host("linux", "x86_64").to_json()}),
        labels.ACCEPT: "faiss",
        labels.INVENTORY: dump_inventory(scan_tree(tmp_path / "opt/env", matrix)),
        labels.LAYERS_DIGEST: labels.layers_digest([digest_of(layer(files))]),
    }

    def derived(*layers, **env):
        result = api.check(image=image(files, *layers, env={"PATH": "/opt/env/bin"} | env, Labels=own), **G3)
        return result.verdict, "files" if result.interpreter else "labels"

    assert derived() == ("ok", "labels")
    assert derived(NVIDIA_REQUIRE_CUDA="cuda>=13") == ("fails", "labels")
    assert derived(PYTHONPATH="/app") == derived({"app/train.py": ""}) == ("ok", "files")
    # With another framework, what was accepted beside the first no longer is.
    assert derived({f"{site}/.wh.torch-2.5.1.dist-info": ""} | torch("2.6.0", site=site)) == ("fails", "files")
    assert derived({f"{site}/.wh..wh..opq": ""}) == ("unknown", "files")


def test_each_target_gets_the_image_of_its_processor(address, tmp_path):
    name = f"{address}/team/both"
    parts = {
        "unknown/unknown": push(f"{name}:attestation", b"{}", architecture="unknown"),
        "linux/arm64": push(
            f"{name}:arm", debian("aarch64"), torch(machine="9.0", arch="aarch64"), architecture="arm64"
        ),
        "linux/amd64": push(f"{name}:x86", debian(), torch(machine="8.0")),
    }
    push_index(f"{name}:all", parts)
    push_index(f"{name}:one", {key: parts[key] for key in ("unknown/unknown", "linux/amd64")})
    cards = {"grace": "GH200", "a": "A100, arch: x86_64", "h": "H100, arch: x86_64"}
    targets = "".join(f"  {key}: {{gpu: {card}, driver: 550.90}}\n" for key, card in cards.items())
    (tmp_path / "envbuild.yaml").write_text(f"frameworks: [torch]\ntargets:\n{targets}")

    def table(tag, **flags):
        return api.check(image=f"{name}:{tag}", **flags).to_json()["targets"]

    assert table("all") == {"a": "ok", "grace": "ok", "h": "fails"}
    assert table("one") == table("x86") == {"a": "ok", "grace": "fails", "h": "fails"}
    assert table("all", driver="470.82")["a"] == "fails"
    assert outcome(f"{name}:arm") == ("fails", "wrong-platform")


def test_no_path_in_a_layer_leads_out_of_the_scratch_folder(image, tmp_path, home):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "libmine.so").write_bytes(library(OLD, modules=50))
    up = "../" * 40 + str(outside)[1:]
    record = f"{SITE}/torch-2.5.1.dist-info/RECORD"
    rows = (f"{outside}/libmine.so", f"{up}/libmine.so", "torch/door/libmine.so", "a\0b.so")
    hostile = {
        f"{up}/liba.so": library(),
        f"{outside}/libb.so": library(),
        f"{SITE}/torch/door": Symlink(str(outside)),
        f"{SITE}/torch/door/libc.so": library(),
        f"{SITE}/torch/hard.so": HardLink(f"{outside}/libmine.so"),
        f"{up}/.wh.libmine.so": "",
        f"{SITE}/loop.so": Symlink("loop.so"),
        record: torch()[record] + "".join(f"{row},,\n" for row in rows[:2] + rows[3:]),
    }
    result = api.check(image=image(debian(), torch(), hostile), **G3)
    assert {each.code for each in result.findings} == {"unknown", "not-judged"}
    assert str(home) not in str(result.to_json())
    assert [each.name for each in outside.iterdir()] == ["libmine.so"]


@pytest.mark.parametrize(
    "broken",
    [
        b"not a tar archive" * 100,
        layer(torch())[:1800],
        layer({"a": ""})[:512] + b"x" * 1024,
        layer({"a/" * 300 + "b": ""}),
        layer({"a" * 300: ""}),
        layer({"a": Symlink("a"), "a/b": ""}),
    ],
    ids=["text", "cut", "header", "deep", "long", "loop"],
)
def test_a_layer_that_is_not_whole_is_no_verdict(image, broken, home):
    with pytest.raises(api.InputError, match=r"Layer 3 of .* cannot be unpacked"):
        outcome(image(debian(), torch(), broken))
    assert list((home / "cache/images").iterdir()) == []


def test_a_connection_that_drops(image, address, monkeypatch):
    """A relay cuts each connection after so many bytes. A download goes on from there, if it may be tried again."""
    name = image(debian(), {"data": bytes(4_000_000)} | torch(), packed="")

    def pump(source, sink, most):
        with suppress(OSError):
            while most > 0 and (data := source.recv(min(most, 65536))):
                sink.sendall(data)
                most -= len(data)
            sink.shutdown(socket.SHUT_RDWR)
        sink.close()

    def relay(server):
        with suppress(OSError):
            while client := server.accept()[0]:
                registry = socket.create_connection(("127.0.0.1", int(address.partition(":")[2])))
                for ends in ((client, registry, 1 << 30), (registry, client, most[0])):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        most = [50_000]
        threading.Thread(target=relay, args=[server], daemon=True).start()
        relayed = name.replace(address, f"127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(api.OutsideError):
            outcome(relayed)
        most[0] = 3_000_000
        assert outcome(relayed) == ("ok",)


def test_a_framework_that_may_not_import_is_not_ok(image):
    requires = "Requires-Dist: Typing_Extensions>=4\nRequires-Dist: rich; extra == 'x'\n\nRequires-Dist: prose\n"
    whole = torch(more={"torch-2.5.1.dist-info/METADATA": requires})
    needed = package("typing-extensions", "4.1", {"typing_extensions.py": ""})
    assert outcome(image(debian(), whole, needed)) == ("ok",)
    for name, words in (
        (image(debian(), whole), "torch requires typing-extensions, which"),
        (image(debian(), whole, needed, Cmd=["python", "a.py"]), "python is not found"),
    ):
        assert (outcome(name), words in said(name)) == (("unknown",), True)
