"""Rows for operators that come as NumPy's and as MXNet's."""

from dataclasses import replace

from samples.sample import Sample


def twins(name, mxnet_name, *arguments, **options):
    """The two share a body, so MXNet's is tested in one dtype and to first order."""
    ours = Sample(f"_numpy_{name}", *arguments, **options)
    return [ours, replace(ours, operator=mxnet_name, dtypes=ours.dtypes[:1], order=min(ours.order, 1))]
