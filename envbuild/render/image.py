"""What an image holds beside its prefix, however it is built."""

from __future__ import annotations

import json
from collections.abc import Iterable

from envbuild import resources
from envbuild.host.types import text_or_none
from envbuild.matrix.load import load_matrix
from envbuild.plan import driver_alias
from envbuild.plan.editable import place_within
from envbuild.project.lock import Environment, Lock, installed_cudnn
from envbuild.project.lockfile import dump_lock
from envbuild.render.text import fill
from envbuild.shipped.install import container_hook, package_layers

PREFIX = "/opt/env"
OWN = "/opt/envbuild"
WORKSPACE = "/workspace"
HOME = container_hook.HOME
USER = package_layers.OWNER
# Of the home and the workspace, which any user id may write to.
SHARED_MODE = 0o1777
PROFILE = "/etc/profile.d/envbuild.sh"
# A base image without this bundle gets a link to the one that conda-forge's Python brings.
SYSTEM_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
PREFIX_CERTIFICATES = f"{PREFIX}/ssl/cacert.pem"
ENTRYPOINT = ["/bin/bash", f"{OWN}/entrypoint.sh"]


def workspace_folders(environment: Environment) -> dict[str, str]:
    """Return where the editable packages that are inside the project are, once that is mounted."""
    return {wheel.name: place for wheel in environment.editables if (place := place_within(wheel, WORKSPACE))}


def _smoke_job(lock: Lock, environment: Environment) -> str:
    cudnn = text_or_none(installed_cudnn(environment.conda, environment.wheels))
    frameworks = [
        {"framework": b.framework, "version": str(b.version), "gpu_build": bool(b.cuda), "cuda": text_or_none(b.cuda)}
        | {"cudnn": cudnn}
        for b in environment.builds
    ]
    sonames = {str(first): dict(names) for first, names in load_matrix().sonames.items()}
    packages = {"packages": environment.requested, "own_packages": environment.own_packages, "accept": lock.accept}
    return json.dumps({"frameworks": frameworks, **packages, "sonames": sonames})


def own_files(lock: Lock, environment: Environment, variables: Iterable[str] = ()) -> dict[str, str]:
    """Return the lock, the entry point and the smoke test, by their paths under /opt/envbuild.

    `variables` names those of the project, which the entry point guards from packages' activation scripts.
    """
    package = resources.PACKAGE
    code = sorted(path for name in ("*.py", "smoke/**/*.py") for path in (package / "shipped").glob(name))
    hook = (
        f"{PREFIX}/lib/python{environment.python.major}.{environment.python.minor}/site-packages/_envbuild_container.py"
    )
    return {
        "envbuild.lock": dump_lock(lock),
        "entrypoint.sh": fill("docker/entrypoint.sh.j2", names=sorted(variables), prefix=PREFIX, hook=hook),
        "profile.sh": fill("docker/profile.sh.j2", prefix=PREFIX),
        "constraints.txt": "".join(f"{wheel.name}=={wheel.version}\n" for wheel in environment.layer("framework")),
        "envbuild-smoke": fill("image/envbuild-smoke.j2", prefix=PREFIX, own=OWN),
        "smoke/run.py": fill("image/smoke.py.j2", job=ascii(_smoke_job(lock, environment))),
        "smoke/envbuild/__init__.py": "",
        **{f"smoke/envbuild/{path.relative_to(package).as_posix()}": path.read_text("utf-8") for path in code},
    }


def own_variables(environment: Environment) -> dict[str, str]:
    """Return the variables that envbuild sets in an image, except PATH, which builds on the base image's."""
    has_own_libraries = environment.libraries or driver_alias.is_needed(environment)
    return {
        "CONDA_PREFIX": PREFIX,
        **({"LD_LIBRARY_PATH": f"{PREFIX}/lib/envbuild"} if has_own_libraries else {}),
        **({"NVIDIA_DRIVER_CAPABILITIES": "compute,utility"} if environment.uses_gpu else {}),
        "PYTHONNOUSERSITE": "1",
        "LANG": "C.UTF-8",
    }
