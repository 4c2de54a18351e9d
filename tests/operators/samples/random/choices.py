import numpy as np
from scipy import stats

from samples.helpers.distributions import DRAWS, assert_follows, follows
from samples.sample import Fixed, Positive, Sample

WIDE = ("float64", "float32")
CHANCES = np.array([[0, 1, 2, 0, 5, 0], [4, 1, 1, 1, 0, 1]]) / 8
CATEGORIES = follows(*(stats.rv_discrete(values=(range(6), row)) for row in CHANCES), shape=(2, DRAWS))


def check_log_probabilities(outputs, inputs):
    np.testing.assert_allclose(outputs[1], np.log(np.take_along_axis(inputs[0], outputs[0], -1)))


def check_shuffled(outputs, inputs):
    assert sorted(outputs[0].tolist()) == sorted(inputs[0].tolist())
    assert (outputs[0] != inputs[0]).any()


def check_permutation(outputs, inputs):
    check_shuffled(outputs, [np.arange(20)])


def check_zipfian(outputs, inputs):
    classes, trials = outputs
    assert_follows(classes[:, 0], stats.rv_discrete(values=(range(5), np.diff(np.log(np.arange(1, 7))) / np.log(6))))
    assert (np.sort(classes) == np.arange(5)).all()
    assert trials.min() == 5 < trials.max()


SAMPLES = [
    Sample("_categories", [Fixed(3 * CHANCES)], None, {"shape": DRAWS}, check=CATEGORIES, output_dtype="int64"),
    Sample("_sample_multinomial", [Fixed(CHANCES)], None, {"shape": DRAWS}, check=CATEGORIES, output_dtype="int32"),
    Sample(
        "_sample_multinomial", [Fixed([0, 0, 1])], lambda _: np.array([2]), {"dtype": "uint8"}, output_dtype="uint8"
    ),
    Sample(
        "_sample_multinomial",
        [Positive(2, 4)],
        None,
        {"shape": 6, "get_prob": True},
        check=check_log_probabilities,
        dtypes=("float64",),
        output_dtype=["int32", "float64"],
    ),
    Sample("_shuffle", [(20, 2)], None, check=check_shuffled, dtypes=(*WIDE, "int32")),
    Sample("_permutation", [], None, {"shape": 20}, check=check_permutation, dtypes=("int64",)),
    Sample(
        "_sample_unique_zipfian",
        [],
        None,
        {"range_max": 5, "shape": (DRAWS, 5)},
        check=check_zipfian,
        dtypes=("int64",),
    ),
]
