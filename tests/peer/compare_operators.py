"""Every operator's values and first gradients against real MXNet's, on seeded variations of the sample table."""

import zlib
from collections import defaultdict

import numpy as np
import pytest
from known_differences import NOT_COMPARABLE, Difference, is_known
from peer_side import run_operator
from random_cases import variations
from real_mxnet import PeerError

import mxautograd as mx
from mxautograd._signature import signature_of
from samples import all_samples

VARIATIONS_PER_OPERATOR = 12
# MXNet keeps many constants and parameters in float32, whatever the arrays' type.
TOLERANCE = {"float64": 2e-5, "float32": 2e-4, "float16": 3e-2}

ROWS = defaultdict(list)
for row in all_samples().values():
    ROWS[signature_of(row.operator).canonical_name].append(row)


def agree(ours, theirs, tolerance):
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    if not np.issubdtype(ours.dtype, np.floating):
        return np.array_equal(ours, theirs)
    tolerance = max(tolerance, TOLERANCE[ours.dtype.name])
    scale = np.abs(theirs[np.isfinite(theirs)].astype("float64")).max(initial=0.1)
    return np.allclose(ours.astype("float64"), theirs, rtol=tolerance, atol=tolerance * scale, equal_nan=True)


def ask_both(peer, name, sample, dtype, values):
    """Both libraries' results. Where MXNet lacks only the gradient, values are compared; otherwise its error stands."""
    wanted = sample.differentiable if dtype in ("float32", "float64") and not sample.updates else []
    arguments = (name, values, sample.params, wanted, sample.training)
    try:
        theirs = peer("run_operator", *arguments)
    except PeerError:
        arguments = (name, values, sample.params, [], sample.training)
        theirs = peer("run_operator", *arguments)
    try:
        return run_operator(mx, *arguments), theirs
    except mx.MXNetError as error:
        return str(error), theirs


def is_random(sample, values):
    def draw(seed):
        mx.random.seed(seed)
        return run_operator(mx, sample.operator, values, sample.params, [], sample.training).get("output 0", 0)

    return bool(sample.check) or any(not np.array_equal(draw(0), draw(seed), equal_nan=True) for seed in range(1, 9))


def differences(sample, dtype, values, ours, theirs):
    """The generators differ, so for random results only shapes and dtypes count."""
    if isinstance(ours, str):
        return [Difference("refusal", sample.params, dtype, values, ours, None)]
    if is_random(sample, values):
        ours, theirs = ({what: np.zeros_like(x) for what, x in results.items()} for results in (ours, theirs))
    return [
        Difference(what, sample.params, dtype, values, ours.get(what), x)
        for what, x in theirs.items()
        if what not in ours or not agree(ours[what], x, sample.slack * TOLERANCE.get(dtype, 0))
    ]


def describe(d):
    return " ".join(
        f"{d.dtype} {[x.shape for x in d.inputs]} {d.params} {d.what}: {d.ours!r} against {d.theirs!r}".split()
    )


@pytest.mark.parametrize("name", sorted(ROWS))
def test_operator(peer, peer_operators, name):
    if name not in peer_operators:
        pytest.skip("one of our own")
    if name in NOT_COMPARABLE:
        pytest.skip(NOT_COMPARABLE[name])
    rng, compared, refusal, unknown = np.random.RandomState(zlib.crc32(name.encode())), 0, None, []
    for row in ROWS[name]:
        for sample, dtype, values in variations(row, rng, max(1, VARIATIONS_PER_OPERATOR // len(ROWS[name]))):
            try:
                results = ask_both(peer, name, sample, dtype, values)
            except PeerError as error:
                refusal = refusal or error
                continue
            compared += 1
            unknown += [describe(d) for d in differences(sample, dtype, values, *results) if not is_known(name, d)]
    assert compared, f"MXNet refused every case: {refusal}"
    assert not unknown, "\n".join(unknown)
