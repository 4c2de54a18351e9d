"""Cases for random draws and densities."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from .case import MATRIX, Case, constant, positive

PARAMETERS = positive(MATRIX)


def draws() -> Iterator[Case]:
    def draw(operator: str, peer: str | Callable[..., Any], count: int = 1, **params: Any) -> Case:
        return Case(operator, [PARAMETERS] * count, peer, params, backward=False, comparable=False)

    yield draw("_random_uniform_like", "rand_like")
    yield draw("_random_normal_like", "randn_like")
    yield draw("_random_exponential_like", lambda t, x: t.empty_like(x).exponential_())
    yield draw("_random_gamma_like", "_standard_gamma", alpha=1.25)
    yield draw("_random_poisson_like", "poisson", lam=1.25)
    yield draw("_sample_poisson", "poisson")
    yield draw("_sample_normal", "normal", 2)
    yield draw("_sample_exponential", lambda t, rate: t.empty_like(rate).exponential_() / rate)
    yield draw("_sample_gamma", lambda t, shape, scale: t._standard_gamma(shape) * scale, 2)
    yield draw("_shuffle", lambda t, x: x[t.randperm(len(x))])
    yield draw("_sample_multinomial", lambda t, x: t.multinomial(x, 1))
    yield Case(
        "_random_randint",
        [constant(MATRIX)],
        lambda t, x: t.randint(0, 1000, x.shape, dtype=t.int32),
        lambda shape: {"low": 0, "high": 1000, "shape": shape},
        backward=False,
        comparable=False,
        inputs_are_sizes=True,
    )
    yield Case("Dropout", [MATRIX], "nn.functional.dropout", {"mode": "always"}, comparable=False)


def densities() -> Iterator[Case]:
    """Where our operator looks for negative samples, PyTorch checks its arguments, as it does by default."""

    def density(operator: str, distribution: str, count: int, checks_range: bool = True) -> Case:
        def peer(t: Any, x: Any, *parameters: Any) -> Any:
            columns = (parameter[:, None] for parameter in parameters)
            return getattr(t.distributions, distribution)(*columns, validate_args=checks_range).log_prob(x)

        return Case(operator, [PARAMETERS, *[positive(((7,), (509,)))] * count], peer, {"is_log": True})

    yield density("_random_pdf_normal", "Normal", 2, checks_range=False)
    yield density("_random_pdf_exponential", "Exponential", 1)
    yield density("_random_pdf_gamma", "Gamma", 2)


CASES = [*draws(), *densities()]
