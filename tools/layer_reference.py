"""Prints docs/layer-reference.md from the library's table of layers."""

import itertools

from mxautograd.nn._table import LayerInfo, Option, layer_table

INTRODUCTION = """\
# Layer reference

This page lists every layer and loss in `mx.nn`, with its options. [Layers](layers.md) explains how to use them.
`make docs` generates this page from the library.

```python
from mxautograd import nd, nn

layer = nn.Conv2d(out_channels=8, kernel_size=3, stride=(1, 2))
assert layer(nd.ones((4, 1, 9, 9))).shape == (4, 8, 7, 4)
```

You give the options when you make a layer, in the order of its table or by keyword. If the input's size has the default
`None`, the layer can [take it from the first call](layers.md#sizes-from-the-first-call). An option that describes a
window, such as `stride`, takes one number for all axes or one for each. You call a layer with one input, unless its
entry lists more."""


def entry(info: LayerInfo) -> str:
    """A layer's doc starts with a verb, so with the name in front it is a sentence."""
    doc = (info.doc[0].lower() + info.doc[1:]).replace(" * ", r" \* ")
    call = f" Call it with `{info.call_signature()}`." if len(info.inputs) > 1 else ""
    return f"- `{info.name}` {doc}{call}"


def row(option: Option) -> str:
    default = option.declaration().partition("=")[2]
    return f"| `{option.name}` | {f'`{default}`' if default else 'Required'} | {option.doc} |"


def main() -> None:
    print(INTRODUCTION)
    for options, neighbours in itertools.groupby(layer_table(), key=lambda info: info.options):
        layers = list(neighbours)
        print(f"\n## {', '.join(info.name for info in layers)}\n")
        print(*map(entry, layers), sep="\n")
        if options:
            print("\n| Option | Default | Meaning |\n|---|---|---|")
            print(*map(row, options), sep="\n")


if __name__ == "__main__":
    main()
