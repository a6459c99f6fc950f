"""Runs the smoke test as the jobs of a cluster's scheduler."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from envbuild.fleet.jobs.kubernetes import Kubernetes
from envbuild.fleet.jobs.slurm import Slurm
from envbuild.fleet.jobs.types import Runner, Submission
from envbuild.fleet.schedulers import Scheduler

RUNNERS: Mapping[Scheduler, Callable[[Submission], Runner]] = {"kubernetes": Kubernetes, "slurm": Slurm}
