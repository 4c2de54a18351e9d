"""The processes that tests start import the same package as the tests, whether or not it is installed."""

import os
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).parents[1] / "bindings" / "python"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PACKAGE_FOLDER), os.environ.get("PYTHONPATH")]))
