import numpy as np
from scipy import special

from samples.sample import NUMBERS, At, Fixed, Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 4, signed=True)


def relu(x):
    return np.maximum(x, 0)


def softplus(x):
    return np.logaddexp(x, 0)


def softsign(x):
    return x / (1 + np.abs(x))


def smooth_l1(x, sigma=1):
    return np.where(np.abs(x) < sigma**-2, (sigma * x) ** 2 / 2, np.abs(x) - sigma**-2 / 2)


ACTIVATIONS = {"relu": relu, "sigmoid": special.expit, "softrelu": softplus, "softsign": softsign, "tanh": np.tanh}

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
]
