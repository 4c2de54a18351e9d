import numpy as np
from scipy import special

from samples.sample import At, Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 4, signed=True)
SELU_ALPHA, SELU_SCALE = 1.6732632423543772848, 1.0507009873554804934


def leaky(x, slope=0.25):
    return np.where(x > 0, x, slope * x)


def elu(x, depth=0.25):
    return np.where(x > 0, x, depth * np.expm1(x))


def gelu(x):
    return x * special.ndtr(x)


def check_random_slopes(outputs, inputs):
    (y,), (x,) = outputs, inputs
    slopes = (y / x)[x < 0]
    np.testing.assert_array_equal(y[x > 0], x[x > 0])
    assert 0.199 < slopes.min() < 0.25
    assert 0.55 < slopes.max() < 0.601


def prelu(data, gamma, axes):
    return Sample("LeakyReLU", [data, gamma], lambda x, slopes: leaky(x, slopes.reshape(axes)), {"act_type": "prelu"})


RRELU = {"act_type": "rrelu", "lower_bound": 0.2, "upper_bound": 0.6}

SAMPLES = [
    Sample("LeakyReLU", [WIDE], leaky),
    Sample("LeakyReLU", [At([-1, 0, 1])], lambda x: leaky(x, -2), {"slope": -2}, gradients=[[-2, -2, 1]]),
    Sample("LeakyReLU", [WIDE], elu, {"act_type": "elu"}),
    Sample("LeakyReLU", [At([-1000, 1000])], elu, {"act_type": "elu"}, dtypes=("float64",)),
    Sample("LeakyReLU", [WIDE], lambda x: SELU_SCALE * elu(x, SELU_ALPHA), {"act_type": "selu"}),
    Sample("LeakyReLU", [WIDE], gelu, {"act_type": "gelu"}),
    Sample("LeakyReLU", [WIDE], lambda x: leaky(x, 0.4), RRELU, training=False),
    Sample("LeakyReLU", [(20, 10)], None, RRELU, check=check_random_slopes),
    prelu((2, 3, 4), (3,), (3, 1)),
    prelu((2, 3, 4), (2, 3), (2, 3, 1)),
    prelu((2, 3), (1,), (1,)),
    prelu((5,), (5,), (5,)),
    Sample("_leaky", [(2, 3), (3,)], leaky),
    Sample("_leaky_scalar", [(2, 3)], leaky, {"scalar": 0.25}),
    Sample("_elu", [WIDE], lambda x: 2 * elu(x, -1.5), {"depth": -3, "scale": 2}),
    Sample("_gelu", [WIDE], gelu),
]
