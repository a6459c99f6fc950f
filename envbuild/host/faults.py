"""A driver that is there and does not work, and what to do about it."""

from __future__ import annotations

from envbuild.codes import DriverFault
from envbuild.errors import OutsideError

_FAULTS: dict[DriverFault, tuple[str, str]] = {
    "driver-missing": (
        "This machine has an NVIDIA GPU, but no NVIDIA driver was found",
        "Install the NVIDIA driver and reboot. Under WSL, install it in Windows, not in Linux. "
        "In a container, start the container with --gpus all.",
    ),
    "driver-not-loaded": (
        "The NVIDIA driver is installed, but its kernel module is not loaded",
        "Run `sudo modprobe nvidia`, or reboot. If that fails, reinstall the driver for the running kernel; "
        "with Secure Boot on, its module must be signed.",
    ),
    "driver-mismatch": (
        "The NVIDIA driver's library and kernel module have different versions, as they do after an upgrade",
        "Reboot.",
    ),
    "driver-permission": (
        "This user may not open the NVIDIA GPU",
        "Join the group that owns /dev/nvidia* (often `video`) and log in again. "
        "In a container under SELinux, add --security-opt=label=disable.",
    ),
    "gpu-lost": (
        "A GPU has stopped answering the driver",
        "Reboot. If it happens again, check the card's power and cooling, and look for Xid lines in `dmesg`.",
    ),
    "driver-no-gpu": (
        "This machine has an NVIDIA GPU, but the driver lists none",
        "Look for NVRM lines in `dmesg`: the card may need another driver branch, or the open kernel module. "
        "In a container, start the container with --gpus all.",
    ),
    "driver-error": (
        "The NVIDIA driver does not answer",
        "Reboot, or reinstall the driver. A running container that has lost its GPUs needs a restart.",
    ),
}


class DriverError(OutsideError):
    """The machine has a GPU that cannot be used."""

    def __init__(self, fault: DriverFault, message: str, remedy: str, way_around: str = "") -> None:
        super().__init__(fault, message, f"{remedy} {way_around}".strip())
        self.fault = fault
        # What mends the driver. `fix` also says how to do without it.
        self.remedy = remedy


def driver_fault(code: DriverFault, observed: str) -> DriverError:
    """Return the error for a fault of the driver, with what was observed of it."""
    message, remedy = _FAULTS[code]
    return DriverError(code, f"{message} ({observed}).", remedy, "To build without a GPU, pass --cpu.")
