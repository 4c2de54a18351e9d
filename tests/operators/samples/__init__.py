"""The sample table. It mirrors capi/src/ops/: nn/softmax.py holds the rows of nn/softmax.c, in a list called SAMPLES.

sample.py describes a row, and helpers/ has what the rows of several files share.
"""

import importlib
from collections import Counter
from pathlib import Path

FOLDER = Path(__file__).parent


def samples_by_file():
    """Each file's rows, under a name such as `nn/softmax`."""
    names = sorted(path.relative_to(FOLDER).with_suffix("").as_posix() for path in FOLDER.rglob("[!_]*.py"))
    modules = {name: importlib.import_module(f"{__name__}.{name.replace('/', '.')}") for name in names}
    return {name: module.SAMPLES for name, module in modules.items() if hasattr(module, "SAMPLES")}


def all_samples():
    """Every row, under a name such as `elementwise.arithmetic-broadcast_add-2`."""
    rows, seen = {}, Counter()
    for file, samples in samples_by_file().items():
        for sample in samples:
            seen[sample.operator] += 1
            rows[f"{file.replace('/', '.')}-{sample.operator}-{seen[sample.operator]}"] = sample
    return rows
