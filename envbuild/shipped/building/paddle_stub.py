"""Makes a wheel of Paddle's custom operators importable.

Before 3.3, Paddle writes the module that loads them only for `setup.py install`. Its wheel has the bare library.
"""

import subprocess
import sys
from pathlib import Path
from typing import Dict

# Paddle's own writer loads the library, to list its operators.
_WRITE = """
import os, sys
from paddle.utils.cpp_extension.extension_utils import CustomOpInfo, custom_write_stub
library, module = sys.argv[1:]
CustomOpInfo.instance().add(library, os.path.basename(library), library)
custom_write_stub(os.path.basename(library), module)
"""


def add_paddle_stubs(tree: Path, variables: Dict[str, str]) -> None:
    """Give each bare library in an unpacked wheel its module, and the name under which that looks for it."""
    for library in [*tree.glob("*.so"), *tree.glob("*.pyd")]:
        module = library.with_suffix(".py")
        is_bare = len(library.suffixes) == 1 and not module.exists() and not library.stem.endswith("_pd_")
        if is_bare and b"libpaddle." in library.read_bytes():
            subprocess.check_call([sys.executable, "-c", _WRITE, str(library), str(module)], env=variables)
            library.rename(library.with_name(library.stem + "_pd_" + library.suffix))
