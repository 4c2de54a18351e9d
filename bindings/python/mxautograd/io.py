"""Batches of examples, from arrays or files. Each `for` loop over an iterator is one pass:

for x, y in mx.io.ArrayIter(images, labels, batch_size=64, shuffle=True): ...
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._dtypes import DTYPES, dtype_name
from ._handles import Array, Shape, handles_of
from ._native import CData, PathLike, decode, encode, encode_all, encode_path, ffi, lib
from ._signature import value_text
from .error import MXNetError, MXNetTypeError, MXNetValueError, check
from .ndarray import NDArray, array

__all__ = [
    "ArrayIter",
    "Batch",
    "CSVIter",
    "DataIter",
    "ImageDetRecordIter",
    "ImageRecordIter",
    "LibSVMIter",
    "MNISTIter",
]


class Batch:
    """Unpacks into its arrays, as in `x, y = batch`. As in MXNet, `data` and `label` are lists of them."""

    def __init__(self, arrays: Sequence[Any], pad: int, index: np.ndarray[Any, Any]) -> None:
        self.data, self.label = list(arrays[:1]), list(arrays[1:])
        self.pad = pad  # how many examples at the end are only there to fill the batch
        self.index = index  # each example's row, or the id of its record

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data + self.label)

    def __getitem__(self, position: int) -> Any:
        return (self.data + self.label)[position]

    def __repr__(self) -> str:
        return f"Batch(shapes={[x.shape for x in self]}, pad={self.pad})"


def _c_value(name: str, value: Any) -> CData:
    if isinstance(value, str | bytes | os.PathLike):
        return ffi.new("char[]", encode_path(value))
    return ffi.new("char[]", encode(dtype_name(value) if name == "dtype" else value_text(value)))


class DataIter:
    """One of the library's iterators. It has a `len` if the number of batches is known without reading them."""

    def __init__(self, create: Any, arguments: Sequence[Any], parameters: Mapping[str, Any]) -> None:
        given = {name: _c_value(name, value) for name, value in parameters.items() if value is not None}
        handle = ffi.new("DataIterHandle *")
        status = create(*arguments, len(given), encode_all(given), list(given.values()), handle)
        self._handle = ffi.gc(handle[0], lib.MXDataIterFree)
        check(status)
        self._classes: list[type[Array]] = [NDArray, NDArray]
        self._passes = 0

    def reset(self) -> None:
        """Ends the current pass. Each `for` loop does so by itself."""
        check(lib.MXDataIterBeforeFirst(self._handle))
        self._passes += 1

    def __iter__(self) -> Iterator[Batch]:
        self.reset()
        this_pass, has_batch = self._passes, ffi.new("int *")
        while self._passes == this_pass:
            check(lib.MXDataIterNext(self._handle, has_batch))
            if not has_batch[0]:
                return
            yield self._batch()
        raise MXNetError("another pass over this iterator has started; loops that run together need an iterator each")

    def _batch(self) -> Batch:
        numbers, handles = ffi.new("int[2]"), ffi.new("NDArrayHandle **")
        check(lib.MXAGDataIterGetArrays(self._handle, numbers, handles))
        arrays = [kind._wrap(x) for kind, x in zip(self._classes, ffi.unpack(handles[0], numbers[0]), strict=True)]
        check(lib.MXDataIterGetPadNum(self._handle, numbers + 1))
        indices, count = ffi.new("uint64_t **"), ffi.new("uint64_t *")
        check(lib.MXDataIterGetIndex(self._handle, indices, count))
        return Batch(arrays, numbers[1], np.frombuffer(ffi.buffer(indices[0], 8 * count[0]), np.int64).copy())

    def __len__(self) -> int:
        length = ffi.new("int64_t *")
        check(lib.MXAGDataIterGetLength(self._handle, length))
        if length[0] < 0:
            raise MXNetTypeError(f"this {type(self).__name__} has no len(): only a pass shows how many batches it has")
        return int(length[0])

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> str:
        raise MXNetTypeError(f"a {type(self).__name__} cannot be copied or pickled; make another one")


def _as_array(source: Array | ArrayLike) -> Array:
    if isinstance(source, Array):
        return source
    values = np.asarray(source)
    if values.dtype.kind not in "biuf":
        raise MXNetTypeError(f"arrays: expected arrays of numbers, got {type(source).__name__} of {values.dtype}")
    if values.dtype.kind == "f":
        return array(values)
    if values.dtype == np.uint64 and values.max(initial=0) > np.uint64(2**63 - 1):
        raise MXNetValueError(f"arrays: expected integers that int64 can hold, got {values.max()}")
    return array(values, dtype=values.dtype.type if values.dtype.type in DTYPES else np.int64)


class ArrayIter(DataIter):
    """Batches of the rows of dense or csr arrays. NumPy's are copied once, and their floats become float32.

    With `shuffle`, each pass has a new order, which follows from `seed` or else from `mx.random.seed`. A last batch
    that is not full is kept, discarded, padded with zeros, or filled from the next pass. `num_parts` cuts the rows into
    runs, one for each worker.
    """

    def __init__(
        self,
        *arrays: Array | ArrayLike,
        batch_size: int,
        shuffle: bool = False,
        seed: int | None = None,
        last_batch: Literal["keep", "discard", "pad", "roll_over"] = "keep",
        num_parts: int = 1,
        part_index: int = 0,
    ) -> None:
        sources = [_as_array(source) for source in arrays]
        parameters = {"batch_size": batch_size, "shuffle": shuffle, "seed": seed, "last_batch": last_batch}
        parameters |= {"num_parts": num_parts, "part_index": part_index}
        super().__init__(lib.MXAGDataIterCreateFromArrays, (len(sources), handles_of(sources, "arrays")), parameters)
        self._classes = [type(source) for source in sources]


def _creator(name: str) -> CData:
    count, creators = ffi.new("uint32_t *"), ffi.new("void ***")
    check(lib.MXListDataIters(count, creators))
    texts, lists, unused_count = ffi.new("const char *[2]"), ffi.new("const char **[3]"), ffi.new("uint32_t *")
    for creator in ffi.unpack(creators[0], count[0]):
        check(lib.MXDataIterGetIterInfo(creator, texts, texts + 1, unused_count, lists, lists + 1, lists + 2))
        if decode(texts[0]) == name:
            return creator
    raise LookupError(name)


class _FileIter(DataIter):
    """docs/data.md lists the parameters, which are MXNet's."""

    def __init__(self, kind: str, **parameters: Any) -> None:
        super().__init__(lib.MXDataIterCreateIter, (_creator(kind),), parameters)


class CSVIter(_FileIter):
    """Rows of numbers with commas between them and no header row. `label_csv` names a second file, of labels."""

    def __init__(self, data_csv: PathLike, data_shape: Shape, *, batch_size: int, **parameters: Any) -> None:
        super().__init__("CSVIter", data_csv=data_csv, data_shape=data_shape, batch_size=batch_size, **parameters)


class LibSVMIter(_FileIter):
    """Lines of a label and column:value entries, with columns counted from 0, as csr arrays."""

    def __init__(self, data_libsvm: PathLike, data_shape: Shape, *, batch_size: int, **parameters: Any) -> None:
        super().__init__(
            "LibSVMIter", data_libsvm=data_libsvm, data_shape=data_shape, batch_size=batch_size, **parameters
        )


class MNISTIter(_FileIter):
    """MNIST's unpacked IDX files, or others like them. Pixels are divided by 256."""

    def __init__(self, image: PathLike, label: PathLike, **parameters: Any) -> None:
        super().__init__("MNISTIter", image=image, label=label, **parameters)


class ImageRecordIter(_FileIter):
    """The labelled pictures of a RecordIO file, augmented and normalised, in shape (channels, height, width)."""

    def __init__(self, path_imgrec: PathLike, data_shape: Shape, *, batch_size: int, **parameters: Any) -> None:
        super().__init__(
            "ImageRecordIter", path_imgrec=path_imgrec, data_shape=data_shape, batch_size=batch_size, **parameters
        )


class ImageDetRecordIter(_FileIter):
    """`ImageRecordIter` for detection: the boxes in the labels move with the picture."""

    def __init__(self, path_imgrec: PathLike, data_shape: Shape, *, batch_size: int, **parameters: Any) -> None:
        super().__init__(
            "ImageDetRecordIter", path_imgrec=path_imgrec, data_shape=data_shape, batch_size=batch_size, **parameters
        )
