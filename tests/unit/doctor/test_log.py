import io
import shlex
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.doctor import scan
from envbuild.doctor.report import markdown
from envbuild.doctor.signatures import load_rules
from tests.support.logs import alarms, banner, collect_env, diagnose, smi, steps

WINDOWS = "platform: Windows-10-10.0.19045-SP0\n"
STALL = WINDOWS + "PaddlePaddle: 2.0.2\n" + banner(8.6, 11.2, 10.2, 7.6) + steps("11:14:00", (0.2, 0.01))
CUDNN = (
    "PaddlePaddle: 2.4.2\n" + banner(7.5, 12.0, 11.7, 8.8) + "(External) CUDNN error(9), CUDNN_STATUS_NOT_SUPPORTED.\n"
)
HEALTHY = (
    "PaddlePaddle: 2.6.2\n" + banner(8.6, 12.2, 11.8, 8.6) + steps("11:00:09", (0.9, 0.6), (0.3, 0.01), (0.3, 0.02))
)
CRASH = WINDOWS + "ppdet.engine INFO: Epoch: [0]\nSegmentation fault\npaddlepaddle-gpu==2.1.2.post112\ntorch==1.8.1\n"

CASES = {
    "stall": (STALL, "jit", {"ptx-jit"}, "paddle==2.0.2 --cuda 11.0"),
    "stall of an unnamed release": (banner(8.6, 11.2, 10.2, 7.6) + steps("11:14:00", (0.2, 0.01)), "jit", {"ptx-jit"}, "paddle"),
    "cudnn": (CUDNN, "fails", {"cudnn-mismatch", "cudnn-error"}, "paddle==2.4.2 --cuda 11.7"),
    "crash": (CRASH, "unknown", {"known-issue", "crash"}, "paddle>=2.2.0"),
    "zeros with no error": ("PaddlePaddle: 2.5.1\n" + banner(6.1, 12.2, 11.8, 8.6), "fails", {"no-kernel-image"}, "paddle==2.5.1"),
    "starved": (HEALTHY + steps("11:01:00", *[(2.0, 1.8)] * 4), "ok", {"slow-storage"}, None),
    "a crash on a build that fits": (HEALTHY + "Segmentation fault\n", "unknown", {"crash"}, "paddle==2.6.2"),
    "torch too old": (collect_env("2.5.1+cu124", 12.4, "NVIDIA GeForce RTX 5080", 572.16), "fails", {"no-kernel-image", "ptx-jit"}, "torch"),
    "torch's driver": (collect_env("2.3.0+cu121", 12.1, "Tesla T4", "470.82.01"), "fails", {"driver-too-old"}, "torch==2.3.0 --cuda 11.8"),
    "a CPU torch": (collect_env("2.3.0+cpu", None, "NVIDIA GeForce RTX 3060", 551.23, "Microsoft Windows 11"), "fails", {"cpu-build"}, "torch==2.3.0"),
    "pip list and nvidia-smi": (smi("535.54.03", 12.2, "NVIDIA H100 PCIe") + "torch      1.12.1+cu113\n", "fails", {"no-kernel-image", "ptx-jit"}, "torch"),
    "a card in prose": ("我的显卡是RTX3090 paddlepaddle-gpu==2.3.2 CUDA Version Driver Version: 510.47", "fails", {"no-kernel-image", "ptx-jit"}, "paddle==2.3.2"),
    "torch's own warning": ("RTX 3080 with CUDA capability sm_86 is not compatible with the current PyTorch installation.", "fails", {"no-kernel-image"}, "torch"),
    "tensorflow's jit": ("TensorFlow was not built with CUDA kernel binaries compatible with compute capability 9.0. CUDA kernels will be jit-compiled from PTX", "jit", {"ptx-jit"}, "tensorflow"),
    "tensorflow on Windows": (WINDOWS + "tensorflow 2.13.0\n" + smi(536.23, 12.2, "NVIDIA GeForce RTX 3060"), "fails", {"cpu-build"}, "tensorflow==2.10.1"),
    "jax": ("jax._src.xla_bridge: An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.", "fails", {"cpu-build"}, "jax"),
    "onnxruntime": ("[W:onnxruntime:Default] Failed to create CUDAExecutionProvider. Require cuDNN 9.*", "fails", {"library-missing"}, "onnxruntime"),
    "shared memory": ("RuntimeError: DataLoader worker (pid 5) is killed by signal: Bus error.", "fails", {"small-shm"}, None),
    "healthy": (HEALTHY, "ok", set(), None),
    "Paddle's needless warning": (WINDOWS + "PaddlePaddle: 3.2.2\n" + banner(8.9, 12.6, 12.6, 9.5) + "compiled with CUDNN 9.9, but CUDNN version in your machine is 9.5", "ok", set(), None),
    "healthy torch": (collect_env("2.0.1+cu117", 11.7, "NVIDIA GeForce RTX 4090", "535.54.03"), "ok", set(), None),
    "healthy but for a download": (HEALTHY.replace("11:00:09", "11:09:00"), "ok", set(), None),
    "healthy in two time zones": (banner(8.6, 12.2, 11.8, 8.6) + steps("12:00:09", (0.2, 0.01)), "unknown", set(), None),
    "slow steps are no stall": (banner(8.6, 12.2, 11.8, 8.6) + steps("11:05:00", (30.0, 0.01)), "unknown", set(), None),
    "a harmless warning": ("which is of cuda capability 12.1. capability supported by this version of PyTorch is (8.0) - (12.0)", "unknown", set(), None),
    "TensorRT is optional": ("tensorflow/core/x.cc] Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file", "unknown", set(), None),
    "a name cut short": (smi(470.82, 11.4, "NVIDIA A10...") + "torch==1.12.1+cu113", "unknown", set(), None),
    "nothing": ("please help", "unknown", set(), None),
    "empty": ("", "unknown", set(), None),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_a_log(name):
    text, verdict, codes, fix = CASES[name]
    diagnosis = diagnose(text)
    assert (diagnosis.verdict, alarms(diagnosis)) == (verdict, codes)
    assert (diagnosis.fix and " ".join(shlex.split(diagnosis.fix)[2:])[: len(fix or "")]) == fix
    assert verdict != "unknown" or any("Paste" in f.message or "not known" in f.message for f in diagnosis.findings)


@pytest.mark.parametrize("name", ["stall", "cudnn", "zeros with no error", "torch too old", "tensorflow on Windows"])
def test_the_fix_resolves_to_an_ok_build(project, name):
    fix = diagnose(CASES[name][0]).fix
    assert project.json(fix.replace("envbuild up", "resolve"))["builds"][0]["verdict"] == "ok"


@pytest.mark.parametrize("text", [STALL, CUDNN, HEALTHY, CRASH, CASES["starved"][0]])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: f"训练报错\n{text}请帮忙".replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"训练报错{text}请帮忙".encode("gbk"),
        lambda text: text.replace("\n", " ").encode(),
        lambda text: text.replace(": ", "\x1b[0m: \x1b[1;31m").encode(),
        lambda text: b"start\n" * 2000 + text.encode("utf-16"),
    ],
)
def test_the_way_it_was_saved_makes_no_difference(text, saved):
    clean, other = diagnose(text), diagnose(saved(text))
    assert (other.verdict, alarms(other), other.fix) == (clean.verdict, alarms(clean), clean.fix)


@pytest.mark.parametrize("shift", [-scan.OVERLAP - 20, -150, -17, 0])
def test_a_line_across_two_pieces_is_read_whole(shift):
    diagnosis = diagnose("\n" * (scan.PIECE + shift) + CUDNN + "\n" * 10)
    assert diagnosis.fix == diagnose(CUDNN).fix
    assert (f"Line {scan.PIECE + shift + 4}", "CUDNN_STATUS_NOT_SUPPORTED") in diagnosis.observed


def test_memory_does_not_grow_with_the_log(monkeypatch):
    monkeypatch.setattr(scan, "PIECE", 1 << 18)
    log = io.BytesIO((steps("11:00:09", (0.3, 0.01)).strip() * 100_000).encode())
    tracemalloc.start()
    found = scan.scan(log, load_rules(), ["torch"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.step_times
    assert peak < len(log.getvalue()) / 2


@given(
    st.lists(st.sampled_from([line for text, *_ in CASES.values() for line in text.splitlines()]), max_size=5),
    st.data(),
)
def test_any_mixture_gets_an_answer(lines, data):
    text = "\n".join(line[: data.draw(st.integers(len(line) // 2, len(line) + 60))] for line in lines)
    diagnosis = diagnose(text.replace("2.", data.draw(st.sampled_from(["2.", "0.", "99999."]))))
    assert diagnosis.verdict == "ok" or diagnosis.findings


def test_the_command(project):
    shown = project.run("doctor --log -", stdin=CUDNN, code=1).stdout
    assert (
        shown.index("cuDNN 8.7 or later") < shown.index("Remedy") < shown.index("envbuild up") < shown.index("Observed")
    )
    assert project.json("doctor --log -", stdin=HEALTHY)["verdict"] == "ok"
    named = project.json("doctor --log - --gpu 1080 --driver 535.104", stdin="paddlepaddle-gpu==2.5.1", code=1)
    assert named["findings"][0]["code"] == "no-kernel-image"
    assert project.error("doctor --log nowhere", code=2)["code"] == "unreadable-file"


def test_a_report_names_nobody(monkeypatch):
    monkeypatch.setenv("LOGNAME", "someone")
    diagnosis = diagnose(CUDNN)
    for text in (
        "/home/other/env/bin/python",
        r"C:\Users\Two Words\env",
        "/data/someone/x",
        "https://me:pw@example.org",
    ):
        diagnosis.observe("Path", text)
    report = markdown(diagnosis)
    assert [word for word in ("other/", "Words", "someone", "pw") if word in report] == []
    assert "~/env/bin/python" in report
    assert "`cudnn-mismatch`" in report
