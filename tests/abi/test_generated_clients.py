"""What MXNet's C++, Scala, R and Ruby packages need: NNVM's calls, and parameter types in words that they know."""

import re
from ctypes import POINTER, byref, c_char_p, c_int, c_uint32, c_void_p

import pytest

from abi_client import CallError, array_of

# The C++ and the Scala generator both have a type for each of these.
KNOWN_TYPES = re.compile(
    r"NDArray-or-Symbol(\[\])?|(int|double|float|boolean)( or None)?|(int|long) \(non-negative\)|string"
    r"|Shape\(tuple\)|Shape or None|tuple of <float>|\{'\w+'(, '\w+')*\}"
)


def texts(*items):
    return array_of(c_char_p, items)


def listed(client, function, *arguments, kind=c_char_p, per_item=1):
    count, items = c_uint32(), POINTER(kind)()
    client.call(function, *arguments, byref(count), byref(items))
    return items[: count.value * per_item]


@pytest.fixture
def made(client):
    symbols = []

    def make(function, *arguments):
        symbols.append(c_void_p(client.get(function, *arguments, kind=c_void_p)))
        return symbols[-1]

    yield make
    for symbol in symbols:
        client.call("NNSymbolFree", symbol)


@pytest.fixture
def parameter_types(client):
    types = {}
    for op in listed(client, "NNListUniqueOps", kind=c_void_p):
        name, count, lists = c_char_p(), c_uint32(), [POINTER(c_char_p)() for _ in range(3)]
        client.call("NNGetOpInfo", c_void_p(op), byref(name), byref(c_char_p()), byref(count), *map(byref, lists), None)
        types |= {(name.value.decode(), lists[0][i].decode()): lists[1][i].decode() for i in range(count.value)}
    return types


def test_generators_know_every_type_and_default(parameter_types):
    for where, text in parameter_types.items():
        kind, _, default = text.removesuffix(", required").partition(", optional, default=")
        assert KNOWN_TYPES.fullmatch(kind), (where, text)
        if default and kind.startswith("{"):
            assert f"'{default}'" in kind, (where, text)
        if default and kind == "boolean or None":
            assert default in ("None", "0", "1"), (where, text)


def test_parameters_without_effect_have_mxnets_types(parameter_types):
    assert parameter_types["Convolution", "workspace"].startswith("long (non-negative),")
    assert parameter_types["Convolution", "cudnn_off"].startswith("boolean,")
    assert "'limited_workspace'" in parameter_types["Convolution", "cudnn_tune"]


def test_a_symbol_built_with_nnvm_calls(client, made):
    op = c_void_p(client.get("NNGetOpHandle", b"BatchNorm", kind=c_void_p))
    x, net = (
        made("NNSymbolCreateVariable", b"x"),
        made("NNSymbolCreateAtomicSymbol", op, 1, texts(b"eps"), texts(b"0.5")),
    )
    client.call("NNSymbolSetAttrs", x, 2, texts(b"__shape__", b"name"), texts(b"(2, 3)", b"data"))
    client.call("NNSymbolCompose", net, b"bn", 1, None, array_of(c_void_p, [x]))
    assert listed(client, "NNSymbolListAttrs", net, 1, per_item=2) == [b"eps", b"0.5"]
    assert listed(client, "NNSymbolListAttrs", net, 0, per_item=2)[:2] == [b"data$__shape__", b"(2, 3)"]
    group = made("NNSymbolCreateGroup", 2, array_of(c_void_p, [made("NNSymbolCopy", net), x]))
    assert listed(client, "NNSymbolListOutputNames", group) == [b"bn_output", b"data"]
    assert listed(client, "NNSymbolListOutputNames", made("NNSymbolGetOutput", group, 1)) == [b"data"]
    counts = [
        client.get("NNSymbolGetNumOutputs", made(f"NNSymbolGet{part}", net)) for part in ("Children", "Internals")
    ]
    assert counts == [5, 6]
    states = [c_void_p(state) for state in listed(client, "NNSymbolListInputVariables", net, 2, kind=c_void_p)]
    assert [listed(client, "NNSymbolListOutputNames", state) for state in states] == [
        [b"bn_moving_mean"],
        [b"bn_moving_var"],
    ]
    for state in states:
        client.call("NNSymbolFree", state)


def test_attributes_are_set_all_or_none(client, made):
    op = c_void_p(client.get("NNGetOpHandle", b"BatchNorm", kind=c_void_p))
    net, value = made("NNSymbolCreateAtomicSymbol", op, 1, texts(b"eps"), texts(b"0.5")), c_char_p()
    with pytest.raises(CallError, match="axis: expected an integer"):
        client.call("NNSymbolSetAttrs", net, 2, texts(b"eps", b"axis"), texts(b"0.25", b"last"))
    client.call("NNSymbolGetAttr", net, b"eps", byref(value), byref(c_int()))
    assert value.value == b"0.5"
