"""Prints docs/layer-reference.md from the library's table of layers."""

import itertools

from mxautograd.nn._table import layer_table

INTRODUCTION = """\
# Layer reference

`make docs` generates this page from the library's table. [Layers](layers.md) explains how to use them. An input size
whose default is `None` may be left to the first call. Window sizes take one number for all axes, or one for each."""


def main() -> None:
    print(INTRODUCTION)
    for options, neighbours in itertools.groupby(layer_table(), key=lambda info: info.options):
        layers = list(neighbours)
        print(f"\n## {', '.join(info.name for info in layers)}\n")
        for info in layers:
            print(f"- `{info.name}` is called with `{info.call_signature()}`. {info.doc}".replace(" * ", r" \* "))
        if options:
            print("\n| Option | Meaning |\n|---|---|")
        for option in options:
            print(f"| `{option.declaration()}` | {option.doc} |")


if __name__ == "__main__":
    main()
