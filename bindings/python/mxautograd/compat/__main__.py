"""The command line: `python -m mxautograd.compat`."""

import os
import runpy
import sys

from . import install
from ._switch import SwitchError, disable, enable

_USAGE = """\
usage: python -m mxautograd.compat --enable | --disable | (script.py | -m module) [ARGUMENT...]

  --enable              make `import mxnet` use mxautograd in this environment; fetches MXNet's frontend if needed
  --disable             undo that
  script.py, -m module  run one program on mxautograd, and change nothing"""
_SWITCHES = {"--enable": enable, "--disable": disable}


def _switch(option: str) -> None:
    try:
        _SWITCHES[option]()
    except PermissionError as error:
        sys.exit(f"{option}: {error}. Use a virtual environment, or an account that may change this one.")
    except (SwitchError, OSError) as error:
        sys.exit(f"{option}: {error}")


def _run(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit(_USAGE)
    if not is_module:
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    try:
        install()
    except ImportError as error:
        sys.exit(str(error))
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


def main(arguments: list[str]) -> None:
    if arguments in (["-h"], ["--help"]):
        print(_USAGE)
    elif len(arguments) == 1 and arguments[0] in _SWITCHES:
        _switch(arguments[0])
    else:
        _run(arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
