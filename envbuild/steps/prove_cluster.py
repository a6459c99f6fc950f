"""`ci prove --on`: a cluster's own jobs run the smoke test on its nodes. No engine is needed here."""

from __future__ import annotations

import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from envbuild.backends.built import Built, lock_of
from envbuild.backends.docker.registry import open_repository
from envbuild.backends.docker.remote import has_sbom
from envbuild.backends.usage import held
from envbuild.errors import InputError, NoBuildError
from envbuild.files import read_text
from envbuild.fleet.jobs import RUNNERS
from envbuild.fleet.jobs.types import Job, Prefix, Runner, Submission
from envbuild.fleet.jobs.watch import run_jobs
from envbuild.fleet.kinds import is_same_node, kinds_of, usable
from envbuild.fleet.nodes import read_nodes
from envbuild.fleet.nodes.types import Node
from envbuild.fleet.outcomes import Image
from envbuild.fleet.placement import Place, kinds_by_target, places_for
from envbuild.fleet.promotion import promote
from envbuild.fleet.proofs import ClusterResult, Proof, TargetProof, proof_of
from envbuild.fleet.schedulers import Runtime, Scheduler
from envbuild.host.types import Host
from envbuild.oci import Reference, RemoteImage
from envbuild.project.fit import judge_locked
from envbuild.project.labels import GATED, HOSTS, hosts_label, labelled_inventory
from envbuild.project.lock import Lock
from envbuild.render.image import own_files
from envbuild.render.output import write_files, write_scratch
from envbuild.shipped.smoke.types import Limits
from envbuild.smoke.binaries import report_of_binaries
from envbuild.steps.context import Context
from envbuild.steps.fleet import images_of, require_targets
from envbuild.steps.prove import ProofOptions, chosen_targets, lock_to_prove, locked_hosts

# Beside one for each framework, the smoke test starts a process to survey the cards, to compile and to import.
_OTHER_PROCESSES = 3


@dataclass(frozen=True)
class ClusterOptions:
    """Which cluster, which of its nodes, and how their jobs are submitted."""

    scheduler: Scheduler
    # Seconds for a job to be scheduled and to fetch its image.
    start_limit: float
    runtime: Runtime | None = None
    on_every_node: bool = False
    # Shell patterns for nodes' names.
    only: Sequence[str] = ()
    skipped: Sequence[str] = ()
    gpus: int = 1
    # As for `ci targets`: the user's word on cards, and files that tell the nodes' drivers.
    cards: Mapping[str, str] = field(default_factory=dict)
    drivers_from: Sequence[Path] = ()
    arguments: Sequence[str] = ()
    patch: Path | None = None


@dataclass(frozen=True)
class _Plan:
    runner: Runner
    submission: Submission
    # Each with a proof for what is settled without a job.
    targets: Sequence[TargetProof]
    jobs: Sequence[Job]
    left_out: Mapping[str, str]


@dataclass(frozen=True)
class WrittenJobs:
    """The manifests or scripts that have been written in place of a run."""

    folder: Path
    files: Sequence[str]
    # The targets and nodes that have no job in them.
    missing: ClusterResult

    def to_json(self) -> dict[str, object]:
        """Return the object that `ci prove --on --output --json` prints."""
        missing = [
            {"target": target.name, "nodes": list(proof.nodes), "reason": proof.reason}
            for target in self.missing.targets
            for proof in target.proofs
        ]
        return {"folder": str(self.folder.absolute()), "files": list(self.files), "missing": missing}


def prove_on_cluster(context: Context, options: ProofOptions, cluster: ClusterOptions, reports: Path) -> ClusterResult:
    """Run a job for each target and kind of node, and with `promote`, move the tag of each target that passes all."""
    reports.parent.mkdir(parents=True, exist_ok=True)
    with (
        # Beside the reports and not in /tmp, which Slurm's nodes do not share.
        tempfile.TemporaryDirectory(
            prefix=".envbuild-jobs-", dir=reports.parent, ignore_cleanup_errors=True
        ) as scratch,
        _planned(context, options, cluster, Path(scratch).absolute()) as (plan, files),
    ):
        write_scratch(Path(scratch), files)
        states = run_jobs(plan.runner, plan.jobs, plan.submission, context.progress) if plan.jobs else {}
    targets = []
    for target in plan.targets:
        ran = [proof_of(job, states[job.name]) for job in plan.jobs if job.target == target.name]
        targets.append(replace(target, proofs=[*ran, *target.proofs]))
    result = ClusterResult(cluster.scheduler, targets, plan.left_out, reports)
    if not (options.promote and options.registry):
        return result
    repository = open_repository(options.registry, context.network, pushing=True)
    return replace(result, promotions=[promote(repository, each.name, each.digest, each.objection) for each in targets])


def write_jobs(context: Context, options: ProofOptions, cluster: ClusterOptions, folder: Path) -> WrittenJobs:
    """Write what `prove_on_cluster` would submit into a folder, and submit nothing."""
    with _planned(context, options, cluster, folder.absolute()) as (plan, files):
        jobs = plan.runner.files(plan.jobs) if plan.jobs else {}
    write_files(folder, {**files, **jobs})
    unplaced = [each for each in plan.targets if each.proofs]
    return WrittenJobs(folder, list(jobs), ClusterResult(cluster.scheduler, unplaced, plan.left_out, folder))


@contextmanager
def _planned(
    context: Context, options: ProofOptions, cluster: ClusterOptions, folder: Path
) -> Iterator[tuple[_Plan, Mapping[str, str]]]:
    """Yield the plan, and the files that its jobs expect in `folder`. A conda prefix is kept from removal meanwhile."""
    require_targets(context)
    if options.promote and cluster.runtime == "conda":
        raise InputError("bad-usage", "A conda environment has no tag to move.", "Drop --promote.")
    lock = lock_to_prove(context)
    hosts = chosen_targets(context, lock, options)
    processes = _OTHER_PROCESSES + max(len(each.builds) for each in lock.environments)
    limits = cluster.start_limit, options.limits.total * processes
    submission = Submission(secrets.token_hex(4), folder, *limits, cluster.arguments, cluster.patch, cluster.runtime)
    runner = RUNNERS[cluster.scheduler](submission)
    with ExitStack() as stack:
        if cluster.runtime == "conda":
            targets, files = _with_the_prefix(context, lock, hosts, bool(options.targets))
            stack.enter_context(held(targets[0].prefix or folder))
        else:
            targets, files = _with_their_images(context, lock, hosts, options), {}
        nodes, left_out = _nodes_by_target(context, lock, runner, cluster, [each.name for each in targets])
        jobs: list[Job] = []
        for index, target in enumerate(targets):
            host = hosts[target.name]
            places = list(places_for(nodes[target.name], cluster.gpus if host.gpus else 0, cluster.on_every_node))
            for place in (each for each in places if not (target.proofs or each.is_closed)):
                subject = Prefix(target.prefix, folder) if target.prefix else _by_digest(target)
                name, arguments = _job_name(target.name, len(jobs)), _smoke_arguments(host, options.limits)
                jobs.append(Job(name, target.name, place.nodes, place.gpus, subject, arguments))
            targets[index] = replace(target, proofs=target.proofs or _known_not_to_run(host, places))
        yield _Plan(runner, submission, targets, jobs, left_out), files


def _with_their_images(
    context: Context, lock: Lock, hosts: Mapping[str, Host], options: ProofOptions
) -> list[TargetProof]:
    """Return each target with the digest that its image has in the registry now."""
    if not options.registry:
        fix = "Pass --registry, or put `registry: registry.example.org/team/train` in envbuild.yaml."
        raise InputError("bad-usage", "The nodes pull the images from a registry, and none is named.", fix)
    repository, targets = open_repository(options.registry, context.network), []
    for image in images_of(context, lock, options.registry, options.base_image):
        if not (names := [name for name in image.environment.hosts if name in hosts]):
            continue
        found = repository.image(image.tag, "arm64" if image.environment.platform == "linux-aarch64" else "amd64")
        for name in names:
            if found and options.promote and GATED not in found.labels and not has_sbom(repository, found.manifest):
                cause = "its image was pushed without the tests that come before a job's, and is not promoted so."
                obstacles = [Proof("not-run", f"{cause} `envbuild build --all --push` runs them.")]
            elif found:
                obstacles = _faults_in_files(context, lock, image, found, name)
            else:
                fix = f"Run `envbuild build --all --push`{' with the same --base-image' * bool(options.base_image)}"
                obstacles = [Proof("not-run", f"the registry does not have its image. {fix} for {image.reference}.")]
            targets.append(TargetProof(name, obstacles, image.reference, found.digest if found else None))
    return sorted(targets, key=lambda each: each.name)


def _faults_in_files(context: Context, lock: Lock, image: Image, pushed: RemoteImage, target: str) -> list[Proof]:
    """Return a failure if an image's files do not suit a target, which may have been added since it was pushed."""
    labels, environment, matrix = pushed.labels, image.environment, context.matrix
    inventory = labelled_inventory(labels, pushed.diff_ids)
    if not inventory:
        if GATED not in labels or labels.get(HOSTS) != hosts_label(environment):
            context.progress.note(
                f"Warning: nothing shows that the files of {image.reference} have been judged for {target}, and the "
                "jobs do not judge them. `envbuild build --all` does."
            )
        return []
    findings = judge_locked(matrix, environment, environment.hosts[target], None, inventory, lock.accept).findings
    frameworks = {build.framework: bool(build.cuda) for build in environment.builds}
    report = report_of_binaries(matrix, inventory, frameworks, findings, lock.allow)
    return [Proof("failed", "its image's files do not suit it", report=report)] if report.status == "failed" else []


def _with_the_prefix(
    context: Context, lock: Lock, hosts: Mapping[str, Host], are_named: bool
) -> tuple[list[TargetProof], dict[str, str]]:
    """Return the targets that the project's conda environment is for, and a smoke test that needs only that."""
    fix = f"Run `envbuild up --locked --backend conda --target {next(iter(hosts))}` where the nodes share the disk."
    try:
        built = Built.open(context.project.root, context.progress)
    except InputError as error:
        raise InputError(error.code, error.message, fix) from error
    environment, location = lock_of(built.state).environments[0], built.state.location
    if built.state.backend != "conda" or environment not in lock.environments:
        raise InputError("no-environment", "The project's environment is not a conda environment of this lock.", fix)
    if built.state.status == "failed":
        raise NoBuildError("no-environment", "The project's environment has failed its last test here.", fix)
    if faults := [each for each in built.backend.drift(location, environment) if each.severity == "error"]:
        raise NoBuildError("drift", f"The environment is no longer what was locked: {faults[0].message}", fix)
    others = [name for name in hosts if name not in environment.hosts]
    if others and (are_named or len(others) == len(hosts)):
        cause = f"The environment that is built is for {', '.join(environment.hosts)}, and not for {others[0]}."
        raise InputError("no-environment", cause, f"Run `envbuild up --locked --backend conda --target {others[0]}`.")
    if others:
        context.progress.note(f"Not proven, since the environment that is built is not theirs: {', '.join(others)}.")
    files = own_files(lock, environment)
    targets = [TargetProof(name, [], prefix=Path(location)) for name in hosts if name in environment.hosts]
    return targets, {name: text for name, text in files.items() if name.startswith("smoke/")}


def _nodes_by_target(
    context: Context, lock: Lock, runner: Runner, cluster: ClusterOptions, wanted: Sequence[str]
) -> tuple[dict[str, list[list[Node]]], dict[str, str]]:
    """Return the nodes of each kind that stands for each target, and why each other node gets no job."""
    listed = [usable(node, context.matrix) for node in _with_drivers(runner.nodes(), cluster.drivers_from)]
    for pattern in cluster.only:
        if not any(fnmatchcase(node.name, pattern) for node in listed):
            raise InputError("bad-usage", f"--node {pattern}: no node has such a name.", "It takes a pattern: 'gpu0*'.")
    left_out = {node.name: why for node in listed if (why := _why_left_out(node, cluster))}
    nodes = {node.name: node for node in listed if node.name not in left_out}
    # With all the targets, so that --target does not give one the nodes of another.
    hosts = locked_hosts(lock)
    kinds = kinds_by_target(kinds_of(nodes.values(), context.matrix, cluster.cards), hosts, context.matrix)
    served = {name for found in kinds.values() for kind in found for name in kind.nodes}
    left_out |= {name: "no target is like it" for name in nodes if name not in served}
    for name in wanted:
        shared = [other for other in kinds for kind in kinds[name] if kind in kinds[other] and not kind.driver]
        if hosts[name].gpus and any(hosts[other].driver != hosts[name].driver for other in shared):
            context.progress.note(
                f"Warning: the cluster does not tell which nodes have the driver of {name}, so its job may run on "
                "another. Add nvidia-smi's CSV with --from, or choose them with --target and --node."
            )
    return {name: [[nodes[each] for each in kind.nodes] for kind in kinds[name]] for name in wanted}, left_out


def _with_drivers(nodes: Sequence[Node], files: Sequence[Path]) -> list[Node]:
    for file in files:
        told = [each for each in read_nodes(read_text(file), str(file)) if each.driver]
        drivers = {node.name: each.driver for node in nodes for each in told if is_same_node(node.name, each.name)}
        if not drivers:
            fix = "Each of its lines must start with a node's name and a colon, as pdsh and clush print them."
            raise InputError("bad-file", f"{file} tells the driver of no node of this cluster.", fix)
        nodes = [replace(node, driver=drivers.get(node.name, node.driver)) for node in nodes]
    return list(nodes)


def _why_left_out(node: Node, cluster: ClusterOptions) -> str | None:
    if cluster.only and not any(fnmatchcase(node.name, pattern) for pattern in cluster.only):
        return "--node does not name it"
    if any(fnmatchcase(node.name, pattern) for pattern in cluster.skipped):
        return "--skip-node names it"
    return node.left_out


def _known_not_to_run(host: Host, places: Sequence[Place]) -> list[Proof]:
    """Return a proof for each of a target's places that takes no job, or one for its having none."""
    if not places:
        machine = f"{' and '.join(map(str, host.gpu_kinds)) or 'no GPU'}, {host.arch}"
        return [Proof("not-run", f"no node is left that is like it: {machine}. --target chooses the targets to prove.")]
    return [
        Proof(
            "not-run",
            f"the node takes no jobs: {', or '.join(dict.fromkeys(str(node.closed) for node in place.nodes))}",
            tuple(node.name for node in place.nodes),
            resource=place.gpus.resource if place.gpus else None,
        )
        for place in places
        if place.is_closed
    ]


def _by_digest(target: TargetProof) -> Reference:
    return replace(Reference.parse(target.image or ""), tag=None, digest=target.digest)


def _job_name(target: str, index: int) -> str:
    return f"{''.join(each if each.isalnum() else '-' for each in target.lower())[:30]}-{index + 1}"


def _smoke_arguments(host: Host, limits: Limits) -> tuple[str, ...]:
    device = [f"--capability={each}" for each in sorted(host.capabilities)] or ["--allow-cpu"]
    return ("--json", *device, f"--smoke-timeout={limits.total:g}", f"--stall-timeout={limits.stall:g}")
