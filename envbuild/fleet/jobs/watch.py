"""Submits jobs, follows them to their end, and removes them whatever happens."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from envbuild.errors import OutsideError
from envbuild.fleet.jobs.types import Job, Runner, State, Submission
from envbuild.fleet.kinds import some_of
from envbuild.progress import Progress
from envbuild.shipped.process import signals_held

# Seconds for which a fault may last, of a job that is stuck or of a scheduler that does not answer.
_GRACE = 120
_LONGEST_PAUSE = 10
_NEWS = {"running": "testing", "ended": "ended", "lost": "not run"}


@dataclass
class _Watched:
    job: Job
    state: State = field(default_factory=lambda: State("waiting"))
    submitted_at: float = field(default_factory=time.monotonic)
    # When it has come to its present phase.
    since: float = field(default_factory=time.monotonic)
    told: set[str] = field(default_factory=set)

    @property
    def is_over(self) -> bool:
        return self.state.phase in ("ended", "lost")

    def move_to(self, state: State, limits: Submission) -> None:
        """Take on the scheduler's newest word, or give the job up if it has taken too long."""
        now = time.monotonic()
        self.since = self.since if state.phase == self.state.phase else now
        if state.phase == "waiting" and now - self.submitted_at > limits.start_limit:
            cause = f"it has not started within {limits.start_limit:g} s. {state.reason}"
            state = replace(state, phase="lost", reason=cause.strip())
        elif state.phase == "stuck" and now - self.since > min(_GRACE, limits.start_limit):
            state = replace(state, phase="lost")
        elif state.phase == "running" and now - self.since > limits.test_limit:
            state = replace(state, phase="ended", reason=f"the test has not ended within {limits.test_limit:g} s")
        self.state = state

    def tell(self, progress: Progress) -> None:
        """Show its state, unless that has been shown before."""
        state = self.state
        where = state.node or some_of([node.name for node in self.job.nodes])
        news = _NEWS.get(state.phase, state.reason)
        if news and news not in self.told:
            self.told.add(news)
            progress.detail(f"{self.job.target} on {where}: {news}")


def run_jobs(runner: Runner, jobs: Sequence[Job], submission: Submission, progress: Progress) -> dict[str, State]:
    """Return the last state of each job, by its name. They are removed even if this is interrupted."""
    watched: list[_Watched] = []
    try:
        with progress.step(f"Running {len(jobs)} job{'s' * (len(jobs) > 1)}"):
            watched += (_submitted(runner, job) for job in jobs)
            _follow(runner, watched, submission, progress)
    finally:
        with signals_held():
            try:
                runner.remove()
            except OutsideError as error:
                progress.note(f"Warning: the jobs may still be there. {error.message}\n{error.fix}")
    return {each.job.name: each.state for each in watched}


def _submitted(runner: Runner, job: Job) -> _Watched:
    try:
        # A job that was on its way would otherwise arrive after the removal.
        with signals_held():
            runner.submit(job)
    except OutsideError as error:
        return _Watched(job, State("lost", f"it was refused. {error.message}"))
    return _Watched(job)


def _follow(runner: Runner, watched: Sequence[_Watched], submission: Submission, progress: Progress) -> None:
    pause, answered_at = 0.5, time.monotonic()
    while pending := [each for each in watched if not each.is_over]:
        time.sleep(pause)
        pause = min(pause * 1.2, _LONGEST_PAUSE)
        try:
            states, answered_at = runner.states([each.job for each in pending]), time.monotonic()
        except OutsideError as error:
            if time.monotonic() - answered_at < min(_GRACE, submission.start_limit):
                continue
            lost = f"the scheduler does not tell how it has fared. {error.message}"
            states = {each.job.name: State("lost", lost, each.state.node) for each in pending}
        for each in pending:
            each.move_to(states[each.job.name], submission)
            each.tell(progress)
