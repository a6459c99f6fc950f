"""Pick, lock, build and prove a deep learning environment that fits an NVIDIA GPU. `envbuild.api` is the way in."""

import sys

from envbuild.moved import MovedFinder

__version__ = "0.1.0"

sys.meta_path.insert(0, MovedFinder())
