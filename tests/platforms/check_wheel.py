"""Checks a cross-built wheel without running it: its files, and its library's size, exports and needs.

Usage: check_wheel.py WHEEL NATIVE_LIBRARY
"""

import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import lief

MAX_LIBRARY_BYTES = 5_000_000
# What each system ships. The names that start with api-ms-win-crt are the C runtime of Windows 10 and later.
SYSTEM_LIBRARIES = re.compile(
    r"(kernel32|advapi32|ntdll|api-ms-win-crt-[\w-]+)\.dll|/usr/lib/libSystem\.B\.dylib"
    r"|lib(c|m|pthread)\.so(\.\d)?|libc\.musl-\w+\.so\.1|ld-linux-[\w-]+\.so\.\d",
    re.IGNORECASE,
)


def exports_of(binary):
    """On macOS names start with an underscore, and Zig's linker adds two of its own."""
    names = {function.name.removeprefix("_") for function in binary.exported_functions}
    return names - {"__dso_handle", "_mh_dylib_header"}


def needs_of(binary):
    return {getattr(needed, "name", needed) for needed in binary.libraries}


def check_tag(wheel):
    report = subprocess.run([sys.executable, "-m", "auditwheel", "show", wheel], capture_output=True, text=True)
    tag = wheel.stem.rpartition("-")[2]
    assert f'consistent with the following platform tag: "{tag}"' in " ".join(report.stdout.split()), report


def main(wheel, native):
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(wheel).extractall(folder)
        package = Path(folder, "mxautograd")
        (path,) = package.glob("libmxautograd*")
        modules = [*package.glob("*.abi3.so"), *package.glob("*.pyd")]
        assert sorted(module.name.partition(".")[0] for module in modules) == ["_cffi", "_eager"]
        assert (package / "ndarray" / "op.pyi").exists()
        size, library = path.stat().st_size, lief.parse(path)
        for module in map(lief.parse, modules):
            assert path.name in {Path(name).name for name in needs_of(module)}
    assert size < MAX_LIBRARY_BYTES, size
    assert exports_of(library) == exports_of(lief.parse(native)), exports_of(library) ^ exports_of(lief.parse(native))
    needs = needs_of(library) - {f"@rpath/{path.name}"}
    assert all(map(SYSTEM_LIBRARIES.fullmatch, needs)), needs
    if "linux" in wheel.name:
        check_tag(wheel)
    print(f"{wheel.name}: the library has {size:,} bytes, and needs {', '.join(sorted(needs))}.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
