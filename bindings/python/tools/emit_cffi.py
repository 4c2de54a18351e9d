"""Writes the C source of the cffi module, from the declarations in the public header.

Usage: emit_cffi.py HEADER OUTPUT
"""

import re
import sys
from pathlib import Path

import cffi
from cffi import recompiler

CALLBACKS = """
extern "Python" void on_warning(const char *, void *);
extern "Python" int on_image(int, const uint8_t *, size_t, int, int, int, uint8_t *, char *, void *);
extern "Python" int on_backward(int, NDArrayHandle *, int, NDArrayHandle *, int, NDArrayHandle *, void *);
extern "Python" int on_jvp(int, NDArrayHandle *, int, NDArrayHandle *, int, NDArrayHandle *, void *);
extern "Python" int on_forward(int, NDArrayHandle *, int *, NDArrayHandle **, void *);
"""


def declarations(header: str) -> str:
    """The header without the preprocessor lines and C++ guards, which cffi does not read."""
    header = re.sub(r"#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    return re.sub(r"^#.*", "", header, flags=re.MULTILINE)


def main(header: Path, output: Path) -> None:
    ffi = cffi.FFI()
    ffi.cdef(declarations(header.read_text(encoding="utf-8")) + CALLBACKS)
    recompiler.make_c_source(ffi, "mxautograd._cffi", '#include "mxautograd.h"', str(output))
    output.touch()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
