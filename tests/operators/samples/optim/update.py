import numpy as np

from samples.helpers.updates import BASIC, LR, MOMENTS, SHAPE, SQUARES, WITH_MOMENTUM, adam, sgd, step
from samples.sample import Fixed, Sample

SAMPLES = [
    step("sgd_update", sgd, [], BASIC),
    step("sgd_mom_update", sgd, [SHAPE], WITH_MOMENTUM),
    Sample("sgd_update", [SHAPE, SHAPE], lambda w, g: w - LR * g, {"lr": LR}),
    Sample("sgd_update", [Fixed([1]), Fixed([np.nan])], lambda w, g: g, BASIC),
    step("adam_update", adam, [SHAPE, SQUARES], BASIC | MOMENTS),
]
