"""PyTorch, eager or compiled. Tuned, it keeps images with their channels last and uses its fused attention."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

from ..workloads.parts import ADAM_RATE, LEARNING_RATE, NORM_EPSILON, Array, Arrays, Ops, Workload, repeat_in_python
from . import Step

IMAGE_AXES = 4


class Backend:
    def __init__(self, torch: Any, tuned: bool) -> None:
        self.torch, self.tuned, self.version = torch, tuned, torch.__version__

    def to_numpy(self, array: Array) -> Any:
        return array.detach().numpy() if isinstance(array, self.torch.Tensor) else array

    def tensor(self, values: Any) -> Array:
        tensor = self.torch.tensor(values)
        channels_last = self.tuned and values.ndim == IMAGE_AXES
        return tensor.to(memory_format=self.torch.channels_last) if channels_last else tensor

    def second_derivative(self, function: Callable[[Array], Array], x: Array) -> Array:
        (slope,) = self.torch.autograd.grad(function(x).sum(), x, create_graph=True)
        return self.torch.autograd.grad(slope.sum(), x, create_graph=True)[0]

    def attention(self, queries: Array, keys: Array, values: Array, scale: float) -> Array:
        if self.tuned:
            return self.torch.nn.functional.scaled_dot_product_attention(queries, keys, values, scale=scale)
        return self.torch.softmax(queries @ keys.mT * scale, -1) @ values

    def recurrent(self, cell: str, x: Array, params: Arrays) -> Array:
        start = x.new_zeros(1, x.shape[1], params[1].shape[1])
        # What torch.nn's layers call: with biases, one layer, no dropout, training, one direction, time first.
        layer, states = (self.torch.lstm, [start, start]) if cell == "lstm" else (self.torch.gru, start)
        return layer(x, states, params, True, 1, 0.0, True, False, False)[0]

    def ops(self, training: bool) -> Ops:
        torch, nn = self.torch, self.torch.nn.functional
        return Ops(
            tanh=torch.tanh,
            exp=torch.exp,
            log=torch.log,
            sqrt=torch.sqrt,
            sigmoid=torch.sigmoid,
            softplus=nn.softplus,
            relu6=nn.relu6,
            relu=torch.relu,
            gelu=nn.gelu,
            sum=torch.sum,
            log_softmax=lambda x: torch.log_softmax(x, -1),
            class_loss=nn.cross_entropy,
            reshape=torch.reshape,
            transpose=torch.permute,
            split=lambda x, parts: x.chunk(parts, 1),
            join=lambda a, b: torch.cat([a, b], 1),
            frame=lambda x: nn.pad(x, (1,) * 4),
            lookup=lambda table, rows: nn.embedding(rows, table),
            dense=lambda x, weight, bias, _: nn.linear(x, weight, bias),
            conv=lambda x, weight, bias, _filters, _size, stride, pad: nn.conv2d(x, weight, bias, stride, pad),
            depthwise=lambda x, weight, stride: nn.conv2d(x, weight, stride=stride, padding=1, groups=len(weight)),
            up_conv=functools.partial(nn.conv_transpose2d, stride=2),
            upsample=functools.partial(nn.interpolate, scale_factor=2),
            max_pool=nn.max_pool2d,
            global_pool=lambda x: x.mean((2, 3)),
            batch_norm=lambda x, scale, shift, mean, variance: nn.batch_norm(
                x, mean, variance, scale, shift, training, eps=NORM_EPSILON
            ),
            layer_norm=lambda x, scale, shift: nn.layer_norm(x, scale.shape, scale, shift, NORM_EPSILON),
            attention=self.attention,
            causal_attention=lambda queries, keys, values, scale: nn.scaled_dot_product_attention(
                queries, keys, values, scale=scale, is_causal=True
            ),
            recurrent=self.recurrent,
            cholesky=torch.linalg.cholesky,
            solve_lower=functools.partial(torch.linalg.solve_triangular, upper=False),
            diagonal=torch.diagonal,
            second_derivative=self.second_derivative,
        )

    def compiled(self, function: Callable[..., Any]) -> Any:
        return self.torch.compile(function, dynamic=False)

    def loss(self, workload: Workload, mode: str) -> Callable[[Arrays, Arrays], Array]:
        """Compiling a loss with a loop would unroll it, so there torch.compile gets the loop's body."""
        ops = self.ops(training=workload.step != "inference")
        loss = functools.partial(workload.loss, ops)
        if mode == "compiled" and workload.loops:
            ops.repeat = lambda advance, *rest: repeat_in_python(self.compiled(advance), *rest)
        return self.compiled(loss) if mode == "compiled" and not workload.loops else loss

    def transformed(self, workload: Workload, mode: str, params: Arrays, data: Arrays) -> Step:
        func, loss = self.torch.func, self.loss(workload, "eager")
        if workload.step == "per_sample":
            derive = func.vmap(func.grad(loss), in_dims=(None, 0))
        else:
            matrix = (func.hessian if workload.step == "hessian" else func.jacrev)(lambda x, data: loss([x], data))

            def derive(params: Arrays, data: Arrays) -> Arrays:
                return [matrix(params[0], data)]

        run = self.compiled(derive) if mode == "compiled" else derive
        return lambda: (None, run(params, data))

    def build(self, workload: Workload, mode: str) -> Step:
        torch, training = self.torch, workload.step != "inference"
        params, data = [self.tensor(p) for p in workload.params], [self.tensor(d) for d in workload.data]
        if mode == "compiled":
            torch.compiler.reset()  # or the limit on recompiling one function would be reached
        if workload.step in ("hessian", "jacobian", "per_sample"):
            return self.transformed(workload, mode, params, data)
        for variable in params + data[: workload.differentiates_input]:
            variable.requires_grad_(training)
        loss_of = self.loss(workload, mode)

        def step() -> tuple[Array, Arrays]:
            loss = loss_of(params, data)
            gradients = torch.autograd.grad(loss, params, materialize_grads=True) if training else []
            if workload.step == "sgd":
                with torch.no_grad():
                    torch._foreach_add_(params, gradients, alpha=-LEARNING_RATE)
            return loss, gradients

        def objective() -> tuple[Array, Arrays]:
            params[:] = [torch.from_numpy(p).requires_grad_() for p in workload.params]
            loss, gradients = step()
            return self.to_numpy(loss), [gradient.numpy() for gradient in gradients]

        if workload.step != "adam":
            return objective if workload.step == "objective" else step
        optimizer = torch.optim.Adam(params, ADAM_RATE, fused=True)

        def train() -> tuple[Array, Arrays]:
            optimizer.zero_grad()
            loss = loss_of(params, data)
            loss.backward()
            optimizer.step()
            return loss, [p.grad for p in params]

        return train

    def count_flops(self, workload: Workload) -> int:
        """Of one step's matrix products and convolutions, with the fewest that our methods could take."""
        step, counting = self.build(workload, "eager"), importlib.import_module("torch.utils.flop_counter")

        def with_winograd(operator: Any, weight_at: int) -> Any:
            """Winograd's method takes 36 products for a 4x4 tile of a 3x3 convolution, in place of 144."""

            def count(*shapes: Any, **named: Any) -> int:
                applies = tuple(shapes[weight_at][2:]) == (3, 3) and set(shapes[weight_at + 2]) == {1}
                return int(counting.flop_registry[operator].__wrapped__(*shapes, **named)) // (4 if applies else 1)

            return count

        aten = self.torch.ops.aten
        weights = {aten.convolution: 1, aten.convolution_backward: 2}
        rules = {operator: with_winograd(operator, weight_at) for operator, weight_at in weights.items()}
        with counting.FlopCounterMode(display=False, custom_mapping=rules) as counter:
            step()
        return int(counter.get_total_flops())
