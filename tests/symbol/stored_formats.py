"""What write_stored.py and the tests of its files agree on."""

from functools import partial
from pathlib import Path

import mxautograd as mx

STORED = Path(__file__).parent / "stored"
OPTIMIZERS = {"SGD": partial(mx.optim.SGD, momentum=0.9), "Adam": mx.optim.Adam, "AdamW": mx.optim.AdamW}
# The last holds RecordIO's magic number, at which a writer splits a record.
RECORDS = [b"first", b"", bytes(range(256)), b"four\x0a\x23\xd7\xcemore"]


def run_recording(symbol, arrays):
    """The outputs, and the inputs that the run overwrites."""
    inputs = {name: arrays[name].copy() for name in symbol.list_inputs()}
    mx.random.seed(7)
    with mx.autograd.train_mode():
        outputs = mx.nd.CachedOp(symbol)(*inputs.values())
    results = {f"output:{i}": y for i, y in enumerate(outputs if isinstance(outputs, list) else [outputs])}
    return results | {f"after:{name}": inputs[name] for name in symbol.list_auxiliary_states()}


def weights():
    return {"weight": mx.nd.array([[1.5, -2], [0.3, 0]]), "bias": mx.nd.array([0.7], dtype="float64")}


def take_step(optimizer):
    with mx.autograd.record():
        losses = [(weight**3).sum() for weight in optimizer.parameters.values()]
    mx.autograd.backward(losses)
    optimizer.step()
