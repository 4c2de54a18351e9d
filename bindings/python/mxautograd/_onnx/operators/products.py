"""Matrix products."""

from ..spelling import cast, transpose
from ..table import translates
from ..values import Value, apply


def _transposed(x: Value) -> Value:
    return transpose(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


def _as_stored(x: Value) -> tuple[Value, bool]:
    """Leaves the exchange of the last two axes to the product, which reads a transposed operand at no cost."""
    if x.op != "_numpy_transpose" or x.attrs["axes"][-2] != x.ndim - 1:
        return x, False
    return _transposed(x), True


@translates("MatMul")
def matmul(a: Value, b: Value) -> Value:
    if a.is_float and a.size and a.ndim >= 2 and b.ndim == 2 and not b.varies:
        return apply("FullyConnected", a, transpose(b, (1, 0)), num_hidden=b.shape[1], no_bias=True, flatten=False)
    if a.is_float and a.size and a.ndim == b.ndim > 2 and a.shape[:-2] == b.shape[:-2]:
        (a, transpose_a), (b, transpose_b) = _as_stored(a), _as_stored(b)
        return apply("batch_dot", a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    return apply("_numpy_matmul", a, b)


@translates("Gemm")
def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    def scaled(x: Value, factor: float) -> Value:
        return x if factor == 1 else (x if x.is_float else cast(x, "float64")) * factor

    product = scaled(matmul(_transposed(a) if transA and a.ndim > 1 else a, _transposed(b) if transB else b), alpha)
    return cast(product + scaled(c, beta) if c and beta else product, a.dtype)


@translates("Einsum")
def einsum(*operands: Value, equation: str) -> Value:
    return apply("_numpy_einsum", *operands, subscripts=equation.replace(" ", ""))
