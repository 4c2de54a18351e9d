"""Python's leg of the relay, which the others must match. See README.md."""

import sys
from pathlib import Path

import mxautograd as mx
from mxautograd import nd, nn


def load_named(path: Path) -> dict[str, nd.NDArray]:
    arrays = nd.load(path)
    if not isinstance(arrays, dict):
        sys.exit(f"{path}: expected named arrays")
    return arrays


def train_epoch(folder: Path, epoch: int) -> list[float]:
    """Takes the saved state one epoch further, and returns each step's loss."""
    loss_of, losses = nn.load_checkpoint(folder / "loss"), []
    batches, state = load_named(folder / "batches.params"), load_named(folder / f"state-{epoch}.params")
    weights = loss_of.parameters()
    loss_of.load_state_dict({name: state[f"arg:{name}"] for name in weights})
    state |= {f"arg:{name}": weight for name, weight in weights.items()}

    for step in range(len(batches["labels"])):
        with mx.autograd.record():
            loss = loss_of(batches["images"][step], batches["labels"][step])
        loss.backward()
        for name, weight in weights.items():
            nd.sgd_mom_update(weight, weight.grad, state[f"velocity:{name}"], lr=0.01, momentum=0.9, out=weight)
        losses.append(float(loss))
    nd.save(folder / f"state-{epoch + 1}.params", state)
    return losses
