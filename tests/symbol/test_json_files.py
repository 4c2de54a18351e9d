"""Symbols as JSON."""

import contextlib
import json
import random

import pytest

import mxautograd as mx
from mxautograd import sym

ODD_NAME = 'größe "重" \\ \n\x01 😀 $'


def node(op, name, inputs=(), **fields):
    return {"op": op, "name": name, "inputs": [[index, 0] for index in inputs], **fields}


def document(*nodes, version=10901, **fields):
    attrs = {"attrs": {"mxnet_version": ["int", version]}} if version else {}
    return json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0]], **attrs, **fields})


X = node("null", "x")


def test_written_json_follows_the_format():
    written = json.loads(sym.BatchNorm(sym.var("x"), eps=0.5, name="bn").tojson())
    assert written["nodes"][0] == {"op": "null", "name": "x", "inputs": []}
    inputs = [[0, 0, 0], [1, 0, 0], [2, 0, 0], [3, 0, 1], [4, 0, 1]]
    assert written.pop("nodes")[5] == {"op": "BatchNorm", "name": "bn", "attrs": {"eps": "0.5"}, "inputs": inputs}
    assert written == {
        "arg_nodes": [0, 1, 2, 3, 4],
        "node_row_ptr": [0, 1, 2, 3, 4, 5, 8],
        "heads": [[5, 0, 0]],
        "attrs": {"mxnet_version": ["int", 10901]},
    }


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: " " * 100 + text,
        lambda text: json.dumps(json.loads(text), sort_keys=True, separators=(",", ":")),
        lambda text: json.dumps({"notes": [{"a": [None, True, -1.5e3, "]"]}], **json.loads(text)}, indent="\t"),
    ],
)
def test_any_spelling_of_the_json_gives_the_same_symbol(tmp_path, respell):
    text = sym.relu(sym.var(ODD_NAME, attr={"note": ODD_NAME})).tojson()
    (tmp_path / "net.json").write_bytes(respell(text).encode())
    loaded = sym.load(tmp_path / "net.json")
    assert (loaded.tojson(), loaded.attr_dict()) == (text, {ODD_NAME: {"note": ODD_NAME}})


def test_a_file_from_2016_is_upgraded():
    old = {"param": {"eps": "0.5"}, "attr": {"ctx_group": "a", "gamma_lr_mult": "2"}, "backward_source_id": -1}
    nodes = [X, node("null", "g"), node("null", "b"), node("BatchNorm", "bn", [0, 1, 2], **old)]
    net = sym.load_json(document(*nodes, version=None))
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert net.list_attr() == {"eps": "0.5", "ctx_group": "a", "__ctx_group__": "a"}
    assert net.attr_dict()["g"] == {"lr_mult": "2", "__lr_mult__": "2"}
    with pytest.raises(mx.MXNetError, match="expected 5 inputs"):
        sym.load_json(document(*nodes))


def test_a_variable_gets_the_last_value_that_its_users_carry_for_each_key():
    carried = [{"data_lr_mult": "1", "data_wd_mult": "2"}, {"data_lr_mult": "3"}]
    users = [node("sin", f"user{k}", [0], attrs=attrs) for k, attrs in enumerate(carried)]
    net = sym.load_json(document(node("null", "x", attrs={"lr_mult": "0", "note": "kept"}), *users))
    variable = net.get_children()
    assert [variable.attr(key) for key in ("lr_mult", "wd_mult", "note")] == ["3", "2", "kept"]


@pytest.mark.parametrize(("version", "shape"), [(904, (1,)), (905, (2,))])
def test_an_axis_of_minus_one_once_meant_all(version, shape):
    net = sym.load_json(document(X, node("argmax", "best", [0], attr={"axis": "-1"}), version=version))
    assert net.infer_shape((2, 3))[1] == [shape]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "an empty file"),
        ("<html>", "HTML"),
        ("\x12\x01\0\0\0\0\0\0", r"a \.params file"),
        ("{}", 'without "nodes"'),
        ('{"nodes": []}', 'without "heads"'),
        ('{"nodes":\n [1 2]}', "line 2, column 5.*expected ',' or ']'"),
        (document(X) + "}", "the end of the text"),
        ('{"nodes":' + "[" * 100_000, "nested at most 64"),
        (document(X, node("Frobnicate", "f", [0])), "node 1, 'f'.*got 'Frobnicate'"),
        (document(X, node("sin", "f", [1])), "node 1, 'f'.*1 nodes before, got node 1"),
        (document(X, node("sin", "f", [-1])), "expected an index"),
        (document(X, node("sin", "f", [2**64])), "expected an index"),
        (document(X, node("sin", "f", [0, 0])), "expected 1 input"),
        (document(X, node("null", "y", [0])), "no inputs for a variable"),
        (document(X, node("sum", "f", [0], attrs={"axis": "x"})), r"'f' \(sum\): axis"),
        (document(X, node("sum", "f", [0], attrs={"axis": 0})), "expected a string"),
        (document(X, node("sin", "f", [0], subgraphs=[{}])), "subgraphs"),
        (document(X, node("split", "f", [0], attrs={"num_outputs": str(2**40)})), "outputs"),
        (document(X, heads=[[0, 1]]), "heads.*got output 1"),
        (document(X, heads=[[0]]), "got 1 numbers"),
        (document({"name": "x"}), "node 0.*got no op"),
        (document({"op": "null"}), "node 0.*got no name"),
        (document(node("null", "a\0b")), "escape"),
        (document(node("null", "\ud800")), "escape"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_json_is_explained(tmp_path, text, message):
    (tmp_path / "net.json").write_text(text)
    with pytest.raises(mx.MXNetError, match=f"net.json: .*{message}"):
        sym.load(tmp_path / "net.json")


@pytest.mark.parametrize(("encoding", "message"), [("utf-16", "UTF-16"), ("latin-1", "in UTF-8")])
def test_another_encoding_is_named(tmp_path, encoding, message):
    (tmp_path / "net.json").write_text(sym.var("größe").tojson(), encoding=encoding)
    with pytest.raises(mx.MXNetError, match=message):
        sym.load(tmp_path / "net.json")


def test_truncation_at_any_length_is_called_that():
    text = sym.sum(sym.var("x"), axis=0).tojson().rstrip()
    for length in range(1, len(text)):
        with pytest.raises(mx.MXNetError, match="truncated"):
            sym.load_json(text[:length])


def test_damaged_json_is_refused_or_gives_a_sound_symbol():
    rng, loaded = random.Random(0), 0
    text = sym.BatchNorm(sym.Convolution(sym.var("x", shape=(1, 2, 5, 5)), kernel=(3, 3), num_filter=2)).tojson()
    for _ in range(2000):
        at = rng.randrange(len(text))
        try:
            net = sym.load_json(text[:at] + rng.choice('0129-[]{}",\\') + text[at + 1 :])
        except mx.MXNetError:
            continue
        loaded += 1
        assert sym.load_json(net.tojson()).tojson() == net.tojson()
        with contextlib.suppress(mx.MXNetError):
            net.infer_shape_partial()
    assert 0 < loaded < 2000


def test_outputs_that_nothing_uses_are_bounded():
    def splits(count):
        chain = (node("split", f"s{k}", [k], attrs={"num_outputs": str(2**17)}) for k in range(count))
        return sym.load_json(document(X, *chain))

    assert sym.load_json(splits(8).tojson()).list_arguments() == ["x"]
    for use in sym.Symbol.infer_shape_partial, sym.Symbol.tojson:
        with pytest.raises(mx.MXNetError, match=f"at most {2**20} outputs of nodes that nothing uses"):
            use(splits(9))


def test_numpy_2_numbers_are_stored_as_plain_ones():
    """This is how MXNet's frontend spells a tuple of NumPy's numbers, and how a file saved from it may hold one."""
    x = mx.sym.var("x", attr={"__shape__": "(np.int64(2), np.uint8(6))", "__note__": "see np.int64(3)"})
    made = mx.sym.reshape(x, shape="(-1, np.int64(3))", name="y")
    loaded = mx.sym.load_json(made.tojson().replace("(-1, 3)", "(-1, np.int32(3))"))
    made._set_attr(__steps__="[np.float32(0.5), np.float64(-1e-05), np.sum(x)]")
    assert made.attr("__steps__") == "[0.5, -1e-05, np.sum(x)]"
    for symbol in (made, loaded):
        variable, node = json.loads(symbol.tojson())["nodes"]
        assert variable["attrs"] == {"__shape__": "(2, 6)", "__note__": "see np.int64(3)"}
        assert node["attrs"]["shape"] == "(-1, 3)"


def test_a_file_has_only_the_escapes_that_mxnet_reads(tmp_path):
    name = 'a\x01\b\x1f\n"\\u0001'
    mx.sym.var(name).save(tmp_path / "net.json")
    assert b'"a\x01\b\x1f\\n\\"\\\\u0001"' in (tmp_path / "net.json").read_bytes()
    assert mx.sym.load(tmp_path / "net.json").name == name
    assert json.loads(mx.sym.var(name).tojson())["nodes"][0]["name"] == name
