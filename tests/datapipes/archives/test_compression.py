import gzip
import os
import random
import struct
import subprocess
import tarfile

import pytest
import zstandard

import headrace as hr
from support.archives import members_of, opened, write_tar

TOOLS = {"gz": "gzip", "zst": "zstd", "xz": "xz", "bz2": "bzip2"}
DATA = bytes(random.Random(0).choices(b"abcdefgh", k=3000))


def packed(ending, data, *flags):
    return subprocess.check_output([TOOLS[ending], "-c", *flags], input=data)


def skippable(data, number=0):
    return struct.pack("<II", 0x184D2A50 + number, len(data)) + data


def seekable(data, cuts, checksums=False):
    """Frames that end at `cuts`, and their table."""
    parts = [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]
    frames = [
        zstandard.ZstdCompressor(write_checksum=True, write_content_size=i % 2).compress(part)
        for i, part in enumerate(parts)
    ]
    table = b"".join(
        struct.pack("<II", len(frame), len(part)) + (frame[-4:] if checksums else b"")
        for frame, part in zip(frames, parts, strict=True)
    )
    footer = struct.pack("<IBI", len(frames), checksums << 7, 0x8F92EAB1)
    return b"".join(frames) + skippable(table + footer, 14)


@pytest.mark.parametrize("ending", TOOLS)
@pytest.mark.parametrize(
    "parts", [[b""], [DATA], [DATA, b"", bytes(999)], [bytes(600), DATA * 400]]
)
def test_a_compressed_file_is_one_member_however_many_streams_it_has(tmp_path, ending, parts):
    path = tmp_path / f"a.txt.{ending}"
    path.write_bytes(b"".join(packed(ending, part) for part in parts) + bytes(8))
    assert members_of(path) == [("a.txt", b"".join(parts))]
    with pytest.raises(hr.DataError, match="a.txt"):
        list(opened(path).read_from_tar())


def test_skippable_frames_and_long_windows_are_read(tmp_path):
    frames = [
        skippable(b"x", 3),
        packed("zst", DATA, "--long=31"),
        skippable(b""),
        packed("zst", b"!"),
    ]
    (tmp_path / "a").write_bytes(b"".join(frames))
    assert members_of(tmp_path / "a") == [("a", DATA + b"!")]


@pytest.mark.parametrize("ending", TOOLS)
def test_a_stream_that_is_cut_or_changed_never_gives_other_bytes(tmp_path, ending):
    path, whole = tmp_path / "bad", packed(ending, DATA[:300])
    for size in range(10, len(whole)):
        path.write_bytes(whole + whole[:size])
        with pytest.raises(hr.DataError, match=f"bad' is cut short.* byte {len(whole) + size}"):
            members_of(path)
    refused = 0
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert members_of(path) == [("bad", DATA[:300])], at
        except hr.DataError:
            refused += 1
    assert refused > 0.9 * len(whole)


@pytest.mark.parametrize("ending", TOOLS)
@pytest.mark.parametrize(
    ("tail", "cause"), [(b"more" * 9, "damaged"), (bytes(3 << 20), "zeros")], ids=["text", "zeros"]
)
def test_what_follows_the_last_stream_is_not_ignored(tmp_path, ending, tail, cause):
    (tmp_path / "a").write_bytes(packed(ending, DATA) + tail)
    with pytest.raises(hr.DataError, match=cause):
        members_of(tmp_path / "a")


def test_members_before_a_cut_are_given_and_the_cut_one_is_named(tmp_path):
    files = {f"{i:02}": random.Random(i).randbytes(50_000) for i in range(20)}
    path = write_tar(tmp_path / "a.tgz", files, "w:gz")
    os.truncate(path, 520_000)
    members = iter(opened(path).read_from_tar())
    assert [next(members)[1].read() for _ in range(10)] == list(files.values())[:10]
    with pytest.raises(hr.DataError, match="a.tgz' is cut short.*520,000.*member '10'"):
        next(members)


def sample_tar(folder, rng):
    sizes = [rng.choice([0, 1, 512, 700, 9000]) for _ in range(30)]
    files = {f"{i:02}.bin": rng.randbytes(size) for i, size in enumerate(sizes)}
    return files, write_tar(folder / "plain", files, format=tarfile.USTAR_FORMAT).read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_a_seekable_zstd_tar_has_random_access_wherever_its_frames_end(tmp_path, seed):
    rng = random.Random(seed)
    files, tar = sample_tar(tmp_path, rng)
    cuts = sorted(rng.choices(range(0, len(tar), rng.choice([1, 512])), k=seed * 9))
    path = tmp_path / "a.tar.zst"
    path.write_bytes(seekable(tar, cuts, seed % 2))
    assert subprocess.check_output(["zstd", "-dc", path]) == tar
    assert members_of(path) == list(files.items())
    dataset = hr.datasets.open(path)
    for index in rng.sample(range(len(files)), len(files)):
        assert dataset[index]["bin"] == files[f"{index:02}.bin"]


def test_joined_seekable_files_are_not_mistaken_for_the_last(tmp_path):
    files, tar = sample_tar(tmp_path, random.Random(0))
    (tmp_path / "a.tar.zst").write_bytes(seekable(tar, [5000]) * 2)
    assert [s["bin"] for s in hr.datasets.open(tmp_path / "a.tar.zst")] == [*files.values()] * 2


def test_a_frame_that_changes_after_the_scan_costs_only_its_samples(tmp_path):
    files = {f"{i}.bin": random.Random(i).randbytes(512) for i in range(3)}
    tar = write_tar(tmp_path / "plain", files, format=tarfile.USTAR_FORMAT).read_bytes()
    path = tmp_path / "a.tar.zst"
    path.write_bytes(seekable(tar, [1024, 2048]))
    dataset = hr.datasets.open(path)
    assert len(dataset) == 3
    written = path.stat().st_mtime_ns
    path.write_bytes(path.read_bytes().replace(files["1.bin"][100:120], bytes(20)))
    # As when a disk decays. A new mtime would refuse the whole shard.
    os.utime(path, ns=(written, written))
    assert [dataset[i]["bin"] for i in (0, 2)] == [files["0.bin"], files["2.bin"]]
    with pytest.raises(hr.DataError, match="1.bin.*a.tar.zst.*damaged"):
        dataset[1]


def test_a_public_file_of_joined_streams_reads_as_python_reads_it(shared_data):
    path = shared_data / "archives/multiple.gz"
    assert members_of(path) == [("multiple", gzip.decompress(path.read_bytes()))]
