import pytest

from envbuild.errors import InputError
from envbuild.network.settings import Network, load_network
from envbuild.redaction import redact


@pytest.fixture
def settings(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "ENVBUILD_HOME"):
        monkeypatch.setenv(name, str(tmp_path))

    def load(files=(), encoding="utf-8", **environ):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode(encoding))
        return load_network(environ=environ)

    return load


PIP = """\
# 镜像
[global]
index-url = "https://a.example.org/simple"  # near
trusted_host = a.example.org
proxy = proxy.example.org:3128
[install]
extra-index-url =
    https://b.example.org/100%25/simple
    https://c.example.org/simple
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_pip_configuration(settings, encoding):
    network = settings({".config/pip/pip.conf": PIP.replace("\n", "\r\n")}, encoding)
    assert network.index == "https://a.example.org/simple"
    assert network.extra_indexes == ("https://b.example.org/100%25/simple", "https://c.example.org/simple")
    assert network.trusted_hosts == ("a.example.org",)
    assert network.proxies["HTTPS_PROXY"] == "http://proxy.example.org:3128"


def test_variables_beat_pip_and_envbuilds_config_beats_both(settings):
    environ = {"PIP_INDEX_URL": "https://env.example.org", "https_proxy": "http://p.example.org"}
    network = settings({".pip/pip.conf": PIP}, **environ)
    assert (network.index, network.proxies["HTTPS_PROXY"]) == ("https://env.example.org", "http://p.example.org")
    assert settings({"config.yaml": "index: https://own.example.org"}, **environ).index == "https://own.example.org"


@pytest.mark.parametrize(
    "text",
    [
        "channel_alias: https://m.example.org/cloud/",
        "custom_channels:\n  conda-forge: https://m.example.org/cloud\n  pytorch: https://x.example.org",
        "channels:\n  - defaults\n  - https://m.example.org/cloud/conda-forge/\nssl_verify: true",
        "mirrored_channels:\n  conda-forge: [https://m.example.org/cloud/conda-forge]",
        "channel_alias: https://x.example.org\nchannel_alias: https://m.example.org/cloud",
    ],
)
def test_each_way_that_conda_names_a_mirror(settings, text):
    assert settings({".condarc": text}).conda_channel == "https://m.example.org/cloud/conda-forge"


@pytest.mark.parametrize(
    ("files", "environ", "cause"),
    [
        ({"config.yaml": "indx: https://a.example.org"}, {}, "config.yaml:1: unknown key 'indx'. Did you mean 'index'"),
        ({"config.yaml": "apt_mirror: http://me:secret@a.example.org"}, {}, "cannot hold credentials"),
        ({".pip/pip.conf": "index-url = https://me:secret@a.example.org"}, {}, "not a valid pip configuration"),
        ({}, {"SSL_CERT_FILE": "/nowhere.pem"}, "does not exist"),
    ],
)
def test_bad_settings(settings, files, environ, cause):
    with pytest.raises(InputError, match=cause) as caught:
        settings(files, **environ)
    assert "secret" not in caught.value.message


def test_the_longest_vendor_prefix_wins():
    network = Network(vendor_mirrors={"https://v.example.org": "http://a", "https://v.example.org/whl": "http://b"})
    assert network.mirrored("https://v.example.org/whl/cpu/") == "http://b/cpu/"
    assert network.mirrored("https://v.example.org.other/whl/") == "https://v.example.org.other/whl/"


def test_credentials_are_kept_off_the_screen():
    assert (
        redact("at https://me:p@ss@a.org/x and https://b.org/t/tok/c")
        == "at https://***@a.org/x and https://b.org/t/***/c"
    )
