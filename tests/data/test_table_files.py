"""CSVIter, LibSVMIter and MNISTIter, on clean files and on files as people save them."""

import gzip
import os
import struct

import numpy as np
import pytest

import mxautograd as mx

CSV, SVM = "1,2.5\n-3,4e1\n5,.5\n", "1 0:2 3:4.5\n0\n-1 1:5\n"
TABLE, SPARSE_TABLE = [[1, 2.5], [-3, 40], [5, 0.5]], [[2, 0, 0, 4.5], [0, 0, 0, 0], [0, 5, 0, 0]]
SAVED_AS = {
    "clean": lambda text: text,
    "a byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \t\n\n"),
    "no last line ending": lambda text: text[:-1],
    "spaces": lambda text: " " + text.replace(" ", " \t ").replace(",", " , ").replace("\n", "  \n "),
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="data"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def read(iterator):
    """The data and labels of a pass, without the padding."""
    batches = [[x.asnumpy()[: len(x) - batch.pad] for x in batch] for batch in iterator]
    return [np.concatenate(arrays).tolist() for arrays in zip(*batches, strict=True)]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_how_a_file_was_saved_changes_nothing(write, save):
    labels = write(save("7\n8\n9\n"), "labels")
    assert read(mx.io.CSVIter(write(save(CSV)), 2, label_csv=labels, batch_size=2)) == [TABLE, [7, 8, 9]]
    assert read(mx.io.LibSVMIter(write(save(SVM)), 4, batch_size=2)) == [SPARSE_TABLE, [1, 0, -1]]


def test_quotes_spare_commas_comments_and_query_ids(write):
    assert read(mx.io.CSVIter(write('"1","2.5",,\n-3,40,\n+5,0.5\n'), 2, batch_size=2))[0] == TABLE
    text = "# made by hand\n+1 qid:3 0:2 3:4.5 # first\n0\n-1 1:5\n"
    assert read(mx.io.LibSVMIter(write(text), 4, batch_size=2, round_batch=False)) == [SPARSE_TABLE, [1, 0, -1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n", "line 1: expected a number in column 1, got 'x'; if this is a header row"),
        ("1;2\n", "line 1: .*semicolons"),
        ("1,5;2,5\n", "line 1: .*semicolons"),
        ("1\t2\n", "line 1: .*tabs"),
        ("1 2\n", "line 1: .*not spaces"),
        ("1,2\r\n\r\n3\r\n", "line 3: expected the 2 values of data_shape, got 1"),
        ("1,2,3\n", "line 1: expected the 2 values of data_shape, got 3"),
        ("1,2\n3,\n", "line 2: expected a number in column 2, got ''; write nan"),
        ('""\n', "line 1: .*write nan for a missing value"),
        ("1,2\n#N/A,3\n", "line 2: expected a number in column 1, got '#N/A'"),
        ('"1,234",2\n', "line 1: expected a number in column 1"),
        ("1,2%\n", "got '2%'; write plain digits"),
        ("1,2\n,\n", "line 2: .*the row is empty"),
        ("1,1e39\n", "a number that float32 can hold in column 2, got '1e39'"),
        ("\n\n", "a file without any"),
        (CSV.encode("utf-16"), "UTF-16 text; save it as UTF-8"),
        (gzip.compress(CSV.encode()), "gzip data"),
    ],
)
def test_a_csv_file_is_never_misread(write, content, message):
    with pytest.raises(mx.MXNetError, match=f"data: .*{message}"):
        read(mx.io.CSVIter(write(content), 2, batch_size=2))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label features\n1 0:1\n", "line 1: .*header row"),
        ("1;0:1;2:3\n", "line 1: .*semicolons"),
        ("0:1 2:3\n", "as the label, then a space, got '0:1'"),
        ("1 0:1\n1 4:1\n", "line 2: expected a column from 0 to 3, got 4; data_shape needs one more"),
        ("1 2:1 2:1\n", "rising order, got 2 after 2"),
        ("1 0:1,5\n", "expected column:value .* got '0:1,5'"),
        ("1 2 3\n", "expected column:value"),
        ("1 0: 2:3\n", "expected column:value"),
    ],
)
def test_a_libsvm_file_is_never_misread(write, content, message):
    with pytest.raises(mx.MXNetError, match=message):
        read(mx.io.LibSVMIter(write(content), 4, batch_size=2))


def test_numbers_are_read_exactly(write):
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-25, 25, 3000)
    texts = [f"{x:.{i % 26}{'feg'[i % 3]}}" for i, x in enumerate(values)] + ["inf", "-0", "0" * 30 + "1", "9" * 19]
    path = write(",".join(texts))
    assert read(mx.io.CSVIter(path, len(texts), batch_size=1, dtype="float64"))[0] == [list(map(float, texts))]
    path = write(f"{2**63 - 1},{-(2**63)},3.0")
    assert read(mx.io.CSVIter(path, 3, batch_size=1, dtype=np.int64))[0] == [[2**63 - 1, -(2**63), 3]]
    for text, dtype in [("1.5", "int32"), ("256", "uint8"), (str(2**63), "int64"), ("70000", "float16")]:
        with pytest.raises(mx.MXNetError, match=f"a number that {dtype} can hold"):
            read(mx.io.CSVIter(write(text), 1, batch_size=1, dtype=dtype))


@pytest.mark.parametrize("num_parts", [1, 2])
@pytest.mark.parametrize("labels", ["1\n2\n", "1\n2\n3\n4\n"])
def test_labels_must_be_as_many_as_examples(write, labels, num_parts):
    with pytest.raises(mx.MXNetError, match=r"line [34]: expected a row in .* to go with this one"):
        read(mx.io.CSVIter(write(CSV), 2, label_csv=write(labels, "labels"), batch_size=2, num_parts=num_parts))


def test_parts_keep_examples_with_their_labels(write):
    data = write("".join(f"0 {i % 3}:{i}.{'0' * (200 - i)}\n" for i in range(1, 101)))
    labels = write("".join(f"0 1:{i}\n" for i in range(1, 101)), "labels")
    options = {"label_libsvm": labels, "label_shape": 2, "batch_size": 8, "num_parts": 3}
    parts = [read(mx.io.LibSVMIter(data, 3, part_index=i, **options)) for i in range(3)]
    assert [len(x) for x, _ in parts] == [33, 33, 34]
    assert [(sum(row), label[1]) for x, y in parts for row, label in zip(x, y, strict=True)] == [
        (i, i) for i in range(1, 101)
    ]


def test_a_pass_after_a_failure_starts_afresh(write):
    iterator = mx.io.CSVIter(write("1\nx\n"), 1, batch_size=1)
    for _ in range(2):
        batches = iter(iterator)
        assert next(batches)[0].asnumpy() == 1
        with pytest.raises(mx.MXNetError, match="line 2"):
            next(batches)


def test_a_misspelt_parameter_gets_a_warning(write):
    with pytest.warns(mx.MXNetWarning, match="CSVIter has no parameter 'lable_csv'"):
        mx.io.CSVIter(write(CSV), 2, batch_size=1, lable_csv="labels")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_and_its_parent_read_on_independently(write):
    rows = 60000
    path = write("".join(f"{i}\n" for i in range(rows)))
    batches = iter(mx.io.CSVIter(path, 1, batch_size=100))
    next(batches)
    write("7\n" * 4 * rows, "other").replace(path)  # both keep to the file that was opened
    child, is_right = os.fork(), False
    try:
        is_right = read(batches)[0] == [[i] for i in range(100, rows)]
    finally:
        if child == 0:
            os._exit(not is_right)
    assert is_right and os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(("ending", "size"), [("5678\n", "more"), ("", "fewer")])
def test_a_file_whose_size_has_changed_is_not_misread(write, ending, size):
    start = "1\n" * 40000
    iterator = mx.io.CSVIter(write(start + "5\n"), 1, batch_size=1000)
    write(start + ending)
    with pytest.raises(mx.MXNetError, match=f"when it was opened, got {size}"):
        list(iterator)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_only_the_word_is_infinite(write, dtype):
    assert read(mx.io.CSVIter(write("inf,-Infinity"), 2, batch_size=1, dtype=dtype))[0] == [[np.inf, -np.inf]]
    with pytest.raises(mx.MXNetError, match=f"{dtype} can hold in column 2, got '-1e999'"):
        read(mx.io.CSVIter(write("1,-1e999"), 2, batch_size=1, dtype=dtype))


def test_mnist(write):
    pixels = np.random.default_rng(0).integers(0, 256, (7, 2, 3), np.uint8)
    images = write(struct.pack(">4i", 2051, 7, 2, 3) + pixels.tobytes())
    labels = write(struct.pack(">2i", 2049, 7) + bytes(range(7)), "labels")
    iterator = mx.io.MNISTIter(images, labels, batch_size=3)
    x, y = read(iterator)
    assert len(iterator) == 2 and len(set(y)) == 6 and y != sorted(y) and read(iterator) == [x, y]
    assert x == (pixels[np.int64(y), None] / 256).tolist()
    x, y = read(mx.io.MNISTIter(images, labels, batch_size=2, shuffle=False, flat=True, num_parts=2, part_index=1))
    assert (x, y) == ((pixels[3:].reshape(4, 6) / 256).tolist(), [3, 4, 5, 6])
    for files, message in [
        ((labels, images), "labels: expected an IDX file of pictures"),
        ((write(gzip.compress(images.read_bytes()), "packed"), labels), "gzip data; unpack it first"),
        ((write(images.read_bytes()[:-1], "cut"), labels), r"expected the bytes of shape \(7, 2, 3\)"),
        ((images, write(struct.pack(">2i", 2049, 1) + b"1", "few")), "a label for each of the 7 pictures, got 1"),
    ]:
        with pytest.raises(mx.MXNetError, match=message):
            mx.io.MNISTIter(*files)
