"""The registry client, against a real registry."""

import base64
import io
import json
import os
import random
import sys
import time

import pytest

from envbuild.errors import InputError, OutsideError
from envbuild.network.settings import Network
from envbuild.oci import Descriptor, Manifest, Reference, Repository
from envbuild.oci.types import CONFIG, GZIP_LAYER, INDEX, MANIFEST
from tests.support.registries import line_to, token_service
from tests.support.tools import running_registry

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Debian's registry")

CONTENT = random.Random(0).randbytes(3_000_000)
BLOB = Descriptor.of(GZIP_LAYER, CONTENT)


def repository_at(address, pushing=True):
    return Repository(f"{address}/team/train", Network(), insecure=True, pushing=pushing)


def put_image(repository, architecture, tag=None):
    content = json.dumps({"architecture": architecture, "config": {"Labels": {"for": architecture}}}).encode()
    repository.put_blob(config := Descriptor.of(CONFIG, content), io.BytesIO(content))
    repository.put_manifest(manifest := Manifest.of(MANIFEST, config=config.to_json(), layers=[]), tag)
    return manifest


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    with token_service(folder) as tokens, running_registry(folder, auth=tokens.settings) as address:
        yield address, tokens


@pytest.fixture
def log_in(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def store(address, kind, user="me", secret="s3cret"):
        pair = base64.b64encode(f"{user}:{secret}".encode()).decode()
        config = {"auths": {address: {"auth": pair}}}
        if kind == "identity":
            config = {"auths": {address: {"auth": base64.b64encode(b"0000:").decode(), "identitytoken": secret}}}
        elif kind == "helper":
            helper = tmp_path / "docker-credential-test"
            helper.write_text(f"#!/bin/sh\ncat >/dev/null; echo '{json.dumps({'Username': user, 'Secret': secret})}'")
            helper.chmod(0o755)
            config = {"auths": {address: {}}, "credHelpers": {address: "test"}}
        elif kind == "podman":
            (tmp_path / "auth.json").write_text(json.dumps(config))
            monkeypatch.setenv("REGISTRY_AUTH_FILE", str(tmp_path / "auth.json"))
            config = {"auths": {}}
        (tmp_path / "config.json").write_text(json.dumps(config))

    return store


@pytest.mark.parametrize(
    "login",
    [("file",), ("podman",), ("helper",), ("identity", "", "1dentity"), ("helper", "<token>", "1dentity")],
    ids="-".join,
)
def test_every_kind_of_login_pushes_and_reads(guarded, log_in, login, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login other password wrong")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    log_in(guarded[0], *login)
    manifest = put_image(repository_at(guarded[0]), "-".join(login), "v1")
    assert repository_at(guarded[0], pushing=False).image("v1").digest == manifest.digest


def test_a_refusal_is_not_taken_for_a_missing_image(guarded, log_in):
    log_in(guarded[0], "file", secret="wrong")
    with pytest.raises(OutsideError, match="does not let this user in: HTTP 401"):
        repository_at(guarded[0]).image("v1")
    log_in(guarded[0], "file", "reader")
    assert repository_at(guarded[0]).image("nope") is None
    with pytest.raises(OutsideError, match="does not let this user in: HTTP 401, authentication required"):
        repository_at(guarded[0]).put_blob(BLOB, io.BytesIO(CONTENT))


def test_a_token_that_has_expired_is_replaced(guarded, log_in, monkeypatch):
    address, tokens = guarded
    log_in(address, "file")
    monkeypatch.setattr(tokens, "lifetime", 2)
    repository = repository_at(address)
    repository.has_blob(BLOB.digest)
    granted = tokens.granted
    monkeypatch.setattr(tokens, "lifetime", 600)
    time.sleep(2.1)
    put_image(repository, "amd64", "later")
    assert tokens.granted == granted + 1


def test_a_password_is_sent_to_a_registry_without_tokens(tmp_path, log_in):
    with running_registry(tmp_path, login=True) as address:
        with pytest.raises(OutsideError, match="does not let this user in"):
            repository_at(address).tags()
        log_in(address, "file")
        assert repository_at(address).tags() == []
        put_image(repository_at(address), "amd64", "v1")
        assert repository_at(address).tags() == ["v1"]


def test_transfers_outlast_a_broken_connection_and_nothing_is_sent_twice(registry):
    with line_to(registry) as line:
        repository, line.breaks = repository_at(line.address), 1
        assert repository.put_blob(BLOB, io.BytesIO(CONTENT))
        assert line.breaks == 0
        line.bytes["sent"] = 0
        assert not repository.put_blob(BLOB, io.BytesIO(CONTENT))
        assert line.bytes["sent"] < 1000
        line.breaks = 2
        assert (repository.read_blob(BLOB), line.breaks) == (CONTENT, 0)


def test_a_blob_that_has_rotted_is_refused_however_little_of_it_is_read(registry, tmp_path):
    repository = repository_at(registry)
    repository.put_blob(BLOB, io.BytesIO(CONTENT))
    (stored,) = (tmp_path / "blobs").rglob("data")
    stored.write_bytes(CONTENT[:-1] + b"!")
    with pytest.raises(OutsideError, match="has another digest"), repository.open_blob(BLOB) as stream:
        stream.read(10)


def test_the_image_of_the_right_architecture_is_taken_from_an_index(registry):
    repository = repository_at(registry)
    platforms = [("unknown", "unknown"), ("linux", "arm64"), ("linux", "amd64")]
    entries = [
        put_image(repository, arch).descriptor.to_json() | {"platform": {"os": system, "architecture": arch}}
        for system, arch in platforms
    ]
    repository.put_manifest(index := Manifest.of(INDEX, manifests=entries), "v1")
    assert [repository.image("v1", arch).labels["for"] for arch in ("amd64", "arm64")] == ["amd64", "arm64"]
    assert repository.image(index.digest, "arm64").digest == index.digest
    with pytest.raises(InputError, match="for Linux on ppc64le"):
        repository.image("v1", "ppc64le")


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("debian", ("docker.io", "library/debian", "latest")),
        ("nvidia/cuda:12.6.3-base", ("docker.io", "nvidia/cuda", "12.6.3-base")),
        ("localhost/a", ("localhost", "a", "latest")),
        ("registry:5000/a/b:v1", ("registry:5000", "a/b", "v1")),
        ("registry:5000", ("docker.io", "library/registry", "5000")),
        (f"r.example.org/a:v1@{BLOB.digest}", ("r.example.org", "a", BLOB.digest)),
    ],
)
def test_names_are_read_as_docker_reads_them(name, parts):
    read = Reference.parse(name)
    assert (read.host, read.path, read.version) == parts


@pytest.mark.parametrize("name", ["", "https://r.example.org/a", "r.example.org/Team", "a/../b", "a:b c", "a@sha256:1"])
def test_a_bad_name_is_refused(name):
    with pytest.raises(InputError, match="is not an image's name"):
        Reference.parse(name)
