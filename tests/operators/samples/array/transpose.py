import numpy as np

from samples.helpers.moving import BOX, moves


def blocks_to_channels(x):
    return np.concatenate([x[:, :, row::2, column::2] for row in range(2) for column in range(2)], axis=1)


def channels_to_blocks(x):
    order = blocks_to_channels(np.arange(x.size).reshape(1, 2, 4, 6)).ravel()
    return x.ravel()[order.argsort()].reshape(1, 2, 4, 6)


SAMPLES = [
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
