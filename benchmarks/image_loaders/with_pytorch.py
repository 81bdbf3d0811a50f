"""PyTorch's two pipelines for a folder, and WebDataset for shards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torchvision import datasets, io, transforms
from torchvision.transforms import v2

from . import MEAN, STD, Work, epochs


def _batches(dataset: Any, work: Work) -> Iterator[Any]:
    options = {"num_workers": work.workers, "persistent_workers": True}
    return epochs(torch.utils.data.DataLoader(dataset, work.batch, work.training, **options))


def pillow(work: Work) -> Iterator[Any]:
    return _batches(datasets.ImageFolder(work.folder, work.compose(transforms)), work)


def decode_jpeg(work: Work) -> Iterator[Any]:
    def load(path: str) -> Any:
        return io.decode_jpeg(io.read_file(path), mode=io.ImageReadMode.RGB)

    # Resizing while the pixels are still bytes is what torchvision advises.
    steps = [*work.geometry(v2), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    return _batches(datasets.ImageFolder(work.folder, v2.Compose(steps), loader=load), work)


def shards(work: Work) -> Iterator[Any]:
    import webdataset as wds

    paths = sorted(map(str, work.data.glob("shards/*.tar")))
    dataset = wds.WebDataset(paths, resampled=True, shardshuffle=False).shuffle(1000).decode("pil")
    dataset = dataset.to_tuple("jpg", "cls").map_tuple(work.compose(transforms), None)
    return epochs(
        wds.WebLoader(dataset.batched(work.batch), batch_size=None, num_workers=work.workers)
    )
