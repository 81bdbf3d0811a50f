"""A user's work, for a Python that has only NumPy and headrace. Usage: jobs.py FOLDER NAME...

FOLDER is what `support.installs.write_inputs` made. Each NAME is one of the functions here. They
import what they use, so that the order of the names is the order of the imports.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np


def data():
    import headrace as hr
    from headrace import transforms as T

    photo = hr.io.decode_image(Path("train/cat/0.jpg").read_bytes())
    np.testing.assert_array_equal(photo.numpy().transpose(1, 2, 0), np.load("pixels.npy"))
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    steps = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor()]
    train = T.Compose([*steps, T.Normalize(mean, std)])
    loader = hr.DataLoader(hr.datasets.ImageFolder("train", train), 4, True, num_workers=2)
    assert [tuple(images.shape) for images, _ in loader] == [(4, 3, 224, 224)] * 2
    pipe = hr.datasets.open("train.tar.gz").shuffle(8).shard().decode().map(train, key="jpg")
    loader = hr.DataLoader(pipe, batch_size=4, num_workers=2, timeout=120, seed=0)
    assert sorted(label for batch in loader for label in batch["cls"].tolist()) == [*range(8)]
    samples, rate = hr.io.decode_audio("tone.flac", sample_rate=8000)
    assert rate == 8000 and np.abs(np.fft.rfft(samples.numpy()[0])).argmax() == 440
    try:
        hr.datasets.open("absent.tar")
    except FileNotFoundError:
        return
    raise AssertionError("a missing file was opened")


def engine():
    import headrace as hr

    rng = np.random.default_rng(0)
    images, weight = rng.random((4, 16, 20, 20), "f"), rng.random((32, 16, 3, 3), "f")
    windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), (2, 3))
    found = hr.nn.functional.conv2d(hr.tensor(images), hr.tensor(weight))
    np.testing.assert_allclose(found, np.einsum("ncyxij,ocij->noyx", windows, weight), rtol=1e-4)
    matrix = rng.random((96, 96))
    np.testing.assert_allclose(hr.tensor(matrix) @ hr.tensor(matrix), matrix @ matrix)
    values = np.linalg.svd(matrix, compute_uv=False)
    np.testing.assert_allclose(hr.linalg.svdvals(hr.tensor(matrix)), values)
    with tempfile.TemporaryDirectory() as folder:
        hr.distributed.init_process_group("gloo", f"file://{folder}/meeting", 120, 1, 0)
        total = hr.ones(3)
        hr.distributed.all_reduce(total)
        hr.distributed.destroy_process_group()
    assert total.tolist() == [1, 1, 1]


def headrace():
    data()
    engine()


def torch():
    import torch

    layer = torch.nn.Conv2d(16, 32, 3)
    layer(torch.ones(4, 16, 20, 20)).sum().backward()
    assert (layer.bias.grad == 4 * 18 * 18).all()
    identity = torch.eye(200)
    assert torch.equal(torch.linalg.inv(2 * identity) @ identity, identity / 2)
    try:
        torch.ones(2) @ torch.ones(3)
    except RuntimeError as error:
        assert "[2]" in str(error)  # Its C++ wrote the number through a stream and a locale.
        return
    raise AssertionError("PyTorch raised nothing")


def cv2():
    import cv2

    pixels = cv2.imread("train/cat/0.jpg")
    np.testing.assert_array_equal(pixels[..., ::-1], np.load("pixels.npy"))
    for kind in (".png", ".tiff"):
        np.testing.assert_array_equal(cv2.imdecode(cv2.imencode(kind, pixels)[1], 1), pixels)


def pyarrow():
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"number": range(1000)})
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        pq.write_table(table, file.name, compression="zstd")
        assert pq.read_table(file.name) == table
        if hr := sys.modules.get("headrace"):
            assert hr.datasets.open(file.name)[999]["number"] == 999


def libraries():
    """Prints each shared library that the process holds."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    print(*sorted({line.split(None, 5)[-1] for line in lines if ".so" in line}), sep="\n")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    for name in sys.argv[2:]:
        globals()[name]()
