"""Pick, lock, build and prove a deep learning environment that fits an NVIDIA GPU."""

__version__ = "0.1.0"
