"""Prints docs/supported-names.md, which lists what the library has and lacks."""

import ctypes
import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

import mxautograd as mx

HEADER = Path(__file__).parent.parent / "capi" / "include" / "mxautograd.h"
INTRODUCTION = """# Supported names

`make docs` writes this page from the library. [compatibility.md](compatibility.md) says how the operators and functions
that work differ from MXNet's. Using one that is missing is an error that says so.
"""
PREFIXES = ("_contrib_", "_image_", "_linalg_", "_random_", "_sparse_")

library = ctypes.CDLL(mx.library_path())
library.MXGetLastError.restype = ctypes.c_char_p


def listed_by(function):
    count, names = ctypes.c_uint32(), ctypes.POINTER(ctypes.c_char_p)()
    function(ctypes.byref(count), ctypes.byref(names))
    return {name.decode() for name in names[: count.value]}


def exported_functions():
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", mx.library_path()], text=True)
    return set(re.findall(r" T ((?:MX|NN)\w+)", table))


def declared_functions():
    return set(re.findall(r"^\w[\w *]*?\b((?:MX|NN)\w+)\(", HEADER.read_text(encoding="utf-8"), re.MULTILINE))


def refusals():
    """Per missing feature, the functions that say so when they are called."""
    features = defaultdict(list)
    for name in exported_functions() - declared_functions():
        status, message = getattr(library, name)(), library.MXGetLastError().decode()
        refusal = re.fullmatch(f"MXNetError: {name}: not supported: mxautograd has no (.*)", message)
        if status != -1 or not refusal:
            sys.exit(f"{name} is neither declared in {HEADER.name} nor refused")
        features[refusal[1]].append(name)
    return features


def by_namespace(operators):
    """The operators that users call by name."""
    namespaces = defaultdict(list)
    for name in operators:
        prefix = next((prefix for prefix in PREFIXES if name.startswith(prefix)), "")
        short = name.removeprefix(prefix)
        # The frontend offers the densities as mx.nd.random_pdf_* alone.
        if not short.startswith(("_", "backward_", "pdf_")):
            namespaces[f"`mx.nd.{prefix.strip('_')}`" if prefix else "`mx.nd`"].append(short)
    return namespaces


def section(title, groups):
    items = (
        f"- {group}: {', '.join(sorted(names, key=lambda n: (n.lower(), n)))}"
        for group, names in sorted(groups.items())
    )
    lines = (textwrap.fill(item, 120, subsequent_indent="  ") for item in items)
    return f"\n## {title}\n\n" + "\n".join(lines) + "\n"


def page():
    operators = listed_by(library.MXAGListOpNames)
    functions = defaultdict(list)
    for name in declared_functions() & exported_functions():
        functions["Additions" if name.startswith("MXAG") else "MXNet's"].append(name)
    return (
        INTRODUCTION
        + section("Operators that are missing", by_namespace(listed_by(library.MXListAllOpNames) - operators))
        + section("C functions that are missing", refusals())
        + section("Operators that work", by_namespace(operators))
        + section("C functions that work", functions)
    )


if __name__ == "__main__":
    print(page(), end="")
