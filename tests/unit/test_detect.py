import sys

import pytest

from envbuild.errors import InputError, OutsideError
from envbuild.host import system
from envbuild.host.detect import detect
from envbuild.host.types import Gpu
from envbuild.host.visible import visible_gpus
from envbuild.versions import Capability
from tests.support.machines import GTX_1080, RTX_3090

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Linux stand-ins"),
    pytest.mark.usefixtures("no_real_gpu"),
]

ROW = "GPU-aaa, NVIDIA GeForce RTX 3070, 555.85, 8192"


def cards(found):
    return [(gpu["name"], gpu["compute_capability"]) for gpu in found["gpus"]]


def test_nvml_gives_every_gpu(project, nvml):
    found = project.json("detect", env=nvml(RTX_3090, GTX_1080))
    assert (found["driver"], found["driver_cuda"]) == ("535.104.05", "12.2")
    assert cards(found) == [("NVIDIA GeForce RTX 3090", "8.6"), ("NVIDIA GeForce GTX 1080", "6.1")]
    assert found["gpus"][0]["memory_mib"] == 24576


def test_nvml_is_asked_before_nvidia_smi(project, nvml, smi):
    assert cards(project.json("detect", env=nvml(GTX_1080) | smi(ROW + ", 8.6"))) == [
        ("NVIDIA GeForce GTX 1080", "6.1")
    ]


def test_no_card_is_announced_and_gives_a_cpu_build(project):
    done = project.run("resolve paddle")
    assert "No NVIDIA GPU was found" in done.stderr
    assert "CPU build" in done.stdout


@pytest.mark.parametrize(
    ("options", "cuda"),
    [
        ({"old": True}, "10.0"),
        ({"FAIL_Cuda2": 12}, "10.0"),
        ({"old": True, "FAIL_Cuda": 13}, "10.1"),
        ({"FAIL_Memory": 3}, "10.0"),
        ({"FAIL_Memory": 4}, "10.0"),
    ],
)
def test_calls_that_a_driver_lacks_or_refuses(project, nvml, options, cuda):
    found = project.json("detect", env=nvml(GTX_1080, driver="418.87", cuda=10000, **options))
    assert (found["driver_cuda"], cards(found)[0][1]) == (cuda, "6.1")


@pytest.mark.parametrize(
    ("failure", "code", "remedy"),
    [
        ({"FAIL_Init": 9}, "driver-not-loaded", "modprobe"),
        ({"FAIL_Init": 18}, "driver-mismatch", "Reboot"),
        ({"FAIL_Init": 4}, "driver-permission", "/dev/nvidia"),
        ({"FAIL_Init": 999}, "driver-error", "container"),
        ({"FAIL_Init": 13}, "driver-error", "reinstall"),
        ({"FAIL_Handle": 15}, "gpu-lost", "power"),
        ({"FAIL_Memory": 15}, "gpu-lost", "power"),
        ({"DENY": 0}, "driver-permission", "group"),
    ],
)
def test_a_broken_driver_is_never_a_cpu_build(project, nvml, failure, code, remedy):
    error = project.error("up paddle", code=3, env=nvml(RTX_3090, **failure))
    assert error["code"] == code
    assert remedy in error["fix"]
    assert not list(project.root.iterdir())


def test_cpu_flag_works_despite_a_broken_driver(project, nvml):
    assert project.json("resolve paddle --cpu", env=nvml(RTX_3090, FAIL_Init=18))["builds"][0]["cuda"] is None


def test_a_gpu_of_another_job_is_left_out(project, nvml):
    assert cards(project.json("detect", env=nvml(RTX_3090, GTX_1080, DENY=0))) == [("NVIDIA GeForce GTX 1080", "6.1")]


@pytest.mark.parametrize("fault", [{"GARBLED_NAME": 1}, {"FAIL_Capability": 13}, {"FAIL_Init": 999}])
def test_nvidia_smi_takes_over(project, nvml, smi, fault):
    header = "| NVIDIA-SMI 555.42.03   Driver Version: 555.85   CUDA Version: 12.5 |"
    found = project.json("detect", env=nvml(RTX_3090, **fault) | smi(ROW + ", 8.6", header))
    assert (found["driver"], found["driver_cuda"], cards(found)) == (
        "555.85",
        "12.5",
        [("NVIDIA GeForce RTX 3070", "8.6")],
    )


@pytest.mark.parametrize(
    ("row", "header", "has_capability", "expected"),
    [
        (
            "GPU-a, NVIDIA GB10, 610.57.04, [N/A], 12.1",
            "KMD Version: 610.57.04  CUDA UMD Version: 13.3",
            True,
            ("13.3", "12.1"),
        ),
        ("GPU-a, Tesla V100-SXM2-16GB, 470.82.01, 16160", "CUDA Version: 11.4", False, ("11.4", "7.0")),
        ("GPU-a, Tesla K80, 396.26, 11441", "Driver Version: 396.26", False, ("9.2", "3.7")),
    ],
)
def test_nvidia_smi_of_every_age(project, smi, row, header, has_capability, expected):
    found = project.json("detect", env=smi(row, header, has_capability=has_capability))
    assert (found["driver_cuda"], cards(found)[0][1]) == expected


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("Failed to initialize NVML: Driver/library version mismatch", "driver-mismatch"),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", "driver-not-loaded"),
        ("Failed to initialize NVML: Insufficient Permissions", "driver-permission"),
        ("Failed to initialize NVML: Unknown Error", "driver-error"),
        ("Unable to determine the device handle for GPU 0000:01:00.0: GPU is lost.", "gpu-lost"),
    ],
)
def test_nvidia_smi_failures(project, smi, said, code):
    assert project.error("detect", code=3, env=smi(fails=said))["code"] == code


def test_mig(project, nvml, smi):
    a100 = "8 0 2 NVIDIA A100-SXM4-40GB"
    assert project.json("detect", env=nvml(a100))["gpus"][0]["mig"] == ["MIG-100-0000", "MIG-200-0000"]
    chosen = project.json("detect", env=nvml(RTX_3090, a100) | {"CUDA_VISIBLE_DEVICES": "MIG-201-0000"})
    assert [(gpu["compute_capability"], gpu["mig"]) for gpu in chosen["gpus"]] == [("8.0", ["MIG-201-0000"])]
    assert project.error("detect", code=3, env=nvml("8 0 0 NVIDIA A100"))["code"] == "mig-no-instance"
    listing = "GPU 0: A100 (UUID: GPU-a)\n  MIG 1g.5gb Device 0: (UUID: MIG-b)"
    assert project.json("detect", env=smi("GPU-a, A100, 535.54.03, 1, 8.0", listing=listing))["gpus"][0]["mig"] == [
        "MIG-b"
    ]


def test_the_output_of_detect_describes_the_machine_elsewhere(project, nvml):
    project.write(project.run("detect --json", env=nvml(GTX_1080, driver="580.95.05", cuda=13000)).stdout, "lab.json")
    there = project.json("resolve torch", env=nvml(GTX_1080, driver="580.95.05", cuda=13000))
    assert project.json("resolve torch --host lab.json")["builds"] == there["builds"]


def tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    "files",
    [
        {"sys/bus/pci/devices/01/vendor": "0x10de\n", "sys/bus/pci/devices/01/class": "0x030200\n"},
        {"etc/nv_tegra_release": "# R35"},
    ],
)
def test_a_card_without_a_driver_is_an_error(matrix, tmp_path, files):
    with pytest.raises(OutsideError, match="no NVIDIA driver") as caught:
        detect(matrix, tree(tmp_path, files))
    assert "--cpu" in caught.value.fix


def test_other_nvidia_devices_are_no_gpu(matrix, tmp_path):
    files = {"sys/bus/pci/devices/01/vendor": "0x10de\n", "sys/bus/pci/devices/01/class": "0x040300\n"}
    assert detect(matrix, tree(tmp_path, files)).gpus == ()


def test_wsl_arm_and_avx(tmp_path, monkeypatch):
    files = {"proc/sys/kernel/osrelease": "5.15.167.4-microsoft-standard-WSL2", "proc/cpuinfo": "flags : sse4_2 avx_x"}
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    found = system.this_system(tree(tmp_path, files))
    assert (found.os, found.platform, found.numbering, found.avx) == ("wsl", "linux-64", "windows", False)
    assert found.glibc.major == 2
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    assert (system.this_system(tmp_path).platform, system.this_system(tmp_path).avx) == ("linux-aarch64", None)


SAME = tuple(Gpu(name, Capability(8, 6), f"GPU-{name}1") for name in "abc")
MIXED = (SAME[0], Gpu("b", Capability(6, 1), "GPU-b1"))


@pytest.mark.parametrize(
    ("gpus", "value", "order", "expected"),
    [
        (SAME, None, None, "abc"),
        (SAME, "", None, ""),
        (SAME, "-1", None, ""),
        (SAME, "2,1", None, "cb"),
        (SAME, "0, 2,-1,1", None, "ac"),
        (SAME, "1,7,0", None, "b"),
        (SAME, "GPU-c", None, "c"),
        (MIXED, "GPU-b1", None, "b"),
        (MIXED, "1", "PCI_BUS_ID", "b"),
        (MIXED, "1", None, "ab"),
    ],
)
def test_cuda_visible_devices(gpus, value, order, expected):
    environ = {k: v for k, v in {"CUDA_VISIBLE_DEVICES": value, "CUDA_DEVICE_ORDER": order}.items() if v is not None}
    chosen, note = visible_gpus(gpus, environ)
    assert "".join(gpu.name for gpu in chosen) == expected
    assert (note is None) == (value is None)


@pytest.mark.parametrize("value", ["3", "GPU-", "GPU-z", "all", '"0"'])
def test_a_value_that_names_no_gpu_is_an_error(value):
    with pytest.raises(InputError, match="names none"):
        visible_gpus(SAME, {"CUDA_VISIBLE_DEVICES": value})
