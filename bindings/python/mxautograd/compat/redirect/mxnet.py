"""What `import mxnet` finds while this folder is on sys.path. It turns itself into MXNet's frontend, on this library.

A folder on sys.path, unlike an import hook, costs nothing at start-up, reaches the workers that multiprocessing spawns,
and is gone once the package is uninstalled.
"""


def _become_the_frontend() -> None:
    import sys
    from pathlib import Path

    # A checkout is importable only through PYTHONPATH, which this process may not have been given.
    home = str(Path(__file__).parents[3])
    if home not in sys.path:
        sys.path.append(home)
    from mxautograd.compat._frontend import load_into

    load_into(sys.modules[__name__])


_become_the_frontend()
del _become_the_frontend  # this module is now `mxnet`, which should hold no name of ours
