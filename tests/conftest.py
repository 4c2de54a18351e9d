import gc
import os
from pathlib import Path

import pytest

# The processes that tests start import the same package as the tests, whether or not it is installed.
PACKAGE_FOLDER = Path(__file__).parents[1] / "bindings" / "python"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PACKAGE_FOLDER), os.environ.get("PYTHONPATH")]))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Tens of thousands of tests are millions of lasting objects, which every garbage collection would go through."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()
