import decimal
import gzip
import io
import json
import pickle

import numpy as np
import pytest
from PIL import Image
from streaming import MDSWriter
from streaming.base.util import merge_index

import headrace as hr
from support.records import limited, plain, rows, same_array

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (5, 11, 3), dtype="uint8")
NUMBERS = "uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64".split()  # noqa: SIM905


def write(folder, columns, samples, **options):
    with MDSWriter(out=str(folder), columns=columns, **options) as writer:
        for sample in samples:
            writer.write(sample)
    return folder


def texts(count, start=0):
    return [{"id": i, "text": "é" * (i % 50)} for i in range(start, start + count)]


def write_texts(folder, count, start=0, **options):
    columns = {"id": "int", "text": "str"}
    return write(folder, columns, texts(count, start), size_limit=2048, **options)


def through(folder, encoding, value):
    return hr.datasets.open(write(folder, {"x": encoding}, [{"x": value}]))[0]["x"]


@pytest.mark.parametrize("compression", [None, "zstd", "zstd:7", "gz", "bz2"])
def test_shards_have_random_access(tmp_path, compression):
    dataset = hr.datasets.open(write_texts(tmp_path, 200, compression=compression))
    assert len(list(tmp_path.glob("shard.*"))) > 4 and len(dataset) == 200
    order = RANDOM.permutation(200).tolist()
    assert [dataset[i] for i in order] == [texts(200)[i] for i in order]
    assert rows(tmp_path, columns=["text"])[3] == {"text": "ééé"}


def test_indexes_in_subfolders_read_the_same_merged_or_not(tmp_path):
    write_texts(tmp_path / "0", 60)
    write_texts(tmp_path / "1", 40, start=60, compression="zstd")
    assert rows(tmp_path) == texts(100)
    merge_index(str(tmp_path), keep_local=True)
    assert (tmp_path / "index.json").exists() and rows(tmp_path) == texts(100)


def test_one_shard_finds_its_index(tmp_path):
    write_texts(tmp_path, 200, compression="zstd")
    first, second = (
        s["samples"] for s in json.loads((tmp_path / "index.json").read_text())["shards"][:2]
    )
    assert rows(tmp_path / "shard.00001.mds.zstd") == texts(second, start=first)


def test_a_shard_that_was_unpacked_in_place_is_found(tmp_path):
    for packed in write_texts(tmp_path, 99, compression="gz").glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    assert rows(tmp_path) == texts(99)


@pytest.mark.parametrize(
    ("encoding", "value", "read"),
    [
        ("bytes", b"\0\xff", b"\0\xff"),
        ("int", -(2**63), -(2**63)),
        ("json", {"a": [1, None, "é"]}, {"a": [1, None, "é"]}),
        ("str_int", -(10**30), -(10**30)),
        ("str_float", -1e-300, -1e-300),
        ("str_float", float("inf"), float("inf")),
        ("str_decimal", decimal.Decimal("1.10"), "1.10"),
        ("pkl", {1, 2}, pickle.dumps({1, 2})),
        ("jpeg_array", [b"one", b"three"], [b"one", b"three"]),
    ],
)
def test_a_plain_encoding(tmp_path, encoding, value, read):
    assert through(tmp_path, encoding, value) == read


def test_numbers_and_arrays_keep_their_dtype_and_shape(tmp_path):
    columns, sample = {}, {}
    for dtype in NUMBERS:
        array = RANDOM.uniform(0, 100, (2, 300)).astype(dtype)
        forms = {dtype: array[0, 0], "ndarray": array, f"ndarray:{dtype}": array[:, :3]}
        for encoding, value in {**forms, f"ndarray:{dtype}:2,300": array}.items():
            columns[f"{dtype} {encoding}"], sample[f"{dtype} {encoding}"] = encoding, value
    found = hr.datasets.open(write(tmp_path, columns, [sample]))[0]
    assert [name for name, value in sample.items() if not same_array(found[name], value)] == []


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "LA", "P", "CMYK", "I", "F", "1"])
def test_a_pil_image_is_a_tensor_with_channels_first(tmp_path, mode):
    image = Image.fromarray(PIXELS).convert(mode)
    pixels = np.atleast_3d(image.convert("L") if mode == "1" else image).transpose(2, 0, 1)
    assert same_array(through(tmp_path, "pil", image), pixels)


def test_encoded_images_stay_bytes_until_decode(tmp_path):
    image = Image.fromarray(PIXELS)
    columns = {"a": "png", "b": "jpeg", "c": "list[png]", "d": "list[pil]", "e": "list[jpeg]"}
    sample = {"a": image, "b": image, "c": [image, image], "d": [image], "e": []}
    dataset = hr.datasets.open(write(tmp_path, columns, [sample]))
    found = dataset[0]
    assert np.array_equal(Image.open(io.BytesIO(found["a"])), PIXELS)
    assert Image.open(io.BytesIO(found["b"])).format == "JPEG"
    assert found["c"] == [found["a"]] * 2 and found["e"] == []
    assert plain(found["d"]) == [PIXELS.transpose(2, 0, 1).tolist()]
    assert same_array(dataset.decode()[0]["a"], PIXELS.transpose(2, 0, 1))


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_a_cut_shard_is_refused(tmp_path, compression):
    (shard,) = write_texts(tmp_path, 200, compression=compression).glob("shard.00001.*")
    shard.write_bytes(shard.read_bytes()[:-1])
    with pytest.raises(hr.DataError, match="shard.00001.mds.*cut short"):
        rows(tmp_path)


def test_a_damaged_sample_is_named(tmp_path):
    shard = write(tmp_path, {"x": "json"}, [{"x": [1]}, {"x": [22]}]) / "shard.00000.mds"
    shard.write_bytes(shard.read_bytes().replace(b"[22]", b"[22,"))
    dataset = hr.datasets.open(tmp_path)
    assert dataset[0] == {"x": [1]}
    with pytest.raises(
        hr.DataError, match=r"sample 1 of .*shard.00000.mds', at byte \d+.*'x'.*JSON"
    ):
        dataset[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2}', '"version": 3}', "version 3"),
        ('"samples"', '"simples"', "samples"),
        ('"samples": 9', '"samples": 8', "do not locate 8 samples"),
        ('"raw_data": ', '"raw_data": 5, "x": ', "MDS index"),
        ('"str"', '"custom"', "'custom' is not known"),
    ],
)
def test_an_index_that_does_not_fit_is_refused(tmp_path, old, new, cause):
    index = write_texts(tmp_path, 9) / "index.json"
    index.write_text(index.read_text().replace(old, new))
    with pytest.raises(hr.DataError, match=cause):
        rows(tmp_path)


def test_a_compression_that_is_not_read_is_named(tmp_path):
    with pytest.raises(hr.DataError, match="'br'.*only zstd"):
        hr.datasets.open(write_texts(tmp_path, 9, compression="br"))


def test_a_compressed_shard_past_the_limit_is_refused(tmp_path):
    dataset = hr.datasets.open(write_texts(tmp_path, 99, compression="zstd"))
    with limited(member_bytes=1000), pytest.raises(hr.DataError, match="member_bytes"):
        dataset[0]
