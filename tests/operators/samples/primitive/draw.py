from scipy import stats

from samples.helpers.distributions import DRAWS, follows
from samples.sample import Fixed, Sample

SAMPLES = [
    Sample(
        "_draw",
        [Fixed([1]), Fixed([2])],
        None,
        {"distribution": "normal", "shape": (1, DRAWS), "dtype": "float64"},
        check=follows(stats.norm(1, 2), shape=(1, DRAWS)),
        dtypes=("float64",),
    ),
]
