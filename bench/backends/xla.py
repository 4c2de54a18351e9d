"""JAX, with the whole step under jit: loss, gradients and an update in place. Loops are `lax.scan`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..workloads.parts import ADAM_RATE, LEARNING_RATE, NORM_EPSILON, Array, Arrays, Ops, Workload
from . import Step

ADAM_DECAYS, ADAM_EPSILON = (0.9, 0.999), 1e-8


class Backend:
    def __init__(self, jax: Any, tuned: bool) -> None:
        self.jax, self.version = jax, jax.__version__
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_cpu_enable_async_dispatch", False)

    def to_numpy(self, array: Array) -> Any:
        return np.asarray(array)

    def second_derivative(self, function: Callable[[Array], Array], x: Array) -> Array:
        slope = self.jax.grad(lambda x: function(x).sum())
        return self.jax.grad(lambda x: slope(x).sum())(x)

    def recurrent(self, cell: str, x: Array, params: Arrays) -> Array:
        jnp, sigmoid = self.jax.numpy, self.jax.nn.sigmoid
        input_weight, state_weight, input_bias, state_bias = params

        def advance(state: tuple[Array, Array], from_input: Array) -> tuple[tuple[Array, Array], Array]:
            hidden, memory = state
            from_state = hidden @ state_weight.T + state_bias
            if cell == "lstm":
                admit, keep, news, emit = jnp.split(from_input + from_state, 4, 1)
                memory = sigmoid(keep) * memory + sigmoid(admit) * jnp.tanh(news)
                hidden = sigmoid(emit) * jnp.tanh(memory)
            else:
                given, recalled = jnp.split(from_input, 3, 1), jnp.split(from_state, 3, 1)
                reset, keep = sigmoid(given[0] + recalled[0]), sigmoid(given[1] + recalled[1])
                hidden = keep * hidden + (1 - keep) * jnp.tanh(given[2] + reset * recalled[2])
            return (hidden, memory), hidden

        start = jnp.zeros_like(x, shape=(x.shape[1], state_weight.shape[1]))
        return self.jax.lax.scan(advance, (start, start), x @ input_weight.T + input_bias)[1]

    def ops(self) -> Ops:
        jnp, lax, nn = self.jax.numpy, self.jax.lax, self.jax.nn

        def conv(x: Array, weight: Array, bias: Array, _filters: int, _size: int, stride: int, pad: int) -> Array:
            y = lax.conv_with_general_padding(x, weight, (stride, stride), [(pad, pad)] * 2, None, None)
            return y if bias is None else y + bias[:, None, None]

        def up_conv(x: Array, weight: Array) -> Array:
            batch, _, rows, columns = x.shape
            spread = jnp.tensordot(x, weight, (1, 0)).transpose(0, 3, 1, 4, 2, 5)
            return spread.reshape(batch, -1, 2 * rows, 2 * columns)

        def batch_norm(x: Array, scale: Array, shift: Array, *_moving: Array) -> Array:
            return nn.standardize(x, (0, 2, 3), epsilon=NORM_EPSILON) * scale[:, None, None] + shift[:, None, None]

        def causal_attention(queries: Array, keys: Array, values: Array, scale: float) -> Array:
            seen = jnp.tril(jnp.ones((keys.shape[2],) * 2, bool))
            return nn.softmax(jnp.where(seen, (queries * scale) @ keys.mT, -1e9)) @ values

        return Ops(
            tanh=jnp.tanh,
            exp=jnp.exp,
            log=jnp.log,
            sqrt=jnp.sqrt,
            sigmoid=nn.sigmoid,
            softplus=nn.softplus,
            relu6=nn.relu6,
            relu=nn.relu,
            gelu=lambda x: nn.gelu(x, approximate=False),
            sum=jnp.sum,
            log_softmax=nn.log_softmax,
            class_loss=lambda logits, classes: -nn.log_softmax(logits)[jnp.arange(len(classes)), classes].mean(),
            reshape=jnp.reshape,
            transpose=jnp.transpose,
            split=lambda x, parts: jnp.split(x, parts, 1),
            join=lambda a, b: jnp.concatenate([a, b], 1),
            frame=lambda x: jnp.pad(x, 1),
            lookup=lambda table, rows: table[rows],
            dense=lambda x, weight, bias, _: x @ weight.T + bias,
            conv=conv,
            depthwise=lambda x, weight, stride: lax.conv_general_dilated(
                x, weight, (stride, stride), [(1, 1)] * 2, feature_group_count=len(weight)
            ),
            up_conv=up_conv,
            upsample=lambda x: jnp.repeat(jnp.repeat(x, 2, axis=3), 2, axis=2),
            max_pool=lambda x, size, stride, pad: lax.reduce_window(
                x, -jnp.inf, lax.max, (1, 1, size, size), (1, 1, stride, stride), [(0, 0)] * 2 + [(pad, pad)] * 2
            ),
            global_pool=lambda x: x.mean((2, 3)),
            batch_norm=batch_norm,
            layer_norm=lambda x, scale, shift: nn.standardize(x, epsilon=NORM_EPSILON) * scale + shift,
            attention=lambda queries, keys, values, scale: nn.softmax(queries @ keys.mT * scale) @ values,
            causal_attention=causal_attention,
            recurrent=self.recurrent,
            cholesky=jnp.linalg.cholesky,
            solve_lower=functools.partial(self.jax.scipy.linalg.solve_triangular, lower=True),
            diagonal=jnp.diagonal,
            repeat=lambda advance, count, state, *fixed: lax.fori_loop(
                0, count, lambda _, x: advance(x, *fixed), state
            ),
            second_derivative=self.second_derivative,
            fold=lambda cell, inputs, state: lax.scan(lambda s, x: (cell(s, x), None), state, jnp.stack(inputs))[0],
        )

    def derivatives(self, workload: Workload) -> Callable[[Arrays, Arrays], tuple[Array, Arrays]]:
        jax, loss = self.jax, functools.partial(workload.loss, self.ops())
        transform = {
            "hessian": jax.hessian(loss),
            "jacobian": jax.jacrev(loss),
            "per_sample": jax.vmap(jax.grad(loss), in_axes=(None, 0)),
        }.get(workload.step)
        if transform is None:
            return jax.value_and_grad(loss)  # type: ignore[no-any-return]
        return lambda params, data: (None, jax.tree.leaves(transform(params, data)))

    def adam(self, state: Arrays, gradient: Array) -> Arrays:
        """A parameter's state is itself, two moments, and the powers of their decays."""
        (param, mean, square, powers), (first, second) = state, ADAM_DECAYS
        mean, square = mean + (1 - first) * (gradient - mean), square + (1 - second) * (gradient**2 - square)
        powers = powers * np.array(ADAM_DECAYS, np.float32)
        spread = self.jax.numpy.sqrt(square * (1 / (1 - powers[1]))) + ADAM_EPSILON
        return [param - ADAM_RATE / (1 - powers[0]) * mean / spread, mean, square, powers]

    def training(self, workload: Workload, params: Arrays, data: Arrays) -> Step:
        """A JAX program keeps its gradients inside the step, and returning them would double a recommender's time. So
        those that the libraries must agree on are computed once, beforehand."""
        jax, jnp, derive = self.jax, self.jax.numpy, self.derivatives(workload)
        _, first_gradients = jax.jit(derive)(params, data)
        if workload.step == "adam":
            states = [[p, jnp.zeros_like(p), jnp.zeros_like(p), jnp.ones(2, p.dtype)] for p in params]
        else:
            states = [[p] for p in params]

        def update(state: Arrays, gradient: Array) -> Arrays:
            return self.adam(state, gradient) if workload.step == "adam" else [state[0] - LEARNING_RATE * gradient]

        def whole_step(states: list[Arrays], data: Arrays) -> tuple[Array, list[Arrays]]:
            loss, gradients = derive([state[0] for state in states], data)
            return loss, list(map(update, states, gradients))

        compiled = jax.jit(whole_step, donate_argnums=0)

        def step() -> tuple[Array, Arrays]:
            loss, states[:] = compiled(states, data)
            return loss.block_until_ready(), first_gradients

        return step

    def build(self, workload: Workload, mode: str) -> Step:
        params, data = ([self.jax.numpy.array(a) for a in arrays] for arrays in (workload.params, workload.data))
        if workload.step in ("sgd", "adam"):
            return self.training(workload, params, data)
        run = self.jax.jit(self.derivatives(workload))

        # `jax.device_get` would add 70 microseconds, and `jax.block_until_ready` about 5, to walk the results.
        def objective() -> tuple[Array, Arrays]:
            loss, gradients = run(workload.params, data)
            return np.asarray(loss), [np.asarray(gradient) for gradient in gradients]

        def step() -> tuple[Array, Arrays]:
            loss, gradients = run(params, data)
            gradients[-1].block_until_ready()  # the results of one call become ready together
            return loss, gradients

        return objective if workload.step == "objective" else step
