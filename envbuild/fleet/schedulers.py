"""The names of what `ci prove --on` runs on. They are apart from the runners, which are slow to load."""

from typing import Literal

Scheduler = Literal["kubernetes", "slurm"]
# How a job on Slurm gets its environment.
Runtime = Literal["pyxis", "apptainer", "conda"]
