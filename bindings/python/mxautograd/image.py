"""Pictures as uint8 arrays of shape (height, width, channels). Decoding needs Pillow: `pip install pillow`."""

import os
from collections.abc import Sequence

import numpy as np

from ._native import PathLike
from .ndarray import NDArray, array
from .ndarray._wrappers import wrapper

__all__ = ["copyMakeBorder", "imdecode", "imread", "imresize"]


def imread(filename: PathLike, flag: int = 1, to_rgb: bool = True) -> NDArray:
    """The picture in a JPEG or PNG file: grey if `flag` is 0, and otherwise RGB, or BGR without `to_rgb`."""
    picture: NDArray = wrapper("_cvimread")(filename=os.fsdecode(filename), flag=int(flag), to_rgb=to_rgb)
    return picture


def imdecode(buf: bytes | bytearray | memoryview | NDArray, flag: int = 1, to_rgb: bool = True) -> NDArray:
    """`imread`, from the bytes of a file."""
    content = buf if isinstance(buf, NDArray) else array(np.frombuffer(buf, np.uint8), dtype=np.uint8)
    picture: NDArray = wrapper("_cvimdecode")(content, flag=int(flag), to_rgb=to_rgb)
    return picture


def imresize(src: NDArray, w: int, h: int, interp: int = 1) -> NDArray:
    """Resizes as OpenCV does. `interp` is 0 for nearest, 1 for bilinear, 2 for cubic, 3 for area or 4 for Lanczos."""
    picture: NDArray = wrapper("_cvimresize")(src, w=w, h=h, interp=interp)
    return picture


def copyMakeBorder(
    src: NDArray, top: int, bot: int, left: int, right: int, type: int = 0, values: float | Sequence[float] = ()
) -> NDArray:
    """Adds a border. `type` 0 fills it with `values`, 1 repeats the edge, 2 and 4 mirror, and 3 wraps round."""
    picture: NDArray = wrapper("_cvcopyMakeBorder")(src, top, bot, left, right, type=type, values=values)
    return picture
