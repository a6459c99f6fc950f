import os

import pytest
from hypothesis import settings

from envbuild.matrix.load import load_matrix
from tests.support.cli import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

pytest_plugins = [
    "tests.support.tools",
    "tests.support.machines",
    "tests.support.smoke",
    "tests.support.index",
    "tests.support.fleet",
    "tests.support.prefixes",
    "tests.support.nvcc_11",
]


@pytest.fixture(scope="session")
def matrix():
    return load_matrix()


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """Downloads are shared between tests; everything else that envbuild keeps is not."""
    folder = tmp_path_factory.mktemp("cache")
    yield folder
    # That takes a third of a minute, and CI's machine is thrown away.
    if not os.environ.get("CI"):
        Workspace.delete(folder)


@pytest.fixture
def project(tmp_path, shared_cache):
    with Workspace(tmp_path, shared_cache) as workspace:
        yield workspace


@pytest.fixture(scope="module")
def module_project(tmp_path_factory, shared_cache):
    with Workspace(tmp_path_factory.mktemp("module"), shared_cache) as workspace:
        yield workspace
