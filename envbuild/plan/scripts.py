"""The programs that the steps of a plan run inside the prefix, as text."""

from __future__ import annotations

from collections.abc import Mapping

from envbuild import resources
from envbuild.plan import dl_sym, driver_alias
from envbuild.project.lock import Environment


def installer_source(name: str) -> str:
    """Return the text of one of the programs in shipped/install."""
    return (resources.PACKAGE / "shipped/install" / f"{name}.py").read_text("utf-8")


def post_install_script(environment: Environment, variables: Mapping[str, str], activation: bool = True) -> str:
    """Return post_install.py with this environment's settings. Images pass `activation=False`, and use ENV."""
    settings = {
        "libraries": list(environment.libraries),
        "variables": dict(variables),
        "activation": activation,
        "protected": sorted({wheel.name for wheel in environment.layer("framework")} | {"numpy"}),
        "frameworks": [build.framework for build in environment.builds],
        "stands_in_for": dict(environment.stands_in_for),
        "dl_sym": dl_sym.library().hex() if "dl_sym" in environment.libraries else "",
        "driver_alias": driver_alias.library().hex() if driver_alias.is_needed(environment) else "",
    }
    arguments = "".join(f"    {name}={value!a},\n" for name, value in settings.items())
    hook = f"START_HOOK = r'''\n{installer_source('start_hook')}'''"
    script = f"{installer_source('post_install')}\n\n{hook}\n\nmain(\n    hook=START_HOOK,\n{arguments})\n"
    if environment.glibc and any(package.name == "cuda-nvcc-tools" for package in environment.conda):
        # What compiles at its first use looks for one folder with nvcc and all the headers.
        cuda_home = (resources.PACKAGE / "shipped/building/cuda_home.py").read_text("utf-8")
        script += f"\n\n{cuda_home}\n\nkeep_cuda_home(overrides={activation and 'CUDA_HOME' not in variables})\n"
    if not activation:
        script += f"\n\nadd_container_hook(r'''\n{installer_source('container_hook')}''')\n"
    return script
