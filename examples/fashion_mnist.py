"""Trains a small CNN on Fashion-MNIST, as Debian's package dataset-fashion-mnist installs it."""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import headrace as hr
from headrace import nn
from models import small_cnn

FOLDER = "/usr/share/datasets/fashion-mnist"


def scaled(images: hr.Tensor) -> hr.Tensor:
    return (images.float() / 128 - 1).contiguous(memory_format=hr.channels_last)


@hr.no_grad()
def accuracy(model: nn.Module, dataset: Any) -> float:
    model.eval()
    right = 0
    for batch in hr.DataLoader[Any](dataset, 250):
        right += int((model(scaled(batch["image"])).argmax(1) == batch["label"]).sum())
    return right / len(dataset)


def train(options: argparse.Namespace) -> None:
    hr.manual_seed(0)
    training = hr.datasets.open(options.folder, split="train")
    test = hr.datasets.open(options.folder, split="test")
    loader = hr.DataLoader[Any](training, 128, shuffle=True, seed=0)
    model = small_cnn().to(memory_format=hr.channels_last)
    optimizer = hr.optim.AdamW(model.parameters())
    schedule = hr.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, options.epochs * len(loader))
    parts: dict[str, Any] = {"model": model, "optim": optimizer, "lr": schedule, "loader": loader}

    done = 0
    if options.checkpoint is not None and options.checkpoint.exists():
        saved = hr.load(options.checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        hr.set_rng_state(saved["random"])
        done = saved["epoch"]

    for epoch in range(done + 1, options.epochs + 1):
        start = time.perf_counter()
        model.train()
        for batch in loader:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(scaled(batch["image"])), batch["label"])
            loss.backward()
            optimizer.step()
            schedule.step()
        seconds = time.perf_counter() - start
        if options.checkpoint is not None:
            state = {name: part.state_dict() for name, part in parts.items()}
            hr.save(state | {"random": hr.get_rng_state(), "epoch": epoch}, options.checkpoint)
        score = accuracy(model, test)
        print(f"epoch {epoch}: {seconds:.0f} s, test accuracy {score:.2%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=FOLDER, help="with the four IDX files")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--checkpoint", type=Path, help="saved after each epoch, and resumed from")
    try:
        train(parser.parse_args())
    except (OSError, ValueError, hr.Error) as error:
        sys.exit(f"fashion_mnist: {error}")


if __name__ == "__main__":
    main()
