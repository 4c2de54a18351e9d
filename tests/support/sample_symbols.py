"""Rows of the sample table as Symbols, whose inputs are x0, x1..."""

import mxautograd as mx
from mxautograd._signature import signature_of
from sample_calls import operator_function
from samples import all_samples

# A Symbol is its outputs, so an operator without any cannot be one.
SAMPLES = {name: sample for name, sample in all_samples().items() if sample.operator not in ("_assign", "reset_arrays")}


def as_symbol(sample):
    variables = [mx.sym.var(f"x{i}") for i in range(len(sample.inputs))]
    function = operator_function(mx.sym, sample.operator)
    if signature_of(sample.operator).variadic:
        symbol = function(*variables, **sample.params)
    else:
        # A row lists just the inputs that its parameters call for, which need not be the signature's first ones.
        symbol = function(**sample.params)
        symbol = symbol(**dict(zip(symbol.list_inputs(), variables, strict=True)))
    return mx.sym.load_json(symbol.tojson(remove_amp_cast=False))
