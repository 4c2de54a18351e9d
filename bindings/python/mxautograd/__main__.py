"""The command line: `python -m mxautograd inspect PREFIX` and `python -m mxautograd convert MODEL PREFIX`."""

import argparse
import collections
import glob
import importlib.util
import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import model, ndarray, symbol
from ._signature import operator_names
from ._text import printable
from .error import MXNetError
from .ndarray import NDArray

LACKS_OPERATORS = 1


def _input_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    if not name or not re.fullmatch(r"\d+([,x]\d+)*", sizes):
        raise argparse.ArgumentTypeError(f"expected something like data=1,3,224,224, got {text!r}")
    return name, tuple(map(int, re.split("[,x]", sizes)))


def _latest_epoch(prefix: str) -> int | None:
    found = (re.fullmatch(r"-(\d{4,})\.params", path[len(prefix) :]) for path in glob.glob(glob.escape(prefix) + "-*"))
    return max((int(match[1]) for match in found if match), default=None)


def _count_operators(path: Path) -> collections.Counter[str]:
    """Reads the JSON itself, because the library refuses a graph with an operator that it lacks."""
    try:
        return collections.Counter(
            str(node["op"]) for node in json.loads(path.read_bytes())["nodes"] if node["op"] != "null"
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"{path}: expected the JSON of a Symbol, got something else ({error})") from None


def _section(title: str, rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    yield title
    width = max((len(name) for name, _ in rows), default=0)
    for name, text in rows:
        yield printable(f"  {name:{width}}  {text}")


def _shape_text(shape: Sequence[int] | None) -> str:
    return "x".join(str(size or "?") for size in shape or ()) or "unknown"


def _array_section(title: str, arrays: dict[str, NDArray]) -> Iterator[str]:
    rows = [(name, f"{_shape_text(x.shape) if x.shape else 'one'} {x.dtype.__name__}") for name, x in arrays.items()]
    return _section(title, rows)


def _interface(path: Path, arrays: dict[str, NDArray], given: dict[str, tuple[int, ...]]) -> Iterator[str]:
    graph = symbol.load(path)
    names = graph.list_inputs()
    known = {name: array.shape for name, array in arrays.items() if name in names}
    inputs, outputs, _ = graph.infer_shape_partial(**known | given)
    for title, listed, shapes in (
        ("Inputs", graph.list_arguments(), inputs),
        ("Outputs", graph.list_outputs(), outputs),
    ):
        pairs = zip(listed, shapes or (), strict=True)
        yield from _section(title, [(name, _shape_text(shape)) for name, shape in pairs if name not in arrays])


def inspect(prefix: str, epoch: int | None, shapes: dict[str, tuple[int, ...]]) -> int:
    """Prints what a checkpoint holds, and returns the exit status."""
    path = Path(f"{prefix}-symbol.json")
    operators = _count_operators(path)
    lacking = sorted(operators.keys() - operator_names())
    epoch = _latest_epoch(prefix) if epoch is None else epoch
    arguments, states = ({}, {}) if epoch is None else model.load_params(prefix, epoch)
    arrays = arguments | states
    lines = [] if lacking else list(_interface(path, arrays, shapes))
    total = sum(array.size for array in arrays.values())
    title = "Parameters: no file" if epoch is None else f"Parameters of epoch {epoch}: {total:,} numbers"
    lines += _array_section(title, arrays)
    lines += _section(
        "Operators", [(name, str(count)) for name, count in operators.most_common() if name not in lacking]
    )
    lines += _section(
        f"Missing operators: {len(lacking) or 'none'}", [(name, str(operators[name])) for name in lacking]
    )
    print("\n".join(lines))
    return LACKS_OPERATORS if lacking else 0


def inspect_file(path: Path) -> int:
    """Lists a file of arrays. For an ONNX model, the loader's error says what to run."""
    loaded = ndarray.load(path)
    arrays = loaded if isinstance(loaded, dict) else {str(position): x for position, x in enumerate(loaded)}
    print("\n".join(_array_section(f"Arrays: {sum(x.size for x in arrays.values()):,} numbers", arrays)))
    return 0


def _run_inspect(arguments: argparse.Namespace) -> int:
    prefix = arguments.prefix.removesuffix("-symbol.json")
    if Path(prefix).is_file() and not Path(f"{prefix}-symbol.json").exists():
        return inspect_file(Path(prefix))
    return inspect(prefix, arguments.epoch, dict(arguments.shape))


def _run_convert(arguments: argparse.Namespace) -> int:
    if not importlib.util.find_spec("onnx"):
        raise ValueError("converting needs the onnx package: pip install 'mxautograd[onnx]'")
    from ._onnx import convert

    report = convert(arguments.model, arguments.prefix, dict(arguments.shape), arguments.train, arguments.freeze)
    print("\n".join(map(printable, report)))
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m mxautograd")
    commands = parser.add_subparsers(required=True, dest="command")
    inspecting = commands.add_parser(
        "inspect", help="list a checkpoint's inputs, outputs, parameters and operators; exit with 1 if any is missing"
    )
    inspecting.add_argument("prefix", help="of PREFIX-symbol.json and PREFIX-0000.params; or one file of arrays")
    inspecting.add_argument("--epoch", type=int, help="the default is the latest")
    inspecting.set_defaults(run=_run_inspect)
    converting = commands.add_parser("convert", help="make a checkpoint of an ONNX model")
    converting.add_argument("model", type=Path, help="an .onnx file")
    converting.add_argument("prefix", help="of PREFIX-symbol.json and PREFIX-0000.params, which are written")
    for option, kind in (("--train", "weights"), ("--freeze", "constants")):
        text = f"make {kind} of the initializers whose names match, such as 'embeddings.*'"
        converting.add_argument(option, action="append", default=[], metavar="PATTERN", help=text)
    converting.set_defaults(run=_run_convert)
    for command in (inspecting, converting):
        command.add_argument("--shape", type=_input_shape, action="append", default=[], metavar="NAME=1,3,224,224")
    arguments = parser.parse_args()
    try:
        return int(arguments.run(arguments))
    except (OSError, ValueError, MXNetError) as error:
        commands.choices[arguments.command].error(str(error))


if __name__ == "__main__":
    sys.exit(main())
