"""Compiles the Python files of a prefix for the place that it will have in an image, to the same bytes every time.

    python bytecode.py FINAL_PREFIX DATE FILES.json [FOLDER]

The files' paths start from FOLDER, by default this Python's prefix. It needs only the standard library of Python 3.6.
"""

import json
import multiprocessing
import py_compile
import struct
import sys
import warnings
from functools import partial
from importlib.util import cache_from_source
from pathlib import Path
from typing import List

# What a process has compiled before shows in its output, so each batch gets a new one.
BATCH = 100


def compile_batch(final: str, date: int, root: str, names: List[str]) -> None:
    """Compile these files of the prefix, skipping those that are not valid Python."""
    warnings.simplefilter("ignore")
    for name in names:
        source = str(Path(root, name))
        try:
            py_compile.compile(source, dfile=final + "/" + name, doraise=True)
        except py_compile.PyCompileError:
            # Packages hold templates and Python 2 files too.
            continue
        if sys.version_info < (3, 7):
            # It knows its source by date only. Later ones use a hash, because SOURCE_DATE_EPOCH is set.
            with Path(cache_from_source(source)).open("r+b") as compiled:
                compiled.seek(4)
                compiled.write(struct.pack("<I", date))


def main(final: str, date: str, listing: str, root: str = sys.prefix) -> None:
    """Compile the files of the listing on every core."""
    names = json.loads(Path(listing).read_text())
    batches = [names[start : start + BATCH] for start in range(0, len(names), BATCH)]
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        pool.map(partial(compile_batch, final, int(date), root), batches, chunksize=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
