"""Jobs on Slurm, through the user's sbatch, squeue, scontrol and scancel."""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from envbuild.fleet.jobs.tools import call
from envbuild.fleet.jobs.types import MEMORY_MIB, Job, State, Submission
from envbuild.fleet.nodes import read_nodes
from envbuild.fleet.nodes.types import Node
from envbuild.oci.references import DOCKER_HUB, Reference
from envbuild.render.text import fill
from envbuild.shipped.process import last_lines

# The lines by which the script tells how far it has come. The second is printed inside the container.
_MARK = "envbuild-prove:"
_NODE = re.compile(rf"(?m){_MARK} node (\S+)$")
_BEGUN = re.compile(rf"(?m){_MARK} testing$")
_EXIT = re.compile(rf"(?m){_MARK} exit (\d+)$")
# Those lines, and the codes for colours.
_NOISE = re.compile(rf"{_MARK} .*\n|\x1b\[[0-9;]*m")
# The states of a job that Slurm has stopped, and of one whose script has come to its end.
_STOPPED = ("BOOT_FAIL", "CANCELLED", "DEADLINE", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT")
_FINISHED = ("COMPLETED", "FAILED")
# Seconds. The time in the queue is no part of a job's limit, and a long limit would keep it there.
_TO_FETCH = 1800
# Seconds that NFS may take to show here what a node has written.
_FILE_DELAY = 60


class Slurm:
    """Runs each job as a batch script on one node. Their output comes back through a shared folder."""

    def __init__(self, submission: Submission) -> None:
        self._submission = submission
        self._name = f"envbuild-{submission.run}"
        self._all_names: set[str] = set()
        self._ids: dict[str, str] = {}
        self._finished_at: dict[str, float] = {}
        # The user's defaults for these tools are filters, which would hide jobs of this run.
        self._env = {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}

    def nodes(self) -> list[Node]:
        """Return the cluster's nodes."""
        text = call(["scontrol", "show", "nodes"], fix="Check that `scontrol show nodes` works.")
        nodes = read_nodes(text, "scontrol's list")
        self._all_names = {node.name for node in nodes}
        return nodes

    def files(self, jobs: Sequence[Job]) -> Mapping[str, str]:
        """Return a batch script for each job."""
        return {f"{job.name}.sbatch": self._script(job) for job in jobs}

    def _script(self, job: Job) -> str:
        runtime, subject = self._submission.runtime, job.subject
        if isinstance(subject, Reference):
            where = _for_enroot(subject) if runtime == "pyxis" else f"docker://{subject.repository}@{subject.digest}"
        else:
            where = str(subject.path)
        return fill("ci/prove.sbatch.j2", job=job, options=self._options(job), runtime=runtime, where=where, mark=_MARK)

    def _minutes(self) -> int:
        return math.ceil((min(self._submission.start_limit, _TO_FETCH) + self._submission.test_limit) / 60) + 1

    def _options(self, job: Job) -> list[str]:
        """Return the script's options for sbatch. The user's come last, and so win."""
        given, names = self._submission.arguments, [node.name for node in job.nodes]
        partitions = dict.fromkeys(each for node in job.nodes for each in node.partitions)
        options = [f"--job-name=envbuild-{job.name}", "--nodes=1", "--ntasks=1", "--no-requeue"]
        options += [f"--time={self._minutes()}", f"--partition={','.join(partitions)}"]
        # sbatch refuses --mem beside --mem-per-cpu or --mem-per-gpu.
        if not any(each.startswith("--mem") for each in given):
            options.append(f"--mem={min(MEMORY_MIB, *(node.memory_mib or MEMORY_MIB for node in job.nodes))}M")
        if job.gpus:
            options.append(f"--gres={job.gpus.resource}:{job.gpus.count}")
        # A longer --nodelist asks for all of its nodes, in the releases that many clusters run.
        if not names[1:]:
            options.append(f"--nodelist={names[0]}")
        elif others := sorted(self._all_names.difference(names)):
            options.append(f"--exclude={','.join(others)}")
        return [*options, *given]

    def _output_file(self, job: Job) -> Path:
        return self._submission.folder / f"{job.name}.out"

    def submit(self, job: Job) -> None:
        """Submit the job's script."""
        path = str(self._output_file(job))
        # Slurm expands % in the path, unless there is a backslash in it.
        pattern = path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")
        # With it Slurm drops a job that is still waiting when envbuild has been killed.
        deadline = math.ceil(self._submission.start_limit / 60) + self._minutes() + 1
        has_own_limit = any(each.startswith(("--time", "--deadline")) for each in self._submission.arguments)
        words = [f"--job-name={self._name}", f"--output={pattern}", f"--error={pattern}"]
        words += [] if has_own_limit or "SBATCH_TIMELIMIT" in os.environ else [f"--deadline=now+{deadline}minutes"]
        answer = call(["sbatch", "--parsable", *words], self._script(job))
        self._ids[job.name] = answer.strip().rpartition("\n")[2].partition(";")[0]

    def states(self, jobs: Sequence[Job]) -> Mapping[str, State]:
        """Return each job's state, from the queue and from what it has written so far."""
        words = ["squeue", "--noheader", "--all", "--states=all", f"--name={self._name}", "--format=%i|%T|%N|%r"]
        rows = {
            cells[0]: cells[1:] for line in call(words, env=self._env).splitlines() if (cells := line.split("|", 3))
        }
        # Slurm forgets a job some minutes after its end.
        return {job.name: self._state(job, *rows.get(self._ids[job.name], ("COMPLETED", "", ""))) for job in jobs}

    def _state(self, job: Job, state: str, node: str, reason: str) -> State:
        file = self._output_file(job)
        output = file.read_text("utf-8", errors="replace") if file.exists() else ""
        named, code, has_begun = _NODE.search(output), _EXIT.search(output), _BEGUN.search(output)
        place, said = named[1] if named else node or None, _NOISE.sub("", output)
        reason = "" if reason == "None" else reason
        # 1 and 3 are the test's own codes. Any higher one may be Slurm's doing.
        if code and has_begun and (int(code[1]) <= 3 or state in _FINISHED):
            return State("ended", node=place, exit_code=int(code[1]), output=said)
        if state in _STOPPED:
            return State("lost", f"Slurm has ended it as {state}", place)
        if code and state in _FINISHED:
            cause = f"{self._submission.runtime} could not start the environment there:\n{last_lines(said, 6)}"
            return State("lost", cause, place)
        if state in _FINISHED:
            if time.monotonic() - self._finished_at.setdefault(job.name, time.monotonic()) < _FILE_DELAY:
                return State("running", node=place)
            cause = f"Slurm has ended it as {state}{f' ({reason})' if reason else ''}, and its output is not here"
            return State("lost", f"{cause}. The nodes must share {file.parent.parent}, or that of --reports", place)
        if state == "SUSPENDED":
            return State("stuck", "Slurm has suspended it", place)
        if has_begun:
            return State("running", node=place)
        if state == "PENDING":
            return State("waiting", f"PENDING: {reason}" if reason else "")
        return State("waiting", "the node is starting the environment", place)

    def remove(self) -> None:
        """Cancel the run's jobs."""
        words = ["scancel", f"--name={self._name}"]
        call(words, env=self._env, fix=f"Remove them with: {' '.join(words)}")


def _for_enroot(image: Reference) -> str:
    """Return an image's name with the digest in the tag's place, which enroot 3 needs and enroot 4 still takes."""
    registry = "" if image.host == DOCKER_HUB else f"{image.host}#"
    return f"{registry}{image.path}:{image.digest}"
