"""The code in the README and docs/ runs.

The Perl and C# suites run the blocks in their languages, and check_commands.py the shell commands.
"""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import mxautograd as mx
from manual import PAGES, ROOT, blocks, commands

ARCHITECTURE = ROOT / "docs" / "architecture.md"
PYTHON_PATH = os.pathsep.join(
    map(str, [os.path.dirname(mx.__path__[0]), ROOT / "tests/support", ROOT / "tests/operators"])
)

# The pages that bindings/perl/t/documents.t and `make test-csharp` run.
OTHER_LANGUAGES = {
    "perl.md": ["perl"],
    "csharp.md": ["csharp"],
    "README.md": ["csharp"],
    "tutorial.md": ["perl", "csharp"],
}

pytestmark = pytest.mark.external


def pages_with(language):
    """The architecture page has fragments, and a test of its own."""
    pages = [page for page in PAGES if blocks(page, language) and page != ARCHITECTURE]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(command, folder, **variables):
    environment = {**os.environ, "PYTHONPATH": PYTHON_PATH, "MAKEFLAGS": "", **variables}
    finished = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@functools.cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks_name_a_language_that_is_run_and_links_lead_somewhere(page):
    text = page.read_text()
    openings = re.findall(r"^```(.*)$", text, re.MULTILINE)[::2]
    assert set(openings) <= {
        "python",
        "c",
        "sh",
        *OTHER_LANGUAGES.get(page.name, []),
    }
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pages_with("python")
def test_python(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    run([sys.executable, "page.py"], tmp_path)


@pages_with("c")
def test_c(page, tmp_path):
    library = mx.library_path()
    for program in blocks(page, "c"):
        (tmp_path / "page.c").write_text(program)
        run(["cc", "-Wall", "-Werror", f"-I{ROOT}/capi/include", "page.c", library, "-o", "page"], tmp_path)
        run(["./page"], tmp_path, LD_LIBRARY_PATH=os.path.dirname(library))


@pages_with("sh")
def test_make_accepts_each_command(page):
    """A dry run: these commands install peers, take minutes, or are this very suite."""
    for line in commands(page):
        command = shlex.split(line, comments=True)
        if command[:1] == ["make"]:
            run(["make", "--dry-run", *command[1:]], ROOT)


def test_an_operator_is_added_as_the_architecture_page_says(tmp_path):
    for part in ("capi", "mk", "build/obj"):
        shutil.copytree(ROOT / part, tmp_path / part)
    shutil.copy2(ROOT / "Makefile", tmp_path)
    headers = [
        "dispatch/registry.h",
        "fuse/elementwise.h",
        "ops/elementwise/activation.h",
        "ops/elementwise/arithmetic.h",
        "ops/elementwise/power.h",
    ]
    family = [
        *(f'#include "{name}"' for name in headers),
        *blocks(ARCHITECTURE, "c"),
        "OPERATORS(new, &op_cube, &op_swish);",
    ]
    (tmp_path / "capi/src/ops/new.c").write_text("\n".join(family) + "\n")
    run(["make", "library"], tmp_path)

    (row,) = blocks(ARCHITECTURE, "python")
    program = f"""
import numpy as np, test_operators
from samples.sample import Sample
for sample in [{row}, Sample("swish", [(2, 3)], lambda x: x / (1 + np.exp(-x)))]:
    test_operators.test_values(sample)
    test_operators.test_gradients_match_finite_differences(sample)
"""
    run([sys.executable, "-c", program], tmp_path, MXAUTOGRAD_LIBRARY=str(tmp_path / "build/libmxautograd.so.0"))


@pytest.mark.parametrize(
    ("tool", "page"),
    [
        ("operator_reference", "operators.md"),
        ("layer_reference", "layer-reference.md"),
        ("compatibility_lists", "supported-names.md"),
    ],
)
def test_the_reference_is_current(tool, page):
    current = run([sys.executable, f"tools/{tool}.py"], ROOT)
    assert (ROOT / "docs" / page).read_text() == current, "run `make docs`"


def test_the_packages_have_one_version():
    assert f"VERSION := {mx.__version__}\n" in (ROOT / "Makefile").read_text()
