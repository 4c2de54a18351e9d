"""Makes a plain `import mxnet` use this library in one Python environment, and undoes that.

The switch is one `.pth` file, which Python reads at start-up. Whatever goes into the environment is made in a temporary
folder there and then renamed, so an interrupted run leaves nothing half-written.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ._frontend import REDIRECT, REQUIREMENTS, VERSION, fetched_folder, site_folder, version_found

_SWITCH = "mxautograd-switch.pth"
_TEMPORARY = ".mxautograd-unfinished-"
# The frontend is plain Python, so the wheel for Linux on x86-64 serves every system.
_FRONTEND_WHEEL = ("--no-deps", "--only-binary=:all:", "--platform=manylinux2014_x86_64", f"mxnet=={VERSION}")


class SwitchError(Exception):
    """A step failed, and `import mxnet` means what it meant before."""


def _run_python(purpose: str, *arguments: str) -> None:
    finished = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    if finished.returncode:
        raise SwitchError(f"could not {purpose}:\n{finished.stderr.strip()}")


def _fetch_frontend(staging: Path) -> None:
    print(f"Fetching the frontend of MXNet {VERSION} into {fetched_folder()}", flush=True)
    target = staging / "frontend"
    _run_python("fetch the frontend", "-m", "pip", "install", "--no-user", f"--target={target}", *_FRONTEND_WHEEL)
    for native_library in (target / "mxnet").glob("lib*.so*"):  # nearly all of the wheel's size
        native_library.unlink()
    _withdraw(fetched_folder(), staging)
    target.rename(fetched_folder())


def _install_requirements() -> None:
    """Installs what the frontend imports, and Pillow for pictures, where they are missing. Nothing is upgraded."""
    wanted = REQUIREMENTS | {"PIL": "pillow"}
    if packages := [package for module, package in wanted.items() if not importlib.util.find_spec(module)]:
        print(f"Installing {', '.join(packages)}", flush=True)
        _run_python("install what the frontend needs", "-m", "pip", "install", *packages)


def _withdraw(folder: Path, staging: Path) -> None:
    """Takes a folder away in one step. Its files are deleted with `staging`."""
    if folder.exists():
        folder.rename(staging / "withdrawn")


def _switch_line() -> str:
    """Python runs a line of a .pth file that starts with `import`. In a virtual environment it may do so twice."""
    return f"import sys; {str(REDIRECT)!a} in sys.path or sys.path.insert(0, {str(REDIRECT)!a})\n"


def enable() -> None:
    with tempfile.TemporaryDirectory(prefix=_TEMPORARY, dir=site_folder()) as name:
        staging = Path(name)
        if version_found() != VERSION:
            _fetch_frontend(staging)
        _install_requirements()
        trial = f"import sys; sys.path.insert(0, {str(REDIRECT)!a}); import mxnet"
        _run_python("import the frontend", "-c", trial)
        with open(staging / _SWITCH, "w", encoding="ascii") as file:
            file.write(_switch_line())
            file.flush()
            os.fsync(file.fileno())
        (staging / _SWITCH).replace(site_folder() / _SWITCH)
    print(f"`import mxnet` now uses mxautograd in {sys.prefix}. Restart programs and notebooks that are running.")


def disable() -> None:
    (site_folder() / _SWITCH).unlink(missing_ok=True)
    if fetched_folder().exists():
        _withdraw(fetched_folder(), Path(tempfile.mkdtemp(prefix=_TEMPORARY, dir=site_folder())))
    for unfinished in site_folder().glob(f"{_TEMPORARY}*"):  # a run that was killed leaves one too
        shutil.rmtree(unfinished)
    print(f"`import mxnet` does not use mxautograd in {sys.prefix}.")
