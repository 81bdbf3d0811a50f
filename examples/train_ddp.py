"""Trains a small classifier with DistributedDataParallel, and goes on exactly after a kill.

    torchrun --nproc-per-node 2 examples/train_ddp.py SHARDS CHECKPOINT

SHARDS holds samples with the fields "jpg" and "cls", as `headrace convert` writes them. Run it
again, on any number of processes, and it continues from the checkpoint.
"""

import argparse
import os
from pathlib import Path

import torch
from torch import distributed, nn

import headrace as hr
from headrace import transforms as T


def save(state: dict[str, object], path: Path) -> None:
    """A kill leaves the old checkpoint or the new one."""
    torch.save(state, path.with_suffix(".new"))
    os.replace(path.with_suffix(".new"), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=24, help="over all processes")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--save-every", type=int, default=4, help="steps")
    options = parser.parse_args()
    distributed.init_process_group("gloo")
    rank, ranks = distributed.get_rank(), distributed.get_world_size()

    dataset = hr.datasets.open(options.shards)
    augment = T.Compose([T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor()])
    pipe = dataset.shuffle().shard().decode().map(augment, key="jpg").to_tuple("jpg", "cls")
    loader = hr.DataLoader[tuple[torch.Tensor, torch.Tensor]](
        pipe, options.batch_size // ranks, num_workers=options.workers, seed=0, output="torch"
    )

    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 8, 5, 4), nn.ReLU(), nn.Flatten(), nn.Linear(392, len(dataset.classes))]
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    step = first_epoch = 0
    if options.checkpoint.exists():
        state = torch.load(options.checkpoint)
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        # The first rank's state serves every rank.
        loader.load_state_dict(state["loader"])
        step, first_epoch = state["step"], state["epoch"]

    for epoch in range(first_epoch, options.epochs):
        loader.set_epoch(epoch)
        for images, labels in loader:
            loss = nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            distributed.all_reduce(total := loss.detach())
            if rank == 0:
                print(f"step {step} loss {total.item() / ranks!r}", flush=True)
            if rank == 0 and step % options.save_every == 0:
                parts = {"model": model, "optimizer": optimizer, "loader": loader}
                state = {name: part.state_dict() for name, part in parts.items()}
                save({**state, "step": step, "epoch": epoch}, options.checkpoint)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
