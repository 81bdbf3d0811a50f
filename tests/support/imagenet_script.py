"""An ImageNet training script as people have them, written for PyTorch and torchvision.

test_moving_over.py runs it as it is, and again with nothing but its imports changed.
"""

import argparse
import json
import os
import zlib
from pathlib import Path

import torch
import torch.distributed as dist
import torch.utils.data as data
import torchvision.datasets as datasets
import torchvision.transforms as v1
import torchvision.transforms.v2 as v2
from torch import nn
from torch.utils.data import Subset
from torch.utils.data.dataloader import default_collate
from torch.utils.data.distributed import DistributedSampler
from torchvision.transforms import autoaugment
from torchvision.transforms.functional import InterpolationMode

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Preset:
    """Scripts tend to keep their `Compose` in a class such as this."""

    def __init__(self, args, training):
        T = v2 if args.v2 else v1  # noqa: N806
        mode = InterpolationMode(args.interpolation)
        if not training:
            steps = [T.Resize(args.size + 8, mode, antialias=True), T.CenterCrop(args.size)]
        else:
            steps = [T.RandomResizedCrop(args.size, interpolation=mode, antialias=True)]
            steps.append(T.RandomHorizontalFlip(0.5))
            if args.policy == "ra":
                steps.append(T.RandAugment(interpolation=mode, magnitude=9))
            elif args.policy == "ta_wide":
                steps.append(T.TrivialAugmentWide(interpolation=mode))
            elif args.policy:
                steps.append(T.AutoAugment(autoaugment.AutoAugmentPolicy(args.policy), mode))
        steps.append(T.PILToTensor())
        steps.append(
            T.ToDtype(torch.float, scale=True) if args.v2 else T.ConvertImageDtype(torch.float)
        )
        steps.append(T.Normalize(mean=MEAN, std=STD))
        if training:
            steps.append(T.RandomErasing(p=0.25))
        if args.v2:
            steps.append(T.ToPureTensor())
        self.transforms = T.Compose(steps)

    def __call__(self, img):
        return self.transforms(img)


class RepeatingSampler(data.Sampler):
    """Repeated augmentation: each image comes twice, on different ranks."""

    def __init__(self, dataset, rank, world_size):
        self.size, self.rank, self.world_size, self.epoch = len(dataset), rank, world_size, 0

    def __len__(self):
        return self.size // self.world_size

    def __iter__(self):
        order = torch.randperm(self.size, generator=torch.Generator().manual_seed(self.epoch))
        twice = order.repeat_interleave(2).tolist()
        return iter(twice[self.rank :: self.world_size][: len(self)])

    def set_epoch(self, epoch):
        self.epoch = epoch


def folder(args, split, rank):
    transform = Preset(args, training=split == "train")
    if args.fake:
        return datasets.FakeData(20, (3, 40, 48), 3, transform)
    cache = args.output / f"{split}-{rank}.pt"
    if cache.exists():
        return torch.load(cache, weights_only=False)
    dataset = datasets.ImageFolder(os.path.join(args.data, split), transform)
    assert len(dataset.samples) == len(dataset.targets) == len(dataset.imgs)
    torch.save(dataset, cache)
    return dataset


def evaluate(loader):
    return [[zlib.crc32(images.numpy().tobytes()), labels.tolist()] for images, labels in loader]


def run(rank, args):
    torch.manual_seed(0)
    if args.ranks > 1:
        store = f"file://{args.output}/store-{args.epochs}"
        dist.init_process_group("gloo", init_method=store, rank=rank, world_size=args.ranks)
    training, validation = folder(args, "train", rank), folder(args, "val", rank)
    classes = 3 if args.fake else len(training.classes)

    sampler, val_sampler = data.RandomSampler(training), data.SequentialSampler(validation)
    if args.ranks > 1:
        sampler = DistributedSampler(training)
        val_sampler = DistributedSampler(validation, shuffle=False, drop_last=True)
    if args.repeat:
        sampler = RepeatingSampler(training, rank, args.ranks)

    collate_fn = default_collate
    if args.mix:
        mix = v2.RandomChoice(
            [v2.MixUp(alpha=0.2, num_classes=classes), v2.CutMix(num_classes=classes)]
        )

        def collate_fn(batch):
            return mix(*default_collate(batch))

    common = {"batch_size": args.batch_size, "num_workers": args.workers, "pin_memory": True}
    common["multiprocessing_context"] = args.start_method
    loader = data.DataLoader(
        training, sampler=sampler, collate_fn=collate_fn, persistent_workers=True, **common
    )
    val_loader = data.DataLoader(validation, sampler=val_sampler, **common)

    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, classes)
    )
    parallel = nn.parallel.DistributedDataParallel(model) if args.ranks > 1 else model
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    checkpoint, first = args.output / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        first = saved["epoch"] + 1

    for epoch in range(first, args.epochs):
        if hasattr(sampler, "set_epoch"):
            sampler.set_epoch(epoch)
        log = {"length": len(loader), "batches": [], "losses": []}
        for images, targets in loader:
            loss = nn.functional.cross_entropy(parallel(images), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            log["batches"].append([list(images.shape), str(images.dtype), targets.tolist()])
            log["losses"].append(loss.item())
        log["validation"] = evaluate(val_loader)
        covered = len(val_loader.sampler) * args.ranks
        if covered < len(val_loader.dataset):
            rest = Subset(val_loader.dataset, range(covered, len(val_loader.dataset)))
            log["remainder"] = evaluate(data.DataLoader(rest, **common))
        (args.output / f"log-{epoch}-{rank}.json").write_text(json.dumps(log))
        if rank == 0:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save({**state, "epoch": epoch}, checkpoint)
    if args.ranks > 1:
        dist.destroy_process_group()
    return loader, val_loader


def main(argv=None):
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    parser.add_argument("output", type=Path)
    for name, default in {
        "epochs": 1,
        "size": 32,
        "batch-size": 4,
        "workers": 2,
        "ranks": 1,
    }.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--interpolation", default="bilinear")
    parser.add_argument("--policy")
    parser.add_argument("--start-method")
    for name in ("v2", "mix", "repeat", "fake"):
        parser.add_argument(f"--{name}", action="store_true")
    args = parser.parse_args(argv)
    args.output.mkdir(exist_ok=True)
    if args.ranks > 1:
        return torch.multiprocessing.spawn(run, (args,), args.ranks)
    return run(0, args)


if __name__ == "__main__":
    main()
