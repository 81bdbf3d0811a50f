import datetime
import decimal
import os
import subprocess
import sys
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import headrace as hr
from support.archives import image_bytes
from support.records import limited, plain, rows, same_array

PLUGIN = Path(__file__).parents[3] / "build" / "plugins" / "libheadrace_arrow.so"


@pytest.fixture(params=["pyarrow", "plugin"], autouse=True)
def provider(request, monkeypatch):
    monkeypatch.setenv("HEADRACE_ARROW_PLUGIN", str(PLUGIN) if request.param == "plugin" else "")
    return request.param


def write(folder, table, form, group=3, **options):
    path = folder / ("a.parquet" if form == "parquet" else "a.arrow")
    if form == "parquet":
        pq.write_table(table, path, row_group_size=group, **options)
        return path
    new = pa.ipc.new_file if form == "file" else pa.ipc.new_stream
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=group)
    return path


def numbered(count):
    return pa.table({"id": range(count), "text": [f"row {i}" for i in range(count)]})


FORMS = pytest.mark.parametrize("form", ["parquet", "stream", "file"])
SCALARS = [
    (pa.null(), st.none()),
    (pa.bool_(), st.booleans()),
    *((pa.from_numpy_dtype(t), st.integers(np.iinfo(t).min, np.iinfo(t).max)) for t in "bBhHiIlL"),
    (pa.float32(), st.floats(width=32, allow_nan=False)),
    (pa.float64(), st.floats(allow_nan=False)),
    (pa.string(), st.text(max_size=5)),
    (pa.large_string(), st.text(max_size=5)),
    (pa.binary(), st.binary(max_size=5)),
    (pa.large_binary(), st.binary(max_size=5)),
    (pa.binary(2), st.binary(min_size=2, max_size=2)),
    (pa.dictionary(pa.int8(), pa.string()), st.sampled_from("abc")),
]


def containers(part):
    kind, item = part[0], part[1] | st.none()
    items = st.lists(part[1], max_size=3) | st.lists(item, max_size=3)
    pairs = st.lists(st.tuples(st.text(max_size=2), item), max_size=2)
    return st.sampled_from(
        [
            (pa.list_(kind), items),
            (pa.large_list(kind), items),
            (pa.list_(kind, 2), st.lists(item, min_size=2, max_size=2)),
            (
                pa.struct({"a": kind, "b": pa.int8()}),
                st.fixed_dictionaries({"a": item, "b": st.just(1)}),
            ),
            (pa.map_(pa.string(), kind), pairs),
        ]
    )


TYPES = st.recursive(
    st.sampled_from(SCALARS), lambda inner: inner.flatmap(containers), max_leaves=3
)


@FORMS
@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_any_column_reads_as_pyarrow_reads_it(tmp_path_factory, form, data):
    kind, values = data.draw(TYPES)
    # Parquet cannot restore a fixed-size list that is null, or in something that is.
    form = "file" if form == "parquet" and "fixed_size_list" in str(kind) else form
    table = pa.table({"x": pa.array(data.draw(st.lists(values | st.none(), max_size=9)), kind)})
    assert rows(write(tmp_path_factory.mktemp("table"), table, form)) == table.to_pylist()


@FORMS
def test_lists_of_numbers_are_tensors(tmp_path, form):
    cube = np.arange(24, dtype="float32").reshape(4, 2, 3)
    table = pa.table(
        {
            "ids": pa.array([[1, 2], [], [3], [4, 5, 6]], pa.list_(pa.int32())),
            "boxes": pa.array(cube.tolist(), pa.list_(pa.list_(pa.float32(), 3))),
            "fixed": pa.array(cube.tolist(), pa.list_(pa.list_(pa.float32(), 3), 2)),
            "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(cube),
            "turned": pa.FixedShapeTensorArray.from_numpy_ndarray(cube.transpose(0, 2, 1)),
            "ragged": [[[1], [2]]] * 4,
        }
    )
    sample = hr.datasets.open(write(tmp_path, table, form))[3]
    assert same_array(sample["ids"], np.array([4, 5, 6], "int32"))
    assert all(same_array(sample[name], cube[3]) for name in ("boxes", "fixed", "tensor"))
    assert same_array(sample["turned"], cube[3].T)
    assert isinstance(sample["ragged"], list) and plain(sample["ragged"]) == [[1], [2]]


NUMBERS = [part for part in SCALARS if pa.types.is_primitive(part[0]) and part[0] != pa.null()]


@st.composite
def number_columns(draw, count):
    """Most can be stacked. Some have a null, or lists of two lengths."""
    kind, item = draw(st.sampled_from(NUMBERS))
    length, flaw = draw(st.integers(0, 3)), draw(st.integers(0, 9))
    item = item | st.none() if flaw == 0 else item
    lists = st.lists(item, min_size=length, max_size=length + (flaw == 1))
    kinds = [(kind, item), (pa.list_(kind), lists), (pa.large_list(kind), lists)]
    kinds += [(pa.list_(kind, length), lists)] if length > 0 and flaw != 1 else []
    kind, values = draw(st.sampled_from(kinds))
    return pa.array(draw(st.lists(values, min_size=count, max_size=count)), kind)


def outcome(dataset, batches, **options):
    try:
        return [
            [
                (name, getattr(x, "dtype", None), getattr(x, "shape", None), plain(x))
                for name, x in batch.items()
            ]
            for batch in hr.DataLoader(dataset, batch_sampler=batches, **options)
        ]
    except hr.CollateError:
        return "refused"


@FORMS
@settings(max_examples=100, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_batch_is_the_collation_of_its_rows(tmp_path_factory, form, data):
    first = pa.table({name: data.draw(number_columns(5)) for name in "xy"})
    other = pa.table({"x": data.draw(number_columns(5)), "y": first["y"]})
    second = data.draw(st.sampled_from([first, first, first.select(["y", "x"]), other]))
    paths = [write(tmp_path_factory.mktemp("table"), table, form) for table in (first, second)]
    dataset = hr.datasets.open(paths)
    batches = [data.draw(st.lists(st.integers(-1, 9), min_size=1, max_size=6))]
    # The loader would recognise default_collate itself, and take the same short cut.
    expected = outcome(dataset, batches, collate_fn=lambda samples: hr.default_collate([*samples]))
    assert outcome(dataset, batches) == expected


@FORMS
def test_shuffled_batches_of_numbers_are_the_tables_rows(tmp_path, form):
    tokens = np.arange(200, dtype="int16").reshape(50, 4)
    table = pa.table({"tokens": list(tokens), "id": pa.array(range(50), pa.uint8())})
    dataset = hr.datasets.open(write(tmp_path, table, form))
    batches = list(hr.DataLoader(dataset, batch_size=16, shuffle=True, seed=0, num_workers=2))
    assert sorted(i for batch in batches for i in batch["id"].tolist()) == [*range(50)]
    for batch in batches:
        assert batch["id"].dtype == hr.int64
        assert same_array(batch["tokens"], tokens[batch["id"].tolist()])


def test_a_damaged_row_group_costs_a_batch_only_its_own_rows(tmp_path):
    path = write(tmp_path, pa.table({"id": range(9)}), "parquet", write_page_checksum=True)
    chunk = pq.ParquetFile(path).metadata.row_group(1).column(0)
    content = bytearray(path.read_bytes())
    content[chunk.dictionary_page_offset + chunk.total_compressed_size - 1] ^= 1
    path.write_bytes(content)
    with pytest.raises(hr.DataError, match="row group 1") as caught:
        list(hr.DataLoader(hr.datasets.open(path), batch_size=9))
    assert "row 3" in str(caught.value)
    with pytest.warns(UserWarning, match="left out sample [345]"):
        [batch] = hr.DataLoader(hr.datasets.open(path), batch_size=9, on_error="skip")
    assert batch["id"].tolist() == [0, 1, 2, 6, 7, 8]


def test_rarer_types(tmp_path):
    long = "more than twelve bytes"
    columns = {
        "day": (pa.array([datetime.date(1970, 1, 3)]), 2),
        "time": (pa.array([datetime.datetime(1970, 1, 1, 0, 0, 1)], pa.timestamp("ms")), 1000),
        "price": (pa.array([decimal.Decimal("-0.050")], pa.decimal128(9, 3)), "-0.050"),
        "huge": (pa.array([decimal.Decimal(10**50)], pa.decimal256(60, 0)), str(10**50)),
        "half": (pa.array(np.array([-6e-8], "float16")), float(np.float16(-6e-8))),
        "views": (pa.array([["short", long]], pa.list_view(pa.string_view())), ["short", long]),
    }
    table = pa.table({name: column for name, (column, _) in columns.items()})
    assert rows(write(tmp_path, table, "stream")) == [{n: v for n, (_, v) in columns.items()}]


@FORMS
def test_columns_are_pushed_down(tmp_path, form):
    table = numbered(5).append_column("a.b", [[1] * 5]).append_column("a", [[{"b": 2}] * 5])
    path = write(tmp_path, table, form, compression="zstd")
    assert rows(path, columns=["a.b", "id"])[4] == {"a.b": 1, "id": 4}
    with pytest.raises(ValueError, match="no column 'ID'.*'id', 'text'"):
        hr.datasets.open(path, columns=["ID"])


def test_a_column_that_is_left_out_is_not_decoded(tmp_path):
    path = write(tmp_path, numbered(5), "parquet", compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"row 1", b"row !"))
    assert rows(path, columns=["id"]) == [{"id": i} for i in range(5)]
    with pytest.raises(hr.DataError, match="row group 0 of .*a.parquet.*CRC"):
        rows(path)


def test_a_type_that_is_not_read_is_named_at_once(tmp_path):
    runs = pa.RunEndEncodedArray.from_arrays([5], ["a"])
    path = write(tmp_path, numbered(5).append_column("runs", runs), "stream")
    with pytest.raises(hr.DataError, match="'runs' has the Arrow type.*columns="):
        hr.datasets.open(path)
    assert len(rows(path, columns=["id"])) == 5


@pytest.mark.parametrize("deltas", [False, True])
def test_each_batch_has_the_dictionary_of_its_time(tmp_path, deltas):
    words = [["a"], ["a", "b"], ["a", "b", "c"], ["z"], ["z", "y"]]
    column = pa.chunked_array(pa.DictionaryArray.from_arrays([len(w) - 1], w) for w in words)
    fixed = pa.array(["k"] * 5).dictionary_encode()
    path = write(
        tmp_path, pa.table({"x": column, "k": fixed}), "stream", emit_dictionary_deltas=deltas
    )
    dataset = hr.datasets.open(path)
    assert [dataset[i] for i in (4, 2, 0, 3, 1)] == [{"x": x, "k": "k"} for x in "ycazb"]


@FORMS
def test_a_file_that_is_cut_anywhere_is_refused(tmp_path, form):
    path = write(tmp_path, numbered(4), form)
    whole = path.read_bytes()
    for size in range(0, len(whole), 4):
        path.write_bytes(whole[:size])
        with pytest.raises(hr.DataError, match=path.name):
            rows(path, format=path.suffix[1:])


def test_a_stream_without_its_end_marker_needs_the_option(tmp_path):
    path = write(tmp_path, numbered(4), "stream")
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(hr.DataError, match="allow_missing_end"):
        hr.datasets.open(path)
    assert rows(path, allow_missing_end=True) == numbered(4).to_pylist()


@FORMS
def test_damage_gives_rows_or_a_data_error(tmp_path, form):
    table = numbered(6).append_column("ids", [[[1, 2]] * 6])
    table = table.append_column("word", pa.array(list("abcabc")).dictionary_encode())
    path = write(tmp_path, table, form)
    whole = path.read_bytes()
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(250):
        data = bytearray(whole)
        data[random.integers(len(data))] = random.choice([0, 1, 127, 255])
        path.write_bytes(data)
        try:
            rows(path, format=path.suffix[1:])
        except hr.DataError:
            refused += 1
    assert refused > 25


@FORMS
def test_a_group_past_the_limit_is_refused_before_it_is_unpacked(tmp_path, form):
    path = write(tmp_path, pa.table({"x": [bytes(10**6)]}), form, compression="zstd")
    with limited(member_bytes=10**5), pytest.raises(hr.DataError, match="member_bytes"):
        rows(path)


def test_a_run_in_a_list_counts_at_its_full_size(tmp_path):
    table = pa.table({"id": [7], "x": [np.zeros(10**5, np.int64)]})
    path = write(tmp_path, table, "parquet")
    with limited(member_bytes=10**5):
        with pytest.raises(hr.DataError, match="takes 800,000 bytes.*member_bytes"):
            hr.datasets.open(path, columns=["x"])[0]
        assert hr.datasets.open(path, columns=["id"])[0] == {"id": 7}


def test_strings_that_stay_a_dictionary_read_as_pyarrow_reads_them(tmp_path):
    words = ["x" * 1000, None, "y" * 1000, ""] * 250
    kinds = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary()]
    columns = {str(kind): pa.array(words, kind) for kind in kinds}
    columns["list"] = [[word, "z"] for word in words]
    columns["struct"] = [{"a": word} for word in words]
    columns["map"] = pa.array([[(w or "k", w)] for w in words], pa.map_(pa.string(), pa.string()))
    table = pa.table(columns)
    path = write(tmp_path, table, "parquet", group=1000)
    with limited(member_bytes=2 * 10**5):
        assert plain(rows(path)) == table.to_pylist()


def test_strings_with_shared_prefixes_are_read_in_pieces(tmp_path):
    table = pa.table({"x": [os.urandom(2000) for _ in range(1000)]})
    encoding = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    assert rows(write(tmp_path, table, "parquet", group=1000, **encoding)) == table.to_pylist()


BOMBS = """
import sys
import headrace as hr, pyarrow.parquet

def peak():
    return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])

before = peak()
for path in sys.argv[1:]:
    try:
        print(len(hr.datasets.open(path)[-1]["x"]))
    except hr.DataError as error:
        print("refused" if "expansion" in str(error) else error)
print(peak() - before)
"""


def test_repeated_strings_never_take_their_full_size(tmp_path):
    repeats = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), ["x" * 500_000])
    prefixed = pa.chunked_array([pa.array(["x" * 500_000] * 20)] * 40)
    encoding = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    paths = [tmp_path / f"{name}.parquet" for name in ("rows", "list", "prefixes")]
    for path, column, options in zip(
        paths,
        [repeats, pa.ListArray.from_arrays([0, len(repeats)], repeats), prefixed],
        [{}, {}, encoding],
        strict=True,
    ):
        pq.write_table(pa.table({"x": column}), path, store_schema=False, **options)
    output = subprocess.check_output([sys.executable, "-c", BOMBS, *paths], text=True).splitlines()
    assert output[:3] == ["500000", "refused", "refused"]
    assert int(output[3]) < 200_000


def test_a_parquet_file_that_is_replaced_while_in_use_is_refused(tmp_path):
    path = write(tmp_path, pa.table({"id": range(6)}), "parquet")
    os.utime(path, (1, 1))
    dataset = hr.datasets.open(path)
    assert dataset[0] == {"id": 0}
    write(tmp_path, pa.table({"id": range(10, 16)}), "parquet")
    with pytest.raises(hr.DataError, match="a.parquet' has changed since it was opened"):
        dataset[5]


def test_a_mapped_file_that_shrinks_fails_a_batch_of_numbers(tmp_path):
    path = write(tmp_path, pa.table({"id": range(9000)}), "stream", group=9000)
    dataset = hr.datasets.open(path)
    assert dataset[0] == {"id": 0}
    path.write_bytes(b"")
    with pytest.raises(hr.DataError, match="shrank"):
        list(hr.DataLoader(dataset, batch_size=9000))


def test_a_mapped_file_that_shrinks_is_an_error(tmp_path):
    path = write(tmp_path, numbered(9000), "stream", group=9000)
    dataset = hr.datasets.open(path)
    assert dataset[0]["id"] == 0
    path.write_bytes(b"")
    with pytest.raises(hr.DataError, match="shrank"):
        dataset[8999]


@pytest.fixture(scope="module")
def hub():
    features = datasets.Features(
        {
            "image": datasets.Image(),
            "views": datasets.List(datasets.Image()),
            "label": datasets.ClassLabel(names=["cat", "dog"]),
            "grid": datasets.Array3D((2, 1, 3), "int16"),
            "objects": {"crop": datasets.Image(), "kind": datasets.ClassLabel(names=["x"])},
        }
    )
    images = [{"bytes": image_bytes(i), "path": f"{i}.png"} for i in range(5)]
    columns = {
        "image": images,
        "views": [[image] for image in images],
        "label": [i % 2 for i in range(5)],
        "grid": np.arange(30, dtype="int16").reshape(5, 2, 1, 3),
        "objects": [{"crop": image, "kind": 0} for image in images],
    }
    return datasets.Dataset.from_dict(columns, features)


@pytest.mark.parametrize("how", ["save_to_disk", "to_parquet", "cache"])
def test_what_hugging_face_stores(tmp_path, hub, how):
    if how == "save_to_disk":
        datasets.DatasetDict(train=hub, test=hub.select([0])).save_to_disk(tmp_path / "data")
    elif how == "to_parquet":
        hub.to_parquet(tmp_path / "data" / "train-00000-of-00001.parquet", batch_size=2)
    else:
        hub.to_parquet(tmp_path / "a.parquet")
        datasets.Dataset.from_parquet(str(tmp_path / "a.parquet"), cache_dir=tmp_path / "data")
    folder = next(tmp_path.rglob("*-train.arrow")).parent if how == "cache" else tmp_path / "data"
    dataset = hr.datasets.open(folder, split="train")
    assert len(dataset) == 5 and dataset.classes == ["cat", "dog"]
    sample, image = dataset[3], image_bytes(3)
    assert same_array(sample.pop("grid"), np.array(hub[3]["grid"], "int16"))
    objects = {"crop": image, "kind": 0}
    assert sample == {"image": image, "views": [image], "label": 1, "objects": objects}
    pixels = np.asarray(hub[3]["image"].convert("RGB")).transpose(2, 0, 1)
    assert same_array(dataset.decode()[3]["image"], pixels)


def test_audio_that_is_held_or_only_named_is_bytes(tmp_path):
    (tmp_path / "b.wav").write_bytes(b"beside")
    clips = [{"bytes": b"held", "path": "a.wav"}, None]
    clips += [{"bytes": None, "path": path} for path in ("b.wav", str(tmp_path / "b.wav"))]
    schema = datasets.Features(audio=datasets.Audio()).arrow_schema
    path = write(tmp_path, pa.table({"audio": clips}, schema), "parquet")
    assert [row["audio"] for row in rows(path)] == [b"held", None, b"beside", b"beside"]


def test_without_its_provider_the_error_says_what_to_install(tmp_path, provider, monkeypatch):
    path = write(tmp_path, numbered(1), "parquet")
    if provider == "plugin":
        monkeypatch.setenv("HEADRACE_ARROW_PLUGIN", str(tmp_path / "absent.so"))
    code = (
        "import sys, headrace; sys.modules['pyarrow'] = None; headrace.datasets.open(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert ("libparquet" if provider == "plugin" else "headrace[arrow]") in done.stderr
