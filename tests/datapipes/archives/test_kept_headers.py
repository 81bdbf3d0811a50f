"""Later epochs over a local tar read no header, and nothing else shows it."""

import io
import os
import tarfile
import time
from pathlib import Path

import pytest

import headrace as hr
from support.archives import opened, write_tar


def settle():
    """A file is trusted once its file system's clock has moved on."""
    time.sleep(0.05)


def members(count, stem="sample"):
    return [
        (f"{stem}{i:03}.{field}", content)
        for i in range(count)
        for field, content in (("cls", b"%d" % i), ("bin", bytes([i]) * (20_000 + i)))
    ]


def content_of(pipe):
    return [(name.partition(".tar/")[2], stream.read()) for name, stream in pipe]


def reads_of_a_pass(pipe):
    def so_far():
        return int(Path("/proc/self/io").read_text().partition("syscr:")[2].split()[0])

    before = so_far()
    for _ in pipe:
        pass
    return so_far() - before


def test_only_the_first_pass_reads_the_headers(tmp_path):
    pipe = opened(write_tar(tmp_path / "a.tar", members(200))).read_from_tar()
    settle()
    assert reads_of_a_pass(pipe) >= 200
    assert reads_of_a_pass(pipe) < 20


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_every_pass_gives_what_tarfile_reads(tmp_path, form):
    path = tmp_path / "a.tar"
    files = [*members(3), ("empty", b""), ("long/" * 40 + "é", b"x" * 4096), ("l", b"y" * 4097)]
    with tarfile.open(path, "w", format=form) as tar:
        for name, content in files:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
        for name, kind in ("d", tarfile.DIRTYPE), ("h", tarfile.LNKTYPE), ("s", tarfile.SYMTYPE):
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, "sample001.bin"
            tar.addfile(info)
    with tarfile.open(path) as tar:
        expected = [(it.name, tar.extractfile(it).read()) for it in tar if not it.isdir()]
    settle()
    pipe = opened(path).read_from_tar()
    for _ in range(3):
        assert content_of(pipe) == expected


def test_a_tar_that_is_rewritten_under_its_size_and_mtime_is_read_anew(tmp_path):
    path = write_tar(tmp_path / "a.tar", members(5))
    before, pipe = path.stat(), opened(path).read_from_tar()
    settle()
    assert content_of(pipe) == content_of(pipe) == members(5)
    write_tar(path, members(5, "other")[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_ino, path.stat().st_size) == (before.st_ino, before.st_size)
    assert content_of(pipe) == members(5, "other")[::-1]


def a_later_pass_under_way(path):
    pipe = opened(write_tar(path, members(200))).read_from_tar()
    settle()
    assert len(list(pipe)) == 400
    rest = iter(pipe)
    next(rest)
    return rest


def test_a_tar_that_is_overwritten_during_a_later_pass_is_noticed(tmp_path):
    rest = a_later_pass_under_way(tmp_path / "a.tar")
    with (tmp_path / "a.tar").open("r+b") as file:
        file.write(b"x" * (tmp_path / "a.tar").stat().st_size)
    with pytest.raises(hr.DataError, match="checksum is wrong"):
        list(rest)


def test_a_change_of_permissions_during_a_later_pass_changes_nothing(tmp_path):
    rest = a_later_pass_under_way(tmp_path / "a.tar")
    (tmp_path / "a.tar").chmod(0o400)
    assert content_of(rest) == members(200)[1:]


def test_damage_is_reported_in_every_pass(tmp_path):
    path = write_tar(tmp_path / "a.tar", members(5), format=tarfile.USTAR_FORMAT)
    os.truncate(path, 5 * (3 * 512 + 20_480))
    settle()
    lenient, strict = (opened(path).read_from_tar(allow_missing_end=it) for it in (True, False))
    for _ in range(2):
        assert content_of(lenient) == members(5)
        with pytest.raises(hr.DataError, match="without the marker"):
            list(strict)


def test_states_are_the_same_in_a_later_pass_and_resume_alike(tmp_path):
    path = write_tar(tmp_path / "a.tar", members(200))
    settle()
    pipe = opened(path).read_from_tar().group_by_key().shuffle(8).select("__key__")

    def run(state=None):
        loader = hr.DataLoader(pipe, 30)
        if state:
            loader.load_state_dict(state)
        return [(batch["__key__"], loader.state_dict()) for batch in loader]

    first = run()
    assert run() == first
    assert [keys for keys, _ in run(first[4][1])] == [keys for keys, _ in first[5:]]
