"""Writes the C# wrappers of the library's operators: the classes ND, NP and Sym, and enums for choices.

The same file gets the layers and the readers of files, from the modules beside this one.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import escape

from emit_layers import layers
from emit_readers import readers
from spelling import Argument, camel, documented, enums, exposed, parameter_argument, pascal, required_first

from mxautograd._signature import Signature, operator_names, signature_of

PUBLIC_PREFIXES = ("_contrib_", "_linalg_", "_image_")
# Of twins, the last one counts: it follows NumPy 2, and the others follow MXNet's mx.np.
NUMPY_PREFIXES = ("_np_", "_npi_", "_numpy_")
# C#'s operators between an array and a number: what they give, and the operators for a number on the right and left.
ARITHMETIC = {
    "+": ("The sum.", "plus", "plus"),
    "-": ("The difference.", "minus", "rminus"),
    "*": ("The product.", "mul", "mul"),
    "/": ("The quotient.", "div", "rdiv"),
    "%": ("The remainder, with the sign of the divisor.", "mod", "rmod"),
}
COMPARISONS = {
    "<": ("1 where the left is less, and otherwise 0.", "lesser", "greater"),
    ">": ("1 where the left is greater, and otherwise 0.", "greater", "lesser"),
    "<=": ("1 where the left is less or equal, and otherwise 0.", "lesser_equal", "greater_equal"),
    ">=": ("1 where the left is greater or equal, and otherwise 0.", "greater_equal", "lesser_equal"),
}
# Parameters that an operator gained after a release. They follow `out` and `name`, which may be passed by position.
LATER_PARAMETERS = {"_resample": ["filter"], "_resample_adjoint": ["filter"]}
# The names that other .NET libraries use, for operators that the table spells otherwise.
FAMILIAR_NAMES = {
    "Atan2": "_numpy_arctan2",
    "IsFinite": "_numpy_isfinite",
    "IsNaN": "_numpy_isnan",
    "MatMul": "_numpy_matmul",
    "Permute": "transpose",
    "Roll": "_numpy_roll",
    "Tril": "_numpy_tril",
    "Triu": "_numpy_triu",
    "Unsqueeze": "expand_dims",
}
# More of them, which also take a number. The operators are broadcast_NAME and _NAME_scalar.
FAMILIAR_PAIRS = {"Equal": "equal", "Maximum": "maximum", "Minimum": "minimum", "NotEqual": "not_equal"}


def key_of(signature: Signature) -> tuple[str, str]:
    """The type and the value of the tuple that holds a call's parameters. It compares by value."""
    fields = [("int", f"{camel(signature.inputs[0])}.Count")] if signature.count_parameter else []
    for parameter in exposed(signature):
        name, kind, _, _ = parameter_argument(signature, parameter)
        if "[]" in kind:
            kind, name = "string?", f"ParameterText.OfList({name})"
        elif parameter.kind.endswith(" or None"):
            kind, name = f"OrNone<{kind[:-1]}>", f"new({name})"
        fields.append((kind.replace("double", "Exact"), name))
    kinds, values = (", ".join(field[column] for field in fields) for column in (0, 1))
    return (f"({kinds})", f"({values})") if len(fields) > 1 else (f"ValueTuple<{kinds}>", f"new({values})")


def table_entry(signature: Signature) -> str:
    """A property that makes the operator on first use."""
    name = signature.canonical_name
    keys = [key for key in (signature.count_parameter, *(p.name for p in exposed(signature))) if key]
    kind = f"Operator<{key_of(signature)[0]}>" if keys else "Operator"
    texts = ", ".join(f'"{text}"' for text in (name, *keys))
    return f"static {kind}? made_{name};\ninternal static {kind} op_{name} => made_{name} ??= new({texts});"


def bound(signature: Signature) -> str:
    has_key = signature.count_parameter or exposed(signature)
    return f"Operators.op_{signature.canonical_name}" + (f".With({key_of(signature)[1]})" if has_key else "")


def method(name: str, signature: Signature, result: str, arguments: list[Argument], body: str) -> str:
    later = [camel(parameter) for parameter in LATER_PARAMETERS.get(signature.canonical_name, [])]
    arguments = sorted(required_first(arguments), key=lambda argument: argument.name in later)
    lines = documented(signature.summary, arguments, f"The library's operator <c>{signature.name}</c>.")
    return "\n".join([*lines, f"public static {result} {name}({', '.join(map(str, arguments))}) => {body};"])


def inputs_of(signature: Signature, kind: str, *, extension: bool) -> list[Argument]:
    if signature.variadic:
        return [Argument(camel(signature.inputs[0]), f"IReadOnlyList<{kind}>", None, "The inputs.")]
    inputs = [Argument(camel(name), kind, None, f"The input `{name}`.") for name in signature.inputs]
    return [first._replace(type="this " * extension + kind) for first in inputs[:1]] + inputs[1:]


def array_method(name: str, signature: Signature, *, extension: bool) -> str:
    parameters = [parameter_argument(signature, parameter) for parameter in exposed(signature)]
    inputs = inputs_of(signature, "NDArray", extension=extension)
    absent = "null" if all(parameter.default for parameter in parameters) else None
    for position, input_name in enumerate(signature.inputs):
        if input_name in signature.optional_inputs:
            doc = f"{inputs[position].doc} Null if the parameters leave it out."
            inputs[position] = inputs[position]._replace(type="NDArray?", default=absent, doc=doc)
    names = ", ".join(argument.name for argument in inputs)
    listed = f"[.. {names}]" if signature.variadic else f"[{names}]"
    if signature.may_give_list:
        into = Argument("@out", "IEnumerable<NDArray>?", "null", "Arrays to write the results to.")
        result, call = "Outputs", f"CallMany({listed}, @out)"
    else:
        into = Argument("@out", "NDArray?", "null", "An array to write the result to.")
        result, call = "NDArray", f"Call({listed}, @out)"
    return method(name, signature, result, [*inputs, *parameters, into], f"{bound(signature)}.{call}")


def symbol_method(name: str, signature: Signature, *, extension: bool) -> str:
    parameters = [parameter_argument(signature, parameter) for parameter in exposed(signature)]
    inputs = inputs_of(signature, "Symbol", extension=extension)
    inputs[1:] = [
        Argument(a.name, "Symbol?", "null", f"{a.doc} Null makes a variable, if it is needed.") for a in inputs[1:]
    ]
    names = ", ".join(argument.name for argument in inputs)
    keys = ", ".join(f'"{key}"' for key in signature.inputs)
    operands = f"[.. {names}], null" if signature.variadic else f"[{names}], [{keys}]"
    label = Argument("@name", "string?", "null", "The node's name, which also starts the names of its variables.")
    body = f"{bound(signature)}.Compose({operands}, @name)"
    return method(name, signature, "Symbol", [*inputs, *parameters, label], body)


def by_csharp_name(signatures: Iterable[Signature]) -> dict[str, Signature]:
    """Where names differ in case or underscores alone, an operator's own name comes before an alias."""
    chosen: dict[str, Signature] = {}
    for signature in sorted(signatures, key=lambda signature: signature.name != signature.canonical_name):
        chosen.setdefault(pascal(signature.name).lower(), signature)
    return {pascal(signature.name): signature for _, signature in sorted(chosen.items())}


def with_numbers(head: str, summary: str, right: str, left: str, kind: str = "NDArray") -> Iterable[str]:
    """The overloads that take a number on either side. A long has its own, because a double would round it."""
    for number in ("double", "long"):
        for operator, parameters, operand, value in (
            (right, f"{kind} left, {number} right", "left", "right"),
            (left, f"{number} left, {kind} right", "right", "left"),
        ):
            call = f"Operators.op_{operator}.Plain.{'Call' if kind == 'NDArray' else 'Compose'}({operand}, {value})"
            yield f"/// <summary>{escape(summary)}</summary>\npublic static {kind} {head}({parameters}) => {call};"


def infixes(kind: str, operators: dict[str, tuple[str, str, str]]) -> Iterable[str]:
    yield f"public sealed partial class {kind} {{"
    for sign, (summary, right, left) in operators.items():
        yield from with_numbers(f"operator {sign}", summary, f"_{right}_scalar", f"_{left}_scalar", kind)
    yield "}"


def numpy_functions(signatures: list[Signature]) -> dict[str, Signature]:
    """By NumPy's name."""
    return {s.name.removeprefix(p): s for p in NUMPY_PREFIXES for s in signatures if s.name.startswith(p)}


def numpy_methods(functions: dict[str, Signature], kind: str) -> Iterable[str]:
    write = array_method if kind == "NDArray" else symbol_method
    for name, signature in sorted(functions.items()):
        if "scalar" not in name:
            yield write(pascal(name), signature, extension=False)
        if f"r{name}_scalar" in functions:
            right, left = (functions[f"{side}{name}_scalar"].canonical_name for side in ("", "r"))
            yield from with_numbers(pascal(name), signature.summary, right, left, kind)


def familiar_methods() -> Iterable[str]:
    for name, operator in (FAMILIAR_NAMES | {n: f"broadcast_{o}" for n, o in FAMILIAR_PAIRS.items()}).items():
        yield array_method(name, signature_of(operator), extension=True)
    for name, operator in FAMILIAR_PAIRS.items():
        for number in ("double", "long"):
            yield f"/// <summary>{escape(signature_of(f'broadcast_{operator}').summary)}</summary>"
            yield f"public static NDArray {name}(this NDArray lhs, {number} rhs) =>"
            yield f"Operators.op__{operator}_scalar.Plain.Call(lhs, rhs);"


def source() -> Iterable[str]:
    signatures = [signature_of(name) for name in sorted(operator_names())]
    functions = numpy_functions(signatures)
    classic = [
        s for s in signatures if s.name == s.canonical_name and not s.name.startswith((*NUMPY_PREFIXES, "_npx_"))
    ]
    needed = {signature.canonical_name for signature in (*classic, *functions.values())}
    public = by_csharp_name(s for s in signatures if not s.name.startswith("_") or s.name.startswith(PUBLIC_PREFIXES))
    covered = {signature.canonical_name for signature in public.values()}
    internal = by_csharp_name(signature for signature in classic if signature.name not in covered)
    operators = [signature for signature in signatures if signature.name in needed | covered]

    yield "// <auto-generated/> from the library's operator table.\n#nullable enable\nnamespace MxAutograd {"
    yield from ("internal static class Operators {", *map(table_entry, operators), "}")
    for signature in operators:
        yield from enums(signature)
    for owner, write in (("ND", array_method), ("Sym", symbol_method)):
        yield f"public static partial class {owner} {{"
        yield from (write(name, signature, extension=True) for name, signature in public.items())
        yield "/// <summary>Operators that have no public name.</summary>\npublic static class Internal {"
        yield from (write(name, signature, extension=False) for name, signature in internal.items())
        yield "}\n}"
    yield from ("public static partial class ND {", *familiar_methods(), "}")
    yield from ("public static partial class NP {", *numpy_methods(functions, "NDArray"), "}")
    yield "public static partial class Sym {\n/// <summary>The operators that follow NumPy's rules.</summary>"
    yield from ("public static class NP {", *numpy_methods(functions, "Symbol"), "}\n}")
    yield from (*infixes("NDArray", ARITHMETIC | COMPARISONS), *infixes("Symbol", ARITHMETIC), "}")
    yield from ("namespace MxAutograd.Data {", *readers(), "}")
    yield from ("namespace MxAutograd.NN {", *layers(), "}")


if __name__ == "__main__":
    target, text = Path(sys.argv[1]), "\n".join(source()) + "\n"
    # An untouched file spares the C# compiler.
    if not target.exists() or target.read_text(encoding="utf-8") != text:
        target.write_text(text, encoding="utf-8")
