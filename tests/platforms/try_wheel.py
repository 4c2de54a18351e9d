"""Runs the digits example and rows of the operator table on an installed wheel, in the Python of its platform.

Usage: try_wheel.py INSTALLED DEPENDENCIES STRIDE, where the first two are folders and each STRIDE-th row is checked.
"""

import contextlib
import io
import re
import runpy
import sys
import warnings
from pathlib import Path

ROOT = Path(__file__).parents[2]
LEAST_ACCURACY = 95


def train_and_save(folder):
    sys.argv = ["digits.py", "--save", str(folder)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(ROOT / "examples" / "digits.py"), run_name="__main__")
    accuracy = float(re.findall(r"([\d.]+)%", printed.getvalue())[-1])
    assert accuracy >= LEAST_ACCURACY, printed.getvalue()
    return accuracy


def check_operators(stride):
    import test_operators as table

    rows = list(table.SAMPLES.items())[::stride]
    for name, sample in rows:
        try:
            table.test_values(sample)
            if table.has_gradient(sample) and not table.has_given(sample):
                table.test_gradients_match_finite_differences(sample)
        except Exception:
            print(f"The row that failed: {name}")
            raise
    return len(rows)


def main(installed, dependencies, stride):
    folders = [installed, dependencies, ROOT / "examples", ROOT / "tests" / "support", ROOT / "tests" / "operators"]
    sys.path[:0] = map(str, folders)
    import mxautograd as mx

    assert Path(mx.library_path()).is_relative_to(installed.resolve()), mx.library_path()
    saved = installed / "modèle-数字"
    accuracy = train_and_save(saved)
    assert mx.nd.load(saved / "state-0.params")["arg:model.3.bias"].shape == (10,)
    expected = ["batches.params", "loss-0000.params", "loss-symbol.json", "state-0.params"]
    assert sorted(path.name for path in saved.iterdir()) == expected
    warnings.simplefilter("ignore", mx.MXNetWarning)
    rows = check_operators(stride)
    print(f"{installed.parent.name}: the digits reach {accuracy}%, and {rows} rows of the operator table pass.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
