"""`nox -s cluster` runs these. With ENVBUILD_TEST_CLUSTER set to a folder, its system is kept there for the next run.

envbuild runs outside that system, as on a login node: it has the schedulers' own clients, and shares a folder with
their nodes.
"""

import json
import os
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import requests

from tests.cluster.kubernetes import Kubernetes
from tests.cluster.machine import DRIVER, Machine
from tests.cluster.slurm import Slurm
from tests.support.cli import Workspace
from tests.support.index import PYTORCH, Index, toy_torch
from tests.support.tools import lacking, program, running_registry, sh

# The stand-ins for the driver and for torch take their card from variables: it is an A100 wherever there is a driver.
SPEC = f"""frameworks: [torch==2.9.1]
sources: [vendor]
env: {{TOY_GPUS: "8.0", FAKE_CARD0: 8 0 0 0 20000 A100, FAKE_TAKEN: {DRIVER}/taken}}
"""
TARGETS = """targets:
  cpu: {cpu: true}
  t4: {gpu: T4, driver: "550.90.07"}
  a100: {gpu: A100, driver: "550.90.07"}
"""


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    if os.geteuid():
        lacking("making a Debian for the cluster needs root")
    kept = os.environ.get("ENVBUILD_TEST_CLUSTER")
    system = Machine(Path(kept).absolute() if kept else tmp_path_factory.mktemp("site"), tmp_path_factory.getbasetemp())
    with ExitStack() as undo:
        if not kept:
            undo.callback(shutil.rmtree, system.folder)
        system.install()
        system.start()
        undo.callback(system.stop)
        yield system


@pytest.fixture(scope="session")
def site_registry(machine, tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as address:
        machine.bridge(int(address.rpartition(":")[2]))
        yield address


@contextmanager
def pushed(engine, name):
    sh(program("docker"), "push", name)
    try:
        yield name
    finally:
        engine.images.remove(name)


@pytest.fixture(scope="session")
def site_base(engine, base_image, site_registry):
    """The base image, where every engine can pull it."""
    engine.images.get(base_image).tag(f"{site_registry}/base", "1")
    with pushed(engine, f"{site_registry}/base:1") as name:
        yield name


@pytest.fixture(scope="session")
def sandbox(machine, engine, site_registry, tmp_path_factory):
    archive = tmp_path_factory.mktemp("sandbox") / "root.tar"
    sh("tar", "-C", machine.path("/usr/bin"), "--dereference", "-cf", archive, "catatonit")
    changes = ['ENTRYPOINT ["/catatonit", "-P"]', "USER 65535"]
    engine.api.import_image_from_file(str(archive), f"{site_registry}/sandbox", "1", changes)
    with pushed(engine, f"{site_registry}/sandbox:1") as name:
        yield name


@pytest.fixture(scope="session")
def libcuda(cuda_driver):
    return Path(cuda_driver()["LD_LIBRARY_PATH"], "libcuda.so.1")


@pytest.fixture(scope="session")
def kubernetes(machine, sandbox):
    return Kubernetes(machine, sandbox)


@pytest.fixture(scope="session")
def slurm(machine, libcuda):
    return Slurm(machine, libcuda)


@pytest.fixture
def drivers(machine, libcuda):
    """Gives these nodes a working driver, until the test ends. No other has one."""

    def install(*nodes):
        for node in nodes:
            shutil.copy(libcuda, machine.driver_folder(node))

    yield install
    for file in machine.driver_folder("gpu1").parent.glob("*/*"):
        file.unlink()


@pytest.fixture(scope="session")
def toy_index(machine):
    index = Index()
    index.add("/whl/cpu/torch", toy_torch("2.9.1+cpu"))
    index.add("/whl/cu126/torch", toy_torch("2.9.1+cu126", "12.6", machine="7.5 8.0"))
    machine.bridge(index.server.server_port)
    yield index
    index.close()


class Team(Workspace):
    """A project whose user has the cluster's clients, and a repository of its own in the cluster's registry."""

    def __init__(self, folder, cache, machine, index, registry, base):
        super().__init__(folder, cache, name="100% 'my' $project 项目")
        self.repository, self.base = f"{registry}/{folder.name.lower().replace('_', '-')}/train", f"--base-image={base}"
        self.configure(vendor_mirrors={PYTORCH: index.url})
        self.env |= {"PATH": f"{machine.clients}:{self.env['PATH']}", "ENVBUILD_REGISTRY": self.repository}
        self.write(SPEC + TARGETS)

    def __exit__(self, *_):
        self.run("prune --keep-cache", code=None)
        super().__exit__()

    def without_engine(self):
        return {"DOCKER_HOST": f"unix://{self.home}/no-engine.sock"}

    def prove(self, flags, code=0, **variables):
        return self.json(f"ci prove {flags}", self.base, code=code, env=self.without_engine() | variables)

    def registry(self, path, method="GET"):
        host, _, name = self.repository.partition("/")
        kinds = ("oci.image.manifest.v1", "oci.image.index.v1", "docker.distribution.manifest.v2")
        accepted = {"Accept": ", ".join(f"application/vnd.{kind}+json" for kind in kinds)}
        return requests.request(method, f"http://{host}/v2/{name}/{path}", headers=accepted, timeout=60)

    def digest(self, tag):
        return self.registry(f"manifests/{tag}").headers.get("Docker-Content-Digest")

    def deployed(self):
        """The digest under each target's tag."""
        return {name: self.digest(name) for name in ("cpu", "t4", "a100")}


@pytest.fixture(scope="session")
def new_team(machine, toy_index, site_registry, site_base, shared_cache, tmp_path_factory):
    return lambda: Team(tmp_path_factory.mktemp("team"), shared_cache, machine, toy_index, site_registry, site_base)


@pytest.fixture(scope="session")
def published(new_team, no_real_gpu):
    """A project whose two images are in the registry: one for the CPU, and one for both cards."""
    with new_team() as team:
        images = team.json("build --all --push", team.base)["images"]
        team.tags = {target: image["tag"] for image in images for target in image["targets"]}
        team.digests = {target: team.digest(tag) for target, tag in team.tags.items()}
        assert team.digests["t4"] == team.digests["a100"] != team.digests["cpu"], json.dumps(images)
        yield team


@pytest.fixture
def team(published, site_base):
    """That project, with the tag of each target on an older image, whose digest is `old`."""
    host, _, name = published.repository.partition("/")
    manifest = published.registry(f"manifests/{published.tags['cpu']}")
    older = json.dumps(manifest.json() | {"annotations": {"age": "older"}})
    for target in published.tags:
        kind = {"Content-Type": manifest.headers["Content-Type"]}
        requests.put(f"http://{host}/v2/{name}/manifests/{target}", older, headers=kind, timeout=60).raise_for_status()
    published.old = published.digest("cpu")
    assert published.old not in published.digests.values()
    return published
