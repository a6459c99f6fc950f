"""Registries as the engine sees them: which ones it trusts without TLS, and pulling through it."""

from __future__ import annotations

import re
from typing import Literal

from docker.errors import APIError

from envbuild.backends.docker.engine import Engine, engine_errors
from envbuild.errors import OutsideError
from envbuild.network.settings import Network
from envbuild.oci import Reference, Repository
from envbuild.oci.logins import denied, login_for
from envbuild.progress import Progress


def open_repository(name: str, network: Network, engine: Engine | None = None, pushing: bool = False) -> Repository:
    """Return the repository of an image's name. It is reached without TLS if it is on loopback, or the engine would."""
    host = Reference.parse(name).host
    known = ((engine.info.get("RegistryConfig") or {}).get("IndexConfigs") or {}) if engine else {}
    on_loopback = re.match(r"(localhost|127\.[\d.]+|\[::1\])(:|$)", host)
    return Repository(name, network, bool(on_loopback) or not known.get(host, {}).get("Secure", True), pushing)


def remote_labels(image: str, network: Network, engine: Engine | None = None) -> dict[str, str] | None:
    """Return an image's labels without pulling it, or None if its registry does not have it."""
    found = open_repository(image, network, engine).image(Reference.parse(image).version)
    return found.labels if found else None


def pulled_digest(engine: Engine, image: str) -> str | None:
    """Return the digest by which the registry knows an image that the engine has just pulled."""
    wanted, names = Reference.parse(image), map(Reference.parse, (engine.image(image) or {}).get("RepoDigests") or ())
    return next((name.digest for name in names if (name.host, name.path) == (wanted.host, wanted.path)), None)


def transfer(engine: Engine, verb: Literal["push", "pull"], image: str, progress: Progress) -> None:
    """Have the engine push or pull an image."""
    name = Reference.parse(image)
    login = login_for(name.host)
    with progress.step(f"{verb.capitalize()}ing {image}"), engine_errors():
        try:
            call, auth = getattr(engine.client.api, verb), login.for_engine() if login else {}
            for event in call(name.repository, name.version, stream=True, decode=True, auth_config=auth):
                if "error" in event:
                    raise APIError(event["error"], explanation=event["error"])
                if "current" in (detail := event.get("progressDetail") or {}) and event["status"] != "Extracting":
                    total = detail.get("total")
                    progress.transfer(event["id"], min(detail["current"], total or 0), total)
        except APIError as error:
            if re.search("denied|unauthorized|auth credentials|authentication", str(error.explanation)):
                raise denied(name.host, error.explanation) from error
            is_absent = verb == "pull" and re.search("manifest unknown|not found", str(error.explanation))
            fix = "`envbuild build --all --push` puts it there." if is_absent else "Try again."
            raise OutsideError("registry", f"Cannot {verb} {image}: {error.explanation}", fix) from error
