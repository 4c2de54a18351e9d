"""Attention over interleaved projections."""

import numpy as np

from samples.sample import Sample

HEADS, DEPTH = 2, 3


def part(x, index):
    return x.reshape(len(x), x.shape[1] * HEADS, -1, DEPTH)[:, :, index]


def scores(queries, keys):
    return np.einsum("qhd,khd->hqk", queries, keys) / np.sqrt(DEPTH)


def values(x, attention):
    return np.einsum("hqk,khd->qhd", attention, part(x, -1)).reshape(-1, x.shape[1], HEADS * DEPTH)


def interleaved(name, inputs, reference):
    return Sample(f"_contrib_interleaved_matmul_{name}", inputs, reference, {"heads": HEADS})


SAMPLES = [
    interleaved("selfatt_qk", [(4, 2, 18)], lambda x: scores(part(x, 0), part(x, 1))),
    interleaved("selfatt_valatt", [(3, 2, 18), (4, 3, 3)], values),
    interleaved("encdec_qk", [(5, 2, 6), (3, 2, 12)], lambda q, x: scores(part(q, 0), part(x, 0))),
    interleaved("encdec_valatt", [(3, 2, 12), (4, 5, 3)], values),
    Sample("_contrib_div_sqrt_dim", [(2, 4)], lambda x: x / 2),
]
