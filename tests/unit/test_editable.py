"""Which files an editable package is built from, how its wheel is matched to them, and when a folder is stale."""

import json
import os
import subprocess
import sys
import sysconfig
import zlib
from pathlib import Path

import pytest

from envbuild.backends.folders import Folder
from envbuild.locking import snapshots
from envbuild.locking.snapshots import archives_of, local_digest, local_digests, take
from envbuild.plan.editable import build_digest, sources_in
from envbuild.project.lock import Wheel
from envbuild.project.origins import parse_origin
from envbuild.project.package_files import Scripts
from envbuild.shipped.editable.__main__ import link
from tests.support.editables import KIT, pure
from tests.support.sources import write_tree
from tests.support.tools import program, sh

EDITABLE, COPIED = parse_origin("-e ."), parse_origin(".")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    return write_tree(tmp_path / "my kit 项目", KIT)


def packed(folder, origin=EDITABLE):
    return sources_in(take(origin, folder).archive).files


def key(folder, name="kit", version="1.0"):
    return build_digest(Wheel(name, version, "", "", "sources"), take(EDITABLE, folder).archive)


def test_data_outputs_and_old_builds_are_not_packed(folder, monkeypatch):
    wanted = {"README.md": "", "kit/vocabulary.gz": "", "zoo/lib/vendored.h": ""}
    unwanted = ["cat.jpg", "run.log", "kit/_C.cpython-312-x86_64-linux-gnu.so", "wandb/run/module.c", "home/cache/a.py"]
    write_tree(folder, wanted | dict.fromkeys([*unwanted, *(f"zoo/labels/{n}.txt" for n in range(3100))], ""))
    for name in ("model.ckpt", "kit/model.safetensors", "train.in", "corpus.txt"):
        with (folder / name).open("wb") as sparse:
            sparse.truncate(snapshots.MAX_BYTES + 1)
    monkeypatch.setenv("ENVBUILD_HOME", str(folder / "home"))
    assert packed(folder).keys() == KIT.keys() | wanted.keys()


@pytest.mark.parametrize(
    ("name", "rebuilds"),
    [
        *((name, False) for name in ("kit/cli.py", "kit/build.py", "other/__init__.py", "configs/base.yaml")),
        *((name, True) for name in ("kit/csrc/module.c", "kit/csrc/new.cuh", "setup.py", "MANIFEST.in")),
    ],
)
def test_what_run_calls_stale_is_what_up_builds_again(folder, name, rebuilds):
    before, noted = key(folder), Folder.installed("kit", ".", folder, True, packed(folder))
    (noted,) = Folder.read(json.loads(json.dumps([vars(noted)])))
    write_tree(folder, {name: KIT.get(name, "") + "\n\n"})
    assert (key(folder) != before, name in (noted.warning(False) or "")) == (rebuilds, rebuilds)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("setup.py", "setup(scripts=['other',\n    './tools/train.py'], packages=['kit'])"),
        ("setup.py", "setup(scripts=glob.glob('tools/*'), packages=['kit'])"),
        ("setup.cfg", "[options]\nscripts =\n    other\n    tools/train.py\npackages = kit"),
        ("pyproject.toml", "[tool.setuptools]\nscript-files = ['tools/train.py']\npackages = ['kit']"),
    ],
)
def test_a_program_that_is_copied_into_bin_goes_into_the_build(tmp_path, file, text):
    inputs = Scripts.of(write_tree(tmp_path, {file: text})).build_inputs
    assert [name for name in ("tools/train.py", "kit/cli.py", "kit") if inputs.search(name)] == ["tools/train.py"]


def test_a_pure_package_is_built_again_when_it_moves_and_not_for_c_or_a_commit(tmp_path, folder):
    root = write_tree(tmp_path / "app", pure("app"))
    before = key(root, "app", "1.1.dev1+gabc")
    assert key(write_tree(root, {"app/jit.cu": ""}), "app", "1.1.dev2+gdef") == before
    (root / "src").mkdir()
    (root / "app").rename(root / "src/app")
    assert key(root, "app", "1.1.dev1+gabc") != before


@pytest.mark.parametrize(
    ("name", "is_stale"),
    [
        *((name, True) for name in ("kit/cli.py", "kit/new.py", "kit/new.json", "kit/a/b/c.py", "configs/base.yaml")),
        *((name, False) for name in ("runs/1/model.pt", "train.log", "kit/.cli.py.swp", "ignored/a.py", "kit/_v.py")),
    ],
)
def test_a_copy_is_stale_after_a_change_to_its_sources_only(folder, name, is_stale):
    sh(program("git"), "init", "--quiet", write_tree(folder, {".gitignore": "ignored\n_v.py\n"}))
    noted = Folder.installed("kit", ".", folder, False, packed(folder, COPIED))
    os.utime(folder / "setup.py")
    write_tree(folder, {name: "changed"})
    assert (name in (noted.warning(False) or "")) == is_stale
    assert is_stale or noted.warning(False) is None


def test_an_edit_during_the_build_is_noticed(folder):
    files = packed(folder)
    write_tree(folder, {"kit/csrc/module.c": KIT["kit/csrc/module.c"].replace("first", "other")})
    assert "module.c" in Folder.installed("kit", ".", folder, True, files).warning(False)


def test_requirements_in_a_folder_count_and_an_earlier_lock_holds(folder):
    write_tree(folder, {"setup.py": "read('requirements/' + kind); read('tools/deps.txt')"})
    earlier = local_digest(COPIED, folder)
    digests = {earlier}
    for name in ("requirements/runtime.txt", "tools/deps.txt", "kit/cli.py"):
        digests.add(local_digest(EDITABLE, write_tree(folder, {name: "tqdm"})))
    assert (len(digests), earlier in local_digests(COPIED, folder)) == (3, True)
    assert archives_of([Wheel("kit", "1", "kit-1.tar.gz", earlier, "sources", origin=".")], folder)


@pytest.fixture
def linked(tmp_path):
    """Links a folder to what a wheel of it has installed, and returns a function that runs Python there."""

    def make(source, installed, left_out=""):
        folder, prefix = write_tree(tmp_path / "folder", source), tmp_path / "prefix"
        site = prefix / Path(sysconfig.get_paths()["purelib"]).relative_to(sys.prefix)
        notes = {"RECORD": "".join(f"{name},,\n" for name in installed)}
        notes["envbuild-build.json"] = json.dumps({"left_out": left_out})
        write_tree(site, installed | {f"kit-1.dist-info/{name}": text for name, text in notes.items()})
        files = {name: (len(text), zlib.crc32(text.encode())) for name, text in source.items()}
        (tmp_path / "sources.json").write_text(json.dumps(files))
        link(prefix, "kit", str(folder), None, str(tmp_path / "sources.json"))

        def run(code):
            command = [sys.executable, "-SBc", f"import site; site.addsitedir({str(site)!r})\n{code}"]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            return (done.stdout or done.stderr).splitlines()[-1]

        return folder, run

    return make


def test_a_renamed_folder_and_a_generated_init(linked):
    folder, run = linked({"lib/a.py": "A = 1"}, {"kit/a.py": "A = 1", "kit/__init__.py": "MADE = True"})
    write_tree(folder, {"lib/a.py": "A = 2", "lib/b.py": ""})
    assert run("import kit.a, kit.b; print(kit.MADE, kit.a.A)") == "True 2"


def test_a_namespace_that_setuptools_declares(linked):
    # As the line that it writes does.
    declares = (
        "import sys, importlib.util as u, importlib.machinery as m; sys.modules['ns'] = "
        "u.module_from_spec(m.PathFinder.find_spec('ns', [sys._getframe(1).f_locals['sitedir']]))"
    )
    source = {"src/ns/__init__.py": "import pkg_resources_is_gone", "src/ns/kit/__init__.py": "A = 1"}
    folder, run = linked(source, {"ns/kit/__init__.py": "A = 1", "kit-1-nspkg.pth": declares})
    write_tree(folder, {"src/ns/kit/__init__.py": "A = 2", "src/ns/new.py": ""})
    assert run("import ns.kit, ns.new; print(ns.kit.A)") == "2"


def test_a_file_that_the_build_has_rewritten_serves_until_it_is_edited(linked):
    source = {"kit/__init__.py": "#", "kit/v.py": "V = 0", "kit/old.py": "#"}
    folder, run = linked(source, source | {"kit/v.py": "V = 1"})
    assert run("import kit.v; print(kit.v.V)") == "1"
    write_tree(folder, {"kit/v.py": "V = 2"})
    (folder / "kit/old.py").unlink()
    assert run("import kit.v; print(kit.v.V)") == "2"
    assert run("import kit.old") == "ModuleNotFoundError: No module named 'kit.old'"


def test_generated_data_is_found_by_path_from_anywhere_in_the_package(linked):
    reads = "import os\nTEXT = open(os.path.join(os.path.dirname(__file__), '..', 'table.txt')).read()"
    lists = "import os\nNAMES = sorted(os.listdir(os.path.dirname(__file__)))"
    source = {"kit/__init__.py": lists, "kit/plugin.py": "#", "kit/io/__init__.py": "", "kit/io/read.py": reads}
    _, run = linked(source, source | {"kit/table.txt": "made"})
    assert run("import kit.io.read as r, kit; print(r.TEXT, 'table.txt' in kit.NAMES)") == "made True"
    assert os.name == "nt" or "plugin.py" in run("import kit; print(kit.NAMES)")


def test_an_old_library_does_not_stand_in_for_one_that_did_not_compile(linked):
    folder, run = linked({"kit/__init__.py": "#"}, {"kit/__init__.py": "#"}, left_out="kit._C")
    write_tree(folder, {f"kit/_C{sysconfig.get_config_var('EXT_SUFFIX')}": "old"})
    assert "kit._C did not compile" in run("import kit._C")
