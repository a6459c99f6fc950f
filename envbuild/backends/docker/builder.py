"""Builds a context: with BuildKit through the CLI where that is there, else with the classic builder."""

from __future__ import annotations

import logging
import os
import re
import tempfile
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild.backends.docker.engine import Engine, engine_errors
from envbuild.errors import NETWORK_FIX, OutsideError
from envbuild.installers.failures import tool_failure
from envbuild.plan.recipe import Recipe
from envbuild.progress import Progress
from envbuild.render.docker import render_context, settings_script
from envbuild.render.output import write_scratch
from envbuild.shipped import process

log = logging.getLogger(__name__)

# The lines that show progress: each builder's slow steps, and the installers' downloads.
_PROGRESS = re.compile(
    r"(?:#\d+ (?:[\d.]+ )?)?\s*((?:Step \S+ :|\[.+?\]) (?:RUN|COPY --from).*|Download(?:ing|ed) .*"
    r"|Installing \d+ conda.*|Installed \d+.*|exporting layers)"
)


@dataclass(frozen=True)
class Builder:
    """Builds a recipe's images from Dockerfiles."""

    engine: Engine
    recipe: Recipe
    # Why a builder is needed at all.
    reason: str
    # Of a buildx builder.
    name: str | None
    network_mode: str | None
    progress: Progress
    on_stage: Callable[[str], None]

    def whole_image(
        self, base: str, tag: str, labels: Mapping[str, str], private: Path, options: Sequence[str]
    ) -> None:
        """Build the recipe's image. `private` is a folder for the credentials, which BuildKit gets as secrets."""
        recipe, secrets = self.recipe, self.engine.has_buildkit
        files = render_context(
            replace(recipe, network=recipe.network.public() if secrets else recipe.network, labels=labels),
            base,
            secrets,
        )
        (private / "settings").write_text(settings_script(recipe.network, recipe.environment), "utf-8")
        mounted = {"settings": private / "settings", "netrc": Path(os.environ.get("NETRC") or Path.home() / ".netrc")}
        # The option is a line of CSV.
        sources = {name: str(path).replace('"', '""') for name, path in mounted.items() if path.is_file()}
        self.run(files, tag, {}, [*(f'--secret=id={name},"src={path}"' for name, path in sources.items()), *options])

    def run(
        self, files: Mapping[str, str | bytes], tag: str, labels: Mapping[str, str], options: Sequence[str] = ()
    ) -> None:
        """Build a context of these files, with the recipe's proxies."""
        network, mode, progress = self.recipe.network, self.network_mode, self.progress
        if network.offline:
            cause = f"This image is built in containers that need the network: {self.reason}."
            raise OutsideError("offline", cause, "Build it where there is a network, or use --backend conda.")
        if mode is None and network.uses_loopback(self.recipe.environment.mirrorable):
            progress.note("A mirror or proxy is on this machine itself, so the build uses the host's network.")
            mode = "host"
        if self.name:
            options = [*options, f"--builder={self.name}", "--load", *["--allow=network.host"] * (mode == "host")]
        title = f"Building with {'BuildKit' if self.engine.has_buildkit else 'the classic builder'}: {self.reason}"
        with (
            tempfile.TemporaryDirectory(prefix="envbuild-", ignore_cleanup_errors=True) as folder,
            progress.step(title),
        ):
            write_scratch(Path(folder), files)
            build_image(self.engine, Path(folder), tag, labels, network.proxies, mode, progress, self.on_stage, options)


def build_image(
    engine: Engine,
    context: Path,
    tag: str,
    labels: Mapping[str, str],
    proxies: Mapping[str, str],
    network: str | None,
    progress: Progress,
    on_stage: Callable[[str], None],
    options: Sequence[str] = (),
) -> None:
    """Build the Dockerfile in a folder, showing its slow steps.

    `on_stage` gets the id of each build stage that the classic builder leaves behind. `options` are for buildx.
    """

    def show(line: str) -> None:
        log.debug("%s", line)
        if match := _PROGRESS.fullmatch(line):
            progress.detail(textwrap.shorten(re.sub(r"\. \S+settings.sh +&& ", "", match[1]), 100, placeholder=" ..."))

    if engine.cli and engine.has_buildkit:
        # Plain `docker build` keeps to the engine's own builder, which sees its images.
        verb = ["buildx", "build"] if "--load" in options else ["build"]
        command = [engine.cli, *verb, "--progress=plain", "--tag", tag, *options]
        command += [f"--label={name}={value}" for name, value in labels.items()]
        # By name only, so that a proxy's password is not in the process list. Docker keeps these out of the history.
        command += [f"--build-arg={name}" for name in proxies]
        command += [f"--network={network}"] if network else []
        outcome = process.run([*command, str(context)], {**os.environ, **proxies, "DOCKER_BUILDKIT": "1"}, on_line=show)
        failed, output = bool(outcome.code), _cause(outcome.output)
    else:
        lines: list[str] = []
        failed = False
        with engine_errors():
            for event in engine.client.api.build(
                path=str(context),
                tag=tag,
                labels=dict(labels),
                buildargs=dict(proxies),
                network_mode=network,
                rm=True,
                forcerm=True,
                decode=True,
            ):
                failed |= "error" in event
                if stage := event.get("aux", {}).get("ID"):
                    on_stage(stage)
                text = re.sub(r"\x1b\[[\d;]*m", "", event.get("stream") or event.get("error") or "")
                for line in filter(str.strip, text.splitlines()):
                    lines.append(line)
                    show(line)
        output = "\n".join(lines)
    if failed:
        with engine_errors():
            engine.client.ping()
        hint = "" if network == "host" else " If this machine reaches them and containers do not, add --network host."
        raise tool_failure("The image build", output, NETWORK_FIX + hint)


def _cause(output: str) -> str:
    """BuildKit ends with the failed step's output between two rules, and then quotes the Dockerfile."""
    parts = re.split(r"(?m)^------$", output)
    return parts[-2] if len(parts) > 2 else output
