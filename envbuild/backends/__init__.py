"""Docker and conda, behind one protocol."""

from typing import Literal, get_args

BackendName = Literal["docker", "conda"]

BACKENDS: tuple[BackendName, ...] = get_args(BackendName)
