"""Counts the bytes that releases send to a real registry, and times a build and push against a plain Dockerfile.

    python -m benchmarks.pushes --base-image IMAGE [torch] [onnxruntime] [time]

docs/reference/benchmarks.md has the method and the results. It needs Linux, Docker and Debian's docker-registry.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin

from envbuild.network.settings import Network, load_network
from envbuild.oci import Repository
from tests.support.registries import line_to
from tests.support.tools import running_registry, sh

SPEC = """frameworks: [{framework}]
python: "3.11"
toolchain: false
registry: {registry}/bench/train
image: {{base: {base}, copy: [train.py]}}
targets:
  lab: {{gpu: RTX 3090, driver: "550.90"}}
  cloud: {{gpu: A100, driver: "{driver}"}}
"""
# Built before the clock starts, as if it had been pulled.
PLAIN_BASE = """FROM {base}
RUN apt-get update && apt-get install -y --no-install-recommends python3 && rm -rf /var/lib/apt/lists/*
COPY uv /usr/local/bin/
COPY ca.crt /etc/ssl/certs/ca-certificates.crt
"""
PLAIN = """FROM envbuild-bench-base
RUN uv venv /opt/env && uv pip install --system-certs --python /opt/env --no-cache {index} torch==2.6.0 numpy
COPY train.py /workspace/
"""


class Bench:
    """A project, a registry behind a line that counts bytes, and an engine that forgets each image."""

    def __init__(self, folder: Path, line, base: str) -> None:
        self.folder, self.line, self.base = folder, line, base
        self.project = folder / "project"
        self.project.mkdir()
        (self.project / "train.py").write_text("print('step 1')\n")

    def envbuild(self, *arguments: str) -> str:
        env = os.environ | {"ENVBUILD_HOME": str(self.folder / "home")}
        return sh(sys.executable, "-m", "envbuild", *arguments, cwd=self.project, env=env)

    def release(self, framework: str, driver: str = "550.54.14") -> tuple[int, int, float]:
        """Build and push, and return the bytes sent, the image's compressed size and the seconds."""
        spec = SPEC.format(framework=framework, registry=self.line.address, base=self.base, driver=driver)
        (self.project / "envbuild.yaml").write_text(spec)
        before, start = self.line.bytes["sent"], time.perf_counter()
        (image,) = json.loads(self.envbuild("build", "--all", "--push", "--json"))["images"]
        sent, seconds = self.line.bytes["sent"] - before, time.perf_counter() - start
        self.envbuild("prune", "--keep-cache")
        manifest = Repository(image["image"], Network(), insecure=True).manifest(image["digest"])
        size = sum(layer.size for layer in manifest.layers)
        print(f"  {framework}: sent {sent:,} of {size:,} bytes in {len(manifest.layers)} layers, {seconds:.0f} s")
        return sent, size, seconds

    def plain_release(self) -> float:
        """Build torch from a Dockerfile with uv, push it with Docker, and return the seconds."""
        network, name = load_network(), f"{self.line.address}/bench/plain"
        shutil.copy(find_uv_bin(), self.project / "uv")
        shutil.copy(network.ca_bundle or "/etc/ssl/certs/ca-certificates.crt", self.project / "ca.crt")
        build = ["docker", "build", "--network=host", "--no-cache", "-f-", self.project, "-t"]
        sh(*build, "envbuild-bench-base", input=PLAIN_BASE.format(base=self.base))
        before, start = self.line.bytes["sent"], time.perf_counter()
        sh(*build, name, input=PLAIN.format(index=f"--default-index={network.index}" if network.index else ""))
        built = time.perf_counter() - start
        sh("docker", "push", name)
        seconds = time.perf_counter() - start
        sh("docker", "rmi", name, "envbuild-bench-base")
        print(f"  Dockerfile: sent {self.line.bytes['sent'] - before:,} bytes, {seconds:.0f} s, {built:.0f} to build")
        return seconds


@contextmanager
def fresh(base: str) -> Iterator[Bench]:
    """Yield a bench with empty caches and an empty registry."""
    with (
        tempfile.TemporaryDirectory(prefix="envbuild-bench-") as folder,
        running_registry(Path(folder)) as registry,
        line_to(registry) as line,
    ):
        yield Bench(Path(folder), line, base)


def measure(part: str, base: str, runs: int) -> Iterator[tuple[str, float, float]]:
    """Yield each figure of a part, with its name and its target."""
    if part == "time":
        ratios = []
        for run in range(runs):
            with fresh(base) as ours, fresh(base) as theirs:
                sides = [lambda: ours.release("torch==2.6.0")[2], theirs.plain_release]
                # They take turns at going first, since the first may warm a mirror for the other.
                times = {side: side() for side in (reversed(sides) if run % 2 else sides)}
            ratios.append(times[sides[0]] / times[sides[1]])
        yield "build and push, against a Dockerfile with uv", statistics.median(ratios), 0.6
        return
    old, new, most = {"torch": ("2.5.1", "2.6.0", 0.55), "onnxruntime": ("1.22.*", "1.23.*", 0.25)}[part]
    with fresh(base) as bench:
        bench.release(f"{part}=={old}")
        sent, size, _ = bench.release(f"{part}=={new}")
        yield f"{part} {old}, then {new}: the share that is sent", sent / size, most
        (bench.project / "train.py").write_text("print('step 2')\n")
        yield "an edit of the code: MB sent", bench.release(f"{part}=={new}")[0] / 1e6, 1
        # What remains are the requests that find the image there.
        yield "another driver for one target: MB sent", bench.release(f"{part}=={new}", "550.54.15")[0] / 1e6, 0.01


def main() -> int:
    """Print a Markdown table, and return 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["torch", "onnxruntime", "time"])
    parser.add_argument("--base-image", default="debian:12-slim", help="Debian 12, already in the engine")
    parser.add_argument("--runs", type=int, default=3, help="of `time`")
    arguments = parser.parse_args()
    rows = [row for part in arguments.parts for row in measure(part, arguments.base_image, arguments.runs)]
    print("| Figure | Measured | Target |\n|---|---|---|")
    for name, value, most in rows:
        print(f"| {name} | {value:.3f} | {most}{', missed' if value > most else ''} |")
    return int(any(value > most for _, value, most in rows))


if __name__ == "__main__":
    sys.exit(main())
