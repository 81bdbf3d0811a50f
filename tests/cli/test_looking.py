"""inspect, verify, index, preview and bench."""

import base64
import html.parser
import io
import json
import subprocess

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from support.archives import write_files, write_tar
from support.command import FORMATS, photo, refusal, report, run, tree
from support.images import encode

HOSTILE = "<img src=x onerror=alert(1)>\"'&\x1b[31m"


def members(start, stop):
    return {
        f"{i:03}.{e}": data
        for i in range(start, stop)
        for e, data in (("cls", b"1"), ("jpg", photo(i)))
    }


def test_inspect_counts_fields_classes_and_shapes(source):
    write_files(source, {"owl/big.png": photo(0, 40, 50, "PNG")})
    sizes = [len(content) for content in tree(source).values()]
    facts = report("inspect", source)
    assert (facts["format"], facts["samples"]) == ("image_folder", 13)
    assert facts["classes"] == {"owl": 5, "cat": 4, "dog": 4}
    assert facts["image_shapes"] == {"3x24x32": 12, "3x40x50": 1}
    assert facts["fields"]["image"] == {
        "samples": 13,
        "bytes": sum(sizes),
        "min_bytes": min(sizes),
        "max_bytes": max(sizes),
        "types": {"JPEG": 12, "PNG": 1},
    }
    assert "3x24x32" in run("inspect", source).stdout
    few = report("inspect", source, "--samples", 3)
    assert (few["samples"], few["classes"]) == (13, {"cat": 1, "dog": 1, "owl": 1})


def test_inspect_counts_a_stream():
    facts = report(
        "inspect", "-", input=b'{"text": "a", "label": "x"}\n{"text": "b", "label": "x"}\n'
    )
    assert (facts["format"], facts["samples"], facts["classes"]) == ("jsonl", 2, {"x": 2})


def test_verify_lists_each_bad_file(source):
    assert report("verify", source)["samples"] == 12
    bad = {
        "cat/cut.jpg": photo(0, 200, 200)[:-2000],
        "dog/empty.jpg": b"",
        "owl/page.jpg": b"<html>",
    }
    facts = report("verify", write_files(source, bad), code=1)
    assert (facts["samples"], facts["bad"]) == (15, 3)
    assert all(name in fault["error"] for name, fault in zip(bad, facts["errors"]))


@pytest.mark.parametrize("format", FORMATS)
def test_verify_finds_one_changed_bit_that_still_decodes(format, tmp_path, out):
    with hr.ShardWriter(out, format=format, shard_samples=2) as writer:
        for i in range(6):
            writer.write({"txt": f"number {i} in a row"})
    assert report("verify", out)["bad"] == 0
    name, content = next(
        (n, c) for n, c in tree(out).items() if b"number 4" in c or "02.tar.zst" in n
    )
    at = content.index(b"number 4") if b"number 4" in content else 20
    (out / name).write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    first = report("verify", out, code=1)["errors"][0]
    assert first["sample"].endswith(name)
    assert "checksum" in first["error"]


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_verify_goes_on_past_a_cut_shard(suffix, tmp_path):
    for i, extra in enumerate([{}, {}, {"099.jpg": b"junk"}]):
        write_tar(tmp_path / f"{i}.tar", members(4 * i, 4 * i + 4) | extra)
        if suffix:
            subprocess.run(["gzip", tmp_path / f"{i}.tar"], check=True)
    cut = tmp_path / f"0.tar{suffix}"
    cut.write_bytes(cut.read_bytes()[:1500])
    errors = " ".join(fault["error"] for fault in report("verify", tmp_path, code=1)["errors"])
    assert cut.name in errors
    assert "099.jpg" in errors


def test_index_leaves_the_shards_and_notices_when_they_change(tmp_path):
    for i in range(3):
        write_tar(tmp_path / f"train-{i}.tar", members(4 * i, 4 * i + 4))
    write_tar(tmp_path / "val-0.tar", members(20, 22))
    subprocess.run(["gzip", tmp_path / "val-0.tar"], check=True)
    before = tree(tmp_path)
    [folder] = report("index", tmp_path)["folders"]
    assert (folder["shards"], folder["samples"], folder["streams"]) == (4, 14, 1)
    assert before.items() <= tree(tmp_path).items()
    assert hr.datasets.open(tmp_path, split="train")[9]["jpg"] == photo(9)
    assert len(hr.datasets.open(tmp_path, split="val")) == 2
    with pytest.raises(hr.DataError, match="splits"):
        hr.datasets.open(tmp_path)

    write_tar(tmp_path / "train-1.tar", members(30, 35))
    with pytest.raises(hr.DataError, match="headrace index"):
        list(hr.datasets.open(tmp_path, split="train"))
    run("verify", tmp_path, "--from-split", "train", code=1)
    run("index", tmp_path)
    assert len(hr.datasets.open(tmp_path, split="train")) == 13
    run("verify", tmp_path, "--from-split", "train")


@pytest.mark.parametrize("format", ["tar", "tar.zst", "zip"])
def test_index_writes_what_convert_wrote(format, source, out):
    run("convert", source, out, "--format", format, "--shard-samples", 5)
    expected = tree(out)
    for index in out.glob("*.idx"):
        index.unlink()
    run("index", out)
    assert tree(out) == expected


def test_indexing_some_shards_never_hides_the_others(tmp_path, source):
    (tmp_path / "s").mkdir()
    for i in range(2):
        write_tar(tmp_path / f"s/{i}.tar", members(i, i + 1))
    run("index", tmp_path / "s/0.tar")
    assert len(hr.datasets.open(tmp_path / "s")) == 2
    assert "no tar or zip" in refusal("index", source)


def test_a_contact_sheet_shows_each_image_in_its_cell(tmp_path):
    colours = [(250, 0, 0), (0, 250, 0), (0, 0, 250), (90, 90, 90)]
    files = {
        f"a/{i}.png": encode(Image.new("RGB", (90, 30), c), "PNG") for i, c in enumerate(colours)
    }
    sheet = tmp_path / "sheet.png"
    run("preview", write_files(tmp_path / "in", files), "-o", sheet, "--size", 30)
    pixels = np.asarray(Image.open(sheet))
    assert pixels.shape == (72, 72, 3)
    assert [tuple(pixels[y, x]) for y in (19, 53) for x in (19, 53)] == colours
    assert tuple(pixels[6, 19]) not in colours
    assert "--overwrite" in refusal("preview", tmp_path / "in", "-o", sheet)


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def test_names_and_labels_stay_text_in_the_page_and_on_the_terminal(tmp_path):
    files = {f"{HOSTILE}/{HOSTILE}.jpg": photo(0), f"{HOSTILE}/bad{HOSTILE}.jpg": b"junk"}
    source = write_files(tmp_path / "<script>in", files)
    printed = run("preview", source, "-o", tmp_path / "page.html").stdout
    page = Page((tmp_path / "page.html").read_text())
    assert HOSTILE.replace("\x1b", "\\x1b") in page.text
    assert "script" not in dict(page.tags)
    [image] = [attributes for tag, attributes in page.tags if tag == "img"]
    assert set(image) == {"alt", "src"}
    thumbnail = base64.b64decode(image["src"].removeprefix("data:image/jpeg;base64,"))
    assert Image.open(io.BytesIO(thumbnail)).size == (160, 120)

    printed += run("inspect", source).stdout + run("verify", source, code=1).stdout
    printed += refusal("convert", source, tmp_path / "out", "--resize", 8)
    as_json = run("inspect", source, "--json").stdout
    assert "\x1b" not in printed + as_json
    assert list(json.loads(as_json)["classes"]) == [HOSTILE]


def test_bench_names_decoding_as_the_limit_of_large_images(tmp_path):
    source = write_files(
        tmp_path / "in", {f"a/{i}.png": photo(0, 700, 700, "PNG") for i in range(8)}
    )
    facts = report("bench", source, "--seconds", 0.2, "--workers", "0,2", "--batch-size", 4)
    assert [row["num_workers"] for row in facts["throughput"]] == [0, 2]
    assert all(row["samples_per_second"] > 0 for row in facts["throughput"])
    assert list(facts["stages"]) == ["order", "read", "decode and transform"]
    assert facts["slowest_stage"] == "decode and transform"
    assert facts["bottleneck"].startswith(("The loop waits for data", "Too few batches"))
    assert facts["settings"]["num_workers"] in (1, 2)


def test_bench_takes_data_without_images(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n{"text": "bc"}\n')
    assert "num_workers=" in run("bench", tmp_path / "a.jsonl", "--seconds", 0.02).stdout
