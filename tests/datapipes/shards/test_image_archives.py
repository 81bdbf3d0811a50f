import os
import pickle
import subprocess
import time
import zipfile

import numpy as np
import pytest
import torchvision

import headrace as hr
import headrace.torch
from headrace.datasets import ImageFolder
from support.archives import image_bytes, write_files, write_tar

NAMES = ["b/2.png", "b/10.PNG", "b/z/1.png", "b/z-a/1.png", "b/z/y/1.png", "b/zz.png", "b-a/1.png"]
IMAGES = {name: image_bytes(seed) for seed, name in enumerate(NAMES)}


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "data/train", IMAGES | {"b/notes.txt": b"", "README": b""})


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path / "cache"))
    return lambda: {path: path.stat().st_ino for path in (tmp_path / "cache").glob("scans/*")}


def pixels(samples):
    return [(image.permute(1, 2, 0).numpy().tolist(), label) for image, label in samples]


def natively(dataset):
    assert dataset._native_pipe() is not None
    return [sample for [sample] in dataset.batch(1)]


def torchvisions(folder):
    samples = torchvision.datasets.ImageFolder(folder)
    return [(np.asarray(image).tolist(), label) for image, label in samples]


@pytest.mark.parametrize(
    ("command", "root"),
    [
        ("tar cf a.tar -C data/train .", "a.tar"),
        ("tar cf a.tar -C data train", "a.tar"),
        ("tar cf a.tar data", "a.tar"),
        ("zip -qr a.zip data", "a.zip"),
        ("cp -r data/train data/val && zip -qr a.zip data", "a.zip/data/train"),
        ("cp -r data/train data/val && zip -0qr a.zip data", "a.zip/train/"),
        (
            "for c in b b-a; do tar cf $c.tar -C data/train/$c .; done; tar cf a.tar b*.tar",
            "a.tar",
        ),
    ],
)
def test_an_archive_gives_what_its_folder_gives(tmp_path, folder, command, root):
    expected = torchvisions(folder)
    write_files(folder, {".hidden/1.png": b"", "b/.cache/1.png": b"", "b/._2.png": b""})
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    root = f"{tmp_path}/{root}"
    dataset = ImageFolder(root)
    assert dataset.classes == ["b", "b-a"]
    assert pixels(dataset) == pixels(natively(dataset)) == expected
    assert pixels(natively(pickle.loads(pickle.dumps(dataset)))) == expected
    like = headrace.torch.datasets.ImageFolder(root)
    assert [(np.asarray(image).tolist(), label) for image, label in like] == expected
    assert [sample["label"] for sample in hr.datasets.open(root)] == dataset.targets


@pytest.mark.parametrize(
    "options", [{"worker_type": "thread"}, {"multiprocessing_context": "spawn"}]
)
def test_workers_read_an_archive(tmp_path, folder, options):
    dataset = ImageFolder(write_tar(tmp_path / "a.tar", IMAGES))
    with hr.DataLoader(dataset, batch_size=None, num_workers=2, **options) as loader:
        assert pixels(loader) == torchvisions(folder)


def test_the_samples_of_archives_can_be_edited_and_mixed(tmp_path, folder):
    expected = torchvisions(folder)
    dataset = ImageFolder(write_tar(tmp_path / "a.tar", IMAGES))
    assert dataset.samples[0] == (f"{tmp_path}/a.tar/b/10.PNG", 0)
    del dataset.samples[:5]
    assert pixels(natively(dataset)) == expected[5:]
    dataset.samples += ImageFolder(write_tar(tmp_path / "b.tar", IMAGES)).samples[:1]
    dataset.samples += ImageFolder(folder).samples[1:2]
    assert pixels(dataset) == pixels(natively(dataset)) == expected[5:] + expected[:2]
    dataset.samples = [(f"{tmp_path}/a.tar/b/none.png", 0)]
    with pytest.raises(FileNotFoundError, match="a.tar/b/none.png"):
        natively(dataset)


def test_of_two_members_with_one_name_the_later_counts(tmp_path):
    members = [("a/1.png", b"old"), ("./a/1.png", IMAGES["b/2.png"])]
    assert [image.shape for image, _ in ImageFolder(write_tar(tmp_path / "a", members))] == [
        (3, 16, 24)
    ]


def test_what_is_wrong_with_an_archive_is_said(tmp_path):
    with pytest.raises(hr.DataError, match="a.tgz' is compressed .* plain tar"):
        ImageFolder(write_tar(tmp_path / "a.tgz", IMAGES, "w:gz"))
    path = write_tar(tmp_path / "a.tar", {"d/train/a/1.png": b"", "d/val/a/1.png": b"no image"})
    with pytest.raises(hr.DataError, match="splits train, val, not classes.*a.tar/train"):
        ImageFolder(path)
    with pytest.raises(FileNotFoundError, match="a.tar/test"):
        ImageFolder(path / "test")
    with pytest.raises(hr.DataError, match="a.tar/d/val/a/1.png"):
        ImageFolder(path / "val")[0]
    path.write_bytes(path.read_bytes()[:1536])
    with pytest.raises(hr.DataError, match="allow_missing_end"):
        ImageFolder(path / "val")
    assert len(ImageFolder(path / "val", allow_missing_end=True)) == 1


def test_a_zips_names_are_read_in_the_stated_encoding(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("@@/1.png", IMAGES["b/2.png"])
    data = (tmp_path / "a.zip").read_bytes().replace(b"@@/", "猫/".encode("shift_jis"))
    (tmp_path / "a.zip").write_bytes(data)
    dataset = ImageFolder(tmp_path / "a.zip", encoding="shift_jis")
    assert dataset.classes == ["猫"] and dataset[0][0].shape == (3, 16, 24)


def test_an_archive_that_is_replaced_while_in_use_is_refused(tmp_path):
    files = {"a/1.png": image_bytes(1), "b/2.png": image_bytes(2)}
    path = write_tar(tmp_path / "a.tar", files)
    os.utime(path, (1, 1))
    dataset = ImageFolder(path)
    assert [label for _, label in natively(dataset)] == [0, 1]
    write_tar(tmp_path / "new.tar", dict(reversed(files.items()))).replace(path)
    with pytest.raises(hr.DataError, match="a.tar' has changed since it was opened"):
        natively(dataset)


def settled_listing(root, **options):
    time.sleep(0.03)  # A folder that changed within the clock's tick is not cached.
    return ImageFolder(root, **options).samples


@pytest.mark.parametrize(
    "change",
    [
        "touch a/new.jpg",
        "rm b/deep/er/7.jpg",
        "mv b/deep/er/7.jpg b/deep/er/x.jpg",
        "mkdir c && touch c/1.jpg",
        "touch b/empty/1.jpg",
        "mv a t && mv b a && mv t b",
        "touch -r a ../then && touch a/new.jpg && touch -r ../then a",
    ],
)
def test_a_listing_is_reused_until_a_folder_changes(tmp_path, cache, change):
    names = [f"{folder}/{i}.jpg" for folder in ("a", "b/deep/er") for i in range(1000)]
    root = write_files(tmp_path / "train", dict.fromkeys(names, b""))
    (root / "b/empty").mkdir()
    first = settled_listing(root)
    entries = cache()
    assert len(entries) == 1 and sorted(os.listdir(root)) == ["a", "b"]
    assert settled_listing(root) == first == torchvision.datasets.ImageFolder(root).samples
    assert cache() == entries
    subprocess.run(change, shell=True, cwd=root, check=True)
    assert ImageFolder(root).samples == torchvision.datasets.ImageFolder(root).samples != first


def test_a_cached_listing_serves_any_labels_and_file_test(tmp_path, cache):
    names = [
        f"{folder}/{i}.{kind}" for folder in "ab" for i in range(1000) for kind in ("jpg", "x")
    ]
    root = write_files(tmp_path / "train", dict.fromkeys(names, b""))
    for ending in ("1.x", "2.jpg"):
        options = {"is_valid_file": lambda path, ending=ending: path.endswith(ending)}
        expected = torchvision.datasets.ImageFolder(root, **options).samples
        assert settled_listing(root, **options) == expected
    assert settled_listing(root)[0][1] == 0
    assert settled_listing(root, class_to_idx={"a": 7, "b": 3})[0][1] == 7
    assert len(cache()) == 2


def test_a_small_folder_leaves_no_entry(folder, cache):
    assert len(settled_listing(folder)) == len(NAMES) and cache() == {}
