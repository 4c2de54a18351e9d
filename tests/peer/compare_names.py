"""What every operator calls its inputs and outputs, against real MXNet: programs and checkpoints rely on the names."""

from collections import defaultdict

import pytest
from peer_side import symbol_names

import mxautograd as mx
from mxautograd._signature import signature_of
from samples import all_samples

ROWS = defaultdict(list)
for row in all_samples().values():
    ROWS[signature_of(row.operator).canonical_name].append(row)
for name in ("reset_arrays", "multi_sgd_mom_update", "preloaded_multi_sgd_mom_update"):
    del ROWS[name]  # MXNet crashes or fails when it makes a Symbol of these

# These operators of mx.np have other names than MXNet's, or other parameters, so that it refuses the rows.
NUMPY_DIFFERENCES = {
    *(f"_npi_{name}" for name in ("unique", "insert_tensor", "arctan2", "hypot", "var", "std", "average")),
    *(f"_npi_{name}" for name in ("concatenate", "hstack", "dstack", "split", "flip")),
    *("_npx_relu", "_npx_sigmoid", "_np_atleast_1d", "_np_atleast_2d", "_np_atleast_3d"),
}


def calls_of(name):
    """Each row with its inputs given, and with them left for the Symbol to name."""
    signature = signature_of(name)
    parameters = {parameter.name: parameter for parameter in signature.parameters}
    for sample in ROWS[name]:
        texts = {key: parameters[key].text(value) for key, value in sample.params.items() if key in parameters}
        params = {key: text for key, text in texts.items() if text is not None}
        if signature.count_parameter:
            params[signature.count_parameter] = len(sample.inputs)
        yield name, params, len(sample.inputs)
        # Known differences: we say arg0, arg1... in these lists, and `src`, as MXNet's own signature does.
        if "multi" not in name.split("_") and name not in ("amp_multicast", "_cvimresize"):
            yield name, params, 0


def without_known_differences(call, names):
    """The names, less the differences from MXNet that docs/compatibility.md lists."""
    (name, params, _), (arguments, states, outputs) = call, names
    if "multi" in name.split("_") and name.endswith("_update"):
        arguments, states = sorted(arguments + states), []
    return arguments, states, outputs[:1] if params.get("act_type") == "rrelu" else outputs


@pytest.mark.parametrize("name", ROWS)
def test_inputs_states_and_outputs_have_mxnets_names(peer, peer_operators, name):
    if name not in peer_operators:
        pytest.skip("MXNet has no such operator")
    if name in NUMPY_DIFFERENCES:
        pytest.xfail("docs/compatibility.md lists this difference")
    calls = list(calls_of(name))
    answers = zip(calls, symbol_names(mx.library_path(), calls), peer("own_symbol_names", calls), strict=True)
    compared = [(call, ours, theirs) for call, ours, theirs in answers if theirs]
    assert compared, "MXNet refused every call"
    for call, ours, theirs in compared:
        assert without_known_differences(call, ours) == without_known_differences(call, theirs), call
