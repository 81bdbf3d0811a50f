"""The ImageNet training recipe, through headrace and its peers: images per second and memory.

RandomResizedCrop(224), flip, normalise, float32 NCHW, batches of 64, shuffled, a worker a core.
"""

from __future__ import annotations

import argparse
import io
import itertools
import json
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import harness
from harness import CORES

BATCH = 64
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Timing starts once every worker has made this many batches, and stops as many before the end.
MARGIN = 3


def recipe(t: Any) -> Any:
    steps = [t.RandomResizedCrop(224), t.RandomHorizontalFlip(), t.ToTensor()]
    return t.Compose([*steps, t.Normalize(MEAN, STD)])


def pytorch_pillow(data: Path) -> Any:
    from torch.utils.data import DataLoader
    from torchvision import datasets, transforms

    dataset = datasets.ImageFolder(data / "folder", recipe(transforms))
    return DataLoader(dataset, BATCH, shuffle=True, num_workers=CORES)


def pytorch_v2(data: Path) -> Any:
    import torch
    from torch.utils.data import DataLoader
    from torchvision import datasets, io
    from torchvision.transforms import v2

    def load(path: str) -> Any:
        return io.decode_jpeg(io.read_file(path), mode=io.ImageReadMode.RGB)

    # Resizing while the pixels are still bytes is what torchvision advises.
    steps = [v2.RandomResizedCrop(224, antialias=True), v2.RandomHorizontalFlip()]
    steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    dataset = datasets.ImageFolder(data / "folder", v2.Compose(steps), loader=load)
    return DataLoader(dataset, BATCH, shuffle=True, num_workers=CORES)


def webdataset_pillow(data: Path) -> Any:
    import webdataset as wds
    from torchvision import transforms

    shards = sorted(map(str, data.glob("shards/*.tar")))
    dataset = wds.WebDataset(shards, shardshuffle=len(shards)).shuffle(1000).decode("pil")
    dataset = dataset.to_tuple("jpg", "cls").map_tuple(recipe(transforms), None).batched(BATCH)
    return wds.WebLoader(dataset, batch_size=None, num_workers=CORES)


def headrace_torch(data: Path) -> Any:
    from headrace.torch import DataLoader, datasets, transforms

    dataset = datasets.ImageFolder(data / "folder", recipe(transforms))
    return DataLoader(dataset, BATCH, shuffle=True, num_workers=CORES)


def headrace_plain(worker_type: str) -> Callable[[Path], Any]:
    def make(data: Path) -> Any:
        import headrace as hr

        dataset = hr.datasets.ImageFolder(data / "folder", recipe(hr.transforms))
        return hr.DataLoader(dataset, BATCH, True, num_workers=CORES, worker_type=worker_type)

    return make


def headrace_shards(data: Path) -> Any:
    import headrace as hr

    pipe = hr.datapipes.ListDirFiles(data / "shards", "*.tar").load_files().read_from_tar()
    pipe = pipe.group_by_key().shuffle(1000).decode().map(recipe(hr.transforms), key="jpg")
    loader = hr.DataLoader[Any](pipe, BATCH, num_workers=CORES, output="torch")
    return ((batch["jpg"], batch["cls"]) for batch in loader)


PILLOW = "PyTorch with Pillow"
V2 = "PyTorch with decode_jpeg and v2"
WDS = "WebDataset with Pillow"
DROP_IN = "headrace.torch, folder"
SHARDS = "headrace, tar shards, torch output"
THREADS = "headrace without torch, threads"
PROCESSES = "headrace without torch, processes"
TORCH = "import torch, and nothing else"
LOADERS: dict[str, Callable[[Path], Iterable[Any]]] = {
    PILLOW: pytorch_pillow,
    DROP_IN: headrace_torch,
    V2: pytorch_v2,
    THREADS: headrace_plain("thread"),
    PROCESSES: headrace_plain("process"),
    WDS: webdataset_pillow,
    SHARDS: headrace_shards,
}


def images_per_second(name: str, data: str) -> float:
    arrivals = []
    for images, labels in LOADERS[name](Path(data)):
        assert tuple(images.shape) == (len(labels), 3, 224, 224)
        assert abs(float(images[-1, -1, -1, -1])) < 3
        arrivals.append((time.perf_counter(), len(labels)))
    steady = arrivals[MARGIN * CORES - 1 : -MARGIN * CORES]
    return sum(count for _, count in steady[1:]) / (steady[-1][0] - steady[0][0])


def import_torch() -> None:
    import torch  # noqa: F401

    time.sleep(0.5)


def prepare(source: Path, data: Path, count: int) -> None:
    """Copies the JPEGs, over and over if they are few, into a folder and into shards."""
    paths = sorted(p for p in source.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        sys.exit(f"there are no JPEG files under {source}")
    labels = {folder: i for i, folder in enumerate(sorted({path.parent for path in paths}))}
    numbered = enumerate(itertools.cycle(paths))
    (data / "shards").mkdir()
    shards = 4 * CORES
    for shard in range(shards):
        with tarfile.open(data / f"shards/{shard:04}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for i, path in itertools.islice(numbered, count // shards):
                content, label = path.read_bytes(), labels[path.parent]
                (data / f"folder/{label:05}").mkdir(parents=True, exist_ok=True)
                (data / f"folder/{label:05}/{i:07}.jpg").write_bytes(content)
                for suffix, field in (("cls", b"%d" % label), ("jpg", content)):
                    member = tarfile.TarInfo(f"{i:07}.{suffix}")
                    member.size = len(field)
                    tar.addfile(member, io.BytesIO(field))


def report(rates: dict[str, list[float]], memory: dict[str, float]) -> None:
    harness.print_table(
        [["loader", "images/s", "peak PSS, MB"]]
        + [[name, harness.spread(rates[name], ",.0f"), f"{memory[name]:,.0f}"] for name in LOADERS]
        + [[TORCH, "", f"{memory[TORCH]:,.0f}"]]
    )
    speeds = [
        ("folder, against PyTorch with Pillow", DROP_IN, PILLOW, ">= 3"),
        ("folder, against PyTorch with decode_jpeg and v2", DROP_IN, V2, ">= 2.4"),
        ("tar shards, against WebDataset", SHARDS, WDS, ">= 3.5"),
        ("process workers, against thread workers", PROCESSES, THREADS, ">= 0.95"),
    ]
    sizes = [
        ("peak memory without torch, threads", THREADS),
        ("peak memory without torch, processes", PROCESSES),
        ("peak memory with torch imported", DROP_IN),
    ]
    least = [min(memory[PILLOW], memory[V2])]
    harness.print_table(
        [["comparison", "ratio", "target", ""]]
        + [harness.target_row(name, rates[a], rates[b], goal) for name, a, b, goal in speeds]
        + [harness.target_row(name, [memory[a]], least, "<= 0.5") for name, a in sizes]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--images", type=Path, required=True, help="a folder of JPEGs, at any depth"
    )
    parser.add_argument("--batches", type=int, default=32, help="for each core, in an epoch")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if options.batches <= 2 * MARGIN or options.rounds < 1:
        parser.error(f"it takes more than {2 * MARGIN} batches, and at least one round")
    harness.print_machine("torch", "torchvision", "pillow", "webdataset")
    with tempfile.TemporaryDirectory() as data:
        prepare(options.images, Path(data), options.batches * BATCH * CORES)
        # This pass also warms the cache.
        memory = {name: harness.peak_memory(name, data) for name in LOADERS}
        memory[TORCH] = harness.peak_memory()
        rates: dict[str, list[float]] = {name: [] for name in LOADERS}
        for _, name in itertools.product(range(options.rounds), LOADERS):
            rates[name].append(harness.in_child(name, data))
    report(rates, memory)


if __name__ == "__main__":
    if (arguments := harness.child_arguments()) is None:
        main()
    elif arguments:
        print(json.dumps(images_per_second(*arguments)))
    else:
        import_torch()
