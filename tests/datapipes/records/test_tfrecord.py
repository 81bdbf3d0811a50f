import gzip
import struct
import zlib

import numpy as np
import pytest
import tfrecord
from hypothesis import given, settings
from hypothesis import strategies as st
from tfrecord import example_pb2 as pb

import headrace as hr
from support.archives import image_bytes
from support.records import limited, plain, rows


def framed(data):
    length = struct.pack("<Q", len(data))
    crc = tfrecord.TFRecordWriter.masked_crc
    return length + crc(length) + data + crc(data)


def write(path, count, start=0):
    writer = tfrecord.TFRecordWriter(str(path))
    for i in range(start, start + count):
        ids = list(range(i % 3 + 1))
        writer.write({"label": (i, "int"), "name": (b"n%d" % i, "byte"), "ids": (ids, "int")})
    writer.close()
    return path


def expected(count):
    return [{"ids": list(range(i % 3 + 1)), "label": i, "name": b"n%d" % i} for i in range(count)]


def test_files_are_one_dataset_with_random_access(tmp_path):
    write(tmp_path / "part-00000-of-00002", 5)
    write(tmp_path / "part-00001-of-00002", 4, start=5)
    dataset = hr.datasets.open(tmp_path)
    assert len(dataset) == 9
    assert [plain(dataset[i]) for i in reversed(range(9))] == expected(9)[::-1]
    assert rows(tmp_path, columns=["name", "label"])[3] == {"name": b"n3", "label": 3}


def test_a_feature_that_varies_in_length_is_a_tensor_even_with_one_value(tmp_path):
    first = hr.datasets.open(write(tmp_path / "a.tfrecord", 3))[0]
    assert first["ids"].shape == (1,) and first["label"] == 0


FEATURES = st.one_of(
    st.lists(st.binary(max_size=200), max_size=4).map(lambda v: ("bytes_list", v)),
    st.lists(st.floats(width=32, allow_nan=False), max_size=40).map(lambda v: ("float_list", v)),
    st.lists(st.integers(-(2**63), 2**63 - 1), max_size=40).map(lambda v: ("int64_list", v)),
)


@settings(max_examples=60)
@given(st.dictionaries(st.text(max_size=8), FEATURES, max_size=5))
def test_an_example_reads_as_protobuf_wrote_it(tmp_path_factory, features):
    feature = {name: pb.Feature(**{kind: {"value": v}}) for name, (kind, v) in features.items()}
    path = tmp_path_factory.mktemp("example") / "a.tfrecord"
    path.write_bytes(framed(pb.Example(features={"feature": feature}).SerializeToString()))
    assert rows(path) == [{name: v[0] if len(v) == 1 else v for name, (_, v) in features.items()}]


def test_numbers_that_are_not_packed_read_as_protobuf_reads_them(tmp_path):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    integers = b"\x08\x01" + field(1, b"\x02\x03") + b"\x08" + b"\xff" * 9 + b"\x01"
    floats = b"".join(b"\x0d" + struct.pack("<f", x) for x in (0.5, -2))
    entries = field(1, field(1, b"i") + field(2, field(3, integers)))
    entries += field(1, field(2, field(2, floats)) + field(1, b"f"))
    data = field(1, entries)
    (tmp_path / "a.tfrecord").write_bytes(framed(data))
    theirs = pb.Example.FromString(data).features.feature
    assert list(theirs["i"].int64_list.value) == [1, 2, 3, -1]
    assert rows(tmp_path) == [{"f": list(theirs["f"].float_list.value), "i": [1, 2, 3, -1]}]


def test_a_key_is_text(tmp_path):
    features = {"__key__": ("é".encode(), "byte"), "txt": (b"a", "byte")}
    data = tfrecord.TFRecordWriter.serialize_tf_example(features)
    (tmp_path / "a.tfrecord").write_bytes(framed(data))
    assert rows(tmp_path) == [{"__key__": "é", "txt": b"a"}]


def test_a_sequence_example_has_a_list_for_each_feature_list(tmp_path):
    writer = tfrecord.TFRecordWriter(str(tmp_path / "a.tfrecord"))
    writer.write({"id": (7, "int")}, {"xy": ([[1, 2], [3]], "int"), "t": ([0.5, 1.5], "float")})
    writer.close()
    assert rows(tmp_path) == [{"id": 7, "t": [0.5, 1.5], "xy": [[1, 2], [3]]}]


def test_a_file_from_tensorflow_reads_as_the_tfrecord_package_reads_it(shared_data):
    path = shared_data / "shards" / "example.tfrecord"
    theirs = [plain(sample) for sample in tfrecord.tfrecord_loader(str(path), None)]
    assert len(theirs) == 4 and rows(path) == theirs


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_a_compressed_file_is_a_stream(tmp_path, compress):
    path = write(tmp_path / "a.tfrecord", 3000)
    packed = compress(path.read_bytes())
    path.write_bytes(packed)
    assert rows(path) == expected(3000)
    path.write_bytes(packed[:-2])
    with pytest.raises(hr.DataError, match="a.tfrecord.*cut short"):
        rows(path)


def test_a_length_that_looks_like_gzip_is_still_a_length(tmp_path):
    size = int.from_bytes(b"\x1f\x8b\x08", "little")
    data = tfrecord.TFRecordWriter.serialize_tf_example({"x": (bytes(size - 23), "byte")})
    assert len(data) == size
    (tmp_path / "a.tfrecord").write_bytes(framed(data))
    assert rows(tmp_path, format="tfrecord") == [{"x": bytes(size - 23)}]


def test_no_flipped_bit_and_no_cut_inside_a_record_goes_unnoticed(tmp_path):
    whole = write(tmp_path / "whole", 2).read_bytes()
    boundary = len(write(tmp_path / "one", 1).read_bytes())
    cuts = [whole[:size] for size in range(1, len(whole)) if size != boundary]
    flips = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(len(whole))]
    for number, data in enumerate(cuts + flips):
        path = tmp_path / f"bad{number}"
        path.write_bytes(data)
        with pytest.raises(hr.DataError, match=rf"(?=.*bad{number}).*byte (0|{boundary})\b"):
            rows(path, format="tfrecord")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_wrong_checksum_costs_one_sample_when_skipped(tmp_path, compress):
    path = write(tmp_path / "a.tfrecord", 6)
    path.write_bytes(compress(path.read_bytes().replace(b"n4", b"n!")))
    loader = hr.DataLoader(hr.datasets.open(path), batch_size=None, num_workers=2, on_error="skip")
    with pytest.warns(match="checksum"):
        assert [sample["label"] for sample in loader] == [0, 1, 2, 3, 5]


def test_a_record_that_is_no_example_is_refused(tmp_path):
    (tmp_path / "a.tfrecord").write_bytes(framed(b"just some text"))
    with pytest.raises(hr.DataError, match="byte 0 of .*a.tfrecord.* not a tf.train.Example"):
        rows(tmp_path)


def test_a_record_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.tfrecord").write_bytes(gzip.compress(framed(bytes(5000))))
    with limited(member_bytes=4000), pytest.raises(hr.DataError, match="member_bytes"):
        rows(tmp_path)


def test_decode_finds_an_encoded_image(tmp_path):
    writer = tfrecord.TFRecordWriter(str(tmp_path / "a.tfrecord"))
    writer.write({"image/encoded": (image_bytes(0), "byte"), "image/format": (b"png", "byte")})
    writer.close()
    sample = hr.datasets.open(tmp_path).decode()[0]
    assert np.array_equal(sample["image/encoded"], hr.io.decode_image(image_bytes(0)))
    assert sample["image/format"] == b"png"
