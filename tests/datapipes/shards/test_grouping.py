import io
import pickle
import random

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


def fields(sample):
    return sample.keys() - {"__key__", "__url__"}


def joined(samples):
    """WebDataset's samples, with the halves of one put together."""
    whole, latest = [], {}
    for sample in samples:
        earlier = latest.get(place := (sample["__url__"], sample["__key__"]))
        if earlier is None or fields(earlier) == fields(sample):
            latest[place] = sample
            whole.append(sample)
        elif fields(earlier) & fields(sample):
            raise ValueError("a duplicate field")
        else:
            earlier |= sample
    return whole


def shards_of(*paths, **options):
    return hr.datasets.open(paths, format="webdataset", **options)


@given(st.lists(st.lists(NAME, min_size=1, max_size=8), min_size=1, max_size=2))
def test_any_names_give_the_samples_that_webdataset_gives(tmp_path_factory, shards):
    folder = tmp_path_factory.mktemp("shards")
    paths = [
        write_tar(folder / f"{i}.tar", [(name, b"%d" % n) for n, name in enumerate(names)])
        for i, names in enumerate(shards)
    ]
    for pipe in (ours(*paths), shards_of(*paths)):
        try:
            expected = joined(theirs(*paths))
        except ValueError:
            with pytest.raises(hr.DataError, match=r"\.tar' has the field .* twice"):
                list(pipe)
        else:
            assert list(pipe) == expected


@given(st.permutations([f"{key}.{field}" for key in "abcd" for field in "xyz"]))
def test_members_in_any_order_are_joined_or_refused(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("shards")
    members = {name: name.encode() for name in names}
    path = write_tar(folder / "a.tar", members)
    expected = [
        {"__key__": key, "__url__": str(path)} | {f: members[f"{key}.{f}"] for f in "xyz"}
        for key in dict.fromkeys(name[0] for name in names)
    ]
    assert list(ours(path)) == list(shards_of(path)) == expected
    apart = len(theirs(path)) > 4
    write_tar(path, members, "w:gz")
    if apart:
        with pytest.raises(hr.DataError, match=r"a\.tar' lies apart .*--sort=name"):
            list(shards_of(path))
    else:
        assert list(shards_of(path)) == expected


def test_members_far_apart_are_joined_by_a_scan_and_refused_by_a_stream(tmp_path):
    path = write_tar(tmp_path / "a.tar", {f"{i}.{f}": b"" for f in "xy" for i in range(4200)})
    assert [fields(sample) for sample in shards_of(path)] == [{"x", "y"}] * 4200
    with pytest.raises(hr.DataError, match="'0.y' .* lies apart .* datasets.open"):
        list(ours(path))


def test_a_large_tar_in_no_order_is_joined(tmp_path):
    names = [f"{i}.{field}" for field in "xy" for i in range(3000)]
    random.Random(0).shuffle(names)
    path = write_tar(tmp_path / "a.tar", dict.fromkeys(names, b""))
    assert list(ours(path)) == list(shards_of(path)) == joined(theirs(path))


def test_joined_tars_that_each_count_from_zero_keep_their_samples(tmp_path):
    members = [(f"{i}.{f}", b"%d" % part) for part in range(2) for i in range(2) for f in "xy"]
    for mode in ("w", "w:gz"):
        path = write_tar(tmp_path / "a.tar", members, mode)
        assert list(ours(path)) == list(shards_of(path)) == theirs(path)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_keys_may_end_at_the_last_dot(tmp_path, mode):
    names = ["v1.0/a.1.JPG", "v1.0/a.1.cls", "v1.0/README", "v1.0/a.2.jpg"]
    path = write_tar(tmp_path / "a.tar", dict.fromkeys(names, b""), mode)
    grouped = opened(path).read_from_tar().group_by_key(last_dot=True)
    for pipe in (grouped, shards_of(path, last_dot=True)):
        found = [(sample["__key__"], fields(sample)) for sample in pipe]
        assert found == [("v1.0/a.1", {"jpg", "cls"}), ("v1.0/a.2", {"jpg"})]
    assert [fields(sample) for sample in shards_of(path)] == [{"1.jpg", "1.cls", "2.jpg"}]


def test_skipping_a_bad_shard_loses_no_sample_of_the_good_ones(tmp_path):
    members = {f"{i}.{field}": b"1" for i in range(3) for field in "xy"}
    paths = [write_tar(tmp_path / f"{i}.tgz", members, "w:gz") for i in range(3)]
    paths[1].write_bytes(b"not a tar" * 100)
    with pytest.warns(UserWarning, match="1.tgz"):
        samples = list(hr.DataLoader(ours(*paths), batch_size=None, on_error="skip"))
    assert samples == theirs(paths[0], paths[2])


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
