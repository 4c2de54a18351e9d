"""A name from a file stays a name, even if it looks like JSON, a format, code or a command to the terminal."""

import json

import pytest

import mxautograd as mx

NAMES = ['", "op": "exp', "back\\slash\\", "%s%n%s%n", "line\nbreak\x1b[2J", "');import os#", "{0.__class__}", "é漢😀"]
NAMES += ["\x80\x9b2J\x9f", "¡Ā"]


def graph_with(name, op="null"):
    node = {"op": op, "name": name, "inputs": [], "attrs": {f"__{name}__": name}}
    return json.dumps({"nodes": [node], "heads": [[0, 0, 0]]})


@pytest.mark.parametrize("name", NAMES)
def test_a_name_from_a_file_stays_a_name(tmp_path, name):
    symbol = mx.sym.square(mx.sym.load_json(graph_with(name)))
    variable, _ = json.loads(symbol.tojson())["nodes"]
    assert (variable["op"], variable["name"], variable["attrs"]) == ("null", name, {f"__{name}__": name})
    mx.nd.save(tmp_path / "a", {name: mx.nd.array([3])})
    assert symbol.bind(mx.cpu(), mx.nd.load(tmp_path / "a")).forward()[0].asscalar() == 9


@pytest.mark.parametrize("name", NAMES)
def test_a_name_in_a_message_is_neither_a_format_nor_a_command_to_the_terminal(name):
    with pytest.raises(mx.MXNetError) as refusal:
        mx.sym.load_json(graph_with(name, op=name))
    assert str(refusal.value).isprintable()
    assert name in str(refusal.value) or not name.isprintable()


@pytest.mark.parametrize("name", NAMES)
def test_a_name_in_a_listing_takes_one_line(name):
    def listings(name):
        symbol = mx.sym.square(mx.sym.load_json(graph_with(name)), name=name + "2")
        return [text.split("\n") for text in (symbol.debug_str(), symbol.bind(mx.cpu(), [mx.nd.ones(1)]).debug_str())]

    for lines, usual in zip(listings(name), listings("x"), strict=True):
        assert len(lines) == len(usual) and all(line.expandtabs().isprintable() for line in lines)


def test_printing_a_symbol_shows_no_control_characters():
    symbol = mx.sym.var("a\x1b[2J\x9bĀ")
    assert repr(symbol) == "<Symbol a?[2J?Ā>"
    assert repr(mx.sym.Group([symbol, mx.sym.var("b")])) == "<Symbol group [a?[2J?Ā, b]>"
    assert "a?[2J?Ā" in symbol.debug_str()
