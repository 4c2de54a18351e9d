"""Every row of the sample table gives the same through a plan or a checkpoint as in an eager call."""

import pytest

import mxautograd as mx
from mxautograd import autograd, nd, sym
from sample_calls import TOLERANCE, array, as_list, assert_close, call, call_unseeded, float_outputs, marked
from sample_symbols import SAMPLES, as_symbol

DIFFERENTIABLE = {name: row for name, row in SAMPLES.items() if row.differentiable and "float64" in row.dtypes}


def through_cached_op(sample):
    op = nd.CachedOp(as_symbol(sample))

    def run(arrays):
        mx.random.seed(7)
        return as_list(op(*arrays))

    return run


def assert_agree(sample, found, expected):
    for got, want in zip(found, expected, strict=True):
        assert got.dtype == want.dtype
        assert_close(got, want.asnumpy(), sample.slack * TOLERANCE.get(want.asnumpy().dtype.name, 0))


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES.keys())
def test_values_and_updated_inputs(sample):
    cached = through_cached_op(sample)
    for dtype in sample.dtypes:
        first, second = ([array(values) for values in sample.draw(dtype)] for _ in range(2))
        with autograd.train_mode() if sample.training else autograd.predict_mode():
            assert_agree(sample, cached(first) + first, call(sample, second) + second)


@pytest.mark.parametrize("sample", DIFFERENTIABLE.values(), ids=DIFFERENTIABLE.keys())
def test_a_result_that_is_added_to_an_earlier_one(sample):
    """A plan has the operator's kernel add to the earlier result, if the kernel says that it can."""
    with autograd.train_mode() if sample.training else autograd.predict_mode():
        result = array(call(sample, [array(values) for values in sample.draw()])[0].asnumpy().ravel())
        op = nd.CachedOp(sym.exp(sym.var("earlier")) + as_symbol(sample)[0].reshape((-1,)))
        mx.random.seed(7)
        found = op(nd.zeros(result.shape, dtype=result.dtype), *map(array, sample.draw()))
    assert_agree(sample, [found], [result + 1])


def derivatives(sample, function, arrays, variables, order):
    with autograd.record(train_mode=sample.training):
        terms = float_outputs(function(arrays))
        for left in reversed(range(order)):
            heads = [term.sin() for term in terms] + [x * 0 for x in variables]
            terms = autograd.grad(heads, variables, create_graph=left > 0)
    return terms


@pytest.mark.parametrize("sample", DIFFERENTIABLE.values(), ids=DIFFERENTIABLE.keys())
def test_derivatives(sample):
    def eager(arrays):
        return call(sample, arrays)

    def traced(arrays):
        return call_unseeded(sample, arrays)

    def captured(order):
        mx.random.seed(7)
        inputs = [array(values) for values in sample.draw()]
        return mx.jit(lambda x: derivatives(sample, traced, x, [x[i] for i in sample.differentiable], order))(inputs)

    for order in range(1, 2 + (sample.order >= 2)):
        expected = derivatives(sample, eager, *marked(sample, sample.draw()), order)
        found = derivatives(sample, through_cached_op(sample), *marked(sample, sample.draw()), order)
        assert_agree(sample, found, expected)
        if not sample.needs_values:
            assert_agree(sample, captured(order), expected)
    mx.random.seed(7)
    checkpointed = autograd.checkpoint(
        lambda arrays: [y if y.stype == "default" else y.tostype("default") for y in traced(arrays)]
    )
    repeated = derivatives(sample, checkpointed, *marked(sample, sample.draw()), order)
    assert_agree(sample, repeated, expected)
