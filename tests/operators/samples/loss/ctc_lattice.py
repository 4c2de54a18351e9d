import numpy as np

from samples.sample import Fixed, Sample


def two_frame_paths(emissions):
    """The weights of the three ways through blank, label, blank in two frames."""
    first, second = np.exp(emissions[:, 0])
    return first[0] * second[1], first[1] * second[1], first[1] * second[2]


def two_frame_occupancy(emissions, *_):
    late, both, early = two_frame_paths(emissions)
    return np.array([[[late, both + early, 0]], [[0, late + both, early]]]) / (late + both + early)


TWO_FRAMES = [(2, 1, 3), Fixed([[-1e30] * 3]), Fixed([2], "int64"), Fixed([3], "int64")]
WIDE = ("float64", "float32")

SAMPLES = [
    Sample("_lattice_loss", TWO_FRAMES, lambda e, *_: -np.log([sum(two_frame_paths(e))]), dtypes=WIDE),
    Sample("_lattice_occupancy", TWO_FRAMES, two_frame_occupancy, dtypes=WIDE),
]
