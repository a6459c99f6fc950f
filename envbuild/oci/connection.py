"""Requests to one repository of a registry, with the login that it asks for."""

from __future__ import annotations

import base64
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests

from envbuild.errors import OutsideError
from envbuild.network.fetch import TIMEOUT, network_errors, session_for
from envbuild.network.settings import Network
from envbuild.oci.logins import Login, denied, login_for
from envbuild.oci.references import DOCKER_HUB, Reference

# A registry checks a blob of gigabytes, and moves it to its storage, before it answers.
_UPLOAD_TIMEOUT = (TIMEOUT, max(TIMEOUT, 600))
_CERTIFICATES = Path("/etc/docker/certs.d")


class Connection:
    """Sends requests, and logs in whenever the registry asks. Threads may share it."""

    def __init__(self, reference: Reference, network: Network, insecure: bool, pushing: bool) -> None:
        self.reference = reference
        self._insecure = insecure
        self._scope = f"repository:{reference.path}:{'pull,push' if pushing else 'pull'}"
        self._patient, self._single = session_for(network, retries=2), session_for(network, retries=0)
        authorities = sorted((_CERTIFICATES / reference.host).glob("*.crt"))
        self._verify: str | bool = str(authorities[0]) if authorities else not insecure
        self._authorization = ""
        self._logging_in = threading.Lock()

    @cached_property
    def _root(self) -> str:
        host = "registry-1.docker.io" if self.reference.host == DOCKER_HUB else self.reference.host
        if self._insecure:
            with suppress(requests.RequestException):
                self._single.get(f"http://{host}/v2/", timeout=10).json()
                return f"http://{host}/v2/{self.reference.path}/"
        return f"https://{host}/v2/{self.reference.path}/"

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the errors of requests into envbuild's, which name the registry."""
        with network_errors(f"the registry {self.reference.host}"):
            yield

    def send(self, method: str, path: str, **options: Any) -> requests.Response:
        """Send a request for a path below the repository, or for an address that the registry has given.

        A file as `data` is sent from its start, and not again if the connection fails. Raise if the user is refused.
        """
        url, upload = urljoin(self._root, path), hasattr(options.get("data"), "seek")
        session, timeout = (self._single, _UPLOAD_TIMEOUT) if upload else (self._patient, TIMEOUT)
        # Tokens expire, so one that has worked earns another login.
        for may_log_in in (True, False):
            if upload:
                options["data"].seek(0)
            used = self._authorization
            answer = session.request(method, url, auth=self._authorize, verify=self._verify, timeout=timeout, **options)
            if answer.status_code != 401 or not may_log_in:
                break
            answer.close()
            with self._logging_in:
                if self._authorization == used:
                    self._authorization = self._log_in(answer.headers.get("WWW-Authenticate", ""))
        if answer.status_code in (401, 403):
            raise self._denied(answer)
        return answer

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # An upload may be sent on to a storage service, which must not see the token.
        if self._authorization and urlsplit(request.url or "").hostname == urlsplit(self._root).hostname:
            request.headers["Authorization"] = self._authorization
        return request

    def _denied(self, answer: requests.Response) -> OutsideError:
        cause = f"{explanation(answer)}. Some registries also answer so if {self.reference.path} does not exist."
        return denied(self.reference.host, cause)

    def _log_in(self, challenge: str) -> str:
        """Return the Authorization header that answers a challenge."""
        login = login_for(self.reference.host)
        asked = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not challenge.lower().startswith("bearer") or "realm" not in asked:
            return _basic(login)
        query = {"service": asked.get("service"), "scope": self._scope}
        options: dict[str, Any] = {"verify": self._verify, "timeout": TIMEOUT}
        if login and login.identity_token:
            form = {"grant_type": "refresh_token", "refresh_token": login.identity_token, "client_id": "envbuild"}
            answer = self._patient.post(asked["realm"], data=query | form, **options)
        else:
            pair: Any = login and (login.username.encode(), login.password.encode())
            answer = self._patient.get(asked["realm"], params=query, auth=pair, **options)
        if not answer.ok:
            raise self._denied(answer)
        return f"Bearer {answer.json().get('token') or answer.json().get('access_token')}"


def _basic(login: Login | None) -> str:
    if not login:
        return ""
    return f"Basic {base64.b64encode(f'{login.username}:{login.password or login.identity_token}'.encode()).decode()}"


def explanation(answer: requests.Response) -> str:
    """Return a refusal's status, with the registry's own words if it has any."""
    try:
        words = "; ".join(each["message"] for each in answer.json()["errors"])
    except (ValueError, KeyError, TypeError):
        words = ""
    return f"HTTP {answer.status_code}" + (f", {words[:300].rstrip('.')}" if words else "")
