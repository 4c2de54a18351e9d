"""Runs MXNet 1.9.1's own Python frontend on this library, under current versions of NumPy and Python.

    python -m mxautograd.compat --enable                  # from now on, `import mxnet` uses this library
    python -m mxautograd.compat --disable
    python -m mxautograd.compat script.py [ARGUMENT...]   # for one run
    python -m mxautograd.compat -m module [ARGUMENT...]

or call `install()` before `import mxnet`.
"""

import importlib
import os
import sys

from ._frontend import REDIRECT, library_settings, require_our_library

__all__ = ["install"]


def install() -> None:
    """Imports `mxnet` with this library in place of its own, here and in workers that multiprocessing starts.

    Raises ImportError if the frontend is missing, or was imported earlier with another library.
    """
    os.environ.update(library_settings())
    folder = str(REDIRECT)
    sys.path.insert(0, folder)
    try:
        require_our_library(importlib.import_module("mxnet"))
    finally:
        sys.path.remove(folder)
    if folder not in sys.path:
        sys.path.insert(1, folder)  # for the workers; scripts expect their own folder to come first
