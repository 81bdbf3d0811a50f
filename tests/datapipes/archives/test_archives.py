import io
import locale
import os
import pickle
import random
import subprocess
import sys
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest

import headrace as hr
from headrace.datapipes import IterableWrapper, ListDirFiles, ReadFilesFromTar, ReadFilesFromZip
from support.archives import members_of, opened, shell, write_files, write_tar, write_zip

FILES = {
    "a.bin": random.Random(0).randbytes(20_000),
    "block.bin": b"x" * 512,
    "d/" + "long" * 20 + "/" + "name" * 20 + ".txt": b"long",
    "d/e\u0301 \u732b.txt": b"text " * 999,
    "empty.txt": b"",
}
SEVEN_ZIP = [
    "",
    "-ms=off",
    "-m0=PPMd",
    "-ttar",
    *(f"-tzip -mm={m}" for m in ("LZMA", "BZip2", "xz")),
]


@pytest.mark.parametrize(
    "command",
    [
        *(f"tar cf ../out --format={form} *" for form in ("gnu", "oldgnu", "ustar", "pax")),
        *(f"tar cf ../out --{tool} *" for tool in ("gzip", "xz", "zstd", "bzip2")),
        *(f"7z a -bso0 {flag} ../out.7z * && mv ../out.7z ../out" for flag in SEVEN_ZIP),
        *(f"zip -qr {flag} ../out.zip * && mv ../out.zip ../out" for flag in ("-0", "-9", "-fz")),
        "zip -qr - * | cat > ../out",
    ],
)
def test_archives_from_tar_and_zip_read_back(tmp_path, command):
    shell(command, write_files(tmp_path / "in", FILES))
    expected = FILES.items()
    if (tmp_path / "out").read_bytes().startswith(b"7z"):
        expected = [(unicodedata.normalize("NFC", name), data) for name, data in expected]
    assert sorted(members_of(tmp_path / "out")) == sorted(expected)


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_archives_from_tarfile_read_back_in_order(tmp_path, mode):
    assert members_of(write_tar(tmp_path / "a", FILES, mode)) == list(FILES.items())


@pytest.mark.parametrize("method", ["STORED", "DEFLATED", "BZIP2", "LZMA"])
def test_archives_from_zipfile_read_back_in_order(tmp_path, method):
    path = write_zip(tmp_path / "a", FILES, getattr(zipfile, f"ZIP_{method}"))
    assert members_of(path) == list(FILES.items())


@pytest.mark.parametrize("name", ["C", "C.UTF-8"])
@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_names_keep_their_bytes_in_any_locale(tmp_path, name, form):
    files = {os.fsdecode(b"caf\xe9.txt"): b"1", "e\u0301.txt": b"2", "\u00e9.txt": b"3"}
    path = write_tar(tmp_path / "a.tar", files, format=form)
    before = locale.setlocale(locale.LC_CTYPE)
    try:
        locale.setlocale(locale.LC_CTYPE, name)
        assert members_of(path) == list(files.items())
    finally:
        locale.setlocale(locale.LC_CTYPE, before)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_joined_tars_are_read_to_the_end(tmp_path, mode):
    parts = [write_tar(tmp_path / name, {name: b"data"}, mode).read_bytes() for name in "ab"]
    (tmp_path / "joined").write_bytes(b"".join(parts))
    assert members_of(tmp_path / "joined") == [("a", b"data"), ("b", b"data")]


@pytest.mark.parametrize(
    "flags",
    ["--format=gnu", "-z", *(f"--format=pax --sparse-version={v}" for v in ("0.0", "0.1", "1.0"))],
)
def test_hard_links_and_sparse_members_have_their_content(tmp_path, flags):
    folder = write_files(tmp_path / "in", {"a": b"first", "c": b"second"})
    os.link(folder / "a", folder / "b")
    os.link(folder / "c", folder / "d")
    for name, data in {"holes": b"middle", "void": b""}.items():
        with open(folder / name, "wb") as file:
            file.seek(100_000)
            file.write(data)
            for offset in range(110_000, 290_000, 5000):  # more than one header can list
                file.seek(offset)
                file.write(data)
            file.truncate(300_000)
    shell(f"tar cSf ../out --hole-detection=raw {flags} *", folder)
    assert (tmp_path / "out").stat().st_size < 100_000
    assert members_of(tmp_path / "out") == [
        (p.name, p.read_bytes()) for p in sorted(folder.iterdir())
    ]


PACKERS = ["tar cf ../out.zip {}", "tar czf ../out.zip {}", "zip -qry ../out.zip {}"]


@pytest.mark.parametrize("names", [".", "a.jpg pool v1 z", "z v1 pool/x.jpg a.jpg"])
@pytest.mark.parametrize("packer", PACKERS)
def test_symbolic_links_have_the_content_that_they_have_on_disk(tmp_path, packer, names):
    folder = write_files(tmp_path / "in", {"pool/x.jpg": b"pixels" * 99, "z/y.cls": b"7"})
    links = {"a.jpg": "pool/x.jpg", "v1": "pool", "z/up": "..", "z/b.jpg": "../a.jpg"}
    links |= {"z/c.jpg": "./up//v1/x.jpg", "z/d.cls": "../v1/../z/y.cls", "z/._litter": "/gone"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.link(folder / "z/b.jpg", folder / "z/e.jpg", follow_symlinks=False)
    shell(packer.format(names), folder)
    found = [(name.removeprefix("./"), data) for name, data in members_of(tmp_path / "out.zip")]
    files = ["a.jpg", "pool/x.jpg", "z/b.jpg", "z/c.jpg", "z/d.cls", "z/e.jpg", "z/y.cls"]
    assert sorted(found) == [(name, (folder / name).read_bytes()) for name in files]


@pytest.mark.parametrize("target", ["gone", "../a", "/a", "link", "a/b", "a/../a"])
@pytest.mark.parametrize("packer", PACKERS)
def test_a_symbolic_link_to_no_member_is_refused(tmp_path, packer, target):
    folder = write_files(tmp_path / "in", {"a": b"a"})
    (folder / "link").symlink_to(target)
    shell(packer.format("a link"), folder)
    with pytest.raises(hr.DataError, match=f"'link' of .*out.zip.* link to '{target}'.*tar -h"):
        members_of(tmp_path / "out.zip")


def test_linked_images_are_fields_of_an_opened_shard(tmp_path):
    folder = write_files(tmp_path / "in", {"0.cls": b"0", "1.cls": b"1", "1.jpg": b"pixels"})
    (folder / "0.jpg").symlink_to("1.jpg")
    shell("tar cf ../out.tar *", folder)
    assert [sample["jpg"] for sample in hr.datasets.open(tmp_path / "out.tar")] == [b"pixels"] * 2


def test_a_hard_link_to_nothing_is_refused(tmp_path):
    link = tarfile.TarInfo("b")
    link.type, link.linkname = tarfile.LNKTYPE, "a"
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(link)
    with pytest.raises(hr.DataError, match="'b' of .*a.tar.*hard link to 'a'"):
        members_of(tmp_path / "a.tar")


@pytest.mark.parametrize("write", [write_tar, write_zip])
def test_what_desktops_leave_behind_is_not_a_member(tmp_path, write):
    names = ["d/._a.jpg", "d/a.jpg", "d/.DS_Store", "Thumbs.db", "__MACOSX/d/a.jpg"]
    assert members_of(write(tmp_path / "a", dict.fromkeys(names, b"x"))) == [("d/a.jpg", b"x")]


@pytest.mark.parametrize("write", [write_tar, write_zip])
def test_an_archive_may_have_no_members(tmp_path, write):
    assert members_of(write(tmp_path / "a", {})) == []


@pytest.mark.parametrize("outer", [write_tar, write_zip])
def test_archives_inside_archives_are_read(tmp_path, outer):
    inner = {w.__name__: w(tmp_path / "i", FILES).read_bytes() for w in (write_tar, write_zip)}
    pipe = opened(outer(tmp_path / "o", inner)).read_from_archive().read_from_archive()
    assert [(name, stream.read()) for name, stream in pipe] == [
        (f"{tmp_path}/o/{folder}/{name}", data) for folder in inner for name, data in FILES.items()
    ]


@pytest.mark.parametrize("kind", ["tar", "tgz", "txz", "tbz", "zip"])
def test_an_archive_cut_anywhere_is_refused_or_whole(tmp_path, kind):
    files = {f"{i}" * 120 + ".bin": random.Random(i).randbytes(512 + i) for i in range(3)}
    path = tmp_path / "cut.archive"
    modes = {"tar": "w", "tgz": "w:gz", "txz": "w:xz", "tbz": "w:bz2"}
    whole = (
        write_tar(path, files, modes[kind]) if kind in modes else write_zip(path, files)
    ).read_bytes()
    # A tar's padding after its end marker holds nothing.
    needed = -(-len(whole.rstrip(b"\0")) // 512) * 512 + 512 if kind == "tar" else len(whole)
    for size in {*range(0, needed, 37), *range(0, needed, 512), needed - 1}:
        path.write_bytes(whole[:size])
        with pytest.raises(hr.DataError, match="cut.archive"):
            members_of(path)
    path.write_bytes(whole[:needed])
    assert members_of(path) == list(files.items())


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (3000, r"ends inside member 'b' at byte 3,000; 1,048 bytes are missing"),
        (1600, r"in the header at byte 1,536, after member 'a'"),
        (1536, r"ends at byte 1,536, after member 'a', without the marker"),
    ],
)
def test_a_cut_tar_says_where(tmp_path, size, message):
    files = {"a": b"a" * 1000, "b": b"b" * 2000}
    path = write_tar(tmp_path / "a.tar", files, format=tarfile.GNU_FORMAT)
    os.truncate(path, size)
    with pytest.raises(hr.DataError, match=f"a.tar.*{message}"):
        members_of(path)


@pytest.mark.parametrize("kind", ["stored", "deflated", "tgz"])
def test_a_flipped_bit_never_changes_what_is_read(tmp_path, kind):
    files = {"a.bin": random.Random(1).randbytes(60), "b.txt": b"text " * 30}
    path = tmp_path / "flipped"
    if kind == "tgz":
        write_tar(path, files, "w:gz")
    else:
        write_zip(path, files, getattr(zipfile, f"ZIP_{kind.upper()}"))
    whole, refused = path.read_bytes(), 0
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert members_of(path) == list(files.items()), at
        except hr.DataError as error:
            assert "flipped" in str(error)
            refused += 1
    assert refused > len(whole) / 2


def test_a_tar_whose_rest_was_never_written_is_refused(tmp_path):
    path = write_tar(tmp_path / "a.tar", {"a": b"a"}, format=tarfile.GNU_FORMAT)
    os.truncate(path, 3 << 20)
    with pytest.raises(hr.DataError, match="a.tar' holds only zeros from byte 1,024"):
        members_of(path)


def test_a_damaged_tar_header_is_refused(tmp_path):
    path = write_tar(tmp_path / "a.tar", {"a": b"a", "b": b"b"}, format=tarfile.GNU_FORMAT)
    path.write_bytes(path.read_bytes().replace(b"b\0", b"c\0", 1))
    with pytest.raises(hr.DataError, match="a.tar.*byte 1,024, after member 'a'"):
        members_of(path)


def test_a_zip_cut_after_a_zip_inside_it_is_refused(tmp_path):
    inner = write_zip(tmp_path / "inner", {"x": b"x"}).read_bytes()
    path = write_zip(tmp_path / "a.zip", {"in.zip": inner, "y": b"y" * 999}, zipfile.ZIP_STORED)
    os.truncate(path, 500)
    with pytest.raises(hr.DataError, match="a.zip.*cut short"):
        members_of(path)


def test_an_encrypted_zip_is_refused(tmp_path):
    shell("zip -q -P word a.zip x.txt", write_files(tmp_path, {"x.txt": b"text"}))
    with pytest.raises(hr.DataError, match="'x.txt' of .*a.zip', at byte 0, is encrypted"):
        members_of(tmp_path / "a.zip")


def test_the_wrong_reader_says_what_it_found(tmp_path):
    with pytest.raises(hr.DataError, match="is a zip archive"):
        list(ReadFilesFromTar(opened(write_zip(tmp_path / "a", FILES))))
    with pytest.raises(hr.DataError, match="is not a zip"):
        list(ReadFilesFromZip(opened(write_tar(tmp_path / "a", FILES))))
    with pytest.raises(TypeError, match="as load_files"):
        list(ListDirFiles(tmp_path).read_from_tar())


def test_a_member_past_the_limit_is_refused_but_can_be_streamed(tmp_path):
    info = tarfile.TarInfo("big.txt")
    info.size = 3 << 30
    (tmp_path / "a.tar").write_bytes(info.tobuf(tarfile.GNU_FORMAT))
    os.truncate(tmp_path / "a.tar", info.size + 2048)
    members = opened(tmp_path / "a.tar").read_from_tar()
    with pytest.raises(hr.DataError, match="big.txt.*3,221,225,472 bytes"):
        list(members.decode())
    [(_, stream)] = members
    assert (stream.seek(-4, os.SEEK_END), stream.read()) == (info.size - 4, bytes(4))


def test_an_archive_that_shrinks_after_the_scan_is_named(tmp_path):
    path = write_tar(tmp_path / "a.tar", FILES)
    _, stream = next(iter(opened(path).read_from_tar()))
    os.truncate(path, 10_000)
    with pytest.raises(hr.DataError, match="a.tar' ends at byte 10,000.*'a.bin'; 10,512 bytes"):
        stream.read()


@pytest.mark.parametrize("stage", [lambda p: p, lambda p: p.filter(bool), lambda p: p.shuffle(5)])
def test_a_loop_goes_on_with_the_archive_after_a_bad_one(tmp_path, stage):
    (tmp_path / "a.tar").write_bytes(b"not a tar")
    write_tar(tmp_path / "b.tar", {"x": b""})
    members = iter(stage(ListDirFiles(tmp_path).load_files().read_from_tar()))
    with pytest.raises(hr.DataError, match="a.tar"):
        next(members)
    assert [name for name, _ in members] == [f"{tmp_path}/b.tar/x"]


@pytest.mark.parametrize("write", [write_tar, write_zip])
def test_a_stream_behaves_as_a_file_does(tmp_path, write):
    _, stream = next(iter(opened(write(tmp_path / "a", FILES)).read_from_archive()))
    model, rng = io.BytesIO(FILES["a.bin"]), random.Random(0)
    for _ in range(300):
        count = rng.randrange(25_000)
        method, *arguments = rng.choice(
            [("read", count), ("read",), ("readline",), ("seek", count), ("seek", -9, 2), ("tell",)]
        )
        assert getattr(stream, method)(*arguments) == getattr(model, method)(*arguments)
    assert stream.name == f"{tmp_path}/a/a.bin"
    assert pickle.loads(pickle.dumps(stream)).read() == FILES["a.bin"]


def test_a_users_own_pairs_are_read_each_epoch(tmp_path):
    path = write_tar(tmp_path / "a.tar", {"x.txt": b"text"})
    data = path.read_bytes()
    with open(path, "rb") as file:
        sources = [data, bytearray(data), io.BytesIO(data), file]
        pipe = (
            IterableWrapper([(Path("own"), source) for source in sources]).read_from_tar().decode()
        )
        assert list(pipe) == list(pipe) == [("own/x.txt", "text")] * 4


def test_a_shuffle_buffer_permutes_the_archives_each_epoch(tmp_path):
    for i in range(8):
        write_tar(tmp_path / f"{i}.tar", {f"{i}.cls": b"%d" % i})
    paths = ListDirFiles(tmp_path).filter(lambda path: "7.tar" not in path)
    pipe = paths.load_files().read_from_tar().group_by_key().shuffle(1).decode()
    orders = [tuple(sample["cls"] for sample in pipe.epoch(epoch)) for epoch in (0, 1, 2, 0)]
    assert {tuple(sorted(order)) for order in orders} == {tuple(range(7))}
    assert len(set(orders)) == 3


def test_buffered_samples_hold_no_descriptors(tmp_path):
    for shard in range(400):
        write_tar(tmp_path / f"{shard}.tar", {f"{i}.cls": b"1" for i in range(25)})
    program = """if True:
        import resource, sys
        from headrace.datapipes import ListDirFiles
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        members = ListDirFiles(sys.argv[1]).load_files().read_from_tar()
        print(sum(sample["cls"] for sample in members.group_by_key().shuffle(10_000).decode()))
        print(sum(int(stream.read()) for _, stream in list(members)))
    """
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert output.split() == ["10000", "10000"]


def test_scanning_a_tar_reads_little_of_its_data(tmp_path):
    def bytes_read():
        with open("/proc/self/io") as counters:
            return int(counters.readline().split()[1])

    path = write_tar(tmp_path / "a.tar", {f"{i}.jpg": bytes(110_000) for i in range(50)})
    members = opened(path).read_from_tar()
    before = bytes_read()
    assert len(list(members)) == 50
    assert 0 < bytes_read() - before < path.stat().st_size / 10


def test_archives_from_many_tools_read_as_python_reads_them(shared_data):
    folder = shared_data / "archives"
    for path in [*folder.glob("*.tar*"), folder / "bla.tgz"]:
        with tarfile.open(path) as tar:
            files = [m for m in tar if m.isreg() or m.islnk()]
            assert members_of(path) == [(m.name, tar.extractfile(m).read()) for m in files], path
    refused = {"password-encrypted.zip": "encrypted", "lorem-ipsum-deflate64.zip": "Deflate64"}
    refused["bla-stored-dd.zip"] = "misplaced"  # zipfile cannot read it either
    for path in folder.glob("*.zip"):
        if path.name in refused:
            with pytest.raises(hr.DataError, match=f"is .*{refused[path.name]}"):
                members_of(path)
            continue
        with zipfile.ZipFile(path) as archive:
            files = [m for m in archive.infolist() if m.file_size and "__MACOSX" not in m.filename]
            links = [m for m in files if m.external_attr >> 28 == 0o12]
            expected = [archive.read(m) for m in files if m not in links]
        assert [data for _, data in members_of(path) if data] == expected, path
    assert members_of(folder / "bla.7z")
