import io
import pickle

import numpy as np
import pytest
import webdataset as wds
from hypothesis import given
from hypothesis import strategies as st

import headrace as hr
from headrace.datapipes import GroupByKey, ListDirFiles
from support.archives import image_bytes, opened, write_files, write_tar


def ours(*paths):
    return opened(*paths).read_from_tar().group_by_key()


def theirs(*paths):
    sources = [{"url": str(path), "stream": io.BytesIO(path.read_bytes())} for path in paths]
    return list(wds.tariterators.group_by_keys(wds.tariterators.tar_file_expander(sources)))


PART = st.sampled_from(
    ["a", "b", "a.x", "a.Y", "a.x.y", "b.x", ".x", "a.", "__m__", "__m__.x", "."]
)
NAME = st.lists(PART, min_size=1, max_size=3).map("/".join)


@given(st.lists(st.lists(NAME, max_size=8), min_size=1, max_size=2))
def test_any_names_give_the_samples_that_webdataset_gives(tmp_path_factory, shards):
    folder = tmp_path_factory.mktemp("shards")
    paths = [
        write_tar(folder / f"{i}.tar", [(name, b"%d" % n) for n, name in enumerate(names)])
        for i, names in enumerate(shards)
    ]
    try:
        expected = theirs(*paths)
    except ValueError:
        with pytest.raises(hr.DataError, match=r"\.tar' has the field .* twice"):
            list(ours(*paths))
    else:
        assert list(ours(*paths)) == expected
        assert list(hr.datasets.open(paths)) == expected


def test_a_shard_listed_twice_gives_its_sample_twice(tmp_path):
    path = write_tar(tmp_path / "a.tar", {"0.cls": b"1"})
    assert list(ours(path, path)) == theirs(path, path)


def test_shards_written_by_webdataset_decode_as_it_decodes_them(tmp_path):
    with wds.TarWriter(str(tmp_path / "a.tar")) as writer:
        for i in range(4):
            fields = {"cls": i, "txt": f"caf\u00e9 {i}\n", "meta.json": {"a": [i, None, 0.5]}}
            fields |= {"png": image_bytes(i), "npy": np.arange(i), "pickle": {i}, "bin": b"\xff"}
            writer.write({"__key__": f"d/{i}", "txt.gz": "packed", **fields})
    decoded = list(ours(tmp_path / "a.tar").decode())
    decoder = wds.autodecode.Decoder([wds.autodecode.imagehandler("rgb8")])
    assert len(decoded) == 4
    for sample, expected in zip(decoded, map(decoder, theirs(tmp_path / "a.tar")), strict=True):
        assert np.array_equal(sample.pop("png").numpy(), expected.pop("png").transpose(2, 0, 1))
        assert np.array_equal(sample.pop("npy").numpy(), expected.pop("npy"))
        assert pickle.loads(sample.pop("pickle")) == expected.pop("pickle")
        assert sample == expected


def test_webdatasets_own_shards_give_its_samples(shared_data):
    for name in ("sample.tgz", "compressed.tar"):
        path = shared_data / "shards" / name
        assert list(ours(path)) == theirs(path) != []
        assert len(list(ours(path).decode())) == len(theirs(path))


def test_loose_files_are_grouped_too(tmp_path):
    write_files(tmp_path, {"a.cls": b"1", "a.txt": b"one", "b.cls": b"2", "README": b""})
    assert list(ListDirFiles(tmp_path).load_files().group_by_key().decode()) == [
        {"__key__": f"{tmp_path}/a", "__url__": "", "cls": 1, "txt": "one"},
        {"__key__": f"{tmp_path}/b", "__url__": "", "cls": 2},
    ]


def test_a_stream_passes_through_a_function_and_may_be_renamed(tmp_path):
    path = write_tar(tmp_path / "a.tar", {"0.jpeg": b"image", "0.cls": b"1"})

    def renamed(pair):
        name, stream = pair
        assert len(stream.read(1)) == 1
        return name.replace(".jpeg", ".jpg"), stream

    members = opened(path).map(lambda pair: pair).read_from_tar().map(renamed)
    assert list(members.group_by_key()) == [
        {"__key__": "0", "__url__": str(path), "jpg": b"image", "cls": b"1"}
    ]


def test_a_users_own_pairs_are_grouped():
    pairs = [("a.cls", b"1"), ("a.txt", io.BytesIO(b"one"))]
    assert list(GroupByKey(pairs).decode()) == [
        {"__key__": "a", "__url__": "", "cls": 1, "txt": "one"}
    ]
    with pytest.raises(TypeError, match="binary stream.*StringIO"):
        list(GroupByKey([("a.txt", io.StringIO("one"))]))


def test_a_cut_shard_never_gives_part_of_a_sample(tmp_path):
    path = write_tar(tmp_path / "a.tar", {f"{i}.{e}": b"1" * 600 for i in "01" for e in "xy"})
    path.write_bytes(path.read_bytes()[: 1536 * 3 + 600])
    samples = iter(ours(path))
    assert next(samples).keys() == {"__key__", "__url__", "x", "y"}
    with pytest.raises(hr.DataError, match="'1.y'"):
        next(samples)
    assert list(samples) == []
