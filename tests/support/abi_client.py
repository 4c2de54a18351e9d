"""A client of the C ABI in bare ctypes, written as MXNet's frontends are. It shares nothing with the Python package."""

import contextlib
import ctypes
import math
from ctypes import POINTER, byref, c_bool, c_char_p, c_float, c_int, c_size_t, c_uint32, c_void_p

NULL_REQUEST, WRITE, IN_PLACE, ADD = range(4)


class CallError(Exception):
    pass


def array_of(kind, items):
    return (kind * len(items))(*items)


def handles(items):
    return None if items is None else array_of(c_void_p, items)


class Client:
    """Arrays are float32, and are passed around as handles."""

    def __init__(self, path):
        self.library = ctypes.CDLL(path)
        self.library.MXGetLastError.restype = c_char_p
        self.owned = []

    def call(self, name, *arguments):
        if getattr(self.library, name)(*arguments) != 0:
            raise CallError(self.library.MXGetLastError().decode())

    def get(self, name, *arguments, kind=c_int):
        """The value that a call returns through its last argument."""
        result = kind()
        self.call(name, *arguments, byref(result))
        return result.value

    def own(self, address):
        self.owned.append(c_void_p(address))
        return self.owned[-1]

    def close(self):
        while self.owned:
            self.call("MXNDArrayFree", self.owned.pop())

    def array(self, values, shape=None):
        shape = shape or [len(values)]
        x = self.own(self.get("MXNDArrayCreate", array_of(c_uint32, shape), len(shape), 1, 0, 0, kind=c_void_p))
        self.write(x, values)
        return x

    def write(self, x, values):
        self.call("MXNDArraySyncCopyFromCPU", x, array_of(c_float, values), c_size_t(len(values)))

    def shape(self, x):
        ndim, sizes = c_uint32(), POINTER(c_uint32)()
        self.call("MXNDArrayGetShape", x, byref(ndim), byref(sizes))
        return tuple(sizes[: ndim.value])

    def read(self, x):
        size = math.prod(self.shape(x))
        values = (c_float * size)()
        self.call("MXNDArraySyncCopyToCPU", x, values, c_size_t(size))
        return list(values)

    def variable(self, values, request=WRITE):
        """The array and its gradient buffer, which starts as ones."""
        x, buffer = self.array(values), self.array([1] * len(values))
        self.call("MXAutogradMarkVariables", 1, byref(x), byref(c_uint32(request)), byref(buffer))
        return x, buffer

    def invoke(self, name, *inputs, out=None, **parameters):
        op = c_void_p(self.get("NNGetOpHandle", name.encode(), kind=c_void_p))
        count, outputs = c_int(len(out or ())), ctypes.cast(handles(out), POINTER(c_void_p))
        keys, values = (
            array_of(c_char_p, [text.encode() for text in texts]) for texts in (parameters, parameters.values())
        )
        arrays = (len(inputs), handles(inputs), byref(count), byref(outputs))
        self.call("MXImperativeInvoke", op, *arrays, len(parameters), keys, values)
        results = out or [self.own(address) for address in outputs[: count.value]]
        return results[0] if len(results) == 1 else results

    def mode(self):
        return self.get("MXAutogradIsRecording", kind=c_bool), self.get("MXAutogradIsTraining", kind=c_bool)

    @contextlib.contextmanager
    def recording(self):
        previous = self.get("MXAutogradSetIsRecording", 1)
        try:
            yield
        finally:
            self.get("MXAutogradSetIsRecording", previous)

    def backward(self, heads, head_grads=None, variables=(), retain_graph=0, create_graph=0, is_train=1):
        """MXAutogradBackwardEx. Returns the gradients of `variables` and their storage types."""
        gradients, stypes, count = POINTER(c_void_p)(), POINTER(c_int)(), len(variables)
        arrays = (len(heads), handles(heads), handles(head_grads), count, handles(variables))
        self.call(
            "MXAutogradBackwardEx", *arrays, retain_graph, create_graph, is_train, byref(gradients), byref(stypes)
        )
        return [self.own(gradients[i]) for i in range(count)], [stypes[i] for i in range(count)]
