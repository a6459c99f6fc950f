"""What is read from a source, and how its build is locked. tests/e2e/test_building.py compiles."""

import subprocess
import sys
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.compat.architectures import Architectures
from envbuild.compat.unbuilt import unserved_cards
from envbuild.errors import InputError, NoBuildError, OutsideError
from envbuild.installers import msvc
from envbuild.installers.build_log import build_failure
from envbuild.installers.built_wheels import read_by
from envbuild.locking.declared import Declared, declared_in
from envbuild.locking.relock import new_lock
from envbuild.locking.solvers import Solvers
from envbuild.locking.uv import Uv
from envbuild.network.settings import Network
from envbuild.plan.survey import survey
from envbuild.plan.switches import cuda_switches
from envbuild.project.lock import Compiled, CondaPackage
from envbuild.project.lockfile import dump_lock
from envbuild.shipped.building.cuda_home import make_cuda_home
from envbuild.shipped.building.job import EXPECTS_GPU_CODE
from envbuild.shipped.building.variables import job_count
from envbuild.versions import Capability
from tests.support.index import wheel
from tests.support.machines import host
from tests.support.sources import sdist, write_tree
from tests.unit.test_lock_policy import Bench, only_python

CUDA_SETUP = "import os, torch\nfrom torch.utils.cpp_extension import CUDAExtension\nsetup(ext_modules=[])\n"
KERNELS = {"setup.py": CUDA_SETUP + "os.getenv('OPS_FORCE_BUILD')\n", "src/a.cu": "#include <cusparse.h>\n"}


@pytest.mark.parametrize(
    ("files", "languages", "uses_cuda", "has_kernels"),
    [
        (KERNELS, {"c"}, True, True),
        ({"setup.py": "setup(ext_modules=[])", "a.c": ""}, {"c"}, False, False),
        ({"setup.py": "setup(rust_extensions=[])", "Cargo.toml": ""}, {"c", "rust"}, False, False),
        ({"pyproject.toml": "[project]\nname = 'ops'", "examples/a.cu": ""}, set(), False, False),
        ({"setup.py": "setup(extras_require={'cuda': ['nvidia-cuda-nvcc-cu11']})"}, set(), False, False),
        # Kernels that it only ships, for compiling at first use.
        ({"setup.py": "setup()", "ops/a.cu": ""}, {"c"}, False, False),
        # Another package's, in the same repository.
        ({"setup.py": "setup()", **{f"third/{name}": text for name, text in KERNELS.items()}}, set(), False, False),
        (
            {
                "pyproject.toml": "[build-system]\nrequires = ['scikit-build-core']",
                "CMakeLists.txt": "project(ops LANGUAGES CXX CUDA)",
                "a.cu": "",
            },
            {"c", "cmake"},
            True,
            True,
        ),
    ],
)
def test_the_compilers_are_told_from_the_files(tmp_path, files, languages, uses_cuda, has_kernels):
    found = survey(sdist(tmp_path, "ops", files))
    assert (found.languages, found.uses_cuda, found.has_kernels) == (languages, uses_cuda, has_kernels)


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "try:\n    import torch\nexcept ImportError:\n    torch = None\n"},
        {"setup.py": "\ufeffimport os, torch.utils.cpp_extension as ext\r\n"},
        {"setup.py": "\ufefffrom torch.utils import cpp_extension\r\n"},
        {"setup.py": "needs = ['torch>=2']\nsetup(setup_requires=needs)"},
        {"pyproject.toml": "[tool.hatch.build.targets.wheel.hooks.custom]\ndependencies = ['torch']"},
        {"setup.py": "setup()", "setup.cfg": "[options]\nsetup_requires =\n    torch\n"},
        {"pyproject.toml": "\ufeff[build-system]\r\nrequires = ['setuptools', 'Torch >=2']\r\n"},
    ],
)
def test_every_way_of_using_the_framework_in_a_build_is_seen(tmp_path, files):
    assert "torch" in survey(sdist(tmp_path, "ops", files)).tools


def test_variables_count_that_a_helper_reads_or_whose_names_are_put_together(tmp_path):
    setup = "import os\nfrom tools.options import wanted\nos.getenv('OPS_WITH_' + name)"
    archive = sdist(tmp_path, "ops", {"setup.py": setup, "tools/options.py": "'FAST'", "ops/run.py": "'HF_HOME'"})
    variables = ["FAST", "HF_HOME", "MAX_JOBS", "NVCC_APPEND_FLAGS", "OPS_WITH_SORT"]
    assert read_by(archive, Compiled("ops"), variables) == ["FAST", "NVCC_APPEND_FLAGS", "OPS_WITH_SORT"]


@pytest.mark.parametrize(("asked", "fails"), [("==2.5.8", True), ("<2.7", True), ("==2.7.3", False), ("", False)])
def test_a_release_whose_setup_py_predates_the_card_is_refused(matrix, asked, fails):
    def refuses(card):
        return bool(list(unserved_cards(matrix.extensions["flash-attn"], SpecifierSet(asked), [host(card)])))

    assert (refuses("5090"), refuses("H100")) == (fails, False)


def test_a_broken_source_is_named(tmp_path):
    with pytest.raises(InputError, match=r"pyproject.toml in ops-1.0.tar.gz is not valid"):
        survey(sdist(tmp_path, "ops", {"pyproject.toml": "[build-system"}))
    archive = sdist(tmp_path, "cut", KERNELS)
    archive.write_bytes(archive.read_bytes()[:60])
    with pytest.raises(InputError, match=r"cut-1.0.tar.gz is not a whole source archive"):
        survey(archive)


def test_an_old_archives_requirements_are_read_with_their_markers(tmp_path):
    listing = 'addict\n\n[:sys_platform == "win32"]\nregex\n\n[tests:python_version < "3.9"]\npytest\n'
    found = declared_in(sdist(tmp_path, "ops", {"ops.egg-info/requires.txt": listing}))
    wanted = ("addict", 'regex ; (sys_platform == "win32")', 'pytest ; (python_version < "3.9") and extra == "tests"')
    assert found == Declared("1.0", wanted)


@pytest.mark.parametrize(
    ("cards", "cuda", "for_torch", "for_cmake"),
    [
        (["8.6"], "12.4", "8.6", "86-real"),
        (["9.0", "7.5", "9.0"], "12.4", "7.5;9.0", "75-real;90-real"),
        # Code for 8.6 runs on an 8.9 card, which that nvcc does not know.
        (["8.9"], "11.7", "8.6", "86-real"),
        (["12.0"], "12.4", "9.0+PTX", "90"),
    ],
)
def test_architectures_are_the_cards_own_as_far_as_nvcc_knows_them(matrix, cards, cuda, for_torch, for_cmake):
    cards = list(map(Capability.parse, cards))
    chosen = Architectures.for_cards(matrix, cards, Version(cuda))
    assert chosen.variables == {"TORCH_CUDA_ARCH_LIST": for_torch, "CUDAARCHS": for_cmake}
    assert Architectures.named_in(chosen.variables) == chosen
    assert all(chosen.run_on(card, matrix) for card in cards)
    assert not chosen.run_on(Capability.parse("6.1"), matrix)


@pytest.mark.parametrize(("cores", "gib", "jobs"), [(64, 16, 5), (4, 128, 4), (8, 1, 1), (8, None, 8)])
def test_jobs_fit_the_cores_and_the_memory(cores, gib, jobs):
    assert job_count(cores, gib and gib << 30, 3) == jobs


@pytest.mark.skipif(sys.platform == "win32", reason="there nvcc is used where it is")
@pytest.mark.parametrize(
    ("given", "passed_on"),
    [("-c a.cu", "-gencode=ours -c a.cu"), ("-arch=native a.cu", "-gencode=ours a.cu"), ("-arch=sm_70", "-arch=sm_70")],
)
def test_nvcc_gets_the_targets_architectures_unless_the_build_names_some(tmp_path, given, passed_on):
    write_tree(tmp_path, {"tool chain/bin/nvcc": '#!/bin/sh\necho "$@"', "site/nvidia/cublas/lib/libcublas.so.12": ""})
    (tmp_path / "tool chain/bin/nvcc").chmod(0o755)
    assert make_cuda_home(tmp_path / "cuda", tmp_path / "tool chain", [tmp_path / "site"], ["-gencode=ours"])
    words = subprocess.check_output([tmp_path / "cuda/bin/nvcc", *given.split()], text=True)
    assert words.startswith(f"{passed_on} -I")
    assert (tmp_path / "cuda/lib64/libcublas.so").is_file()


NOISE = "[1/2] nvcc -c connected_components.cu\nwarning: error-prone\n%s\nninja: build stopped\nRuntimeError: Error\n"


@pytest.mark.parametrize(
    ("line", "code", "fix"),
    [
        ('connected_components.cu(7): error: identifier "timeout" is undefined', "build-failed", "another release"),
        ("a.c:1:10: fatal error: mpi.h: No such file or directory", "build-failed", "library that has mpi.h"),
        ("a.c:1:10: fatal error: ../common/b.h: No such file or directory", "build-failed", "its own folder"),
        ("cc1: fatal error: ops/made.c: No such file or directory", "build-failed", "what git ignores"),
        ("_mask.c:196:12: fatal error: longintrepr.h: No such file or directory", "build-failed", "--python 3.10"),
        ("g++: fatal error: Killed signal terminated program cc1plus", "build-failed", "MAX_JOBS: 1"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_35'", "build-failed", "another release"),
        ("C:\\src\\a.cpp(3,5): error C2065: 'x': undeclared identifier", "build-failed", "another release"),
        ("/usr/bin/ld: cannot find -lfoo", "build-failed", "another release"),
        ("a.cpp:9:1: fatal error: error writing to a.s: No space left on device", "disk-full", ""),
    ],
)
def test_a_failure_shows_the_compilers_first_error(line, code, fix):
    error = build_failure("ops", NOISE % f"{line}\nb.cu(1): error: a later one", Path("build.log"))
    assert (error.code, error.message.splitlines()[1].strip()) == (code, line)
    assert fix in error.fix
    assert error.message.endswith("The whole log is build.log")


def test_a_trial_of_the_compiler_is_not_the_first_error():
    log = "try.c:1:1: error: no AVX\nINFO: building 'ops._c' extension\nops.c:2:1: error: real\n"
    assert build_failure("ops", log, Path("log")).message.splitlines()[1] == "  ops.c:2:1: error: real"


def test_a_failure_of_setup_py_shows_its_exception_and_not_pips():
    log = "Traceback\nModuleNotFoundError: No module named 'mmengine'\nerror: subprocess-exited-with-error\n"
    assert "imports mmengine without declaring it" in build_failure("ops", log, Path("log")).fix


def test_the_newest_msvc_that_nvcc_accepts_is_chosen_or_named(matrix):
    installed = dict.fromkeys(map(Version, ["14.29.30133", "14.44.35207", "14.50.35717"]), Path())
    for cuda, wanted in (("11.8", "14.29.30133"), ("12.6", "14.44.35207"), (None, "14.50.35717")):
        assert msvc.choose(matrix.building, "ops", cuda and Version(cuda), installed) == Version(wanted)
    with pytest.raises(OutsideError, match=r"as nvcc 12\.1 demands\. This machine has only 14\.44\.") as raised:
        msvc.choose(matrix.building, "ops", Version("12.1"), {Version("14.44.35207"): Path()})
    assert "Visual Studio 2022" in raised.value.fix
    assert "a toolset before 14.40" in raised.value.fix


def every_spec(specs, platform, glibc, cuda, network, earlier=(), constraints=()):
    """A conda solver that has each package of a toolchain, in the version of the CUDA that is asked for."""
    if any(spec.startswith("python ") for spec in specs):
        return only_python(specs, platform, glibc, cuda, network)
    versions = {spec.split()[0]: f"{cuda}.1" if spec.startswith("cuda") else "1" for spec in specs}
    return tuple(
        CondaPackage(name, version, "0", 0, platform, f"{name}.conda", f"{name}{version}".encode().hex(), 1, None, ())
        for name, version in versions.items()
    )


@pytest.fixture
def locker(matrix, tmp_path, index, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    index.publishes_hashes = True
    bench = Bench(matrix, tmp_path, index, Network(f"{index.url}/simple"))
    for name, version in [("torch", each) for each in ("2.0.1", "2.5.1", "2.6.0")] + [("numpy", "1.26"), ("demo", "1")]:
        bench.publish(name, version)
    for name, version in (("setuptools", "69"), ("setuptools", "80"), ("wheel", "1"), ("ninja", "1")):
        bench.publish(name, version)
    for library in ("cusparse-cu11", "cusparse-cu12"):
        bench.publish(f"nvidia-{library}", "1")
    archive = sdist(tmp_path, "ops", {**KERNELS, "pyproject.toml": "[build-system]\nrequires = ['torch']"})
    index.add("/simple/ops", (archive.name, archive.read_bytes()))

    def lock(torch="2.6.0", more="", packages="ops", card="3090", solve_conda=every_spec, **machine):
        bench.want(f"frameworks: [torch=={torch}]\nsources: [pypi]\npython: 3.11\npackages: [{packages}]\n{more}")
        described = host(card, driver="570.86", **machine)
        return new_lock(bench, {"default": described}, None, Solvers(solve_conda, Uv()))

    lock.index, lock.notes = index, bench.notes
    return lock


def build_in(lock):
    (compiled,) = lock.environments[0].compiled
    return compiled


def test_a_cuda_source_gets_the_frameworks_nvcc_and_no_second_torch(locker):
    locked = locker(glibc="2.36")
    compiled, tools = build_in(locked), locked.environments[0].toolchain
    assert (str(compiled), tools.cuda) == ("ops for compute capability 8.6", Version("12.4"))
    assert {"gcc", "gxx", "ninja", "sysroot_linux-64", "libcusparse-dev"} <= {each.name for each in tools.conda}
    assert [each.name for each in compiled.requires] == ["setuptools", "wheel"]
    assert (compiled.variables["FORCE_CUDA"], compiled.variables["OPS_FORCE_BUILD"]) == ("1", "TRUE")
    assert not any("torch-" in path and "2.6.0" not in path for path in locker.index.requests)


def test_the_key_changes_with_what_goes_in_and_with_nothing_else(locker):
    key = build_in(locker()).key
    own = "build: {ops: {env: {%s}}}"
    for same in ({"packages": "ops, demo"}, {"more": own % "MAX_JOBS: 1"}, {"card": "A10"}):
        assert build_in(locker(**same)).key == key, same
    for other in ({"torch": "2.5.1"}, {"more": own % "DEBUG: 1"}, {"card": "T4"}):
        assert build_in(locker(**other)).key != key, other


@pytest.mark.parametrize(
    ("script", "switches"),
    [
        ("if os.getenv('OPS', '0') == '1':\n    modules = [CUDAExtension()]", {"OPS"}),
        ("def make():\n    return CUDAExtension()\non = os.getenv('OPS')\nif on == 'True':\n    make()", {"OPS"}),
        ("def find():\n    if int(os.environ.get('OPS', 0)):\n        ext.CUDAExtension()\nsetup(find())", {"OPS"}),
        ("if os.getenv('OPS', '1') == '1':\n    CUDAExtension()", set()),
        ("if os.getenv('FORCE_CUDA', '0') == '1':\n    CUDAExtension()", set()),
        ("if torch.cuda.is_available() or os.getenv('OPS'):\n    CUDAExtension()", set()),
        ("if os.getenv('EXTRA'):\n    CUDAExtension('more')\nCUDAExtension('main')", set()),
        ("on = os.getenv('OPS')\non = on or has_gpu()\nif on:\n    CUDAExtension()", set()),
    ],
)
def test_cuda_code_that_is_compiled_only_on_request_is_told_from_the_rest(script, switches):
    assert cuda_switches(script) == switches


def test_such_code_is_expected_only_where_it_is_asked_for(locker, tmp_path):
    script = "import os\nif os.getenv('OPTED_EXT'):\n    modules = [CUDAExtension()]\n"
    project = "[project]\nname = 'opted'\nversion = '1'\n"
    archive = sdist(tmp_path, "opted", {"setup.py": script, "pyproject.toml": project, "a.cu": ""}, "1")
    locker.index.add("/simple/opted", (archive.name, archive.read_bytes()))
    assert EXPECTS_GPU_CODE not in build_in(locker(packages="opted")).variables
    assert (
        EXPECTS_GPU_CODE in build_in(locker(packages="opted", more="build: {opted: {env: {OPTED_EXT: 1}}}")).variables
    )


def test_a_tool_that_is_named_under_packages_builds_in_that_version(locker):
    requires = build_in(locker(packages="ops, 'setuptools<70'")).requires
    assert {each.name: each.version for each in requires}["setuptools"] == "69"


def test_a_tool_gets_its_own_copy_of_a_source_that_the_build_does_not_name(locker, tmp_path):
    locker.index.add("/simple/backend", wheel("backend", "1", requires=["plugins"]))
    locker.index.add("/simple/plugins", wheel("plugins", "1"))
    project = "[build-system]\nrequires = ['{1}']\n[project]\nname = '{0}'\nversion = '2'"
    for name, tool in (("app", "backend"), ("plugins", "backend"), ("user", "plugins")):
        archive = sdist(tmp_path, name, {"pyproject.toml": project.format(name, tool)}, "2")
        locker.index.add(f"/simple/{name}", (archive.name, archive.read_bytes()))
    builds = locker(packages="app, plugins==2, user").environments[0].compiled
    has_copy = {build.name: "plugins" in {each.name for each in build.requires} for build in builds}
    assert has_copy == {"app": True, "plugins": True, "user": False}


def test_an_archive_without_its_kernels_is_refused_with_the_repository(locker, tmp_path):
    archive = sdist(tmp_path, "causal-conv1d", {"setup.py": CUDA_SETUP}, "1.4.0")
    locker.index.add("/simple/causal-conv1d", (archive.name, archive.read_bytes()))
    with pytest.raises(NoBuildError, match=r"1\.4\.0 has no \.cu file") as raised:
        locker(packages="causal-conv1d==1.4.0")
    assert "--with git+https://github.com/Dao-AILab/causal-conv1d@v1.4.0" in raised.value.fix


def test_a_builds_variables_stay_out_of_the_lock(locker):
    assert "hunter2" not in dump_lock(locker(more="build: {ops: {env: {TOKEN: hunter2}}}"))


def test_variables_for_a_package_that_is_not_built_get_a_warning(locker):
    locker(packages="ops, demo", more="build: {demo: {env: {A: 1}}, ops: {env: {A: 1}}, absent: {env: {A: 1}}}")
    said = [note.partition(",")[0] for note in locker.notes if "under `build`" in note]
    assert said == ["Warning: absent is not among the packages", "Warning: demo is not built from source"]


@pytest.mark.parametrize(("more", "warns"), [("", True), ("toolchain: false", False)])
def test_kernels_that_no_build_compiles_lead_to_the_toolchain_key(locker, tmp_path, more, warns):
    pyproject = "[project]\nname = 'jit'\nversion = '1.0'"
    archive = sdist(tmp_path, "jit", {"pyproject.toml": pyproject, "jit/kernel.cu": ""})
    locker.index.add("/simple/jit", (archive.name, archive.read_bytes()))
    locker(packages="jit", more=more)
    assert any("jit has .cu files" in note and "`toolchain: true`" in note for note in locker.notes) == warns


def test_cuda_11_gets_nvidias_archives_by_hash_and_an_old_torch_its_setuptools(locker):
    locked = locker("2.0.1", card="4090")
    assert build_in(locked).variables["TORCH_CUDA_ARCH_LIST"] == "8.6"
    tools = locked.environments[0].toolchain
    assert [each.name for each in tools.wheels] == ["cuda-nvcc", "cuda-cudart", "cuda-cccl"]
    assert all(len(each.sha256) == 64 for each in tools.wheels)
    assert {each.name: each.version for each in build_in(locked).requires}["setuptools"] == "69"


def test_a_toolchain_that_cannot_be_had_is_refused_when_locking(locker):
    def without_nvcc(specs, *more, **named):
        if "cuda-nvcc-impl" in specs:
            raise NoBuildError("no-solution", "Nothing provides cuda-nvcc-impl.")
        return every_spec(specs, *more, **named)

    with pytest.raises(NoBuildError, match=r"The compilers for CUDA 12\.4 cannot be locked\. Nothing provides"):
        locker(solve_conda=without_nvcc)
