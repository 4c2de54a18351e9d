import numpy as np

from samples.sample import NUMBERS, At, Fixed, Sample

PREDICATES = {
    "equal": np.equal,
    "not_equal": np.not_equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "lesser": np.less,
    "lesser_equal": np.less_equal,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
}
SMALL, ODD = [0, 1, 2], [-np.inf, -1, -0.0, 0.5, np.nan]
ZEROS = np.zeros(3)

SAMPLES = [
    Sample("logical_not", [At(SMALL)], np.logical_not, dtypes=(*NUMBERS, "bool"), gradients=[ZEROS]),
    Sample("logical_not", [Fixed(ODD)], np.logical_not),
]
for name, holds in PREDICATES.items():
    SAMPLES += [
        Sample(f"_{name}", [At(SMALL), At([0, 2, 1])], holds, dtypes=(*NUMBERS, "bool"), gradients=[ZEROS, ZEROS]),
        Sample(f"_{name}", [Fixed([2**62 + 1], "int64"), Fixed([2**62], "int64")], holds, dtypes=("int64",)),
        Sample(f"broadcast_{name}", [Fixed(ODD), Fixed(np.reshape(ODD, (-1, 1)))], holds),
        Sample(f"_{name}_scalar", [Fixed(SMALL)], lambda x, holds=holds: holds(x, 1), {"scalar": 1}, dtypes=NUMBERS),
    ]
    SAMPLES += [
        Sample(f"_is_{name}", [Fixed(ODD), Fixed(np.reshape(ODD, (-1, 1)))], holds, output_dtype="bool"),
        Sample(f"_is_{name}_scalar", [Fixed(SMALL)], lambda x, holds=holds: holds(x, 1), output_dtype="bool"),
    ]
