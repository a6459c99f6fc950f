"""The commands that need no environment: detect, resolve, check, inspect and doctor.

Each imports its own step when it is called, so that `resolve` does not load the installers and back ends.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from envbuild.api.keywords import (
    AnyPath,
    ChoiceKeywords,
    HostKeywords,
    Texts,
    folder_of,
    own_errors,
    path_of,
    progress_of,
    refuse_unknown,
    taken,
    texts,
)
from envbuild.errors import InputError
from envbuild.host.types import Host
from envbuild.matrix.load import load_matrix
from envbuild.progress import Progress
from envbuild.steps.arguments import ChoiceArguments, HostArguments, checked, parse_image
from envbuild.steps.context import described_host, open_context
from envbuild.steps.resolve import Resolution, resolve_project

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuild.doctor.types import Diagnosis
    from envbuild.steps.check import ProjectCheck, ReleaseCheck
    from envbuild.steps.check_dockerfile import DockerfileCheck
    from envbuild.steps.check_image import ImageCheck
    from envbuild.steps.inspect import Inspection


@own_errors()
def detect() -> Host:
    """Describe this machine: its system, driver and GPUs. A card that cannot be used raises `OutsideError`."""
    from envbuild.host.detect import detect as detect_host

    return detect_host(load_matrix())


@own_errors()
def resolve(
    frameworks: Texts | None = None,
    *,
    explain: bool = False,
    project: AnyPath = ".",
    progress: Progress | None = None,
    **flags: Unpack[ChoiceKeywords],
) -> Resolution:
    """Pick the framework builds, CUDA, cuDNN and Python, offline. Where nothing fits, it raises `NoBuildError`.

    What the envbuild.yaml in the folder `project` asks for counts too.
    """
    refuse_unknown(flags, ChoiceKeywords)
    choice, host = taken(ChoiceArguments, {**flags, "frameworks": frameworks}), taken(HostArguments, flags)
    return resolve_project(
        open_context("resolve", folder_of("project", project), choice, host, progress_of(progress)), explain
    )


@own_errors()
def check(
    frameworks: Texts | None = None,
    *,
    cudnn: str | None = None,
    image: str | None = None,
    env: str | None = None,
    dockerfile: AnyPath | None = None,
    build_arg: Texts | None = None,
    stage: str | None = None,
    context: AnyPath | None = None,
    project: AnyPath = ".",
    progress: Progress | None = None,
    **flags: Unpack[ChoiceKeywords],
) -> ReleaseCheck | ImageCheck | DockerfileCheck | ProjectCheck:
    """Judge one release, such as `paddle==2.5.1`, an image or a Dockerfile. With none, judge the project in `project`.

    Where that project has targets, and no other machine is named, it is judged for all of them.
    """
    from envbuild.steps import check as steps
    from envbuild.steps.check_dockerfile import check_dockerfile, check_dockerfile_on_targets, dockerfile_named
    from envbuild.steps.check_image import check_image, check_image_on_targets
    from envbuild.steps.check_targets import targets_to_check

    refuse_unknown(flags, ChoiceKeywords)
    choice, host_flags = taken(ChoiceArguments, {**flags, "frameworks": frameworks}), taken(HostArguments, flags)
    folder, progress = folder_of("project", project), progress_of(progress)
    if env is not None and image is None:
        raise InputError(
            "bad-usage", "--env goes with --image.", "For a Python on this machine, use `envbuild doctor`."
        )
    if (build_arg or stage or context) and dockerfile is None:
        raise InputError("bad-usage", "--build-arg, --stage and --context go with --dockerfile.")
    if image is not None:
        if cudnn or choice.given or dockerfile is not None:
            raise InputError("bad-usage", "--image goes with --env and host flags only.", "Drop the others.")
        name, python = checked("--image", image, parse_image), env and path_of("env", env).as_posix()
        if hosts := targets_to_check(folder, host_flags, load_matrix()):
            return check_image_on_targets(load_matrix(), name, hosts, env=python, progress=progress)
        host = described_host(folder, host_flags, progress)
        return check_image(load_matrix(), name, host, host_flags, env=python, progress=progress)
    if dockerfile is not None:
        if cudnn or choice.given:
            cause = "--dockerfile goes with --build-arg, --stage, --context and host flags only."
            raise InputError("bad-usage", cause, "Drop the others.")
        stage, top = stage and texts("stage", stage)[0], None if context is None else folder_of("context", context)
        file = dockerfile_named(path_of("dockerfile", dockerfile), texts("build_arg", build_arg or ()), stage, top)
        if hosts := targets_to_check(folder, host_flags, load_matrix()):
            return check_dockerfile_on_targets(load_matrix(), file, hosts)
        host = described_host(folder, host_flags, progress)
        return check_dockerfile(load_matrix(), file, host, is_target=bool(host_flags.target))
    if choice.frameworks:
        if hosts := targets_to_check(folder, host_flags, load_matrix()):
            return steps.check_release_on_targets(load_matrix(), choice, hosts, host_flags, cudnn)
        return steps.check_release(
            load_matrix(), choice, described_host(folder, host_flags, progress), host_flags, cudnn
        )
    if cudnn or choice.given:
        raise InputError("bad-usage", "These flags need a release to judge.", "Name one: paddle==2.6.2")
    return steps.check_project(open_context("lock", folder, choice, host_flags, progress), host_flags)


@own_errors()
def inspect(
    path: AnyPath, *, project: AnyPath = ".", progress: Progress | None = None, **flags: Unpack[HostKeywords]
) -> Inspection:
    """Read the GPU code in a wheel, a library or a folder, without running it. With a host described, judge it."""
    from envbuild.steps.inspect import inspect as inspect_path

    refuse_unknown(flags, HostKeywords)
    host_flags = taken(HostArguments, flags)
    host = (
        described_host(folder_of("project", project), host_flags, progress_of(progress)) if host_flags.given else None
    )
    return inspect_path(load_matrix(), path_of("path", path), host)


@own_errors()
def doctor(
    *,
    env: AnyPath | None = None,
    log: AnyPath | None = None,
    data: AnyPath | None = None,
    project: AnyPath = ".",
    **flags: Unpack[HostKeywords],
) -> Diagnosis:
    """Explain what is wrong with a Python (`env`), a log (`-` is standard input) or a data folder.

    With none of them, it examines the active environment, or else that of the project in the folder `project`.
    """
    from envbuild.doctor.data import diagnose_data
    from envbuild.steps.doctor import examine_environment, examine_log

    refuse_unknown(flags, HostKeywords)
    host_flags, matrix = taken(HostArguments, flags), load_matrix()
    if host_flags.target:
        raise InputError("bad-usage", "doctor takes no --target.", "Describe the machine with --gpu and --driver.")
    parts = []
    if env is not None or (log is None and data is None):
        parts.append(
            examine_environment(
                matrix,
                None if env is None else str(path_of("env", env)),
                host_flags,
                folder_of("project", project).absolute(),
            )
        )
    if log is not None:
        parts.append(examine_log(matrix, None if log == "-" else path_of("log", log), host_flags.description()))
    if data is not None:
        parts.append(diagnose_data(path_of("data", data)))
    return sum(parts[1:], parts[0])
