"""Where a save lands: when the file is replaced, when it is written in place, and what it keeps."""

import os
import struct
import subprocess
import sys
import tempfile

import pytest

import mxautograd as mx
from mxautograd import nd
from mxautograd._native import ffi, lib
from private_mounts import run_with_mounts

ACCESS_LIST = "system.posix_acl_access"


def values_in(content):
    return nd.load_frombuffer(content)[0].asnumpy().tolist()


def access_list(user):
    """The owner and `user` may read and write; the group and others may do nothing."""
    nobody = 2**32 - 1
    entries = [(1, 6, nobody), (2, 6, user), (4, 0, nobody), (16, 6, nobody), (32, 0, nobody)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError:
        pytest.skip(f"this file system has no {name}")


def test_every_save_reaches_a_file_that_is_open_for_writing(tmp_path):
    with tempfile.NamedTemporaryFile(dir=tmp_path, buffering=0) as file:
        for size in (3, 100_000, 2):
            nd.save(file.name, nd.arange(size))
            file.seek(0)
            content = file.read()
            assert (len(content), values_in(content)) == (64 + 4 * size, list(range(size)))
        mx.sym.var("x").save(file.name)
        file.seek(0)
        assert mx.sym.load_json(file.read().decode()).name == "x"
        assert len(os.listdir(tmp_path)) == 1


def test_a_save_reaches_an_empty_file_that_another_process_holds(tmp_path):
    with tempfile.NamedTemporaryFile(dir=tmp_path) as file:
        code = "import sys, mxautograd as mx; mx.nd.save(sys.argv[1], mx.nd.ones(2))"
        subprocess.run([sys.executable, "-c", code, file.name], check=True)
        assert values_in(file.read()) == [1, 1]


def test_a_reader_keeps_the_old_content(tmp_path):
    nd.save(tmp_path / "a", nd.zeros(2))
    with (tmp_path / "a").open("rb") as reader:
        nd.save(tmp_path / "a", nd.ones(2))
        assert (values_in(reader.read()), values_in((tmp_path / "a").read_bytes())) == ([0, 0], [1, 1])


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd"])
def test_a_save_to_a_descriptor(tmp_path, folder):
    (tmp_path / "a").write_bytes(b"old")
    with tempfile.TemporaryFile(dir=tmp_path) as nameless, (tmp_path / "a").open("rb") as named:
        for file in (nameless, named):
            nd.save(f"{folder}/{file.fileno()}", nd.ones(2))
            assert values_in(file.read()) == [1, 1]
    assert os.listdir(tmp_path) == ["a"]


def test_a_refused_save_leaves_an_open_file_as_it_was(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with (tmp_path / "a").open("r+b") as file:
        for name in (tmp_path / "a", f"/dev/fd/{file.fileno()}"):
            key = ffi.new("char[]", b"\xff")  # found to be no UTF-8 only after the arrays have been written
            array = nd.ones(100_000)
            assert lib.MXNDArraySave(os.fsencode(name), 1, [array._handle], [key]) == -1
        assert (file.read(), os.listdir(tmp_path)) == (b"old", ["a"])


@pytest.mark.parametrize("folder_is_writable", [True, False])
def test_a_save_to_a_mounted_file(tmp_path, folder_is_writable):
    outside, folder = tmp_path / "outside", tmp_path / "folder"
    folder.mkdir()
    (folder / "inside").touch()
    outside.write_bytes(b"old" * 100)
    mounts = [] if folder_is_writable else [("--bind", "-o", "ro", folder, folder)]
    mounts.append(("--bind", outside, folder / "inside"))
    run_with_mounts(mounts, f"import mxautograd as mx; mx.nd.save('{folder}/inside', mx.nd.ones(2))")
    assert (outside.stat().st_size, values_in(outside.read_bytes()), os.listdir(folder)) == (72, [1, 1], ["inside"])


def test_a_full_disk_leaves_a_mounted_file_as_it_was(tmp_path):
    code = f"""
import pathlib, subprocess, pytest, mxautograd as mx
outside, inside = pathlib.Path('{tmp_path}/small/outside'), pathlib.Path('{tmp_path}/inside')
outside.write_bytes(b'old'), inside.touch()
subprocess.run(['mount', '--bind', outside, inside], check=True)
with pytest.raises(mx.MXNetError, match='could not write'):
    mx.nd.save(inside, mx.nd.ones(100_000))
print(outside.read_text())
"""
    (tmp_path / "small").mkdir()
    assert run_with_mounts([("-t", "tmpfs", "-o", "size=64k", "none", tmp_path / "small")], code) == "old"


@pytest.mark.parametrize(
    ("name", "value"), [(ACCESS_LIST, access_list(4242)), ("user.origin", b"run 7")], ids=["acl", "user"]
)
def test_a_replaced_file_keeps_its_attributes(tmp_path, name, value):
    path = tmp_path / "a"
    nd.save(path, nd.zeros(2))
    set_attribute(path, name, value)
    before = path.stat()
    nd.save(path, nd.ones(2))
    assert (os.getxattr(path, name), path.stat().st_mode) == (value, before.st_mode)
    assert path.stat().st_ino != before.st_ino


def test_a_replaced_file_gains_no_access_list_from_its_folder(tmp_path):
    nd.save(tmp_path / "a", nd.zeros(2))
    set_attribute(tmp_path, "system.posix_acl_default", access_list(4242))
    nd.save(tmp_path / "a", nd.ones(2))
    assert ACCESS_LIST not in os.listxattr(tmp_path / "a")


@pytest.mark.parametrize("prefix", ["file://", "file://localhost"])
def test_a_name_may_be_a_file_uri(tmp_path, prefix):
    nd.save(f"{prefix}{tmp_path}/a", nd.ones(2))
    mx.sym.var("x").save(f"{prefix}{tmp_path}/b")
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]
    assert nd.load(f"{prefix}{tmp_path}/a")[0].shape == (2,)
    assert mx.sym.load(f"{prefix}{tmp_path}/b").name == "x"


def test_a_remote_name_is_refused():
    for use in (nd.load, lambda name: nd.save(name, [])):
        with pytest.raises(mx.MXNetError, match="s3:// is not supported"):
            use("s3://bucket/a.params")
