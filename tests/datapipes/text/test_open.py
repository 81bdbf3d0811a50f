import os
import pickle

import pytest

import headrace as hr
from support.archives import image_bytes, write_files, write_tar


def write_shards(folder, names, mode="w"):
    for i, name in enumerate(names):
        write_tar(folder / name, {f"{i}.cls": b"%d" % i, f"{i}.txt": name.encode()}, mode)


def origins(dataset):
    return [sample["txt"] for sample in dataset.decode()]


def write_images(folder, names):
    return write_files(folder, dict.fromkeys(names, image_bytes(0)))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("", ["08", "09", "10"]),
        ("s-09.tar", ["09"]),
        ("*", ["08", "09", "10"]),
        ("s-0?.tar", ["08", "09"]),
        ("s-{09..10}.tar", ["09", "10"]),
        ("s-{10,08}.tar", ["10", "08"]),
    ],
)
def test_shards_are_found_by_folder_file_glob_or_range(tmp_path, pattern, expected):
    write_shards(tmp_path, ["s-08.tar", "s-09.tar", "s-10.tar"])
    write_files(tmp_path, {"README.md": b"notes", "index.json": b"{}", "zeros.bin": bytes(2048)})
    dataset = hr.datasets.open(tmp_path / pattern)
    assert origins(dataset) == [f"s-{number}.tar" for number in expected]
    assert len(dataset) == len(expected)


def test_a_sample_is_a_dict_of_raw_fields(tmp_path):
    write_shards(tmp_path, ["a", "b"])
    dataset = hr.datasets.open([tmp_path / "b", str(tmp_path / "a")])
    assert dataset[-1] == {"__key__": "0", "__url__": f"{tmp_path}/a", "cls": b"0", "txt": b"a"}
    assert sorted(origins(hr.datasets.open(tmp_path).shuffle())) == ["a", "b"]


def test_compressed_shards_are_streamed(tmp_path):
    write_shards(tmp_path, ["a.tar.gz", "b"], "w:gz")
    dataset = hr.datasets.open(tmp_path)
    assert origins(pickle.loads(pickle.dumps(dataset))) == ["a.tar.gz", "b"]
    with pytest.raises(TypeError, match="no length"):
        len(dataset)


def test_an_image_folder_gives_images_and_labels(tmp_path):
    dataset = hr.datasets.open(write_images(tmp_path, ["cat/1.png", "dog/1.JPG"]))
    assert dataset.classes == ["cat", "dog"]
    assert dataset[1] == {
        "__key__": "dog/1",
        "__url__": str(tmp_path),
        "image": image_bytes(0),
        "label": 1,
    }
    assert dataset.decode().batch(2).collate()[0]["image"].shape == (2, 3, 16, 24)


@pytest.mark.parametrize(
    "names",
    [
        ["train-0.tar", "val-0.tar"],
        ["train/0.tar", "validation/0.tar"],
        ["c-train0.tar", "c-val0.tar"],
    ],
)
def test_splits_of_shards_are_never_merged_unasked(tmp_path, names):
    write_shards(tmp_path, names)
    for path in (tmp_path, tmp_path / "*"):
        with pytest.raises(hr.DataError, match="train and val.*split="):
            hr.datasets.open(path)
        assert origins(hr.datasets.open(path, split="val")) == names[1:]
    with pytest.raises(hr.DataError, match="no split 'test'"):
        hr.datasets.open(tmp_path, split="test")
    assert origins(hr.datasets.open([tmp_path / name for name in names])) == names


@pytest.mark.parametrize(
    "splits", [("train", "val"), ("seg_train", "seg_val"), ("v/train2", "v/val2")]
)
def test_splits_of_images_are_never_taken_for_classes(tmp_path, splits):
    write_images(tmp_path, [f"{splits[0]}/cat/1.png", f"{splits[1]}/dog/1.png"])
    with pytest.raises(hr.DataError, match="train and val"):
        hr.datasets.open(tmp_path)
    assert hr.datasets.open(tmp_path, split="validation").classes == ["dog"]


def test_classes_that_sound_like_splits_are_classes(tmp_path):
    classes = ["bullet_train", "cat", "test_tube", "train"]
    assert (
        hr.datasets.open(write_images(tmp_path, [f"{c}/1.png" for c in classes])).classes == classes
    )


def test_what_cannot_be_recognised_says_what_was_looked_for(tmp_path):
    write_files(tmp_path, {"notes.txt": b"text"})
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(hr.DataError, match="looks for tar shards.*folder of images"):
            hr.datasets.open(path)
    write_shards(write_images(tmp_path, ["data/preview.png"]), ["data/a.tar"])
    with pytest.raises(hr.DataError, match="both tar shards"):
        hr.datasets.open(tmp_path)


def test_a_missing_or_ruined_shard_is_named(tmp_path):
    write_shards(tmp_path, ["0.tar"])
    for pattern, name in {"{0..1}.tar": "1.tar", "*.tgz": "tgz", "nowhere": "nowhere"}.items():
        with pytest.raises(FileNotFoundError, match=name):
            hr.datasets.open(tmp_path / pattern)
    (tmp_path / "1.tar").write_bytes(b"<html>404</html>")
    with pytest.raises(hr.DataError, match="1.tar"):
        hr.datasets.open(tmp_path)
    with pytest.raises(ValueError, match="more than 1,000,000"):
        hr.datasets.open("{0..99999999999}.tar")


def test_a_pickled_dataset_has_the_same_samples_or_says_that_it_cannot(tmp_path):
    write_shards(tmp_path, ["b.tar"])
    pickled = pickle.dumps(hr.datasets.open(tmp_path))
    write_shards(tmp_path, ["a.tar"])
    assert origins(pickle.loads(pickled)) == ["b.tar"]
    os.replace(write_tar(tmp_path / "new", {}), tmp_path / "b.tar")
    with pytest.raises(hr.DataError, match="have changed"):
        list(pickle.loads(pickled))


@pytest.mark.parametrize("end", ["", "/", "//"])
@pytest.mark.parametrize("classes", [["cat", "dog"], ["tractor", "train"]])
def test_a_splits_own_folder_is_that_split(tmp_path, classes, end):
    write_images(tmp_path / "train", [f"{name}/0.png" for name in classes])
    assert hr.datasets.open(f"{tmp_path}/train{end}", split="train").classes == classes
