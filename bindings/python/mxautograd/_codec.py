"""Lends the library Pillow's JPEG and PNG decoders. Pillow is imported when the first picture is decoded."""

import atexit
import functools
import io
import threading
from typing import Any

import numpy as np

from ._native import NULL, CData, ffi, lib
from .error import check

_PNG_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_JPEG_MODES = {1: "L", 3: "RGB", 4: "CMYK"}


@functools.cache
def _pillow() -> Any:
    try:
        import PIL.PngImagePlugin
    except ImportError:
        raise ImportError("pictures need Pillow: run `pip install pillow`, or install mxautograd[images]") from None
    return PIL


def _png(content: Any, mode: str) -> Any:
    # Image.open() would add a limit of its own to the library's, which has already been checked.
    picture = _pillow().PngImagePlugin.PngImageFile(io.BytesIO(content))
    if picture.mode.startswith("I"):  # 16-bit grey, which convert() would clip to 255 instead of scaling
        picture = _pillow().Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if mode != "RGBA":
        picture.info.pop("transparency", None)  # or convert() warns that it is lost
    return picture if picture.mode == mode else picture.convert(mode)


def _jpeg(content: Any, mode: str, size: tuple[int, int]) -> Any:
    # The library has read the header. Image.open() would take longer over that than decoding a small picture does.
    return _pillow().Image.frombytes(mode, size, content, "jpeg", mode, "")


def on_image(
    kind: int, start: CData, size: int, width: int, height: int, channels: int, pixels: CData, message: CData, _: CData
) -> int:
    try:
        content = ffi.buffer(start, size)
        if kind == lib.MXAG_IMAGE_PNG:
            picture = _png(content, _PNG_MODES[channels])
        else:
            picture = _jpeg(content, _JPEG_MODES[channels], (width, height))
        ffi.buffer(pixels, width * height * channels)[:] = picture.tobytes()
    except Exception as error:
        text = (str(error) or type(error).__name__).encode()[: lib.MXAG_IMAGE_MESSAGE_BYTES - 1] + b"\0"
        ffi.memmove(message, text, len(text))
        return -1
    return 0


# Only Ctrl-C and its like get past the function, and the library then reports a KeyboardInterrupt.
ffi.def_extern(error=lib.MXAG_IMAGE_INTERRUPTED, onerror=lambda *_: None)(on_image)
check(lib.MXAGSetImageDecoder(lib.on_image, NULL))


@atexit.register
def _take_back() -> None:
    """A daemon thread may still be reading batches at exit, and no thread may call Python once that has shut down."""
    report = threading.excepthook
    # That thread's next batch fails. Printing its traceback while Python shuts down could abort the process.
    threading.excepthook = lambda error: None if "there is no codec" in str(error.exc_value) else report(error)
    lib.MXAGSetImageDecoder(NULL, NULL)
