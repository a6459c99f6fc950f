"""Pieces of logs in the forms that tools print, and `doctor --log` as a function."""

import io

from envbuild.doctor.log import diagnose_log
from envbuild.matrix.load import load_matrix


def banner(capability, driver, runtime, cudnn, at="11:00:00"):
    return (
        f"W0301 {at}.5 77 gpu_resources.cc:61] Please NOTE: device: 0, GPU Compute Capability: {capability}, "
        f"Driver API Version: {driver}, Runtime API Version: {runtime}\n"
        f"W0301 {at}.6 77 gpu_resources.cc:91] device: 0, cuDNN Version: {cudnn}.\n"
    )


def steps(at, *costs):
    return "".join(
        f"2024-03-01 {at} [INFO] [TRAIN] epoch: 1, iter: {10 * n}/900, batch_cost: {cost}, reader_cost: {wait} | ETA 03:00:00\n"
        for n, (cost, wait) in enumerate(costs, 1)
    )


def collect_env(version, cuda, gpu, driver, system="Ubuntu 22.04"):
    return (
        f"PyTorch version: {version}\nCUDA used to build PyTorch: {cuda}\nOS: {system}\nCUDA runtime version: 10.1.243\n"
        f"GPU models and configuration: GPU 0: {gpu}\nNvidia driver version: {driver}\ncuDNN version: 7.6.5\n"
    )


def smi(driver, cuda, name):
    return f"| NVIDIA-SMI {driver}  Driver Version: {driver}  CUDA Version: {cuda} |\n|   0  {name}  Off  | 0:01:00.0 Off |\n"


def pip_list(*rows):
    return "Package      Version\n-------      -------\n" + "".join("{:<28} {}\n".format(*row.split()) for row in rows)


def traceback(*files, error):
    """A file that does not start with a slash or a drive is in site-packages."""
    paths = (
        each if each[0] == "/" or each[1] == ":" else f"/opt/env/lib/python3.10/site-packages/{each}" for each in files
    )
    frames = "".join(f'  File "{path}", line 7, in <module>\n    go()\n' for path in paths)
    return f"Traceback (most recent call last):\n{frames}{error}\n"


def diagnose(data):
    return diagnose_log(io.BytesIO(data if isinstance(data, bytes) else data.encode()), load_matrix())


def alarms(diagnosis):
    return {finding.code for finding in diagnosis.findings if finding.severity != "info"}
