"""Registries: pushing, and reading an image's labels without pulling it. Logins are the engine's own."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Literal

import requests
from docker import auth
from docker.errors import APIError, DockerException
from docker.utils import parse_repository_tag

from envbuild.backends.docker.engine import Engine, engine_errors
from envbuild.errors import InputError, OutsideError
from envbuild.network.fetch import TIMEOUT, network_errors, session_for
from envbuild.network.settings import Network
from envbuild.progress import Progress

_MANIFESTS = ", ".join(
    f"application/vnd.{kind}+json"
    for kind in (
        *("oci.image.manifest.v1", "oci.image.index.v1"),
        *("docker.distribution.manifest.v2", "docker.distribution.manifest.list.v2"),
    )
)


def _host_and_path(repository: str) -> tuple[str, str]:
    try:
        host, path = auth.resolve_repository_name(repository)
    except DockerException as error:
        raise InputError("bad-usage", f"{repository} is not an image's name: {error}") from error
    return host, path


def _login(host: str) -> dict[str, Any] | None:
    """From Docker's config.json and the credential helpers that it names, or else from Podman's auth.json."""
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    podman = os.environ.get("REGISTRY_AUTH_FILE") or (runtime and f"{runtime}/containers/auth.json")
    for file in [None, *([podman] if podman and Path(podman).is_file() else [])]:
        try:
            if found := auth.load_config(file).resolve_authconfig(host):
                return {key.lower(): value for key, value in found.items()}
        except DockerException as error:
            raise OutsideError("registry-login", f"Docker's credential store fails: {error}") from error
    return None


def _denied(host: str, cause: object) -> OutsideError:
    return OutsideError("registry-login", f"{host} does not let this user in: {cause}", f"Run `docker login {host}`.")


class _Repository:
    def __init__(self, name: str, network: Network, insecure: bool) -> None:
        self.host, path = _host_and_path(name)
        self.session = session_for(network, retries=2)
        if authorities := sorted(Path("/etc/docker/certs.d", self.host).glob("*.crt")):
            self.verify: str | bool = str(authorities[0])
        else:
            self.verify = not insecure
        address = "registry-1.docker.io" if self.host == "docker.io" else self.host
        path = f"library/{path}" if self.host == "docker.io" and "/" not in path else path
        self.url = f"https://{address}/v2/{path}"
        if insecure:
            try:
                session_for(network, retries=0).get(f"http://{address}/v2/", timeout=10).json()
                self.url = f"http://{address}/v2/{path}"
            except (requests.RequestException, ValueError):
                pass
        self.scope = f"repository:{path}:pull"

    def get(self, path: str) -> Any:
        """Return the JSON at a path of the repository, or None if it is not there."""
        answer = self._ask(path)
        if answer.status_code == 401 and "Authorization" not in self.session.headers and not self.session.auth:
            self._log_in(answer.headers.get("WWW-Authenticate", ""))
            answer = self._ask(path)
        # Registries that give tokens answer so for a repository that does not exist yet.
        if answer.status_code == 404 or (answer.status_code in (401, 403) and "Authorization" in self.session.headers):
            return None
        if answer.status_code in (401, 403):
            raise _denied(self.host, f"HTTP {answer.status_code}")
        answer.raise_for_status()
        return answer.json()

    def _ask(self, path: str) -> requests.Response:
        return self.session.get(
            f"{self.url}/{path}", headers={"Accept": _MANIFESTS}, verify=self.verify, timeout=TIMEOUT
        )

    def _log_in(self, challenge: str) -> None:
        login = _login(self.host) or {}
        secret = login.get("identitytoken") or login.get("password")
        pair = (login.get("username", ""), secret) if secret else None
        asked = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not challenge.lower().startswith("bearer") or "realm" not in asked:
            self.session.auth = pair
            return
        query = {"service": asked.get("service"), "scope": self.scope}
        answer = self.session.get(asked["realm"], params=query, auth=pair, verify=self.verify, timeout=TIMEOUT)
        if not answer.ok:
            raise _denied(self.host, f"HTTP {answer.status_code}")
        token = answer.json().get("token") or answer.json().get("access_token")
        self.session.headers["Authorization"] = f"Bearer {token}"


def remote_labels(image: str, network: Network, engine: Engine | None = None) -> dict[str, str] | None:
    """Return an image's labels without pulling it, or None if its registry does not have it."""
    name, reference = parse_repository_tag(image)
    name = parse_repository_tag(name)[0]
    host = _host_and_path(name)[0]
    known = ((engine.info.get("RegistryConfig") or {}).get("IndexConfigs") or {}) if engine else {}
    insecure = bool(re.match(r"(localhost|127\.[\d.]+)(:|$)", host)) or not known.get(host, {}).get("Secure", True)
    with network_errors(f"the registry {host}"):
        repository = _Repository(name, network, insecure)
        manifest = repository.get(f"manifests/{reference or 'latest'}")
        if manifest and "manifests" in manifest:
            # The others are attestations.
            linux = [each for each in manifest["manifests"] if each.get("platform", {}).get("os") == "linux"]
            manifest = repository.get(f"manifests/{linux[0]['digest']}") if linux else None
        config = manifest and "config" in manifest and repository.get(f"blobs/{manifest['config']['digest']}")
    return dict(config.get("config", {}).get("Labels") or {}) if config else None


def transfer(engine: Engine, verb: Literal["push", "pull"], image: str, progress: Progress) -> None:
    """Push or pull an image."""
    repository, tag = parse_repository_tag(image)
    host = _host_and_path(repository)[0]
    with progress.step(f"{verb.capitalize()}ing {image}"), engine_errors():
        try:
            call = getattr(engine.client.api, verb)
            for event in call(repository, tag, stream=True, decode=True, auth_config=_login(host) or {}):
                if "error" in event:
                    raise APIError(event["error"], explanation=event["error"])
                if "current" in (detail := event.get("progressDetail") or {}) and event["status"] != "Extracting":
                    total = detail.get("total")
                    progress.transfer(event["id"], min(detail["current"], total or 0), total)
        except APIError as error:
            if re.search("denied|unauthorized|auth credentials|authentication", str(error.explanation)):
                raise _denied(host, error.explanation) from error
            raise OutsideError("registry", f"Cannot {verb} {image}: {error.explanation}", "Try again.") from error
