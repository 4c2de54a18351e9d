import numpy as np
from scipy import stats

from samples.helpers.distributions import DRAWS, LAWS, follows
from samples.sample import Fixed, Sample

WIDE = ("float64", "float32")


def samplers(name):
    law, names, sets = LAWS[name]
    numbers = dict(zip(names, sets[0], strict=True))
    arrays = [Fixed(column) for column in np.transpose(sets)]
    first, every = follows(law(*sets[0])), follows(*(law(*each) for each in sets), shape=(len(sets), DRAWS))
    return [
        Sample(f"_random_{name}", [], None, numbers | {"shape": DRAWS}, check=first, dtypes=("float32",)),
        Sample(f"_random_{name}_like", [Fixed(np.zeros(DRAWS))], None, numbers, check=first, dtypes=WIDE),
        *(
            Sample(f"_sample_{name}", arrays, None, {"shape": DRAWS, "dtype": dtype}, check=every, dtypes=(dtype,))
            for dtype in WIDE
        ),
    ]


def randint(low, high, dtype):
    params = {"low": low, "high": high, "shape": DRAWS, "dtype": dtype}
    return Sample("_random_randint", [], None, params, check=follows(stats.randint(low, high)), dtypes=(dtype,))


SAMPLES = [
    *(sample for name in LAWS for sample in samplers(name)),
    Sample(
        "_random_generalized_negative_binomial",
        [],
        None,
        {"mu": 3, "alpha": 0, "shape": DRAWS},
        check=follows(stats.poisson(3)),
        dtypes=("float32",),
    ),
    Sample("_sample_normal", [(2, 3), Fixed(np.zeros((2, 3)))], lambda mean, _: mean, output_dtype="float32", order=0),
    randint(-3, 4, "int32"),
    randint(-(2**40), 2**41, "int64"),
]
