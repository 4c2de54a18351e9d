import numpy as np

from samples.helpers.moving import BOX, assigned, moves
from samples.sample import Fixed

MASK = np.array([[True, False, True], [False, False, True]])
ROWS = np.s_[:, MASK[0]]

SAMPLES = [
    moves("_contrib_boolean_mask", [(3, 2), Fixed([2, 0, 0.5], "float32")], lambda x, m: x[MASK[0]]),
    moves("_contrib_boolean_mask", [BOX, Fixed(MASK[0], "bool")], lambda x, m: x[ROWS], axis=1),
    moves("_npi_boolean_mask_assign_scalar", [BOX, Fixed(MASK, "bool")], lambda x, m: assigned(x, MASK, 1), value=1),
    moves(
        "_npi_boolean_mask_assign_scalar",
        [BOX, Fixed(MASK[0], "bool")],
        lambda x, m: assigned(x, ROWS, 0),
        value=0,
        start_axis=1,
    ),
    moves("_npi_boolean_mask_assign_tensor", [BOX, Fixed(MASK, "bool"), (3, 4)], lambda x, m, v: assigned(x, MASK, v)),
    moves(
        "_npi_boolean_mask_assign_tensor",
        [BOX, Fixed(MASK[0], "bool"), (2, 1, 4)],
        lambda x, m, v: assigned(x, ROWS, v),
        start_axis=1,
    ),
]
for sample in SAMPLES:
    sample.needs_values = not sample.operator.endswith("_scalar")
