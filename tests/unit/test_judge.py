from dataclasses import replace

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.judge import judge
from envbuild.compat.kernels import machine_code_runs, ptx_runs
from envbuild.matrix.types import Build, GpuCode
from envbuild.versions import Capability, CodeTarget
from tests.support.machines import host


def build(cuda="11.8", cudnn="8.9.7", machine="7.0 8.0", ptx="", platform="linux-64", **more):
    def targets(text):
        return None if text is None else tuple(map(CodeTarget.parse, text.split()))

    code = GpuCode(targets(machine), targets(ptx), more.pop("partial", False), more.pop("lacks", ()))
    fields = {"framework": "toy", "version": Version("1.0"), "evidence": "measured", "source": "pypi"} | more
    return Build(
        **fields,
        platform=platform,
        package="toy",
        pythons=(Version("3.9"), Version("3.10")),
        cite="test",
        cuda=cuda and Version(cuda),
        cudnn=cuda and Version(cudnn),
        code=code,
    )


def outcome(matrix, built, machine, **more):
    judgement = judge(matrix, built, machine, **more)
    return " ".join([judgement.verdict, *dict.fromkeys(f.code for f in judgement.objections)])


@pytest.mark.parametrize(
    ("target", "runs", "does_not"),
    [
        ("8.0", "8.0 8.6 8.9", "7.5 8.7 9.0"),
        ("8.6", "8.6 8.9", "8.0 9.0"),
        ("8.7", "8.7", "8.6 8.9"),
        ("5.0", "5.0 5.2", "5.3 6.0"),
        ("6.1", "6.1", "6.0 6.2"),
        ("7.0", "7.0 7.5", "7.2"),
        ("7.2", "7.2", "7.5"),
        ("9.0a", "9.0", "10.0"),
        ("10.0", "10.0 10.3", "10.1 11.0 12.0"),
        ("10.0a", "10.0", "10.3"),
        ("10.0f", "10.0 10.3 10.7", "10.1 11.0 12.0"),
        ("10.3f", "10.3 10.7", "10.0"),
        ("12.0f", "12.0 12.1", "10.0"),
    ],
)
def test_machine_code(matrix, target, runs, does_not):
    for gpu in [*runs.split(), *does_not.split()]:
        assert machine_code_runs(CodeTarget.parse(target), Capability.parse(gpu), matrix) == (gpu in runs.split()), gpu


@pytest.mark.parametrize(("cuda", "arm", "runs"), [("13.2", True, True), ("13.1", True, False), ("13.2", False, False)])
def test_orin_takes_arm_server_code_from_cuda_13_2(matrix, cuda, arm, runs):
    assert machine_code_runs(CodeTarget.parse("8.0"), Capability(8, 7), matrix, Version(cuda), arm) is runs


@pytest.mark.parametrize(
    ("target", "gpu", "runs"),
    [
        ("9.0", "12.0", True),
        ("9.0", "8.9", False),
        ("9.0a", "12.0", False),
        ("10.0f", "12.0", False),
        ("8.0", "8.7", True),
    ],
)
def test_ptx(matrix, target, gpu, runs):
    assert ptx_runs(CodeTarget.parse(target), Capability.parse(gpu), matrix) is runs


@pytest.mark.parametrize(
    ("cuda", "driver", "system", "expected"),
    [
        ("10.2", "440.33", "linux", "ok"),
        ("10.2", "440.31", "linux", "fails driver-too-old"),
        ("10.2", "435.21", "linux", "fails driver-too-old"),
        ("11.0", "450.51.05", "linux", "ok"),
        ("11.8", "450.80.02", "linux", "ok"),
        ("11.8", "450.51.05", "linux", "fails driver-too-old"),
        ("11.8", "452.39", "windows", "ok"),
        ("11.8", "451.82", "wsl", "fails driver-too-old"),
        ("12.6", "525.60.13", "linux", "ok"),
        ("12.6", "520.61.05", "linux", "fails driver-too-old"),
        ("12.6", "527.41", "windows", "ok"),
        ("12.6", "526.98", "windows", "fails driver-too-old"),
        ("13.2", "580.65.06", "linux", "ok"),
        ("13.0", "575.51.03", "linux", "fails driver-too-old"),
        ("10.2", "620", "linux", "ok"),
    ],
)
def test_drivers_and_minor_version_compatibility(matrix, cuda, driver, system, expected):
    cudnn = {"10": "7.6.5", "13": "9.13"}.get(cuda[:2], "8.9.7")
    machine = host("T4", driver=driver, os=system)
    assert outcome(matrix, build(cuda, cudnn, "7.5", platform=machine.platform), machine) == expected


@pytest.mark.parametrize(
    ("cuda", "driver", "expected"),
    [("12.4", "550.54", "jit ptx-jit"), ("12.4", "545.23", "fails ptx-too-new"), ("12.6", "555.42", "jit ptx-jit")],
)
def test_ptx_needs_a_driver_that_knows_its_isa(matrix, cuda, driver, expected):
    assert outcome(matrix, build(cuda, ptx="8.0"), host("H100", driver=driver)) == expected


@pytest.mark.parametrize(
    ("built", "gpus", "expected"),
    [
        (build("12.9", "9.10.2", "6.0"), ["1080ti"], "ok"),
        (build("12.9", "9.11.0", "6.0"), ["1080ti"], "fails cudnn-mismatch"),
        (build("13.0", "9.13", "6.0", "5.0"), ["1080ti"], "fails no-kernel-image cudnn-mismatch"),
        (build("11.8", "8.7", "3.7"), ["K80"], "ok"),
        (build("11.8", "8.9.7", "3.7"), ["K80"], "fails cudnn-mismatch"),
        (build("11.7", "8.5", "8.6"), ["4090"], "ok"),
        (build("10.2", "7.6.5", "7.5", "7.5"), ["3070"], "jit ptx-jit"),
        (build("10.2", "7.6.5", "7.5"), ["3070"], "fails no-kernel-image ptx-jit"),
        (build("11.8", "8.4", "9.0"), ["H100"], "jit ptx-jit"),
        (build("12.8", "9.7", "12.0"), ["5090"], "ok"),
        (build("12.8", "9.5", "12.0"), ["5090"], "jit ptx-jit"),
        (build("12.8", "9.99", "12.0"), ["5090"], "unknown unknown"),
        (build(), ["V100", "A100"], "ok"),
        (build(), ["V100", "1080", "A100"], "fails no-kernel-image"),
        (build(partial=True), ["3090"], "ok"),
        (build(partial=True), ["H100"], "unknown unknown"),
        (build(partial=True, lacks=(Capability(9, 0),)), ["H100"], "fails no-kernel-image"),
        (build("11.7", partial=True), ["H100"], "fails no-kernel-image"),
        (build(ptx=None), ["H100"], "unknown unknown"),
        (build(None), ["3090"], "fails cpu-build"),
        (build(None), [], "ok"),
        (build(), [], "fails no-gpu"),
    ],
)
def test_cards(matrix, built, gpus, expected):
    assert outcome(matrix, built, host(*gpus)) == expected


def test_a_driver_must_support_a_described_card(matrix):
    assert outcome(matrix, build(machine="6.0"), host("1080", driver="580.95")) == "ok"
    assert outcome(matrix, build(machine="6.0"), host("1080", driver="590.44")) == "fails driver-too-new"
    assert outcome(matrix, build(), host("4090", driver="470.82")) == "fails driver-too-old"


@pytest.mark.parametrize(("cudnn", "verdict"), [("8.6.0", "ok"), ("8.9.7", "ok"), ("8.5.0", "fails"), ("9.1", "fails")])
def test_cudnn_must_have_the_same_major_and_no_lower_minor(matrix, cudnn, verdict):
    assert judge(matrix, build(cudnn="8.6.0.163"), host("A100"), Version(cudnn)).verdict == verdict


def test_python_glibc_avx_and_system(matrix):
    built = build(glibc=Version("2.28"), avx=True)
    assert outcome(matrix, built, host("A100", glibc="2.28"), python=Version("3.10.4")) == "ok"
    assert outcome(matrix, built, host("A100"), python=Version("3.11")) == "fails python-mismatch"
    assert outcome(matrix, built, host("A100", glibc="2.27")) == "fails glibc-too-old"
    assert outcome(matrix, built, replace(host("A100"), avx=False)) == "fails no-avx"
    assert outcome(matrix, built, host("A100", os="windows")) == "fails wrong-platform"
    assert outcome(matrix, built, host("A100", os="wsl")) == "ok"


def test_known_issues(matrix):
    paddle = build(cudnn="8.6.0", framework="paddle", version=Version("2.5.1"))
    assert outcome(matrix, paddle, host("A100"), cudnn=Version("8.6.0")) == "ok"
    assert outcome(matrix, paddle, host("A100"), cudnn=Version("8.7.0")) == "fails cudnn-mismatch"
    on_cpu = build(None, framework="paddle", version=Version("3.3.1"))
    assert judge(matrix, on_cpu, host()).has_warnings
    assert outcome(matrix, on_cpu, host()) == "ok"
    assert outcome(matrix, on_cpu, host(), packages={"paddleocr": SpecifierSet()}) == "fails known-issue"


@pytest.mark.parametrize(("evidence", "noted"), [("vendor", False), ("reported", True), ("inferred", True)])
def test_weak_evidence_is_ok_and_said(matrix, evidence, noted):
    judgement = judge(matrix, build(evidence=evidence), host("A100"))
    assert judgement.verdict == "ok"
    assert [(f.code, f.severity) for f in judgement.findings] == [("weak-evidence", "info")] * noted
