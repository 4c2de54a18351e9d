"""Loads `mx.np` on first use, which keeps `import mxautograd` quick and lets the modules below it reach it."""

import functools
import importlib
from typing import Any


@functools.cache
def mx_np() -> Any:
    """The module `mxautograd.numpy`."""
    return importlib.import_module(f"{__package__}.numpy")
