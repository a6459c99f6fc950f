"""`ok` is never said beside an error, and sound logs keep theirs."""

import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envbuild.doctor import scan
from envbuild.doctor.report import markdown
from tests.support.logs import alarms, banner, collect_env, diagnose, pip_list, smi, steps
from tests.support.reports import BROKEN, OWN, RTX_3090

HEALTHY = [
    "PaddlePaddle: 2.6.2\n" + banner(8.6, 12.2, 11.8, 8.6) + steps("11:00:09", (0.3, 0.01), (0.3, 0.02)),
    collect_env("2.4.0+cu121", 12.1, "NVIDIA GeForce RTX 3090", "550.54.14") + "Is CUDA available: True\n",
    RTX_3090 + pip_list("numpy 1.26.4", "torch 2.4.0", "torchvision 0.19.0"),
    smi("550.54.14", 12.4, "Tesla T4") + pip_list("tensorflow 2.17.0"),
]
ERRORS = [
    "Traceback (most recent call last):",
    "Exception: it went wrong",
    "RuntimeError: 3 ranks disagree",
    "AssertionError",
    "KeyError: 0",
    "StopIteration",
    "subprocess.TimeoutExpired: Command 'x' timed out",
    "pkg_resources.DistributionNotFound: The 'x' distribution was not found",
    "[rank0]: torch.distributed.DistBackendError: x",
    'a.cu(12): error: identifier "x" is undefined',
    "a.cpp(3): error C2065: 'x': undeclared identifier",
    "collect2: error: ld returned 1 exit status",
    "nvcc fatal   : Unknown option",
    "a.o: undefined reference to `x'",
    "FAILED: a.o",
    "ERROR: something",
    "2024-01-01 10:00:00,000 - app - ERROR - it went wrong",
    "E0628 11:31:02.763801  2596 a.cc:98] it went wrong",
    "2024-01-01 10:00:00.000000: F tensorflow/a.cc:1] Check failed: x",
    "2024 [E:onnxruntime:Default, a.cc:1 Run] it went wrong",
    "python: error while loading shared libraries: x",
    "\tlibx.so.1 => not found",
    "failed call to cuInit: CUDA_ERROR_NO_DEVICE",
    "CUDA initialization: something new",
    "cuBLAS said CUBLAS_STATUS_LICENSE_ERROR",
    "Is CUDA available: False",
    "CUDA available: False",
    ">>> torch.cuda.is_available()\nFalse",
    "Killed",
    "Aborted (core dumped)",
    "Process finished with exit code 137",
    "bash: nvcc: command not found",
    "导入模块失败",
    '$ python -c "import torch; print(torch.__version__, torch.cuda.is_available())"\n2.4.0+cu121 False',
    ">>> tf.config.list_physical_devices('GPU')\n[]",
    "The specified device (GPU) is not available! Switching to CPU instead.",
    "GPU available: False, used: False",
    "double free or corruption (!prev)",
    "进程已结束,退出代码-1073740791 (0xC0000409)",
    "      Reason:       OOMKilled",
    "srun: Job step aborted",
    '  File "train.py", line 10, in <module>',
    "iter 30 loss: nan",
    "It hangs at the first step.",
    "使用gpu识别率为0",
]
NOISE = [
    "epoch 3 val error: 12.5% top-5 error: 0.031",
    "Test Error: \n Accuracy: 71.2%",
    "mean_error: nan, on_error: None, errors: 0, failed: 0",
    "    except ImportError:\n    except (OSError, ValueError) as error:",
    "log_level='ERROR' TF_CPP_MIN_LOG_LEVEL=ERROR",
    "Process finished with exit code 0",
    "错误率: 0.03, 没有错误",
    "torch.backends.mps.is_available(): False",
    "# This is to avoid CUDA out of memory",
    "fatal: not a git repository (or any of the parent directories): .git",
    "FutureWarning: x is deprecated, and will raise an error in a later version",
    "2024-01-01 09:29:18.697209: E external/local_xla/xla/stream_executor/cuda/cuda_dnn.cc:9342] Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN when one has already been registered",
    "E0000 00:00:1737659286.484845  763412 cuda_blas.cc:1418] Unable to register cuBLAS factory: Attempting to register factory",
    "NCCL INFO NET/Plugin : dlerror=libnccl-net.so: cannot open shared object file: No such file or directory",
]


@pytest.mark.parametrize("log", HEALTHY)
def test_a_sound_log_is_ok_with_all_its_noise(log):
    diagnosis = diagnose(log + "\n".join(NOISE))
    assert (diagnosis.verdict, diagnosis.fix, diagnosis.remedy) == ("ok", None, None)


@pytest.mark.parametrize("line", ERRORS)
def test_an_error_is_quoted(line):
    diagnosis = diagnose(f"{HEALTHY[0]}{line}\n")
    quoted = [value for what, value in diagnosis.observed if what.startswith("Line")]
    assert diagnosis.verdict != "ok"
    assert any(value in " ".join(line.split()) for value in quoted)
    assert diagnosis.remedy


words = st.text(string.ascii_letters, min_size=1, max_size=12)
exceptions = st.builds("{}Error: {} {}".format, words.map(str.title), words, words)


@settings(max_examples=60)
@given(
    st.sampled_from(HEALTHY),
    st.sampled_from(ERRORS) | exceptions,
    st.lists(st.sampled_from(NOISE), max_size=3),
    st.data(),
)
def test_a_healthy_log_with_an_error_line_is_never_ok(log, error, noise, data):
    lines = [*log.splitlines(), *noise]
    lines.insert(data.draw(st.integers(0, len(lines))), error)
    assert diagnose(data.draw(st.sampled_from(["\n", "\r\n"])).join(lines)).verdict != "ok"


@settings(max_examples=60)
@given(
    st.sampled_from([text for text, *_ in (*BROKEN.values(), *OWN.values())] + ERRORS),
    st.sampled_from(HEALTHY[2:]),
    st.booleans(),
)
def test_a_broken_log_with_a_package_list_and_nvidia_smi_is_never_ok(text, versions, is_first):
    is_only_versions = not diagnose(text).observed[-1][0].startswith("Line")
    verdict = diagnose(f"{versions}\n{text}" if is_first else f"{text}\n{versions}").verdict
    assert verdict != "ok" or is_only_versions


@pytest.mark.parametrize(
    "line", ["Using device: cpu", "UserWarning: CUDA is not available. Disabling", "[CpuDevice(id=0)]"]
)
def test_a_program_on_the_cpu_is_trouble_only_beside_a_gpu(line):
    assert "no-gpu" in alarms(diagnose(f"{HEALTHY[2]}{line}"))
    assert alarms(diagnose(f"torch==2.4.0+cpu\n{line}")) == set()


@pytest.mark.parametrize(
    "rows, verdict",
    [
        (("torch 2.5.1+cu124", "nvidia-cudnn-cu12 9.1.0.70", "nvidia-nvjitlink-cu12 12.4.127"), "ok"),
        (("torch 2.5.1+cu124", "nvidia-cudnn-cu12 8.9.2.26"), "unknown"),
        (("torch 2.5.1+cu124", "nvidia-nvjitlink-cu12 12.1.105"), "unknown"),
        (("jaxlib 0.6.1", "jax-cuda12-plugin 0.4.35"), "fails"),
    ],
)
def test_the_parts_of_a_build_must_go_together(rows, verdict):
    assert diagnose(RTX_3090 + pip_list(*rows)).verdict == verdict


@pytest.mark.parametrize(
    "text",
    [
        "['a.py', '--password', 'hunter2']",
        "{'db_password': 'hunter2'}",
        "Bearer hunter2abc",
        "hf_hunter2hunter2hunter2",
    ],
)
def test_a_report_quotes_no_secret(text):
    assert "hunter2" not in markdown(diagnose(f"ValueError: bad {text}"))


def test_an_error_is_found_on_the_line_of_a_needless_warning():
    log = HEALTHY[0] + "compiled with CUDNN 8.9, but CUDNN version in your machine is 8.6 "
    assert diagnose(log).verdict == "ok"
    assert diagnose(f"{log} SomeError: x".replace("\n", " ")).verdict == "unknown"


def test_an_error_is_found_after_any_amount_of_noise(monkeypatch):
    monkeypatch.setattr(scan, "PIECE", 1 << 18)
    diagnosis = diagnose(HEALTHY[1] + "\n".join(NOISE * 600) + "\nValueError: at last\n")
    assert (diagnosis.verdict, diagnosis.observed[-1][1]) == ("unknown", "ValueError: at last")


def test_a_quoted_line_holds_no_password_and_no_control_code():
    diagnosis = diagnose("OSError: cannot reach https://me:hunter2@example.org/x \x07\x1b]0;title\x07")
    assert "example.org" in str(diagnosis.to_json())
    assert not any(each in str(diagnosis.to_json()) for each in ("hunter2", "\\x07", "\\x1b"))
