"""CI runs `nox`, then `nox -s windows`. `nox -s long` builds the multi-gigabyte environments."""

import nox

nox.options.sessions = ["lint", "tests"]
nox.options.reuse_venv = "yes"


def install(session, *options):
    session.install(*options, "-e", ".[dev]")


@nox.session
def lint(session):
    install(session, "--no-compile")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")
    session.run("envbuild", "matrix", "validate", "matrices")


@nox.session
def tests(session):
    """Unit tests, and real builds of small environments on both back ends."""
    install(session)
    session.run("pytest", "-n", "2", "--dist", "loadfile", "--no-loadscope-reorder", *session.posargs)


@nox.session
def long(session):
    """Real GPU builds, and the slowest of the other tests. Needs some 40 GB of free disk."""
    install(session)
    session.run("pytest", "-m", "long", *(session.posargs or ["tests/unit", "tests/e2e", "tests/long"]))


@nox.session
def windows(session):
    """The Windows build under Wine. Needs root, debootstrap and mingw-w64; `-- -m long` runs its slow tests."""
    install(session, "--no-compile")
    session.run("pytest", "tests/windows", *session.posargs)


@nox.session
def cluster(session):
    """Real Kubernetes, Slurm and a second Docker engine, in namespaces of their own. Needs root and debootstrap."""
    install(session, "--no-compile")
    session.run("pytest", "tests/cluster", *session.posargs)


@nox.session
def bench(session):
    """Times an installed copy beside uv, pixi and rigsolve. Run it on a machine that does nothing else."""
    session.install("rigsolve==1.0.0", ".")
    session.run("python", "benchmarks/speed.py", *session.posargs)


@nox.session
def pushes(session):
    """Counts the bytes that releases of CUDA images send to a registry, and times a build and push. Needs 40 GB."""
    install(session)
    session.run("python", "-m", "benchmarks.pushes", *session.posargs)


@nox.session
def sweep(session):
    """Locks, builds and tests every build that a bare framework name can lead to. It goes on where it has stopped."""
    session.install("-e", ".")
    try:
        session.run("python", "tools/sweep.py", *session.posargs)
    finally:
        session.run("python", "docs/generate.py")


@nox.session
@nox.parametrize("python, part", [(False, "offline"), (None, "online")], ids=["offline", "online"])
def gpu(session, part):
    """The checks that need an NVIDIA card. `offline` installs nothing, and tests the frameworks that `python` has."""
    if part == "offline":
        session.run("python", "tests/gpu/collect.py", *session.posargs)
    else:
        install(session)
        session.run("pytest", "tests/gpu", *session.posargs)


@nox.session
def docs(session):
    """Rewrites the generated pages."""
    install(session)
    session.run("python", "docs/generate.py")
