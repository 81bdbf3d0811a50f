"""What `headrace convert` writes, as other programs read it."""

import io
import json
import os
import subprocess
import tarfile
import urllib.parse
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import webdataset
import xxhash
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from tfrecord.reader import tfrecord_loader

import headrace as hr
from support.archives import write_files, write_tar
from support.command import FORMATS, photo, photos, refusal, report, run, tree
from support.images import encode, picture


def samples(folder, **options):
    dataset = hr.datasets.open(folder, **options)
    return [{k: v for k, v in sample.items() if k != "__url__"} for sample in dataset]


def by_webdataset(folder):
    urls = sorted(map(str, folder.glob("*.tar")))
    return list(webdataset.WebDataset(urls, shardshuffle=False))


def test_webdataset_and_gnu_tar_read_the_shards(source, out, tmp_path):
    facts = report("convert", source, out, "--shard-samples", 5)
    assert (facts["read"], facts["written"], facts["shards"]) == (12, 12, 3)
    expected = dict(sorted(photos().items()))
    read = by_webdataset(out)
    assert [(s["__key__"] + ".jpg", s["jpg"]) for s in read] == list(expected.items())
    assert [int(s["cls"]) for s in read] == [0] * 4 + [1] * 4 + [2] * 4
    (tmp_path / "x").mkdir()
    for shard in out.glob("*.tar"):
        done = subprocess.run(["tar", "xf", shard, "-C", tmp_path / "x"], capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
    assert {k: v for k, v in tree(tmp_path / "x").items() if k.endswith("jpg")} == expected
    assert hr.datasets.open(out).classes == ["cat", "dog", "owl"]


def test_the_manifest_states_each_shard(source, out):
    run("convert", source, out, "--shard-size", "16kB")
    manifest = json.loads((out / "headrace.json").read_text())
    shards = sorted(out.glob("*.tar"))
    assert len(shards) > 2
    assert manifest["fields"] == ["cls", "jpg"]
    for shard, stated in zip(shards, manifest["shards"], strict=True):
        with tarfile.open(shard) as tar:
            assert stated["samples"] == len(tar.getnames()) // 2
        assert stated["size"] == shard.stat().st_size <= 16_000
        assert xxhash.xxh3_64_hexdigest(shard.read_bytes()) in stated.values()
    assert sorted(tree(out)) == sorted(
        ["headrace.json", ".headrace-job.json", *(s.name + e for s in shards for e in ("", ".idx"))]
    )


def test_compressed_shards_are_tars_to_zstd_and_keep_random_access(tmp_path, out):
    files = {f"a/{i:03}.jpg": photo(i, 200, 200) for i in range(20)}
    source = write_files(tmp_path / "in", files)
    run("convert", source, out, "--format", "tar.zst")
    run("convert", source, tmp_path / "plain")
    unpacked = subprocess.check_output(["zstd", "-dc", out / "shard-000000.tar.zst"])
    assert unpacked == (tmp_path / "plain/shard-000000.tar").read_bytes()
    assert hr.datasets.open(out)[17]["jpg"] == files["a/017.jpg"]


def test_unzip_and_zipfile_read_the_zips(tmp_path, out):
    files = {"käse/ü.jpg": photo(0), "b/1.jpg": photo(1)}
    run("convert", write_files(tmp_path / "in", files), out, "--format", "zip")
    subprocess.run(["unzip", "-tq", out / "shard-000000.zip"], check=True)
    with zipfile.ZipFile(out / "shard-000000.zip") as archive:
        assert {name: archive.read(name) for name in files} == files


def test_a_zip_of_more_than_65535_members_is_zip64(tmp_path, out):
    (tmp_path / "in.jsonl").write_text("".join(f'{{"n": {i}}}\n' for i in range(66_000)))
    run("convert", tmp_path / "in.jsonl", out, "--format", "zip")
    with zipfile.ZipFile(out / "shard-000000.zip") as archive:
        assert len(archive.namelist()) == 66_000
        assert json.loads(archive.read("000065999.json")) == {"n": 65_999}


def test_the_tfrecord_package_reads_the_records(source, out):
    run("convert", source, out, "--format", "tfrecord")
    records = list(tfrecord_loader(str(out / "shard-000000.tfrecord"), None))
    assert {bytes(r["__key__"]).decode() + ".jpg": bytes(r["jpg"]) for r in records} == photos()
    assert [r["label"].tolist() for r in records[3:5]] == [[0], [1]]


@pytest.mark.parametrize("format", FORMATS)
def test_a_round_trip_returns_every_byte(format, tmp_path):
    rng = np.random.default_rng(1)
    members = {}
    for i in range(9):
        key = f"{'long/' * 30 * (i == 8)}{i:02}"
        members |= {
            f"{key}.bin": rng.bytes(i * 700),
            f"{key}.jpg": photo(i),
            f"{key}.seg.txt": b"\xff",
        }
    write_tar(tmp_path / "in.tar", members)
    run("convert", tmp_path / "in.tar", tmp_path / "a", "--format", format, "--shard-samples", 4)
    run("convert", tmp_path / "a", tmp_path / "b")
    with tarfile.open(tmp_path / "b/shard-000000.tar") as tar:
        assert {member.name: tar.extractfile(member).read() for member in tar} == members


@pytest.mark.parametrize("format", FORMATS)
def test_any_number_of_threads_gives_the_same_bytes(format, tmp_path):
    source = write_files(tmp_path / "in", photos(90))
    flags = ["--format", format, "--shuffle", "--split", "a=0.7,b=0.3", "--resize", 16]
    for threads, zone in ((1, "UTC"), (7, "Asia/Tokyo")):
        run(
            "convert",
            source,
            tmp_path / str(threads),
            *flags,
            "--threads",
            threads,
            "--shard-samples",
            25,
            env={"TZ": zone},
        )
    assert tree(tmp_path / "1") == tree(tmp_path / "7")


def test_shuffle_follows_the_seed_and_splits_are_exact_and_disjoint(tmp_path):
    source = write_files(tmp_path / "in", photos(50))
    orders = []
    for seed in (1, 2):
        out = tmp_path / str(seed)
        facts = report(
            "convert", source, out, "--shuffle", "--seed", seed, "--split", "train=0.9,val=0.1"
        )
        assert facts["splits"] == {"train": 45, "val": 5}
        keys = [
            s["__key__"] + ".jpg" for split in ("train", "val") for s in samples(out, split=split)
        ]
        assert sorted(keys) == sorted(photos(50)) != keys
        orders.append(keys)
    assert orders[0] != orders[1]
    with pytest.raises(hr.DataError, match="splits"):
        hr.datasets.open(out)


def test_a_stream_on_stdin_is_shuffled_and_split(source, tmp_path, out):
    run("convert", source, tmp_path / "plain")
    packed = subprocess.check_output(["gzip", "-c", tmp_path / "plain/shard-000000.tar"])
    done = run("convert", "-", out, "--shuffle", "--split", "train=0.5,val=0.5", input=packed)
    assert "buffer" in done.stderr
    read = samples(out / "train") + samples(out / "val")
    assert {s["__key__"] + ".jpg": s["jpg"] for s in read} == photos()


@pytest.mark.parametrize("format", ["tar", "zip", "folder"])
def test_extra_dots_and_shared_stems_keep_separate_samples(format, tmp_path, out):
    names = ["c/a.jpg", "c/a.png", "c/a.b.jpg", "c/a.c.jpg", "c/a%2Eb.jpg", "v1.0/x.JPEG"]
    files = {name: photo(i) for i, name in enumerate(names)}
    facts = report("convert", write_files(tmp_path / "in", files), out, "--format", format)
    read = samples(out)
    assert sorted(s.get("jpg") or s["png"] for s in read) == sorted(files.values())
    assert facts["renamed"] == 3
    if format == "tar":
        assert len(by_webdataset(out)) == len(names)
        with tarfile.open(out / "shard-000000.tar") as tar:
            renamed = [json.loads(line) for line in tar.extractfile("__renamed__")]
        content = {s["__key__"]: s.get("jpg") or s["png"] for s in read}
        assert {line["name"]: content[line["key"]] for line in renamed} == {
            name: files[name] for name in ("c/a.b.jpg", "c/a.c.jpg", "c/a.png")
        }
        assert urllib.parse.unquote(renamed[1]["key"]) == "c/a.c"


def test_no_member_or_link_writes_outside_the_destination(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    names = ["../x.txt", f"{outside}/y.txt", "a/../../../z.txt", "door/w.txt"]
    with tarfile.open(tmp_path / "in.tar", "w") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(name)
            tar.addfile(member, io.BytesIO(name.encode()))
    out = tmp_path / "deep/down/out"
    run("convert", tmp_path / "in.tar", out, "--format", "folder")
    assert sorted(s["txt"].decode() for s in samples(out)) == sorted(names)
    assert all(n == "in.tar" or n.startswith("deep/down/out/") for n in tree(tmp_path))

    linked = tmp_path / "linked"
    linked.mkdir()
    (linked / "door").symlink_to(outside)
    error = refusal("convert", tmp_path / "in.tar", linked, "--format", "folder", "--overwrite")
    assert "is a link" in error
    assert not list(outside.iterdir())


KEYS = st.lists(
    st.text("a./_%\n é", max_size=7)
    | st.sampled_from(["__x__/a", "__MACOSX/a", "._a", "headrace"]),
    min_size=1,
    max_size=8,
)


@settings(max_examples=60)
@given(KEYS, st.sampled_from(["tar", "zip", "folder"]))
def test_any_keys_stay_separate_samples(tmp_path_factory, keys, format):
    out = tmp_path_factory.mktemp("keys") / "out"
    with hr.ShardWriter(out, format=format, shard_samples=5) as writer:
        for i, key in enumerate(keys):
            writer.write({"__key__": key, "cls": i, "txt": key, "json": 0})
    read = by_webdataset(out) if format == "tar" else samples(out)
    assert sorted((int(s["cls"]), s["txt"].decode()) for s in read) == list(enumerate(keys))
    assert os.listdir(out.parent) == ["out"]


def test_names_that_are_not_utf8_survive_and_zip_names_take_an_encoding(tmp_path, out):
    name = os.fsdecode(b"caf\xe9")
    run("convert", write_files(tmp_path / "in", {f"{name}/{name}.jpg": photo(0)}), out)
    assert samples(out)[0]["__key__"] == f"{name}/{name}"
    assert list(report("inspect", out)["classes"]) == [name]

    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("ab.txt", "x")
    raw = (tmp_path / "in.zip").read_bytes().replace(b"ab.txt", "猫.txt".encode("shift_jis"))
    (tmp_path / "in.zip").write_bytes(raw)
    run("convert", tmp_path / "in.zip", tmp_path / "b", "--encoding", "shift_jis")
    assert samples(tmp_path / "b")[0]["__key__"] == "猫"


def test_the_columns_of_a_table_become_fields(tmp_path, out):
    rows = [{"image": photo(i), "label": i, "Title": f"t{i}", "score": 0.1 * i} for i in range(3)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet")
    run("convert", tmp_path / "in.parquet", out)
    read = by_webdataset(out)
    assert [s["jpg"] for s in read] == [row["image"] for row in rows]
    assert (read[2]["__key__"], read[2]["cls"]) == ("000000002", b"2")
    assert json.loads(read[1]["json"]) == {"Title": "t1", "score": 0.1}


def test_select_keeps_only_the_named_fields(source, out, tmp_path):
    assert report("convert", source, out, "--select", "jpg;png")["fields"] == ["jpg"]
    assert report("convert", source, tmp_path / "b", "--select", "label")["fields"] == ["cls"]
    assert "no field 'jpgg'" in refusal("convert", source, tmp_path / "c", "--select", "jpgg")


def test_resize_turns_images_upright_and_equals_pillow(tmp_path, out):
    exif = Image.Exif()
    exif[0x112] = 6
    files = {
        "a/plain.jpg": encode(picture(60, 90)),
        "a/turned.jpg": encode(picture(60, 90), exif=exif),
        "a/gray.jpg": encode(picture(70, 50, "L")),
        "a/clear.png": encode(picture(40, 64, "RGBA"), "PNG"),
    }
    run("convert", write_files(tmp_path / "in", files), out, "--resize", 20, "--format", "png")
    read = {s["__key__"]: Image.open(io.BytesIO(s["png"])) for s in samples(out)}
    sizes = {"plain": (30, 20), "turned": (20, 30), "gray": (20, 28), "clear": (32, 20)}
    for name, content in files.items():
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        expected = upright.resize(sizes[name[2:-4]], Image.BILINEAR)
        assert read[name[:-4]].mode == expected.mode
        np.testing.assert_array_equal(read[name[:-4]], expected)


def test_small_images_stay_untouched_unless_a_quality_or_format_asks(source, tmp_path):
    def converted(name, *flags):
        run("convert", source, tmp_path / name, *flags)
        return samples(tmp_path / name)[0]

    original = photos()["cat/000.jpg"]
    assert converted("a", "--resize", 100)["jpg"] == original
    coarse = Image.open(io.BytesIO(converted("b", "--quality", 20)["jpg"]))
    assert (
        coarse.quantization
        == Image.open(io.BytesIO(encode(picture(8, 8), quality=20))).quantization
    )
    assert Image.open(io.BytesIO(converted("c", "--format", "zip,webp")["webp"])).format == "WEBP"


def test_resizing_leaves_captions_alone_and_warns_of_masks(tmp_path, out):
    members = {
        "a.jpg": photo(0),
        "a.mask.png": photo(1, format="PNG"),
        "a.txt": b"P3 5 10 255 cars",
    }
    write_tar(tmp_path / "in.tar", members)
    assert "masks too" in run("convert", tmp_path / "in.tar", out, "--resize", 8).stderr
    assert samples(out)[0]["txt"] == members["a.txt"]


def test_large_samples_behind_small_ones_keep_their_order(tmp_path, out):
    members = {f"{i:03}.bin": bytes([i % 256]) * (1 if i < 600 else 1 << 20) for i in range(640)}
    write_tar(tmp_path / "in.tar", members)
    run("convert", tmp_path / "in.tar", out)
    assert [s["bin"] for s in samples(out)] == list(members.values())


def test_the_report_reconciles_duplicates_and_bad_samples(source, out):
    write_files(
        source, {"cat/copy.jpg": photo(0), "dog/other class.jpg": photo(0), "owl/bad.jpg": b"junk"}
    )
    flags = ["--dedup", "--resize", 8]
    assert "owl/bad.jpg" in refusal("convert", source, out, *flags)
    with pytest.raises(hr.DataError, match="resume"):
        hr.datasets.open(out)
    facts = report("convert", source, out, *flags, "--resume", "--on-error", "skip")
    counts = [facts[name] for name in ("read", "written", "skipped", "duplicates")]
    assert counts == [15, 13, 1, 1]
    assert "owl/bad.jpg" in facts["errors"][0]["sample"]
    assert len(samples(out)) == 13


def test_a_dry_run_reports_the_same_and_writes_nothing(source, out):
    flags = ["--shard-size", "20k", "--split", "train=0.75,val=0.25"]
    dry = report("convert", source, out, *flags, "--dry-run")
    assert not out.exists()
    assert dry | {"seconds": 0} == report("convert", source, out, *flags) | {"seconds": 0}


class TestLabels:
    def convert(self, tmp_path, table, code=0):
        source = write_files(tmp_path / "in", {f"{i:03}.jpg": photo(i) for i in range(3)})
        (tmp_path / "labels.csv").write_bytes(table)
        flags = ["--labels", tmp_path / "labels.csv", "--labels-on", "file"]
        done = run("convert", source, tmp_path / "out", *flags, code=code)
        assert (tmp_path / "out").exists() == (code == 0)
        return done.stderr

    @pytest.mark.parametrize(
        "table",
        [
            b"label,file,age\nowl,002.jpg,3\ncat,000.jpg,1\nowl,001.jpg,2\n",
            b"\xef\xbb\xbffile;Label;age\r\n002;owl;3\r\n000;cat;1\r\n\r\n001;owl;2\r\n",
        ],
    )
    def test_rows_join_by_name_and_not_by_order(self, table, tmp_path):
        self.convert(tmp_path, table)
        dataset = hr.datasets.open(tmp_path / "out")
        assert dataset.classes == ["cat", "owl"]
        read = [(s["jpg"], int(s["cls"]), json.loads(s["json"])) for s in dataset]
        assert read == [(photo(i), min(i, 1), {"age": i + 1}) for i in range(3)]

    @pytest.mark.parametrize(
        ("table", "words"),
        [
            (b"file,label\n000,a\n001,b\n", "names '002.jpg'"),
            (b"file,label\n000,a\n001,b\n002,a\n003,b\n", "first row 4 ('003')"),
            (b"file,label\n000,a\n001,b\n002,a\n001,c\n", "rows 2 and 4"),
            (b"file,label\n000,a\n001,\n002,a\n", "row 2"),
        ],
    )
    def test_what_does_not_join_fails_before_anything_is_written(self, table, words, tmp_path):
        assert words in self.convert(tmp_path, table, code=1)

    def test_a_column_that_is_not_there_is_a_wrong_line(self, tmp_path):
        assert "only name, label" in self.convert(tmp_path, b"name,label\n000,a\n", code=2)


@pytest.mark.parametrize("stream", [False, True])
def test_parts_run_side_by_side_and_join(stream, tmp_path, out):
    source = write_files(tmp_path / "in", photos(23))
    if stream:
        run("convert", source, tmp_path / "plain")
        subprocess.run(["gzip", "-k", tmp_path / "plain/shard-000000.tar"], check=True)
        source = (tmp_path / "plain/shard-000000.tar.gz").rename(tmp_path / "in.tar.gz")
    words = ["headrace", "convert", source, out, "--shard-samples", "4", "--part"]
    running = [subprocess.Popen([*words, f"{i}/4"], stdout=subprocess.DEVNULL) for i in (0, 1, 3)]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert "not finished: 2." in refusal("join", out)
    assert "--shard-samples was '4'" in refusal("convert", source, out, "--part", "2/4")
    with pytest.raises(hr.DataError, match="resume"):
        hr.datasets.open(out)
    run(*words[1:], "2/4")
    assert report("join", out)["written"] == 23
    assert sorted((s["__key__"] + ".jpg", s["jpg"]) for s in samples(out)) == sorted(
        photos(23).items()
    )
    assert [name for name in tree(out) if name.startswith(".")] == [".headrace-job.json"]
