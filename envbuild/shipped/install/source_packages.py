"""Builds and installs the packages that come as source. Run it with the environment's own Python.

    python source_packages.py UV SOURCES.txt [TARGET_PREFIX]

A Dockerfile passes TARGET_PREFIX, so that it can copy these packages alone out of the stage that has the compiler.
It needs only the standard library of Python 3.6.
"""

import os
import subprocess
import sys
from pathlib import Path


def main(uv: str, listing: str, target: str = "") -> None:
    """Build and install each line of the listing in turn, and exit at the first that fails."""
    folder = Path(listing).resolve().parent
    command = [uv, "pip", "install", "--python", sys.executable, "--no-deps", "--require-hashes", "--color", "never"]
    command += ["--no-installer-metadata", "--requirements", "one.txt"]
    beside = dict(os.environ)
    if target:
        command += ["--prefix", target]
        # One of them may import an earlier one in its setup.py.
        beside["PYTHONPATH"] = str(Path(target, "lib/python{}.{}/site-packages".format(*sys.version_info)))
    for line in Path(listing).read_text(encoding="utf-8").splitlines():
        (folder / "one.txt").write_text(line, encoding="utf-8")
        # uv would reuse what it has built from this source for another framework release. It knows a local archive
        # by its path, which is new each time, so for those the cache can stay and serve the build tools offline.
        build = command if line.startswith("./") else [*command, "--no-cache"]
        first = subprocess.run(build, cwd=str(folder), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        # Extensions import the framework in setup.py, and must be compiled against this very build.
        if first.returncode and b"ModuleNotFoundError" in first.stdout:
            code = subprocess.call([*build, "--no-build-isolation"], cwd=str(folder), env=beside)
        else:
            os.write(1, first.stdout)
            code = first.returncode
        if code:
            sys.exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
