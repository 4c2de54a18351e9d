import numpy as np

from samples.helpers.twins import twins
from samples.sample import Sample

SAMPLES = [
    *twins("concatenate", "_npi_concatenate", [(2, 3), (1, 3)], lambda *x: np.concatenate(x)),
    *twins("stack", "_npi_stack", [(3,), (3,)], lambda *x: np.stack(x, -1), {"axis": -1}),
    *twins("hstack", "_npi_hstack", [(), (3,)], lambda *x: np.hstack(x)),
    *twins("vstack", "_npi_vstack", [(3,), (2, 3)], lambda *x: np.vstack(x)),
    *twins("dstack", "_npi_dstack", [(3,), (1, 3)], lambda *x: np.dstack(x)),
    *twins("column_stack", "_npi_column_stack", [(3,), (3, 2)], lambda *x: np.column_stack(x)),
    *twins("split", "_npi_split", [(2, 5)], lambda x: np.array_split(x, 3, 1), {"sections": 3}),
    Sample("_numpy_split", [(5,)], lambda x: np.split(x, [-1, 2, 9]), {"indices": (0, -1, 2, 9), "axis": 0}),
    Sample("_npi_hsplit", [(4,)], lambda x: np.hsplit(x, [1]), {"indices": (0, 1)}),
]
for rank in ["1d", "2d", "3d"]:
    SAMPLES += [
        Sample(f"_np_atleast_{rank}", [(), (2,), (2, 3)], getattr(np, f"atleast_{rank}"), {"num_args": 3}, order=1)
    ]
