"""Every row of the sample table: under vmap against a loop, and in forward mode against reverse mode."""

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd
from sample_calls import TOLERANCE, array, as_list, assert_close, call, call_unseeded, float_outputs, marked
from sample_rows import has_gradient, mode, rows

ITEMS, MOST_COLUMNS = 3, 400
ADD_TO_THEIR_GRADIENT = {"_shift_gradient", "IdentityAttachKLSparseReg"}


def tolerance_for(sample, x):
    names = [np.dtype(x.dtype).name, *as_list(sample.output_dtype)]
    return 10 * sample.slack * max(TOLERANCE.get(name, 0) for name in names)


def draws_random_numbers(sample, values):
    with mode(sample):
        call(sample, [array(x) for x in values])
    after_call = nd.random.uniform().asscalar()
    mx.random.seed(7)
    return after_call != nd.random.uniform().asscalar()


def items_of(sample):
    """Inputs for each item. Given values, such as indices, are reordered if the operator takes that."""
    rng, dtype = sample.rng(), sample.dtypes[0]
    items = [sample.draw(dtype, rng) for _ in range(ITEMS)]
    for position, spec in enumerate(sample.inputs):
        if hasattr(spec, "values") and items[1][position].ndim:
            reordered = [np.roll(x, 1, -1) if i == position else x for i, x in enumerate(items[1])]
            try:
                with mode(sample):
                    call(sample, [array(x) for x in reordered])
            except mx.MXNetError:
                continue
            items[1] = reordered
    return items


def mapped_positions(sample, values):
    """All inputs together, and then each alone. An input that the operator overwrites is always mapped."""
    everything, states = set(range(len(values))), set(sample.updates(*values) if sample.updates else ())
    if sample.operator == "_adamw_update":  # also in the rows where it writes back what was there
        states = {2, 3}
    alone = [{position} | states for position in sorted(everything)[:4]]
    return [everything, *(positions for positions in alone if positions != everything)]


def mapped_call(sample, positions):
    """The first argument only says how many items there are, for operators without inputs."""
    in_axes = [0, *(0 if i in positions else None for i in range(len(sample.inputs)))]
    function = mx.vmap(lambda count, *arrays: [*call_unseeded(sample, arrays), count], in_axes)
    return lambda arrays: function(nd.zeros(ITEMS), *arrays)[:-1]


def stacked_inputs(items, positions):
    return [np.stack(column) if i in positions else column[0] for i, column in enumerate(zip(*items, strict=True))]


def item_of(stack, item):
    """A copy, with no axes if the stack has one."""
    return nd._internal._view(stack.slice_axis(0, item, item + 1), shape=stack.shape[1:])


def loop(sample, arrays, positions):
    """The outputs and the inputs after the calls, each stacked."""
    calls = [[item_of(x, item) if i in positions else x for i, x in enumerate(arrays)] for item in range(ITEMS)]
    outputs = [call_unseeded(sample, inputs) for inputs in calls]
    inputs = [nd.stack(*column) if i in positions else column[0] for i, column in enumerate(zip(*calls, strict=True))]
    return [nd.stack(*column) for column in zip(*outputs, strict=True)], inputs


def weights_for(arrays):
    rng = np.random.RandomState(0)
    return [array(np.asarray(rng.uniform(0.5, 1.5, x.shape)).astype(x.dtype)) for x in arrays]


def assert_all_close(sample, found, expected):
    for got, want in zip(found, expected, strict=True):
        assert got.dtype == want.dtype
        if not np.array_equal(got.asnumpy(), want.asnumpy()):  # most results are equal, which is quicker to see
            assert_close(got, want.asnumpy(), tolerance_for(sample, want))


def check_mapped_values(sample, values, positions, is_random):
    arrays, twins = ([array(x) for x in values] for _ in range(2))
    with mode(sample):
        expected, updated = loop(sample, twins, positions)
        found = mapped_call(sample, positions)(arrays)
    assert [(y.shape, y.dtype) for y in found] == [(y.shape, y.dtype) for y in expected]
    if not is_random:
        assert_all_close(sample, found + arrays, expected + updated)


def check_mapped_gradients(sample, values, positions):
    """Both ways round: the gradient of a mapped call, and the mapped gradient, which batches the rule's operators."""

    def gradients(function, arrays):
        with autograd.record(train_mode=sample.training):
            heads = [y.sin() for y in float_outputs(function(arrays))]
        return autograd.grad(heads, [arrays[i] for i in sample.differentiable])

    expected = gradients(lambda x: loop(sample, x, positions)[0], marked(sample, values)[0])
    assert_all_close(sample, gradients(mapped_call(sample, positions), marked(sample, values)[0]), expected)
    in_axes = [0 if i in positions else None for i in range(len(values))]
    each = mx.vmap(lambda *x: gradients(lambda x: call_unseeded(sample, x), x), in_axes)(*marked(sample, values)[0])
    totals = [
        g if i in positions else nd._internal._sum_to(g, shape=values[i].shape)
        for i, g in zip(sample.differentiable, each, strict=True)
    ]
    assert_all_close(sample, totals, expected)


@rows(lambda sample: not sample.needs_values)
def test_vmap_matches_a_loop(sample):
    items = items_of(sample)
    is_random = draws_random_numbers(sample, items[0])
    for positions in mapped_positions(sample, items[0]):
        values = stacked_inputs(items, positions)
        check_mapped_values(sample, values, positions, is_random)
        if has_gradient(sample) and not is_random and sample.operator != "_detach":
            check_mapped_gradients(sample, values, positions)


def is_loss_head(sample):
    ignores_head = sample.operator.endswith("Output") or sample.operator in ("make_loss", "MakeLoss")
    return ignores_head and not sample.params.get("out_grad")


def function_of(sample, values, positions):
    """The row as a function of some of its inputs, and the arrays for those."""

    def function(*chosen):
        given = dict(zip(positions, chosen, strict=True))
        return float_outputs(call(sample, [given[i] if i in given else array(x) for i, x in enumerate(values)]))

    return function, [array(values[i]) for i in positions]


def check_transpose(sample, function, primals):
    """The tangent weighted by w is the gradient for w, weighted by the direction."""
    directions = weights_for(primals)
    outputs, pull_back = autograd.vjp(function, *(x.copy() for x in primals))
    weights = weights_for(outputs)
    gradients, tangents = pull_back(weights), autograd.jvp(function, primals, directions)[1]
    assert [(t.shape, t.dtype) for t in tangents] == [(y.shape, y.dtype) for y in outputs]
    forward, reverse = (
        np.concatenate([(a.asnumpy() * b.asnumpy()).ravel() for a, b in zip(*pair, strict=True)])
        for pair in [(tangents, weights), (gradients, directions)]
    )
    scale = max(tolerance_for(sample, y) for y in outputs) * max(1, np.abs(reverse[np.isfinite(reverse)]).sum())
    assert forward.sum() == pytest.approx(reverse.sum(), abs=scale, nan_ok=True)


def check_jacobians(sample, function, primals, has_forward_mode):
    """A Jacobian batches the operator's rule while the saved values stay unbatched, which vmap alone does not."""

    def two_numbers(*chosen):
        total = sum(y.astype("float64").sin().sum() for y in function(*chosen))
        return nd.concat(total, -2 * total, dim=0)

    result, pull_back = autograd.vjp(two_numbers, *primals)
    expected = [nd.stack(*column) for column in zip(*map(pull_back, nd.eye(2, dtype="float64")), strict=True)]
    assert_all_close(sample, autograd.jacrev(two_numbers, range(len(primals)))(*primals), expected)
    # Zero times an infinite slope is NaN, which the two modes spread to different entries.
    if has_forward_mode and all(x.size <= MOST_COLUMNS and np.isfinite(x.asnumpy()).all() for x in [result, *expected]):
        assert_all_close(sample, autograd.jacfwd(two_numbers, range(len(primals)))(*primals), expected)


@rows(has_gradient)
def test_forward_mode_and_jacobians_match_reverse_mode(sample):
    values, everything = sample.draw(), sample.differentiable
    has_forward_mode = not is_loss_head(sample) and sample.operator not in ADD_TO_THEIR_GRADIENT
    function, primals = function_of(sample, values, everything)
    with mode(sample):
        if is_loss_head(sample):
            with pytest.raises(mx.MXNetError, match="a convention and not its derivative"):
                autograd.jvp(function, primals, primals)
        if not sample.updates:
            check_jacobians(sample, function, primals, has_forward_mode)
        alone = [[i] for i in everything[:4]] if len(everything) > 1 else []
        for positions in [everything, *alone] if has_forward_mode else []:
            check_transpose(sample, *function_of(sample, values, positions))
