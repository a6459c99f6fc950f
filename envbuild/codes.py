"""The closed sets of words that findings and verdicts are made of. The manual's page on output explains each."""

from typing import Literal, get_args

Severity = Literal["error", "warning", "info"]
# Best first.
Verdict = Literal["ok", "jit", "unknown", "fails"]

# The verdicts that --allow can admit.
Doubt = Literal["jit", "unknown"]

# How an environment has fared, worst first. The shipped smoke test, which imports nothing here, has the same set.
Status = Literal["failed", "built", "unproven", "passed"]

DriverFault = Literal[
    "driver-error",
    "driver-mismatch",
    "driver-missing",
    "driver-no-gpu",
    "driver-not-loaded",
    "driver-permission",
    "gpu-lost",
    "mig-no-instance",
    "unknown-gpu",
]
Code = Literal[
    DriverFault,
    "abi-mismatch",
    "build-failed",
    "compiler-mismatch",
    "compiler-too-old",
    "container",
    "cpu-build",
    "crash",
    "cudnn-error",
    "cudnn-mismatch",
    "cudnn-unbounded",
    "cufft-error",
    "damaged-library",
    "disk-wait",
    "dl-sym",
    "docker-only",
    "drift",
    "driver-too-new",
    "driver-too-old",
    "exception",
    "glibc-too-new",
    "glibc-too-old",
    "gpu-busy",
    "hang",
    "known-issue",
    "library-missing",
    "library-shadowed",
    "library-too-old",
    "minor-version-compatibility",
    "nccl-error",
    "no-avx",
    "no-gpu",
    "no-kernel-image",
    "not-judged",
    "not-requested",
    "out-of-memory",
    "package-conflict",
    "package-missing",
    "path-too-long",
    "program-error",
    "ptx-jit",
    "ptx-too-new",
    "python-mismatch",
    "slow",
    "slow-start",
    "slow-storage",
    "small-shm",
    "source-build",
    "stale-package",
    "system-limit",
    "two-builds",
    "unknown",
    "unobtainable",
    "unreadable-data",
    "weak-evidence",
    "wrong-platform",
    "wrong-results",
]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
STATUSES: tuple[Status, ...] = get_args(Status)
CODES: tuple[Code, ...] = get_args(Code)
