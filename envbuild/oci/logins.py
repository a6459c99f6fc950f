"""The user's login to a registry, from where `docker login` or `podman login` has put it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from docker import auth
from docker.errors import DockerException

from envbuild.errors import OutsideError


@dataclass(frozen=True)
class Login:
    """A user with a password, or an identity token, which is exchanged for access tokens as `az acr login`'s is."""

    username: str = ""
    password: str = field(default="", repr=False)
    identity_token: str = field(default="", repr=False)

    def for_engine(self) -> dict[str, str]:
        """Return the login as Docker's API takes it."""
        if self.identity_token:
            return {"identitytoken": self.identity_token}
        return {"username": self.username, "password": self.password}


def login_for(host: str) -> Login | None:
    """Return the login in Docker's config.json or a credential helper that it names, or else in Podman's auth.json."""
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    podman = os.environ.get("REGISTRY_AUTH_FILE") or (runtime and f"{runtime}/containers/auth.json")
    for file in [None, *([podman] if podman and Path(podman).is_file() else [])]:
        try:
            found = auth.load_config(file).resolve_authconfig(host)
        except DockerException as error:
            raise OutsideError("registry-login", f"Docker's credential store fails: {error}") from error
        entry = {key.lower(): value for key, value in (found or {}).items()}
        if entry.get("password") or entry.get("identitytoken"):
            return Login(*(entry.get(key) or "" for key in ("username", "password", "identitytoken")))
    return None


def denied(host: str, cause: object) -> OutsideError:
    """Return the error for a registry that refuses the user."""
    return OutsideError("registry-login", f"{host} does not let this user in: {cause}", f"Run `docker login {host}`.")
