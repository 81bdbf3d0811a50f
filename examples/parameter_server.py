"""Trains a perceptron on Fashion-MNIST with a parameter server, and trainers that use it over RPC.

Each trainer reads its own share of the data, fetches the weights, and has the server step with its
gradients, without waiting for the others. This starts them all on one machine.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import secrets
import sys
from typing import Any

import headrace as hr
from headrace import nn
from headrace.distributed import autograd, rpc
from headrace.distributed.optim import DistributedOptimizer
from headrace.futures import wait_all

FOLDER = "/usr/share/datasets/fashion-mnist"


def scores(weights: list[hr.Tensor], images: hr.Tensor) -> hr.Tensor:
    hidden = nn.functional.linear(images.flatten(1).float() / 128 - 1, *weights[:2]).relu()
    return nn.functional.linear(hidden, *weights[2:])


@rpc.register
def fetch(references: list[rpc.RRef[hr.Tensor]]) -> list[hr.Tensor]:
    return [reference.local_value() for reference in references]


@rpc.register
def train(
    references: list[rpc.RRef[hr.Tensor]], folder: str, share: int, shares: int, epoch: int
) -> float:
    """One trainer's part of an epoch. It gives the mean loss."""
    pipe = hr.datasets.open(folder, split="train").shuffle().shard(share, shares)
    loader = hr.DataLoader[Any](pipe, 64, seed=0)
    loader.set_epoch(epoch)
    optimizer = DistributedOptimizer(hr.optim.SGD, references, lr=0.05 / epoch)
    total = 0.0
    for batch in loader:
        with autograd.context() as context:
            weights = rpc.rpc_sync("server", fetch, args=(references,))
            loss = nn.functional.cross_entropy(scores(weights, batch["image"]), batch["label"])
            # The gradients go back the way that the weights came.
            autograd.backward(context, [loss])
            optimizer.step(context)
        total += float(loss.item())
    return total / len(loader)


@hr.no_grad()
def accuracy(weights: list[hr.Tensor], dataset: Any) -> float:
    batches = hr.DataLoader[Any](dataset, 1000)
    right = sum(int((scores(weights, b["image"]).argmax(1) == b["label"]).sum()) for b in batches)
    return right / len(dataset)


def join(name: str, rank: int, options: argparse.Namespace) -> None:
    hr.set_num_threads(1)
    address = rpc.RpcBackendOptions(init_method=f"tcp://127.0.0.1:{options.port}")
    rpc.init_rpc(name, rank=rank, world_size=options.trainers + 1, rpc_backend_options=address)


def be_trainer(rank: int, options: argparse.Namespace) -> None:
    join(f"trainer {rank}", rank, options)
    # It serves calls until the server is done too.
    rpc.shutdown()


def be_server(options: argparse.Namespace) -> None:
    test = hr.datasets.open(options.folder, split="test")
    os.environ["HEADRACE_RPC_SECRET"] = secrets.token_hex(32)
    ranks = range(1, options.trainers + 1)
    for rank in ranks:
        multiprocessing.get_context("spawn").Process(
            target=be_trainer, args=(rank, options), daemon=True
        ).start()
    join("server", 0, options)

    hr.manual_seed(0)
    weights: list[hr.Tensor] = [*nn.Linear(784, 128).parameters(), *nn.Linear(128, 10).parameters()]
    references = [rpc.RRef(weight) for weight in weights]
    for epoch in range(1, options.epochs + 1):
        shares = [(references, options.folder, rank - 1, len(ranks), epoch) for rank in ranks]
        losses = wait_all(rpc.rpc_async(r, train, shares[r - 1], timeout=3600) for r in ranks)
        loss, score = sum(losses) / len(ranks), accuracy(weights, test)
        print(f"epoch {epoch}: loss {loss:.3f}, test accuracy {score:.2%}", flush=True)
    rpc.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=FOLDER, help="with the four IDX files")
    parser.add_argument("--trainers", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--port", type=int, default=29502)
    options = parser.parse_args()
    if options.trainers < 1:
        parser.error("--trainers must be at least 1")
    try:
        be_server(options)
    except (OSError, ValueError, hr.Error) as error:
        sys.exit(f"parameter_server: {error}")


if __name__ == "__main__":
    main()
