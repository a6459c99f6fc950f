"""Moves a target's deployment tag, REPOSITORY:TARGET, to the image that has passed for it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from envbuild.errors import EnvbuildError

if TYPE_CHECKING:
    from envbuild.oci import Repository


@dataclass(frozen=True)
class Promotion:
    """What has become of one target's deployment tag."""

    target: str
    tag: str
    # Of the image that was tested, where there is one.
    digest: str | None
    # Why the tag has stayed where it was. None if it now names that image.
    reason: str | None = None
    # What it named before it was moved, to go back to.
    previous: str | None = None

    @property
    def promoted(self) -> bool:
        """Whether the tag names the image that was tested."""
        return self.reason is None

    def __str__(self) -> str:
        if not self.promoted:
            return f"Not promoted: {self.tag}, as {str(self.reason).rstrip('.')}."
        if self.previous == self.digest:
            return f"Promoted already: {self.tag} is {self.digest}"
        return f"Promoted: {self.tag} is now {self.digest}" + (f", and was {self.previous}" if self.previous else "")

    def to_json(self) -> dict[str, Any]:
        """Return its entry under `promotions`."""
        return {**vars(self), "promoted": self.promoted}


def promote(repository: Repository, target: str, digest: str | None, objection: str | None) -> Promotion:
    """Give the image with this digest the target's tag, unless there is an objection. No layer is moved.

    It goes by the digest, since the image's own tag may have been pushed again while it was tested.
    """
    promotion = Promotion(target, f"{repository.reference.repository}:{target}", digest, objection)
    if objection:
        return promotion
    try:
        if not (manifest := repository.manifest(digest) if digest else None):
            return replace(promotion, reason="the registry does not have the image that was tested")
        before = repository.manifest(target)
        if not before or before.digest != digest:
            repository.put_manifest(manifest, target)
    except EnvbuildError as error:
        return replace(
            promotion, reason=f"the registry has failed: {' '.join(filter(None, (error.message, error.fix)))}"
        )
    return replace(promotion, previous=before.digest if before else None)
