"""`build --all` and `ci prove`: every image is built, checked and tested before it gets its name or is pushed."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

from envbuild.backends.choice import BuildOptions, base_image_for, is_containerized, pinned_image
from envbuild.backends.docker.backend import NAME, DockerBackend
from envbuild.backends.docker.layers import Assembled
from envbuild.backends.docker.registry import pulled_digest, transfer
from envbuild.backends.docker.remote import Remote
from envbuild.backends.state import Store
from envbuild.errors import EnvbuildError, InputError, NoBuildError, OutsideError
from envbuild.fleet.outcomes import Action, Image, Outcome
from envbuild.host.describe import in_container
from envbuild.host.detect import detect, local_gpus
from envbuild.host.types import Host
from envbuild.oci import RemoteImage
from envbuild.project.fit import base_of
from envbuild.project.labels import GATED, HOSTS, hosts_label, labelled_inventory
from envbuild.project.lock import Environment, Lock
from envbuild.render.sbom import cyclonedx, system_packages
from envbuild.shipped.smoke.types import Check, Limits, Report
from envbuild.smoke.gate import Gate
from envbuild.smoke.prove import gpus_to_test, prove_environment
from envbuild.steps.context import Context
from envbuild.steps.copied_code import with_copied_code
from envbuild.steps.decide import refuse_a_system_too_new
from envbuild.steps.fleet import images_of, selected
from envbuild.steps.lock import current_lock, recipe_of
from envbuild.steps.provide import checked_build

_SECRET = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|(API|ACCESS|PRIVATE)_?KEY)$", re.IGNORECASE)


def refuse_bad_flags(context: Context, options: BuildOptions, repository: str | None, push: bool) -> None:
    """Raise if the flags of `build --all` contradict it or each other."""
    if options.backend and not is_containerized(options.backend):
        raise InputError("bad-usage", "--all builds images.", f"Drop --backend {options.backend}.")
    if push and context.offline:
        raise InputError("bad-usage", "--push needs the network.", "Drop --offline.")
    if push and not repository:
        fix = "Pass --registry, or put `registry: registry.example.org/team/train` in envbuild.yaml."
        raise InputError("bad-usage", "--push needs a repository to push to.", fix)


@dataclass
class Publisher:
    """Builds, tests and pushes the images of a project's targets. One that fails does not stop the others."""

    context: Context
    build: BuildOptions
    registry: str | None
    limits: Limits
    require_gpu: bool = False

    def __post_init__(self) -> None:
        self.build = self.build.or_on(self.context.project.spec.image.base)
        self.store = Store.of(self.context.project.root)
        self.docker = DockerBackend(self.store.folder, self.build.network, self.build.builder)
        self.remote = Remote(self.docker, self.context.network, self.context.progress)

    def build_all(self, locked: bool, push: bool) -> list[Outcome]:
        """Lock the project, then build and test each image, and with `push`, push those that pass."""
        context = self.context
        if push and (secret := next(filter(_SECRET.search, context.project.spec.env), None)):
            cause = f"{secret} in envbuild.yaml looks like a secret, and every variable there is part of the image."
            raise InputError("secret-in-image", cause, f"Remove it, and pass it when the image runs: -e {secret}")
        with self.store.exclusive(context.progress):
            lock = current_lock(context, None, locked)
            # First, because the tags depend on it.
            for environment in () if locked or self.build.base_image else selected(context, lock.environments):
                with suppress(OutsideError):
                    lock = self._pinned(lock, environment)
            context.project.save(lock, context.progress)
            self.docker.sweep()
            images = images_of(context, lock, self.registry, self.build.base_image)
            if self.require_gpu and not any(image.environment.uses_gpu for image in images):
                raise InputError("bad-usage", "--require-gpu was given, and no image is for a GPU.", "Drop it.")
            return [self._guarded(image, lambda each: self._publish(lock, each, push)) for image in images]

    def prove(self) -> list[Outcome]:
        """Test, on this machine's GPUs, each image that is for such cards."""
        context = self.context
        lock, local_host = current_lock(context, None, locked=True), in_container(detect(context.matrix))
        images = images_of(context, lock, self.registry, self.build.base_image)
        if not (fitting := [image for image in images if self._target_like(image.environment, local_host)]):
            cause = f"No GPU image is for this machine: {local_host}."
            raise NoBuildError("no-environment", cause, "Run this on a machine that has the card of a target.")
        return self.prove_images(lock, fitting)

    def prove_images(self, lock: Lock, images: list[Image]) -> list[Outcome]:
        """Fetch and test each of these images: on this machine's GPUs, if it is for such cards."""
        with self.store.exclusive(self.context.progress):
            return [self._guarded(image, lambda each: self._fetch_and_test(lock, each)) for image in images]

    def _guarded(self, image: Image, work: Callable[[Image], Outcome]) -> Outcome:
        self.context.progress.note(f"== {image.name}: {image.environment}")
        try:
            return work(image)
        except OSError as cause:
            return self._failed(Outcome(image, Report("failed", "cpu")), OutsideError("disk", str(cause)))
        except EnvbuildError as error:
            return self._failed(Outcome(image, Report("failed", "cpu")), error)

    def _failed(self, outcome: Outcome, error: EnvbuildError) -> Outcome:
        self.context.progress.note(f"Error: {error.message}")
        check = Check(f"envbuild.{error.code}", False, "\n".join(filter(None, (error.message, error.fix))))
        return replace(
            outcome, report=Report("failed", outcome.report.device, (*outcome.report.checks, check)), error=error
        )

    def _prepare(self, lock: Lock, environment: Environment) -> None:
        context = self.context
        image = base_image_for(lock, base_of(context.matrix, environment), context.network, self.build.base_image)
        self.docker.prepare(image, False, context.progress, context.offline)

    def _pinned(self, lock: Lock, environment: Environment) -> Lock:
        base = base_of(self.context.matrix, environment)
        if pinned_image(lock, base):
            return lock
        self._prepare(lock, environment)
        pins = [f"{base.image}@{self.docker.base_digest}"] if self.docker.base_digest else []
        return replace(lock, base_images=tuple(sorted((*lock.base_images, *pins))))

    def _in_registry(self, image: Image, needed: bool) -> tuple[RemoteImage | None, str | None]:
        """Return the image as its registry has it, and the bill of materials that is attached to it."""
        if not image.reference or self.context.offline:
            return None, None
        try:
            return self.remote.find(image.reference, pushing=needed)
        except OutsideError as error:
            if needed:
                raise
            self.context.progress.note(f"Going on without the registry. {error.message}")
            return None, None

    def _gate(self, lock: Lock, environment: Environment) -> Gate:
        return Gate(self.context.matrix, self.docker, self.store, environment, lock.allow, lock.accept)

    def _as_pushed(self, lock: Lock, image: Image, remote: RemoteImage, sbom: str | None) -> Outcome | None:
        """Judge an image that `build --all` has pushed for today's targets, or return None if that takes its files."""
        labels, environment = remote.labels, image.environment
        if GATED not in labels or not sbom:
            return None
        outcome = Outcome(image, Report("built", "gpu" if environment.uses_gpu else "cpu"), sbom=sbom)
        if inventory := labelled_inventory(labels, remote.diff_ids):
            judged = self._gate(lock, environment).judge(inventory, list(environment.hosts.values()))
            report = judged.report if judged.report.status == "failed" else outcome.report
            return replace(outcome, report=report, judgement=judged.judgement)
        return outcome if labels.get(HOSTS) == hosts_label(environment) else None

    def _publish(self, lock: Lock, image: Image, push: bool) -> Outcome:
        remote, sbom = self._in_registry(image, needed=push)
        if not remote:
            with ExitStack() as until_pushed:
                return self._build_and_test(lock, image, push, until_pushed)
        if outcome := self._as_pushed(lock, image, remote, sbom):
            self.context.progress.note("The registry has it already.")
            return replace(outcome, digest=remote.digest)
        # Something else, such as the bake file, has pushed it without a test; or it was tested for other targets.
        outcome = self._fetch_and_test(lock, image)
        if push and image.reference and outcome.sbom and not sbom:
            self.remote.attach_sbom(image.reference, remote.manifest, outcome.sbom)
        return outcome

    def _build_and_test(self, lock: Lock, image: Image, push: bool, stack: ExitStack) -> Outcome:
        docker, assembled = self.docker, None
        kept, trial = (f"{docker.repository}-{kind}:{image.tag}" for kind in ("images", "trial"))
        action: Action = "reused" if docker.exists(kept) else "built"
        try:
            if action == "reused":
                docker.name_image(kept, trial)
                docker.remove(kept)
            else:
                assembled = self._build(lock, image, trial, stack)
            outcome = self._test(lock, image, trial, action)
            if outcome.report.status == "failed":
                if image.reference:
                    docker.remove(image.reference)
                return replace(outcome, location=None)
            for name in filter(None, (kept, image.reference)):
                docker.name_image(trial, name)
        finally:
            with suppress(OutsideError):
                docker.remove(trial)
        outcome = replace(outcome, location=image.reference or kept)
        if not (push and image.reference) or (self.require_gpu and outcome.report.status == "unproven"):
            return outcome
        try:
            digest = self.remote.push(image.reference, outcome.sbom or "", assembled)
        except OutsideError as error:
            return self._failed(outcome, error)
        return replace(outcome, pushed=True, digest=digest)

    def _build(self, lock: Lock, image: Image, location: str, stack: ExitStack) -> Assembled | None:
        context, docker, environment = self.context, self.docker, image.environment
        self._prepare(lock, environment)
        try:
            docker.check_fit(environment)
        except InputError as error:
            error.fix = "Give each architecture a machine of its own, and select its images there with --arch."
            raise
        refuse_a_system_too_new(context, environment, docker.name, docker.glibc)
        labels = {GATED: "true", NAME: image.reference or "", "org.opencontainers.image.version": image.tag}
        if self.build.builder and self.registry:
            docker.buildx_options = [f"--cache-from=type=registry,ref={self.registry}:cache-{image.name}"]
        recipe = replace(recipe_of(context, lock, environment), labels=labels)
        with checked_build(context, docker, recipe, next(iter(environment.hosts.values()))):
            return stack.enter_context(docker.building(recipe, location, context.progress))

    def _fetch_and_test(self, lock: Lock, image: Image) -> Outcome:
        if image.reference:
            transfer(self.docker.engine, "pull", image.reference, self.context.progress)
            outcome = self._test(lock, image, image.reference, "pulled")
            return replace(outcome, digest=pulled_digest(self.docker.engine, image.reference))
        location = f"{self.docker.repository}-images:{image.tag}"
        if not self.docker.exists(location):
            raise InputError(
                "no-environment", "It has not been built.", "Pass --registry, or run `envbuild build --all`."
            )
        return self._test(lock, image, location, "reused")

    def _target_like(self, environment: Environment, local_host: Host | None) -> Host | None:
        fitting = (
            host
            for host in environment.hosts.values()
            if gpus_to_test(self.context.matrix, environment, host, local_host)
        )
        return next(fitting, None)

    def _test(self, lock: Lock, image: Image, location: str, action: Action) -> Outcome:
        matrix, progress, environment = self.context.matrix, self.context.progress, image.environment
        hosts = list(environment.hosts.values())
        gate = self._gate(lock, environment)
        judged = gate.judge(gate.read_new(location, progress)[0], hosts)
        report = judged.report
        if report.status != "failed":
            local_host = local_gpus(matrix, None, progress) if environment.uses_gpu else None
            local_host = local_host and in_container(local_host)
            host = self._target_like(environment, local_host) or hosts[0]
            tested = prove_environment(
                matrix, self.docker, location, environment, host, local_host, self.limits, progress, lock.accept
            )
            recipe, run = recipe_of(self.context, lock, environment, False), partial(self.docker.run_script, location)
            report = with_copied_code(tested, self.context, recipe, run, self.limits).after(report)
        system = system_packages(self.docker.read_text(location, "/var/lib/dpkg/status"))
        outcome = Outcome(image, report, action, location=location, system=system, judgement=judged.judgement)
        if outcome.failed:
            return outcome
        name = (image.reference or image.name).removesuffix(f":{image.tag}")
        sbom = cyclonedx(environment, name, image.tag, system, self.docker.licences(location))
        return replace(outcome, sbom=sbom)
