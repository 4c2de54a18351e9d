import numpy as np

from samples.helpers.updates import (
    ADAMW,
    BASIC,
    BETA1,
    BETA2,
    BOUNDED,
    CLIP,
    EPSILON,
    ETA,
    GRADIENT,
    LAMB,
    LR,
    MOMENTS,
    MOMENTUM,
    RESCALE,
    RMS,
    SCALE,
    SHAPE,
    SQUARES,
    WD,
    WITH_MOMENTUM,
    T,
    adamw,
    clip,
    lamb_direction,
    lamb_step,
    moments,
    nag,
    rmsprop,
    step,
)
from samples.sample import At, Fixed, Sample, Uniform


def signum(w, g, velocity):
    velocity = MOMENTUM * velocity - (1 - MOMENTUM) * (clip(RESCALE * g) + WD * w)
    return (1 - LR * ETA) * w + LR * np.sign(velocity), velocity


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


def lars(lrs, weight_squares, gradient_squares, wds):
    trust = (
        ETA * np.sqrt(weight_squares) / (RESCALE * np.sqrt(gradient_squares) + wds * np.sqrt(weight_squares) + EPSILON)
    )
    return lrs * np.where(weight_squares * gradient_squares > 0, trust, 1)


ADAGRAD = {"lr": LR, "epsilon": EPSILON, **GRADIENT}

SAMPLES = [
    step("nag_mom_update", nag, [SHAPE], WITH_MOMENTUM),
    step("_adamw_update", adamw, [SHAPE, SQUARES], ADAMW, SCALE),
    step("lamb_update_phase1", lamb_direction, [SHAPE, SQUARES], LAMB),
    step("lamb_update_phase2", lamb_step, [Uniform((1,), 3, 4), Uniform((1,), 1, 2)], BOUNDED),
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
]
