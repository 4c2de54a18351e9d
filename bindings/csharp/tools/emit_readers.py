"""Writes a typed method of Batches for each of the library's readers of files."""

from collections.abc import Iterable

from spelling import described, documented, enums, exposed, named_values, parameter_argument, required_first

from mxautograd._native import decode, decode_all, ffi, lib
from mxautograd._signature import Signature
from mxautograd.error import check


def reader_signatures() -> Iterable[Signature]:
    count, kinds = ffi.new("uint32_t *"), ffi.new("void ***")
    check(lib.MXListDataIters(count, kinds))
    for kind in ffi.unpack(kinds[0], count[0]):
        texts, lists = ffi.new("const char *[2]"), ffi.new("const char **[3]")
        check(lib.MXDataIterGetIterInfo(kind, texts, texts + 1, count, lists, lists + 1, lists + 2))
        yield described(decode(texts[0]), decode(texts[1]), [decode_all(column, count[0]) for column in lists])


def readers() -> Iterable[str]:
    # Those that end in _v1 are old names of others.
    for signature in (s for s in reader_signatures() if s.parameters and not s.name.endswith("_v1")):
        arguments = required_first(parameter_argument(signature, parameter) for parameter in exposed(signature))
        yield from enums(signature)
        yield "public sealed partial class Batches {"
        yield from documented(signature.summary, arguments)
        yield f"public static Batches {signature.name}({', '.join(map(str, arguments))}) =>"
        yield f'Open("{signature.name}", {named_values(signature)});\n}}'
