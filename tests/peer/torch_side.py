"""Runs layer_cases.py with PyTorch, in its own environment, and pickles the results into the file that it is given."""

import pickle
import sys

import numpy as np
import torch
from layer_cases import CASES, flattened, rng

OUR_NAMES = {"Dense": "Linear", "BatchNorm": "BatchNorm2d"}


def arrays_of(tensors):
    return {name: x.detach().numpy().copy() for name, x in tensors.items()}


def call(layer, case, inputs):
    """PyTorch takes a loss's weights when it is made, and causality and lengths in other ways."""
    named = {name: torch.tensor(x) for name, x in case.named_inputs.items() if "weight" not in name}
    if case.options.get("is_causal"):
        named["src_mask"] = torch.ones(len(inputs[0]), len(inputs[0]), dtype=torch.bool).triu(1)
    if "lengths" in named:
        output, state = layer(torch.nn.utils.rnn.pack_padded_sequence(inputs[0], named["lengths"], False, False))
        return torch.nn.utils.rnn.pad_packed_sequence(output)[0], state
    return layer(inputs[0], tuple(inputs[1:])) if case.layer == "LSTM" and inputs[1:] else layer(*inputs, **named)


def run(layer, case, training):
    layer.train(training).zero_grad()
    inputs = [
        torch.tensor(x, requires_grad=x.dtype.kind == "f" and (i == 0 or "Loss" not in case.layer))
        for i, x in enumerate(case.inputs)
    ]
    outputs = flattened(call(layer, case, inputs))
    heads = [rng.normal(size=output.shape) for output in outputs]
    torch.autograd.backward(outputs, [torch.tensor(head) for head in heads])
    gradients = dict(layer.named_parameters()) | dict(enumerate(inputs))
    return {
        "heads": heads,
        "outputs": [output.detach().numpy() for output in outputs],
        "gradients": arrays_of({name: x.grad for name, x in gradients.items() if x.grad is not None}),
        "state": state_of(layer, case),
    }


def state_of(layer, case):
    return {} if "Loss" in case.layer else arrays_of(layer.state_dict())


def results_of(case):
    options = {name: value for name, value in case.options.items() if name != "is_causal"}
    options |= {name: torch.tensor(x) for name, x in case.named_inputs.items() if "weight" in name}
    make = getattr(torch.nn, OUR_NAMES.get(case.layer, case.layer))
    layer = make(*case.args, **options)
    starts = [state_of(make(*case.args, **options), case) for _ in range(40)]
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter += torch.randn_like(parameter) / 4
    return {
        "initial": {name: np.stack([start[name] for start in starts]) for name in starts[0]},
        "state": state_of(layer, case),
        True: run(layer, case, True),
        False: run(layer, case, False),
    }


def scheduled_rates():
    schedulers = torch.optim.lr_scheduler
    makers = {
        "cosine": lambda optimizer: schedulers.CosineAnnealingLR(optimizer, 12, 0.1),
        "linear": lambda optimizer: schedulers.LinearLR(optimizer, 1, 0.1, 8),
        "step": lambda optimizer: schedulers.StepLR(optimizer, 5),
        "milestones": lambda optimizer: schedulers.MultiStepLR(optimizer, [2, 7], 0.5),
        "exponential": lambda optimizer: schedulers.ExponentialLR(optimizer, 0.9),
    }
    rates = {}
    for name, make in makers.items():
        optimizer = torch.optim.SGD([torch.zeros(1)], 1)
        scheduler = make(optimizer)
        for _ in range(12):
            rates.setdefault(name, []).append(scheduler.get_last_lr()[0])
            optimizer.step()
            scheduler.step()
    return rates


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with open(sys.argv[1], "wb") as file:
        pickle.dump({"cases": [results_of(case) for case in CASES], "rates": scheduled_rates()}, file)
