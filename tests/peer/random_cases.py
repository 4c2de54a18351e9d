"""Seeded variations on the rows of the sample table: other sizes, dtypes, values and parameters."""

import dataclasses

from mxautograd._signature import signature_of
from samples.sample import Uniform

AXES = ("axis", "dim", "dim1", "dim2")


def resized(sample, rng):
    """Changes one size wherever it occurs, in shapes and parameters alike, which keeps most calls valid."""
    sizes = sorted({n for x in sample.inputs if isinstance(x, Uniform) for n in x.shape if n > 1})
    if not sizes or sample.symmetric:
        return sample
    old = rng.choice(sizes)
    new = int(rng.randint(2, old + 5))

    def change(value):
        if isinstance(value, tuple | list):
            return tuple(change(entry) for entry in value)
        return new if type(value) is int and value == old else value

    inputs = [dataclasses.replace(x, shape=change(x.shape)) if isinstance(x, Uniform) else x for x in sample.inputs]
    params = {name: value if name in AXES else change(value) for name, value in sample.params.items()}
    return dataclasses.replace(sample, inputs=inputs, params=params)


def other_value(parameter, value, rng):
    if parameter.name in AXES:
        return int(rng.randint(-2, 3))
    if parameter.kind.startswith("boolean"):
        return not value
    if parameter.kind.startswith("{") and not parameter.is_dtype:
        return str(rng.choice([choice.strip("{' }") for choice in parameter.kind.split(",")]))
    if parameter.kind.startswith("double") and isinstance(value, int | float):
        return round(float(value * rng.uniform(0.5, 1)), 3) or value
    return value


def reparameterised(sample, rng):
    params = dict(sample.params)
    for parameter in signature_of(sample.operator).parameters:
        value = params.get(parameter.name, parameter.default)
        if rng.rand() < 0.3 and (other := other_value(parameter, value, rng)) != value:
            params[parameter.name] = other
    return dataclasses.replace(sample, params=params)


def variations(sample, rng, count):
    """(row, dtype, inputs): the row in each of its dtypes, then `count` variations, some of which will be invalid."""
    for index in range(len(sample.dtypes) + count):
        varied = sample if index < len(sample.dtypes) else reparameterised(resized(sample, rng), rng)
        dtype = sample.dtypes[index % len(sample.dtypes)]
        values = varied.draw(dtype, rng)
        if sample.operator.startswith("_image_") and values[0].ndim == 4 and index % 2:
            values[0] = values[0][0]  # some of MXNet's image operators take no batch
        if all(x.size and x.ndim for x in values):
            yield varied, dtype, values
