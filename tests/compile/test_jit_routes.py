"""A jitted function follows its variables, attributes and items to other arrays, although the old ones live on."""

import dataclasses
import functools
from types import SimpleNamespace

import pytest

import mxautograd as mx
from mxautograd import nd

SCALE = nd.array([2])


def scaled_in_a_generator(x):
    return sum(x * SCALE for _ in range(1))


@pytest.mark.parametrize("function", [scaled_in_a_generator, lambda x: scaled_in_a_generator(x) + 0])
def test_a_global_of_inner_code_or_of_a_helper(function, monkeypatch):
    jitted = mx.jit(function)
    assert jitted(nd.ones(1)).item() == 2
    monkeypatch.setitem(globals(), "SCALE", nd.array([3]))
    assert jitted(nd.ones(1)).item() == 3


@dataclasses.dataclass(slots=True, eq=False)
class Layer:
    weight: nd.NDArray


class Model:
    def __init__(self):
        self.layers = [Layer(nd.array([2])), Layer(nd.array([3]))]
        self.named = {"bias": nd.array([5])}
        self.last = self.layers[0]
        self.runs = 0

    def __call__(self, x):
        self.runs += 1
        for layer in [*self.layers, self.last]:
            x = x * layer.weight + self.named["bias"]
        return x


WAYS_IN = {
    "instance": mx.jit,
    "method": lambda model: mx.jit(model.__call__),
    "closure": lambda model: mx.jit(lambda x: model(x) + 0),
    "default": lambda model: mx.jit(lambda x, model=model: model(x)),
    "partial": lambda model: mx.jit(functools.partial(Model.__call__, model)),
    "argument": lambda model: functools.partial(mx.jit(Model.__call__), model),
    "inner jit": lambda model: mx.jit(mx.jit(model)),
}
CHANGES = {
    "attribute": lambda model: setattr(model.layers[1], "weight", nd.array([7])),
    "item": lambda model: model.named.update(bias=nd.array([7])),
    "order": lambda model: model.layers.reverse(),
    "length": lambda model: model.layers.append(Layer(nd.array([7]))),
    "second name": lambda model: setattr(model, "last", model.layers[1]),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("way_in", WAYS_IN)
def test_a_changed_model_is_captured_again(way_in, change):
    model, x = Model(), nd.ones(1)
    old_arrays = [model.named["bias"], *(layer.weight for layer in model.layers)]
    jitted = WAYS_IN[way_in](model)
    assert jitted(x).item() == jitted(x).item() == 57
    CHANGES[change](model)
    assert jitted(x).item() == jitted(x).item() == model(x).item() != 57
    assert (model.runs, len(old_arrays)) == (3, 3)


def test_arrays_that_it_does_not_use_may_change():
    model = Model()
    jitted, model.history = mx.jit(model), []
    for _ in range(4):
        model.output = jitted(nd.ones(1))
        model.history.append(SimpleNamespace(output=model.output, model=model))
    assert model.runs == 1


def test_a_frozen_dataclass_of_arrays_is_an_argument():
    batch = dataclasses.make_dataclass("Batch", ["x"], frozen=True)
    total = mx.jit(lambda given: given.x.sum())
    assert [total(batch(nd.array([k, 1]))).item() for k in range(3)] == [1, 2, 3]


def test_an_object_that_cannot_be_looked_into_is_passed_over():
    class Unbound:
        def __getattribute__(self, name):
            raise RuntimeError("this proxy stands for nothing yet")

    model = Model()
    model.request = Unbound()
    assert mx.jit(model)(nd.ones(1)).item() == 57
