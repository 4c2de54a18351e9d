"""A valid call of each function in the header, for test_call_misuse.py to spoil.

An argument comes from the function's row in `special_arguments`, or else from its name, or else from its type. A
pointer that none of these gives is a place for results. A new function needs a row only if the defaults do not suit it.
"""

import functools
import os
import re
import struct

from mxautograd._native import NULL, address_of, decode, encode_all, ffi, lib

SIDE = 2
RESULT_BYTES = 256

# Parameters, and entries of lists (`[0]`), for which NULL has a meaning: patterns for "function.parameter".
MAY_BE_NULL = [
    r"MXAG(Vmap|Jvp|Jacobian|Hessian|GradCheck)\.(context|\w+_axes|tangents\[0\])",
    r"MXAGCustomFunctionRecordEx\.(jvp|release|context)",
    r"\w*(Free|Destroy)\w*\.\w+",
    r"\w+\.(context|kvstore|scope|callback_handle|release|handler|callback|\w*updater\w*)",
    r"\w+\.(ograd_handles|head_grads)(\[0\])?",
    r"MXAGOptimizerStep\.gradients\[0\]",
    r"MXAutogradBackwardEx\.grad_stypes",
    r"\w*Symbol(Compose|Infer\w+)\.keys|MXSymbolInfer\w+\.keys\[0\]|\w*SymbolCompose\.name|MXNDArraySave\.keys",
    r"(MXSymbolGetAtomicSymbolInfo|NNGetOpInfo)\.return_type",
    r"MXAG(WhileLoop|Cond)\.\w+_context|MXAGForLoop\.\w+_array",
    r"MXAGModuleCreate\.keys\[0\]|MXAGModuleCall\.keys(\[0\])?",
    r"MXAGCall\.(second|third|out)",
    r"MXAGJitCall\.(function|names)",
    r"MXExecutorBind\w*\.(arg_grad_store(\[0\])?|shared_exec)",
    r"MXExecutorSimpleBind\w*\.(shared_exec_handle|provided_grad_req_(names|types)|provided_arg_stype\S+)",
    r"MXAGExecutor\w+\.(shared_exec|requests|(arg|grad|request)_names|grads\[0\])|MXAGNDArray\w+Item\.value",
    r"MXOptimizeForBackend\.(in_\w+_handle\[0\]|input_(shape_data|shape_idx|dtypes|stypes))",
    r"MXSetEnv\.value|MXNDArrayCallDLPackDeleter\.dlpack",
]
# Lists that are empty in the valid call, or not read, so NULL is right for them.
UNUSED = NULL


def must(code):
    assert code == 0, decode(lib.MXGetLastError())


def result_of(function, *arguments, kind="void *"):
    out = ffi.new(f"{kind} *")
    must(function(*arguments, out))
    return out[0]


def new_array(value=1):
    x = result_of(lib.MXNDArrayCreate, [SIDE, SIDE], 2, lib.MXAG_CPU, 0, 0)
    must(lib.MXNDArraySyncCopyFromCPU(x, ffi.new("float[]", [value] * SIDE**2), SIDE**2))
    return x


def operator(name):
    return result_of(lib.NNGetOpHandle, name.encode())


def invoke(name, x, **params):
    texts, count = (encode_all(params), encode_all(params.values())), ffi.new("int *")
    outputs = ffi.new("NDArrayHandle **")
    must(lib.MXImperativeInvoke(operator(name), 1, [x], count, outputs, len(params), *texts))
    return outputs[0][0]


def atomic_symbol():
    return result_of(lib.MXSymbolCreateAtomicSymbol, operator("square"), 0, NULL, NULL)


def new_symbol():
    symbol = atomic_symbol()
    must(lib.MXSymbolCompose(symbol, b"y", 1, NULL, [result_of(lib.MXSymbolCreateVariable, b"x")]))
    return symbol


def new_executor():
    arrays = (1, [new_array()], [new_array()], [lib.MXAG_GRAD_WRITE], 0, NULL)
    executor = result_of(lib.MXExecutorBind, new_symbol(), lib.MXAG_CPU, 0, *arrays)
    must(lib.MXExecutorForward(executor, 1))
    return executor


def new_prepared():
    return result_of(lib.MXAGPrepareOp, operator("square"), 0, NULL, NULL, ffi.new("int *"))


def new_sparse(stype="csr"):
    dense = new_array()
    sparse = invoke("cast_storage", dense, stype=stype)
    must(lib.MXNDArrayFree(dense))
    return sparse


def new_store():
    return result_of(lib.MXKVStoreCreate, b"local")


def new_optimizer(slots=("velocity",)):
    """With a slot of the client's, so that both kinds of step are valid."""
    optimizer, weight = result_of(lib.MXAGOptimizerCreate, b"sgd", len(slots), encode_all(slots) or NULL), new_array()
    must(lib.MXAutogradMarkVariables(1, [weight], [lib.MXAG_GRAD_WRITE], [new_array()]))
    must(lib.MXAGOptimizerSetParameters(optimizer, 1, encode_all(["x"]), [weight]))
    return optimizer


def new_module():
    """A dense layer that takes `new_array()`. Its arrays' handles are never freed."""
    module, options = ffi.new("void **"), encode_all([str(SIDE)] * 2)
    must(lib.MXAGModuleCreate(b"Dense", 2, [NULL] * 2, options, module, ffi.new("int *"), ffi.new("NDArrayHandle **")))
    return module[0]


def saved_module(module):
    must(lib.MXAGModuleSave(module, b"module.params"))
    return b"module.params"


def saved_checkpoint(world):
    must(lib.MXSymbolSaveToFile(world.handles["SymbolHandle"], b"model-symbol.json"))
    must(lib.MXNDArraySave(b"model-0000.params", 1, [world.x], encode_all(["x"])))
    return b"model"


def optimizer_state(optimizer):
    count, keys, arrays = ffi.new("int *"), ffi.new("const char ***"), ffi.new("NDArrayHandle **")
    must(lib.MXAGOptimizerGetState(optimizer, 0, NULL, count, keys, arrays))
    names = [ffi.string(key) for key in ffi.unpack(keys[0], count[0])]
    return {"num_arrays": count[0], "keys": names, "arrays": ffi.unpack(arrays[0], count[0])}


def json_of(symbol):
    return ffi.string(result_of(lib.MXSymbolSaveToJSON, symbol, kind="char *"))


def record_of(array):
    size = ffi.new("size_t *")
    content = result_of(lib.MXNDArraySaveRawBytes, array, size, kind="char *")
    return ffi.unpack(content, size[0])


def params_of(array, name=b"arg:w"):
    return struct.pack("<3Q", 0x112, 0, 1) + record_of(array) + struct.pack("<2Q", 1, len(name)) + name


def new_predictor():
    inputs = (1, encode_all(["x"]), [0, 2], [SIDE, SIDE])
    predictor = result_of(lib.MXPredCreate, json_of(new_symbol()), NULL, 0, lib.MXAG_CPU, 0, *inputs)
    must(lib.MXPredForward(predictor))
    return predictor


def new_list():
    out, content = ffi.new("NDListHandle *"), params_of(new_array())
    must(lib.MXNDListCreate(content, len(content), out, ffi.new("uint32_t *")))
    return out[0]


def new_iterator():
    """An iterator that has been advanced to its first batch."""
    parameters = (1, encode_all(["batch_size"]), encode_all(["1"]))
    iterator = result_of(lib.MXAGDataIterCreateFromArrays, 2, [new_array(), new_array()], *parameters)
    result_of(lib.MXDataIterNext, iterator, kind="int")
    return iterator


def packed_function(name):
    return result_of(lib.MXNetFuncGetGlobal, name)


def new_packed_integer():
    value = ffi.new("int64_t *")
    must(lib.MXNetFuncCall(packed_function(b"_Integer"), [2], [0], 1, value, ffi.new("int *")))
    return ffi.cast("void *", value[0])


# How to make and free each kind of handle.
KINDS = {
    "NDArrayHandle": (new_array, lib.MXNDArrayFree),
    "SymbolHandle": (new_symbol, lib.MXSymbolFree),
    "CachedOpHandle": (lambda: result_of(lib.MXCreateCachedOp, new_symbol()), lib.MXFreeCachedOp),
    "ExecutorHandle": (new_executor, lib.MXExecutorFree),
    "MXAGPreparedHandle": (new_prepared, lib.MXAGFreePreparedOp),
    "MXAGJitHandle": (lambda: result_of(lib.MXAGJitCreate), lib.MXAGJitFree),
    "KVStoreHandle": (new_store, lib.MXKVStoreFree),
    "MXAGOptimizerHandle": (new_optimizer, lib.MXAGOptimizerFree),
    "MXAGModuleHandle": (new_module, lib.MXAGModuleFree),
    "PredictorHandle": (new_predictor, lib.MXPredFree),
    "NDListHandle": (new_list, lib.MXNDListFree),
    "ProfileHandle": (lambda: result_of(lib.MXProfileCreateDomain, b"domain"), lib.MXProfileDestroyHandle),
    "MXNetObjectHandle": (new_packed_integer, lib.MXNetObjectFree),
    "DataIterHandle": (new_iterator, lib.MXDataIterFree),
    "RecordIOHandle": (lambda: result_of(lib.MXRecordIOReaderCreate, file_with(b"")), lib.MXRecordIOReaderFree),
}


@ffi.callback("int(void)")
def succeed():
    """Stands in for any callback."""
    return 1


@ffi.callback("MXAGForwardCallback")
def pass_inputs_on(count, inputs, num_outputs, outputs, _):
    num_outputs[0], outputs[0] = count, inputs
    return 0


@ffi.callback("MXAGForwardCallback")
def give_zero(count, inputs, num_outputs, outputs, _):
    total = invoke("sum", inputs[0])
    for handle in ffi.unpack(inputs, count):
        must(lib.MXNDArrayFree(handle))
    inputs[0] = invoke("zeros_like", total)
    num_outputs[0], outputs[0] = 1, inputs
    return lib.MXNDArrayFree(total)


def profiling_into_this_folder():
    """The file's name is the process's, so an earlier test may have set another."""
    key, value = ffi.new("char[]", b"filename"), ffi.new("char[]", b"profile")
    must(lib.MXSetProfilerConfig(1, [key], [value]))
    return {}


def started_event():
    event = result_of(lib.MXProfileCreateEvent, b"event")
    must(lib.MXProfileDurationStart(event))
    return event


class World:
    """What the calls work on: y = square(x), as a recorded graph, in files, and behind every kind of handle."""

    def __init__(self):
        self.freed = {kind: make() for kind, (make, _) in KINDS.items()}
        for kind, (_, free) in KINDS.items():
            must(free(self.freed[kind]))
        self.handles = {kind: make() for kind, (make, _) in KINDS.items()}
        self.x, self.gradient = self.handles["NDArrayHandle"], new_array(7)
        self.values = [ffi.cast("float *", result_of(lib.MXNDArrayGetData, x)) for x in (self.x, self.gradient)]
        must(lib.MXAutogradMarkVariables(1, [self.x], [lib.MXAG_GRAD_WRITE], [self.gradient]))
        lib.MXAGAutogradSetMode(lib.MXAG_RECORDING, lib.MXAG_RECORDING)
        self.y = lib.MXAGUnary(operator("square"), self.x)
        lib.MXAGAutogradSetMode(lib.MXAG_RECORDING, 0)

    def json(self):
        return json_of(self.handles["SymbolHandle"])

    def state(self):
        settings = (lib.MXAGAutogradSetMode(0, 0), lib.MXAGIsCapturing(), result_of(lib.MXIsNumpyShape, kind="int"))
        return self.json(), [list(values[0 : SIDE**2]) for values in self.values], settings, os.listdir()


@functools.cache
def versioned_tensor():
    """DLPack 1.0, with no deleter and no flag, around a float32 scalar in CPU memory; and that scalar."""
    element = ffi.new("float *")
    content = struct.pack("IIPPQ PiiiBBHPPQ", 1, 0, 0, 0, 0, address_of(element), 1, 0, 0, 2, 32, 1, 0, 0, 0)
    return ffi.new("char[]", content), element


def file_with(content):
    with open("file", "wb") as file:
        file.write(content)
    return b"file"


def recording(row):
    lib.MXAGAutogradSetMode(lib.MXAG_RECORDING, lib.MXAG_RECORDING)
    return row


def capturing(world):
    stand_ins = result_of(lib.MXAGCaptureBegin, 1, [world.x], kind="void **")
    return {"outputs": [lib.MXAGUnary(operator("square"), stand_ins[0])], "num_outputs": 1}


def store_arguments(function):
    """The store already has the key, unless the call is to add it."""
    store, by_name = new_store(), function.name.endswith("Ex")
    array = new_sparse("row_sparse") if "RowSparse" in function.name else new_array()
    if not re.search("Init|Broadcast", function.name):
        initialise, keys = (lib.MXKVStoreInitEx, encode_all(["x"])) if by_name else (lib.MXKVStoreInit, [0])
        must(initialise(store, 1, keys, [array]))
    row = dict.fromkeys(["keys", "vkeys", "okeys"], (b"x",) if by_name else (0,))
    row |= {"vals": [array], "outs": [array], "row_ids": [new_array()]}
    return {"handle": store} | {name: list(entries) for name, entries in row.items()}


def callback_list(count, keep=[]):  # noqa: B006
    keep += [ffi.new("int (*[])(void)", [succeed] * count), ffi.new("void *[]", count)]
    return ffi.new("struct MXCallbackList *", (count, *keep[-2:]))


def first_axis(keep=[]):  # noqa: B006
    keep.append(ffi.new("int[]", [0]))
    return ffi.new("struct MXAGAxes *", (1, keep[-1], NULL))


def one_number():
    return lib.MXAGUnary(operator("sum"), new_array())


def named_arguments(world):
    """Patterns for parameters' names. A list gives the entries of a pointer."""
    return {
        r"dev_type": lib.MXAG_CPU,
        r"ndim": 2,
        r"size": SIDE**2,
        r"shape|dims|(\w*arg|input)_shape_data": [SIDE, SIDE],
        r"arg_ind_ptr|provided_arg_shape_idx|input_shape_indptr": [0, 2],
        r"num_(args|var|variables|output|heads|symbols|inputs|results|saved|params?|flags|\w+_keys)|len": 1,
        r"num_provided_\w+|provided_grad_req_list_len|slice_end|thread_num|[vo]?num|num_(\w+_nodes|threads)": 1,
        r"inputs|var_handles|variables|in_args|saved": [world.x],
        r"output_handles|heads": [world.y],
        r"ograd_handles|head_grads|results|arg_grad_store|args": [new_array()],
        r"reqs_array|grad_req_type|\w+_dev_types": [1],
        r"\w+_dev_ids|arg_type_data|provided_arg_.types": [0],
        r"keys|\w+_keys|provided_\w+_names": [b"x"],
        r"provided_grad_req_types": [b"write"],
        r"shared_buffer_len": [-1],
        r"shared_(arg_name|buffer_\w+)_list|updated_\w+": UNUSED,
        r"op_name": b"square",
        r"scope": b"process",
    }


def special_arguments(world, function):
    """Patterns for functions' names; every one that matches counts. Each gives its row when it is called."""
    square, symbol = operator("square"), world.handles["SymbolHandle"]
    parameters = {"keys": [b"__key__"], "vals": [b"1"], "param_keys": [b"__key__"], "param_vals": [b"1"]}
    results = dict.fromkeys(["in_args", "num_in_args", "aux_states"], ...)
    return {
        r"MXImperativeInvoke\w*|MXAGPrepareOp|..SymbolCreateAtomicSymbol|NNSymbolSetAttrs": lambda: parameters,
        r"MXAGBinary": lambda: {"op": operator("broadcast_add")},
        r"MXAG(Integer)?Scalar": lambda: {"op": operator("_plus_scalar")},
        r"MXAGCall": lambda: {"second": UNUSED, "third": UNUSED, "out": new_array()},
        r"MXAutogradMarkVariables": lambda: {"grad_handles": [new_array()]},
        r"MXAutogradGetSymbol": lambda: {"handle": world.y},
        r"\w*SymbolCompose": lambda: {"sym": atomic_symbol(), "keys": [b"data"], "args": [symbol]},
        r"..SymbolCreateGroup": lambda: {"symbols": [symbol]},
        r"MXSymbolGetAtomicSymbolInfo|NNGetOpInfo": lambda: {"creator": square, "num_args": ...},
        r"MXSymbol(GetInputSymbols|CutSubgraph)": lambda: {"inputs": ...},
        r"MXDataIter(GetIterInfo|CreateIter)": lambda: {
            "creator": result_of(lib.MXListDataIters, ffi.new("uint32_t *"), kind="void **")[0],
            "num_args": ...,
        },
        r"MXDataIterCreateIter": lambda: {
            "num_param": 3,
            "keys": [b"data_csv", b"data_shape", b"batch_size"],
            "vals": [file_with(b"1,2"), b"2", b"1"],
        },
        r"MXAGDataIterCreateFromArrays": lambda: {
            "num_arrays": 1,
            "arrays": [new_array()],
            "keys": [b"batch_size"],
            "vals": [b"1"],
        },
        r"MXLibInfoFeatures": lambda: {"size": ...},
        r"MXNetFunc(Call|Free)": lambda: {"func": packed_function(b"_ADT"), "arg_values": [2], "type_codes": [0]},
        r"MXSymbolSetAttr": lambda: {"key": b"__key__"},
        r"MXCreateCachedOpE.": lambda: {"keys": [b"static_alloc"], "vals": [b"True"]},
        r"MXCachedOpRegisterOpHook": lambda: {"handle": world.handles["CachedOpHandle"]},
        r"MXExecutorBind\w*": lambda: {"aux_states": UNUSED},
        r"MXExecutor(SimpleBind|Reshape)\w*": lambda: results,
        r"MXAGExecutor\w+": lambda: {
            **dict.fromkeys(["num_grads", "num_requests", "num_shapes", "num_dtypes", "num_shared", "num_buffers"], 1),
            **{f"{kind}_names": [b"x"] for kind in ("arg", "grad", "request", "shape", "dtype", "shared", "buffer")},
            **dict.fromkeys(["aux_names", "aux"], UNUSED),
            "grads": [new_array()],
            "buffers": [new_array()],
            "requests": [b"write"],
            "starts": [0, 2],
            "sizes": [SIDE, SIDE],
            "dtypes": [lib.MXAG_FLOAT32],
        },
        r"MXAGNDArray\w+Item": lambda: {
            "num_items": 1,
            "items": ffi.new("struct MXAGIndexItem *", [lib.MXAG_INDEX_ELLIPSIS]),
        },
        r"MXAGJitCall": lambda: {"function": pass_inputs_on, "names": [b"x", b"key"]},
        r"MXAGCaptureEnd": lambda: {**capturing(world), "num_inputs": ...},
        r"MXNDArrayLoad": lambda: {"fname": file_with(params_of(world.x))},
        r"MXNDArrayLoadFromBuffer": lambda: {"ndarray_buffer": params_of(world.x), "size": len(params_of(world.x))},
        r"MXNDArrayLoadFromRawBytes": lambda: {"buf": record_of(world.x), "size": len(record_of(world.x))},
        r"\w+(FromDLPack|DLPackDeleter)\w*": lambda: {"dlpack": result_of(lib.MXNDArrayToDLPack, new_array())},
        r"MXAGNDArrayFromVersionedDLPack": lambda: {"versioned": versioned_tensor()[0]},
        r"MXNDArrayGetSharedMemHandle": lambda: {"handle": new_array()},
        r"MXNDArrayCreateFromSharedMem\w*": lambda: {"shared_id": os.open(file_with(params_of(world.x)), os.O_RDWR)},
        r"MXNDArrayCreateSparse\w+": lambda: {
            "storage_type": lib.MXAG_STORAGE_ROW_SPARSE,
            "num_aux": 1,
            "aux_type": [lib.MXAG_INT64],
            "aux_ndims": UNUSED,
            "aux_shape": UNUSED,
        },
        r"MXNDArray(Get(Aux\w+|DataNDArray)|SyncCheckFormat)": lambda: {"handle": new_sparse()},
        r"MXNDArraySyncCopyFromNDArray": lambda: {"handle_dst": new_array(), "i": -1},
        r"MXOptimizeForBackend": lambda: {
            **dict.fromkeys(["args_len", "aux_len", "num_options"], 1),
            **{f"num_input_{kind}s": 1 for kind in ("shape", "dtype", "stype")},
            **{f"input_{kind}_names": [b"x"] for kind in ("shape", "dtype", "stype")},
            **{name: [new_array()] for name in ("in_args_handle", "in_aux_handle")},
            **{name: [b"x"] for name in ("keys", "vals")},
        },
        r"MX(Set|Build)Subgraph\w+": lambda: {"num_ops": 1, "op_names": [b"square"]},
        r"MXKVStore\w+": lambda: store_arguments(function),
        r"MXKVStoreCreate": lambda: {"type": b"local"},
        r"MXAGOptimizer\w+": lambda: {
            **dict.fromkeys(["num_slots", "num_parameters", "num_gradients", "num_labels"], 1),
            **{name: [b"x"] for name in ("slots", "names", "labels")},
            **{name: [new_array()] for name in ("parameters", "gradients")},
            "rule": b"sgd",
            "name": b"learning_rate",
        },
        r"MXAGOptimizerGetState": lambda: {"out_keys": ...},
        r"MXAGOptimizerSetState": lambda: optimizer_state(world.handles["MXAGOptimizerHandle"]),
        r"MXAGOptimizerUpdate": lambda: {"num_arrays": 2, "arrays": [new_array(), new_array()], "out": new_array()},
        r"MXAGOptimizerSet(Schedule|Groups)": lambda: {
            "optimizer": new_optimizer(slots=()),
            "num_options": 1,
            "keys": [b"warmup_steps"],
            "vals": [b"1"],
            "num_groups": 1,
            "patterns": [b"x"],
            "rate_factors": [1],
            "weight_decays": [0],
        },
        r"MXAGGetLayerInfo": lambda: {"type": b"Dense", "num_inputs": ..., "inputs": ...},
        r"MXAGModuleCreate": lambda: {"type": b"Dense", "num_options": 1, "keys": [b"out_features"], "vals": [b"1"]},
        r"MXAGModuleLoadCheckpoint": lambda: {
            "prefix": saved_checkpoint(world),
            "input_names": [b"x"],
            "num_outputs": 1,
            "output_names": [b"y"],
        },
        r"MXAGModule(SetMembers|LoadArrays)": lambda: {
            "num_arrays": 1,
            "array_names": [b"weight"],
            "names": [b"weight"],
            "arrays": [new_array()],
            "num_children": 1,
            "child_names": [b"inner"],
            "children": [new_module()],
        },
        r"MXAGModuleFreeze": lambda: {"pattern": b"*"},
        r"MXAGModuleCall": lambda: {
            "keys": [b"input"],
            "num_arrays": 2,
            "arrays": [new_array(), invoke("sum", new_array(), axis="0")],
        },
        r"MXAGModuleLoad": lambda: {"fname": saved_module(world.handles["MXAGModuleHandle"])},
        r"MXAGModuleExport": lambda: {"names": [b"data"], "forward": pass_inputs_on},
        r"MXPredCreate\w*": lambda: {
            "symbol_json_str": world.json(),
            "param_bytes": params_of(world.x),
            "param_size": len(params_of(world.x)),
        },
        r"MXPredCreatePartialOut": lambda: {"output_keys": [b"y"]},
        r"MXPredSetInput": lambda: {"key": b"x"},
        r"MXPredGetOutputShape": lambda: {"shape_data": ...},
        r"MXNDListCreate": lambda: {"nd_file_bytes": params_of(world.x), "nd_file_size": len(params_of(world.x))},
        r"MXRecordIO\w+": lambda: {"uri": file_with(b"")},
        r"MXRecordIOReaderReadRecord": lambda: {"size": ...},
        r"MXRecordIOWriter\w+": lambda: {"handle": result_of(lib.MXRecordIOWriterCreate, b"records")},
        r"MXAG(Vmap|Jvp|Jacobian|GradCheck)": lambda: {"function": pass_inputs_on, "tangents": [new_array()]},
        r"MXAGVmap": lambda: {"in_axes": first_axis(), "out_axes": first_axis()},
        r"MXAGHessian": lambda: {"function": pass_inputs_on, "inputs": [one_number()]},
        r"MXAGGradCheck": lambda: {"order": 1, "eps": 1e-6, "atol": 1e-5},
        r"MXAGCheckpoint": lambda: {"forward": pass_inputs_on},
        r"MXAGScan": lambda: {"body": pass_inputs_on, "num_carries": 1, "length": 2},
        r"MXAGWhileLoop": lambda: {"condition": give_zero, "body": pass_inputs_on},
        r"MXAGForLoop": lambda: {
            "body": give_zero,
            "inputs": [invoke("sum", invoke("Cast", world.x, dtype="int64"))],
            **{name: invoke("sum", invoke("Cast", world.x, dtype="int32")) for name in ("lower_array", "upper_array")},
            "flags": 0,
        },
        r"MXAGCond": lambda: {
            "condition": invoke("sum", world.x),
            "if_true": pass_inputs_on,
            "if_false": pass_inputs_on,
        },
        r"MXSet\w*ProfilerConfig": lambda: {"keys": [b"filename"], "vals": [b"profile"]},
        r"MXDump\w*Profile": profiling_into_this_folder,
        r"MXProfileDurationStart": lambda: {"duration_handle": result_of(lib.MXProfileCreateEvent, b"event")},
        r"MXProfileDurationStop": lambda: {"duration_handle": started_event()},
        r"MXProfile(Set|Adjust)Counter": lambda: {
            "counter_handle": result_of(lib.MXProfileCreateCounter, world.handles["ProfileHandle"], b"counter")
        },
        r"MXSymbolCreateFromJSON": lambda: {"json": world.json()},
        r"MXSymbolCreateFromFile": lambda: {"fname": file_with(world.json())},
        r"MXCustomFunctionRecord": lambda: recording(
            {"num_outputs": 1, "outputs": [new_array()], "callbacks": callback_list(2)}
        ),
        r"MXAGCustomFunctionRecord(Ex)?": lambda: recording({}),
    }


def typed_argument(world, kind):
    if kind in world.handles:
        return world.handles[kind]
    if kind in ("OpHandle", "AtomicSymbolCreator"):
        return operator("square")
    if kind == "const char *":
        return b"name"
    return {"primitive": 0, "function": succeed}.get(ffi.typeof(kind).kind, ...)


def valid_arguments(world, function):
    """By name: numbers, bytes, lists, C data, and `...` for a place for results."""
    special, named = {}, named_arguments(world)
    for pattern, row in special_arguments(world, function).items():
        special |= row() if re.fullmatch(pattern, function.name) else {}
    arguments = {}
    for name, kind in function.parameters.items():
        by_name = (value for pattern, value in named.items() if re.fullmatch(pattern, name))
        arguments[name] = special[name] if name in special else next(by_name, typed_argument(world, kind))
    return arguments


class Call:
    """Makes a call, and keeps the C data that it was given, which holds the results."""

    def __init__(self, function, arguments):
        self._memory = []
        self.given = {name: self._cast(arguments[name], ffi.typeof(kind)) for name, kind in function.parameters.items()}
        self.result = getattr(lib, function.name)(*self.given.values())
        assert function.result != "int" or self.result in (0, -1)
        self.succeeded = self.result == 0 if function.result == "int" else self.result != NULL

    def _cast(self, value, kind):
        if isinstance(value, list):
            memory = ffi.new(ffi.getctype(kind.item, "[]"), [self._cast(entry, kind.item) for entry in value])
        elif value is ... or isinstance(value, bytes):
            memory = ffi.new("char[]", RESULT_BYTES if value is ... else value)
        else:
            return ffi.cast(kind, value)
        self._memory.append(memory)
        return ffi.cast(kind, memory)
