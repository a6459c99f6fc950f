"""`python -m envbuild.speed.child PROJECT COMMAND...` runs a command here, in another project's environment."""

import sys
from dataclasses import replace
from pathlib import Path

from envbuild.backends.built import Built
from envbuild.errors import EnvbuildError
from envbuild.progress import Progress

if __name__ == "__main__":
    try:
        built = replace(Built.open(Path(sys.argv[1]), Progress()), root=Path.cwd())
        sys.exit(built.run(sys.argv[2:], Path.cwd(), {}, (), (), False, Progress()))
    except EnvbuildError as error:
        sys.exit(error.message)
