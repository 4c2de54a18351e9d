"""Lists the Python package's public API, in the form that api_baseline.py reads."""

import functools
import importlib
import inspect

import mxautograd as mx

MODULES = "attribute autograd compat context distributed error executor model name optim profiler random viz"
OPERATOR_MODULES = ("", "._internal", ".contrib", ".linalg", ".op", ".random")
NAMESPACES = [*(kind + module for kind in ("nd", "sym") for module in OPERATOR_MODULES), "nd.sparse"]
# Helpers that modules without an `__all__` share with the rest of the package, and constructors that only it calls.
INTERNAL = {"check", "last_error", "on_warning", "wrapper", "Sharing", "executor.bind", "executor.simple_bind"}
INTERNAL |= {"Executor.__init__", *(f"{kind}.slots" for kind in ("Optimizer", "SGD", "Adam", "AdamW"))}
# Every operator's function ends in these. Leaving them out lets `nd` and `sym` share a line.
COMMON_ENDINGS = (["out", "name", "kwargs"], ["name", "attr", "kwargs"])


def parameters(function):
    try:
        listed = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return ""
    if [p.name for p in listed[-3:]] in COMMON_ENDINGS:
        del listed[-3:]
    texts = []
    for p in listed:
        names = {p.POSITIONAL_ONLY: "_", p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**", p.KEYWORD_ONLY: f":{p.name}"}
        texts.append(names.get(p.kind, p.name) + ("" if p.default is p.empty else f"={p.default!r}"))
    return f"({'; '.join(texts)})"


def class_facts(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("mxautograd")]
    if issubclass(cls, BaseException):
        yield from (f"{cls.__name__}: is-{base.__name__}" for base in cls.__mro__[1:-3])
    for name in {name for base in ours for name in vars(base)}:
        member = getattr(cls, name, None)
        if f"{cls.__name__}.{name}" in INTERNAL:
            continue
        if not name.startswith("_") or (name in ("__init__", "__call__") and callable(member)):
            yield f"{cls.__name__}: {name}{parameters(member)}"
        elif name.startswith("__") and callable(member):
            yield f"{cls.__name__}: {name}"


def public_names(title, module):
    if hasattr(module, "__all__") and title not in NAMESPACES:
        return module.__all__
    found = []
    for name in dir(module):
        home = getattr(getattr(module, name), "__module__", None) or ""
        if title in NAMESPACES:  # which import helpers, and gather functions from several modules
            is_own = home.startswith(module.__package__) and not home.endswith((".ndarray.ndarray", ".symbol.symbol"))
            is_own |= title in ("nd", "sym") and name in ("NDArray", "Symbol", "load_json")
        else:
            is_own = home == module.__name__
        if is_own and not {name, f"{title}.{name}"} & INTERNAL and (name[0] != "_" or title.endswith("_internal")):
            found.append(name)
    return found


def facts():
    modules = {"mx": mx} | {name: importlib.import_module(f"mxautograd.{name}") for name in MODULES.split()}
    modules |= {path: functools.reduce(getattr, path.split("."), mx) for path in NAMESPACES}
    for title, module in modules.items():
        for name in public_names(title, module):
            member = getattr(module, name)
            if inspect.isclass(member):
                yield from class_facts(member)
            yield f"{title}: {name}{'' if inspect.isclass(member) else parameters(member)}"


if __name__ == "__main__":
    print("\n".join(facts()))
