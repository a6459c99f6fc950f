"""A job that proves one target, and what every scheduler's runner does with it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from envbuild.fleet.nodes.types import Node, Offer
from envbuild.fleet.schedulers import Runtime
from envbuild.oci.references import Reference

# Room for CUDA's libraries and the data loader's workers, which a cluster's default may not leave.
MEMORY_MIB = 8192


@dataclass(frozen=True)
class Submission:
    """How the jobs of one run are submitted."""

    # Tells this run's jobs from all others.
    run: str
    # For files that the jobs read and write. On Slurm the nodes must see it.
    folder: Path
    # Seconds for a job to be scheduled and to fetch its image, and then for its test.
    start_limit: float
    test_limit: float
    # Passed on to kubectl or sbatch.
    arguments: Sequence[str] = ()
    patch: Path | None = None
    runtime: Runtime | None = None


@dataclass(frozen=True)
class Prefix:
    """A conda environment on a shared file system, and the folder that has its copy of the smoke test."""

    path: Path
    smoke: Path


@dataclass(frozen=True)
class Job:
    """The smoke test of one target, on any one of some nodes."""

    # Unique in its run, and fit for the name of a file or of a Kubernetes object.
    name: str
    target: str
    nodes: tuple[Node, ...]
    # None for a target with no GPU.
    gpus: Offer | None
    # An image is named by its digest.
    subject: Reference | Prefix
    # For envbuild-smoke.
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class State:
    """How far a job has come.

    `stuck` is waiting on a fault that is tried again but seldom passes, such as an image that cannot be pulled.
    `ended` has run its test to some end, good or bad. `lost` has been stopped before the test could tell anything.
    """

    phase: Literal["waiting", "stuck", "running", "ended", "lost"]
    # In the scheduler's words.
    reason: str = ""
    node: str | None = None
    exit_code: int | None = None
    output: str = ""


class Runner(Protocol):
    """A scheduler, reached through the user's own command-line tools."""

    def nodes(self) -> list[Node]:
        """Return the cluster's nodes."""

    def files(self, jobs: Sequence[Job]) -> Mapping[str, str]:
        """Return what would be submitted for the jobs, by file name."""

    def submit(self, job: Job) -> None:
        """Submit a job, or raise OutsideError if the scheduler refuses it."""

    def states(self, jobs: Sequence[Job]) -> Mapping[str, State]:
        """Return how far each of these submitted jobs has come, by its name."""

    def remove(self) -> None:
        """Remove every job of this run, even one whose submission has not been confirmed."""
