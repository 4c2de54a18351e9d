"""Building Symbols, and reading their names and attributes."""

import copy
import inspect
import json
import pickle
import threading

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, variable
from mxautograd import sym


def operators(symbol):
    return [node["op"] for node in json.loads(symbol.tojson())["nodes"] if node["op"] != "null"]


def network():
    hidden = sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=4, name="fc"), name="bn")
    return sym.FullyConnected(hidden.relu(name="act"), num_hidden=2, no_bias=True, name="out")


def test_missing_inputs_become_variables_listed_depth_first():
    net = network()
    before_states = ["data", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"]
    assert net.list_arguments() == [*before_states, "out_weight"]
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert net.list_inputs() == [*before_states, "bn_moving_mean", "bn_moving_var", "out_weight"]
    assert (net.name, net.list_outputs(), repr(net)) == ("out", ["out_output"], "<Symbol out>")
    assert "Op:BatchNorm, Name=bn" in net.debug_str()


def test_internals_hide_hidden_outputs_and_children_are_inputs():
    internals = network().get_internals()
    assert [name for name in internals.list_outputs() if name.startswith("bn_o")] == ["bn_output"]
    assert "bn_mean" not in internals.list_outputs()
    layer = internals["fc_output"]
    assert layer.get_children().list_outputs() == ["data", "fc_weight", "fc_bias"]
    assert internals["data"].get_children() is None


def test_outputs_are_indexed_by_position_name_and_slice():
    parts = sym.split(sym.var("x"), num_outputs=3, name="s")
    assert [part.list_outputs() for part in parts] == [["s_output0"], ["s_output1"], ["s_output2"]]
    assert parts[-1].list_outputs() == parts["s_output2"].list_outputs() == ["s_output2"]
    assert parts[::2].list_outputs() == ["s_output0", "s_output2"]
    assert parts.get_children().list_outputs() == ["x"]
    group = sym.Group([parts, sym.var("y")])
    assert (len(group), group.name, repr(group)) == (4, None, "<Symbol group [s, s, s, y]>")
    with pytest.raises(IndexError):
        parts[3]
    with pytest.raises(ValueError, match="0 are named 'z'"):
        parts["z"]


def test_calling_replaces_variables_in_a_copy():
    net = network()
    composed = net(data=sym.tanh(sym.var("image")), name="top")
    assert composed.list_arguments() == ["image", *net.list_arguments()[1:]]
    assert (composed.name, operators(composed)) == ("top", ["tanh", *operators(net)])
    assert (net.name, net.list_arguments()[0]) == ("out", "data")


def test_a_symbol_composed_with_itself_has_no_cycle():
    once = sym.sin(sym.var("x"))
    once._compose(None, (), {"x": once})
    assert (operators(once), once.list_arguments()) == (["sin", "sin"], ["x"])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: sym.relu(x, other=x), r"name of an input \(data\), got 'other'"),
        (lambda x: sym.FullyConnected(x, x, x, num_hidden=1, no_bias=True), "got 'bias'"),
        (lambda x: sym.FullyConnected(x), "num_hidden.*required"),
        (lambda x: sym.FullyConnected(x, num_hidden=1, colour=2), "got 'colour'"),
        (lambda x: sym.relu(sym.Group([x, x])), "one output, got one with 2"),
        (lambda x: sym.relu(mx.nd.array([1])), "data: expected a Symbol, got NDArray"),
        (lambda x: sym.relu(x, data=x), "both by position and by keyword"),
        (lambda x: sym.add_n(x, x, num_args=1), "at most 1 inputs"),
        (lambda x: sym.relu(x)(y=x), r"name of an input \(x\), got 'y'"),
        (lambda x: sym.var("x", colour="red"), "__key__"),
        (lambda x: sym.split(x, num_outputs=2)._set_attr(num_outputs="3"), "keeps the number"),
        (lambda x: bool(x), "no truth value"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(mx.MXNetError, match=message):
        build(sym.var("x"))


@pytest.mark.parametrize(
    ("formula", "operator"),
    [
        (lambda x: x + x, "elemwise_add"),
        (lambda x: 2 - x, "_rminus_scalar"),
        (lambda x: x / 2, "_div_scalar"),
        (lambda x: 2**x, "_rpower_scalar"),
        (lambda x: 2 < x, "_greater_scalar"),  # noqa: SIM300
        (lambda x: x == x, "_equal"),
        (lambda x: -x, "_mul_scalar"),
        (abs, "abs"),
        (lambda x: sym.maximum(0, x), "_maximum_scalar"),
        (lambda x: sym.power(x, x), "_power"),
        (lambda x: x.astype("float16"), "Cast"),
        (lambda x: x.reshape((2, -1)), "Reshape"),
        (lambda x: x.sum(axis=0), "sum"),
        (lambda x: sym.random.normal(x, x), "_sample_normal"),
        (lambda x: sym.random.uniform(shape=2), "_random_uniform"),
        (lambda x: sym.full(2, 7), "_full"),
    ],
)
def test_expressions_choose_their_operator(formula, operator):
    assert operators(formula(sym.var("x"))) == [operator]


def test_functions_have_the_operators_signature():
    assert list(inspect.signature(sym.FullyConnected).parameters)[:4] == ["data", "weight", "bias", "num_hidden"]
    assert sym.clip(sym.var("x"), 0, 6).list_attr() == {"a_min": "0", "a_max": "6"}


def test_names_come_from_the_innermost_manager():
    x = sym.var("x")
    with mx.name.NameManager():
        assert [sym.relu(x).name, sym.relu(x).name, (x + x).name] == ["relu0", "relu1", "_plus0"]
        with mx.name.Prefix("net_"):
            assert [sym.relu(x).name, sym.relu(x, name="last").name] == ["net_relu0", "net_last"]
        assert sym.relu(x).name == "relu2"


def test_attributes_come_from_scopes_and_reach_created_inputs():
    with mx.AttrScope(__stage__="1", __team__="a"), mx.AttrScope(__stage__="2"):
        x = sym.var("x", attr={"__team__": "b"}, shape=(2, 0), dtype="int32")
        net = sym.BatchNorm(x, name="bn", lr_mult=0.5)
    assert x.list_attr() == {"__stage__": "2", "__team__": "b", "__shape__": "(2, 0)", "__dtype__": "4"}
    assert (net.attr("lr_mult"), net.attr("__lr_mult__"), net.attr("axis")) == ("0.5", "0.5", None)
    state = net.attr_dict()["bn_moving_var"]
    assert (state["__team__"], state["lr_mult"], state["__init__"]) == ("a", "0.5", '["one", {}]')
    assert sym.var("y").list_attr() == {}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_later_attribute_reaches_the_graph_but_not_its_copies(duplicate):
    x = sym.var("x")
    net = sym.relu(x)
    twin = duplicate(net)
    assert twin.tojson() == net.tojson()
    x._set_attr(__mood__="calm")
    assert (net.attr_dict(), twin.attr_dict()) == ({"x": {"__mood__": "calm"}}, {})


def test_threads_set_attributes_of_one_node_and_lose_none():
    x = sym.var("x")
    net = sym.relu(x)

    def annotate(thread):
        for i in range(50):
            x._set_attr(**{f"key{thread}_{i}": "1"})
            net.tojson()

    threads = [threading.Thread(target=annotate, args=(thread,)) for thread in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(x.list_attr()) == 200


def test_a_recording_lists_each_variable_and_constant_once():
    x, constant = variable([1, 2]), mx.nd.array([3, 4])
    with mx.autograd.record():
        y = mx.nd.concat(x * constant, x, constant, dim=0)
    symbol = mx.autograd.get_symbol(y)
    assert (symbol.list_arguments(), operators(symbol)) == (["var0", "const1"], ["broadcast_mul", "Concat"])
    assert symbol.attr("num_args") == "3"
    y.backward()
    with pytest.raises(mx.MXNetError, match="retain_graph"):
        mx.autograd.get_symbol(y)
    with pytest.raises(mx.MXNetError, match="in no graph"):
        mx.autograd.get_symbol(constant)


def test_a_recorded_gradient_needs_only_its_variable():
    x = variable([1, 2])
    with mx.autograd.record():
        (slope,) = mx.autograd.grad(mx.nd.tanh(x), x, create_graph=True)
    symbol = mx.autograd.get_symbol(slope)
    assert "_literal" in operators(symbol)
    assert symbol.infer_shape((2,)) == ([(2,)], [(2,)], [])


def test_a_custom_function_cannot_become_a_symbol():
    class Double(mx.autograd.Function):
        def forward(self, x):
            return 2 * x

        def backward(self, dy):
            return 2 * dy

    with mx.autograd.record():
        y = Double()(variable([1]))
    with pytest.raises(mx.MXNetError, match="no Symbol can hold"):
        mx.autograd.get_symbol(y)


def test_a_recorded_gradient_runs_on_new_values():
    x = variable([1, 2])
    with mx.autograd.record():
        (slope,) = mx.autograd.grad(x * mx.nd.sin(x), x, create_graph=True)
    gradient = mx.nd.CachedOp(sym.load_json(mx.autograd.get_symbol(slope).tojson()))
    points = np.array([0.5, -3])
    assert_values(gradient(mx.nd.array(points)), np.sin(points) + points * np.cos(points))


def test_a_recording_shows_the_operators_of_a_cached_op():
    step = mx.nd.CachedOp(sym.sin(sym.var("a")) * sym.var("b"))
    x = variable([1, 2])
    with mx.autograd.record():
        y = step(step(x, x), x)
    symbol = mx.autograd.get_symbol(y)
    assert (symbol.list_arguments(), operators(symbol)) == (["var0"], ["sin", "elemwise_mul"] * 2)
    assert len(set(symbol.get_internals().list_outputs())) == 5


def test_many_keyword_inputs_may_come_in_any_order():
    net = sym.add_n(**{f"arg{k}": sym.var(f"v{k}") for k in reversed(range(100))})
    assert net.list_arguments() == [f"v{k}" for k in range(100)]


def test_outputs_are_numbered_where_mxnet_numbers_them():
    """Programs pick layers out of get_internals() by these names. tests/peer compares those of every operator."""
    x = mx.sym.var("x")
    for function in (mx.sym.contrib.box_nms, mx.sym.linalg.det, mx.sym.sort):
        assert function(x, name="n").list_outputs() == ["n_output0"]
    names = {
        kind: mx.sym.topk(x, ret_typ=kind, name="n").list_outputs() for kind in ("indices", "mask", "value", "both")
    }
    assert names == {
        "indices": ["n_output"],
        "mask": ["n_output"],
        "value": ["n_output0"],
        "both": ["n_output0", "n_output1"],
    }
