"""Every target that `make help` lists can be the first command in a new clone. Dry runs show what it would do."""

import os
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.external

ROOT = Path(__file__).parents[2]
MAKEFILES = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("mk/*.mk")])
TARGETS = sorted(re.findall(r"^([a-z-]+):.*## ", MAKEFILES, re.MULTILINE))


@pytest.fixture(scope="module")
def new_clone(tmp_path_factory):
    """The sources, with no build folder and no virtual environment."""
    folder = tmp_path_factory.mktemp("clone")
    for path in ROOT.iterdir():
        if path.name not in ("build", "dist", ".venv"):
            (folder / path.name).symlink_to(path)
    return folder


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_makes_what_it_needs_first(new_clone, target):
    command = ["make", "--dry-run", "--warn-undefined-variables", "JOBS=1", target]
    run = subprocess.run(command, cwd=new_clone, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    # A variable that no makefile sets is an option for the user. One that is set must not be read before that.
    undefined = set(re.findall(r"undefined variable '(\w+)'", run.stderr))
    assert [name for name in undefined if re.search(rf"^{name} *[:?]?=", MAKEFILES, re.MULTILINE)] == []
    commands = re.sub(r"^make .*", "", run.stdout, flags=re.MULTILINE)
    for use in re.finditer(r"([\w./-]+)/bin/python\b", commands):
        environment = use[1].removeprefix(f"{new_clone}/")
        assert f"-m venv {environment}\n" in commands[: use.start()]
