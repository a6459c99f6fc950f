"""The same image for other places: Compose, a dev container and Apptainer."""

from __future__ import annotations

import json
import re
import shlex

from envbuild import resources
from envbuild.plan.recipe import Recipe
from envbuild.plan.steps import UV_INSTALL_FLAGS, install_plan
from envbuild.render.docker import copied_files, install_files, render_context
from envbuild.render.image import OWN, PREFIX, WORKSPACE, own_files, own_variables
from envbuild.render.text import Files, fill

__all__ = ["render_container", "render_context"]


def render_container(kind: str, recipe: Recipe, base_image: str, name: str, project: str) -> Files:
    """Return the files for Docker, Compose, a dev container or Apptainer.

    `project` is the project's path from the folder that the files go to.
    """
    if kind == "apptainer":
        return _apptainer(recipe, base_image, name)
    files = render_context(recipe, base_image)
    if kind == "compose":
        values = {"environment": recipe.environment, "name": name, "workspace": WORKSPACE}
        files["compose.yaml"] = fill("containers/compose.yaml.j2", project=project.replace("$", "$$"), **values)
    elif kind == "devcontainer":
        files["devcontainer.json"] = _devcontainer(recipe, name)
    return files


def _devcontainer(recipe: Recipe, name: str) -> str:
    gpu = recipe.environment.uses_gpu
    settings = {
        "name": f"{name}: {recipe.environment}",
        "build": {"dockerfile": "Dockerfile", "context": "."},
        "runArgs": [*(["--gpus", "all"] if gpu else []), "--shm-size", "8g"],
        **({"hostRequirements": {"gpu": True}} if gpu else {}),
        "init": True,
        "containerUser": "envbuild",
        "workspaceMount": f"source=${{localWorkspaceFolder}},target={WORKSPACE},type=bind",
        "workspaceFolder": WORKSPACE,
        "postCreateCommand": "envbuild-smoke",
        "customizations": {"vscode": {"settings": {"python.defaultInterpreterPath": f"{PREFIX}/bin/python"}}},
    }
    return json.dumps(settings, indent=2) + "\n"


def _apptainer(recipe: Recipe, base_image: str, name: str) -> Files:
    environment = recipe.environment
    files = install_files(environment, recipe.network, recipe.archives, recipe.variables_by_build)
    files |= copied_files(recipe)
    own = own_files(recipe.lock, environment, recipe.variables)
    files |= {f"envbuild/{path}": text for path, text in own.items()}
    # In a file, because Apptainer would read {{ }} and % in the definition as its own.
    variables = own_variables(environment) | dict(recipe.variables)
    # --nv brings the driver through this path, so it is left alone. The environment's Python adds its own folder.
    variables.pop("LD_LIBRARY_PATH", None)
    lines = [f'export PATH="{PREFIX}/bin:$PATH"', *(f"export {k}={shlex.quote(v)}" for k, v in variables.items())]
    files["envbuild/variables.sh"] = "\n".join(lines) + "\n"
    files["envbuild/default.sh"] = f"{f'cd {WORKSPACE}; ' * bool(recipe.copies)}set -- {shlex.join(recipe.image.cmd)}\n"
    installers = re.findall(r'(?m)^ +("?(?:uv|py-rattler)==.*?)(?: \\)?$', resources.BASE_DOCKERFILE.read_text("utf-8"))
    files["envbuild.def"] = fill(
        "containers/envbuild.def.j2",
        environment=environment,
        name=name,
        # Apptainer takes a tag or a digest, and not both.
        base=re.sub(r":[\w.-]+@", "@", base_image),
        inputs=sorted({path.partition("/")[0] for path in files}),
        installers=installers,
        steps=[step.name for step in install_plan(environment)],
        uv_flags=" ".join(UV_INSTALL_FLAGS),
        apt=recipe.lock.apt,
        apt_mirror=recipe.network.apt_mirror,
        labels={key: value for key, value in {**recipe.labels, **recipe.image.labels}.items() if "{" not in value},
        copies=bool(recipe.copies),
        workspace=WORKSPACE,
        prefix=PREFIX,
        own=OWN,
    )
    return files
