"""The converter behind `python -m mxautograd convert`. It needs the `onnx` package. docs/onnx.md describes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .batches import translate_for_any_batch
from .checkpoint import Checkpoint
from .model import Model, read_model
from .values import Array, ConversionError, Shape, Value, numpy_shapes


def _describe(role: str, name: str, shape: Shape, x: Value) -> str:
    return f"{role:7} {name}: {' x '.join('any' if size < 0 else str(size) for size in shape) or 'one'} {x.dtype}"


def _tally(role: str, arrays: Mapping[str, Array], remark: str) -> str:
    return f"{role:7} {len(arrays)} arrays of {sum(x.size for x in arrays.values()):,} numbers, {remark}"


def convert(
    path: Path, prefix: str, shapes: Mapping[str, Shape], train: Sequence[str] = (), freeze: Sequence[str] = ()
) -> list[str]:
    """Writes epoch 0 of a checkpoint, and returns the lines of a report."""
    try:
        with numpy_shapes():
            model = Model(read_model(path), train, freeze)
            translation, accepted = translate_for_any_batch(model, model.input_shapes(shapes))
            checkpoint = Checkpoint(translation, accepted)
    except ConversionError as error:
        raise ConversionError(f"{path}: {error}") from None
    return [
        *(_describe("Input", x.name, accepted[x.name], x) for x in translation.inputs),
        *(_describe("Output", name, x.shape, x) for name, x in translation.outputs.items()),
        _tally("Weights", checkpoint.weights, "which train"),
        _tally("States", checkpoint.states, "which take no gradient"),
        *(f"Wrote   {file}" for file in checkpoint.save(prefix)),
    ]
