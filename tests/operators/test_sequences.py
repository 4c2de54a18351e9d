"""RNN and CTCLoss beyond the sample table: inference, dropout, long sequences and refusals."""

import numpy as np
import pytest
from scipy import special

import mxautograd as mx
from mxautograd import autograd
from sample_calls import array, assert_close, on_threads


def test_rnn_infers_parameters_and_states_from_data():
    rnn = mx.sym.RNN(
        mx.sym.var("data"),
        mode="lstm",
        state_size=3,
        num_layers=2,
        bidirectional=True,
        projection_size=2,
        state_outputs=True,
        use_sequence_length=True,
    )
    inputs, outputs, _ = rnn.infer_shape(data=(5, 4, 7))
    parameters = 2 * sum(12 * (features + 2 + 2) + 2 * 3 for features in (7, 4))
    assert inputs == [(5, 4, 7), (parameters,), (4, 4, 2), (4, 4, 3), (4,)]
    assert outputs == [(5, 4, 4), (4, 4, 2), (4, 4, 3)]


@pytest.mark.parametrize(("mode", "gates"), [("lstm", 4), ("gru", 3)])
@pytest.mark.parametrize("batch", [5, 25, 41])
def test_threads_that_take_rows_or_panels_change_no_bit(mode, gates, batch):
    size, rng = 301, np.random.RandomState(0)
    shapes = [(3, batch, 2), (gates * size * (size + 4),), *[(1, batch, size)] * (gates - 2)]
    arrays = [array(rng.uniform(-0.1, 0.1, shape).astype("float32")) for shape in shapes]
    derive = autograd.value_and_grad(lambda a: mx.nd.RNN(*a, mode=mode, state_size=size, num_layers=1).square().sum())
    results = []
    for threads in (1, 2, 3):
        with on_threads(threads):
            results.append(np.concatenate([gradient.asnumpy() for gradient in derive(arrays)[1]], None))
    np.testing.assert_array_equal(results[1:], [results[0]] * 2)


def test_joined_parameters_infer_the_first_layers_weights():
    parts = [mx.sym.var("input"), mx.sym.var("recurrent", shape=(9,)), mx.sym.var("biases", shape=(6,))]
    rnn = mx.sym.RNN(
        mx.sym.var("data"),
        mx.sym._internal._rnn_param_concat(*parts, dim=0),
        mode="rnn_tanh",
        state_size=3,
        num_layers=1,
    )
    assert rnn.infer_shape(data=(5, 4, 7))[0][1] == (21,)


@pytest.mark.parametrize(("layers", "training", "values"), [(2, True, {0, 2}), (2, False, {1}), (1, True, {1})])
def test_rnn_drops_between_layers_while_training(layers, training, values):
    passing_on = array([1.0, 0.0] * layers + [0.0, 0.0] * layers)
    with autograd.pause(train_mode=training):
        y = mx.nd.RNN(
            array(np.ones((20, 3, 1))),
            passing_on,
            array(np.zeros((layers, 3, 1))),
            mode="rnn_relu",
            state_size=1,
            num_layers=layers,
            p=0.5,
        )
    assert set(y.asnumpy().ravel()) == values


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"state_size": 0}, "state_size: expected"),
        ({"num_layers": 2**40}, "num_layers: expected"),
        ({"state_size": 2}, "parameters: expected shape"),
        ({"projection_size": 1}, "mode: expected lstm"),
        ({"p": -1}, "p: expected"),
    ],
)
def test_rnn_refuses_what_does_not_fit(params, message):
    arrays = [array(np.ones(shape)) for shape in [(2, 1, 1), 4, (1, 1, 1)]]
    with pytest.raises(mx.MXNetError, match=message):
        mx.nd.RNN(*arrays, **{"mode": "rnn_tanh", "state_size": 1, "num_layers": 1} | params)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ctc_counts_the_alignments_of_a_long_label(dtype):
    """With equal scores every path is as likely, and a label without repeats has C(T + L, 2L) of them."""
    frames, length, classes = 300, 37, 5
    label = array([1 + np.arange(length) % 4])
    loss = mx.nd.CTCLoss(array(np.zeros((frames, 1, classes), dtype)), label)
    assert_close(loss, [frames * np.log(classes) - np.log(special.comb(frames + length, 2 * length))])


def test_ctc_ignores_frames_beyond_a_sequence():
    x = array([[[0.0, 0.0]], [[np.nan, np.inf]]])
    x.attach_grad()
    with autograd.record():
        loss = mx.nd.CTCLoss(x, array([[1]]), array([1]), use_data_lengths=True)
    loss.backward()
    assert_close(loss, [np.log(2)])
    assert_close(x.grad, [[[0.5, -0.5]], [[0, 0]]])


def test_ctc_kernel_matches_its_definition_on_wide_lattices():
    rng = np.random.RandomState(0)
    x, labels = array(rng.randn(60, 3, 6)), array(rng.randint(1, 6, (3, 20)))
    x[3, :, 2] = -np.inf
    x.attach_grad()
    with autograd.record():
        loss = mx.nd.CTCLoss(
            x, labels, array([60, 45, 9]), array([20, 17, 3]), use_data_lengths=True, use_label_lengths=True
        )
        defined = autograd.grad(loss, [x], create_graph=True)[0].asnumpy()
    loss.backward()
    assert np.isfinite(defined).all()
    assert_close(x.grad, defined)


@pytest.mark.parametrize(
    ("label", "frames", "message"), [(3, 2, "label"), (-1, 2, "label"), (np.nan, 2, "label"), (1, 3, "data_lengths")]
)
def test_ctc_refuses_values_out_of_range(label, frames, message):
    with pytest.raises(mx.MXNetError, match=f"{message}: expected values from 0 to 2"):
        mx.nd.CTCLoss(array(np.ones((2, 1, 3))), array([[label]]), array([frames]), use_data_lengths=True)
