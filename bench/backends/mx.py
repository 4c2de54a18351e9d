"""mxautograd and MXNet, through the API that they share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..workloads.parts import ADAM_RATE, LEARNING_RATE, NORM_EPSILON, Array, Arrays, Ops, Workload
from . import Step

TRANSFORMS = ("objective", "hessian", "jacobian", "per_sample")


class Backend:
    def __init__(self, mx: Any, tuned: bool) -> None:
        self.mx, self.tuned, self.version = mx, tuned, mx.__version__

    def to_numpy(self, array: Array) -> Any:
        return array if isinstance(array, np.ndarray) else array.asnumpy()

    def second_derivative(self, function: Callable[[Array], Array], x: Array) -> Array:
        (slope,) = self.mx.autograd.grad(function(x), [x], create_graph=True)
        return self.mx.autograd.grad(slope, [x], create_graph=True)[0]

    def causal_attention(self, queries: Array, keys: Array, values: Array, scale: float) -> Array:
        nd = self.mx.nd
        places = nd.arange(queries.shape[2])
        penalty = (places.reshape((-1, 1)) < places) * -1e9
        return nd.batch_dot(nd.softmax(nd.batch_dot(queries * scale, keys, transpose_b=True) + penalty), values)

    def recurrent(self, cell: str, x: Array, params: Arrays) -> Array:
        nd, width = self.mx.nd, params[1].shape[1]
        states = [nd.zeros((1, x.shape[1], width)) for _ in range(1 + (cell == "lstm"))]
        packed = nd.concat(*(param.reshape(-1) for param in params), dim=0)
        return nd.RNN(x, packed, *states, mode=cell, state_size=width, num_layers=1)

    def repeat(self, advance: Callable[..., Array], count: int, state: Array, *fixed: Array) -> Array:
        return self.mx.fori_loop(0, count, lambda _, x: advance(x, *fixed), state)

    def ops(self, m: Any) -> Ops:
        def conv(x: Array, weight: Array, bias: Array, filters: int, size: int, stride: int, pad: int) -> Array:
            arrays = (x, weight) if bias is None else (x, weight, bias)
            window = {"kernel": (size, size), "stride": (stride, stride), "pad": (pad, pad)}
            return m.Convolution(*arrays, num_filter=filters, no_bias=bias is None, **window)

        def attention(queries: Array, keys: Array, values: Array, scale: float) -> Array:
            return m.batch_dot(m.softmax(m.batch_dot(queries, keys, transpose_b=True) * scale), values)

        def depthwise(x: Array, weight: Array, stride: int) -> Array:
            window = {"kernel": (3, 3), "stride": (stride, stride), "pad": (1, 1)}
            return m.Convolution(x, weight, num_filter=len(weight), num_group=len(weight), no_bias=True, **window)

        def frame(x: Array) -> Array:
            rows, columns = x.shape
            image = m.pad(x.reshape((1, 1, rows, columns)), mode="constant", pad_width=(0,) * 4 + (1,) * 4)
            return image.reshape((rows + 2, columns + 2))

        return Ops(
            tanh=m.tanh,
            exp=m.exp,
            log=m.log,
            sqrt=m.sqrt,
            sigmoid=m.sigmoid,
            softplus=lambda x: m.Activation(x, act_type="softrelu"),
            relu6=lambda x: m.clip(x, 0, 6),
            relu=lambda x: m.Activation(x, act_type="relu"),  # the spelling that MXNet gives to oneDNN
            gelu=lambda x: m.LeakyReLU(x, act_type="gelu"),
            sum=m.sum,
            log_softmax=m.log_softmax,
            class_loss=lambda logits, classes: -m.mean(m.pick(m.log_softmax(logits), classes)),
            reshape=lambda x, shape: m.reshape(x, shape=shape),
            transpose=lambda x, axes: m.transpose(x, axes=axes),
            split=lambda x, parts: m.split(x, num_outputs=parts, axis=1),
            join=lambda a, b: m.concat(a, b, dim=1),
            frame=frame,
            lookup=lambda table, rows: m.Embedding(rows, table, input_dim=table.shape[0], output_dim=table.shape[1]),
            dense=lambda x, weight, bias, outputs: m.FullyConnected(x, weight, bias, num_hidden=outputs),
            conv=conv,
            depthwise=depthwise,
            up_conv=lambda x, weight: m.Deconvolution(
                x, weight, num_filter=weight.shape[1], kernel=(2, 2), stride=(2, 2), no_bias=True
            ),
            upsample=lambda x: m.UpSampling(x, sample_type="nearest", scale=2),
            max_pool=lambda x, size, stride, pad: m.Pooling(
                x, kernel=(size, size), stride=(stride, stride), pad=(pad, pad), pool_type="max"
            ),
            global_pool=lambda x: m.Pooling(x, global_pool=True, pool_type="avg"),
            batch_norm=lambda *arrays: m.BatchNorm(*arrays, fix_gamma=False, eps=NORM_EPSILON),
            layer_norm=lambda x, scale, shift: m.LayerNorm(x, scale, shift, eps=NORM_EPSILON),
            attention=attention,
            causal_attention=self.causal_attention,
            recurrent=self.recurrent,
            cholesky=m.linalg.potrf,
            solve_lower=m.linalg.trsm,
            diagonal=m.linalg.extractdiag,
            second_derivative=self.second_derivative,
            repeat=self.repeat,
        )

    def cached(self, workload: Workload, params: Arrays, data: Arrays) -> Callable[[], Array]:
        sym = self.mx.sym
        named = [
            {f"{kind}{i}": array for i, array in enumerate(arrays)} for kind, arrays in (("p", params), ("d", data))
        ]
        graph = workload.loss(self.ops(sym), *([sym.var(name) for name in group] for group in named))
        if self.tuned and workload.step == "inference":
            graph = graph.get_backend_symbol("MKLDNN")
        names = graph.list_inputs()
        fixed, varying = ([i for i, name in enumerate(names) if name in group] for group in named)
        flags = {"static_alloc": True, "static_shape": True, "param_indices": fixed, "data_indices": varying}
        op, inputs = self.mx.nd.CachedOp(graph, list(flags.items())), [(named[0] | named[1])[name] for name in names]
        return lambda: op(*inputs)

    def derivatives(self, workload: Workload, data: Arrays) -> Callable[[Arrays], tuple[Array, Arrays]]:
        """The step as a function of the parameters, for one that changes nothing."""
        autograd, loss = self.mx.autograd, functools.partial(workload.loss, self.ops(self.mx.nd))
        if workload.step in ("hessian", "jacobian"):
            matrix = getattr(autograd, workload.step)(lambda x: loss([x], data))
            return lambda params: (None, [matrix(params[0])])
        both = autograd.value_and_grad(loss)
        if workload.step == "per_sample":
            return lambda params: (None, self.mx.vmap(lambda *example: both(params, example)[1])(*data))
        return lambda params: both(params, data)

    def transformed(self, workload: Workload, mode: str, params: Arrays, data: Arrays) -> Step:
        derive = self.derivatives(workload, data)
        run = self.mx.jit(derive) if mode == "jit" else derive

        def objective() -> tuple[Array, Arrays]:
            loss, gradients = run([self.mx.nd.array(p, dtype=p.dtype) for p in workload.params])
            return loss.asnumpy(), [gradient.asnumpy() for gradient in gradients]

        return objective if workload.step == "objective" else functools.partial(run, params)

    def update(self, workload: Workload, mode: str, params: Arrays) -> Callable[[], object]:
        if workload.step == "adam":
            return self.mx.optim.Adam(params, ADAM_RATE).step  # type: ignore[no-any-return]
        if workload.step == "sgd" and mode == "jit":
            return self.mx.optim.SGD(params, LEARNING_RATE).step  # type: ignore[no-any-return]
        pairs = [(p, p.grad) for p in params if workload.step == "sgd"]
        return lambda: [self.mx.nd.sgd_update(p, gradient, lr=LEARNING_RATE, out=p) for p, gradient in pairs]

    def build(self, workload: Workload, mode: str) -> Step:
        nd, record = self.mx.nd, self.mx.autograd.record
        params, data = ([nd.array(a, dtype=a.dtype) for a in arrays] for arrays in (workload.params, workload.data))
        for variable in data[: workload.differentiates_input]:
            variable.attach_grad()
        if workload.step in TRANSFORMS or (workload.step, mode) == ("gradient", "jit"):
            return self.transformed(workload, mode, params, data)
        if workload.step != "inference":
            for variable in params:
                variable.attach_grad()
        ops, gradients, update = self.ops(nd), [p.grad for p in params], self.update(workload, mode, params)
        forward = self.cached(workload, params, data) if mode == "cached" else lambda: workload.loss(ops, params, data)

        def train() -> Array:
            with record():
                loss = forward()
            loss.backward()
            update()
            return loss

        run = forward if workload.step == "inference" else self.mx.jit(train) if mode == "jit" else train

        def step() -> tuple[Array, Arrays]:
            loss = run()
            nd.waitall()
            return loss, [] if workload.step == "inference" else gradients

        return step
