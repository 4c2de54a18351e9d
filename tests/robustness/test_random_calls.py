"""Seeded sequences of calls, on whatever handles earlier calls gave, freed or not. SEQUENCES in the environment makes
more."""

import os
import random
import re

import pytest
from header import functions
from resources import run_in_child
from valid_calls import KINDS, Call, World, must, new_array, new_sparse, operator, valid_arguments

from array_checks import status
from mxautograd._native import NULL, ffi, lib

SEQUENCES = int(os.environ.get("SEQUENCES", "30"))
STEPS, RECENT = 400, 5
# Calls are left out if they keep callbacks or foreign memory, are slow, or have no handles to mix up. Those in MODES
# have no handles either, and take part because they change what other calls do.
LEFT_OUT = (
    r"Custom|Monitor|OpHook|Updater|Checkpoint|Vmap|Jvp|Jacobian|Hessian|GradCheck|"
    r"DLPack|SharedMem|RecordIO|DataIter|Profile|File|MXNDArray(Save|Load)$"
)
MODES = r"MXAutogradSetIs\w+|MXSetIsNumpyShape|MXAGCaptureCancel"
# Drawn far more often, so that graphs grow.
FAVOURITES = r"MXAG(Unary|Binary|Call)|\w+(Invoke|InvokeCachedOp|MarkVariables|IsRecording|Backward(Ex)?)"
FLAGS = r"is_\w+|\w+_graph|state|option|index|idx|slice_\w+|reverse|partial_shaping|allow_up_sizing"
OPERATORS = {
    "MXAGBinary": ["broadcast_add", "broadcast_mul", "dot", "_assign"],
    "MXAGScalar": ["_mul_scalar", "_power_scalar"],
    "MXAGIntegerScalar": ["_numpy_multiply_scalar", "_numpy_rpower_scalar"],
    "": ["square", "tanh", "transpose", "sum", "softmax", "Dropout", "BlockGrad", "Flatten", "_copy"],
}
# For each list of handles that a call returns, the parameter that holds its length.
LENGTHS = {
    "outputs": "num_outputs",
    "grad_handles": "num_variables",
    "stand_ins": "num_inputs",
    "closed_over": "num_inputs",
    "inputs": "input_size",
    "out": "out_size",
    "out_arr": "out_size",
    "out_sym_array": "out_size",
    "in_args": "num_in_args",
    "arg_grads": "num_in_args",
    "aux_states": "num_aux_states",
    "new_args_handle": "new_args_cnt",
    "new_aux_handle": "new_aux_cnt",
}


def kind_of(declared):
    return declared.rstrip(" *")


def bound_array_count(symbol):
    """How many arrays an Executor of the Symbol has: arguments, their gradients and auxiliary states."""
    counts, names = ffi.new("uint32_t[2]"), ffi.new("const char ***")
    must(lib.MXSymbolListArguments(symbol, counts, names) | lib.MXSymbolListAuxiliaryStates(symbol, counts + 1, names))
    return 2 * counts[0] + counts[1]


def takes_part(function):
    kinds = [kind_of(kind) for kind in [function.result, *function.parameters.values()]]
    handles_known = all(kind in KINDS or kind == "OpHandle" or not kind.endswith("Handle") for kind in kinds)
    chosen = any(kind in KINDS for kind in kinds) or re.fullmatch(MODES, function.name)
    return chosen and handles_known and not re.search(LEFT_OUT, function.name)


def templates():
    world, rows = World(), []
    for function in filter(takes_part, functions().values()):
        rows += [(function, valid_arguments(world, function))] * (10 if re.fullmatch(FAVOURITES, function.name) else 1)
        must(lib.MXAGCaptureCancel())
    return rows


class Sequence:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.handles = {kind: [NULL] for kind in KINDS}
        self.handles["NDArrayHandle"] += [new_array(k) for k in range(RECENT)] + [
            new_sparse(),
            new_sparse("row_sparse"),
        ]

    def handle(self, kind):
        known = self.handles[kind]
        return self.rng.choice(known[-RECENT:] if self.rng.random() < 0.8 else known)

    def vary(self, function, name, value):
        declared = function.parameters[name]
        if declared in KINDS and value != NULL:
            return self.handle(declared) if function.name != "MXAGCall" or name != "out" else NULL
        if kind_of(declared) in KINDS and isinstance(value, list):
            if "grad" in name and self.rng.random() < 0.5:
                return NULL
            return [self.handle(kind_of(declared)) for _ in range(max(len(value), 1))]
        if declared in ("OpHandle", "AtomicSymbolCreator"):
            return operator(self.rng.choice(OPERATORS.get(function.name, OPERATORS[""])))
        if name in ("reqs_array", "grad_req_type"):
            return [self.rng.randrange(4)]
        if name == "i":
            return self.rng.randrange(-1, 2)
        if name in ("flags", "num_variables"):
            return self.rng.randrange(32 if name == "flags" else 2)
        return self.rng.randrange(3) if re.fullmatch(FLAGS, name) and "*" not in declared else value

    def collect(self, function, arguments, call):
        if function.result in KINDS:
            self.handles[function.result].append(call.result)
        for name, declared in function.parameters.items():
            if kind_of(declared) not in KINDS or arguments[name] is not ...:
                continue
            found = [call.given[name][0]]
            if (function.name, name) == ("MXAGExecutorSimpleBind", "arrays"):
                found = ffi.unpack(found[0], bound_array_count(call.given["symbol"]))
            elif declared.endswith("**"):
                length = call.given[LENGTHS[name]]
                is_pointer = ffi.typeof(length).kind == "pointer"
                found = [found[0][k] for k in range(length[0] if is_pointer else int(length))]
            self.handles[kind_of(declared)] += found

    def run(self, rows):
        for _ in range(STEPS):
            function, valid = self.rng.choice(rows)
            arguments = {name: self.vary(function, name, value) for name, value in valid.items()}
            call = Call(function, arguments)
            if call.succeeded:
                self.collect(function, arguments, call)
            if lib.MXAGIsCapturing() and self.rng.random() < 0.1:
                must(lib.MXAGCaptureCancel())

    def close(self):
        while lib.MXAGIsCapturing():
            must(lib.MXAGCaptureCancel())
        must(lib.MXSetIsNumpyShape(0, ffi.new("int *")))
        lib.MXAGAutogradSetMode(lib.MXAG_RECORDING | lib.MXAG_TRAINING, 0)
        for kind, (_, free) in KINDS.items():
            for handle in self.handles[kind]:
                free(handle)


def use_after(seed, rows):
    sequence = Sequence(seed)
    sequence.run(rows)
    sequence.close()
    must(lib.MXStorageEmptyCache(lib.MXAG_CPU, 0))
    now = status()
    return now.live_handles, now.system_blocks


def run_sequences():
    """The first time may fill the library's tables. After that, a cycle in a graph would show as blocks left over."""
    rows = templates()
    Sequence(0).close()
    handles = status().live_handles
    for seed in range(SEQUENCES):
        os.write(2, f"seed {seed}\n".encode())
        first = use_after(seed, rows)
        assert first[0] == handles and use_after(seed, rows) == first


@pytest.mark.usefixtures("no_garbage")
def test_any_sequence_of_calls_survives_and_leaks_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_in_child(run_sequences)
