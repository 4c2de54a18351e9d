"""Kills, exits and names that look like code."""

import json
import os
import resource
import signal
import subprocess
import sys

import pytest
from resources import limited, start_child

import mxautograd as mx

NAMES = ['", "op": "exp', "back\\slash\\", "%s%n%s%n", "line\nbreak\x1b[2J", "');import os#", "{0.__class__}", "é漢😀"]
NAMES += ["\x80\x9b2J\x9f", "¡Ā"]


@pytest.mark.parametrize("save", [lambda path: mx.nd.save(path, mx.nd.ones(10_000)), mx.sym.var("x" * 10_000).save])
def test_a_kill_during_a_save_leaves_the_old_file(tmp_path, save):
    def die_while_writing():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        with limited(resource.RLIMIT_CORE, 0), limited(resource.RLIMIT_FSIZE, 1000):
            save(tmp_path / "a")

    (tmp_path / "a").write_bytes(b"old")
    assert os.waitstatus_to_exitcode(os.waitpid(start_child(die_while_writing), 0)[1]) == -signal.SIGXFSZ
    assert (tmp_path / "a").read_bytes() == b"old"


LEAVE_EVERYTHING_ALIVE = """
import mxautograd as mx

class Twice(mx.autograd.Function):
    def forward(self, x):
        return 2 * x

    backward = forward

x, early = mx.nd.ones(1 << 20), mx.nd.ones(1)
x.attach_grad()
symbol = mx.sym.exp(mx.sym.var("x"))
executor, cycle = symbol.simple_bind(mx.cpu(), x=(2,)), []
with mx.autograd.record():
    cycle += [cycle, Twice()(mx.nd.CachedOp(symbol)(x))]
assert mx._native.lib.MXNotifyShutdown() == 0
del early
"""


def test_exiting_with_live_handles_is_quiet():
    ended = subprocess.run([sys.executable, "-c", LEAVE_EVERYTHING_ALIVE], capture_output=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")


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
