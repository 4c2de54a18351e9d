"""Operators that move elements about: reshaping, slicing, joining, repeating and padding."""

import numpy as np

from .sample import EVERY_DTYPE, FLOATS, Fixed, Sample

BOX = (2, 3, 4)
IMAGES = (2, 2, 4, 5)


def moves(operator, inputs, reference, **params):
    return Sample(operator, inputs, reference, params, dtypes=EVERY_DTYPE)


def reshapes(operator, result, inputs=(BOX,), **params):
    return moves(operator, list(inputs), lambda x, *others: x.reshape(result), **params)


def assigned(x, where, value):
    x = x.copy()
    x[where] = value
    return x


def patches(x):
    """im2col with kernel (2, 3), stride (2, 1), dilation (1, 2) and padding (1, 1)."""
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 5), (2, 3))[:, :, ::2, :, :, ::2]
    return windows.transpose(0, 1, 4, 5, 2, 3).reshape(2, 12, 9)


def folded_patches(columns):
    size = np.prod(IMAGES)
    sources = patches(np.arange(1, size + 1).reshape(IMAGES))
    return np.bincount(sources.ravel(), columns.ravel(), size + 1)[1:].reshape(IMAGES)


def blocks_to_channels(x):
    return np.concatenate([x[:, :, row::2, column::2] for row in range(2) for column in range(2)], axis=1)


def channels_to_blocks(x):
    order = blocks_to_channels(np.arange(x.size).reshape(1, 2, 4, 6)).ravel()
    return x.ravel()[order.argsort()].reshape(1, 2, 4, 6)


PATCHES = {"kernel": (2, 3), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 1)}
RANGES = {"begin": (None, -1, 1), "end": (None, None, 9), "step": (1, -2, None)}
WIDTHS = [(0, 0), (0, 0), (3, 0), (1, 2)]
OVERLAPPING = {"whole": (5,), "extent": (2, 3), "stride": (2, -1), "offset": 2}

RESHAPING = [
    reshapes("Reshape", (4, 3, 2), shape=(4, 0, -1)),
    reshapes("Reshape", (6, 4), shape=(-3, -2)),
    reshapes("Reshape", (2, 1, 3, 4), shape=(-4, -1, 1, -2)),
    reshapes("Reshape", (6, 4), shape=(-1, 0), reverse=True),
    reshapes("Reshape", (2, 12), target_shape=(7, 0), keep_highest=True),
    reshapes("Flatten", (2, 12)),
    reshapes("Flatten", (3, 1), [(3,)]),
    reshapes("reshape_like", (6, 4), [BOX, (6, 4)]),
    reshapes("reshape_like", (2, 6, 2), [BOX, Fixed(np.zeros((5, 6, 2)), "int32")], lhs_begin=-2, rhs_begin=1),
    reshapes("_identity_with_attr_like_rhs", BOX, [BOX, BOX]),
    reshapes("expand_dims", (2, 3, 4, 1), axis=-1),
    reshapes("squeeze", (3,), [(1, 3, 1)]),
    reshapes("squeeze", (1, 3), [(1, 3, 1)], axis=-1),
    reshapes("squeeze", (1,), [(1, 1)]),
]

LAYOUT = [
    moves("_window", [(5,)], lambda x: x[[[2, 1, 0], [4, 3, 2]],], **OVERLAPPING),
    Sample("_embed", [(2, 3)], lambda x: np.bincount([2, 1, 0, 4, 3, 2], x.ravel()), OVERLAPPING),
    moves("transpose", [BOX], np.transpose),
    moves("transpose", [BOX], lambda x: x.transpose(1, 2, 0), axes=(1, 2, 0)),
    moves("transpose", [(3, 1)], np.transpose),
    moves("SwapAxis", [BOX], lambda x: x.swapaxes(2, 1), dim1=-1, dim2=1),
    moves("reverse", [BOX], lambda x: x[::-1, :, ::-1], axis=(0, 2)),
    moves("diag", [(3,)], lambda x: np.diag(x, -2), k=-2),
    moves("diag", [BOX], lambda x: x.diagonal(1, 2, 1), k=1, axis1=2, axis2=1),
    moves("space_to_depth", [(1, 2, 4, 6)], blocks_to_channels, block_size=2),
    moves("depth_to_space", [(1, 8, 2, 3)], channels_to_blocks, block_size=2),
]

SLICING = [
    moves("slice", [BOX], lambda x: x[:, ::-2, 1:], **RANGES),
    moves("slice", [BOX], lambda x: x[1:], begin=(1,), end=(2,)),
    moves("slice_axis", [BOX], lambda x: x[:, -2:], axis=-2, begin=-2, end=None),
    moves("slice_like", [BOX, (1, 3, 2)], lambda x, like: x[:1, :, :2]),
    moves("slice_like", [BOX, (9, 2)], lambda x, like: x[:, :2], axes=(-2,)),
    moves("_slice_assign", [BOX, (2, 2, 3)], lambda x, y: assigned(x, np.s_[:, ::-2, 1:], y), **RANGES),
    moves("_slice_assign", [(5,), (5,)], lambda x, y: y[::-1], begin=(None,), end=(None,), step=(-1,)),
    moves("_slice_assign_scalar", [BOX], lambda x: assigned(x, np.s_[:, ::-2, 1:], 7), scalar=7, **RANGES),
    moves("Crop", [IMAGES], lambda x: x[:, :, 1:3, 2:], offset=(1, 2), h_w=(2, 3), num_args=1),
    moves("Crop", [IMAGES, (1, 1, 2, 2)], lambda x, like: x[:, :, 1:3, 1:3], center_crop=True, num_args=2),
]

JOINING = [
    moves("Concat", [BOX, (2, 1, 4), BOX], lambda *parts: np.concatenate(parts, 1)),
    moves("Concat", [(2, 1 + i % 2) for i in range(9)], lambda *parts: np.concatenate(parts, 1), dim=-1),
    moves("_rnn_param_concat", [(3,), (2,)], lambda *parts: np.concatenate(parts), dim=0),
    moves("stack", [(2, 3), (2, 3)], lambda *parts: np.stack(parts)),
    moves("stack", [(2,)] * 9, lambda *parts: np.stack(parts, -1), axis=-1),
    moves("SliceChannel", [BOX], lambda x: np.split(x, 2, -1), num_outputs=2, axis=-1),
    moves("SliceChannel", [BOX], lambda x: list(x.swapaxes(0, 1)), num_outputs=3, squeeze_axis=True),
    moves("_split_v2", [BOX], lambda x: np.split(x, [1, 3], 2), indices=(0, 1, 3), axis=2),
    moves("_split_v2", [BOX], lambda x: np.split(x, 2), indices=(), sections=2, axis=0),
]

REPEATING = [
    moves("broadcast_to", [(2, 1)], lambda x: x.repeat(3, 1), shape=(0, 3)),
    moves("broadcast_axis", [(1, 2, 1)], lambda x: np.broadcast_to(x, (2, 2, 3)), axis=(0, 2), size=(2, 3)),
    moves("broadcast_like", [(2, 1), (2, 3)], lambda x, like: x.repeat(3, 1)),
    moves("broadcast_like", [(2, 1), BOX], lambda x, like: x.repeat(4, 1), lhs_axes=(1,), rhs_axes=(-1,)),
    moves("tile", [(2, 3)], lambda x: np.tile(x, (2, 1, 3)), reps=(2, 1, 3)),
    moves("tile", [BOX], lambda x: np.tile(x, 2), reps=(2,)),
    moves("repeat", [(2, 3)], lambda x: x.repeat(2), repeats=2),
    moves("repeat", [BOX], lambda x: x.repeat(3, 1), repeats=3, axis=-2),
    Sample("khatri_rao", [(2, 3), (3, 3), (2, 3)], lambda *m: np.einsum("in,jn,kn->ijkn", *m).reshape(12, 3)),
]

PADDING = [
    *(
        moves("Pad", [IMAGES], lambda x, mode=mode: np.pad(x, WIDTHS, mode), mode=mode, pad_width=sum(WIDTHS, ()))
        for mode in ("constant", "edge", "reflect")
    ),
    moves(
        "Pad", [(2,)], lambda x: np.pad(x, 1, constant_values=3), mode="constant", pad_width=(1, 1), constant_value=3
    ),
    moves("im2col", [IMAGES], patches, **PATCHES),
    Sample("col2im", [(2, 12, 9)], folded_patches, {"output_size": (4, 5), **PATCHES}),
]

CONVERTING = [
    Sample(
        "_image_to_tensor",
        [BOX],
        lambda x: x.transpose(2, 0, 1) / 255,
        dtypes=("uint8", "float32"),
        output_dtype="float32",
    ),
    Sample(
        "_image_normalize",
        [(2, 3, 4, 5)],
        lambda x: (x - 0.5) / np.array([2, 4, 5])[:, None, None],
        {"mean": 0.5, "std": (2, 4, 5)},
    ),
    Sample("amp_cast", [(3,)], lambda x: x, {"dtype": "float64"}, dtypes=FLOATS, output_dtype="float64"),
    Sample("amp_cast", [(3,)], lambda x: x, {"dtype": "float16"}, dtypes=("int32",)),
    Sample("amp_multicast", [(3,), Fixed([1, 2], "float16")], lambda *arrays: list(arrays), {"num_outputs": 2}),
    Sample(
        "amp_multicast",
        [(3,), Fixed([1, 2], "float16"), Fixed([3], "int8")],
        lambda *arrays: list(arrays),
        {"num_outputs": 3, "cast_narrow": True},
        output_dtype=["float16", "float16", "int8"],
        order=0,
    ),
]

SAMPLES = RESHAPING + LAYOUT + SLICING + JOINING + REPEATING + PADDING + CONVERTING
