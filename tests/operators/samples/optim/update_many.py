import numpy as np

from samples.helpers.updates import (
    ADAMW,
    BASIC,
    BOUNDED,
    CLIP,
    ETA,
    GRADIENT,
    LAMB,
    MOMENTS,
    MOMENTUM,
    SCALE,
    SHAPE,
    SQUARES,
    WITH_MOMENTUM,
    T,
    adamw,
    lamb_direction,
    lamb_step,
    nag,
    sgd,
    step,
)
from samples.sample import Fixed, Sample, Uniform


def lamb(w, g, mean, square, lr, wd):
    direction, mean, square = lamb_direction(w, g, mean, square, wd)
    return lamb_step(w, direction, np.linalg.norm(w), np.linalg.norm(direction), lr)[0], mean, square


# Exact in float32, which is how the preloaded steps take them.
LRS, WDS = (0.375, 0.125), (0.25, 0.5)
EACH = [{"lr": lr, "wd": wd} for lr, wd in zip(LRS, WDS, strict=True)]
LISTED = {"lrs": LRS, "wds": WDS, "num_weights": 2}
PRELOADED = [Fixed(LRS, "float32"), Fixed(WDS, "float32")]


def steps_over_many(mp):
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


SAMPLES = [
    step("mp_sgd_update", sgd, [], BASIC, mixed=True),
    step("mp_sgd_mom_update", sgd, [SHAPE], WITH_MOMENTUM, mixed=True),
    step("mp_nag_mom_update", nag, [SHAPE], WITH_MOMENTUM, mixed=True),
    step("_mp_adamw_update", adamw, [SHAPE, SQUARES], ADAMW, SCALE, mixed=True),
    step("mp_lamb_update_phase1", lamb_direction, [SHAPE, SQUARES], LAMB, mixed=True),
    step("mp_lamb_update_phase2", lamb_step, [Uniform((1,), 3, 4), Uniform((1,), 1, 2)], BOUNDED, mixed=True),
    *steps_over_many(""),
    *steps_over_many("mp_"),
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
