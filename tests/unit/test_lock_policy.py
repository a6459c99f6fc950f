"""Lock policy, with the real uv on a loopback index, and a conda solver that needs no channel."""

import io
import re
import sys
import tarfile
from dataclasses import dataclass, field, replace

import pytest
from packaging.version import Version

from envbuild.compat.advice import Invocation
from envbuild.errors import AccessDeniedError, NoBuildError
from envbuild.installers.failures import tool_failure
from envbuild.installers.uv import run_uv
from envbuild.locking.access import naming_refusals
from envbuild.locking.relock import new_lock
from envbuild.locking.solvers import PackageConflictError, Solvers
from envbuild.locking.staleness import restated, unless_unchanged, why_stale
from envbuild.locking.uv import Uv
from envbuild.network.settings import Network
from envbuild.progress import Progress
from envbuild.project.folder import Project
from envbuild.project.lock import CondaPackage
from envbuild.project.lockfile import dump_lock
from envbuild.project.spec import Spec
from tests.support.index import Index, wheel
from tests.support.machines import host

CPU = host(glibc="2.36")
TORCH = "frameworks: [torch==2.9.1]\nsources: [vendor]\n"


def only_python(specs, platform, glibc, cuda, network, earlier=(), constraints=(), until=None):
    """Answer with Python alone, or for a toolchain with its first package."""
    name, version = next((spec for spec in specs if spec.startswith("python ")), f"{specs[0].split()[0]} 1").split()[:2]
    version = version.replace("*", "5")
    return (CondaPackage(name, version, "0", 0, platform, f"{name}-{version}-0.conda", "a" * 64, 1, None, ()),)


@dataclass
class Bench(Progress):
    """The inputs of lock policy, which also keep its notes."""

    matrix: object
    root: object
    index: Index
    network: Network
    project: Project = None
    targets: dict = field(default_factory=dict)
    invocation: Invocation = field(default_factory=Invocation)
    notes: list = field(default_factory=list)

    @property
    def progress(self):
        return self

    def note(self, text):
        self.notes.append(text)

    def publish(self, name, version, day=None, **options):
        self.index.add(f"/simple/{name}", wheel(name, version, **options), day)

    def want(self, text):
        (self.root / "envbuild.yaml").write_text(text)
        self.project = Project.open(self.root, Spec(), self.matrix)

    def lock(self, text, old=None, machine=CPU):
        self.want(text)
        return new_lock(self, {"default": machine}, old, Solvers(only_python, Uv()))


@pytest.fixture
def bench(matrix, tmp_path, index, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    index.publishes_hashes = True
    network = Network(f"{index.url}/simple", vendor_mirrors={"https://download.pytorch.org": index.url})
    made = Bench(matrix, tmp_path, index, network)
    for release in ("2.8.0", "2.9.1"):
        index.add("/whl/cpu/torch", wheel("torch", f"{release}+cpu"))
    made.publish("numpy", "2.0")
    made.publish("demo", "1.0")
    return made


@pytest.fixture
def private(bench):
    served = Index()
    served.login, served.publishes_hashes = "me:S3cret", True
    served.add("/simple/inhouse", wheel("inhouse", "1.0", requires=["demo"]))
    bench.network = replace(bench.network, extra_indexes=(f"{served.url}/simple",))
    yield served
    served.close()


def versions(lock):
    return {each.name: each.version for each in lock.environments[0].wheels}


def test_each_reason_why_a_lock_is_stale(bench):
    lock = bench.lock(TORCH + "packages: [demo]")
    (environment,) = lock.environments
    assert why_stale(bench, lock, CPU) is None
    assert why_stale(bench, None, CPU) == "there is no envbuild.lock"
    assert "does not fit" in why_stale(bench, lock, host(glibc="2.17"))
    merged = replace(environment, wheels=tuple(each for each in environment.wheels if each.name != "demo"))
    assert "does not hold demo" in why_stale(bench, replace(lock, environments=(merged,)), CPU)
    bench.targets = {"lab": CPU}
    assert "targets have changed" in why_stale(bench, lock, CPU)
    bench.want(TORCH + "packages: [demo<2]\npython: 3.11")
    assert why_stale(bench, lock, CPU).endswith("(packages, python)")


def test_accept_changes_the_request_and_nothing_else(bench):
    lock = bench.lock(TORCH).in_format_1()
    bench.want(TORCH + "accept: [Flash_Attn]")
    assert "(accept)" in why_stale(bench, lock, CPU)
    again = restated(bench, lock, CPU)
    assert (again.accept, again.environments, again.format) == (("flash-attn",), lock.environments, 1)
    assert restated(bench, lock, host(glibc="2.17")) is None
    bench.want(TORCH + "accept: [demo]\npackages: [demo]")
    assert restated(bench, lock, CPU) is None


def test_a_token_that_an_earlier_lock_holds_is_taken_out(bench):
    lock = bench.lock(TORCH)
    address = "https://example.org/simple?token=S3cret"
    bench.want(TORCH + f"indexes: ['{address}']")
    leaky = replace(lock, request={**lock.request, "indexes": (address,)})
    assert "credentials" in why_stale(bench, leaky, CPU)
    assert restated(bench, leaky, CPU).indexes == ("https://example.org/simple",)


def test_earlier_versions_and_the_earlier_format_are_kept(bench):
    first = bench.lock(TORCH + "packages: [demo]")
    old = first.in_format_1()
    assert unless_unchanged(bench.lock(TORCH + "packages: [demo]"), old) is old
    bench.publish("demo", "2.0")
    bench.publish("more", "1.0")
    second = unless_unchanged(bench.lock(TORCH + "packages: [demo, more]", old), old)
    assert (versions(second), second.format) == (versions(first) | {"more": "1.0"}, 2)
    assert versions(bench.lock(TORCH + "packages: [demo, more]"))["demo"] == "2.0"


def test_python_steps_down_unless_it_was_asked_for(bench):
    chosen = bench.lock(TORCH).environments[0].python
    older = f"3{chosen.minor - 1}"
    bench.publish("native", "1.0", tag=f"cp{older}-cp{older}-manylinux_2_17_x86_64")
    assert bench.lock(TORCH + "packages: [native]").environments[0].python == Version(f"3.{chosen.minor - 1}")
    with pytest.raises(PackageConflictError, match="native"):
        bench.lock(TORCH + f"packages: [native]\npython: {chosen}")


def test_glibc_rises_only_for_a_package_that_needs_it(bench):
    bench.publish("native", "1.0", tag="py3-none-manylinux_2_34_x86_64")
    assert bench.lock(TORCH).environments[0].glibc == Version("2.28")
    assert bench.lock(TORCH + "packages: [native]").environments[0].glibc == Version("2.36")
    with pytest.raises(NoBuildError, match="native"):
        bench.lock(TORCH + "packages: [native]\npython: 3.12", machine=host(glibc="2.31"))


def test_a_package_steers_the_framework(bench):
    bench.publish("demo", "2.0", requires=["torch<2.9"])
    lock = bench.lock("frameworks: [torch<=2.9.1]\nsources: [vendor]\npackages: [demo]")
    assert (versions(lock)["torch"], versions(lock)["demo"]) == ("2.8.0+cpu", "2.0")
    assert "The packages call for torch 2.8.0 instead of 2.9.1." in bench.notes


def test_the_second_framework_gives_way(bench):
    bench.index.add("/whl/cpu/torch", wheel("torch", "2.9.1+cpu", requires=["demo<2"]))
    bench.publish("demo", "2.0")
    releases = sorted({b.version for b in bench.matrix.frameworks["onnxruntime"].builds if b.version < Version("1.23")})
    for release in releases:
        bench.publish("onnxruntime", str(release), requires=["demo>=2"] * (release >= Version("1.22")))
    lock = bench.lock("frameworks: [torch==2.9.1, onnxruntime<1.23]\nsources: [vendor, pypi]")
    assert versions(lock)["onnxruntime"].startswith("1.21.")


def test_a_wheel_names_its_index_unless_that_is_the_default(bench, private):
    lock = bench.lock(TORCH + "packages: [inhouse]")
    indexes = {each.name: each.index for each in lock.environments[0].wheels if each.index}
    assert indexes == {"inhouse": f"http://127.0.0.1:{private.server.server_port}/simple"}
    assert "S3cret" not in dump_lock(lock)
    assert bench.index.url not in dump_lock(lock)


def test_an_expired_password_does_not_let_a_public_package_in(bench, private):
    bench.publish("inhouse", "99")
    text = TORCH + f"packages: [inhouse]\nindexes: ['{private.url}/simple']"
    private.login = "me:renewed"
    with pytest.raises(AccessDeniedError, match="401") as caught:
        bench.lock(text)
    assert "S3cret" not in str(caught.value)
    # One from pip's settings need not have anything to do with this project.
    bench.lock(TORCH)
    assert any("401" in note for note in bench.notes)


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_is_not_called_a_missing_package(bench, private, tmp_path, status):
    private.faults = {"inhouse": [status] * 99}
    with pytest.raises(AccessDeniedError) as caught:
        bench.lock(TORCH + "packages: [inhouse]")
    assert caught.value.status == status
    installing = run_uv(
        ["pip", "install", "inhouse==1.0", "--target", "out", "-p", sys.executable], bench.network, tmp_path
    )
    with pytest.raises(AccessDeniedError, match=str(status)), naming_refusals(bench.network):
        raise tool_failure("uv", installing.output)


def test_a_public_index_may_answer_403_for_what_it_lacks(bench):
    bench.index.faults = {"tpyo": [403] * 99}
    with pytest.raises(PackageConflictError, match="tpyo"):
        bench.lock(TORCH + "packages: [tpyo]\npython: 3.12")


@pytest.mark.parametrize("asked", ["torchvision", "models"])
def test_a_companion_has_the_frameworks_variant_on_a_page_with_many(bench, asked):
    bench.index.add("/whl", wheel("torch", "1.9.0+cu111"))
    for variant in ("", "+cpu", "+cu102", "+cu111", "+cu92", "+rocm4.2"):
        bench.index.add("/whl", wheel("torchvision", f"0.10.0{variant}", requires=["torch==1.9.0"]))
    bench.index.add("/whl", wheel("torchaudio", "0.9.0", requires=["torch==1.9.0"]))
    bench.publish("torchvision", "0.10.0", requires=["torch==1.9.0"])
    bench.publish("models", "1.0", requires=["torchvision"])
    bench.publish("numpy", "1.21")
    bench.publish("setuptools", "59.0")
    spec = f"frameworks: [torch==1.9.0]\nsources: [vendor]\npackages: [{asked}, torchaudio]\n"
    locked = versions(bench.lock(spec, machine=host("3090", glibc="2.36")))
    assert [locked[name] for name in ("torch", "torchvision", "torchaudio")] == ["1.9.0+cu111", "0.10.0+cu111", "0.9.0"]


def test_a_yanked_release_is_taken_for_the_framework_and_for_no_other_package(bench):
    pins = ["runtime==8.9.4; sys_platform == 'linux'", "solver==1.0"]
    bench.index.add("/whl/cpu/torch", wheel("torch", "2.9.1+cpu", requires=pins))
    for name, version in (("runtime", "8.9.4"), ("runtime", "8.9.5"), ("solver", "1.0"), ("bad", "1.0")):
        bench.publish(name, version)
    bench.publish("needy", "1.0", requires=["bad==1.0"])
    bench.index.yanked = {path for path in bench.index.files if re.search("8.9.4|solver|bad", path)}
    locked = versions(bench.lock(TORCH + "packages: [demo]\n"))
    assert (locked["runtime"], locked["solver"], locked["demo"]) == ("8.9.4", "1.0", "1.0")
    with pytest.raises(NoBuildError, match="yanked"):
        bench.lock(TORCH + "packages: [needy]\n")


@pytest.fixture
def codecs(bench):
    """Releases of torchcodec that, like the real ones, do not name their torch."""
    for version in ("0.6.0", "0.7.0", "0.9.1", "0.14.0", "99"):
        bench.publish("torchcodec", version)
    return bench


@pytest.mark.parametrize("asked", ["torchcodec", "player"])
@pytest.mark.parametrize(("torch", "codec"), [("2.8.0", "0.7.0"), ("2.9.1", "0.9.1")])
def test_an_extension_is_kept_to_the_release_for_the_framework_however_it_came_in(codecs, asked, torch, codec):
    codecs.publish("player", "1.0", requires=["torchcodec"])
    lock = codecs.lock(f"frameworks: [torch=={torch}]\nsources: [vendor]\npackages: [{asked}]")
    assert versions(lock)["torchcodec"] == codec


def test_an_extension_that_another_package_pins_steers_the_framework_or_is_refused(codecs):
    codecs.publish("player", "1.0", requires=["torchcodec==0.6.0"])
    locked = versions(codecs.lock("frameworks: [torch<2.10]\nsources: [vendor]\npackages: [player]"))
    assert (locked["torch"], locked["torchcodec"]) == ("2.8.0+cpu", "0.6.0")
    doubtful = codecs.lock(TORCH + "packages: [player]")
    assert why_stale(codecs, doubtful, CPU) is None
    codecs.publish("viewer", "1.0", requires=["torchcodec==0.14.0"])
    with pytest.raises(NoBuildError, match=r"bring torchcodec 0.14.0, .* only beside a GPU build") as refused:
        codecs.lock(TORCH + "packages: [viewer]")
    assert "accept: [torchcodec]" in refused.value.fix
    accepted = codecs.lock(TORCH + "packages: [viewer]\naccept: [torchcodec]")
    assert versions(accepted)["torchcodec"] == "0.14.0"
    assert why_stale(codecs, accepted, CPU) is None


def test_a_lock_with_a_pair_that_is_known_to_fail_is_stale_and_is_mended(codecs):
    old = codecs.lock(TORCH + "packages: [torchcodec<=0.14]\naccept: [torchcodec]")
    assert versions(old)["torchcodec"] == "0.14.0"
    codecs.want(TORCH + "packages: [torchcodec<=0.14]")
    assert restated(codecs, old, CPU) is None
    assert versions(codecs.lock(TORCH + "packages: [torchcodec<=0.14]", old))["torchcodec"] == "0.9.1"


def test_a_release_or_a_file_that_the_rows_do_not_speak_for_is_left_alone(codecs, private):
    private.login = None
    assert versions(codecs.lock(TORCH + "packages: [torchcodec>50]"))["torchcodec"] == "99"
    private.add("/simple/torchcodec", wheel("torchcodec", "0.5"))
    spec = TORCH + f"packages: [torchcodec==0.5]\nindexes: [{private.url}/simple]"
    assert versions(codecs.lock(spec))["torchcodec"] == "0.5"


@pytest.mark.parametrize(
    ("machine", "level", "file"), [("2.36", "2.31", ".whl"), ("2.31", "2.31", ".whl"), ("2.28", "2.28", ".tar.gz")]
)
def test_glibc_is_raised_just_enough_before_a_source_archive_is_taken(bench, machine, level, file):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        text = b"Metadata-Version: 2.2\nName: engine\nVersion: 1.0\n"
        member = tarfile.TarInfo("engine-1.0/PKG-INFO")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    bench.index.add("/simple/engine", ("engine-1.0.tar.gz", packed.getvalue()))
    bench.publish("engine", "1.0", tag="py3-none-manylinux_2_31_x86_64")
    for tool in ("setuptools", "wheel"):
        bench.publish(tool, "80")
    (environment,) = bench.lock(TORCH + "packages: [engine]", machine=host(glibc=machine)).environments
    assert str(environment.glibc) == level
    assert next(each.file for each in environment.wheels if each.name == "engine").endswith(file)


def test_torchcodec_gets_the_environments_own_cxx_library_for_its_ffmpeg(bench):
    bench.publish("torchcodec", "0.9.1")
    (environment,) = bench.lock(TORCH + "packages: [torchcodec]").environments
    assert "libstdc++.so.6" in environment.libraries
