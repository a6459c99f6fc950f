"""A small lock, for tests that need no solver."""

from packaging.version import Version

from envbuild.project.lock import CondaPackage, Environment, Lock, LockedBuild, Wheel, recorded
from tests.support.machines import host

PAGE = "https://download.pytorch.org/whl/cu126/torch/"

ENVIRONMENT = Environment(
    name="default",
    platform="linux-64",
    python=Version("3.10"),
    glibc=Version("2.28"),
    hosts={"default": recorded(host("3090", driver="535.104"))},
    builds=(LockedBuild("torch", Version("2.9.1"), Version("12.6"), Version("9.10.2.21"), "vendor"),),
    conda=(
        CondaPackage("pip", "25.0", "pyh_0", 0, "noarch", "pip-25.0-pyh_0.conda", "b" * 64, 5, "python", ("python",)),
        CondaPackage("python", "3.10.4", "h0_0", 0, "linux-64", "python-3.10.4-h0_0.conda", "a" * 64, 9, None, ()),
    ),
    wheels=(
        Wheel("six", "1.10", "six-1.10-py3-none-any.whl", "c" * 64, "packages"),
        Wheel("torch", "2.9.1+cu126", "torch-2.9.1+cu126-py3-none-any.whl", "d" * 64, "framework", PAGE),
    ),
    libraries=("libcudnn*.so*",),
)
LOCK = Lock({"apt": ("git",), "frameworks": ("torch",)}, (ENVIRONMENT,))
