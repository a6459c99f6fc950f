"""Code that is not for the card, and a GPU that does not start."""

from __future__ import annotations

import re

from packaging.version import Version

from envbuild.codes import Severity
from envbuild.compat.findings import Finding, error
from envbuild.compat.judge import judge, lowest_driver
from envbuild.doctor.paste import Paste
from envbuild.doctor.scan import Hit
from envbuild.versions import Capability


def _card(paste: Paste) -> str:
    gpus = paste.host.gpus
    if len(gpus) != 1:
        return "this GPU"
    return f"a GPU of compute capability {gpus[0]}" if gpus[0].name[0].isdigit() else f"the {gpus[0]}"


def targets(hit: Hit, paste: Paste) -> Finding:
    """Explain a framework's own statement of the GPUs that it has code for."""
    numbers = re.findall(r"\d{2,3}", hit.groups.get("targets", ""))
    only = f", only for {', '.join(dict.fromkeys(f'{each[:-1]}.{each[-1]}' for each in numbers))}" if numbers else ""
    message = f"This build of {hit.rule.framework} has no code for {_card(paste)}{only}."
    return Finding("no-kernel-image", "error", message, subject=hit.rule.framework)


def capability_range(hit: Hit, paste: Paste) -> Finding | None:
    """Explain torch's warning, which it also prints for 12.1 against a highest of 12.0, where it is harmless."""
    oldest, newest = (Capability.parse(hit.groups[end]) for end in ("oldest", "newest"))
    if paste.host.gpus and all(oldest <= each and each.major <= newest.major for each in paste.host.capabilities):
        return None
    return error(
        "no-kernel-image", f"This build of torch has no code for {_card(paste)}, only for {oldest} to {newest}."
    )


def _frameworks_have_code(paste: Paste) -> bool | None:
    """Tell whether the frameworks in use have code for the card. None where the text does not show enough."""
    builds = [paste.build_of(each) for each in paste.in_use if each.cuda and each.release]
    if not (builds and paste.host.gpus):
        return None
    codes = {finding.code for build in builds for finding in judge(paste.matrix, build, paste.host).findings}
    return False if "no-kernel-image" in codes else None if not all(each.pythons for each in builds) else True


def _named_in_line(hit: Hit, paste: Paste) -> str | None:
    """A package's own check names its source file."""
    folders = re.findall(r"[/\\]([\w-]+)(?=[/\\])", hit.line_start + hit.line_end)
    return next((name for name in map(paste.package_of, folders) if name in paste.matrix.extensions), None)


def kernel_image(hit: Hit, paste: Paste) -> Finding:
    """Blame "no kernel image" on the package whose code has raised it."""
    has_code = _frameworks_have_code(paste)
    raiser = paste.extension_behind(hit)
    # A package that is plain Python raises it too, from the framework's operators.
    package = _named_in_line(hit, paste) or (raiser if raiser in paste.matrix.extensions or has_code else None)
    if package and has_code is not False:
        message = (
            f"{paste.installed.named(package)}, whose code has raised this, was compiled without code for "
            f"{_card(paste)}."
        )
        return Finding("no-kernel-image", "error", message, subject=package)
    if has_code:
        message = (
            f"The framework's build has code for {_card(paste)}, so it is most likely a compiled package that has none."
        )
        remedy = (
            "Run with CUDA_LAUNCH_BLOCKING=1, so that the traceback ends in that package, and compile it again on this "
            "machine. `envbuild doctor` in that environment names it too."
        )
        return Finding("no-kernel-image", "error", message, remedy=remedy, in_place=True)
    return error("no-kernel-image", f"The build has no code for {_card(paste)}.")


def in_extension(hit: Hit, paste: Paste) -> Finding | None:
    """Explain any other CUDA error that a compiled package's own check has reported."""
    if not (package := _named_in_line(hit, paste)):
        return None
    message = (
        f"The CUDA code of {paste.installed.named(package)} has failed. Most often it has no fitting kernel for "
        f"{_card(paste)}."
    )
    remedy = f"Upgrade {package}, compile it for this card, or turn it off."
    return Finding("no-kernel-image", "warning", message, subject=package, remedy=remedy, in_place=True)


def no_cuda(hit: Hit, paste: Paste) -> Finding:
    """Explain a framework's word that it has no GPU."""
    name, host = hit.rule.framework or "", paste.host
    seen = paste.sightings[name]
    if host.os == "macos" or seen.is_foreign:
        return Finding(
            "no-gpu",
            "warning",
            f"{name} finds no NVIDIA GPU.",
            remedy="CUDA needs an NVIDIA card, on Linux or Windows.",
        )
    rows = [
        b for b in paste.matrix.frameworks[name].builds if b.platform == host.platform and b.version == seen.release
    ]
    if paste.installed.is_jetson:
        message = f"{name} finds no GPU. On a Jetson, the usual wheels for Arm never do."
        return Finding("cpu-build", "warning", message, subject=name)
    if paste.system_is_known and rows and not any(each.cuda for each in rows):
        message = f"{name} {seen.release} has no GPU build for {host.os} on {host.arch}, so it finds no GPU."
        return Finding("cpu-build", "error", message, subject=name)
    if seen.kind == "cpu":
        severity: Severity = "error" if host.gpus or "available" not in hit.text.lower() else "warning"
        return Finding("cpu-build", severity, f"{name} finds no GPU because it is a CPU build.", subject=name)
    if seen.kind is None:
        message = f"{name} finds no GPU. It is a CPU build, its CUDA is too new for the driver, or no driver works."
        remedy = "Run `envbuild doctor` in that environment, which tells these apart."
    elif host.driver_cuda:
        message = f"{name} is a GPU build and the machine has a driver, yet CUDA does not start."
        remedy = (
            "See that CUDA_VISIBLE_DEVICES does not hide the card, that a container was started with `--gpus all`, and "
            "that no other libcuda is on the library path. After a driver's upgrade or a suspend, reboot."
        )
    else:
        message = f"{name} is a GPU build and finds no GPU. The text shows no working NVIDIA driver."
        remedy = (
            "Install the NVIDIA driver, or start the container with `--gpus all`, until `nvidia-smi` lists the card."
        )
    return Finding("no-gpu", "warning", message, subject=name, remedy=remedy)


def on_cpu(hit: Hit, paste: Paste) -> Finding | None:
    """Explain a program that runs on the CPU, where the text shows a GPU that it has not been seen to use."""
    seen = paste.sighting_for(hit)
    if not (paste.host.gpus or (seen and seen.kind == "gpu")) or (seen and seen.has_started):
        return None
    message = "The program runs on the CPU. Unless it was told to, its framework is a CPU build or cannot start CUDA."
    remedy = "See which device the program is told to use. Then run `envbuild doctor` in that environment."
    return Finding("no-gpu", "warning", message, remedy=remedy)


def image_requirement(hit: Hit, paste: Paste) -> Finding:
    """Explain the refusal of an nvidia/cuda image to start."""
    cuda = Version(hit.groups["needed"])
    toolkit = paste.matrix.toolkits.get(cuda)
    driver = toolkit.driver_for(paste.host.numbering) if toolkit else lowest_driver(paste.matrix, cuda, "linux")
    message = f"The image asks for a driver for CUDA {cuda}, and the host's driver is older."
    remedy = f"Update the host's driver{f' to {driver} or later' if driver else ''}, or use an image for an older CUDA."
    return Finding("driver-too-old", "error", message, remedy=remedy)
