import numpy as np
from scipy import stats

from samples.helpers.distributions import assert_follows
from samples.sample import Sample


def dropout(shape, p, axes=(), training=True, **params):
    def check(outputs, inputs):
        kept = outputs[0] != 0
        np.testing.assert_allclose(outputs[0], kept * inputs[0] / (1 - p), rtol=2e-3)
        assert (kept == kept.all(axes, keepdims=True)).all()
        assert_follows(kept.all(axes).astype(int), stats.bernoulli(1 - p))

    return Sample("Dropout", [shape], None, {"p": p, "axes": axes, **params}, check=check, training=training)


SAMPLES = [
    dropout((40, 30), 0.3),
    dropout((2, 300, 3), 0.6, (0, -1), training=False, mode="always"),
    Sample("Dropout", [(2, 3)], lambda x: x, training=False),
    Sample("Dropout", [(2, 3)], lambda x: x, {"p": 0}),
    Sample("Dropout", [(2, 3)], np.zeros_like, {"p": 1}),
]
