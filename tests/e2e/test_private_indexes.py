"""A private index from the lock to the files that people commit, and what happens when its password expires."""

import zipfile

import pytest

from tests.support.index import Index, wheel


@pytest.fixture
def private():
    served = Index()
    served.login, served.publishes_hashes = "bob:S3cret/a#b", True
    served.add("/t/S3cretToken/simple/inhouse", wheel("inhouse", "1.0"))
    yield served
    served.close()


def test_secrets_stay_out_and_an_expired_password_is_a_401(project, vendor, private):
    public = f"http://127.0.0.1:{private.server.server_port}/simple"
    project.write(f"frameworks: [torch==2.9.1]\npackages: [inhouse]\nindexes: ['{private.url}/t/S3cretToken/simple']\n")
    shown = project.run("lock --cpu --source vendor").stderr
    assert project.locked("wheels")["inhouse"]["index"] == public
    assert "index" not in project.locked("wheels")["numpy"]
    for kind in ("docker", "conda"):
        said = project.run(f"render {kind} --output {kind}").stderr
        assert public in said
        shown += said
    files = [path for path in project.root.rglob("*") if path.is_file() and path.name != "envbuild.yaml"]
    assert [path for path in files if b"S3cret" in path.read_bytes()] == []

    private.login = "bob:renewed"
    for command in ("up --cpu --locked --backend conda", "lock --upgrade"):
        error = project.error(command, code=3)
        assert (error["code"], "401" in error["message"]) == ("index-login", True)
        shown += str(error)
    assert "S3cret" not in shown


@pytest.mark.long
def test_an_archive_holds_no_secret(project, vendor, private):
    project.write(f"frameworks: [torch==2.9.1]\npackages: [inhouse]\nindexes: ['{private.url}/t/S3cretToken/simple']\n")
    project.run("lock --cpu --source vendor")
    project.run("pack --cpu --backend conda")
    with zipfile.ZipFile(next(project.root.glob("*.zip"))) as archive:
        assert any("inhouse" in name for name in archive.namelist())
        assert [name for name in archive.namelist() if b"S3cret" in archive.read(name)] == []
