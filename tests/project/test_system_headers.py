"""Only the implementations under base/os/ know the operating system."""

import re
from pathlib import Path

CAPI = Path(__file__).parents[2] / "capi"
# ISO C also has <locale.h>, <signal.h>, <threads.h>, <time.h> and <errno.h>, but those are about the system.
ISO_HEADERS = re.compile(
    r"(ctype|float|inttypes|limits|math|setjmp|string|std(align|arg|atomic|bool|def|int|io|lib))\.h",
)
# What kernels/ may add: the compiler's intrinsics, and the BLAS that a build can opt into.
KERNEL_HEADERS = {"immintrin.h", "cpuid.h", "arm_neon.h", "cblas.h"}
# The codecs that a build can opt into.
CODEC_HEADERS = {"jpeglib.h", "jerror.h", "png.h"}
# ISO C functions whose behaviour differs between systems (the encoding of paths, 32-bit offsets) or follows the locale.
UNPORTABLE_CALLS = re.compile(r"(?<![\w.>])(fopen|rename|remove|fseek|ftell|getenv|strerror|strto[df]|atof|lgamma)\(")


def portable_sources():
    """Each file's name and its text without comments."""
    implementations = set(CAPI.glob("src/base/os/*/*"))
    return {
        path.relative_to(CAPI).as_posix(): re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
        for path in sorted(set(CAPI.rglob("*.[ch]")) - implementations)
    }


def test_portable_code_includes_only_iso_c_headers():
    sources = portable_sources()
    assert "src/base/os/files.h" in sources
    foreign = [
        f"{name} includes {header}"
        for name, text in sources.items()
        for header in re.findall(r"^\s*#\s*include <(.*)>", text, re.MULTILINE)
        if not ISO_HEADERS.fullmatch(header) and not (name.startswith("src/kernels/") and header in KERNEL_HEADERS)
        if not (name == "src/formats/system_codec.c" and header in CODEC_HEADERS)
    ]
    assert foreign == []


def test_portable_code_reaches_the_system_through_base_os():
    direct = [
        f"{name} calls {call}" for name, text in portable_sources().items() for call in UNPORTABLE_CALLS.findall(text)
    ]
    assert direct == []


def test_portable_code_does_not_ask_which_system_it_is_on():
    system = re.compile(r"\b(_GNU_SOURCE|_POSIX_C_SOURCE|__linux__|__APPLE__|_WIN32)\b|%m")
    assert [name for name, text in portable_sources().items() if system.search(text)] == []
