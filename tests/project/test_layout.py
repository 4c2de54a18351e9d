"""The source tree keeps to docs/architecture.md."""

import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "capi" / "src"
LAYERS = [
    "abi",
    "services",
    "formats",
    "transforms",
    "compile",
    "symbol",
    "autograd",
    "ops",
    "fuse",
    "dispatch",
    "tensor",
    "kernels",
    "base",
]
OPERATOR_TIERS = [
    ["numpy"],
    ["loss", "optim", "random", "sparse", "vision"],
    ["nn"],
    ["linalg"],
    ["array"],
    ["elementwise", "primitive"],
]
TIER_OF = {folder: tier for tier, folders in enumerate(OPERATOR_TIERS) for folder in folders}


def sources():
    return sorted(SOURCE.rglob("*.[ch]"))


def layer_of(path):
    return LAYERS.index(path.relative_to(SOURCE).parts[0])


def includes():
    for path in sources():
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
            yield path, header


def test_folders_include_only_those_below_them():
    upward = [
        f"{path.relative_to(SOURCE)} includes {header}"
        for path, header in includes()
        if (0 if header == "mxautograd.h" else layer_of(SOURCE / header)) < layer_of(path)
    ]
    assert upward == []


def test_every_operator_file_is_in_a_folder_of_a_tier():
    assert {path.name for path in (SOURCE / "ops").iterdir()} == set(TIER_OF)


def test_operator_folders_include_only_their_own_tier_and_those_below():
    upward = [
        f"{path.relative_to(SOURCE)} includes {header}"
        for path, header in includes()
        if path.is_relative_to(SOURCE / "ops")
        and header.startswith("ops/")
        and TIER_OF[header.split("/")[1]] < TIER_OF[path.relative_to(SOURCE).parts[1]]
    ]
    assert upward == []


def test_only_the_allocator_asks_the_system_for_memory_and_nothing_ends_the_process():
    allocators = "malloc|calloc|realloc|strdup|posix_memalign|mmap|os_alloc_aligned|os_map_pages"
    banned = re.compile(rf"(?<![\w.>])({allocators}|abort|exit|assert)\(")
    wrappers = {*SOURCE.glob("base/os/**/memory.[ch]"), *SOURCE.glob("base/os/*/shared_memory.c")}
    found = {str(path.relative_to(SOURCE)) for path in set(sources()) - wrappers if banned.search(path.read_text())}
    # Windows needs copies of strings, and of a thread's arguments, below the allocator and without a scope.
    assert found == {
        "base/memory.c",
        *(f"base/os/windows/{name}.c" for name in ("numbers", "process", "text", "threads")),
    }
