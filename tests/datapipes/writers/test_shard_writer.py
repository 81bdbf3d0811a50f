import io
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import webdataset
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import headrace as hr
from support.archives import write_files
from support.command import photos, run, tree
from support.images import picture

GOLDEN = Path(__file__).with_name("golden")
GOLDEN_SAMPLES = [
    {"__key__": f"{name}/{i}", "cls": label, "txt": f"{name} {i}", "json": {"n": [i, 0.5]}}
    for label, name in enumerate(["cat", "dög"])
    for i in range(2)
]


def write(folder, samples, **options):
    with hr.ShardWriter(folder, **options) as writer:
        for sample in samples:
            writer.write(sample)
    return folder


def test_it_writes_the_shards_that_the_command_does(tmp_path):
    run("convert", write_files(tmp_path / "in", photos()), tmp_path / "a", "--shard-samples", 5)
    classes = ["cat", "dog", "owl"]
    samples = [
        {"jpg": content, "cls": classes.index(name[:3]), "__key__": name[:-4]}
        for name, content in sorted(photos().items())
    ]
    write(tmp_path / "b", samples, shard_samples=5, classes=classes)
    (tmp_path / "a/.headrace-job.json").unlink()
    assert tree(tmp_path / "b") == tree(tmp_path / "a")


def test_webdataset_decodes_what_was_encoded(tmp_path):
    image = picture(9, 13)
    array = np.arange(6, dtype=np.float16).reshape(2, 3).T
    sample = {
        "cls": np.int64(-3),
        "txt": "héllo",
        "json": {"a": [1, 2.0, None, True, 2**60], "b": np.array([[1, -2]], np.int8)},
        "npy": array,
        "tokens": torch.arange(3),
        "pil.png": image,
        "last.png": np.asarray(image),
        "first.png": torch.from_numpy(np.array(image)).permute(2, 0, 1),
        "raw": bytearray(b"\0\1"),
        "score": 0.1,
    }
    [read] = webdataset.WebDataset(
        str(write(tmp_path / "a", [sample]) / "shard-000000.tar"), shardshuffle=False
    ).decode()
    assert (read["__key__"], read["cls"], read["txt"]) == ("000000000", -3, "héllo")
    assert repr(read["json"]) == repr({"a": [1, 2.0, None, True, 2**60], "b": [[1, -2]]})
    assert (read["raw"], read["rest.json"]) == (b"\0\1", {"score": 0.1})
    np.testing.assert_array_equal(read["npy"], array, strict=True)
    np.testing.assert_array_equal(read["tokens.npy"], np.arange(3), strict=True)
    for field in ("pil.png", "last.png", "first.png"):
        np.testing.assert_array_equal(Image.open(io.BytesIO(read[field])), image)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(JSON, min_size=1, max_size=5))
def test_json_comes_back_as_it_went_in(tmp_path_factory, values):
    folder = write(tmp_path_factory.mktemp("json"), [{"json": value} for value in values])
    assert repr([json.loads(sample["json"]) for sample in hr.datasets.open(folder)]) == repr(values)


def test_a_refused_sample_leaves_the_writer_usable(tmp_path):
    with hr.ShardWriter(tmp_path) as writer:
        with pytest.raises(TypeError, match="field 'thing' of sample 'k'"):
            writer.write({"__key__": "k", "txt": "a", "thing": object()})
        with pytest.raises(hr.DataError, match="both be stored as 'a'"):
            writer.write({"a": b"1", "A": b"2"})
        with pytest.raises(hr.DataError, match="no field"):
            writer.write({"__key__": "k"})
        writer.write({"txt": "b"})
    assert [sample["txt"] for sample in hr.datasets.open(tmp_path)] == [b"b"]
    with pytest.raises(hr.Error, match="is closed"):
        writer.write({"txt": "c"})


def test_an_exception_leaves_no_dataset_and_keeps_the_old_one(tmp_path):
    def failing():
        yield from [{"txt": "new"}] * 3
        raise KeyError

    with pytest.raises(KeyError):
        write(tmp_path, failing(), shard_samples=1)
    with pytest.raises(hr.DataError):
        hr.datasets.open(tmp_path)
    write(tmp_path, [{"txt": "old"}], overwrite=True)
    with pytest.raises(hr.Error, match="holds a dataset"):
        hr.ShardWriter(tmp_path)
    with pytest.raises(KeyError):
        write(tmp_path, failing(), shard_samples=1, overwrite=True)
    assert [sample["txt"] for sample in hr.datasets.open(tmp_path)] == [b"old"]


@pytest.mark.parametrize("format", ["tar", "tar.zst", "zip", "tfrecord", "folder"])
def test_the_golden_dataset_of_version_1_opens_and_is_written_alike(format, tmp_path):
    golden = GOLDEN / "v1" / format
    dataset = hr.datasets.open(golden)
    assert (len(dataset), dataset.classes) == (4, ["cat", "dög"])
    assert [
        {k: v for k, v in s.items() if k != "__url__"} for s in dataset.decode()
    ] == GOLDEN_SAMPLES
    run("verify", golden)
    # Another version of zstd may compress to other bytes.
    if format != "tar.zst":
        write(tmp_path, GOLDEN_SAMPLES, format=format, shard_samples=3, classes=dataset.classes)
        assert tree(tmp_path) == tree(golden)


def test_a_list_of_numbers_is_an_array_where_its_name_says_so(tmp_path):
    lists = [[50256, -1], [], (1, 0.5)]
    write(tmp_path, [{"tokens.npy": numbers} for numbers in lists])
    found = [np.load(io.BytesIO(sample["tokens.npy"])) for sample in hr.datasets.open(tmp_path)]
    assert [array.tolist() for array in found] == [[50256, -1], [], [1, 0.5]]
    assert [array.dtype for array in found] == ["int64", "int64", "float64"]
