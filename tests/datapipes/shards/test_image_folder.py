import copy
import os
import pickle
import random

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

import headrace as hr
import headrace.torch
from headrace import transforms as T
from headrace.datasets import ImageFolder
from support.archives import image_bytes, write_files

NAMES = ["b/2.png", "b/10.PNG", "b/z/1.png", "b/z-a/1.png", "b/z/y/1.png", "B/1.png", "a b/1.png"]


@pytest.fixture
def root(tmp_path):
    files = {name: image_bytes(seed) for seed, name in enumerate(NAMES)}
    return write_files(tmp_path / "train", files | {"b/notes.txt": b"", "top.png": b""})


def natively(dataset):
    """What a loader would be given."""
    assert dataset._native_pipe() is not None
    return [sample for [sample] in dataset.batch(1)]


def labels(samples):
    return [label for _, label in samples]


@pytest.mark.parametrize("spell", [str, lambda path: f"{path}/", lambda path: path])
def test_the_attributes_are_torchvisions(root, spell):
    ours, theirs = ImageFolder(spell(root)), torchvision.datasets.ImageFolder(spell(root))
    for name in ("classes", "class_to_idx", "targets", "imgs", "samples", "root", "extensions"):
        assert getattr(ours, name) == getattr(theirs, name), name
    assert ours.imgs is ours.samples
    assert len(ours) == len(NAMES)


def test_real_folders_are_in_torchvisions_order(shared_data):
    root = shared_data / "imagenet"
    assert ImageFolder(root).samples == torchvision.datasets.ImageFolder(root).samples


def test_samples_are_torchvisions_by_index_and_natively(root):
    theirs = torchvision.datasets.ImageFolder(root, target_transform=str)
    plain = ImageFolder(root, target_transform=str)
    like = headrace.torch.datasets.ImageFolder(root, target_transform=str)
    for samples in (list(like), natively(like)):
        assert all(isinstance(image, Image.Image) for image, _ in samples)
        assert samples == list(theirs)
    for samples in (list(plain), natively(plain)):
        for (image, label), (expected, name) in zip(samples, theirs, strict=True):
            assert np.array_equal(image.permute(1, 2, 0).numpy(), expected) and label == name


def test_hidden_files_and_folders_and_loops_are_ignored(root):
    expected = ImageFolder(root).samples
    hidden = [
        ".ipynb_checkpoints/1.png",
        "b/.cache/1.png",
        "b/._2.png",
        "b/.3.png",
        "__MACOSX/1.png",
    ]
    write_files(root, dict.fromkeys(hidden, b""))
    (root / "b/up").symlink_to("..")
    (root / "here").symlink_to(".")
    assert ImageFolder(root).samples == expected


def test_the_errors_are_torchvisions(root, tmp_path):
    (root / "empty").mkdir()
    cases = {root: "no valid file for the classes empty", root / "empty": "any class folder in"}
    for path, message in (cases | {tmp_path / "nowhere": "nowhere"}).items():
        for kind in (ImageFolder, torchvision.datasets.ImageFolder):
            with pytest.raises(FileNotFoundError, match=message):
                kind(path)
    assert "empty" in ImageFolder(root, allow_empty=True).classes


def test_another_splits_classes_are_reused(root, tmp_path):
    train = ImageFolder(root)
    write_files(tmp_path, {"val/b/1.png": b""})
    val = ImageFolder(tmp_path / "val", class_to_idx=train.class_to_idx)
    assert (val.classes, val.targets) == (train.classes, [2])
    write_files(tmp_path, {"val/new/1.png": b""})
    with pytest.raises(hr.DataError, match="'new'.*class_to_idx"):
        ImageFolder(tmp_path / "val", class_to_idx=train.class_to_idx)


def test_a_loader_and_a_file_test_are_used(root):
    options = {"loader": os.path.basename, "is_valid_file": lambda path: path.endswith("txt") and 1}
    dataset = ImageFolder(root, str.upper, allow_empty=True, **options)
    assert list(dataset) == natively(dataset) == [("NOTES.TXT", 2)]


def test_attributes_can_be_changed_later(root):
    dataset = ImageFolder(root)
    dataset.transform = T.Resize((2, 3))
    assert dataset[0][0].shape == natively(dataset)[0][0].shape == (3, 2, 3)
    del dataset.imgs[2:]
    assert labels(dataset) == labels(natively(dataset)) == [0, 1]
    dataset.samples = [(root / "b/2.png", 9)]
    assert labels(dataset) == labels(natively(dataset)) == [9]
    dataset.samples[0] = (root / "b/2.png", np.int64(4))
    assert labels(natively(dataset)) == [4]
    dataset.samples[0] = (root / "b/2.png", np.ones(2))
    assert dataset._native_pipe() is None
    assert dataset.shuffle()[0][1].tolist() == [1, 1]


def test_subclasses_choose_their_classes_samples_and_items(root):
    class OneClass(ImageFolder):
        def find_classes(self, directory):
            return ["B"], {"B": 5}

    class Fewer(ImageFolder):
        def make_dataset(self, *arguments, **options):
            return super().make_dataset(*arguments, **options)[1:3]

    class WithPaths(ImageFolder):
        def __getitem__(self, index):
            return *super().__getitem__(index), self.imgs[index][0]

    assert labels(natively(OneClass(root))) == [5]
    assert labels(natively(Fewer(root))) == Fewer(root).targets == [1, 2]
    assert WithPaths(root)._native_pipe() is None
    assert WithPaths(root).map(lambda sample: sample[1:])[0] == (0, f"{root}/B/1.png")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
@pytest.mark.parametrize("kind", [ImageFolder, headrace.torch.datasets.ImageFolder])
def test_a_copy_has_the_samples_that_were_found(root, kind, clone):
    dataset = kind(root)
    write_files(root, {"B/0.png": b""})
    twin = clone(dataset)
    assert twin.samples == dataset.samples
    assert "map(default_loader" not in repr(twin._native_pipe())


def test_each_call_draws_afresh_from_the_global_generator(root):
    like = headrace.torch
    crop = like.transforms.Compose(
        [like.transforms.RandomResizedCrop(8), like.transforms.ToTensor()]
    )
    plain = ImageFolder(root, T.RandomResizedCrop(8))
    for dataset, seed in (
        (plain, random.seed),
        (like.datasets.ImageFolder(root, crop), torch.manual_seed),
    ):
        seed(0)
        first, second = dataset[0][0].tolist(), dataset[0][0].tolist()
        seed(0)
        assert dataset[0][0].tolist() == first != second


def test_pytorchs_loader_gives_torchvisions_batches(root):
    def batches(library):
        dataset = library.datasets.ImageFolder(root, library.transforms.ToTensor())
        assert isinstance(dataset, torch.utils.data.Dataset)
        return list(torch.utils.data.DataLoader(dataset, batch_size=4, num_workers=1))

    torch.testing.assert_close(batches(headrace.torch), batches(torchvision))


@pytest.mark.parametrize(("mode", "pillows"), [("GRAY", "L"), ("RGB_ALPHA", "RGBA")])
def test_the_decoders_options_are_passed_on(root, mode, pillows):
    expected = [Image.open(path).convert(pillows) for path, _ in ImageFolder(root).samples]
    like = pickle.loads(pickle.dumps(headrace.torch.datasets.ImageFolder(root, mode=mode)))
    for samples in (list(like), natively(like)):
        assert [image for image, _ in samples] == expected
    assert natively(ImageFolder(root, mode=mode))[0][0].shape == (len(pillows), 16, 24)
    with pytest.raises(ValueError, match="default loader.*mode="):
        ImageFolder(root, loader=str, mode=mode)


def test_a_bad_image_is_named(root):
    (root / "B/1.png").write_bytes(image_bytes(0)[:80])
    for read in (list, natively):
        with pytest.raises(hr.DataError, match="B/1.png"):
            read(ImageFolder(root))
