"""The manual's shell commands run as they are written, in a new virtual environment.

test_docs.py has those that call make, and the C# suite the one that calls dotnet.
"""

import os
import platform
import shutil
import subprocess
import venv

import onnx
import pytest
from test_examples import accuracy_in, needs_mpi, write_idx_files

import small_checkpoint
from manual import PAGES, ROOT, blocks, commands

SOURCES = [
    "LICENSE",
    "MANIFEST.in",
    "Makefile",
    "README.md",
    "bindings",
    "capi",
    "examples",
    "mk",
    "pyproject.toml",
    "setup.py",
]
BUILT = shutil.ignore_patterns("*.so", "*.so.*", "auto", "__pycache__")
# The other tests cover the tuned kernels, which take most of the time to compile.
QUICK_BUILD = {"CFLAGS": "-O1", "CPPFLAGS": "-DMXAG_BASELINE_ONLY"}
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "tcp,self",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
# AI::MXNet is not installed. This asks of the loader what its XS modules do.
LIKE_AI_MXNET = """
use DynaLoader;
my $library = DynaLoader::dl_load_file('libmxnet.so') or die DynaLoader::dl_error();
print "found the library\\n" if DynaLoader::dl_find_symbol($library, 'MXAGUnary');
print "found the C++ runtime\\n" if DynaLoader::dl_find_symbol(DynaLoader::dl_load_file(''), '__cxa_throw');
"""


INSTALLING, SWITCHING = (block.splitlines() for block in blocks(ROOT / "README.md", "sh"))

needs_frontend = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="MXNet's frontend is installed on x86-64 only"
)


def plain(lines):
    return [line for line in lines if not line.startswith(("make ", "dotnet "))]


class User:
    def __init__(self, folder):
        venv.create(folder, with_pip=True)
        path = f"{folder}/bin{os.pathsep}{os.environ['PATH']}"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "PYTHONPATH"))}
        self.environment = {**inherited, **QUICK_BUILD, **OPEN_MPI, "PATH": path}

    def run(self, lines, folder):
        command = ["sh", "-ec", "\n".join(lines)]
        finished = subprocess.run(command, cwd=folder, env=self.environment, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    def follow(self, page, folder):
        return self.run(plain(commands(ROOT / page)), folder)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, checkout / name, ignore=BUILT)
        else:
            shutil.copy(ROOT / name, checkout)
    user = User(tmp_path_factory.mktemp("environment"))
    user.run(plain(INSTALLING), checkout)
    shutil.rmtree(checkout)
    return user


def test_each_page_with_commands_has_a_test_here():
    pages = {page.name for page in PAGES if plain(commands(page))}
    assert pages == {"README.md", "compatibility.md", "debugging.md", "onnx.md", "training.md"}


def test_the_installed_package_trains(user, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert accuracy_in(user.run(["python examples/digits.py"], tmp_path)) >= 95


@needs_frontend
def test_the_readme_runs_an_mxnet_program(user, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert accuracy_in(user.run(SWITCHING, tmp_path)) >= 90


@needs_frontend
def test_switching_from_mxnet(user, tmp_path):
    shutil.copy(ROOT / "examples" / "gluon_digits.py", tmp_path / "train.py")
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "data")
    (tmp_path / "train.pl").write_text(LIKE_AI_MXNET)
    (tmp_path / "build").symlink_to(ROOT / "build")
    printed = user.follow("docs/compatibility.md", tmp_path)
    assert accuracy_in(printed) >= 90
    assert "libmxautograd.so" in printed
    assert printed.endswith("found the library\nfound the C++ runtime\n")


def test_inspecting_a_checkpoint(user, tmp_path):
    small_checkpoint.save(tmp_path)
    printed = " ".join(user.follow("docs/debugging.md", tmp_path).split())
    assert printed.count("fc_weight 2x3") == 2
    assert "softmax_output 1x2" in printed


def test_converting_an_onnx_model(user, tmp_path):
    text = "g (float[batch, length] input_ids) => (float[batch, length] y) { y = Relu(input_ids) }"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}'), tmp_path / "model.onnx")
    assert "y_output 1x128" in " ".join(user.follow("docs/onnx.md", tmp_path).split())


@needs_mpi
def test_training_on_two_processes(user, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "fashion-mnist").mkdir()
    write_idx_files(tmp_path / "fashion-mnist")
    assert accuracy_in(user.follow("docs/training.md", tmp_path)) == 100
