"""Finds the secrets in addresses, to keep them out of messages and of files that people commit.

A token in a path is known by its place (after /t/, /auth/ and the like) or by its looks. A short, plain one cannot be
told from a folder's name, which is why an address that is written to such a file is also shown to the user.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import quote

_MASK = "***"
# An address ends at white space, or where the next one in a list starts.
_ADDRESS = re.compile(r"(?<=\w)://(?:(?!\b[a-z+]{3,12}://)\S)+")
_HOST = re.compile(r"(\[[\w:.%]+\]|[\w.*-]+)(:\d+)?[^\w:]*")
_EVIDENT_HOST = re.compile(r"([\w.-]+\.[A-Za-z]{2,}|\d+(\.\d+){3}|localhost|[\w.-]+:\d+)(:\d+)?([/?#]|\W*$)")
_TOKEN_BY_PLACE = re.compile(r"(?:^/t|/(?:auth|priv|token))(/(?!simple\b)[^/]+)")
_TOKEN_BY_LOOKS = re.compile(
    r"""/( (gh[pousr]_|github_pat_|glpat-|hf_|pypi-Ag)[\w-]{16,}
         # Forty hexadecimal digits are a commit.
         | (?![0-9a-f]{40}\b)[0-9a-f]{32,}
         | (?=[^/]*[a-z])(?=[^/]*[A-Z])(?=[^/]*\d[A-Za-z]|[^/]*[A-Z]\d)(?=[^/]*[A-Za-z\d]{12})[\w=-]{16,}
        )(?=/|$)""",
    re.VERBOSE | re.ASCII,
)
_SECRET_NAME = re.compile(r"token|key|sig|secret|pass|pwd|auth|credential", re.IGNORECASE)


class _Parts(NamedTuple):
    """An address after its `://`. Each part has its delimiter, so that together they are the text again."""

    login: str
    host: str
    path: str
    query: str
    fragment: str


def _split(rest: str) -> _Parts:
    """Split as people mean it. `urlsplit` takes a password's `/`, `#` or `?` for the end of the host."""
    head = re.split(r"[/?#]", rest)[0]
    end = head.rfind("@") + 1
    # An @ in a path is a git ref or a feed's view, unless a host follows it and none has come before.
    if head and not (re.fullmatch(r"[\w-]+(\.[\w-]+)+", head) or (end and _EVIDENT_HOST.match(head, end))):
        for at in re.finditer("@", rest):
            if _EVIDENT_HOST.match(rest, at.end()) or not (end or _HOST.fullmatch(head)):
                end = at.end()
    found = re.fullmatch(r"([^/?#]*)([^?#]*)([^#]*)(.*)", rest[end:], re.DOTALL)
    assert found
    return _Parts(rest[:end], *found.groups())


def _with_tokens_as(replacement: str, path: str) -> str:
    path = _TOKEN_BY_PLACE.sub(lambda match: replacement and match[0].removesuffix(match[1]) + replacement, path)
    return _TOKEN_BY_LOOKS.sub(replacement, path)


def with_login_escaped(url: str) -> str:
    """Percent-encode the characters of a password that would make a client misread the address."""
    login = _split(url.partition("://")[2]).login[:-1]
    return url.replace(f"://{login}@", f"://{quote(login, safe=':%!$&()*+=')}@", 1)


def without_credentials(url: str) -> str:
    """Return the address of an index or a mirror without its login, its query and any token in its path."""
    scheme, separator, rest = url.partition("://")
    parts = _split(rest)
    return f"{scheme}{separator}{parts.host}{_with_tokens_as('', parts.path)}"


def file_without_credentials(url: str, indexes: Collection[str]) -> str:
    """As `without_credentials`, for a file that one of the indexes lists.

    Its path keeps its hashes, which PyPI's have, unless one is in an index's own address. It keeps the package's name.
    """
    scheme, separator, rest = url.partition("://")
    parts = _split(rest)
    own = {segment for index in indexes for segment in _split(index.partition("://")[2]).path.split("/")}
    public = {segment for index in indexes for segment in without_credentials(index).split("/")}
    folder, _, file = parts.path.rpartition("/")

    def letters(text: str) -> str:
        return re.sub(r"[-_.]", "", text).lower()

    def is_secret(segment: str) -> bool:
        harmless = re.fullmatch(r"[0-9a-f]+", segment) or letters(file).startswith(letters(segment))
        return segment in own - public or bool(_TOKEN_BY_LOOKS.fullmatch(f"/{segment}") and not harmless)

    first, *segments = _TOKEN_BY_PLACE.sub("", folder).split("/")
    path = "/".join([first, *(segment for segment in segments if not (segment and is_secret(segment))), file])
    return f"{scheme}{separator}{parts.host}{path}"


def holds_credentials(url: str) -> bool:
    """Tell whether the address of one file holds a secret for certain. Such paths are full of harmless hashes."""
    parts = _split(url.partition("://")[2])
    names = re.findall(r"[?&]([^=&]*)=", parts.query)
    # ssh needs a user's name, which is no secret.
    login = parts.login and (":" in parts.login or not url.partition("://")[0].endswith("ssh"))
    return bool(login or _TOKEN_BY_PLACE.search(parts.path) or any(map(_SECRET_NAME.search, names)))


def redact(text: str) -> str:
    """Return the text with `***` in place of the secrets of every address in it."""

    def parameter(match: re.Match[str]) -> str:
        name, value = match[2] or "", match[3]
        return f"{match[1]}{name}{_MASK}" if value and (len(value) > 5 or _SECRET_NAME.search(name)) else match[0]

    def address(match: re.Match[str]) -> str:
        rest = match[0][3:].rstrip(".,;:)]'\"`")
        login, host, path, query, fragment = _split(rest)
        query = re.sub(r"([?&])([^=&]*=)?([^&]*)", parameter, query)
        closing = match[0][3 + len(rest) :]
        return f"://{login and f'{_MASK}@'}{host}{_with_tokens_as(f'/{_MASK}', path)}{query}{fragment}{closing}"

    return _ADDRESS.sub(address, text)
