import gzip
import os
import struct

import numpy as np
import pytest
import torchvision
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import headrace as hr
from support.records import plain, rows, same_array

DTYPES = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.unsigned_integer_dtypes()
DTYPES |= arrays.floating_dtypes() | arrays.complex_number_dtypes()
RANDOM = np.random.default_rng(0)


def saved(path, array):
    np.save(path, array)
    return path


def batch_of(dataset, indices):
    return next(iter(hr.DataLoader(dataset, batch_sampler=[indices])))


@settings(max_examples=80)
@given(arrays.arrays(DTYPES, arrays.array_shapes(max_dims=4, min_side=0)), st.sampled_from("CF"))
def test_rows_and_batches_are_numpys(tmp_path_factory, array, order):
    dataset = hr.datasets.open(saved(tmp_path_factory.mktemp("npy") / "a.npy", array.copy(order)))
    assert len(dataset) == len(array)
    assert all(same_array(dataset[i]["data"], array[i, ...]) for i in range(len(array)))
    if indices := [*reversed(range(len(array)))] * 2:
        assert same_array(batch_of(dataset, indices)["data"], array[indices])


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize(("shape", "order"), [((4,), "C"), ((4, 3), "C"), ((4, 3), "F")])
def test_a_structured_array_has_fields(tmp_path, shape, order, align):
    fields = [("flag", "u1"), ("box", ">f4", (2, 2)), ("é", [("x", "i2"), ("y", "i8")])]
    array = np.zeros(shape, np.dtype(fields, align=align), order)
    parts = {
        "flag": array["flag"],
        "box": array["box"],
        "é.x": array["é"]["x"],
        "é.y": array["é"]["y"],
    }
    for part in parts.values():
        part[...] = RANDOM.integers(0, 99, part.shape)
    dataset = hr.datasets.open(saved(tmp_path / "a.npy", array))
    batch = batch_of(dataset, [3, 1])
    assert list(dataset[2]) == list(parts)
    for name, part in parts.items():
        assert same_array(dataset[2][name], part[2, ...]) and same_array(batch[name], part[[3, 1]])


def test_text_bytes_and_times_are_read(tmp_path):
    text = np.array(["", "né", "猫😀x"])
    days = np.array(["1970-01-01", "1970-01-03", "1969-12-31"], "M8[D]")
    pairs = np.array([[b"a", b"b\0c"]] * 3)
    np.savez(tmp_path / "a.npz", text=text, big=text.astype(">U5"), pairs=pairs, days=days)
    assert rows(tmp_path) == [
        {"text": name, "big": name, "pairs": [b"a", b"b\0c"], "days": day}
        for name, day in zip(text.tolist(), [0, 2, -1])
    ]
    assert batch_of(hr.datasets.open(tmp_path), [2, 1])["text"] == ["猫😀x", "né"]


def test_files_are_joined_if_their_rows_are_alike(tmp_path):
    array = RANDOM.random((7, 3))
    saved(tmp_path / "0.npy", array[:3])
    saved(tmp_path / "1.npy", array[:0])
    saved(tmp_path / "2.npy", np.asfortranarray(array[3:]).astype(">f8"))
    assert same_array(
        batch_of(hr.datasets.open(tmp_path), [6, 0, 3, 2])["data"], array[[6, 0, 3, 2]]
    )
    saved(tmp_path / "3.npy", array[:, :2])
    with pytest.raises(hr.DataError, match=r"3.npy.*\[2\].*differ.*0.npy.*\[3\]"):
        hr.datasets.open(tmp_path)


def test_writing_into_a_sample_changes_nothing_else(tmp_path):
    dataset = hr.datasets.open(saved(tmp_path / "a.npy", np.ones((2, 3))))
    dataset[0]["data"].numpy()[:] = 7
    batch_of(dataset, [0, 1])["data"].numpy()[:] = 7
    assert plain(dataset[0]) == {"data": [1, 1, 1]} and np.load(tmp_path / "a.npy").max() == 1


def test_a_file_that_is_cut_before_or_after_opening_is_an_error(tmp_path):
    path = saved(tmp_path / "a.npy", np.ones((100, 5000)))
    dataset = hr.datasets.open(path)
    os.truncate(path, 5000)
    for read in (lambda: dataset[99], lambda: batch_of(dataset, [98, 99])):
        with pytest.raises(hr.DataError, match="a.npy.*shrank"):
            read()
    with pytest.raises(hr.DataError, match="a.npy.*cut short"):
        hr.datasets.open(path)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}, {}]), "pickle"),
        (np.zeros(2, [("a", "i4"), ("b", "O")]), "pickle"),
        (np.array(3), "no array with rows"),
        (np.zeros(2, "V3"), r"'\|V3'.*not read"),
    ],
)
def test_an_array_that_is_no_dataset_is_refused(tmp_path, array, cause):
    with pytest.raises(hr.DataError, match=cause):
        hr.datasets.open(saved(tmp_path / "a.npy", array))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_the_arrays_of_an_npz_are_fields(tmp_path, save):
    x, y = RANDOM.random((5, 2, 3), "float32"), np.arange(5, dtype="uint8")
    save(tmp_path / "a.npz", x=x, y=y, version=np.array(2))
    dataset = hr.datasets.open(tmp_path / "a.npz")
    batch = batch_of(dataset, [4, 2])
    assert list(dataset[1]) == ["x", "y"] and same_array(dataset[1]["x"], x[1])
    assert same_array(batch["x"], x[[4, 2]]) and same_array(batch["y"], y[[4, 2]])


def test_a_stored_member_is_read_in_place(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x=np.frombuffer(b"before", "uint8"))
    dataset = hr.datasets.open(path)
    with path.open("r+b", buffering=0) as file:
        file.seek(path.read_bytes().index(b"before"))
        file.write(b"B")
    assert plain(dataset[0]) == {"x": ord("B")}


def test_columns_leave_out_what_does_not_fit(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.arange(3), names=np.arange(2), extra=np.array([{}]))
    assert rows(tmp_path, columns=["x"]) == [{"x": i} for i in range(3)]
    with pytest.raises(hr.DataError, match="'x' has 3 rows, and 'names' has 2.*columns="):
        hr.datasets.open(tmp_path, columns=["x", "names"])
    with pytest.raises(ValueError, match="no column 'y'.*'x', 'names', 'extra'"):
        hr.datasets.open(tmp_path, columns=["y"])


def test_the_splits_in_an_npz_are_never_merged(tmp_path):
    path = tmp_path / "mnist.npz"
    np.savez(path, x_train=[1, 2], y_train=[3, 4], x_test=[5, 6], y_test=[7, 8], val_x=[9])
    assert rows(path, split="test") == [{"x": 5, "y": 7}, {"x": 6, "y": 8}]
    assert rows(path, split="val") == [{"x": 9}]
    with pytest.raises(ValueError, match="'test', 'train', 'val'.*split="):
        hr.datasets.open(path)


@settings(max_examples=40)
@given(st.sampled_from(["uint16", "int32"]), st.integers(1, 30), st.integers(0, 40), st.booleans())
def test_tokens_are_sliding_windows(tmp_path_factory, dtype, length, stride, as_npy):
    tokens = np.arange(100, 130, dtype=dtype)
    path = tmp_path_factory.mktemp("tokens") / ("a.npy" if as_npy else "a.bin")
    options = {"sequence_length": length, **({"stride": stride} if stride else {})}
    if as_npy:
        dataset = hr.datasets.open(saved(path, tokens), **options)
    else:
        tokens.tofile(path)
        dataset = hr.datasets.open(path, dtype=dtype, **options)
    windows = np.lib.stride_tricks.sliding_window_view(tokens, length)[:: stride or length]
    assert [plain(sample["tokens"]) for sample in dataset] == windows.tolist()
    assert same_array(batch_of(dataset, list(range(len(windows))))["tokens"], windows)


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08\x00", b"\0\0\x08\x01"])
def test_tokens_that_spell_another_format_are_tokens(tmp_path, start):
    (tmp_path / "a.bin").write_bytes(start)
    assert rows(tmp_path, dtype="uint8", sequence_length=4) == [{"tokens": list(start)}]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({}, ValueError, "dtype="),
        ({"dtype": "u2", "sequence_length": 1}, ValueError, "'u2' is not one"),
        ({"dtype": "uint16"}, ValueError, "sequence_length="),
        ({"dtype": "int32", "sequence_length": 1}, hr.DataError, "10 bytes.*int32"),
        ({"dtype": "uint16", "sequence_length": 6}, hr.DataError, "fewer tokens"),
    ],
)
def test_tokens_say_what_is_missing(tmp_path, options, error, cause):
    np.arange(5, dtype="uint16").tofile(tmp_path / "a.bin")
    with pytest.raises(error, match=cause):
        hr.datasets.open(tmp_path / "a.bin", **options)


def idx(array):
    code = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}[array.dtype.str[1:]]
    header = struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


@pytest.fixture
def mnist(tmp_path):
    """As torchvision leaves it, with each download beside its content."""
    raw = tmp_path / "MNIST" / "raw"
    raw.mkdir(parents=True)
    for split, count in (("train", 12), ("t10k", 5)):
        for name, shape in (("images-idx3", (count, 28, 28)), ("labels-idx1", count)):
            data = idx(RANDOM.integers(0, 256, shape, "uint8"))
            (raw / f"{split}-{name}-ubyte").write_bytes(data)
            (raw / f"{split}-{name}-ubyte.gz").write_bytes(gzip.compress(data))
    return raw


@pytest.mark.parametrize("split", ["train", "test"])
def test_mnist_reads_as_torchvision_reads_it(tmp_path, mnist, split):
    theirs = torchvision.datasets.MNIST(tmp_path, train=split == "train")
    images, labels = theirs.data.numpy()[:, None], theirs.targets.numpy()
    samples = [{"image": x.tolist(), "label": y} for x, y in zip(images, labels.tolist())]
    assert rows(mnist, split=split) == samples
    batch = batch_of(hr.datasets.open(mnist, split=split), [4, 0])
    assert same_array(batch["image"], images[[4, 0]]) and same_array(batch["label"], labels[[4, 0]])
    for file in mnist.glob("*ubyte"):
        file.unlink()
    prefix = "train" if split == "train" else "t10k"
    assert rows(mnist / f"{prefix}-images-idx3-ubyte.gz") == samples
    assert rows(mnist, split=split) == samples


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "f4", "f8"])
def test_other_idx_types_read_as_torchvision_reads_them(tmp_path, dtype):
    path = tmp_path / "a.idx"
    path.write_bytes(idx(RANDOM.uniform(-99, 99, (3, 2)).astype(dtype)))
    theirs = torchvision.datasets.mnist.read_sn3_pascalvincent_tensor(str(path)).numpy()
    assert same_array(batch_of(hr.datasets.open(path), [0, 1, 2])["data"], theirs)


def test_idx_files_that_do_not_fit_are_refused(mnist):
    images = mnist / "train-images-idx3-ubyte"
    (mnist / "train-labels-idx1-ubyte").write_bytes(idx(np.zeros(11, "uint8")))
    with pytest.raises(hr.DataError, match="12 images, but .* 11 labels"):
        hr.datasets.open(images)
    images.write_bytes(images.read_bytes()[:-1])
    with pytest.raises(hr.DataError, match="idx3-ubyte' is cut short"):
        hr.datasets.open(images)
