"""The sample table. Each module holds the rows of one operator family, in a list called SAMPLES."""

import importlib
import pkgutil
from collections import Counter


def all_samples():
    """Every row, under a name such as `arithmetic-broadcast_add-2`."""
    rows, seen = {}, Counter()
    for module in pkgutil.iter_modules(__path__):
        for sample in getattr(importlib.import_module(f"{__name__}.{module.name}"), "SAMPLES", []):
            seen[sample.operator] += 1
            rows[f"{module.name}-{sample.operator}-{seen[sample.operator]}"] = sample
    return rows
