"""Names the cause of a failure from an installer's or a builder's output."""

import re

from envbuild.errors import DISK_FIX, NETWORK_FIX, AccessDeniedError, OutsideError
from envbuild.shipped.process import last_lines

_OFFLINE = re.compile(
    r"could not resolve|failure resolving|could not be queried|dns error|connect|(?<!ca-)certificate|timed out"
    r"|failed to (fetch|download)|http status|no matching distribution"
    r"|end of file before|error decoding response|unexpected eof",
    re.IGNORECASE,
)
_NO_COMPILER = re.compile(
    r"(gcc|g\+\+|\bcc|c\+\+|nvcc)'?( failed)?: No such file|No such file or directory: '\S*(gcc|g\+\+|cc|c\+\+)'"
    r"|Microsoft Visual C\+\+ \S+ or greater is required|CUDA_HOME environment variable is not set"
)


class PackageNotFoundError(OutsideError):
    """No index has listed the `missing` packages of a lock to an installer."""

    def __init__(self, message: str, missing: list[str]) -> None:
        super().__init__("build-failed", message, "Check your indexes and mirrors, or run `envbuild lock --upgrade`.")
        self.missing = missing


def not_found_in(output: str) -> list[str]:
    """Return the packages that uv's output says no index has, or has the wanted version of."""
    pattern = r"([\w.-]+)(?:\[\S*\])? was not found in the|there (?:is|are) no versions? of ([\w.-]+)"
    return list(dict.fromkeys(one or other for one, other in re.findall(pattern, re.sub(r"\s+", " ", output))))


def refusal_in(output: str) -> int | None:
    """Return 401 or 403 if a tool's output says that a server has answered so."""
    found = re.search(r"\b(401) Unauthorized|\b(403) Forbidden", output)
    return int(found[1] or found[2]) if found else None


def offline_failure(cause: str) -> OutsideError:
    """Return the error for something that `--offline` needs and the caches lack."""
    fix = "Run it once without --offline, or bring an archive from `envbuild pack` and use `envbuild up --from FILE`."
    return OutsideError("offline", f"The network is not to be used. {cause}", fix)


def tool_failure(what: str, output: str, network_fix: str = NETWORK_FIX) -> OutsideError:
    """Return the error whose code names why a tool has failed, with the end of its output."""
    tail = last_lines(output, 20)
    shown = f":\n{tail}" if tail else "; its messages are above."
    if re.search(r"hash mismatch|hashes do not match|checksum mismatch", tail, re.IGNORECASE):
        return OutsideError(
            "hash-mismatch",
            f"A downloaded file does not have the sha256 in envbuild.lock{shown}",
            "Try again, or with another mirror. If its publisher has replaced it, run `envbuild lock --upgrade`.",
        )
    if re.search(r"no space left|not enough space|quota exceeded", tail, re.IGNORECASE):
        return OutsideError("disk-full", f"The disk is full{shown}", DISK_FIX)
    if re.search(r"network (is|was|connectivity is) disabled", tail, re.IGNORECASE):
        return offline_failure(f"The caches lack something{shown}")
    if status := refusal_in(tail):
        return AccessDeniedError(status, f"{what} could not fetch its packages", tail)
    if re.search(r"read-only file system|permission denied", tail, re.IGNORECASE):
        return OutsideError("disk", f"{what} cannot write{shown}", "Check that path and its permissions.")
    if re.search(_NO_COMPILER, output):
        fix = "Run `envbuild lock`, which adds the compilers to a lock from an earlier envbuild."
        return OutsideError("no-compiler", f"A package is built from source, and finds no compiler{shown}", fix)
    if re.search(_OFFLINE, tail):
        return OutsideError("network", f"{what} could not reach its packages{shown}", network_fix)
    if packages := not_found_in(tail):
        return PackageNotFoundError(f"{what} failed{shown}", packages)
    return OutsideError("build-failed", f"{what} failed{shown}", "Correct what the messages name, and try again.")
