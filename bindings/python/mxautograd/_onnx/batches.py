"""Frees the size of the batch, where nothing but reshapes and broadcasts depends on it.

Sizes are folded into constants, so a translation fits one batch size. The model is therefore translated for several. If
the graphs differ only in sizes that the library can work out when it runs them, one graph serves them all.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .model import Model, Translated, declared_sizes
from .values import ConversionError, Shape, Value, apply, in_order

TRIED_SIZES = (1, 3, 8, 1021)


def _batched_inputs(model: Model) -> list[str]:
    """The inputs whose first size is open, and has the same name as that of the first such input."""
    firsts = {name: sizes[0] for name, info in model.inputs.items() if (sizes := declared_sizes(info))}
    batch = next((size for size in firsts.values() if isinstance(size, str)), None)
    return [name for name, size in firsts.items() if size == batch]


def _is_same_array(a: Value, b: Value) -> bool:
    return a.stored is b.stored or (a.stored is not None and np.array_equal(a.array(), b.array(), equal_nan=True))


def _counterparts(translations: Sequence[Translated]) -> list[tuple[Value, ...]] | None:
    """Each value of the first translation with the same one of the others. None if more than attributes differ."""
    orders = [in_order([*translation.inputs, *translation.outputs.values()]) for translation in translations]
    places = {value: place for order in orders for place, value in enumerate(order)}
    outlines = [
        (
            [(x.op, x.ndim, x.dtype, [places[y] for y in x.inputs]) for x in order],
            [places[x] for x in t.outputs.values()],
        )
        for order, t in zip(orders, translations, strict=True)
    ]
    if any(outline != outlines[0] for outline in outlines):
        return None
    rows = list(zip(*orders, strict=True))
    return rows if all(_is_same_array(row[0], x) for row in rows for x in row[1:]) else None


def _for_any_batch(row: Sequence[Value], batches: Sequence[Value]) -> Value | None:
    """One spelling for counterparts whose attributes differ, if there is one. `batches` has a batched input of each."""
    first = row[0]
    shape = tuple(sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*(x.shape for x in row), strict=True))
    if shape.count(-1) != 1:
        return None
    if first.op == "_numpy_reshape":
        return replace(first, attrs={"newshape": shape})
    free = shape.index(-1)
    if first.op != "_numpy_broadcast_to" or any(x.shape[free] != y.shape[0] for x, y in zip(row, batches, strict=True)):
        return None
    source = first.inputs[0]
    if axes := tuple(axis for axis, size in enumerate(shape) if size not in (-1, source.shape[axis])):
        source = apply("broadcast_axis", source, axis=axes, size=tuple(shape[axis] for axis in axes))
    return apply("broadcast_like", source, batches[0], lhs_axes=(free,), rhs_axes=(0,))


def translate_for_any_batch(model: Model, shapes: dict[str, Shape]) -> tuple[Translated, dict[str, Shape]]:
    """The translation, and the shapes that its inputs may have, with -1 for a size that is free."""
    translation, batched = model.translate(shapes), _batched_inputs(model)
    given_sizes = {shapes[name][0] for name in batched}
    if len(given_sizes) != 1 or 0 in given_sizes:
        return translation, shapes

    def with_batch(size: int) -> dict[str, Shape]:
        return shapes | {name: (size, *shapes[name][1:]) for name in batched}

    tried, rows = [translation], None
    for size in (size for size in TRIED_SIZES if size not in given_sizes):
        try:
            tried.append(model.translate(with_batch(size)))
        except ConversionError:
            return translation, shapes
        # Stopping here spares the large batch a model whose constants grow with it.
        if (rows := _counterparts(tried)) is None:
            return translation, shapes
    batches = [next(x for x in each.inputs if x.name == batched[0]) for each in tried]
    spellings = {
        row[0]: _for_any_batch(row, batches) for row in rows or () if any(x.attrs != row[0].attrs for x in row)
    }
    if None in spellings.values():
        return translation, shapes
    for value, spelling in spellings.items():
        assert spelling is not None
        value.op, value.inputs, value.attrs = spelling.op, spelling.inputs, spelling.attrs
    return translation, with_batch(-1)
