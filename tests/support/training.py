"""Trains with each real trainer, as one rank, and writes down what each run was given.

Usage: training.py FOLDER, with RANK, WORLD_SIZE and the rest as torchrun sets them.
"""

import json
import multiprocessing
import os
import sys
import traceback
from pathlib import Path

import lightning
import torch
import transformers
from accelerate import Accelerator, DataLoaderConfiguration, skip_first_batches
from lightning.pytorch.plugins.environments import TorchElasticEnvironment
from torch.utils.data.datapipes.iter import IterableWrapper

import headrace.datapipes as dp
import headrace.torch as ht
from headrace.torch import transforms as T

FOLDER = Path(sys.argv[1])
RANK, WORLD = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
SIZE = 24
EPOCHS = 2


def record(index):
    """`ours` says whether one of headrace's workers made it."""
    ours = multiprocessing.current_process().name.startswith("headrace")
    return {"index": torch.tensor(index), "ours": torch.tensor(ours)}


def marked(samples):
    """A collate_fn that needs torch tensors."""
    torch.stack([image for image, _ in samples])
    return ht.default_collate([record(label) for _, label in samples])


class Records(ht.Dataset):
    def __len__(self):
        return SIZE

    def __getitem__(self, index):
        return record(index)


class Flaky(Records):
    def __getitem__(self, index):
        if index == 5:
            raise OSError("unreadable")
        return record(index)


def source(name):
    """A dataset, and the arguments that make each epoch's order a new one."""
    images = FOLDER / "images"
    return {
        "dataset": lambda: (Records(), {"shuffle": True}),
        "folder": lambda: (
            ht.datasets.ImageFolder(images, T.ToTensor()),
            {"shuffle": True, "collate_fn": marked},
        ),
        "indexed": lambda: (dp.SequenceWrapper(range(SIZE)).shuffle().map(record), {}),
        "stream": lambda: (dp.IterableWrapper(range(SIZE)).shuffle(16).map(record), {}),
        "datapipe": lambda: (
            IterableWrapper(range(SIZE)).shuffle().sharding_filter().map(record),
            {},
        ),
        "flaky": lambda: (Flaky(), {"shuffle": True, "on_error": "skip", "seed": 1}),
    }[name]()


def loader_of(name, workers=2):
    dataset, options = source(name)
    return ht.DataLoader(dataset, 3, num_workers=workers, **options)


def rows(batch):
    return list(zip(batch["index"].tolist(), batch["ours"].tolist(), strict=True))


def with_lightning(name, hook=False, workers=2):
    seen = [[] for _ in range(EPOCHS)]

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(()))

        def training_step(self, batch):
            seen[self.current_epoch] += rows(batch)
            return self.weight**2

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

        def train_dataloader(self):
            return loader_of(name, workers)

    several = {"strategy": "ddp", "plugins": TorchElasticEnvironment()} if WORLD > 1 else {}
    trainer = lightning.Trainer(
        accelerator="cpu", devices=WORLD, max_epochs=EPOCHS, barebones=True, **several
    )
    trainer.fit(Module(), None if hook else loader_of(name, workers))
    return seen


def with_accelerate(name, keep=False, resume=False, **configuration):
    accelerator = Accelerator(cpu=True, dataloader_config=DataLoaderConfiguration(**configuration))
    if keep:
        ht.keep_workers(accelerator)
    loader = accelerator.prepare(loader_of(name))
    seen = []
    for epoch in range(EPOCHS):
        loader.set_epoch(epoch)
        batches = loader
        if resume:
            rest = skip_first_batches(loader, 1)
            batches = [next(iter(loader)), *rest]
        seen.append([row for batch in batches for row in rows(batch)])
    return seen


def with_trainer(name, keep=False, **options):
    seen = [[] for _ in range(EPOCHS)]
    steps = SIZE // 3 // WORLD

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(()))

        def forward(self, index, ours):
            seen[trainer.state.global_step // steps] += rows({"index": index, "ours": ours})
            return {"loss": self.weight**2}

    arguments = transformers.TrainingArguments(
        FOLDER / "output",
        per_device_train_batch_size=3,
        max_steps=EPOCHS * steps,
        dataloader_num_workers=2,
        dataloader_pin_memory=False,
        use_cpu=True,
        ddp_backend="gloo" if WORLD > 1 else None,
        report_to="none",
        save_strategy="no",
        disable_tqdm=True,
    )
    dataset, given = source(name)
    collator = given.get("collate_fn")
    trainer = transformers.Trainer(Model(), arguments, collator, dataset)
    if keep:
        ht.keep_workers(trainer, **options)
    trainer.train()
    return seen


def main():
    results = {}
    for runner, name, options in json.loads((FOLDER / "runs.json").read_text()):
        # As in a program that sets no seed, each rank has its own.
        torch.manual_seed(RANK)
        try:
            result = globals()[f"with_{runner}"](name, **options)
        except Exception:
            result = traceback.format_exc()
        results[json.dumps([runner, name, options])] = result
    (FOLDER / f"{RANK}.json").write_text(json.dumps(results))
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
