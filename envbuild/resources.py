"""Where the matrices, the templates and Dockerfile.base are."""

from pathlib import Path

PACKAGE = Path(__file__).parent

# The wheel carries them under envbuild/data; a checkout keeps them at its top level.
_ROOT = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent

MATRICES = _ROOT / "matrices"
TEMPLATES = _ROOT / "templates"
BASE_DOCKERFILE = _ROOT / "Dockerfile.base"
