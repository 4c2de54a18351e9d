import numpy as np
from scipy import special

from .arithmetic import NUMBERS
from .sample import At, Fixed, Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 4, signed=True)
SELU_ALPHA, SELU_SCALE = 1.6732632423543772848, 1.0507009873554804934


def relu(x):
    return np.maximum(x, 0)


def softplus(x):
    return np.logaddexp(x, 0)


def softsign(x):
    return x / (1 + np.abs(x))


def leaky(x, slope=0.25):
    return np.where(x > 0, x, slope * x)


def elu(x, depth=0.25):
    return np.where(x > 0, x, depth * np.expm1(x))


def gelu(x):
    return x * special.ndtr(x)


def smooth_l1(x, sigma=1):
    return np.where(np.abs(x) < sigma**-2, (sigma * x) ** 2 / 2, np.abs(x) - sigma**-2 / 2)


def check_random_slopes(outputs, inputs):
    (y,), (x,) = outputs, inputs
    slopes = (y / x)[x < 0]
    np.testing.assert_array_equal(y[x > 0], x[x > 0])
    assert 0.199 < slopes.min() < 0.25
    assert 0.55 < slopes.max() < 0.601


def prelu(data, gamma, axes):
    return Sample("LeakyReLU", [data, gamma], lambda x, slopes: leaky(x, slopes.reshape(axes)), {"act_type": "prelu"})


ACTIVATIONS = {"relu": relu, "sigmoid": special.expit, "softrelu": softplus, "softsign": softsign, "tanh": np.tanh}
RRELU = {"act_type": "rrelu", "lower_bound": 0.2, "upper_bound": 0.6}

SAMPLES = [
    *(Sample("Activation", [WIDE], function, {"act_type": name}) for name, function in ACTIVATIONS.items()),
    Sample("relu", [(2, 3)], relu, dtypes=NUMBERS),
    Sample("relu", [At([-np.inf, -1, 0, 2])], relu, gradients=[[0, 0, 0, 1]]),
    Sample("relu", [At([np.nan, 1])], relu, gradients=[[np.nan, 1]]),
    Sample("_relu_grad", [(2, 3), Fixed([0, 1, 2])], lambda g, y: g * (y > 0), dtypes=NUMBERS),
    Sample("sigmoid", [WIDE], special.expit),
    Sample("sigmoid", [At([-np.inf, -1000, 0, 1000])], special.expit, gradients=[[0, 0, 0.25, 0]]),
    Sample("_softplus", [At([-1000, 0, 1000])], softplus, gradients=[[0, 0.5, 1]]),
    Sample("_softplus", [At([0, 1])], softplus),
    Sample("softsign", [WIDE], softsign),
    Sample("hard_sigmoid", [WIDE], lambda x: np.clip(0.2 * x + 0.5, 0, 1)),
    Sample(
        "hard_sigmoid",
        [At([-1, -0.5, 0, 1.5, 2])],
        lambda x: np.clip(x / 2 + 0.25, 0, 1),
        {"alpha": 0.5, "beta": 0.25},
        gradients=[[0, 0, 0.5, 0, 0]],
    ),
    Sample("hard_sigmoid", [Fixed([np.nan])], lambda x: x),
    Sample("smooth_l1", [WIDE], smooth_l1),
    Sample("smooth_l1", [(3, 4)], lambda x: smooth_l1(x, 1.5), {"scalar": 1.5}),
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
