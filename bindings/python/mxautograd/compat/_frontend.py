"""Finds MXNet's Python frontend, and loads it on this library."""

import contextlib
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from .._native import library_path
from ._kvstore import register_distributed_stores
from ._mending import mend_frontend
from ._old_numpy import restore_numpy_names

VERSION = "1.9.1"
REDIRECT = Path(__file__).with_name("redirect")
# What the frontend imports beside NumPy, and the packages that hold it.
REQUIREMENTS = {"requests": "requests", "distutils": "setuptools"}


def site_folder() -> Path:
    """Where this environment keeps its packages: the user's own folder, if this package is installed there."""
    users = Path(site.getusersitepackages())
    return users if REDIRECT.is_relative_to(users) else Path(sysconfig.get_path("purelib"))


def fetched_folder() -> Path:
    """Holds the frontend that --enable fetches. It is not on sys.path, so neither pip nor a real MXNet meets it."""
    return site_folder() / "mxautograd-frontend"


def find() -> ModuleSpec | None:
    """The fetched frontend, or else the `mxnet` that an import would find if it were not redirected."""
    for folder in (str(fetched_folder()), *sys.path):
        spec = PathFinder.find_spec("mxnet", [folder])
        if spec and spec.origin and Path(spec.origin).parent.name != REDIRECT.name:
            return spec
    return None


def version_found() -> str | None:
    """The version of that frontend, read without importing it."""
    spec = find()
    if not spec or not spec.origin or not (source := Path(spec.origin).with_name("libinfo.py")).is_file():
        return None
    line = re.search(r'^__version__ = "(.*)"', source.read_text(encoding="utf-8"), re.MULTILINE)
    return line[1] if line else None


def library_settings() -> dict[str, str]:
    """The environment variables that make the frontend load this library."""
    # A self-built frontend has Cython modules, which are linked to its own library.
    return {"MXNET_LIBRARY_PATH": library_path(), "MXNET_ENABLE_CYTHON": "0"}


@contextlib.contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Sets variables for a while only: a program that is started later may have a real MXNet of its own."""
    earlier = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(earlier)


def require_our_library(mxnet: ModuleType) -> None:
    loaded = mxnet.base._LIB._name
    if not os.path.samefile(loaded, library_path()):
        raise ImportError(
            f"mxnet {mxnet.__version__} has loaded {loaded}; "
            f"call mxautograd.compat.install() before importing it, and use version {VERSION}"
        )


def missing(module: str) -> ModuleNotFoundError:
    """The error for a part of the frontend that is not installed."""
    package = REQUIREMENTS.get(module, f"--no-deps mxnet=={VERSION}")
    return ModuleNotFoundError(
        f"MXNet's frontend needs the module {module}: "
        f"run `python -m mxautograd.compat --enable`, or `pip install {package}`",
        name=module,
    )


def load_into(mxnet: ModuleType) -> None:
    """Runs the frontend's `__init__.py` in the module that is being imported as `mxnet`."""
    found = find()
    if not found or not found.loader:
        raise missing("mxnet")
    # The spec is changed in place, because it carries the flag that makes other threads wait for this import.
    vars(mxnet.__spec__).update(vars(found))
    vars(mxnet).update(
        __file__=found.origin, __loader__=found.loader, __package__="mxnet", __path__=found.submodule_search_locations
    )
    restore_numpy_names()
    try:
        with _environment(library_settings()):
            found.loader.exec_module(mxnet)
    except ModuleNotFoundError as error:
        if error.name not in REQUIREMENTS:
            raise
        raise missing(error.name) from None
    require_our_library(mxnet)
    mend_frontend(mxnet)
    register_distributed_stores(mxnet)
