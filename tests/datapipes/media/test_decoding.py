import gzip
import io
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import headrace as hr
from headrace.datapipes import Decoder
from support.archives import image_bytes, opened, write_tar

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def decoded(extension, data):
    return Decoder([(f"file.{extension}", data)])[0][1]


def saved(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, **options)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_alike_however_it_was_saved(encoding, newline):
    def written(text):
        return text.replace("\n", newline).encode(encoding)

    text = "a caf\u00e9 for\na \U0001f408\n"
    assert decoded("txt", written(text)) == text
    assert decoded("cls", written(" 7\n")) == 7
    assert decoded("json", written('{\n"a": "\u00e9\\r\\n"}\n')) == {"a": "\u00e9\r\n"}


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff")))
def test_any_text_survives(text):
    assert decoded("txt", text.encode()) == decoded("txt", text.encode("utf-16")) == text


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
NEAR_LIMITS = st.sampled_from([2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64, "NaN", 'n"\\'])
DOCUMENTS = st.recursive(
    LEAVES | NEAR_LIMITS,
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=9,
)


@given(DOCUMENTS, st.booleans())
def test_json_reads_as_python_reads_it(document, ensure_ascii):
    text = json.dumps(document, ensure_ascii=ensure_ascii)
    assert repr(decoded("json", text.encode())) == repr(json.loads(text))


def test_json_keeps_the_last_of_two_fields_and_takes_nan():
    document = decoded("json", b'{"a": 1, "b": NaN, "a": 2}')
    assert list(document) == ["a", "b"] and document["a"] == 2 and math.isnan(document["b"])


DTYPES = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.unsigned_integer_dtypes()
DTYPES |= arrays.floating_dtypes() | arrays.complex_number_dtypes()


@given(
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)),
    st.sampled_from("CF"),
    st.sampled_from([(1, 0), (2, 0), (3, 0)]),
)
def test_npy_reads_as_numpy_wrote_it(array, order, version):
    result = decoded("npy", saved(array.copy(order), version=version)).numpy()
    assert (result.dtype, result.shape) == (array.dtype.newbyteorder("="), array.shape)
    assert np.array_equal(result, array, equal_nan=True)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_is_a_dict_of_tensors(save):
    file = io.BytesIO()
    save(file, a=np.arange(3), b=np.ones(1))
    result = decoded("npz", file.getvalue())
    assert {name: tensor.tolist() for name, tensor in result.items()} == {"a": [0, 1, 2], "b": [1]}


def test_an_npy_cut_anywhere_is_refused():
    whole = saved(np.arange(3))
    for size in range(len(whole)):
        with pytest.raises(hr.DataError, match="file.npy"):
            decoded("npy", whole[:size])


@pytest.mark.parametrize(
    ("extension", "data", "cause"),
    [
        ("txt", b"one\ncaf\xe9", r"not UTF-8.*line 2 is 'caf\\xe9'"),
        ("txt", "a".encode("utf-16") + b"\0", "UTF-16 text that is damaged"),
        ("cls", b"cat", "one integer.*'cat'"),
        ("cls", b"1.5", "one integer"),
        ("cls", b"1 2", "one integer"),
        ("cls", b"", "one integer"),
        ("cls", b"9" * 20, "64 bits"),
        ("json", b'{"a": 1', "not valid JSON"),
        ("json", b'["NaN', "not valid JSON"),
        ("json", b"", "not valid JSON"),
        ("json", b"[" * 999 + b"]" * 999, "nested more than"),
        ("npy", saved(np.array([{}])), r"dtype '\|O'"),
        ("npy", saved(np.zeros(1, [("a", "f4")])), "dtype"),
        (
            "npy",
            saved(np.zeros(1)).replace(b"(1,), }" + b" " * 17, b"(%d,), }" % 2**59),
            "cut short",
        ),
        ("txt.gz", gzip.compress(b"text")[:-3], "cut short"),
        ("png", image_bytes(0)[:99], "PNG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_field_names_its_archive_member_and_cause(tmp_path, extension, data, cause):
    path = write_tar(tmp_path / "a.tar", {f"key.{extension}": data})
    samples = opened(path).read_from_tar().group_by_key()
    for pipe in (samples, samples.map(dict)):
        with pytest.raises(hr.DataError, match=cause) as caught:
            list(pipe.decode())
        assert str(path) in str(caught.value) and f"key.{extension}" in str(caught.value)


@pytest.mark.parametrize("extension", ["pkl", "pickle", "pyd", "pth", "unknown"])
def test_pickles_and_unknown_fields_stay_bytes(extension):
    assert decoded(extension, pickle.dumps(1)) == pickle.dumps(1)


def test_decoding_twice_or_after_batching_changes_nothing():
    samples = [{"__key__": "a", "cls": b"1", "png": image_bytes(0), "score": 0.5}]
    [[sample]] = Decoder([samples]).decode()
    assert (sample["cls"], sample["png"].shape, sample["score"]) == (1, (3, 16, 24), 0.5)
