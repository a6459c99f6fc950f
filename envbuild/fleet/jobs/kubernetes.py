"""Jobs on Kubernetes, through the user's kubectl."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from envbuild.errors import InputError, OutsideError
from envbuild.fleet.jobs.tools import call
from envbuild.fleet.jobs.types import MEMORY_MIB, Job, State, Submission
from envbuild.fleet.nodes import read_nodes
from envbuild.fleet.nodes.types import Node
from envbuild.oci.references import Reference

_CONTAINER = "smoke"
_RUN, _JOB = "envbuild/run", "envbuild/job"
_GPU_TAINT = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
_STARTING = ("ContainerCreating", "PodInitializing")
# Seconds after which the cluster removes a finished job by itself, in case envbuild has been killed.
_KEPT_FOR = 3600

Object = Mapping[str, Any]


class Kubernetes:
    """Runs each job as a Job with one pod, in the namespace that kubectl uses."""

    def __init__(self, submission: Submission) -> None:
        self._submission = submission
        self._selector = f"--selector={_RUN}={submission.run}"

    def _kubectl(self, *words: str, stdin: str = "", fix: str | None = None) -> str:
        return call(["kubectl", *self._submission.arguments, *words], stdin, fix=fix)

    def _list(self, kinds: str, selector: str) -> list[Object]:
        return list(json.loads(self._kubectl("get", kinds, selector, "--output=json"))["items"])

    def _name(self, job: Job) -> str:
        return f"envbuild-{self._submission.run}-{job.name}"

    def nodes(self) -> list[Node]:
        """Return the cluster's nodes."""
        fix = "Check that `kubectl get nodes` works. --scheduler-arg=--context=NAME chooses another cluster."
        return read_nodes(self._kubectl("get", "nodes", "--output=json", fix=fix), "kubectl's list")

    def files(self, jobs: Sequence[Job]) -> Mapping[str, str]:
        """Return one file with a manifest for each job, to which the cluster gives a new name at each use."""
        manifests = [self._manifest(job, {"generateName": f"envbuild-{job.name}-"}, {}) for job in jobs]
        heading = "# Written by `envbuild ci prove`. A job completes only if its image passes.\n"
        usage = "#   kubectl create -f jobs.yaml\n"
        return {"jobs.yaml": heading + usage + yaml.safe_dump_all(manifests, sort_keys=False)}

    def submit(self, job: Job) -> None:
        """Create the Job."""
        manifest = self._manifest(job, {"name": self._name(job)}, {_RUN: self._submission.run})
        self._kubectl("create", "--filename=-", stdin=json.dumps(manifest))

    def _manifest(self, job: Job, naming: Object, more_labels: Mapping[str, str]) -> Object:
        labels = {"app.kubernetes.io/name": "envbuild-prove", _JOB: job.name, **more_labels}
        manifest = {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {**naming, "labels": dict(labels)},
            "spec": {
                # A second try on another node would hide the first one's failure.
                "backoffLimit": 0,
                "activeDeadlineSeconds": math.ceil(self._submission.start_limit + self._submission.test_limit) + 60,
                "ttlSecondsAfterFinished": _KEPT_FOR,
                "template": {"metadata": {"labels": dict(labels)}, "spec": _pod(job)},
            },
        }
        patched = self._patched(manifest)
        if job.gpus or any(node.cards for node in job.nodes):
            # After the patch, whose list would replace it.
            patched["spec"]["template"]["spec"].setdefault("tolerations", []).append(dict(_GPU_TAINT))
        return patched

    def _patched(self, manifest: dict[str, Any]) -> dict[str, Any]:
        if not (patch := self._submission.patch):
            return manifest
        words = ["patch", "--local", "--filename=-", f"--patch-file={patch}", "--output=json"]
        fix = "Write it as a part of a Job, such as `spec: {template: {spec: {runtimeClassName: nvidia}}}`."
        try:
            patched: dict[str, Any] = json.loads(self._kubectl(*words, stdin=json.dumps(manifest)))
        except OutsideError as error:
            raise InputError("bad-file", f"{patch} does not apply to a Job. {error.message}", fix) from error
        with suppress(KeyError, TypeError, StopIteration):
            if _essentials(patched) == _essentials(manifest):
                return patched
        cause = f"{patch} changes what is tested or how its job is found."
        fix = (
            "Leave alone the Job's name, labels of envbuild's, counts and restartPolicy, and the image and command of "
            f"the container `{_CONTAINER}`. The namespace is chosen with --scheduler-arg=--namespace=NAME."
        )
        raise InputError("bad-file", cause, fix)

    def states(self, jobs: Sequence[Job]) -> Mapping[str, State]:
        """Return the state of each job's pod, or of the job itself where it has none."""
        found = {
            (each["kind"], each["metadata"]["labels"].get(_JOB)): each
            for each in self._list("jobs,pods", self._selector)
        }
        has_podless = any(("Pod", job.name) not in found for job in jobs)
        warnings = self._warnings() if has_podless else {}
        states = {}
        for job in jobs:
            if pod := found.get(("Pod", job.name)):
                states[job.name] = self._with_output(_state_of_pod(pod), pod)
            else:
                states[job.name] = _state_without_pod(found.get(("Job", job.name)), warnings.get(self._name(job)))
        return states

    def _warnings(self) -> dict[str, str]:
        """Return the last warning about each Job. Only an event tells that a quota or a policy refuses its pod."""
        try:
            events = self._list("events", "--field-selector=involvedObject.kind=Job,type=Warning")
        except OutsideError:
            # The user may lack the right to list them, and only an explanation is lost.
            return {}
        return {each["involvedObject"]["name"]: each.get("message", "") for each in events}

    def _with_output(self, state: State, pod: Object) -> State:
        if state.phase != "ended":
            return state
        try:
            return replace(state, output=self._kubectl("logs", pod["metadata"]["name"], f"--container={_CONTAINER}"))
        except OutsideError as error:
            return replace(state, phase="stuck", reason=f"its log cannot be read. {error.message}")

    def remove(self) -> None:
        """Delete the run's Jobs, and with them their pods."""
        fix = f"Remove them with: kubectl delete jobs {self._selector}"
        self._kubectl("delete", "jobs", self._selector, "--cascade=background", "--wait=false", fix=fix)


def _pod(job: Job) -> dict[str, Any]:
    assert isinstance(job.subject, Reference)
    gpus = {job.gpus.resource: job.gpus.count} if job.gpus else {}
    # A term takes one name, and any one term will do.
    places = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [n.name]}]} for n in job.nodes]
    container = {
        "name": _CONTAINER,
        "image": f"{job.subject.repository}@{job.subject.digest}",
        "command": ["envbuild-smoke", *job.arguments],
        "resources": {"requests": {"cpu": "250m", "memory": "2Gi"}, "limits": {"memory": f"{MEMORY_MIB}Mi", **gpus}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 5,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": places}}},
        "containers": [container],
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
    }


def _essentials(manifest: Object) -> tuple[object, ...]:
    """Return the parts of a Job on which it rests that its result is found, and is the smoke test's only one."""
    template = manifest["spec"]["template"]
    container = next(each for each in template["spec"]["containers"] if each["name"] == _CONTAINER)
    return (
        [manifest["metadata"].get(key) for key in ("name", "namespace")],
        [each["metadata"]["labels"].get(key) for each in (manifest, template) for key in (_RUN, _JOB)],
        [manifest["spec"].get(key) for key in ("backoffLimit", "completions", "parallelism")],
        template["spec"]["restartPolicy"],
        [container.get(key) for key in ("image", "command", "args")],
    )


def _explained(thing: Object) -> str:
    return ": ".join(filter(None, (thing.get("reason"), thing.get("message"))))


def _true_condition(thing: Object, kind: str) -> Object | None:
    conditions = (thing.get("status") or {}).get("conditions") or ()
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, "True")), None)


def _state_without_pod(job: Object | None, warning: str | None) -> State:
    if job is None:
        return State("lost", "its job has been deleted")
    if ending := _true_condition(job, "Failed") or _true_condition(job, "Complete"):
        return State("lost", f"its pod is gone. {_explained(ending)}")
    if warning:
        return State("waiting", warning)
    return State("waiting", "its job is suspended" if job["spec"].get("suspend") else "")


def _state_of_pod(pod: Object) -> State:
    """The container's own state decides, since one that a mesh has put beside it may keep the pod running."""
    status, node = pod.get("status") or {}, pod["spec"].get("nodeName")
    own = (each.get("state") or {} for each in status.get("containerStatuses") or () if each["name"] == _CONTAINER)
    container: Object = next(own, {})
    ending = container.get("terminated")
    # 1 and 3 are the test's own codes. Any higher one may be the doing of whoever has taken the pod away.
    if not (ending and ending["exitCode"] <= 3):
        if disruption := _true_condition(pod, "DisruptionTarget"):
            return State("lost", _explained(disruption), node)
        if pod["metadata"].get("deletionTimestamp"):
            return State("lost", "its pod has been deleted", node)
        if status.get("phase") == "Failed" and (status.get("reason") or not ending):
            return State("lost", _explained(status) or "its pod has failed before the test began", node)
    if ending and ending.get("reason") == "OOMKilled":
        return State("lost", "it has reached the pod's limit on memory, which --patch can raise", node)
    if ending:
        return State("ended", _explained(ending) if ending.get("message") else "", node, ending["exitCode"])
    if "running" in container:
        return State("running", node=node)
    if (waiting := container.get("waiting")) and waiting.get("reason") not in _STARTING:
        return State("stuck", _explained(waiting), node)
    if node:
        return State("waiting", "the node is fetching the image or making the container", node)
    unscheduled = (each for each in status.get("conditions") or () if each["type"] == "PodScheduled")
    # After its first sentence, the scheduler tells what else it has tried in vain.
    return State("waiting", _explained(next(unscheduled, {})).partition(". ")[0])
