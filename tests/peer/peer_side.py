"""What runs on real MXNet, as a server on stdin and stdout. The functions that take `mx` run on ours as well."""

import ctypes
import json
import os
import signal
import sys

import numpy as np

CALL_SECONDS = 20
OPERATOR_SECONDS = 2


def send(stream, message):
    def encode(x):
        if isinstance(x, np.generic):
            return x.item()
        return {"array": x.ravel().tolist(), "shape": x.shape, "dtype": x.dtype.name}

    print(json.dumps(message, default=encode), file=stream, flush=True)


def receive(stream):
    def decode(x):
        return np.array(x["array"], x["dtype"]).reshape(x["shape"]) if "array" in x else x

    line = stream.readline()
    return json.loads(line, object_hook=decode) if line else None


def operator_function(mx, name):
    prefix, _, rest = name[1:].partition("_")
    places = [(mx.nd._internal, name), (mx.nd, name), (getattr(mx.nd, prefix, None), rest), (mx.nd, rest)]
    places = places[::-1] if prefix == "np" else places
    return next(getattr(namespace, short) for namespace, short in places if hasattr(namespace, short))


def required_outputs(name, arrays, params):
    """Some of MXNet's operators work only in place."""
    if "multi_" in name and name.endswith("_update"):
        count = params.get("num_weights") or params.get("num_tensors") or 1
        return {"out": arrays[:: len(arrays) // count][:count] if count > 1 else arrays[0]}
    return {"out": arrays[0]} if name == "_scatter_set_nd" else {}


def run_operator(mx, name, values, params, differentiable, training):
    """The outputs, the inputs afterwards, and the gradients for fixed head gradients if any are asked for."""
    arrays = [mx.nd.array(x, dtype=x.dtype) for x in values]
    for i in differentiable:
        arrays[i].attach_grad()
    with (mx.autograd.record if differentiable else mx.autograd.pause)(train_mode=training):
        outputs = operator_function(mx, name)(*arrays, **params, **required_outputs(name, arrays, params))
    outputs = list(outputs) if isinstance(outputs, list | tuple) else [] if outputs is None else [outputs]
    results = {f"output {i}": y.asnumpy() for i, y in enumerate(outputs)}
    if differentiable:
        rng = np.random.RandomState(0)
        weights = [mx.nd.array(rng.uniform(0.5, 1.5, y.shape), dtype=y.dtype) for y in outputs]
        mx.autograd.backward(outputs, weights, train_mode=training)
        results.update({f"gradient {i}": arrays[i].grad.asnumpy() for i in differentiable})
    results.update({f"input {i}": x.asnumpy() for i, x in enumerate(arrays)})
    return results


def operator_names(mx):
    return mx.operator.get_all_registered_operators()


def symbol_names(library_path, calls):
    """For each (operator, parameters, number of inputs given), what a node called "n" names its arguments, auxiliary
    states and outputs; None if the library refuses it. The C API is used, since not every name has a wrapper."""
    library = ctypes.CDLL(library_path)

    def texts(items):
        return (ctypes.c_char_p * len(items))(*(str(item).encode() for item in items))

    def made_by(function, *arguments):
        handle = ctypes.c_void_p()
        return None if function(*arguments, ctypes.byref(handle)) else handle

    def listed(function, symbol):
        count, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
        assert function(symbol, ctypes.byref(count), ctypes.byref(names)) == 0
        return [name.decode() for name in names[: count.value]]

    def names_of(name, params, count):
        op = made_by(library.NNGetOpHandle, name.encode())
        symbol = op and made_by(
            library.MXSymbolCreateAtomicSymbol, op, len(params), texts(params), texts(params.values())
        )
        inputs = [made_by(library.MXSymbolCreateVariable, b"x%d" % i) for i in range(count)]
        if not symbol or library.MXSymbolCompose(symbol, b"n", count, None, (ctypes.c_void_p * count)(*inputs)):
            return None
        lists = library.MXSymbolListArguments, library.MXSymbolListAuxiliaryStates, library.MXSymbolListOutputs
        return [listed(function, symbol) for function in lists]

    return [names_of(*call) for call in calls]


def own_symbol_names(mx, calls):
    return symbol_names(mx.base._LIB._name, calls)


def predict(mx, prefix, data):
    symbol, arguments, states = mx.model.load_checkpoint(prefix, 0)
    executor = symbol.simple_bind(mx.cpu(), grad_req="null", data=data.shape)
    executor.copy_params_from(arguments, states)
    return executor.forward(data=mx.nd.array(data))[0].asnumpy()


def export_loops(mx, path, data):
    """Saves a network with one node of each kind that holds graphs, and returns its output."""
    x = mx.sym.var("data")
    rows, _ = mx.sym.contrib.foreach(lambda row, h: (row * h[0], [mx.sym.tanh(row + h[0])]), x, [mx.sym.mean(x, 0)])
    chosen = mx.sym.contrib.cond(mx.sym.sum(x) > 0, lambda: rows + 1, lambda: rows * rows)
    _, (y,) = mx.sym.contrib.while_loop(lambda h: mx.sym.sum(h * h) > 1, lambda h: ([], [h / 2]), [chosen], 20)
    inner = mx.sym._internal._CachedOp(y, subgraph=mx.sym.exp(mx.sym.var("y")).tojson())
    inner.save(path)
    return run_symbol(mx, path, data)


def run_symbol(mx, path, data):
    return mx.nd.CachedOp(mx.sym.load(path))(mx.nd.array(data)).asnumpy()


def export_model(mx, name, prefix, data):
    """Exports a Gluon model with random weights and statistics, and returns its output."""
    mx.random.seed(1)
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.rnn.LSTM(32, num_layers=2) if name == "lstm" else mx.gluon.model_zoo.vision.get_model(name))
    net.initialize(mx.init.Xavier(magnitude=4))
    net(mx.nd.array(data))
    for parameter in net.collect_params().values():
        if parameter.name.endswith(("bias", "beta", "running_mean")):
            parameter.set_data(mx.nd.random.uniform(-0.1, 0.1, parameter.shape))
        elif parameter.name.endswith(("gamma", "running_var")):
            parameter.set_data(mx.nd.random.uniform(0.8, 1.2, parameter.shape))
    net.hybridize()
    output = net(mx.nd.array(data)).asnumpy()
    net.export(prefix)
    return output


def serve():
    """Each call gets a child of its own, because odd parameters can crash MXNet or corrupt its heap."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    import mxnet

    while request := receive(sys.stdin):
        function, arguments = request
        if (child := os.fork()) == 0:
            signal.alarm(OPERATOR_SECONDS if function == "run_operator" else CALL_SECONDS)
            try:
                reply = {"result": globals()[function](mxnet, *arguments)}
            except Exception as error:
                reply = {"error": str(error)}
            signal.alarm(0)
            send(replies, reply)
            os._exit(0)
        if os.waitpid(child, 0)[1] != 0:
            send(replies, {"error": "MXNet crashed"})


if __name__ == "__main__":
    serve()
