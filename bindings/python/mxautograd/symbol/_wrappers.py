"""Makes an operator's function on Symbols. It passes on just the parameters that it is given, so a saved graph has
just those."""

from __future__ import annotations

from collections.abc import Mapping
from inspect import Parameter as Argument
from inspect import Signature as Arguments
from typing import Any

from .. import name as naming
from .._namespace import Wrapper
from .._native import encode_all, lib
from .._signature import Signature, signature_of, value_text
from .._symbol_handles import SymbolBase
from ..attribute import with_scoped_attributes
from ..error import MXNetTypeError


def _by_keyword(signature: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    names = [*signature.inputs, *(parameter.identifier for parameter in signature.parameters)]
    if len(args) > len(names):
        raise MXNetTypeError(f"{signature.name}: expected at most {len(names)} arguments, got {len(args)}")
    positional = dict(zip(names, args, strict=False))
    if repeated := positional.keys() & kwargs.keys():
        raise MXNetTypeError(f"{signature.name}: got {min(repeated)} both by position and by keyword")
    return positional | kwargs


def _settings(signature: Signature, values: dict[str, Any]) -> dict[str, str]:
    listed = {p.name: p.text(values.pop(p.identifier)) for p in signature.parameters if p.identifier in values}
    texts = listed | {key: value_text(value) for key, value in values.items()}
    return {key: text for key, text in texts.items() if text is not None}


def _apply(
    symbol_class: type[SymbolBase],
    signature: Signature,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    name: str | None,
    attr: Mapping[str, str] | None,
) -> SymbolBase:
    listed, values = (args, kwargs) if signature.variadic else ((), _by_keyword(signature, args, kwargs))
    keys = [key for key, value in values.items() if key in signature.inputs or isinstance(value, SymbolBase)]
    named = {key: value for key in keys if (value := values.pop(key)) is not None}
    if signature.count_parameter:
        values.setdefault(signature.count_parameter, len(listed) + len(named))
    settings = with_scoped_attributes(attr) | _settings(signature, values)
    result = symbol_class._made_by(
        lib.MXSymbolCreateAtomicSymbol,
        signature.handle,
        len(settings),
        encode_all(settings),
        encode_all(settings.values()),
    )
    result._compose(naming.current().get(name, signature.name.lower()), listed, named)
    return result


def _arguments(signature: Signature) -> Arguments:
    if signature.variadic:
        kind, inputs = Argument.KEYWORD_ONLY.value, [Argument(signature.inputs[0], Argument.VAR_POSITIONAL)]
    else:
        kind = Argument.POSITIONAL_OR_KEYWORD.value
        inputs = [Argument(name, Argument.POSITIONAL_OR_KEYWORD, default=None) for name in signature.inputs]
    others: list[Any] = [(p.identifier, kind, p.default) for p in signature.parameters]
    others += [(name, Argument.KEYWORD_ONLY, None) for name in ("name", "attr")]
    rest = [Argument(name, passed, default=default) for name, passed, default in others]
    return Arguments([*inputs, *rest, Argument("kwargs", Argument.VAR_KEYWORD)])


def make_wrapper(symbol_class: type[SymbolBase], operator: str) -> Wrapper:
    """The function for the operator with this name or alias."""
    signature = signature_of(operator)

    def function(*args: Any, name: str | None = None, attr: Mapping[str, str] | None = None, **kwargs: Any) -> Any:
        return _apply(symbol_class, signature, args, kwargs, name, attr)

    function.__name__ = function.__qualname__ = operator
    function.__module__ = f"{__package__}.{'_internal' if operator.startswith('_') else 'op'}"
    function.__doc__ = (
        signature.docstring("Symbol") + "\nname : str, optional\n    Missing inputs become variables named after it."
    )
    function.__signature__ = _arguments(signature)  # type: ignore[attr-defined]
    return function
