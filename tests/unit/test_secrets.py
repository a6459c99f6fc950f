"""Secrets in addresses stay out of messages and of files that people commit."""

import pytest

from envbuild.errors import AccessDeniedError, EnvbuildError, OutsideError
from envbuild.network.fetch import session_for
from envbuild.network.locate import listing
from envbuild.network.settings import Network, load_network
from envbuild.project.values import package
from envbuild.redaction import file_without_credentials, redact, without_credentials
from envbuild.render.conda import render_conda
from envbuild.render.docker import render_docker
from tests.support.locks import ENVIRONMENT, LOCK

PLAIN = "https://example.org/simple"
SECRETS = [
    "https://bob:S3cret@example.org/simple",
    "https://S3cret@example.org/simple",
    "https://bob:S3cret/S3cret@example.org/simple",
    "https://bob:123/S3cret@example.org/simple",
    "https://bob:S3cret#S3cret@example.org/simple",
    "https://bob:S3cret?S3cret@example.org/simple",
    "https://bob:S3cret@S3cret/S3cret@example.org/simple",
    "https://bob@corp.com:S3cret/S3cret@example.org/simple",
    "https://example.org/simple?token=S3cret",
    "https://example.org/simple?t=S3cret&sig=S3cret",
    "https://example.org/t/S3cret/simple",
    "https://example.org/auth/S3cret/simple",
    "https://example.org/S3cretK9xQ2mZp7Lw/simple",
    "https://example.org/glpat-S3cret-abcdefghijkl/simple",
]


@pytest.mark.parametrize("address", SECRETS)
def test_every_form_is_kept_out(address):
    assert without_credentials(address) == PLAIN
    shown = str(EnvbuildError("network", f"Cannot read ({address}), nor `{address}`,{address}."))
    assert "S3cret" not in shown
    assert shown.count("example.org") == 3
    network = Network(address, (address,), (), address, {"https://download.pytorch.org": address})
    files = render_docker(LOCK, ENVIRONMENT, {}, network.public(), "debian:12-slim")
    assert "S3cret" not in str((files, render_conda("x", ENVIRONMENT, {}, network)))


@pytest.mark.parametrize(
    "address",
    [
        "https://example.org:8443/team/_packaging/feed@Release/pypi/simple/",
        "https://example.org/6f1c2a3b-1111-4222-8333-944455556666/_packaging/simple",
        "https://example.org/" + "0a" * 20 + "/simple",
        "https://example.org/artifactory/api/pypi/MachineLearning2024-local/simple",
        "git+https://example.org:8443/tool.git@v1.0",
        "http://[::1]:8080/simple",
        "file:///home/me@corp.com/wheels",
    ],
)
def test_an_address_without_a_secret_is_left_alone(address):
    assert without_credentials(address) == redact(address) == address


@pytest.mark.parametrize(
    "text",
    [
        "x @ https://example.org/x.whl?token=S3cret",
        "x @ https://bob:S3cret/a@example.org/x.whl",
        "x @ https://example.org/t/S3cret/x.whl",
        "git+https://bob:S3cret/a@example.org/x.git",
        "git+https://bob:S3cret#a@example.org/x.git",
    ],
)
def test_a_package_with_a_secret_is_refused(matrix, text):
    with pytest.raises(ValueError, match="credentials") as caught:
        package(text, matrix)
    assert "S3cret" not in str(caught.value)
    assert package("git+ssh://git@example.org/x.git", matrix)
    assert package("x @ https://example.org/x.whl?download=true", matrix)


def test_a_password_with_special_characters_logs_in(index):
    index.add("/simple/x", ("x-1-py3-none-any.whl", b""))
    index.login = "bob:a/b#c@d"
    network = load_network([f"{index.url}/simple"], environ={})
    page = f"{network.extra_indexes[0]}/x/"
    assert list(listing(session_for(Network()), page, "x")) == ["x-1-py3-none-any.whl"]
    index.login = "bob:renewed"
    with pytest.raises(AccessDeniedError, match="401"):
        listing(session_for(Network()), page, "x")
    index.close()
    with pytest.raises(OutsideError) as caught:
        listing(session_for(Network(), 0), f"{index.url}/t/S3cret/x/", "x")
    assert "S3cret" not in caught.value.message


def test_init_writes_no_secret_and_shows_what_it_writes(project):
    lines = [f"--extra-index-url {address}" for address in SECRETS] + ["torch==2.1.2", f"-f {SECRETS[0]}"]
    lines += ["git+https://bob:S3cret/a@example.org/x.git#egg=x", "y @ https://example.org/y.zip?token=S3cret"]
    project.write("\n".join(lines), "requirements.txt")
    done = project.run("init --from requirements.txt")
    assert "S3cret" not in project.read("envbuild.yaml") + done.stdout + done.stderr
    assert f"envbuild.yaml names {PLAIN}." in done.stdout
    assert "--find-links is not supported" in done.stdout


@pytest.mark.parametrize(
    ("index", "listed", "public"),
    [
        ("https://a.example/simple", f"https://a.example/packages/ab/cd/{'e1' * 30}", None),
        ("https://a.example/simple", "https://a.example/PyTorch3DExtensions", None),
        ("https://bob:pw@a.example/simple", "https://bob:pw@a.example/f", "https://a.example/f"),
        ("https://a.example/t/tok/simple", "https://a.example/t/tok/f", "https://a.example/f"),
        ("https://a.example/t/tok/simple", "https://cdn.example/f/tok", "https://cdn.example/f"),
        (f"https://a.example/{'e1' * 16}/simple", f"https://a.example/{'e1' * 16}/f", "https://a.example/f"),
        ("https://a.example/simple", "https://a.example/aB3dE5fG7hI9jK1lM/f", "https://a.example/f"),
    ],
)
def test_a_listed_file_loses_its_secrets_and_keeps_its_hashes(index, listed, public):
    file = "/pytorch3dextensions-1.0%2Bcu126-py3-none-any.whl"
    assert file_without_credentials(f"{listed}{file}?Signature=x#sha256=0", [index]) == (public or listed) + file
