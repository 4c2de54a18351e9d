from functools import partial

import numpy as np

from samples.helpers.twins import twins


def einsum(subscripts, *shapes):
    params = {"subscripts": subscripts, "num_args": len(shapes)}
    return twins("einsum", "_npi_einsum", list(shapes), partial(np.einsum, subscripts), params)


SAMPLES = [*einsum("...ij,kj,k->i...", (2, 2, 3), (2, 3), (2,)), *einsum("iji,Ak", (2, 3, 2), (2, 1))]
