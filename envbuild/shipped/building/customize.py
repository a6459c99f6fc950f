"""Every Python of a build runs this first, as its `sitecustomize`.

Many a setup.py compiles its CUDA code only if torch sees a GPU, and for that GPU. So it is shown the card that the
build is for, and its wheel is the same on every machine. Other code is told the truth, so it leaves the card alone.
"""

import os
import re
import site
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType, SimpleNamespace
from typing import Any, Callable, Optional


def _for_setup_py(real: Callable[..., object], answer: object) -> Callable[..., object]:
    def ask(*arguments: object, **options: object) -> object:
        return answer if sys._getframe(1).f_globals.get("__name__") == "__main__" else real(*arguments, **options)

    return ask


def show_card(cuda: ModuleType, major: int, minor: int) -> None:
    """Have `torch.cuda` answer a setup.py as it would with one card of this compute capability."""
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_properties": SimpleNamespace(major=major, minor=minor, name="GPU"),
    }
    for name, answer in answers.items():
        setattr(cuda, name, _for_setup_py(getattr(cuda, name, lambda *_: None), answer))


class AfterTorch:
    """Calls `show_card` once torch has been imported."""

    def __init__(self, major: str, minor: str) -> None:
        self.capability = int(major), int(minor)

    def find_spec(self, name: str, path: Any, target: Any = None) -> Optional[ModuleSpec]:
        """Return torch's usual spec with one step added to its loader, and None for any other module."""
        spec: Any = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                load(module)
                show_card(module.cuda, *self.capability)

            spec.loader.exec_module = exec_module
        return spec  # type: ignore[no-any-return]


if __name__ == "sitecustomize":
    # For the .pth files of the build requirements.
    site.addsitedir(os.environ["ENVBUILD_BUILDING"])
    oldest = re.match(r"(\d+)\.(\d)", os.environ.get("TORCH_CUDA_ARCH_LIST", ""))
    if oldest:
        sys.meta_path.insert(0, AfterTorch(*oldest.groups()))
