"""Short digests, for names that must change when their content does."""

import hashlib


def digest(*content: object) -> str:
    """Return twelve hexadecimal digits that depend on the `repr` of the content."""
    return hashlib.sha256(repr(content).encode()).hexdigest()[:12]
