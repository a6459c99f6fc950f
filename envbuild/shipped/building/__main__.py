"""python -m envbuild_building: builds the packages of builds.json, in the folder that holds that file.

The folder has the compilers' conda prefix as `toolchain`, if any are needed.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import List, Optional

from .archives import unpack_nvcc
from .finish import finish
from .job import Job
from .variables import variables_for


def build(job: Job) -> Path:
    """Build one package, whose build requirements are in place, and return its finished wheel."""
    variables, raw = variables_for(job), job.folder / "raw"
    shown = sorted({"MAX_JOBS", *job.shown}.intersection(variables))
    print("Building", job.name, "with", " ".join("{}={}".format(name, variables[name]) for name in shown), flush=True)
    command = [sys.executable, "-m", "pip", "wheel", "--verbose", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    command += ["--disable-pip-version-check", "--wheel-dir", str(raw), *listing(job, [job.source])]
    modules = []
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as pip:
        for line in pip.stdout or ():
            sys.stdout.buffer.write(line)
            sys.stdout.flush()
            modules += [name.decode() for name in re.findall(rb"^ *(?:INFO: )?building '([\w./]+)' extension", line)]
    if pip.returncode:
        sys.exit(pip.returncode)
    return finish(next(raw.glob("*.whl")), job, variables, modules)


def listing(job: Job, lines: List[str]) -> List[str]:
    """Write a requirements file, and return the options that read it."""
    job.folder.mkdir(parents=True, exist_ok=True)
    (job.folder / "listing.txt").write_text("\n".join(job.options + lines), encoding="utf-8")
    return ["--require-hashes", "-r", str(job.folder / "listing.txt")]


def run(command: List[str]) -> None:
    """Run a command, and exit as it does if it fails."""
    code = subprocess.call(command)
    if code:
        sys.exit(code)


def install(wheels: List[str], jobs: List[Job], uv: Optional[str], layer: Optional[str]) -> None:
    """Install the local wheels, and then build and install each source in turn, as one may import another."""
    installer = [sys.executable, "-m", "pip", "install", "--no-deps"]
    if uv:
        installer = [uv, "pip", "install", "--python", sys.executable, "--no-deps", "--no-installer-metadata"]

    def add(wheel: str) -> None:
        run([*installer, "--force-reinstall", wheel])
        if layer:
            run([*installer, "--prefix", layer, "--force-reinstall", wheel])

    for line in wheels:
        add(line.rpartition(" --hash")[0])
    for job in jobs:
        run([*installer, "--target", str(job.tools), *listing(job, job.requires)])
        add(str(build(job)))


def main() -> None:
    """Do what the command line says."""
    parser = argparse.ArgumentParser(prog="python -m envbuild_building", description=__doc__)
    parser.add_argument("action", choices=["install", "build", "variables"])
    parser.add_argument("names", nargs="*", help="the packages; by default all")
    parser.add_argument("--uv", help="install with this uv, and not with pip")
    parser.add_argument("--layer", help="with --uv, install into this prefix too")
    arguments = parser.parse_args()
    plan = json.loads(Path("builds.json").read_text(encoding="utf-8"))
    jobs = [Job(root=Path.cwd(), **each) for each in plan["builds"]]
    jobs = [job for job in jobs if job.name in (arguments.names or [job.name])]
    unpack_nvcc(plan["archives"], Path.cwd() / "toolchain")
    if arguments.action == "install":
        install(plan["wheels"], jobs, arguments.uv, arguments.layer)
    for job in jobs if arguments.action != "install" else ():
        print(build(job) if arguments.action == "build" else json.dumps(variables_for(job)))


if __name__ == "__main__":
    main()
