from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from envbuild import document
from envbuild.compat.request import Wanted
from envbuild.errors import InputError
from envbuild.matrix.load import load_matrix
from envbuild.progress import Progress
from envbuild.project.edit import edited, merged
from envbuild.project.folder import Project
from envbuild.project.lock import requested
from envbuild.project.lockfile import dump_lock, read_lock
from envbuild.project.spec import Spec, read_spec
from tests.support.locks import LOCK

FULL = """\
frameworks: [paddle==2.6.2]      # 框架
python: 3.10
packages: [paddleseg==2.8.0, numpy>=1.24,<2]
conda: [ffmpeg]
apt: git
indexes: [https://pkgs.example.org/simple]
env: {OMP_NUM_THREADS: 4, FLAG: no, RATE: 1.10}
targets:
  lab: {gpu: RTX 3090, driver: 535.100}
  cloud: {gpu: [T4, A100], driver: "570.86"}
"""


def spec(text):
    return read_spec(document.parse(text, "envbuild.yaml"), load_matrix())


def test_unquoted_values_stay_as_written():
    read = spec(FULL)
    assert str(read.python) == "3.10"
    assert read.env == {"OMP_NUM_THREADS": "4", "FLAG": "no", "RATE": "1.10"}
    assert str(read.targets["lab"].driver) == "535.100"
    assert read.packages == ("paddleseg==2.8.0", "numpy>=1.24,<2")
    assert read.apt == ("git",)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("frameworks: [paddle]\npakages: [six]", 2, "unknown key 'pakages'. Did you mean 'packages'?"),
        ("framework: paddle", 1, "Did you mean 'frameworks'?"),
        ("frameworks:\n  - torch\n  - padle", 3, "Did you mean 'paddle'?"),
        ("frameworks: [paddle=2.6.2]", 1, "like paddle==2.6.2"),
        ("frameworks: [torch==2.1.0+cu118]", 1, "torch==2.1.0 --cuda 11.8"),
        ("frameworks: [paddle, paddlepaddle]", 1, "listed twice"),
        ("python: 3.10\npython: 3.11", 2, "appears twice"),
        ("python: [3.10]", 1, "single value"),
        ("\npython: three", 2, "not a version"),
        ("targets:\n  lab:\n    gpus: T4", 3, "Did you mean 'gpu'?"),
        ("targets:\n  lab: {gpu: RTX 6000}", 2, "ambiguous"),
        ("targets:\n  lab: {driver: 535.1}", 2, "needs either"),
        ("packages:\n\t- six", 2, "tab"),
        ("packages: [six\npython: 3.10\n", 2, "starts on line 1"),
        ("packages: [torch]", 1, "is a framework"),
        ("packages: ['--index-url http://x']", 1, "not a requirement"),
        ('packages: ["six\\n--pre"]', 1, "line break"),
        ("packages: ['x @ git+https://me:pw@example.org/x']", 1, "cannot hold credentials"),
        ("packages: ['git+https://example.org/x@--upload-pack=id']", 1, "no plain branch"),
        ("packages: ['git+ext::sh']", 1, "is not a git address"),
        ("packages: [/home/me/tool]", 1, "wrong on another machine"),
        ("packages: [./torch-2.9.1-cp312-cp312-linux_x86_64.whl]", 1, "is a framework"),
        ("conda: ['nvidia::cuda']", 1, "conda-forge only"),
        ("conda: [python=3.9]", 1, "chosen by envbuild"),
        ("apt: ['git; rm -rf /']", 1, "not a Debian package"),
        ("env: {A B: x}", 1, "not a variable name"),
        ('env: {A: "x\\nRUN y"}', 1, "line break"),
        ("env: {PATH: /bin}", 1, "set by envbuild"),
        ("python: 3.10\nframeworks\uff1a[paddle]", 2, "full-width colon"),
        ("python:\xa03.10\ncuda: 12", 1, "no-break"),
        ("```yaml\npython: 3.10\n```", 1, "code fence"),
        ("- paddle", 1, "key: value"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\n", 2, "merge conflict"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(text, line, cause):
    with pytest.raises(InputError) as caught:
        spec(text)
    assert caught.value.message.startswith(f"envbuild.yaml:{line}: ")
    assert cause in caught.value.message


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="nest"):
        spec("packages: " + "[" * 100_000)


@given(st.integers(0, len(FULL)), st.integers(0, 6), st.text(max_size=4))
def test_a_damaged_file_is_read_or_refused(position, removed, inserted):
    try:
        assert isinstance(spec(FULL[:position] + inserted + FULL[position + removed :]), Spec)
    except InputError as error:
        assert error.message.startswith("envbuild.yaml")


def change(text, **flags):
    old = spec(text)
    return edited(text, old, merged(old, Spec(**flags)), load_matrix(), "envbuild.yaml")


@pytest.mark.parametrize(
    ("before", "flags", "after"),
    [
        ("# 注释\nframeworks: [paddle]  # why\n", {"frameworks": (Wanted("paddle", "==2.6"),)},
         "# 注释\nframeworks: [paddle==2.6]  # why\n"),
        ("frameworks: [paddle==2.6]\n", {"frameworks": (Wanted("paddle"),)}, "frameworks: [paddle==2.6]\n"),
        ("frameworks: paddle # x\n", {"frameworks": (Wanted("torch", ">=2,<3"),)},
         'frameworks: [paddle, "torch>=2,<3"] # x\n'),
        ("packages:\n  - Six==1.0  # old\n  # next\n  - idna # i\npython: 3.9", {"packages": ("six>=1.1", "tqdm")},
         "packages:\n  - six>=1.1  # old\n  # next\n  - idna # i\n  - tqdm\npython: 3.9"),
        ("python: 3.9 # p\r\n", {"python": Version("3.10"), "cuda": Version("11.8")},
         'python: "3.10" # p\r\ncuda: "11.8"\r\n'),
        ("packages:\ncuda: 12", {"packages": ("six",), "cuda": Version("12.0")}, 'packages: [six]\ncuda: "12.0"'),
        ("sources:\n- pypi\n- vendor\n", {"sources": ("conda-forge",)}, "sources:\n- conda-forge\n"),
        ("packages: [a>=1,<2, b]", {"packages": ("a==3",)}, "packages: [a==3, b]"),
        ('{"frameworks": ["torch"]}', {"allow": ("jit",)}, '{"allow": [jit], "frameworks": ["torch"]}'),
    ],
)  # fmt: skip
def test_flags_change_only_what_they_must(before, flags, after):
    assert change(before, **flags) == after


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_file_is_saved_as_it_was_encoded(tmp_path, matrix, encoding):
    text = FULL.replace("\n", "\r\n")
    (tmp_path / "envbuild.yaml").write_bytes(text.encode(encoding))
    Project.open(tmp_path, Spec(python=Version("3.9")), matrix).save(LOCK, Progress())
    assert (tmp_path / "envbuild.yaml").read_bytes() == text.replace("3.10", '"3.9"').encode(encoding)


def test_an_edit_made_meanwhile_is_not_overwritten(tmp_path, matrix):
    (tmp_path / "envbuild.yaml").write_text("frameworks: [torch]\n")
    project = Project.open(tmp_path, Spec(packages=("six",)), matrix)
    (tmp_path / "envbuild.yaml").write_text("frameworks: [torch] # mine\n")
    with pytest.raises(InputError, match="was changed"):
        project.save(LOCK, Progress())
    assert (tmp_path / "envbuild.yaml").read_text() == "frameworks: [torch] # mine\n"


def test_the_request_in_a_lock_ignores_spelling_and_holds_no_secret():
    one = spec("packages: [b, a >= 1]\nindexes: ['https://me:secret@example.org/simple']\nenv: {TOKEN: secret}")
    assert requested(one) == requested(spec("packages: [a>=1, b]\nindexes: ['https://example.org/simple']"))
    assert "secret" not in str(requested(one))


def test_a_lock_survives_writing_and_reading():
    lock = replace(LOCK, base_images=("debian:12-slim@sha256:" + "0" * 64,))
    assert read_lock(document.parse(dump_lock(lock), "envbuild.lock")) == lock


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1\n", "version: 2\n", "'compiled' is missing"),
        ("version: 1\n", "version: 3\n", "format 3"),
        ("file: python", "file: ../python", "not a plain name"),
        ("a" * 64, "abc", "not a sha256"),
        ("[git]", "['git; id']", "not a Debian package"),
        ("environments:", "<<<<<<< HEAD\nenvironments:", "merge conflict"),
    ],
)
def test_a_bad_lock_is_refused_with_a_way_on(old, new, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_lock(document.parse(dump_lock(LOCK).replace(old, new), "envbuild.lock"))
    assert caught.value.fix
