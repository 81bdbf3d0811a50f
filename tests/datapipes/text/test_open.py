import os
import pickle
import zipfile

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
    write_files(tmp_path, dict.fromkeys(["README.md", "index.json", "s.idx", "SHA256SUMS"], b"{}"))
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
    write_files(tmp_path / "odd", {"model.xyz": b"\0\1\2"})
    for path in (tmp_path / "odd", tmp_path / "odd/model.xyz"):
        with pytest.raises(hr.DataError, match="model.xyz.*looks for tar shards.*folder of images"):
            hr.datasets.open(path)
    write_shards(write_images(tmp_path, ["data/preview.png"]), ["data/a.tar"])
    with pytest.raises(hr.DataError, match="both loose files.*preview.png.*a.tar"):
        hr.datasets.open(tmp_path)
    assert origins(hr.datasets.open(tmp_path, "webdataset")) == ["data/a.tar"]
    with pytest.raises(ValueError, match="one of tfrecord, .*not 'xls'"):
        hr.datasets.open(tmp_path, "xls")


@pytest.mark.parametrize("source", [hr.datasets.open, hr.datapipes.ListDirFiles])
@pytest.mark.parametrize("shard", ["a.tar", "{0..1}.tar", "*.tar"])
def test_a_command_in_webdatasets_form_is_refused_with_a_remedy(source, shard):
    with pytest.raises(ValueError, match="runs no commands. Give the URL itself") as caught:
        list(source(f"pipe:fetch --token secret s3://bucket/{shard} -"))
    assert "secret" not in str(caught.value)


def test_a_file_may_be_named_as_such_a_command_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shards(tmp_path, ["pipe:a.tar"])
    assert origins(hr.datasets.open("pipe:a.tar")) == ["pipe:a.tar"]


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


@pytest.mark.parametrize(
    ("stray", "cause"),
    [
        ({"b.jsonl": b'{"a": 1}'}, "a.tar' is webdataset, but .*b.jsonl' is jsonl"),
        ({"b.tar.part": bytes(9)}, "b.tar.part' is of no known format"),
        ({"b.parquet": b"version https://git-lfs.github.com/spec/v1"}, "git lfs pull"),
    ],
)
def test_data_is_never_passed_over_unasked(tmp_path, stray, cause):
    write_shards(write_files(tmp_path, stray), ["a.tar"])
    with pytest.raises(hr.DataError, match=cause):
        hr.datasets.open(tmp_path)


def test_hugging_faces_splits_may_have_any_name(tmp_path):
    splits = ["train", "unsupervised", "validation_matched", "validation_mismatched"]
    names = {f"data/{split}-0000{i}-of-00002.txt": split.encode() for split in splits for i in "01"}
    write_files(tmp_path, {**names, "README.md": b"notes"})
    for split in splits:
        assert list(hr.datasets.open(tmp_path, split=split)) == [{"text": split}] * 2
    for split in (None, "val"):
        with pytest.raises(hr.DataError, match="validation_matched and validation_mismatched"):
            hr.datasets.open(tmp_path, split=split)


def test_a_split_is_not_merged_with_files_that_name_none(tmp_path):
    write_files(tmp_path, {"train.txt": b"a", "extra.txt": b"b"})
    with pytest.raises(hr.DataError, match="split train and other data.*extra.txt"):
        hr.datasets.open(tmp_path)
    assert list(hr.datasets.open(tmp_path, split="extra")) == [{"text": "b"}]


def test_a_saved_dataset_dict_opens_by_split(tmp_path):
    import datasets

    parts = {"train": {"n": [1, 2, 3]}, "test": {"n": [4]}}
    saved = datasets.DatasetDict({k: datasets.Dataset.from_dict(v) for k, v in parts.items()})
    saved.save_to_disk(tmp_path, num_shards={"train": 2, "test": 1})
    with pytest.raises(hr.DataError, match="test and train"):
        hr.datasets.open(tmp_path)
    assert list(hr.datasets.open(tmp_path, split="train")) == list(saved["train"])


def test_loose_files_are_grouped_as_in_a_shard(tmp_path):
    files = {
        "0/1-b.JPG": b"c",
        "0/1.jpg": b"a",
        "0/1.seg.png": b"s",
        "0/1.txt": b"t",
        "1/2.wav": b"w",
    }
    write_files(tmp_path / "loose", {**files, "README.md": b"notes"})
    loose = pickle.loads(pickle.dumps(hr.datasets.open(tmp_path / "loose")))
    packed = hr.datasets.open(write_tar(tmp_path / "a.tar", files), "webdataset")
    assert loose.format == "files"
    assert [{**sample, "__url__": ""} for sample in loose] == sorted(
        ({**sample, "__url__": ""} for sample in packed), key=lambda sample: sample["__key__"]
    )
    keys = [sample["__key__"] for sample in hr.datasets.open(tmp_path / "loose", last_dot=True)]
    assert keys == ["0/1", "0/1-b", "0/1.seg", "1/2"]


def test_a_flat_folder_a_glob_or_a_list_of_images_is_a_dataset(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    for path in (tmp_path, tmp_path / "*.png", [tmp_path / "a.png", tmp_path / "b.png"]):
        assert list(hr.datasets.open(path, columns=["png", "__key__"])) == [
            {"png": image_bytes(0), "__key__": key} for key in "ab"
        ]


def test_splits_of_loose_files_are_never_merged_unasked(tmp_path):
    write_images(tmp_path, ["flat/train_1.png", "flat/test_1.png", "d/train/1.png", "d/test/2.png"])
    for folder, key in {"flat": "test_1", "d": "2"}.items():
        with pytest.raises(hr.DataError, match="test and train"):
            hr.datasets.open(tmp_path / folder)
        assert [s["__key__"] for s in hr.datasets.open(tmp_path / folder, split="test")] == [key]


@pytest.mark.parametrize(("extension", "field"), [("wav", "audio"), ("txt", "txt"), ("npy", "npy")])
def test_class_folders_of_other_files_open_as_those_of_images_do(tmp_path, extension, field):
    names = ["no/1", "no/deep/0", "no-2/0", "yes/0"]
    write_files(tmp_path, {f"{name}.{extension}": name.encode() for name in names})
    dataset = hr.datasets.open(tmp_path)
    assert (dataset.format, dataset.classes) == ("class_folders", ["no", "no-2", "yes"])
    assert [(sample[field].decode(), sample["label"]) for sample in dataset] == list(
        zip(names, [0, 0, 1, 2], strict=True)
    )


def test_an_archive_of_image_folders_opens_by_split(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ["train/cat/1", "train/dog/1", "val/cat/1", "val/owl/1"]:
            archive.writestr(f"pets/{name}.png", image_bytes(0))
    with pytest.raises(hr.DataError, match="train and val"):
        hr.datasets.open(tmp_path / "a.zip")
    assert hr.datasets.open(tmp_path / "a.zip", split="val").classes == ["cat", "owl"]
    assert hr.datasets.open(tmp_path / "a.zip/train")[1]["label"] == 1


def test_an_unfinished_conversion_is_refused(tmp_path):
    write_shards(write_files(tmp_path, {"train/headrace.partial": b""}), ["train/0.tar"])
    for path in (tmp_path, tmp_path / "train", tmp_path / "train/*"):
        with pytest.raises(hr.DataError, match="headrace.partial|unfinished"):
            hr.datasets.open(path)


def test_images_are_grouped_only_where_that_is_the_rule(tmp_path):
    names = ["a.b.jpg", "a.c.jpg", "a.jpg", "a.png", "z.jpg"]
    write_images(tmp_path / "classes/c", names)
    assert hr.datasets.open(tmp_path / "classes").format == "image_folder"
    flat = pickle.loads(pickle.dumps(hr.datasets.open(tmp_path / "classes/c")))
    assert sorted(f"{sample['__key__']}.{list(sample)[-1]}" for sample in flat) == names
    write_images(tmp_path / "numbered", ["cat.1.jpg", "cat.2.jpg", "dog.1.jpg", "dog.2.jpg"])
    assert len(hr.datasets.open(tmp_path / "numbered")) == 4
    write_images(tmp_path / "masks", ["1.jpg", "1.png", "2.jpg", "2.png"])
    assert list(hr.datasets.open(tmp_path / "masks")[1]) == ["__key__", "__url__", "jpg", "png"]
