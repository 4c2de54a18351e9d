"""`--enable` and `--disable`, in a virtual environment of the test's own, with a stand-in for MXNet's wheel."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

import mxautograd as mx

pytestmark = pytest.mark.external

# Just the parts of the frontend that the package touches.
FRONTEND = """
import os
from types import SimpleNamespace as Part
from .libinfo import __version__
base = Part(_LIB=Part(_name=os.environ.get("MXNET_LIBRARY_PATH", "its own library")))
recordio = Part(pack=lambda: None, pack_img=lambda: None)
metric = Part(EvalMetric=type("EvalMetric", (), {}))
nd = Part(NDArray=Part())
error = Part(register=lambda name, kind: None)
gluon = Part(data=Part(dataloader=Part()))
kv = Part(KVStore=object, KVStoreBase=Part(kv_registry={}))
"""
WHICH = "import mxnet; print(mxnet.__version__, 'on', mxnet.base._LIB._name)"
ON_OURS = f"1.9.1 on {mx.library_path()}\n"


def files_of_mxnet(version):
    return {"mxnet/__init__.py": FRONTEND, "mxnet/libinfo.py": f'__version__ = "{version}"', "mxnet/libmxnet.so": "big"}


class Environment:
    """It borrows NumPy and pip from the tests' own environment. Its pip sees one folder, and no index."""

    def __init__(self, folder):
        self.folder, self.wheels = folder / "an environment é", folder / "wheels"
        venv.create(self.folder, symlinks=True)
        self.wheels.mkdir()
        self.site = next(self.folder.glob("lib/*/site-packages"))
        self.add({"borrowed.pth": sysconfig.get_path("purelib")})
        self.add(dict.fromkeys(["requests.py", "distutils.py", "PIL.py"], ""))

    def add(self, files):
        for name, text in files.items():
            (self.site / name).parent.mkdir(exist_ok=True)
            (self.site / name).write_text(text)

    def offer_wheel(self):
        with zipfile.ZipFile(self.wheels / "mxnet-1.9.1-py3-none-manylinux2014_x86_64.whl", "w") as wheel:
            for name, text in files_of_mxnet("1.9.1").items():
                wheel.writestr(name, text)
            wheel.writestr("mxnet-1.9.1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mxnet\nVersion: 1.9.1\n")
            wheel.writestr("mxnet-1.9.1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr("mxnet-1.9.1.dist-info/RECORD", "")

    def contents(self):
        files = (path for path in self.site.rglob("*") if "__pycache__" not in path.parts)
        return {str(path.relative_to(self.site)): path.is_file() and path.read_bytes() for path in files}

    def run(self, *arguments, path=""):
        settings = {"PYTHONPATH": path, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.wheels)}
        command = [self.folder / "bin" / Path(sys.executable).name, *arguments]
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)

    def switch(self, option):
        return self.run("-m", "mxautograd.compat", option, path=os.path.dirname(mx.__path__[0]))


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


def test_an_installed_frontend_is_used_and_left_alone(environment):
    environment.add(files_of_mxnet("1.9.1"))
    before = environment.contents()
    assert [environment.switch("--enable").returncode for _ in range(2)] == [0, 0]
    assert [name for name, _ in environment.contents().items() - before.items()] == ["mxautograd-switch.pth"]
    lazily = "import os, sys; assert not {'numpy', 'mxautograd'} & set(sys.modules); "
    finished = environment.run("-c", lazily + WHICH + "; assert 'MXNET_LIBRARY_PATH' not in os.environ")
    assert (finished.stdout, finished.stderr) == (ON_OURS, "")
    assert [environment.switch("--disable").returncode for _ in range(2)] == [0, 0]
    assert environment.contents() == before
    assert environment.run("-c", WHICH).stdout == "1.9.1 on its own library\n"


def test_the_frontend_is_fetched_beside_another_version(environment):
    environment.add(files_of_mxnet("1.6.0"))
    before = environment.contents()
    assert "could not fetch the frontend" in environment.switch("--enable").stderr
    assert environment.contents() == before
    environment.offer_wheel()
    assert environment.switch("--enable").stderr == ""
    assert environment.run("-c", WHICH).stdout == ON_OURS
    assert [name for name in environment.contents() if name.endswith(".so")] == ["mxnet/libmxnet.so"]
    environment.add({".mxautograd-unfinished-killed/file": ""})
    environment.switch("--disable")
    assert environment.contents() == before


def test_a_frontend_that_does_not_import_is_not_switched_to(environment):
    environment.add(files_of_mxnet("1.9.1") | {"mxnet/__init__.py": "raise ValueError('damaged')"})
    before = environment.contents()
    finished = environment.switch("--enable")
    assert (finished.returncode, finished.stderr.splitlines()[-1]) == (1, "ValueError: damaged")
    assert environment.contents() == before
