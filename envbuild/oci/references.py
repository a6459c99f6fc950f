"""An image's name, taken apart."""

from __future__ import annotations

import re
from dataclasses import dataclass

from envbuild.errors import InputError

DOCKER_HUB = "docker.io"

_WORD = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
# The first part is a registry if it has a dot or a port, or is localhost.
_HOST = r"localhost|[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+|(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\]):\d+"
_NAME = re.compile(
    rf"(?P<repository>(?:(?P<host>{_HOST})/)?(?P<path>{_WORD}(?:/{_WORD})*))"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?:@(?P<digest>sha256:[0-9a-f]{64}))?",
    re.ASCII,
)


@dataclass(frozen=True)
class Reference:
    """A name such as registry.example.org/team/train:v1."""

    # As it was written, without the tag and the digest.
    repository: str
    host: str
    # The repository's name within its registry.
    path: str
    tag: str | None = None
    digest: str | None = None

    @classmethod
    def parse(cls, text: str) -> Reference:
        """Read a name as Docker does: one without a registry is Docker Hub's."""
        if not (match := _NAME.fullmatch(text)):
            fix = "Write it as REGISTRY/REPOSITORY:TAG, with the repository in lower case and no https://."
            raise InputError("bad-usage", f"{text} is not an image's name.", fix)
        host = DOCKER_HUB if match["host"] in (None, "index.docker.io") else match["host"]
        path = f"library/{match['path']}" if host == DOCKER_HUB and "/" not in match["path"] else match["path"]
        return cls(match["repository"], host, path, match["tag"], match["digest"])

    @property
    def version(self) -> str:
        """What the registry is asked for: the digest, else the tag, else `latest`."""
        return self.digest or self.tag or "latest"
