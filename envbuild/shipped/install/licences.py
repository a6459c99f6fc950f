"""Prints, as JSON, the licences that the packages of this Python's prefix and of the system declare.

It needs only the standard library of Python 3.6.
"""

import json
import re
import sys
import sysconfig
from email.parser import HeaderParser
from pathlib import Path
from typing import Dict, List


def of_conda_packages(prefix: Path) -> Dict[str, List[str]]:
    """Return each conda package's licence, which conda-forge writes as an SPDX expression."""
    records = (json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json"))
    return {record["name"]: [record["license"]] for record in records if record.get("license")}


def of_wheel(metadata: str) -> List[str]:
    """Return a wheel's licence expression, or else its licence's name, or else its classifiers, or else its title."""
    fields = HeaderParser().parsestr(metadata)
    if fields["License-Expression"]:
        return [fields["License-Expression"].strip()]
    # Many put the whole text there.
    lines = [line.strip() for line in fields.get("License", "").splitlines() if line.strip() not in ("", "UNKNOWN")]
    classifiers = [
        each.rpartition(" :: ")[2] for each in fields.get_all("Classifier", []) if each.startswith("License")
    ]
    return lines if len(lines) == 1 else classifiers or lines[:1]


def of_wheels(site: Path) -> Dict[str, List[str]]:
    """Return each wheel's licences, by its normalized name."""
    return {
        re.sub(r"[-_.]+", "-", path.parent.name.rsplit("-", 2)[0]).lower(): of_wheel(path.read_text("utf-8", "replace"))
        for path in site.glob("*.dist-info/METADATA")
    }


def of_debian_package(copyright_file: str) -> List[str]:
    """Return the licences in a machine-readable copyright file, or those whose text a free-form one refers to."""
    named = re.findall(r"(?m)^License: *(\S.*?)\s*$", copyright_file)
    return sorted(set(named or re.findall(r"/usr/share/common-licenses/([\w.+-]*\w)", copyright_file)))


def main() -> None:
    """Print the licences by the kind of package, then by its name."""
    files = (path for path in Path("/usr/share/doc").glob("*/copyright") if path.is_file())
    system = {path.parent.name: of_debian_package(path.read_text("utf-8", "replace")) for path in files}
    wheels = of_wheels(Path(sysconfig.get_paths()["purelib"]))
    print(json.dumps({"conda": of_conda_packages(Path(sys.prefix)), "wheels": wheels, "system": system}))


if __name__ == "__main__":
    main()
