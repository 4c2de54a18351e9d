"""Optimizer steps. Each reference returns the new weight and then the new states."""

import numpy as np

from samples.sample import Fixed, Sample, Uniform

SHAPE = (3, 7)
LR, WD, RESCALE, CLIP, MOMENTUM, BETA1, BETA2, EPSILON, ETA, T = 0.3, 0.2, 1.5, 0.9, 0.7, 0.8, 0.6, 0.01, 0.4, 3
GRADIENT = {"rescale_grad": RESCALE, "clip_gradient": CLIP}
BASIC = {"lr": LR, "wd": WD, **GRADIENT}
WITH_MOMENTUM = BASIC | {"momentum": MOMENTUM}
MOMENTS = {"beta1": BETA1, "beta2": BETA2, "epsilon": EPSILON}
RMS = BASIC | {"gamma1": BETA1, "epsilon": EPSILON, "clip_weights": 0.7}
ADAMW = {"lr": LR, "wd": WD, "eta": ETA, "clip_gradient": CLIP, **MOMENTS}
LAMB = {"wd": WD, "t": T, **GRADIENT, **MOMENTS}
BOUNDED = {"lr": LR, "lower_bound": 0.1, "upper_bound": 2}
SQUARES = Uniform(SHAPE, 1, 2)


def clip(g):
    return np.clip(g, -CLIP, CLIP)


def moments(g, mean, square):
    return BETA1 * mean + (1 - BETA1) * g, BETA2 * square + (1 - BETA2) * g**2


def sgd(w, g, *velocity, lr=LR, wd=WD):
    step = MOMENTUM * sum(velocity) - lr * (clip(RESCALE * g) + wd * w)
    return [w + step, step][: 1 + len(velocity)]


def nag(w, g, velocity):
    _, step = sgd(w, g, velocity)
    return w - MOMENTUM * velocity + (1 + MOMENTUM) * step, step


def adam(w, g, mean, square):
    mean, square = moments(clip(RESCALE * g + WD * w), mean, square)
    return w - LR * mean / (np.sqrt(square) + EPSILON), mean, square


def adamw(w, g, mean, square, lr=LR, wd=WD):
    mean, square = moments(clip(RESCALE * g), mean, square)
    return w - ETA * (lr * mean / (np.sqrt(square) + EPSILON) + wd * w), mean, square


def rmsprop(w, g, square):
    g = clip(RESCALE * g + WD * w)
    square = BETA1 * square + (1 - BETA1) * g**2
    return np.clip(w - LR * g / np.sqrt(square + EPSILON), -0.7, 0.7), square


def lamb_direction(w, g, mean, square, wd=WD):
    mean, square = moments(clip(RESCALE * g), mean, square)
    return mean / (1 - BETA1**T) / (np.sqrt(square / (1 - BETA2**T)) + EPSILON) + wd * w, mean, square


def lamb_step(w, g, r1, r2, lr=LR):
    return w - lr * g * np.clip(r1, 0.1, 2) / r2, r1, r2


def single_precision(spec, seed):
    spec = spec if isinstance(spec, Uniform) else Uniform(spec, 0.2, 0.8, signed=True)
    return Fixed(spec.draw(np.random.RandomState(seed)), "float32")


def step(operator, rule, states, params, shared=(), mixed=False, each=({},)):
    """`each` has the rule's keyword arguments for each weight. `mixed` adds a float32 master copy to each group."""
    if mixed:
        states = [single_precision(spec, seed) for seed, spec in enumerate([*states, SHAPE])]
    group = [SHAPE, SHAPE, *states]

    def results(values):
        for k, settings in enumerate(each):
            w, g, *rest = values[k * len(group) :][: len(group)]
            yield rule(rest[-1], g, *rest[:-1], **settings) if mixed else rule(w, g, *rest, **settings)

    def updates(*values):
        keeps_master = mixed and rule is not lamb_direction
        return {
            k * len(group) + position: state
            for k, (w, *states) in enumerate(results(values))
            for position, state in enumerate([*states, w] if keeps_master else states, 2)
        }

    return Sample(
        operator,
        group * len(each) + list(shared),
        lambda *values: [result[0] for result in results(values)],
        params,
        updates=updates,
        order=0 if mixed else 2,
        dtypes=("float32", "float16") if mixed else ("float64", "float32"),
        output_dtype="float32" if mixed and rule is lamb_direction else None,
    )


SCALE = [Fixed([RESCALE], "float32")]
