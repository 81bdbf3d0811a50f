import os
import pickle
import struct
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
import zstandard

import headrace as hr
from support.archives import write_tar
from support.stored_form import index_of, store, write_manifest


def members(first, end, size=0):
    return {
        f"{i:05}.{field}": f"{field}{i}".encode() + bytes(size)
        for i in range(first, end)
        for field in ("txt", "cls")
    }


def texts(samples):
    return [sample["txt"].rstrip(b"\0").decode() for sample in samples]


def numbered(first, end):
    return [f"txt{i}" for i in range(first, end)]


def write_shards(folder, suffix=".tar", mode="w"):
    spans = [(0, 40), (40, 41), (41, 100)]
    return [
        write_tar(folder / f"s-{i}{suffix}", members(*span), mode) for i, span in enumerate(spans)
    ]


@pytest.fixture
def shards(tmp_path):
    paths = write_shards(tmp_path / "data")
    store(paths)
    return paths


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path / "cache"))
    return lambda: sorted((tmp_path / "cache").glob("scans/*"))


def beside(shard):
    return Path(f"{shard}.idx")


def test_a_stored_dataset_and_any_part_of_it_give_their_samples(shards):
    folder = shards[0].parent
    assert texts(hr.datasets.open(folder)) == numbered(0, 100)
    assert texts(hr.datasets.open(f"{folder}/s-{{1..2}}.tar")) == numbered(40, 100)
    assert hr.datasets.open(f"{folder}/s-[02].tar")[40] == {
        "__key__": "00041",
        "__url__": str(shards[2]),
        "txt": b"txt41",
        "cls": b"cls41",
    }
    extra = write_tar(folder / "extra.tar", members(100, 102))
    assert texts(hr.datasets.open([shards[2], extra])) == numbered(41, 102)


def test_opening_reads_only_the_manifest(shards):
    for path in shards[:2]:
        path.unlink()
        beside(path).unlink()
    dataset = hr.datasets.open(shards[0].parent)
    assert len(dataset) == 100 and dataset[99]["txt"] == b"txt99"
    with pytest.raises(FileNotFoundError, match="s-0.tar"):
        dataset[0]


def test_ten_billion_samples_are_numbered(shards):
    folder = shards[0].parent
    [last] = store(shards[2:])
    entry = {"samples": 10**5, "size": 1, "xxh3": "0" * 16, "indexed": True}
    write_manifest(folder, [entry | {"name": f"{i}.tar"} for i in range(10**5)] + [last])
    dataset = hr.datasets.open(folder)
    assert len(dataset) == 10**10 + 59 and dataset[10**10]["txt"] == b"txt41"


def test_indexes_in_use_are_bounded(tmp_path):
    path = write_tar(tmp_path / "0.tar", members(0, 1500))
    [entry] = store([path])
    assert beside(path).stat().st_size > 16384
    for i in range(1, 5000):
        os.link(path, tmp_path / f"{i}.tar")
        os.link(beside(path), tmp_path / f"{i}.tar.idx")
    write_manifest(tmp_path, [entry | {"name": f"{i}.tar"} for i in range(5000)])
    dataset = hr.datasets.open(tmp_path)
    assert {dataset[i % 5000 * 1500 + 7]["txt"] for i in range(5100)} == {b"txt7"}
    assert 0 < Path("/proc/self/maps").read_text().count(str(tmp_path)) <= 4096


@pytest.mark.parametrize(
    "options",
    [{"worker_type": "thread"}, {"worker_type": "process"}, {"multiprocessing_context": "spawn"}],
)
def test_workers_load_indexes_for_themselves(shards, options):
    pipe = hr.datasets.open(shards[0].parent).shuffle()
    with hr.DataLoader(pipe, batch_size=None, num_workers=2, **options) as loader:
        assert texts(loader) == texts(pipe) != numbered(0, 100)
    assert texts(pickle.loads(pickle.dumps(pipe))) == texts(pipe)


def test_an_index_without_a_manifest_is_used_only_if_it_is_the_shards(tmp_path, cache):
    path = write_tar(tmp_path / "a.tar", members(0, 40, 20_000))
    beside(path).write_bytes(index_of(path)[0])
    assert texts(hr.datasets.open(path)) == numbered(0, 40) and cache() == []
    write_tar(path, members(50, 90, 20_000))
    assert texts(hr.datasets.open(path)) == numbered(50, 90) and len(cache()) == 1
    beside(path).write_text("v1.2 40\n")  # Another program's.
    assert texts(hr.datasets.open(path)) == numbered(50, 90)


@pytest.mark.parametrize(
    ("content", "message"),
    [(members(0, 60), "its manifest describes: it has .* bytes"), (members(1, 41), "its index")],
)
def test_a_shard_that_was_replaced_is_refused(shards, content, message):
    write_tar(shards[0], content)
    dataset = hr.datasets.open(shards[0].parent)
    with pytest.raises(hr.DataError, match=f"s-0.tar' is not the shard that {message}.*index`"):
        dataset[0]
    assert dataset[40]["txt"] == b"txt40"


@pytest.mark.parametrize("stored", [True, False])
def test_a_shard_that_is_replaced_while_in_use_is_refused(tmp_path, stored):
    path = write_tar(tmp_path / "data/a.tar", members(0, 4))
    os.utime(path, (1, 1))
    if stored:
        store([path])
    dataset = hr.datasets.open(path)
    assert dataset[1]["txt"] == b"txt1"
    write_tar(tmp_path / "new.tar", members(0, 4, 900)).replace(path)
    with pytest.raises(hr.DataError, match="a.tar' has changed since it was opened"):
        dataset[1]


def test_a_member_that_grew_within_its_block_is_refused(shards):
    write_tar(shards[0], members(0, 40) | {"00020.cls": b"another class"})
    os.utime(beside(shards[0]), (1, 1))
    dataset = hr.datasets.open(shards[0].parent)
    assert dataset[19]["cls"] == b"cls19"
    with pytest.raises(hr.DataError, match="member '00020.cls' is not the 5 bytes at byte 42,496"):
        dataset[20]


def test_a_damaged_index_is_named_and_a_missing_one_is_replaced_by_a_scan(shards):
    beside(shards[0]).write_bytes(beside(shards[0]).read_bytes()[:-1] + b"\x7f")
    beside(shards[2]).unlink()
    dataset = hr.datasets.open(shards[0].parent)
    assert texts([dataset[0], dataset[99]]) == ["txt0", "txt99"]
    with pytest.raises(hr.DataError, match="s-0.tar.idx' is damaged .* sample 39"):
        dataset[39]


def test_later_versions_are_refused(shards):
    beside(shards[0]).write_bytes(index_of(shards[0], version=2)[0])
    with pytest.raises(hr.DataError, match="index of version 2.*Upgrade"):
        hr.datasets.open(shards)[0]
    store(shards, version=2, shards=None)
    with pytest.raises(hr.DataError, match="manifest of version 2.*Upgrade"):
        hr.datasets.open(shards)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "../s-0.tar"}, "a path inside"),
        ({"name": "/etc/passwd"}, "a path inside"),
        ({"name": {"hex": "zz"}}, "hexadecimal"),
        ({"size": -1}, "at least 0"),
        ({"size": "1"}, "a whole number"),
        ({"xxh3": "abc"}, "16 hexadecimal digits"),
    ],
)
def test_a_bad_manifest_is_explained(shards, change, message):
    entries = store(shards)
    entries[1] |= change
    write_manifest(shards[0].parent, entries)
    with pytest.raises(hr.DataError, match=f"headrace.json.* of shard 1 must be .*{message}"):
        hr.datasets.open(shards[0].parent)


def test_an_unfinished_conversion_is_refused(tmp_path):
    paths = write_shards(tmp_path)
    (tmp_path / "headrace.partial").touch()
    for path in (tmp_path, paths[0], f"{tmp_path}/*.tar"):
        with pytest.raises(hr.DataError, match="headrace convert --resume"):
            hr.datasets.open(path)


def test_a_stream_has_its_manifests_length_or_fails(tmp_path):
    paths = write_shards(tmp_path, ".tgz", "w:gz")
    store(paths)
    dataset = hr.datasets.open(tmp_path)
    assert len(dataset) == 100 and texts(dataset) == numbered(0, 100)
    for end, how in ((30, "fewer"), (50, "more")):
        write_tar(paths[0], members(0, end), "w:gz")
        with pytest.raises(hr.DataError, match=f"{how} samples than the 100"):
            list(hr.datasets.open(tmp_path))


def test_zip_shards_have_random_access(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        methods = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
        for i, (name, data) in enumerate(sorted(members(0, 20).items(), key=lambda m: m[1])):
            archive.writestr(name, data, methods[i % 4])
    dataset = hr.datasets.open(tmp_path / "a.zip")
    assert sorted(texts(dataset[i] for i in range(20))) == sorted(numbered(0, 20))


def test_only_seekable_zstd_has_random_access(tmp_path):
    tar = write_tar(tmp_path / "a.tar", members(0, 50, 700)).read_bytes()
    parts = [tar[start : start + 5000] for start in range(0, len(tar), 5000)]
    frames = [zstandard.compress(part) for part in parts]
    table = b"".join(struct.pack("<2I", len(f), len(p)) for f, p in zip(frames, parts, strict=True))
    table += struct.pack("<IBI", len(frames), 0, 0x8F92EAB1)
    path = tmp_path / "a.tar.zst"
    path.write_bytes(b"".join(frames) + struct.pack("<2I", 0x184D2A5E, len(table)) + table)
    dataset = hr.datasets.open(path)
    assert texts(dataset[-1 - i] for i in range(50)) == numbered(0, 50)[::-1]
    path.write_bytes(b"".join(frames))
    assert texts(hr.datasets.open(path)) == numbered(0, 50)
    with pytest.raises(TypeError):
        len(hr.datasets.open(path))


def test_sparse_members_and_links_have_random_access(tmp_path):
    with open(tmp_path / "0.bin", "wb") as file:
        file.seek(1 << 20)
        file.write(b"end")
    (tmp_path / "1.bin").write_bytes(b"one")
    os.link(tmp_path / "1.bin", tmp_path / "2.bin")
    subprocess.run("tar cSf a.tar *.bin", shell=True, cwd=tmp_path, check=True)
    dataset = hr.datasets.open(tmp_path / "a.tar")
    assert [dataset[i]["bin"] for i in range(3)] == [bytes(1 << 20) + b"end", b"one", b"one"]


def test_a_named_pipe_is_a_stream(tmp_path):
    data = write_tar(tmp_path / "a.tar", members(0, 30)).read_bytes()
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[data], daemon=True)
    writer.start()
    assert texts(hr.datasets.open(tmp_path / "pipe")) == numbered(0, 30)


def test_a_scan_is_reused_until_its_shard_changes(tmp_path, cache):
    path = write_tar(tmp_path / "data/a.tar", members(0, 40, 20_000))
    hr.datasets.open(path)
    [entry] = cache()
    inode = entry.stat().st_ino
    assert entry.read_bytes().endswith(index_of(path)[0])
    assert os.fsencode(tmp_path) not in entry.read_bytes()
    assert texts(hr.datasets.open(path)) == numbered(0, 40) and entry.stat().st_ino == inode
    write_tar(path, members(50, 90, 20_000))
    assert texts(hr.datasets.open(path)) == numbered(50, 90)
    assert cache() == [entry] and os.listdir(path.parent) == ["a.tar"]


def test_ranks_fill_one_cache_at_once(tmp_path, cache):
    for i in range(6):
        write_tar(tmp_path / f"data/{i}.tar", members(30 * i, 30 * i + 30, 20_000))
    code = (
        "import headrace as hr, sys; print(*(s['__key__'] for s in hr.datasets.open(sys.argv[1])))"
    )
    command = [sys.executable, "-c", code, tmp_path / "data"]
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    for rank in ranks:
        assert rank.communicate()[0].split() == [f"{i:05}" for i in range(180)]
    assert [entry.suffix for entry in cache()] == [".scan"] * 6
