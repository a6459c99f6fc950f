"""One view of how to reach packages, gathered from envbuild's config, the environment, pip and conda."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from envbuild import document, home
from envbuild.document import Fields
from envbuild.errors import InputError
from envbuild.network.condarc import conda_settings
from envbuild.network.pipconfig import pip_settings
from envbuild.project.values import matching, web_address
from envbuild.redaction import with_login_escaped, without_credentials

_CONFIG_KEYS = (
    "index",
    "conda_channel",
    "vendor_mirrors",
    "apt_mirror",
    "docker_registry",
    "proxy",
    "ca_bundle",
)


@dataclass(frozen=True)
class Network:
    """How packages are reached: indexes, mirrors, proxies and certificates. An empty field means the default."""

    index: str | None = None
    extra_indexes: tuple[str, ...] = ()
    trusted_hosts: tuple[str, ...] = ()
    conda_channel: str | None = None
    # From the start of a vendor's address to what replaces it.
    vendor_mirrors: Mapping[str, str] = field(default_factory=dict)
    apt_mirror: str | None = None
    docker_registry: str | None = None
    # Under the usual variable names, in both letter cases.
    proxies: Mapping[str, str] = field(default_factory=dict)
    ca_bundle: Path | None = None
    # Nothing but the caches may be used.
    offline: bool = False

    def mirrored(self, page: str) -> str:
        """Return the address of a vendor's page on the user's mirror of it, or the page itself."""
        for start in sorted(self.vendor_mirrors, key=len, reverse=True):
            if page.startswith(start + "/"):
                return self.vendor_mirrors[start] + page.removeprefix(start)
        return page

    def public(self) -> Network:
        """Return the same settings with no credentials, for files that people commit."""
        return replace(
            self,
            index=self.index and without_credentials(self.index),
            extra_indexes=tuple(map(without_credentials, self.extra_indexes)),
            conda_channel=self.conda_channel and without_credentials(self.conda_channel),
            vendor_mirrors={start: without_credentials(url) for start, url in self.vendor_mirrors.items()},
            proxies={},
        )

    def addresses(self, pages: Iterable[str] = ()) -> list[str]:
        """Return the user's own addresses that an installation from these vendors' pages would use."""
        mirrors = [self.mirrored(page) for page in pages if self.mirrored(page) != page]
        named = (self.index, *self.extra_indexes, self.conda_channel, self.apt_mirror, *mirrors)
        return list(dict.fromkeys(filter(None, named)))

    def uses_loopback(self, pages: Iterable[str]) -> bool:
        """Tell whether an index, a mirror or a proxy is on this machine, out of a container's reach."""
        proxies = [url for name, url in self.proxies.items() if name.lower() != "no_proxy"]
        urls = [self.index, self.conda_channel, self.apt_mirror, *self.extra_indexes, *proxies]
        hosts = {urlsplit(url).hostname or "" for url in (*urls, *map(self.mirrored, pages)) if url}
        return any(host in ("localhost", "::1") or host.startswith("127.") for host in hosts)

    def index_variables(self, pages: Iterable[str] = ()) -> dict[str, str]:
        """Return the variables that tell uv, pip and the conda installer where packages are."""
        variables = {
            "UV_DEFAULT_INDEX": self.index,
            "UV_INDEX": " ".join(self.extra_indexes),
            "UV_FIND_LINKS": ",".join(map(self.mirrored, pages)),
            "UV_INSECURE_HOST": " ".join(self.trusted_hosts),
            "PIP_INDEX_URL": self.index,
            "PIP_TRUSTED_HOST": " ".join(self.trusted_hosts),
            "ENVBUILD_CONDA_CHANNEL": self.conda_channel,
            "UV_OFFLINE": "1" if self.offline else None,
        }
        return {name: value for name, value in variables.items() if value}

    def variables(self) -> dict[str, str]:
        """Return the variables that give a child process the proxies and the CA bundle."""
        # The installers look up one name dozens of times at once. If one packet is lost, glibc would wait 5 s.
        resolver = {"RES_OPTIONS": os.environ.get("RES_OPTIONS", "timeout:1 attempts:5")}
        return resolver | self._connection_variables()

    def _connection_variables(self) -> dict[str, str]:
        return {**self.proxies, **(ca_variables(str(self.ca_bundle)) if self.ca_bundle else {})}

    @contextmanager
    def exported(self) -> Iterator[None]:
        """Put the proxies and the CA bundle in `os.environ` for a while, for rattler, which looks nowhere else."""
        changes = {name: value for name, value in self._connection_variables().items() if os.environ.get(name) != value}
        before = {name: os.environ.get(name) for name in changes}
        os.environ.update(changes)
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


def patience() -> int:
    """Return the seconds of silence after which a download has stalled. uv's setting holds for every download."""
    text = os.environ.get("UV_HTTP_TIMEOUT", "")
    return int(text) if text.isdigit() else 30


def retries() -> int:
    """Return how often a failed download is tried again. uv's setting holds for every download."""
    text = os.environ.get("UV_HTTP_RETRIES", "")
    return int(text) if text.isdigit() else 3


def ca_variables(path: str) -> dict[str, str]:
    """Return the variables that make uv, pip, rattler and requests trust a CA bundle."""
    return dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"), path)


def load_network(project_indexes: Iterable[str] = (), environ: Mapping[str, str] = os.environ) -> Network:
    """Gather the settings from envbuild's config, the variables, pip and conda, in that order of priority."""
    path = home.config_file()
    config = (document.load(path) if path.exists() else document.parse("", str(path))).fields(_CONFIG_KEYS)
    pip, conda = pip_settings(environ), conda_settings(environ)
    bundle = (
        config.optional("ca_bundle", str)
        or environ.get("SSL_CERT_FILE")
        or pip.get("cert")
        or environ.get("REQUESTS_CA_BUNDLE")
        or environ.get("CURL_CA_BUNDLE")
        or conda.ca_bundle
    )
    if bundle and not Path(bundle).expanduser().is_file():
        raise InputError(
            "bad-ca-bundle",
            f"The CA bundle {bundle} does not exist.",
            f"Correct it where it is set: SSL_CERT_FILE, REQUESTS_CA_BUNDLE, pip's cert, or {path}.",
        )
    index = (
        config.optional("index", web_address)
        or environ.get("UV_DEFAULT_INDEX")
        or environ.get("UV_INDEX_URL")
        or pip.get("index-url")
    )
    extra_indexes = [*project_indexes, *pip.get("extra-index-url", "").split()]
    return Network(
        index=index and with_login_escaped(index),
        extra_indexes=tuple(dict.fromkeys(map(with_login_escaped, extra_indexes))),
        trusted_hosts=tuple(pip.get("trusted-host", "").split()),
        conda_channel=config.optional("conda_channel", _base) or (conda.channel and with_login_escaped(conda.channel)),
        vendor_mirrors={key.parse(_base): value.parse(_base) for key, value in config.pairs("vendor_mirrors")},
        apt_mirror=config.optional("apt_mirror", _apt_mirror),
        docker_registry=config.optional("docker_registry", _registry),
        proxies=_proxies(config, environ, pip.get("proxy"), conda.proxies),
        ca_bundle=Path(bundle).expanduser().absolute() if bundle else None,
    )


def _base(text: str) -> str:
    return with_login_escaped(web_address(text)).rstrip("/")


def _apt_mirror(text: str) -> str:
    if without_credentials(text) != text:
        raise ValueError("an apt mirror stays in the image, so its address cannot hold credentials")
    return matching(r"https?://[\w.:/~-]+", "an http address", text).rstrip("/").removesuffix("/debian")


def _registry(text: str) -> str:
    bare = re.sub(r"^https?://", "", text).rstrip("/")
    return matching(r"[\w.:/-]+", "a registry such as mirror.example.org", bare)


def _proxies(config: Fields, environ: Mapping[str, str], pip: str | None, conda: Mapping[str, str]) -> dict[str, str]:
    own = config.optional("proxy", str)
    proxies: dict[str, str] = {}
    for scheme in ("http", "https", "all", "no"):
        name = f"{scheme}_proxy"
        value = environ.get(name) or environ.get(name.upper())
        if scheme in ("http", "https"):
            value = own or value or pip or conda.get(scheme)
        if value:
            value = value if scheme == "no" or "://" in value else f"http://{value}"
            proxies |= {name: value, name.upper(): value}
    return proxies
