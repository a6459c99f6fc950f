import os
import subprocess
import sys
from pathlib import Path

import pytest

from envbuild.doctor import data, reads, storage
from envbuild.doctor.types import Diagnosis
from tests.support.tools import lacking, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and /sys")


@pytest.fixture
def images(tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    for index in range(600):
        (folder / f"{index}.jpg").write_bytes(bytes(8192))
    with (folder / "shard.tar").open("wb") as file:
        file.truncate(reads.ARCHIVE_BYTES)
    return folder


@pytest.fixture
def slow(images, tmp_path):
    if not os.access("/dev/fuse", os.W_OK):
        lacking("FUSE cannot be used here")
    point = tmp_path / "slow disk"
    point.mkdir()
    server = subprocess.Popen([sys.executable, Path(__file__).parents[2] / "support/slow_disk.py", images, point])
    wait_for(lambda: server.poll() is not None or point.is_mount())
    if not point.is_mount():
        lacking("the FUSE mount failed; is libfuse2 installed?")
    yield point
    server.terminate()
    server.wait()


def test_a_slow_disk_is_told_from_a_fast_one(project, images, slow):
    before = {path: path.stat().st_mtime_ns for path in images.iterdir()}
    result = project.json("doctor --data", slow)
    assert [each["code"] for each in result["findings"] if each["code"] != "disk-wait"] == ["slow-storage"] * 2
    measured = result["measured"]
    assert (measured["storage"], measured["files"]) == ("fuse", 601)
    # It cannot be faster than its seeks, however idle the machine.
    assert max(measured["small_files"]["shuffled"], measured["archives"]["shuffled"]) < 110
    assert "slow-storage" not in str(project.json("doctor --data", images)["findings"])
    assert {path: path.stat().st_mtime_ns for path in images.iterdir()} == before


@pytest.mark.parametrize(
    ("rates", "kind", "fits", "said", "unsaid"),
    [
        ((2000, 90, 100), "spinning", False, ["will not help", "shards", "22 times", "local SSD"], ["fits in memory"]),
        ((100, 90, 600), "network", True, ["8 readers get 6.7 times", "fits in memory"], ["shards"]),
        ((100, 90, 90), "windows", True, ["WSL's own"], ["fits in memory", "SSD"]),
    ],
)
def test_the_advice_follows_from_the_figures(rates, kind, fits, said, unsaid):
    speeds = [reads.Speed(rate, rate * 1000, 1) for rate in rates]
    (finding,) = data._judge(speeds, False, kind, fits, Diagnosis())
    assert [text for text in said + unsaid if text in finding.message] == said


def test_large_samples_from_a_quick_disk_are_no_alarm():
    assert list(data._judge([reads.Speed(50, 10**9, 1)] * 3, False, "ssd", False, Diagnosis())) == []


@pytest.mark.parametrize(
    ("mount", "kind"),
    [
        ("8:1 / /my\\040data rw - ext4 /dev/sda1 rw", "spinning"),
        ("259:0 / /my\\040data rw - xfs /dev/nvme0n1 rw", "ssd"),
        ("0:40 / /my\\040data rw - btrfs /dev/nvme0n1 rw", "ssd"),
        ("254:0 / /my\\040data rw - ext4 /dev/vda rw", "unknown"),
        ("0:50 / /my\\040data rw - nfs4 files:/export rw", "network"),
        ("0:51 / /my\\040data rw - 9p D:\\134 rw,aname=drvfs;path=D:", "windows"),
    ],
)
def test_kinds_of_storage(tmp_path, mount, kind):
    for name, spins in (("sda", 1), ("nvme0n1", 0), ("vda", 1)):
        (tmp_path / f"sys/class/block/{name}/queue").mkdir(parents=True)
        (tmp_path / f"sys/class/block/{name}/queue/rotational").write_text(f"{spins}\n")
    (tmp_path / "sys/dev/block").mkdir(parents=True)
    (tmp_path / "sys/dev/block/8:1").symlink_to(tmp_path / "sys/class/block/sda/sda1")
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/mountinfo").write_text(f"1 0 0:9 / / rw - tmpfs none rw\n2 1 {mount}\n")
    assert storage.kind_of(Path("/my data/train"), tmp_path)[0] == kind


def test_a_process_in_d_state_is_named(tmp_path):
    # A parent waits uninterruptibly until the child of vfork has started its program, and this one waits on a pipe.
    os.mkfifo(tmp_path / "pipe")
    spawn = (
        "import os; os.posix_spawn('/bin/true', ['true'], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, 'pipe', 0, 0)])"
    )
    child = subprocess.Popen([sys.executable, "-c", spawn], cwd=tmp_path)
    try:
        wait_for(lambda: child.pid in dict(storage.waiting_processes()))
        diagnosis = data.diagnose_data(tmp_path)
    finally:
        (tmp_path / "pipe").write_text("")
        child.wait()
    assert child.pid in [each["pid"] for each in diagnosis.measured["waiting"]]
    assert diagnosis.verdict == "unknown"


def test_a_read_that_never_returns_is_left_behind(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert reads.time_reads(iter([(str(tmp_path / "pipe"), 0, 1)]), 0.1).reads == 0


def test_a_missing_folder(project):
    assert "does not exist" in project.error("doctor --data nowhere", code=2)["message"]
