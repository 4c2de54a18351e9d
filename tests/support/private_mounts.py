"""Running Python under mounts that no other process sees."""

import shlex
import subprocess
import sys

import pytest

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def run_with_mounts(mounts, code, env=None):
    """Each of `mounts` is the arguments of one `mount` command, where {pid} is Python's. Returns what it prints."""
    if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs a private mount namespace")
    commands = [shlex.join(["mount", *map(str, mount)]).replace("{pid}", "'$$'") for mount in mounts]
    script = " && ".join([*commands, 'exec "$0" -c "$1"'])
    command = [*UNSHARE, "sh", "-c", script, sys.executable, code]
    finished = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()
