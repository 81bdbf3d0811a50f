import io
import os
import random
import struct
import tarfile
import zipfile
import zlib

import pytest

import headrace as hr
from support.archives import members_of, opened, shell, write_files, write_tar, write_zip

pytestmark = pytest.mark.filterwarnings("ignore:left out")


def zip_with_raw_name(path, raw, extra=b""):
    """As Windows writes it, with no mark of UTF-8."""
    info = zipfile.ZipInfo("Q" * len(raw))
    info.create_system, info.extra = 0, extra
    write_zip(path, {info: b"data"})
    path.write_bytes(path.read_bytes().replace(b"Q" * len(raw), raw))
    return path


@pytest.mark.parametrize(
    ("name", "written", "stated"),
    [
        ("caf\u00e9 \u00df.txt", "cp437", None),
        ("caf\u00e9 \u732b.txt", "utf-8", None),
        (
            "\u8868\\\u30bd~1.txt",
            "shift_jis",
            "shift_jis",
        ),  # both letters end in a backslash's byte
        ("\u8868\\\u30bd~1.txt", "cp932", "cp932"),
        ("\u56fe\u7247\\a.txt", "gbk", "gbk"),
        ("\uac00\ub098.txt", "euc_kr", "euc_kr"),
        ("\u043a\u043e\u0442.txt", "cp866", "cp866"),
        ("\u00c3\u00a9.txt", "latin-1", "latin-1"),  # also valid as UTF-8
    ],
)
def test_the_names_of_a_zip_are_decoded(tmp_path, name, written, stated):
    path = zip_with_raw_name(tmp_path / "a.zip", name.encode(written))
    assert members_of(path, encoding=stated) == [(name.replace("\\", "/"), b"data")]


def test_a_name_that_the_zip_states_in_utf8_wins_over_the_encoding(tmp_path):
    marked = write_zip(tmp_path / "marked", {"\u732b.txt": b"data"})
    body = struct.pack("<BI", 1, zlib.crc32(b"???.txt")) + "\u732b.txt".encode()
    extra = zip_with_raw_name(
        tmp_path / "x", b"???.txt", struct.pack("<HH", 0x7075, len(body)) + body
    )
    for path in marked, extra:
        assert members_of(path, encoding="cp866") == [("\u732b.txt", b"data")]


def test_a_name_that_is_not_in_the_stated_encoding_keeps_its_bytes(tmp_path):
    path = zip_with_raw_name(tmp_path / "a.zip", b"\xff\xfe.txt")
    assert members_of(path, encoding="gbk") == [(os.fsdecode(b"\xff\xfe.txt"), b"data")]
    with pytest.raises(ValueError, match="'klingon' is unknown"):
        opened(path).read_from_zip(encoding="klingon")


def test_a_missing_end_is_accepted_on_request_but_a_cut_member_never(tmp_path):
    files = {"a": b"a" * 600, "b": b"b" * 600}
    path = write_tar(tmp_path / "a.tar", files, format=tarfile.GNU_FORMAT)
    os.truncate(path, 3072)
    with pytest.raises(hr.DataError, match="allow_missing_end=True"):
        members_of(path)
    assert members_of(path, allow_missing_end=True) == list(files.items())
    for size in 2600, 1600:
        os.truncate(path, size)
        with pytest.raises(hr.DataError, match="a.tar.* ends"):
            members_of(path, allow_missing_end=True)
    assert repr(opened(path).read_from_tar(allow_missing_end=True, nested=True)).endswith(
        "read_from_tar(allow_missing_end=True, nested=True)"
    )


@pytest.mark.parametrize("outer", ["tar cf", "tar czf", "zip -q0", "zip -q", "7z a -bso0 -t7z"])
def test_nested_archives_are_opened_but_fields_are_not(tmp_path, outer):
    folder = write_files(tmp_path / "in", {"x.txt": b"text " * 99})
    shell("tar cf a.tar x.txt && zip -q b.ZIP a.tar && tar caf c.tar.zst b.ZIP", folder)
    shell("cp b.ZIP d.npz && cp b.ZIP e.docx && gzip -c x.txt > f.json.gz", folder)
    shell(f"{outer} ../out.x *", folder)
    inner = ["a.tar/x.txt", "b.ZIP/a.tar/x.txt", "c.tar.zst/b.ZIP/a.tar/x.txt"]
    fields = ["d.npz", "e.docx", "f.json.gz", "x.txt"]
    assert members_of(tmp_path / "out.x", nested=True) == [
        *((name, b"text " * 99) for name in inner),
        *((name, (folder / name).read_bytes()) for name in fields),
    ]


@pytest.mark.parametrize("outer", ["tar cf", "zip -q0"])
@pytest.mark.parametrize("inner", ["tar cf in.tar", "zip -q0 in.zip"])
def test_a_plain_archive_inside_a_plain_one_is_read_in_place(tmp_path, outer, inner):
    write_files(tmp_path, {"x": random.Random(0).randbytes(3_000_000)})
    shell(f"{inner} x && {outer} out.x in.*", tmp_path)

    def bytes_read():
        with open("/proc/self/io") as counters:
            return int(counters.readline().split()[1])

    before = bytes_read()
    [(_, stream)] = opened(tmp_path / "out.x").read_from_archive(nested=True)
    assert 0 < bytes_read() - before < 300_000
    assert stream.read() == (tmp_path / "x").read_bytes()


def loaded(pipe, **options):
    with hr.DataLoader(pipe.group_by_key(), batch_size=None, **options) as loader:
        return [sample["__key__"] for sample in loader], loader.stats()


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("damage", ["crc", "header", "encrypted", "method", "link"])
def test_a_damaged_member_costs_only_its_sample(tmp_path, damage, workers):
    files = {f"{i}.{field}": f"{field} {i}".encode() * 9 for i in "012" for field in ("a", "b")}
    folder, path = write_files(tmp_path / "in", files), tmp_path / "a.zip"
    if damage == "link":
        (folder / "1.b").unlink()
        (folder / "1.b").symlink_to("gone")
    second = {"encrypted": "zip -q -P word", "method": "7z a -bso0 -mm=Deflate64"}
    last = second.get(damage, "zip -qy0")
    shell(f"zip -q0 ../a.zip 0.* 1.a && {last} ../a.zip 1.b && zip -q0 ../a.zip 2.*", folder)
    if damage in ("crc", "header"):
        path.write_bytes(
            path.read_bytes().replace(b"b 1" if damage == "crc" else b"1.b", b"???", 1)
        )
    pipe = opened(path).read_from_zip()
    with pytest.raises(hr.DataError, match="'1.b' of .*a.zip"):
        loaded(pipe, num_workers=workers)
    keys, stats = loaded(pipe, num_workers=workers, on_error="skip")
    assert (keys, stats["skipped"]) == (["0", "2"], 1)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_damaged_archive_is_counted_and_the_next_is_read(tmp_path, mode, nested):
    rng = random.Random(0)
    for name in "abc":
        files = {f"{name}{i}.{field}": rng.randbytes(20_000) for i in "012" for field in "xy"}
        write_tar(tmp_path / f"{name}.tar", files, mode)
    os.truncate(tmp_path / "b.tar", 70_000)  # inside b1.y, so that b1.x alone must not be given
    shell("tar cf all a.tar b.tar c.tar", tmp_path)
    paths = [tmp_path / "all"] if nested else sorted(tmp_path.glob("*.tar"))
    pipe = opened(*paths).read_from_tar(nested=nested)
    with pytest.raises(hr.DataError, match="b.tar.*'b1.y'"):
        loaded(pipe)
    keys, stats = loaded(pipe, on_error="skip")
    assert (keys, stats["skipped"]) == (["a0", "a1", "a2", "b0", "c0", "c1", "c2"], 1)


@pytest.mark.parametrize("flag", ["-pword", "-pword -mhe"])
def test_an_encrypted_7z_is_refused(tmp_path, flag):
    shell(f"7z a -bso0 {flag} a.7z x.txt", write_files(tmp_path, {"x.txt": b"text"}))
    with pytest.raises(hr.DataError, match="a.7z.*encrypted"):
        members_of(tmp_path / "a.7z")


def test_a_7z_that_is_cut_or_changed_never_gives_other_bytes(tmp_path):
    files = {"a": random.Random(0).randbytes(200), "b": b"text " * 9}
    shell("7z a -bso0 ../a.7z a b", write_files(tmp_path / "in", files))
    whole = (tmp_path / "a.7z").read_bytes()
    for at in range(8, len(whole)):
        (tmp_path / "a.7z").write_bytes(whole[:at])
        with pytest.raises(hr.DataError, match="a.7z"):
            members_of(tmp_path / "a.7z")
        (tmp_path / "a.7z").write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:
            assert members_of(tmp_path / "a.7z") == list(files.items()), at
        except hr.DataError as error:
            assert "a.7z" in str(error)


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("seed", range(4))
def test_random_tars_read_as_gnu_tar_unpacks_them(tmp_path, form, seed):
    rng, path = random.Random(seed), tmp_path / "a.tar"
    names = []
    with tarfile.open(path, "w", format=form, pax_headers={"comment": "abc"}) as tar:
        for number in range(150):
            depth = rng.randrange(3 if form == tarfile.USTAR_FORMAT else 9)
            parts = [rng.choice(["d", "\u00e9", " ="]) * rng.choice([1, 22]) for _ in range(depth)]
            info = tarfile.TarInfo("/".join([*parts, f"{number}.f"]))
            info.mtime = rng.choice([0, 1.5])
            kind = rng.choice("fffffhdp") if names else "f"
            data = rng.randbytes(rng.choice([0, 1, 511, 512, 4096, 4097, 70_000]))
            if kind == "f":
                info.size = len(data)
            else:
                info.type = {"h": tarfile.LNKTYPE, "d": tarfile.DIRTYPE, "p": tarfile.FIFOTYPE}[
                    kind
                ]
                info.linkname = rng.choice(names) if kind == "h" else ""
            tar.addfile(info, io.BytesIO(data))
            names += [info.name] if kind in "fh" else []
    shell("mkdir out && tar xmf a.tar -C out && gzip -1k a.tar", tmp_path)
    expected = [(name, (tmp_path / "out" / name).read_bytes()) for name in names]
    assert members_of(path) == members_of(tmp_path / "a.tar.gz") == expected


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_member_may_have_more_than_eight_gibibytes(tmp_path, form):
    info = tarfile.TarInfo("big")
    info.size = 9 << 30
    with open(tmp_path / "a.tar", "wb") as file:
        file.write(info.tobuf(form))
        file.seek(info.size, os.SEEK_CUR)
        file.write(write_tar(tmp_path / "b.tar", {"small": b"after"}).read_bytes())
    (_, big), (_, small) = opened(tmp_path / "a.tar").read_from_tar()
    assert (big.seek(0, os.SEEK_END), small.read()) == (9 << 30, b"after")
