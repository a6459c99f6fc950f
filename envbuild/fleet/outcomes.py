"""What `build --all` and `ci prove` have done with each image, and what that adds up to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from envbuild.codes import STATUSES
from envbuild.compat.findings import Judgement, busy_cards
from envbuild.errors import EnvbuildError
from envbuild.project.lock import Environment
from envbuild.redaction import redact
from envbuild.shipped.smoke.types import Report

Action = Literal["built", "reused", "pulled", "nothing"]


@dataclass(frozen=True)
class Image:
    """A locked environment, with the name that its image has."""

    environment: Environment
    tag: str
    # Its name in the registry, where there is one.
    reference: str | None

    @property
    def name(self) -> str:
        """Its environment's name in the lock."""
        return self.environment.name

    def to_json(self) -> dict[str, Any]:
        """Return the keys that an image's entry starts with in every command's JSON."""
        return {"name": self.name, "tag": self.tag, "targets": list(self.environment.hosts)}


@dataclass(frozen=True)
class Outcome:
    """What has become of one image."""

    image: Image
    report: Report
    # What was done to get it: built, reused (the engine had it), pulled, or nothing (the registry has it).
    action: Action = "nothing"
    pushed: bool = False
    # Its name on this machine.
    location: str | None = None
    system: list[tuple[str, str, str]] = field(default_factory=list)
    error: EnvbuildError | None = None
    # None where its files were not judged.
    judgement: Judgement | None = None
    # Of its manifest, where the registry has it.
    digest: str | None = None
    # Its bill of materials in CycloneDX's JSON, if all that it holds is known.
    sbom: str | None = None

    @property
    def failed(self) -> bool:
        """Whether the image is not to be used."""
        return self.report.status == "failed"

    @property
    def public_report(self) -> Report:
        """The report with no credentials in it, fit for a CI log."""
        return self.report._replace(checks=tuple(c._replace(detail=redact(c.detail)) for c in self.report.checks))

    @property
    def usable_name(self) -> str | None:
        """The name under which the image can be run, here or from its registry."""
        return self.location or (None if self.failed else self.image.reference)

    def to_json(self) -> dict[str, Any]:
        """Return the image's entry in `build --all --json`."""
        image, error, judged = self.image, self.error, self.judgement.findings if self.judgement else ()
        return {
            **image.to_json(),
            "image": self.usable_name,
            "digest": self.digest,
            "action": self.action,
            "pushed": self.pushed,
            "error": error
            and {"code": error.code, "message": redact(error.message), "fix": error.fix and redact(error.fix)},
            "verdict": self.judgement and self.judgement.verdict,
            "findings": [each.to_json() for each in (*judged, *busy_cards(self.report.busy))],
            **self.public_report.to_json(),
            **image.environment.summary_json(),
        }


@dataclass(frozen=True)
class FleetResult:
    """The outcomes of all the images, and the folder that the reports on them go to."""

    outcomes: Sequence[Outcome]
    folder: Path
    require_gpu: bool

    @property
    def must_run_on_a_gpu(self) -> list[str]:
        """The names of the images for which nothing less will do."""
        return [each.image.name for each in self.outcomes if self.require_gpu and each.image.environment.uses_gpu]

    @property
    def report(self) -> Report:
        """One report with every image's checks, and the worst status."""
        status = min((each.report.status for each in self.outcomes), key=STATUSES.index)
        on_gpu = all(each.report.device == "gpu" for each in self.outcomes)
        checks = tuple(check.under(each.image.name) for each in self.outcomes for check in each.public_report.checks)
        return Report(status, "gpu" if on_gpu else "cpu", checks)

    @property
    def exit_code(self) -> int:
        """0 if all is well. An image that fails (1) counts before an engine or a network that does (3)."""
        codes = [each.error.exit_code if each.error else 1 for each in self.outcomes if each.failed]
        unproven = [each for each in self.outcomes if each.report.status in ("built", "unproven")]
        return min([*codes, *(1 for each in unproven if each.image.name in self.must_run_on_a_gpu)], default=0)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `build --all --json` prints."""
        images = [each.to_json() for each in self.outcomes]
        return self.report.to_json() | {"images": images, "reports": str(self.folder.absolute())}
