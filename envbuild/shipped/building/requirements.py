"""Mends the requirements that only older tools accept, such as `opencv-python>=3.` and `torch>=1.8.*`."""

import re
from pathlib import Path

_LAX = re.compile(r"([<>]=? *\d+(?:\.\d+)*)\.\*?(?![\w.])")


def standard(requirement: str) -> str:
    """Return a requirement as today's installers accept it."""
    return _LAX.sub(r"\1", requirement)


def mend_metadata(file: Path) -> None:
    """Write the requirements in a wheel's METADATA to the standard, and leave its other bytes alone."""
    text = file.read_bytes().decode("latin-1")
    file.write_bytes(re.sub(r"(?m)^Requires-(Dist|Python):.*", lambda line: standard(line[0]), text).encode("latin-1"))
