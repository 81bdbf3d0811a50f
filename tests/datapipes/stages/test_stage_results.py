"""What each stage gives, against Python's own tools, WebDataset and PyTorch's datapipes."""

import collections
import itertools
import json
import pickle
import re

import numpy as np
import pytest
import webdataset as wds
from torch.utils.data.datapipes.iter import IterableWrapper as TorchWrapper

import headrace as hr
import headrace.datapipes as dp
from support.archives import image_bytes, opened, write_tar


def numbers(count):
    return dp.SequenceWrapper(range(count))


def stream(count):
    return dp.IterableWrapper(range(count))


def plain(thing):
    if isinstance(thing, dict):
        return {name: plain(field) for name, field in thing.items()}
    if isinstance(thing, (list, tuple)):
        return [plain(item) for item in thing]
    return thing.tolist() if hasattr(thing, "tolist") else thing


def twice(x):
    yield from (x, x)


def tokens(x):
    return [x] * (1 + x % 4)


@pytest.mark.parametrize("source", [numbers, stream])
def test_joining_and_counting_agree_with_itertools_and_pytorch(source):
    a, b = source(5), source(3).map(str)
    theirs = TorchWrapper(range(5)), TorchWrapper(list("012"))
    turns = [x for pair in itertools.zip_longest(range(5), "012") for x in pair if x is not None]
    cases = [
        (a.concat(b), list(theirs[0].concat(theirs[1]))),
        (a.zip(b), list(theirs[0].zip(theirs[1]))),
        (a.batch(2).unbatch(), list(theirs[0].batch(2).unbatch())),
        (a.interleave(b), turns),
        (a.skip(1).take(3), [1, 2, 3]),
        (a.take(9).skip(9), []),
        (b.repeat(2), list("012012")),
        (b.enumerate(-1), list(enumerate("012", -1))),
    ]
    for pipe, expected in cases:
        assert (list(pipe), len(pipe)) == (expected, len(expected))
        if source is numbers:
            assert [pipe[i] for i in range(len(pipe))] == expected


def test_an_endless_repeat_has_a_length_only_once_it_is_cut():
    endless = stream(3).repeat()
    assert (list(endless.take(7)), len(endless.take(7))) == ([0, 1, 2, 0, 1, 2, 0], 7)
    assert len(numbers(5).zip(endless)) == 5
    assert list(numbers(0).repeat()) == []
    with pytest.raises(TypeError, match="never ends"):
        len(endless)
    with pytest.raises(hr.DataError, match="pass 2 over .*generator.* gave no sample"):
        list(dp.IterableWrapper(x for x in "ab").repeat())


def test_one_pipe_used_twice_has_two_orders():
    once = numbers(30).shuffle()
    twins = [once.concat(once), once.repeat(2), once.shuffle(4).repeat().take(60)]
    halves = [(list(pipe)[:30], list(pipe)[30:]) for pipe in twins]
    for first, second in [*halves, zip(*once.zip(once), strict=True)]:
        assert sorted(first) == sorted(second) == list(range(30)) and first != second


def test_a_later_shuffle_changes_neither_what_is_taken_nor_what_is_paired(tmp_path):
    shards = [write_tar(tmp_path / f"{i}.tar", {f"{i}.txt": b""}) for i in range(8)]
    keys = opened(*shards).read_from_tar().group_by_key().to_tuple("__key__")
    for epoch in range(3):
        assert sorted(keys.take(3).shuffle(8).epoch(epoch)) == [("0",), ("1",), ("2",)]
        assert all(a == b for a, b in keys.zip(keys).shuffle(8).epoch(epoch))


def test_mix_follows_its_weights_and_its_rule_for_an_end():
    few, many = dp.SequenceWrapper("abc"), numbers(50)
    counts = collections.Counter(
        map(type, few.repeat().mix(many.repeat(), weights=[1, 3]).take(8000))
    )
    assert abs(counts[str] - 2000) < 4 * (8000 * 0.25 * 0.75) ** 0.5

    def parts(**options):
        mixed = list(few.mix(many, **options))
        return "".join(x for x in mixed if type(x) is str), [x for x in mixed if type(x) is int]

    assert parts() == ("abc", list(range(50))) and len(few.mix(many)) == 53
    letters, drawn = parts(on_end="stop")
    assert letters == "abc" and len(drawn) < 25
    letters, drawn = parts(on_end="restart")
    assert ("abc" * 50).startswith(letters) and len(letters) > 25 and drawn == list(range(50))
    assert parts(weights=[1, 0]) == ("abc", [])
    by_class = dp.iter.SampleMultiplexer({few: 1, many: 9}, seed=1)
    seeded, unseeded = (list(few.mix(many, weights=[1, 9], seed=seed)) for seed in (1, 0))
    assert list(by_class) == seeded != unseeded


def test_fields_are_picked_and_renamed_as_in_webdataset():
    samples = [{"__key__": "a", "png": 1, "jpg": 2, "cls": 3}, {"__key__": "b", "png": 4, "cls": 5}]
    ours = dp.SequenceWrapper(samples)
    for fields in (["jpg;png cls"], ["cls", "jpg;png", "cls"]):
        assert list(ours.to_tuple(*fields)) == list(wds.to_tuple(*fields)(samples))
    for names in ({"image": "jpg;png"}, {"png": "cls", "cls": "png"}):
        theirs = [list(sample.items()) for sample in wds.rename(**names)(samples)]
        assert [list(sample.items()) for sample in ours.rename(**names)] == theirs
    assert list(ours.select("cls", "jpg;png")) == [{"cls": 3, "jpg": 2}, {"cls": 5, "png": 4}]
    with pytest.raises(hr.DataError, match="sample 'b' has no field 'jpg;gif'.*'png', 'cls'"):
        list(ours.select("jpg;gif"))


def test_a_field_that_is_left_out_is_never_decoded():
    ruined = dp.Decoder([{"cls": b"7", "png": b"ruined"}])
    assert list(ruined.rename(label="cls").cache().select("label")) == [{"label": 7}]


def test_flat_map_takes_any_iterable_and_copies_the_other_fields():
    assert list(numbers(3).flat_map(twice)) == [0, 0, 1, 1, 2, 2]
    words = dp.FlatMapper([{"id": 1, "txt": "a b"}, {"id": 2, "txt": ""}], str.split, key="txt")
    assert list(words) == [{"id": 1, "txt": "a"}, {"id": 1, "txt": "b"}]
    with pytest.raises(TypeError, match="needs a list from its function, not str"):
        list(numbers(1).flat_map(str))


def test_map_with_a_batch_size_sees_lists_and_keeps_the_length():
    pipe = numbers(5).enumerate().map(lambda xs: [sum(xs)] * len(xs), key=1, batch_size=2)
    assert (list(pipe), len(pipe)) == ([(0, 1), (1, 1), (2, 5), (3, 5), (4, 4)], 5)
    with pytest.raises(TypeError, match="gave 1 results for 2 samples"):
        list(numbers(4).map(lambda xs: xs[:1], batch_size=2))


Point = collections.namedtuple("Point", "x y")


@pytest.mark.parametrize("side", ["left", "right"])
def test_unbatch_undoes_collate(side):
    samples = [
        {
            "ids": list(range(i)),
            "name": str(i),
            "boxes": np.ones((i, 2)),
            "pair": (i, "x"),
            "at": Point(i, 1),
        }
        for i in range(1, 6)
    ]
    rules = hr.Collate(pad={"ids": hr.Pad(side=side)}, keep="boxes")
    again = list(dp.Batcher(samples, 2).collate(rules).shuffle(1).unbatch())
    assert plain(again) == plain(samples) and type(again[0]["at"]) is Point


def test_unbatch_splits_columns_from_elsewhere():
    table = {"x": np.arange(4).reshape(2, 2), "ids": [[1], [2, 3]]}
    assert plain(list(dp.UnBatcher([table]))) == [
        {"x": [0, 1], "ids": [1]},
        {"x": [2, 3], "ids": [2, 3]},
    ]
    columns = [np.arange(2), np.arange(2, 4)]
    assert plain(list(dp.UnBatcher([columns]))) == [[0, 1], [2, 3]]
    assert plain(list(dp.UnBatcher([columns], collated=True))) == [[0, 2], [1, 3]]
    with pytest.raises(hr.DataError, match="1 samples in field 'b', and 2 before"):
        list(dp.UnBatcher([{"a": [1, 2], "b": [1]}]))


def test_buckets_keep_their_budget_and_waste_little():
    lengths = np.random.default_rng(0).integers(1, 200, 3000).tolist()
    pipe = dp.SequenceWrapper([{"id": i, "ids": np.zeros(n)} for i, n in enumerate(lengths)])
    batches = list(pipe.bucket(2000, key="ids", max_batch_size=64))
    padded = [len(batch) * max(len(sample["ids"]) for sample in batch) for batch in batches]
    assert sorted(sample["id"] for batch in batches for sample in batch) == list(range(3000))
    assert max(padded) <= 2000 and max(map(len, batches)) == 64
    assert sum(padded) < 1.1 * sum(lengths)
    by_function = pipe.bucket(2000, len_fn=lambda s: np.int64(s["ids"].size), max_batch_size=64)
    assert plain(list(by_function)) == plain(batches)
    with pytest.raises(ValueError, match="already ends in"):
        hr.DataLoader(by_function, batch_size=4)


def test_bucket_measures_as_len_does():
    samples = ["ééé", b"ab", [1], 4]
    assert list(dp.MaxTokenBucketizer(samples, 16)) == [[[1], b"ab", "ééé", 4]]
    with pytest.raises(hr.DataError, match="length 4 does not fit in bucket.3.*raise max_tokens"):
        list(dp.MaxTokenBucketizer(samples, 3))
    with pytest.raises(TypeError, match="length of a dict.*key="):
        list(dp.MaxTokenBucketizer([{}], 3))


def test_pack_aligns_its_fields_and_pads_each_with_its_own_value():
    samples = [
        {
            "__key__": "k",
            "ids": np.array(ids, np.uint16),
            "labels": ids,
            "xy": np.ones((len(ids), 2)),
        }
        for ids in ([1, 2], [3, 4, 5], [], [6, 7])
    ]
    first, second = dp.Packer(samples, 4, pad_value={"labels": -100})
    assert first["ids"].dtype == hr.uint16 and first["ids"].tolist() == [1, 2, 6, 7]
    assert (first["segment_ids"].tolist(), first["position_ids"].tolist()) == (
        [1, 1, 2, 2],
        [0, 1, 0, 1],
    )
    assert plain(second) == {
        "ids": [3, 4, 5, 0],
        "labels": [3, 4, 5, -100],
        "xy": [[1, 1], [1, 1], [1, 1], [0, 0]],
        "segment_ids": [1, 1, 1, 0],
        "position_ids": [0, 1, 2, 0],
    }


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"overlong": "truncate"}, [[1, 2, 0], [3, 4, 5]]),
        ({"overlong": "split"}, [[1, 2, 6], [3, 4, 5]]),
        ({"overlong": "drop"}, [[1, 2, 0]]),
        ({"dense": True}, [[1, 2, 3], [4, 5, 6]]),
    ],
    ids=str,
)
def test_pack_has_a_rule_for_overlong_samples(options, rows):
    packed = dp.Packer([[1, 2], [3, 4, 5, 6]], 3, **options)
    assert [row["tokens"].tolist() for row in packed] == rows


@pytest.mark.parametrize("dtype", [hr.int64, np.int64, "int64", np.dtype("int64"), int])
def test_pack_ends_each_document_once_and_joins_sources_of_any_integer_type(dtype):
    documents = [np.array([7, 65535], np.uint16), [], [8, 300], b"a", np.array([9], np.int32)]
    first, second = dp.Packer(documents, 5, dense=True, eos=300, dtype=dtype)
    assert first["tokens"].dtype == hr.int64
    assert [plain(first), plain(second)] == [
        {
            "tokens": [7, 65535, 300, 8, 300],
            "segment_ids": [1, 1, 1, 2, 2],
            "position_ids": [0, 1, 2, 0, 1],
        },
        {
            "tokens": [97, 300, 9, 300, 0],
            "segment_ids": [1, 1, 2, 2, 0],
            "position_ids": [0, 1, 0, 1, 0],
        },
    ]


def test_the_dtype_of_a_pack_leaves_floats_and_shapes_alone():
    [row] = dp.Packer([{"codes": np.ones((1, 2), np.uint8), "weights": [0.5]}], 1, dtype=hr.int32)
    assert (row["codes"].dtype, row["codes"].tolist()) == (hr.int32, [[1, 1]])
    assert row["weights"].tolist() == [0.5]


def test_stored_rows_are_segmented_as_their_documents_would_be_packed(tmp_path):
    rng = np.random.default_rng(0)
    documents = [[*rng.integers(1, 60000, n).tolist(), 0] for n in rng.integers(0, 40, 100)]
    np.concatenate(documents).astype(np.uint16).tofile(tmp_path / "all.bin")
    windows = hr.datasets.open(tmp_path / "all.bin", dtype="uint16", sequence_length=16)
    rows = windows.segment(0, dtype=hr.int64)
    packed = dp.Packer(documents, 16, dense=True).take(len(rows))
    assert [plain(row) for row in rows] == [plain(row) for row in packed]
    assert (rows[-1]["tokens"].dtype, windows.segment(0)[0]["tokens"].dtype) == (
        hr.int64,
        hr.uint16,
    )


def test_segment_keeps_the_other_fields_and_names_what_it_cannot_take():
    [row] = dp.Segmenter([{"ids": [2, 5, 2, 2, 6], "source": "web"}], 2, "ids")
    assert plain(row) == {
        "ids": [2, 5, 2, 2, 6],
        "source": "web",
        "segment_ids": [1, 2, 2, 3, 4],
        "position_ids": [0, 0, 1, 0, 0],
    }
    assert plain(dp.Segmenter([[]], 2)[0]) == {"tokens": [], "segment_ids": [], "position_ids": []}
    with pytest.raises(hr.DataError, match="no field 'tokens'"):
        dp.Segmenter([{"ids": [1]}], 2)[0]
    with pytest.raises(hr.DataError, match=r"segment\(\) makes the field"):
        dp.Segmenter([[1]], 2).segment(2)[0]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int32])
def test_segment_refuses_an_eos_that_the_tokens_cannot_hold(dtype):
    least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    rows = [np.array([least, most, 1], dtype)]
    assert plain(dp.Segmenter(rows, least)[0])["segment_ids"] == [1, 2, 2]
    assert plain(dp.Segmenter(rows, most)[0])["segment_ids"] == [1, 1, 2]
    for eos in least - 1, most + 1:
        with pytest.raises(hr.DataError, match=f"eos={eos} .* cannot hold"):
            dp.Segmenter(rows, eos)[0]


def test_packed_rows_are_nearly_full():
    lengths = np.random.default_rng(0).integers(1, 300, 4000)
    assert len(list(dp.Packer([bytes(n) for n in lengths], 512))) * 512 < 1.02 * lengths.sum()


@pytest.mark.parametrize(
    ("samples", "options", "error", "message"),
    [
        ([[1] * 5], {}, hr.DataError, "length 5 does not fit.*overlong="),
        ([{"a": [1], "b": [1, 2]}], {}, hr.DataError, "'a' has 1 and 'b' has 2"),
        ([{"a": [1], "b": "text"}], {}, TypeError, "field 'b' is a str.*key="),
        ([{"a": [1]}], {"key": "b"}, hr.DataError, "no field 'b'"),
        ([{"position_ids": [1]}], {}, hr.DataError, "makes the field"),
        ([[1], [0.5]], {}, hr.CollateError, "cannot join.*int64.*float64"),
        ([{"a": [1]}, {"b": [1]}], {}, hr.CollateError, "different fields"),
        ([b"a"], {"pad_value": -100}, hr.CollateError, "uint8, with -100"),
        ([[1]], {"pad_value": {"label": 1}}, hr.CollateError, "no such field"),
        ([[1], np.ones(1, np.uint16)], {}, hr.CollateError, "cannot join.*dtype="),
        ([[1, 2, 3, 4]], {"eos": 0}, hr.DataError, "length 5 does not fit"),
        ([{"a": [1], "b": [1]}], {"eos": 0}, TypeError, "eos to one field, but has 'a' and 'b'"),
        ([[0.5]], {"eos": 0}, TypeError, "row of integers for eos"),
        ([b"a"], {"eos": 256}, hr.DataError, "cannot keep 256 in field 'tokens' as uint8"),
        ([[-100]], {"dtype": "uint16"}, hr.DataError, "cannot keep -100"),
        ([np.array([2**63], np.uint64)], {"dtype": int}, hr.DataError, f"cannot keep {2**63}"),
        ([[1]], {"dtype": hr.float32}, ValueError, "one of integers, not float32"),
        ([[1]], {"dtype": "wide"}, TypeError, "dtype must be"),
        ([{"tokens.npy": b"\x93NUMPY\1\0"}], {"dense": True}, TypeError, r"decode\(\) first"),
    ],
)
def test_pack_refuses_what_it_would_have_to_cut_or_cast(samples, options, error, message):
    with pytest.raises(error, match=message):
        list(dp.Packer(samples, 4, **options))


def looks_all_over(sample):
    """Every way into a sample must give its plain fields."""
    if isinstance(sample, tuple):
        views = [
            sample[:],
            (*sample,),
            sample + (),  # noqa: RUF005
            () + sample,  # noqa: RUF005
            pickle.loads(pickle.dumps(sample)),
        ]
        return all(view == (b"a", 1) for view in views) and sample == (b"a", 1)
    return WAYS[sample["cls"]](sample) == b"a"


WAYS = [
    lambda s: s["bin"],
    lambda s: s.get("bin"),
    lambda s: dict(s)["bin"],
    lambda s: {**s}["bin"],
    lambda s: (s | {})["bin"],
    lambda s: ({} | s)["bin"],
    lambda s: dict(s.items())["bin"],
    lambda s: next(iter(s.values())),
    lambda s: s.copy()["bin"],
    lambda s: s.pop("bin"),
    lambda s: pickle.loads(pickle.dumps(s))["bin"],
    lambda s: eval(repr(s))["bin"],
    lambda s: json.loads(json.dumps(s, default=bytes.decode))["bin"].encode(),
]


def test_a_filter_of_whole_samples_reads_only_what_it_takes():
    ruined = dp.Decoder([{"cls": b"0", "png": b"ruined"}, {"cls": b"1", "png": image_bytes(0)}])
    assert len(list(ruined.filter(lambda s: s["cls"] == 1 and "png" in s))) == 1
    assert len(list(ruined.to_tuple("png cls").filter(lambda s: s[1] == 1))) == 1
    with pytest.raises(hr.DataError):
        list(ruined.filter(lambda s: s["png"] is None))
    samples = dp.Decoder([{"bin": b"a", "cls": b"%d" % i} for i in range(len(WAYS))])
    assert list(samples.filter(looks_all_over)) == list(samples)
    assert list(samples.skip(1).take(1).to_tuple("bin cls").filter(looks_all_over)) == [(b"a", 1)]


def every_stage():
    dicts = dp.Decoder([{"cls": b"%d" % i, "bin": b"x"} for i in range(9)]).cache(4096)
    labels = dicts.as_stream("bin").select("cls").rename(n="cls").to_tuple("n").flat_map(list)
    joined = labels.concat(numbers(2).shuffle()).interleave(stream(2).repeat(2))
    mixed = joined.mix(numbers(4).skip(1).take(2), weights=[2, 1], on_end="restart", seed=3)
    rows = mixed.map(sorted, batch_size=3).map(tokens).bucket(8).unbatch().pack(6, dense=True)
    return rows.zip(numbers(3)).enumerate().batch(2).collate(hr.Collate(keep="0"))


def test_every_stage_prints_as_it_was_written_and_can_be_pickled():
    pipe = every_stage()
    assert re.sub(r"\w+Wrapper\(<\w+>\)", "S", repr(pipe)) == (
        "S.decode().cache(4096).as_stream('bin').select('cls').rename(n='cls').to_tuple('n')"
        ".flat_map(list).concat(S.shuffle()).interleave(S.repeat(2))"
        ".mix(S.skip(1).take(2), weights=[2, 1], on_end='restart', seed=3)"
        ".map(sorted, batch_size=3).map(tokens).bucket(8).unbatch().pack(6, dense=True)"
        ".zip(S).enumerate().batch(2).collate(keep='0')"
    )
    assert plain(list(pickle.loads(pickle.dumps(pipe)))) == plain(list(pipe)) != []


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda pipe: pipe.take(-1), ValueError, "0 or more"),
        (lambda pipe: pipe.repeat(2**62), ValueError, "2..63"),
        (lambda pipe: pipe.mix(pipe, weights=[1]), ValueError, "2 pipes.*1 weights"),
        (lambda pipe: pipe.mix(pipe, weights=[1, float("nan")]), ValueError, "finite"),
        (lambda pipe: pipe.mix(pipe, on_end="all"), ValueError, "'drain', 'stop', 'restart'"),
        (lambda pipe: pipe.select(), ValueError, "at least one"),
        (lambda pipe: pipe.select(0), TypeError, "by a str"),
        (lambda pipe: pipe.bucket(0), ValueError, "at least 1"),
        (lambda pipe: pipe.pack(4, dense=True, overlong="drop"), ValueError, "none is overlong"),
        (lambda pipe: pipe.map(list, batch_size=0), ValueError, "at least 1"),
        (lambda pipe: pipe.shuffle().cache(), ValueError, r"shuffle\(\) drew.*before it"),
        (lambda pipe: pipe.shuffle(2, block=2), ValueError, "call it twice"),
    ],
)
def test_a_wrong_argument_to_a_stage_is_refused_at_once(make, error, message):
    with pytest.raises(error, match=message):
        make(numbers(3))


def test_lists_of_paths_take_globs_and_brace_ranges(tmp_path):
    for name in ("a-08", "a-09", "a-10", "b[1]"):
        write_tar(tmp_path / f"{name}.tar", {})
    patterns = [f"{tmp_path}/a-{{09..10}}.tar", f"{tmp_path}/*8.tar", f"{tmp_path}/b[1].tar"]
    expected = [f"{tmp_path}/{name}.tar" for name in ("a-09", "a-10", "a-08", "b[1]")]
    assert list(dp.ListDirFiles(patterns)) == expected
    assert [path for path, _ in dp.LoadFilesFromDisk(patterns)] == expected
    with pytest.raises(FileNotFoundError):
        dp.ListDirFiles(tmp_path / "c*.tar")


GOLDEN = [
    (numbers(10).shuffle(), [3, 0, 2, 6, 1, 8, 9, 4, 7, 5]),
    (numbers(10).shuffle(4), [3, 2, 5, 0, 1, 7, 8, 9, 4, 6]),
    (numbers(4).shuffle().repeat(3), [3, 1, 0, 2, 2, 1, 0, 3, 2, 3, 1, 0]),
    (
        numbers(3).mix(numbers(20).skip(10), weights=[1, 2], on_end="restart", seed=5),
        [0, 1, 2, 0, 1, 2, 10, 11, 12, 0, 1, 2, 13, 0, 1, 14, 15, 16, 17, 18, 19, 2],
    ),
    (numbers(12).bucket(12, buffer_size=7), [[0, 1, 2, 3], [6], [4, 5], [7], [11], [10], [8], [9]]),
    (numbers(4).shuffle().zip(numbers(4).shuffle()), [[3, 2], [1, 1], [0, 0], [2, 3]]),
]


@pytest.mark.parametrize(("pipe", "order"), GOLDEN)
def test_one_seed_gives_the_same_order_in_every_release(pipe, order):
    assert plain(list(pipe.epoch(1, seed=42))) == order
