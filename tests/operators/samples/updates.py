"""Optimizer steps. Each reference returns the new weight and then the new states."""

import numpy as np

from .sample import At, Fixed, Sample, Uniform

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


def signum(w, g, velocity):
    velocity = MOMENTUM * velocity - (1 - MOMENTUM) * (clip(RESCALE * g) + WD * w)
    return (1 - LR * ETA) * w + LR * np.sign(velocity), velocity


def rmsprop(w, g, square):
    g = clip(RESCALE * g + WD * w)
    square = BETA1 * square + (1 - BETA1) * g**2
    return np.clip(w - LR * g / np.sqrt(square + EPSILON), -0.7, 0.7), square


def centred_rmsprop(w, g, square, mean, step):
    _, square = rmsprop(w, g, square)
    g = clip(RESCALE * g + WD * w)
    mean = BETA1 * mean + (1 - BETA1) * g
    step = MOMENTUM * step - LR * g / np.sqrt(square - mean**2 + EPSILON)
    return np.clip(w + step, -0.7, 0.7), square, mean, step


def ftrl(w, g, z, n):
    g = clip(RESCALE * g)
    z, n = z + g - (np.sqrt(n + g**2) - np.sqrt(n)) * w / LR, n + g**2
    return (np.sign(z) * ETA - z) / ((BETA1 + np.sqrt(n)) / LR + WD) * (np.abs(z) > ETA), z, n


def ftml(w, g, old_d, square, z):
    z, square = moments(clip(RESCALE * g + WD * w), z, square)
    d = (1 - BETA1**T) / LR * (np.sqrt(square / (1 - BETA2**T)) + EPSILON)
    z = z - (d - BETA1 * old_d) * w
    return -z / d, d, square, z


def adagrad(w, g, history):
    g = clip(RESCALE * g)
    history = history + (g**2 if history.shape == g.shape else (g**2).mean(1, keepdims=True))
    return w - LR * g / np.sqrt(history + EPSILON), history


def lamb_direction(w, g, mean, square, wd=WD):
    mean, square = moments(clip(RESCALE * g), mean, square)
    return mean / (1 - BETA1**T) / (np.sqrt(square / (1 - BETA2**T)) + EPSILON) + wd * w, mean, square


def lamb_step(w, g, r1, r2, lr=LR):
    return w - lr * g * np.clip(r1, 0.1, 2) / r2, r1, r2


def lamb(w, g, mean, square, lr, wd):
    direction, mean, square = lamb_direction(w, g, mean, square, wd)
    return lamb_step(w, direction, np.linalg.norm(w), np.linalg.norm(direction), lr)[0], mean, square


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


# Exact in float32, which is how the preloaded steps take them.
LRS, WDS = (0.375, 0.125), (0.25, 0.5)
EACH = [{"lr": lr, "wd": wd} for lr, wd in zip(LRS, WDS, strict=True)]
LISTED = {"lrs": LRS, "wds": WDS, "num_weights": 2}
PRELOADED = [Fixed(LRS, "float32"), Fixed(WDS, "float32")]
SCALE = [Fixed([RESCALE], "float32")]


def with_and_without_master(mp):
    mixed = bool(mp)
    many = {"mixed": mixed, "each": EACH}
    multi_lamb = {
        "learning_rates": LRS,
        "wds": WDS,
        "step_count": (T, T),
        "num_tensors": 2,
        "lower_bound": 0.1,
        "upper_bound": 2,
    }
    return [
        step(f"{mp}sgd_update", sgd, [], BASIC, mixed=mixed),
        step(f"{mp}sgd_mom_update", sgd, [SHAPE], WITH_MOMENTUM, mixed=mixed),
        step(f"{mp}nag_mom_update", nag, [SHAPE], WITH_MOMENTUM, mixed=mixed),
        step(f"_{mp}adamw_update", adamw, [SHAPE, SQUARES], ADAMW, SCALE, mixed),
        step(f"{mp}lamb_update_phase1", lamb_direction, [SHAPE, SQUARES], LAMB, mixed=mixed),
        step(f"{mp}lamb_update_phase2", lamb_step, [Uniform((1,), 3, 4), Uniform((1,), 1, 2)], BOUNDED, mixed=mixed),
        step(f"multi_{mp}sgd_update", sgd, [], LISTED | GRADIENT, **many),
        step(f"multi_{mp}sgd_mom_update", sgd, [SHAPE], LISTED | GRADIENT | {"momentum": MOMENTUM}, **many),
        step(f"preloaded_multi_{mp}sgd_update", sgd, [], GRADIENT | {"num_weights": 2}, PRELOADED, **many),
        step(
            f"preloaded_multi_{mp}sgd_mom_update",
            sgd,
            [SHAPE],
            GRADIENT | {"num_weights": 2, "momentum": MOMENTUM},
            PRELOADED,
            **many,
        ),
        step(
            f"_multi_{mp}adamw_update",
            adamw,
            [SHAPE, SQUARES],
            LISTED | MOMENTS | {"etas": (ETA, ETA), "clip_gradient": CLIP},
            SCALE,
            **many,
        ),
        step(f"_multi_{mp}lamb_update", lamb, [SHAPE, SQUARES], multi_lamb | MOMENTS | GRADIENT, **many),
    ]


def lars(lrs, weight_squares, gradient_squares, wds):
    trust = (
        ETA * np.sqrt(weight_squares) / (RESCALE * np.sqrt(gradient_squares) + wds * np.sqrt(weight_squares) + EPSILON)
    )
    return lrs * np.where(weight_squares * gradient_squares > 0, trust, 1)


ADAGRAD = {"lr": LR, "epsilon": EPSILON, **GRADIENT}

SAMPLES = [
    *with_and_without_master(""),
    *with_and_without_master("mp_"),
    Sample("sgd_update", [SHAPE, SHAPE], lambda w, g: w - LR * g, {"lr": LR}),
    Sample("sgd_update", [Fixed([1]), Fixed([np.nan])], lambda w, g: g, BASIC),
    step("adam_update", adam, [SHAPE, SQUARES], BASIC | MOMENTS),
    step("signsgd_update", lambda w, g: [(1 - LR * WD) * w - LR * np.sign(g)], [], BASIC),
    step("signum_update", signum, [SHAPE], WITH_MOMENTUM | {"wd_lh": ETA}),
    step("rmsprop_update", rmsprop, [SQUARES], RMS),
    step("rmspropalex_update", centred_rmsprop, [SQUARES, SHAPE, SHAPE], RMS | {"gamma2": MOMENTUM}),
    step("ftrl_update", ftrl, [SHAPE, SQUARES], BASIC | {"lamda1": ETA, "beta": BETA1}),
    step(
        "ftml_update",
        ftml,
        [SHAPE, SQUARES, SHAPE],
        {"lr": LR, "wd": WD, "t": T, "rescale_grad": RESCALE, "clip_grad": CLIP, **MOMENTS},
    ),
    step("_sparse_adagrad_update", adagrad, [SQUARES], ADAGRAD),
    step("_contrib_group_adagrad_update", adagrad, [Uniform((3, 1), 1, 2)], ADAGRAD),
    *(
        Sample("_adamw_update", [SHAPE, SHAPE, SHAPE, SQUARES, Fixed([scale])], lambda w, *_: w, ADAMW, order=0)
        for scale in [0, np.inf, np.nan]
    ),
    Sample("lamb_update_phase2", [SHAPE, SHAPE, Fixed([1]), Fixed([0])], lambda w, g, *_: w - LR * g, {"lr": LR}),
    Sample(
        "multi_lars",
        [(3,), Fixed([2, 0, 1]), Fixed([3, 1, 0]), At([0.1, 0.2, 0.3])],
        lars,
        {"eta": ETA, "eps": EPSILON, "rescale_grad": RESCALE},
    ),
    Sample(
        "multi_sum_sq",
        [SHAPE, (4,)],
        lambda *arrays: np.array([(x**2).sum() for x in arrays]),
        {"num_arrays": 2},
        output_dtype="float32",
        gradients=lambda *arrays: [2 * x for x in arrays],
    ),
    Sample("reset_arrays", [SHAPE], lambda _: [], {"num_arrays": 1}, order=0, updates=lambda x: {0: 0 * x}),
    Sample(
        "reset_arrays",
        [SHAPE, Fixed([1, 2], "int32")],
        lambda *_: [],
        {"num_arrays": 2},
        order=0,
        updates=lambda x, y: {0: 0 * x, 1: 0 * y},
    ),
]
