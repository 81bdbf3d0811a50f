import bz2
import gzip
import json
import lzma
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib

import pytest
import zstandard

import headrace as hr
from support.archives import members_of, shell, write_tar, write_zip

COMPRESS = {
    "gz": gzip.compress,
    "zst": zstandard.compress,
    "xz": lzma.compress,
    "bz2": bz2.compress,
}
ZEROS = bytes(4 << 20)

READ = """if True:
    import json, sys, time
    import headrace as hr
    from headrace.datapipes import LoadFilesFromDisk
    start, message = time.process_time(), "accepted"
    try:
        for _, stream in LoadFilesFromDisk(sys.argv[1:]).read_from_archive(nested=True):
            stream.read()
    except hr.DataError as error:
        message = str(error)
    peak = [line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line]
    print(json.dumps([message, time.process_time() - start, int(peak[0]) / 1000]))
"""


def refusal(path):
    output = subprocess.check_output([sys.executable, "-c", READ, path])
    message, seconds, megabytes = json.loads(output)
    assert path.name in message
    assert seconds < 1 and megabytes < 200
    return message


def header(name, size):
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize("ending", COMPRESS)
@pytest.mark.parametrize("start", [b"text", header("x", 2000 << 20)], ids=["single", "tar"])
def test_a_compressed_bomb_is_refused(tmp_path, ending, start):
    path = tmp_path / f"bomb.{ending}"
    path.write_bytes(COMPRESS[ending](start) + COMPRESS[ending](ZEROS) * 501)
    assert "set_limits(expansion=" in refusal(path)


def zip_of_copies(path, method, copies, shared):
    """A directory that lists 4 MiB of zeros many times."""
    whole = write_zip(path, {"x": ZEROS}, method).read_bytes()
    member, record = whole[: whole.index(b"PK\1\2")], whole[whole.index(b"PK\1\2") : -22]
    places = [0 if shared else i * len(member) for i in range(copies)]
    records = b"".join(record[:42] + struct.pack("<I", at) + record[46:] for at in places)
    data = member * (1 if shared else copies)
    end = struct.pack("<4sIHHIIH", b"PK\5\6", 0, copies, copies, len(records), len(data), 0)
    path.write_bytes(data + records + end)
    return path


@pytest.mark.parametrize("method", ["DEFLATED", "BZIP2", "LZMA"])
def test_a_zip_of_many_small_bombs_is_refused(tmp_path, method):
    path = zip_of_copies(tmp_path / "bomb.zip", getattr(zipfile, f"ZIP_{method}"), 2000, False)
    assert "set_limits(expansion=" in refusal(path)


def test_a_zip_whose_members_overlap_is_refused(tmp_path):
    assert "overlap" in refusal(zip_of_copies(tmp_path / "bomb.zip", zipfile.ZIP_STORED, 99, True))


def test_a_zip_member_that_understates_its_size_is_refused(tmp_path):
    path = write_zip(tmp_path / "bomb.zip", {"x": ZEROS})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", len(ZEROS)), b"\x09\0\0\0"))
    assert "size or CRC-32" in refusal(path)


@pytest.mark.parametrize(("count", "size"), [(1, "1900M"), (300, "60M")])
def test_a_sparse_bomb_is_refused(tmp_path, count, size):
    shell(f"truncate -s {size} $(seq -f x%g {count}) && tar cSf bomb.tar x*", tmp_path)
    assert "set_limits(expansion=" in refusal(tmp_path / "bomb.tar")


def test_a_7z_bomb_is_refused(tmp_path):
    shell("truncate -s 100M x && 7z a -bso0 -mx1 bomb.7z x", tmp_path)
    assert "set_limits(expansion=" in refusal(tmp_path / "bomb.7z")


@pytest.mark.parametrize("leaf", [b"", ZEROS], ids=["empty", "zeros"])
def test_a_bomb_of_small_archives_in_archives_is_refused(tmp_path, leaf):
    path = write_zip(tmp_path / "bomb.zip", {"x": leaf})
    for _ in range(7):
        write_zip(path, {f"{i}.zip": path.read_bytes() for i in range(16)})
    assert "set_limits(expansion=" in refusal(path)


def test_a_huge_dictionary_is_refused(tmp_path):
    xz = bytearray(lzma.compress(b"text"))
    xz[16] = 40  # 4 GiB
    xz[20:24] = struct.pack("<I", zlib.crc32(xz[12:20]))
    zst = b"\x28\xb5\x2f\xfd\x00\xb0" + b"\x21\0\0text"  # the same
    for name, data in {"a.xz": xz, "a.zst": zst}.items():
        (tmp_path / name).write_bytes(data)
        assert "dictionary larger than the limit member_bytes" in refusal(tmp_path / name)


def test_endless_extended_headers_are_refused(tmp_path):
    name = header("n" * 200, 0)[:1024]
    (tmp_path / "bomb.tar.gz").write_bytes(gzip.compress(name * 4096) * 99)
    assert "longer than 16 MiB" in refusal(tmp_path / "bomb.tar.gz")


@pytest.fixture
def set_limits():
    before = hr.set_limits()
    yield hr.set_limits
    hr.set_limits(**before)


def test_honest_data_that_compresses_very_well_has_a_way_through(tmp_path, set_limits):
    (tmp_path / "a.zst").write_bytes(zstandard.compress(ZEROS) * 20)
    with pytest.raises(hr.DataError, match="expansion"):
        members_of(tmp_path / "a.zst")
    set_limits(expansion=100_000)
    assert members_of(tmp_path / "a.zst") == [("a", ZEROS * 20)]


def test_the_depth_of_archives_is_limited(tmp_path, set_limits):
    path = write_tar(tmp_path / "a.tar", {"x": b"deep"})
    for _ in range(9):
        write_tar(path, {"a.tar": path.read_bytes()})
    with pytest.raises(hr.DataError, match="inside 9 archives.*archive_nesting"):
        members_of(path, nested=True)
    set_limits(archive_nesting=9)
    assert members_of(path, nested=True) == [("a.tar/" * 9 + "x", b"deep")]


def test_a_streamed_member_past_the_limit_leaves_the_others_readable(tmp_path, set_limits):
    path = write_tar(tmp_path / "a.tgz", {"a": bytes(5000), "b": b"small"}, "w:gz")
    set_limits(member_bytes=4999)
    (_, a), (_, b) = hr.datapipes.LoadFilesFromDisk([path]).read_from_tar()
    assert b.read() == b"small"
    with pytest.raises(hr.DataError, match="'a' of .*a.tgz.*member_bytes"):
        a.read()
