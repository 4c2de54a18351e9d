"""Has `make` build the library, the extension modules and the stubs into the wheel. Metadata is in pyproject.toml."""

import shutil
import struct
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

if sysconfig.get_config_var("Py_GIL_DISABLED"):
    sys.exit(
        "mxautograd does not support free-threaded Python: its modules use the stable ABI, which that build lacks, "
        "and rely on the GIL. Install it in an ordinary build of Python."
    )
if struct.calcsize("P") != 8:
    sys.exit("mxautograd needs a 64-bit Python.")


class BuildWithMake(build_ext):
    user_options = [  # noqa: RUF012
        *build_ext.user_options,
        ("prebuilt=", None, "a folder with the library and the modules, already built for another platform"),
    ]
    prebuilt: str | None = None

    def run(self) -> None:
        package = Path("bindings/python" if self.inplace else self.build_lib) / "mxautograd"
        if self.prebuilt:
            for pattern in ("libmxautograd.*", "*.abi3.so", "*.pyd"):
                for file in Path(self.prebuilt).glob(pattern):
                    shutil.copy(file, package)
        else:
            self.make(package)

    def make(self, package: Path) -> None:
        if not shutil.which("make"):
            sys.exit("Building mxautograd from source needs GNU make, and GCC or Clang. On Windows, MSYS2 has them.")
        # The link command names every object, and with setuptools' own folder it would be too long for Windows.
        build = Path(self.get_finalized_command("build").build_base, self.plat_name)
        variables = {"BUILD": build, "PACKAGE": package, "VENV_PYTHON": Path(sys.executable)}
        subprocess.run(
            ["make", "python-stubs", *(f"{k}={path.as_posix()}" for k, path in variables.items())], check=True
        )
        # The link that serves a checkout would dangle once the build folder is gone.
        for link in filter(Path.is_symlink, list(package.glob("libmxautograd.*"))):
            library = link.resolve()
            link.unlink()
            shutil.copy(library, link)


setup(
    ext_modules=[Extension(f"mxautograd.{name}", [], py_limited_api=True) for name in ("_cffi", "_eager")],
    cmdclass={"build_ext": BuildWithMake},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
