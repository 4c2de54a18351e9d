"""Decoding and resizing pictures. Pillow writes the files; what they should hold is worked out here."""

import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import mxautograd as mx
from mxautograd import _codec
from mxautograd._native import NULL, lib
from samples.helpers.interpolation import filter_weights, linear_weights

Y, X = np.mgrid[:24, :40]
RGB = np.dstack([X * 6, Y * 10, X * 2 + Y * 3]).astype(np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, (24, 40, 4), np.uint8)
LUMA = [0.299, 0.587, 0.114]
JFIF_BYTES = 18


def encoded(picture, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(file, kind, **options)
    return file.getvalue()


def png_of(samples, colour_type, bits=16, size=None):
    def chunk(name, content):
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    header = struct.pack(">2I5B", *(size or samples.shape[1::-1]), bits, colour_type, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(f">u{bits // 8}").tobytes() for row in samples)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def distance(got, expected):
    expected = np.atleast_3d(expected)
    assert got.dtype == np.uint8 and got.shape == expected.shape
    return np.abs(got.asnumpy().astype(float) - expected).max()


def png_files():
    grey, wide = NOISE[..., :1].repeat(3, 2), NOISE.astype(np.uint16) * 256 + NOISE[::-1]
    indexed, palette = Image.fromarray(NOISE[..., 0] % 40), NOISE[0, :, :3]
    indexed.putpalette(palette.tobytes())
    yield "colour", encoded(NOISE[..., :3], "PNG"), NOISE[..., :3]
    yield "alpha", encoded(NOISE, "PNG"), NOISE[..., :3]
    yield "grey", encoded(NOISE[..., 0], "PNG"), grey
    yield "grey and alpha", png_of(NOISE[..., :2], 4, bits=8), grey
    yield "one bit", encoded(NOISE[..., 0] > 127, "PNG"), (grey > 127) * 255
    yield "palette", encoded(indexed, "PNG", transparency=bytes(range(40))), palette[NOISE[..., 0] % 40]
    yield "16-bit grey", png_of(wide[..., :1], 0), grey
    yield "16-bit grey and alpha", png_of(wide[..., :2], 4), grey
    yield "16-bit colour", png_of(wide[..., :3], 2), NOISE[..., :3]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("content", "rgb"), [pytest.param(*case, id=name) for name, *case in png_files()])
def test_png_files(content, rgb):
    assert distance(mx.image.imdecode(content), rgb) == 0
    assert distance(mx.image.imdecode(bytearray(content), to_rgb=False), rgb[..., ::-1]) == 0
    assert distance(mx.image.imdecode(content, flag=0), rgb @ LUMA) < 1.01


@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False), ("CMYK", False)])
def test_jpeg_files(tmp_path, mode, progressive):
    path, picture = tmp_path / "größe.jpg", Image.fromarray(RGB).convert(mode)
    path.write_bytes(encoded(picture, "JPEG", quality=100, subsampling=0, progressive=progressive))
    assert distance(mx.image.imread(path), (RGB @ LUMA)[..., None].repeat(3, 2) if mode == "L" else RGB) <= 4
    assert distance(mx.image.imread(path, flag=0), RGB @ LUMA) <= 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_cameras_jpeg_is_turned_upright_and_as_in_mxnet_a_jfif_file_is_not(orientation):
    exif = Image.Exif()
    exif[0x112], exif.endian = orientation, "<>"[orientation % 2]
    jfif = encoded(RGB, "JPEG", exif=exif)
    stored = Image.open(io.BytesIO(jfif))
    assert distance(mx.image.imdecode(jfif), np.asarray(stored)) <= 1
    assert (
        distance(mx.image.imdecode(jfif[:2] + jfif[2 + JFIF_BYTES :]), np.asarray(ImageOps.exif_transpose(stored))) <= 1
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "got an empty file"),
        (b"<html>Not found", "expected a JPEG or PNG file, got HTML"),
        (encoded(RGB, "JPEG")[:100], "cut short"),
        (encoded(NOISE[..., :3], "JPEG")[:-200], "could not decode the JPEG file"),
        (encoded(NOISE, "PNG")[:-200], "could not decode the PNG file"),
        (png_of(NOISE, 6, size=(60000, 60000)), "1 to 134217728 pixels, got one 60000 wide and 60000 high"),
        (png_of(NOISE, 6, size=(0, 4)), "got one 0 wide"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(mx.MXNetError, match=f"bad: .*{message}"):
        mx.image.imread(tmp_path / "bad")


def test_any_damaged_byte_gives_a_picture_or_an_error():
    rng, refused = np.random.default_rng(0), 0
    for content in (encoded(RGB, "JPEG", progressive=True), encoded(RGB, "PNG")):
        for position in range(min(len(content), 300)):
            damaged = bytearray(content)
            damaged[position] ^= 1 << rng.integers(4)
            try:
                assert mx.image.imdecode(damaged).shape[2] == 3
            except mx.MXNetError:
                refused += 1
    assert refused > 50


def test_a_graph_cannot_decode():
    content = mx.nd.array(np.frombuffer(encoded(RGB, "PNG"), np.uint8), dtype="uint8")
    with pytest.raises(mx.MXNetError, match="decode it first"):
        mx.jit(mx.image.imdecode)(content)


@pytest.mark.lent_codec
def test_a_missing_codec_names_what_to_install(monkeypatch):
    content = encoded(RGB, "PNG")
    _codec._pillow.cache_clear()
    monkeypatch.setitem(sys.modules, "PIL.PngImagePlugin", None)
    with pytest.raises(mx.MXNetError, match="pip install pillow"):
        mx.image.imdecode(content)
    lib.MXAGSetImageDecoder(NULL, NULL)
    try:
        with pytest.raises(mx.MXNetError, match="make IMAGES=system"):
            mx.image.imdecode(content)
    finally:
        lib.MXAGSetImageDecoder(lib.on_image, NULL)


@pytest.mark.lent_codec
def test_ctrl_c_while_decoding_stays_a_keyboard_interrupt(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(_codec, "_png", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mx.image.imdecode(encoded(RGB, "PNG"))


@pytest.mark.external
def test_pillow_is_not_imported_until_it_is_needed():
    subprocess.run([sys.executable, "-c", "import sys, mxautograd; assert 'PIL' not in sys.modules"], check=True)


@pytest.mark.parametrize("channels", [1, 3, 4, 6])
@pytest.mark.parametrize("interp", [1, 2, 3, 4])
def test_resized_bytes_are_the_exact_values_rounded(interp, channels):
    rng = np.random.default_rng(interp)
    for _ in range(10):
        old, new = rng.integers(1, 30, (2, 2))
        new = np.minimum(new, old) if interp == 3 else new
        x = rng.choice(np.uint8([0, 100, 255]), (*old, channels))
        rows, columns = (
            linear_weights(*sizes, False) if interp == 1 else filter_weights(*sizes, interp)
            for sizes in zip(old, new, strict=True)
        )
        expected = np.einsum("ih,jw,hwc->ijc", rows, columns, x, optimize=True).clip(0, 255)
        assert distance(mx.image.imresize(mx.nd.array(x, dtype="uint8"), new[1], new[0], interp), expected) < 0.501


def test_enlarging_by_area_blends_only_where_a_new_pixel_covers_two():
    x = mx.nd.array([[[0], [90]]])
    assert mx.image.imresize(x, 5, 1, interp=3).asnumpy().ravel().tolist() == [0, 0, 45, 90, 90]
