"""Changing, wrapping and copying modules: each takes effect or is refused."""

import collections
import copy
import functools

import pytest

import mxautograd as mx
from mxautograd import nd, nn


class Holder(nn.Module):
    def __init__(self, held):
        self.held = held

    def forward(self, x):
        return self.held(x)


@pytest.mark.parametrize("nest", [lambda model: model, nn.Sequential])
@pytest.mark.parametrize("kind", [lambda function: function, Holder])
def test_compiled_code_notices_a_replaced_part_without_arrays(nest, kind):
    sequence, holder = nn.Sequential(kind(lambda x: x * 2)), Holder(kind(lambda x: x * 2))
    models = [nest(model).compile() for model in (sequence, holder)]
    assert [model(nd.ones(1)).item() for model in models] == [2, 2]
    sequence[0] = holder.held = kind(lambda x: x * 3)
    assert [model(nd.ones(1)).item() for model in models] == [3, 3]


def test_compiled_code_notices_a_part_that_comes_or_goes():
    class Optional(nn.Module):
        head, steps, bias = None, (), None

        def forward(self, x):
            self.latest_input = x
            for step in [*self.steps, *([self.head] if self.head else [])]:
                x = step(x)
            return x if self.bias is None else x + self.bias

    model, one = Optional().compile(), nd.ones(1)
    for name, part in ("head", lambda x: 3 * x), ("steps", [lambda x: 3 * x]), ("bias", 2 * one):
        assert model(one).item() == 1
        setattr(model, name, part)
        assert model(one).item() == 3
        delattr(model, name)
    assert model(one).item() == 1


class Chain(nn.Module):
    def __init__(self):
        self.steps, self.nested, self.losses = [], {"inner": [{}]}, []

    def forward(self, x):
        for step in [*self.steps, *self.nested["inner"][0].values()]:
            x = step(x)
        return x


@pytest.mark.parametrize("compiled", [Chain.compile, mx.jit, lambda model: nn.Sequential(model).compile()])
@pytest.mark.parametrize("kind", [lambda function: function, Holder])
def test_compiled_code_notices_containers_of_layers_changed_in_place(compiled, kind):
    model, one = Chain(), nd.ones(1)
    run = compiled(model)
    assert run(one).item() == 1
    model.steps.append(kind(lambda x: x * 2))
    assert run(one).item() == 2
    model.steps.append(kind(lambda x: x * 3))
    assert run(one).item() == 6
    model.steps[0] = kind(lambda x: x * 5)
    assert run(one).item() == 15
    model.nested["inner"][0]["last"] = kind(lambda x: x * 7)
    assert run(one).item() == 105
    model.steps.clear()
    assert run(one).item() == 7


def test_a_growing_list_of_numbers_costs_one_more_capture():
    calls, model = [], Chain().compile()
    model.steps.append(lambda x: calls.append(1) or x)
    for _ in range(5):
        model.losses.append(model(nd.ones(1)).item())
    assert len(calls) == 2


def test_an_unchanged_module_is_captured_once():
    calls = []
    model = nn.Sequential(Holder(lambda x: calls.append(1) or x * 2), nn.ReLU()).compile()
    assert [model(nd.ones(1)).item() for _ in range(3)] == [2, 2, 2]
    assert len(calls) == 1


@pytest.mark.parametrize("wrap", [mx.jit, mx.vmap, mx.autograd.checkpoint, functools.partial])
def test_a_wrapped_module_is_still_a_member(wrap):
    model = nn.Sequential(wrap(nn.Dense(1, 1, bias=False)), Holder(wrap(nn.Dense(1, 1, bias=False))))
    model.load_state_dict({"0.weight": [[2.0]], "1.held.weight": [[3.0]]})
    assert model(nd.ones((1, 1))).item() == 6
    for copied in copy.deepcopy, lambda model: model.with_arrays({"0.weight": nd.ones((1, 1))}):
        with pytest.raises(TypeError, match="cannot be copied"):
            copied(model)


@pytest.mark.parametrize("container", [collections.OrderedDict, collections.namedtuple("Parts", "a")])
def test_a_twin_replaces_arrays_in_any_container(container):
    model, other = Holder(container(a=nn.Dense(1, 1))), nd.ones((1, 1))
    name = next(iter(model.parameters()))
    assert model.with_arrays({name: other}).state_dict()[name] is other
    assert model.state_dict()[name] is not other


def test_an_option_cannot_be_assigned():
    for layer, name in (nn.Dropout(), "p"), (nn.BatchNorm(), "momentum"), (nn.Dense(1, 1, bias=False), "bias"):
        with pytest.raises(AttributeError, match="fixed when it is made"):
            setattr(layer, name, 0)


def test_an_option_in_the_place_of_another_of_pytorchs_needs_its_name():
    with pytest.raises(mx.MXNetError, match="give ceil_mode"):
        nn.MaxPool2d(3, 2, 1, 1)
    with pytest.raises(mx.MXNetError, match="give batch_first"):
        nn.MultiheadAttention(4, 2, 0, True, True)


def test_a_copy_before_the_first_call_stays_frozen_and_never_unties():
    layer = copy.deepcopy(nn.Dense(3).freeze("weight"))
    assert list(nn.value_and_grad(layer, lambda: layer(nd.ones(2)).sum())()[1]) == ["bias"]
    model = nn.Sequential(nn.Dense(3), nn.Dense(3))
    model[1].weight = model[0].weight
    with pytest.raises(ValueError, match="untie"):
        copy.deepcopy(model)
