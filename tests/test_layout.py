"""The source tree keeps to docs/architecture.md."""

import re
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "capi" / "src"
LAYERS = [
    "abi",
    "services",
    "formats",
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


def sources():
    return sorted(SOURCE.rglob("*.[ch]"))


def layer_of(path):
    return LAYERS.index(path.relative_to(SOURCE).parts[0])


def test_folders_include_only_those_below_them():
    upward = [
        f"{path.relative_to(SOURCE)} includes {header}"
        for path in sources()
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
        if (0 if header == "mxautograd.h" else layer_of(SOURCE / header)) < layer_of(path)
    ]
    assert upward == []


def test_only_the_allocator_asks_the_system_for_memory_and_nothing_ends_the_process():
    allocators = "malloc|calloc|realloc|strdup|posix_memalign|mmap|os_alloc_aligned|os_map_pages"
    banned = re.compile(rf"(?<![\w.>])({allocators}|abort|exit|assert)\(")
    wrappers = {*SOURCE.glob("base/os/**/memory.[ch]"), *SOURCE.glob("base/os/*/shared_memory.c")}
    found = {str(path.relative_to(SOURCE)) for path in set(sources()) - wrappers if banned.search(path.read_text())}
    assert found == {"base/memory.c"}
