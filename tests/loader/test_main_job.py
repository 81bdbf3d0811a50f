"""Images from folders and shards, through the whole loader."""

import hashlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
import webdataset

import headrace as hr
import headrace.torch
from headrace.datapipes import ListDirFiles
from support.archives import write_files
from support.images import encode, picture
from support.processes import leaves_nothing

ROOT = Path(__file__).parents[2]
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
COUNT = 45


def training(t):
    steps = [t.RandomResizedCrop(64), t.RandomHorizontalFlip(), t.ToTensor()]
    return t.Compose([*steps, t.Normalize(MEAN, STD)])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Each image has a class of its own, so that its label says which it is."""
    root = tmp_path_factory.mktemp("data")
    (root / "shards").mkdir()
    with webdataset.ShardWriter(f"{root}/shards/%02d.tar", maxcount=10, verbose=0) as shards:
        for i in range(COUNT):
            image = picture(90 + 3 * i, 200 - 2 * i, "L" if i % 7 == 0 else "RGB", seed=i)
            jpeg = encode(image, subsampling=i % 3)
            write_files(root, {f"folder/{i:02}/image.jpg": jpeg})
            shards.write({"__key__": f"{i:02}", "jpg": jpeg, "cls": i})
    return root


def from_shards(folder):
    files = ListDirFiles(folder, "*.tar").load_files().read_from_tar()
    return files.group_by_key().shuffle(16).decode().map(training(hr.transforms), key="jpg")


def loader_over(source, data, **options):
    if source == "folder":
        dataset = hr.datasets.ImageFolder(data / "folder", training(hr.transforms))
    elif source == "opened":
        dataset = hr.datasets.open(data / "shards").decode().map(training(hr.transforms), key="jpg")
    else:
        dataset = from_shards(data / "shards")
    if source == "filtered":
        dataset = dataset.filter(lambda sample: sample["jpg"].shape[0] == 3).shuffle(5)
    shuffle = source in ("folder", "opened")
    return hr.DataLoader(dataset, 8, shuffle, output="numpy", **options)


def epoch_of(loader):
    digest, labels = hashlib.sha256(), []
    for batch in loader:
        images, classes = batch if isinstance(batch, list) else (batch["jpg"], batch["cls"])
        assert (images.dtype, images.shape) == (np.float32, (len(classes), 3, 64, 64))
        digest.update(images.tobytes())
        labels += classes.tolist()
    return digest.hexdigest(), labels


@pytest.mark.parametrize("source", ["folder", "shards", "opened", "filtered"])
def test_one_seed_gives_the_same_bytes_for_any_workers_and_each_sample_once(source, data):
    alone = loader_over(source, data, seed=3)
    expected = [epoch_of(alone), epoch_of(alone)]
    assert [sorted(labels) for _, labels in expected] == [list(range(COUNT))] * 2
    assert expected[0][1] != expected[1][1]
    assert epoch_of(loader_over(source, data, seed=4)) not in expected
    for worker_type in ("process", "thread"):
        for workers in (1, 2, 5):
            with leaves_nothing():
                loader = loader_over(
                    source, data, seed=3, num_workers=workers, worker_type=worker_type
                )
                assert [epoch_of(loader), epoch_of(loader)] == expected


def test_augmentations_differ_between_epochs_even_in_one_order(data):
    dataset = hr.datasets.ImageFolder(data / "folder", training(hr.transforms))
    loader = hr.DataLoader(dataset, 8, output="numpy")
    (first, order), (second, same_order) = epoch_of(loader), epoch_of(loader)
    assert order == same_order
    assert first != second


def assert_close_to_torchvision(folder):
    def validation(t):
        return t.Compose([t.Resize(256), t.CenterCrop(224), t.ToTensor()])

    ours = headrace.torch.datasets.ImageFolder(folder, validation(headrace.torch.transforms))
    theirs = torchvision.datasets.ImageFolder(folder, validation(torchvision.transforms))
    for (images, labels), (expected, expected_labels) in zip(
        headrace.torch.DataLoader(ours, 16, num_workers=2),
        torch.utils.data.DataLoader(theirs, 16),
        strict=True,
    ):
        assert torch.equal(labels, expected_labels)
        levels = ((images - expected) * 255).abs().flatten(1)
        assert levels.max() <= 2.001
        assert levels.mean(1).max() <= 0.3


def test_changing_the_imports_gives_torchvisions_batches(data):
    assert_close_to_torchvision(data / "folder")


def test_changing_the_imports_gives_torchvisions_batches_of_imagenet(shared_data):
    assert_close_to_torchvision(shared_data / "imagenet")


WORKERS = [{}, {"num_workers": 2}, {"num_workers": 2, "worker_type": "process"}]


@pytest.mark.parametrize("workers", WORKERS)
def test_a_truncated_jpeg_is_named_though_the_crop_ends_above_the_cut(workers, tmp_path):
    jpeg = encode(picture(600, 100))
    write_files(tmp_path, {"a/whole.jpg": jpeg, "a/cut.jpg": jpeg[: len(jpeg) * 9 // 10]})
    dataset = hr.datasets.ImageFolder(tmp_path, hr.transforms.CenterCrop(32))
    with pytest.raises(hr.DataError, match="a/cut.jpg"):
        list(hr.DataLoader(dataset, 2, **workers))
    with pytest.warns(UserWarning, match="a/cut.jpg"):
        ((images, _),) = hr.DataLoader(dataset, 2, on_error="skip", **workers)
    assert images.shape == (1, 3, 32, 32)


@pytest.mark.parametrize("workers", WORKERS)
def test_a_truncated_tar_is_named(workers, data, tmp_path):
    whole = (data / "shards/00.tar").read_bytes()
    write_files(tmp_path, {"a.tar": whole, "cut.tar": whole[: len(whole) // 2]})
    with leaves_nothing(), pytest.raises(hr.DataError, match="cut.tar"):
        list(hr.DataLoader(from_shards(tmp_path), 4, **workers))
    loader = hr.DataLoader(from_shards(tmp_path), 4, on_error="skip", **workers)
    with pytest.warns(UserWarning, match="cut.tar"):
        list(loader)
    assert loader.stats()["skipped"] == 1


@pytest.mark.parametrize("workers", WORKERS)
def test_a_file_that_went_missing_is_named(workers, tmp_path):
    write_files(tmp_path, {"a/gone.jpg": encode(picture(9, 9))})
    dataset = hr.datasets.ImageFolder(tmp_path)
    (tmp_path / "a/gone.jpg").unlink()
    with pytest.raises(FileNotFoundError) as raised:
        list(hr.DataLoader(dataset, **workers))
    assert raised.value.filename == str(tmp_path / "a/gone.jpg")


@pytest.mark.parametrize("make", [from_shards, hr.datasets.ImageFolder, hr.datasets.open])
def test_a_missing_folder_is_named(make, tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        list(hr.DataLoader(make(tmp_path / "nowhere")))


def test_explain_cuts_a_pipe_into_order_and_work(data):
    plan = hr.DataLoader(from_shards(data / "shards"), 8, num_workers=2).explain()
    order, work = plan.split("work, in 2 threads:")
    assert re.findall(r"(\w+)\(", order) == [
        "ListDirFiles",
        "load_files",
        "read_from_tar",
        "group_by_key",
        "shuffle",
    ]
    assert re.findall(r"(?m)^  (\w+)", work) == ["decode", "map", "collate"]


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def test_the_demo_streams_and_learns_the_users_images_or_its_own(data, tmp_path):
    demo = (sys.executable, ROOT / "examples/demo.py", "--epochs", "1")
    printed = run(*demo).stdout
    assert "1,200 images in 19 batches" in printed
    right = re.findall(r"([\d,]+) of 1,200 images classified", printed)[-1]
    assert int(right.replace(",", "")) > 700
    assert f"{COUNT} images in 1 batches" in run(*demo, data / "folder").stdout
    for folder in (tmp_path, tmp_path / "nowhere"):
        refused = run(*demo, folder)
        assert refused.returncode == 1
        assert str(folder) in refused.stderr
        assert "Traceback" not in refused.stderr


def test_the_cpp_example_streams_the_same_batches_as_python(data):
    t = hr.transforms
    steps = [
        t.RandomResizedCrop(224),
        t.RandomHorizontalFlip(),
        t.ToTensor(),
        t.Normalize(MEAN, STD),
    ]
    pipe = ListDirFiles(data / "shards", "*.tar").load_files().read_from_tar().group_by_key()
    loader = hr.DataLoader(pipe.shuffle(10_000).decode().map(t.Compose(steps), key="jpg"), 64)
    printed = run(ROOT / "build/examples/stream_images", data / "shards", 2).stdout
    for epoch in range(2):
        checksum = sum(batch["jpg"][0, 0, 0, 0].item() for batch in loader)
        assert f"epoch {epoch}: {COUNT} images, checksum {checksum:.4f}" in printed


@pytest.mark.long
def test_the_image_benchmark_prints_every_row(data):
    done = run(
        sys.executable,
        ROOT / "benchmarks/images.py",
        "--images",
        data / "folder",
        "--batches",
        2,
        "--seconds",
        0.2,
        "--rounds",
        1,
    )
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"\| (met|MISSED)", done.stdout)) == 10


@pytest.mark.long
def test_a_short_soak_delivers_the_same_batches_and_leaks_no_descriptor(data):
    """Its exit status also judges speed, which no test does."""
    options = "--images", data / "folder", "--minutes", 0, "--memory", 0
    done = run(sys.executable, ROOT / "benchmarks/soak.py", *options)
    assert "15 epochs; 24 workers replaced" in done.stdout, done.stdout + done.stderr
    assert "Faults left the batches as they were." in done.stdout
    assert re.search(r"\| descriptors .*\| flat", done.stdout)
