"""ImageRecordIter and ImageDetRecordIter. The records hold PNG files, so that every level is known."""

import colorsys
import io
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import mxautograd as mx

MAGIC = struct.pack("<I", 0xCED7230A)
PICTURES = np.random.default_rng(0).integers(0, 256, (7, 12, 16, 3), np.uint8)
PLANES, WHOLE = PICTURES.transpose(0, 3, 1, 2), (3, 12, 16)


def record_of(picture, label, key):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG")
    header = struct.pack("<IfQQ", *((len(label), 0) if np.ndim(label) else (0, label)), key, 0)
    return header + (np.float32(label).tobytes() if np.ndim(label) else b"") + file.getvalue()


@pytest.fixture
def pack(tmp_path):
    """Writes data.rec and data.idx. The ids start at 100."""

    def pack(pictures=PICTURES, labels=range(1000), extra=()):
        records = [record_of(x, label, 100 + i) for i, (x, label) in enumerate(zip(pictures, labels, strict=False))]
        content, index = b"", ""
        for key, record in enumerate([*records, *extra]):
            index += f"{key}\t{len(content)}\n"
            content += MAGIC + struct.pack("<I", len(record)) + record + bytes(-len(record) % 4)
        (tmp_path / "data.rec").write_bytes(content)
        (tmp_path / "data.idx").write_text(index)
        return tmp_path / "data.rec"

    return pack


def read(path, shape=WHOLE, kind=mx.io.ImageRecordIter, **parameters):
    iterator = kind(path, shape, **{"batch_size": 4, "round_batch": False} | parameters)
    batches = [[x.asnumpy()[: len(x) - batch.pad] for x in batch] for batch in iterator]
    return [np.concatenate(arrays) for arrays in zip(*batches, strict=True)]


def test_the_middle_is_cropped_and_normalised(pack):
    x, y = read(pack(), (3, 8, 9), mean_r=10, mean_b=30, std_g=2, scale=0.5, mirror=True)
    expected = (PICTURES[:, 2:10, 3:12] - [10, 0, 30]) / [1, 2, 1] * 0.5
    assert (x == expected[:, :, ::-1].transpose(0, 3, 1, 2)).all() and y.tolist() == list(range(7))
    assert next(iter(mx.io.ImageRecordIter(pack(), WHOLE, batch_size=2))).index.tolist() == [100, 101]


def test_dtypes_and_channels(pack):
    for dtype, expected in [("uint8", PLANES), ("int8", (PLANES - 100.0).clip(-128, 127)), ("float16", PLANES - 100.0)]:
        x, y = read(pack(), dtype=dtype, mean_r=100, mean_g=100, mean_b=100)
        assert (x.dtype, y.dtype) == (dtype, "float32") and (x == expected).all()
    assert np.abs(read(pack(), (1, 12, 16))[0][:, 0] - PICTURES @ [0.299, 0.587, 0.114]).max() < 1.01
    rgba = np.concatenate([PICTURES, PICTURES[::-1, ..., :1]], axis=-1)
    assert (read(pack(rgba), (4, 12, 16))[0] == rgba.transpose(0, 3, 1, 2)).all()


@pytest.mark.parametrize("indexed", [False, True])
def test_shuffled_parts_cover_the_file_once(pack, indexed):
    path = pack()
    options = {"shuffle": True, "num_parts": 2, "path_imgidx": path.with_suffix(".idx") if indexed else None}
    x, y = map(np.concatenate, zip(*(read(path, part_index=i, **options) for i in range(2)), strict=True))
    assert sorted(y) == list(range(7)) != list(y) and (x == PLANES[np.int64(y)]).all()


def test_labels_come_from_the_records_or_from_a_list(pack, tmp_path):
    assert read(pack(labels=np.eye(7)[:, :2]), label_width=2)[1].tolist() == np.eye(7)[:, :2].tolist()
    (tmp_path / "list").write_text("".join(f"{100 + i}\t{-i}\t0.5\t{i} cats.png\r\n" for i in reversed(range(7))))
    assert read(pack(), path_imglist=tmp_path / "list", label_width=2)[1].tolist() == [[-i, 0.5] for i in range(7)]


def test_a_missing_mean_picture_is_made_and_then_reused(pack, tmp_path):
    options = {"mean_img": tmp_path / "mean", "scale": 2, "shuffle": True}
    x, y = read(pack(), **options)
    np.testing.assert_allclose(x, 2 * (PLANES - PLANES.mean(0))[np.int64(y)], atol=1e-4)
    np.testing.assert_allclose(mx.nd.load(tmp_path / "mean")["mean_img"].asnumpy(), PLANES.mean(0), rtol=1e-6)
    assert (read(pack(), **options)[0] == x).all()
    with pytest.raises(mx.MXNetError, match="mean_img: expected one array of data_shape"):
        read(pack(), (3, 8, 8), **options)


@pytest.mark.parametrize("part", [0, 1])
def test_a_new_mean_picture_is_of_all_parts_and_not_mirrored(pack, tmp_path, part):
    x, y = read(pack(), mean_img=tmp_path / "mean", mirror=True, num_parts=2, part_index=part)
    assert y.tolist() == [[0, 1, 2], [3, 4, 5, 6]][part]
    np.testing.assert_allclose(x, (PLANES - PLANES.mean(0))[np.int64(y), ..., ::-1], atol=1e-4)


def test_resizing_takes_the_shorter_side_and_small_pictures_are_enlarged(pack):
    halves = PLANES.reshape(7, 3, 6, 2, 8, 2).mean((3, 5))
    assert np.abs(read(pack(), (3, 6, 8), resize=6, inter_method=9)[0] - halves).max() <= 0.5
    assert (read(pack(), (3, 24, 30), inter_method=0)[0] == PLANES.repeat(2, 2).repeat(2, 3)[..., 1:31]).all()


def test_random_crops_of_a_padded_picture_reach_every_place(pack):
    padded = np.pad(PLANES[0], ((0, 0), (1, 1), (1, 1)), constant_values=9)
    crops = [padded[:, i : i + 12, j : j + 16] for i in range(3) for j in range(3)]
    x, _ = read(pack(PICTURES[[0] * 200]), pad=1, fill_value=9, rand_crop=True, rand_mirror=True)
    assert {a.tobytes() for a in np.uint8(x)} == {a[..., ::step].tobytes() for a in crops for step in (1, -1)}


def test_random_resized_crops_keep_to_their_ranges(pack):
    places = np.uint8(np.dstack([*np.mgrid[:100, :120], np.zeros((100, 120))]))
    ranges = {"min_random_area": 0.2, "max_random_area": 0.5, "min_aspect_ratio": 1, "max_aspect_ratio": 1.5}
    x, _ = read(pack([places] * 50), (3, 128, 128), random_resized_crop=True, inter_method=0, **ranges)
    height, width = np.ptp(x[:, :2], axis=(2, 3)).T + 1
    assert 0.19 < min(height * width) / 12000 < 0.25 < 0.45 < max(height * width) / 12000 < 0.51
    assert 0.65 < min(width / height) < 0.8 < 1.25 < max(width / height) < 1.53


def test_turning_is_anticlockwise_about_the_middle(pack):
    cos, sin = np.cos(np.pi / 6), np.sin(np.pi / 6)
    y, x = np.mgrid[-6:6, -8:8]
    places = np.round(np.array([6 + sin * x + cos * y, 8 + cos * x - sin * y]) * 32) / 32
    expected = ndimage.map_coordinates(np.float64(PLANES[0, 0]), places, order=1, mode="grid-constant", cval=50)
    assert np.abs(read(pack(), rotate=30, fill_value=50)[0][0, 0] - expected).max() < 0.51


@pytest.mark.parametrize(("name", "component", "most"), [("h", 0, 20 / 180), ("l", 1, 20 / 255), ("s", 2, 20 / 255)])
def test_a_shift_in_hls_moves_only_its_component(pack, name, component, most):
    colours = np.uint8([[[180, 140, 60], [60, 180, 90], [90, 60, 180], [180, 60, 150]]])
    x, _ = read(pack([colours] * 30), (3, 1, 4), **{f"random_{name}": 20})
    before, after = (
        np.apply_along_axis(lambda c: colorsys.rgb_to_hls(*c / 255), -1, a)
        for a in (colours, x[:, :, 0].swapaxes(1, 2))
    )
    shifts = np.abs(after - before).max(axis=(0, 1))
    assert most / 2 < shifts[component] < most + 0.01 and np.delete(shifts, component).max() < 0.01


@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation", "max_random_contrast"])
def test_jitter_moves_levels_towards_or_away_from_one_point(pack, name):
    picture = PICTURES[0] // 2 + 40
    grey = picture @ [0.299, 0.587, 0.114]
    centre = {"contrast": grey.mean(), "saturation": grey}.get(name, 0)
    before, after = (
        picture.transpose(2, 0, 1) - np.float64(centre),
        read(pack([picture] * 20), **{name: 0.3})[0] - centre,
    )
    gains = (after * before).sum((1, 2, 3)) / (before**2).sum()
    assert np.abs(after - gains[:, None, None, None] * before).max() < 0.7 and 0.15 < np.abs(gains - 1).max() < 0.31


def test_batches_follow_the_seeds_and_not_the_threads(pack):
    options = {"max_rotate_angle": 20, "max_shear_ratio": 0.1, "max_aspect_ratio": 0.2, "pca_noise": 0.1}
    options |= {"inter_method": 10, "min_random_scale": 0.5, "min_img_size": 9, "min_crop_size": 5, "max_crop_size": 9}
    x = read(pack(), seed_aug=1, **options)[0]
    assert (x == read(pack(), seed_aug=1, preprocess_threads=1, batch_size=3, **options)[0]).all()
    assert (x != read(pack(), seed_aug=2, **options)[0]).any()


@pytest.mark.parametrize(
    ("extra", "parameters", "message"),
    [
        ([struct.pack("<IfQQ", 0, 0, 55, 0) + b"oops"], {}, "data.rec: the record with id 55: expected a JPEG or PNG"),
        ([struct.pack("<IfQQ", 9, 0, 55, 0)], {}, "expected a record of labels and a picture"),
        ([], {"label_width": 2}, "expected label_width, 2, labels, got 1"),
        ([], {"shape": (12, 16, 3)}, "data_shape: expected 1, 3 or 4 channels"),
        ([], {"inter_method": 5}, "inter_method: expected 0 to 4, 9 or 10"),
        ([], {"random_resized_crop": True, "rand_crop": True}, "random_resized_crop: expected no rand_crop"),
        ([], {"min_crop_size": 5, "max_crop_size": 13}, "at least max_crop_size"),
        ([], {"pad": 10**6}, "a picture of 1 to 134217728 pixels"),
        ([], {"kind": mx.io.ImageDetRecordIter}, "expected labels of a header's length"),
    ],
)
def test_mistakes_are_named(pack, extra, parameters, message):
    with pytest.raises(mx.MXNetError, match=message):
        read(pack(extra=extra), **parameters)


def test_a_file_that_is_cut_short_or_no_recordio_file_is_an_error(pack):
    path = pack()
    with pytest.raises(mx.MXNetError, match="expected a RecordIO file, got text"):
        read(path.with_suffix(".idx"))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(mx.MXNetError, match="got the end of the file"):
        read(path)


def test_detection_labels_are_padded_behind_the_pictures_size(pack):
    labels = [[2, 5, 1, 0.25, 0, 0.5, 1], [3, 5, 9, 2, 0, 0, 1, 0.5, 3, 0.5, 0.5, 0.5, 0.5]]
    x, y = read(pack(PICTURES[:2], labels), (3, 20, 20), mx.io.ImageDetRecordIter, resize_mode="shrink")
    assert y.tolist() == [[3, 12, 16, 7, *labels[0], *[-1] * 6], [3, 12, 16, 8, *labels[1][:8], *[-1] * 5]]
    assert (x == np.pad(PLANES[:2], ((0, 0), (0, 0), (0, 8), (0, 4)))).all()


@pytest.mark.parametrize("mode", ["center", "overlap"])
def test_boxes_move_with_the_picture(pack, mode):
    picture = np.zeros((40, 60, 3), np.uint8)
    picture[8:20, 6:30, 0] = picture[24:36, 36:54, 1] = 255
    label = [2, 6, 0, 0.1, 0.2, 0.5, 0.5, 7, 1, 0.6, 0.6, 0.9, 0.9, 8]
    options = {"rand_crop_prob": 0.8, "num_crop_sampler": 2, "min_crop_scales": 0.4, "min_crop_overlaps": (0.1, 0.3)}
    options |= {"rand_pad_prob": 0.5, "max_pad_scale": 2, "fill_value": 0, "rand_mirror_prob": 0.5}
    x, y = read(
        pack([picture] * 60, [label] * 60), (3, 128, 128), mx.io.ImageDetRecordIter, crop_emit_mode=mode, **options
    )
    assert set(y[:, 3]) == {8, 14}
    for planes, row in zip(x, y, strict=True):
        for kind, *box, extra in row[6 : 4 + int(row[3])].reshape(-1, 6):
            rows, columns = np.nonzero(planes[int(kind)] > 127)
            seen = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / 128
            assert np.abs(seen - box).max() < 0.012 and extra == 7 + kind


FORK_AND_EXIT = """
import os, sys, threading, mxautograd as mx
def batches():
    return mx.io.ImageRecordIter(sys.argv[1], (3, 8, 8), batch_size=64)
def read_forever(iterator=batches()):
    while True:
        list(iterator)
        started.set()
started, inherited = threading.Event(), batches()
threading.Thread(target=read_forever, daemon=True).start()
started.wait()
if child := os.fork():
    sys.exit(os.waitpid(child, 0)[1] != 0)
sys.exit(len(list(inherited)) != 1)
"""


@pytest.mark.external
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_forks_and_exits_while_a_thread_is_decoding(pack):
    command = [sys.executable, "-W", "ignore", "-c", FORK_AND_EXIT, pack()]
    assert subprocess.check_output(command, stderr=subprocess.STDOUT, timeout=60) == b""
