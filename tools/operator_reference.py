"""Prints docs/operators.md from the library's operator table. `make docs` runs it."""

from collections import defaultdict

from mxautograd._signature import REQUIRED, Signature, operator_names, signature_of

INTRODUCTION = """\
# Operators

Generated from the library by `make docs`. Every binding has each operator under these names. Inputs come first and
parameters follow, in positional order; one without a default is required. `help()` in Python describes each parameter.
"""

# A title, and the prefixes that belong under it. The first match wins.
SECTIONS = {
    "Linear algebra (`mx.nd.linalg`)": ("_linalg_",),
    "Random (`mx.nd.random`)": ("_random_", "_sample_"),
    "Images": ("_image_",),
    "Contributed (`mx.nd.contrib`)": ("_contrib_",),
    "NumPy's rules (`mx.nd._internal`, behind `mx.np`)": ("_numpy_",),
    "MXNet's `mx.np` (`mx.nd._internal`)": ("_np_", "_npi_", "_npx_"),
    "Internal (`mx.nd._internal`)": ("_",),
    "General (`mx.nd`)": ("",),
}


def row(signature: Signature, aliases: list[str]) -> str:
    inputs = ["*" * signature.variadic + name for name in signature.inputs]
    parameters = [p.name if p.default is REQUIRED else f"{p.name}={p.default!r}" for p in signature.parameters]
    names = ", ".join(f"`{name}`" for name in [signature.name, *aliases])
    cells = [names, ", ".join(inputs), ", ".join(parameters), signature.summary]
    return "| " + " | ".join(cell.replace("|", r"\|").replace("*", r"\*") for cell in cells) + " |"


def reference() -> str:
    aliases: dict[str, list[str]] = defaultdict(list)
    for name in sorted(operator_names(), key=lambda name: (name.lower(), name)):
        canonical = signature_of(name).canonical_name
        aliases[canonical] += [] if name == canonical or name.startswith("_") else [name]
    rows: dict[str, list[str]] = defaultdict(list)
    for name in sorted(aliases, key=lambda name: (name.lower(), name)):
        title = next(title for title, prefixes in SECTIONS.items() if name.startswith(prefixes))
        rows[title].append(row(signature_of(name), aliases[name]))
    *others, general = SECTIONS
    heading = "| Operator | Inputs | Parameters | What it gives |\n|---|---|---|---|\n"
    return INTRODUCTION + "".join(
        f"\n## {title}\n\n{heading}" + "\n".join(rows[title]) + "\n" for title in [general, *others]
    )


if __name__ == "__main__":
    print(reference(), end="")
