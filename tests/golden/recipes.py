"""The loaders, optimisers and models of which the golden files were made.

Changing one makes its file useless. Add a new one instead, and run make.py.
"""

import itertools
from pathlib import Path

import fsspec
import numpy as np

import headrace as hr
import headrace.datapipes as dp
from headrace import nn
from headrace import transforms as T
from headrace.optim import lr_scheduler as schedulers

GOLDEN = Path(__file__).parent / "v1"
DATA = GOLDEN / "data"


def numbers(first=0, count=12):
    return dp.SequenceWrapper(range(first, first + count))


def opened(name, **options):
    """Each of the datasets holds the numbers up to 12."""
    return hr.datasets.open(DATA / name, **options)


def only_field(sample):
    [value] = (value for name, value in sample.items() if not name.startswith("__"))
    return int(value)


def second(pair):
    return pair[1]


def is_odd(number):
    return number % 2


def twice(number):
    return [number, number]


def document(number):
    return [number + 1] * (1 + number % 3)


def tokens(row):
    return row["tokens"]


def picture(number):
    return hr.arange(100, dtype=hr.uint8).view(1, 10, 10) + number


class Counter(hr.IterableDataset):
    def __init__(self):
        self.next = 0

    def __iter__(self):
        worker = hr.get_worker_info()
        while self.next < 11:
            self.next += 1
            yield self.next + 100 * (worker.id if worker else 0)
        self.next = 0

    def state_dict(self):
        return {"next": (self.next,), "kinds": [b"\xff", np.arange(2), {1: 2**60}]}

    def load_state_dict(self, state):
        assert repr(state["kinds"]) == repr([b"\xff", np.arange(2), {1: 2**60}])
        (self.next,) = state["next"]


def _file(name, **options):
    return lambda: opened(name, **options).map(only_field)


def _members(name):
    files = dp.LoadFilesFromDisk([DATA / name])
    return files.read_from_archive().group_by_key().map(only_field)


def _documents():
    return numbers().shuffle().map(document)


def endless_mix():
    return numbers().shuffle().repeat().mix(numbers(20).repeat())


FILES = {
    **{
        name: _file(name)
        for name in (
            *("n.jsonl", "n.jsonl.gz", "n.csv", "n.csv.gz", "n.txt", "n.txt.gz", "n.parquet"),
            *("n.arrow", "n.npy", "n.npz", "n.tfrecord", "n.tfrecord.gz", "n.tgz", "n.zip"),
            *("mds", "shards"),
        )
    },
    "n.bin": _file("n.bin", dtype="uint16", sequence_length=1),
    "zip members": lambda: _members("n.zip"),
    "tgz members": lambda: _members("n.tgz"),
    "seekable members": lambda: _members("shards/shard-000000.tar.zst"),
}
PIPES = {
    **FILES,
    "ImageFolder": lambda: hr.datasets.ImageFolder(DATA / "images.zip").shuffle().map(second),
    "iterable": lambda: dp.IterableWrapper(Counter()),
    "buffer of files": lambda: opened("n.jsonl.gz").shuffle(4).map(only_field),
    "filter": lambda: numbers(0, 24).shuffle().filter(is_odd),
    "flat_map": lambda: numbers(0, 6).shuffle().flat_map(twice),
    "map of lists": lambda: numbers().shuffle().map(sorted, batch_size=5),
    "batch": lambda: numbers().shuffle(4).batch(5).collate().unbatch(),
    "bucket": lambda: _documents().bucket(4, buffer_size=8).unbatch().map(max),
    "pack": lambda: _documents().pack(3, buffer_rows=3).map(tokens),
    "dense pack": lambda: _documents().pack(3, dense=True, eos=0, dtype=hr.int32).map(tokens),
    "segment": lambda: _documents().segment(0).map(tokens).map(max),
    "concat": lambda: numbers(0, 3).shuffle(2).concat(numbers(10, 9).shuffle()),
    "zip": lambda: numbers().shuffle(4).zip(numbers(100).shuffle()).map(sum),
    "interleave": lambda: numbers(0, 2).shuffle(2).interleave(numbers(10, 9).shuffle()),
    "mix": lambda: numbers(0, 6).shuffle().mix(numbers(10, 6), weights=[2, 1], seed=3),
    "mix again": lambda: numbers(0, 2).shuffle().mix(numbers(10, 6), on_end="restart"),
    "slices": lambda: numbers(0, 20).shuffle(4).skip(2).take(11).enumerate(100).map(sum),
    "repeat": lambda: numbers(0, 3).shuffle().repeat(),
    "cache": lambda: numbers().cache().shuffle(4),
    "random crop": lambda: numbers().map(picture).map(T.RandomCrop(1)),
    "endless share": lambda: endless_mix().shard(1, 2),
}


def _torch_loader(**options):
    import torch

    import headrace.torch

    torch.manual_seed(0)
    return headrace.torch.DataLoader(list(range(12)), 2, shuffle=True, **options)


def _sampled(sampler):
    return hr.DataLoader(list(range(24)), 2, sampler=sampler, seed=7)


LOADERS = {name: lambda pipe=pipe: hr.DataLoader(pipe(), 2, seed=7) for name, pipe in PIPES.items()}
LOADERS |= {
    "shuffle=True": lambda: hr.DataLoader(list(range(12)), 2, shuffle=True, seed=7),
    "weighted sampler": lambda: _sampled(hr.WeightedRandomSampler(list(range(24)), 12)),
    "distributed sampler": lambda: _sampled(hr.DistributedSampler(range(24), 2, 1)),
    "replicas": lambda: hr.DataLoader(Counter(), 2, num_workers=2, seed=7),
    "torch": _torch_loader,
    "torch with a seed": lambda: _torch_loader(seed=7),
}


def state_name(name):
    return name.replace(" ", "-").replace("=", "-") + ".json"


def following(batches, loader):
    """The numbers of up to four of `batches`, and of the first of the next epoch."""
    taken = [*itertools.islice(batches, 4), next(iter(loader))]
    return " ".join(str(n) for batch in taken for n in batch.flatten().tolist())


def _in_sequence(optimizer):
    parts = [schedulers.ConstantLR(optimizer, 0.5, 2), schedulers.ExponentialLR(optimizer, 0.9)]
    return schedulers.SequentialLR(optimizer, parts, [4])


def _chained(optimizer):
    parts = [schedulers.StepLR(optimizer, 2, 0.5), schedulers.ExponentialLR(optimizer, 0.9)]
    return schedulers.ChainedScheduler(parts)


OPTIMIZERS = {
    "SGD": lambda weights: hr.optim.SGD(weights, 0.1, momentum=0.9),
    "Adam": lambda weights: hr.optim.Adam(weights, 0.1, amsgrad=True),
    "AdamW": lambda weights: hr.optim.AdamW(weights, 0.1),
    "RMSprop": lambda weights: hr.optim.RMSprop(weights, 0.01, momentum=0.5, centered=True),
    "SparseAdam": lambda weights: hr.optim.SparseAdam(weights, 0.1),
}
SCHEDULERS = {
    "LambdaLR": lambda it: schedulers.LambdaLR(it, lambda step: 1 / (1 + step)),
    "MultiplicativeLR": lambda it: schedulers.MultiplicativeLR(it, lambda step: 1 / (1 + step)),
    "StepLR": lambda it: schedulers.StepLR(it, 2, 0.5),
    "MultiStepLR": lambda it: schedulers.MultiStepLR(it, [1, 4], 0.5),
    "ConstantLR": lambda it: schedulers.ConstantLR(it, 0.5, 4),
    "LinearLR": lambda it: schedulers.LinearLR(it, 0.2, 1, 4),
    "ExponentialLR": lambda it: schedulers.ExponentialLR(it, 0.5),
    "PolynomialLR": lambda it: schedulers.PolynomialLR(it, 10, 2),
    "CosineAnnealingLR": lambda it: schedulers.CosineAnnealingLR(it, 10),
    "CosineAnnealingWarmRestarts": lambda it: schedulers.CosineAnnealingWarmRestarts(it, 2, 2),
    "CyclicLR": lambda it: schedulers.CyclicLR(it, 0.01, 0.1, 4),
    "OneCycleLR": lambda it: schedulers.OneCycleLR(it, 0.1, 10),
    "ReduceLROnPlateau": lambda it: schedulers.ReduceLROnPlateau(it, patience=3),
    "SequentialLR": _in_sequence,
    "ChainedScheduler": _chained,
}


class Training:
    """One weight that descends a parabola, under an optimiser or under a scheduler of SGD."""

    def __init__(self, name):
        self.model = nn.Embedding(1, 1, sparse=name == "SparseAdam")
        nn.init.ones_(self.model.weight)
        self.optimizer = OPTIMIZERS.get(name, OPTIMIZERS["SGD"])(self.model.parameters())
        self.parts = {"model": self.model, "optimizer": self.optimizer}
        if name in SCHEDULERS:
            self.parts["scheduler"] = SCHEDULERS[name](self.optimizer)

    def run(self, steps):
        """The weight and the rate after them."""
        for _ in range(steps):
            self.optimizer.zero_grad()
            self.model(hr.tensor([0])).square().sum().backward()
            self.optimizer.step()
            if scheduler := self.parts.get("scheduler"):
                scheduler.step(*[1.0] * isinstance(scheduler, schedulers.ReduceLROnPlateau))
        return self.model.weight.item(), self.optimizer.param_groups[0]["lr"]


class Residual(nn.Module):
    """It has each kind of layer that is packed or quantized."""

    def __init__(self):
        super().__init__()
        self.first, self.norm = nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4)
        self.second, self.head = nn.Conv2d(4, 4, 3, padding=1), nn.Linear(4, 3)
        with hr.no_grad():
            for number, weight in enumerate(self.parameters()):
                weight.copy_(hr.arange(float(weight.numel())).add(number).sin().view_as(weight))
        self.eval()

    def forward(self, images):
        x = self.norm(self.first(images)).relu()
        x = nn.functional.max_pool2d((self.second(x) + x).relu(), 2)
        return self.head(nn.functional.adaptive_avg_pool2d(x, 1).flatten(1))


def images():
    return hr.arange(72.0).cos().view(2, 1, 6, 6)


def quantized(calibration):
    mapping = hr.quantization.get_default_qconfig_mapping()
    prepared = hr.quantization.prepare_fx(Residual(), mapping, (images(),))
    with hr.no_grad():
        prepared(calibration)
    return hr.quantization.convert_fx(prepared)


class Timeless(fsspec.AbstractFileSystem):
    """Serves DATA under URLs and versions that are the same on every machine."""

    protocol = "golden"
    cachable = False

    def __init__(self):
        super().__init__()
        self.fetched = 0

    def info(self, path, **options):
        return {"name": path, "type": "file", "size": (DATA / path).stat().st_size, "ETag": "1"}

    def cat_file(self, path, start=None, end=None, **options):
        content = (DATA / path).read_bytes()[start:end]
        self.fetched += len(content)
        return content


# The files whose scans are kept when they are remote.
SCANNED = ["n.zip", "n.parquet", "n.arrow", "n.csv"]


def long_lines(folder):
    """A local file that is large enough for its scan to be kept."""
    (folder / "long.txt").write_text("".join(letter * 400_000 + "\n" for letter in "abc"))
    return folder / "long.txt"
