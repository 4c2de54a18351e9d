"""Where MXNet 1.9.1 gives another result, and why ours stands. docs/compatibility.md tells users."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Difference(NamedTuple):
    """One result of one call on which the libraries disagree."""

    what: str  # "output 0", "gradient 1", "input 3" (afterwards), or "refusal"
    params: dict
    dtype: str
    inputs: list
    ours: object
    theirs: object


class Known(NamedTuple):
    reason: str
    operators: str
    what: str
    when: Callable[[Difference], object] = lambda d: True


def only_where_theirs_is_not_finite(d):
    finite = np.isfinite(d.theirs)
    return np.allclose(d.ours[finite], d.theirs[finite], rtol=1e-3)


def has(**params):
    return lambda d: all(d.params.get(name) == value for name, value in params.items())


def has_huge_or_infinite_input(d):
    return any(not (np.abs(x.astype("float64")) < 2**53).all() for x in d.inputs)


def has_ties(d):
    return np.unique(d.inputs[0]).size < d.inputs[0].size


NORMALISATIONS = "BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm"
POWERS = "_power _power_scalar _rpower_scalar broadcast_power"

KNOWN = [
    Known(
        "MXNet gives NaN at zero",
        f"{POWERS} _hypot broadcast_hypot norm prod",
        "gradient",
        only_where_theirs_is_not_finite,
    ),
    Known("MXNet gives NaN for a rate of zero", "_random_pdf_poisson", "output", only_where_theirs_is_not_finite),
    Known("MXNet gives NaN for p=1", "Dropout", "", has(p=1)),
    Known("tied entries share the gradient", "max min", "gradient", has_ties),
    Known(
        "MXNet rounds integers through floats",
        f"{POWERS} _mod ceil fix floor rint round trunc",
        "output",
        lambda d: d.dtype == "int64",
    ),
    Known("statistics are updated in forward", NORMALISATIONS, ("input 3", "input 4")),
    Known("MXNet overwrites a fixed gamma with ones", NORMALISATIONS, "input 1", lambda d: (d.theirs == 1).all()),
    Known("MXNet leaves them unset outside training", "_contrib_SyncBatchNorm", ("output 1", "output 2")),
    Known("gradients flow through the statistics", "GroupNorm LayerNorm", "gradient 0", has(output_mean_var=True)),
    Known(
        "MXNet's gradient is not the derivative",
        "LeakyReLU",
        "gradient",
        lambda d: d.params.get("act_type") == "selu" or d.params.get("slope", 0) < 0,
    ),
    Known("MXNet uses a mask that it never set", "LeakyReLU", ("gradient", "output 1"), has(act_type="rrelu")),
    Known("MXNet multiplies by the output, not the gradient", "SoftmaxOutput", "gradient", has(out_grad=True)),
    Known(
        "MXNet's oneDNN path takes the last axis alone",
        "SoftmaxActivation",
        "",
        lambda d: d.dtype == "float32" and d.inputs[0].ndim > 2,
    ),
    Known(
        "a label that cannot fit has a constant loss",
        "CTCLoss",
        "gradient",
        lambda d: (np.abs(d.ours).sum((0, 2)) == 0).any(),
    ),
    Known("a maximum keeps NaN and -inf", "Pooling", "", has_huge_or_infinite_input),
    Known("an infinite index clips to the end", "take", "", has_huge_or_infinite_input),
    Known("MXNet gives a gradient to overwritten values", "scatter_nd _scatter_set_nd", "gradient"),
    Known(
        "MXNet reads past a short row",
        "softmax",
        "",
        lambda d: len(d.inputs) == 2 and d.inputs[1].max() > min(d.inputs[0].shape),
    ),
    Known(
        "MXNet reads past a short row", "softmax_cross_entropy", "", lambda d: d.inputs[1].max() >= d.inputs[0].shape[1]
    ),
    Known("a density is 0 outside its support", "_random_pdf_uniform", ("output", "gradient")),
    Known("values on an edge fall as in NumPy", "_histogram", "output 0", lambda d: d.ours.sum() == d.theirs.sum()),
    Known("inf is not close to -inf", "_contrib_allclose", "output", has_huge_or_infinite_input),
    Known(
        "MXNet gives zeros for a gradient",
        "_contrib_box_decode _contrib_box_encode _contrib_box_iou _linalg_det",
        "gradient",
        lambda d: np.allclose(d.ours[d.theirs != 0], d.theirs[d.theirs != 0], rtol=1e-3),
    ),
    Known(
        "MXNet's gradient skips the change of format",
        "_contrib_box_nms",
        "gradient",
        lambda d: d.params.get("in_format", "corner") != d.params.get("out_format", "corner"),
    ),
    Known("MXNet's gradient is not flipped", "_image_flip_left_right _image_flip_top_bottom", "gradient"),
    Known(
        "MXNet leaves float16 results unset",
        "_contrib_arange_like",
        "output",
        lambda d: d.dtype == "float16",
    ),
    Known(
        "MXNet ignores this parameter",
        "_contrib_MultiBoxTarget",
        "output",
        lambda d: d.params.get("minimum_negative_samples"),
    ),
    Known(
        "MXNet makes more than topk matches",
        "_contrib_bipartite_matching",
        "output",
        lambda d: d.params.get("topk", -1) > 0,
    ),
    Known(
        "a size of 1 samples the centre",
        "_contrib_BilinearResize2D",
        "",
        lambda d: d.params.get("align_corners") is False and (1 in d.ours.shape[2:] or d.what != "output 0"),
    ),
    Known("MXNet overwrites the gradient", "_adamw_update", "input 1"),
    Known(
        "MXNet leaves the output of a skipped step unset",
        "_adamw_update _mp_adamw_update",
        "output",
        lambda d: not np.isfinite(d.inputs[-1]).all() or not d.inputs[-1].any(),
    ),
    Known(
        "MXNet ignores the master copy of float32 weights",
        "_multi_mp_adamw_update _multi_mp_lamb_update multi_mp_sgd_update multi_mp_sgd_mom_update "
        "preloaded_multi_mp_sgd_update preloaded_multi_mp_sgd_mom_update",
        ("input", "output"),
        lambda d: d.dtype == "float32",
    ),
    Known(
        "MXNet's CPU kernel ignores state clipping and sequence lengths",
        "RNN",
        ("output", "gradient"),
        lambda d: d.params.get("lstm_state_clip_min") is not None or d.params.get("use_sequence_length"),
    ),
    Known(
        "MXNet leaves the middle of an odd size unset",
        "_image_flip_left_right _image_flip_top_bottom",
        "output",
        lambda d: d.ours.shape[-2] % 2 or d.ours.shape[-3] % 2,
    ),
    Known("MXNet leaves the output unset", "all_finite", "output", has(init_output=False)),
    Known("sorting is stable, so the first of tied entries wins", "topk", "output", has_ties),
    Known(
        "MXNet passes the gradient on unchanged",
        "_image_random_brightness _image_random_contrast _image_random_saturation",
        "gradient",
    ),
    Known("MXNet takes grey from the blue channel alone", "_image_random_saturation", "output"),
    Known("MXNet forgets the float32 weights", "mp_lamb_update_phase2", "input 4"),
    Known("MXNet's momentum is not nag_mom_update's", "mp_nag_mom_update", "input 2"),
    Known(
        "MXNet does not check that the shapes fit, and reads whatever lies there",
        f"{NORMALISATIONS} Pooling _split_v2 _mp_adamw_update _contrib_ModulatedDeformableConvolution "
        "_contrib_DeformablePSROIPooling _contrib_PSROIPooling _contrib_index_copy "
        "_contrib_interleaved_matmul_encdec_valatt "
        "_contrib_interleaved_matmul_selfatt_qk _contrib_interleaved_matmul_selfatt_valatt",
        "refusal",
        lambda d: "expected" in d.ours,
    ),
]

NOT_COMPARABLE = {
    "_contrib_getnnz": "MXNet takes only csr matrices",
    "BatchNorm_v1": "MXNet takes its states only in a Symbol",
    "IdentityAttachKLSparseReg": "MXNet takes its state only in a Symbol",
    "_contrib_group_adagrad_update": "MXNet needs a sparse gradient",
    "_sparse_adagrad_update": "MXNet needs a sparse gradient",
    "_sparse_retain": "MXNet needs a sparse input",
    "_contrib_BatchNormWithReLU": "MXNet runs it only on the layouts that oneDNN takes",
    "_square_sum": "MXNet needs a sparse input",
    "amp_multicast": "MXNet's oneDNN build refuses float16 and float64",
    "_copyto": "MXNet needs `out`",
    "_set_value": "MXNet needs `out`",
    "_zeros_without_dtype": "MXNet runs it only in a Symbol",
}


def is_known(operator, difference):
    return any(
        operator in known.operators.split() and difference.what.startswith(known.what) and known.when(difference)
        for known in KNOWN
    )
