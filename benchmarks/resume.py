"""What resuming costs, how large a state is, what planning a vast dataset takes, and how well the
shuffles mix a dataset that is sorted by class.

Every start is a new process. It is timed from its launch, and also from after its imports.
"""

from __future__ import annotations

import argparse
import importlib
import itertools
import json
import os
import pickle
import random
import statistics
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import harness

BATCH = 250
BUFFER = 1000
SHARDS = 100
WORKERS = 2
PEER = "WebDataset, StatefulDataLoader"
ROWS = {
    "indexed": "headrace, random access",
    "stream": f"headrace, stream with shuffle({BUFFER})",
    "peer": PEER,
}


def write_shards(folder: Path, shards: int, samples: int) -> None:
    """Links to one tar, so that any number is written at once, with its index and a manifest."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    stored_form = importlib.import_module("support.stored_form")
    folder.mkdir()
    model = folder.with_suffix(".tar")
    with model.open("wb") as file:
        for number in range(samples):
            member = tarfile.TarInfo(f"{number:06}.txt")
            member.size = 400
            file.write(member.tobuf() + b"x" * 400 + bytes(112))
        file.write(bytes(1024))
    (entry,) = stored_form.store([model])
    names = [f"{number:06}.tar" for number in range(shards)]
    for name in names:
        os.symlink(model, folder / name)
        os.symlink(f"{model}.idx", folder / f"{name}.idx")
    stored_form.write_manifest(folder, [entry | {"name": name} for name in names])


def loader_of(row: str, folder: str) -> Any:
    if row == "peer":
        import webdataset
        from torchdata.stateful_dataloader import StatefulDataLoader

        urls = sorted(map(str, Path(folder).glob("*.tar")))
        dataset = webdataset.WebDataset(urls, shardshuffle=SHARDS, detshuffle=True, seed=0)
        samples = dataset.compose(webdataset.detshuffle(BUFFER, initial=BUFFER)).to_tuple("txt")
        return StatefulDataLoader(samples, batch_size=BATCH, num_workers=WORKERS)

    import headrace as hr

    if row == "indexed":
        pipe = hr.datasets.open(folder).shuffle()
    else:
        files = hr.datapipes.ListDirFiles(folder, "*.tar").load_files()
        pipe = files.read_from_tar().group_by_key().shuffle(BUFFER)
    return hr.DataLoader(pipe.to_tuple("txt"), batch_size=BATCH, num_workers=WORKERS)


def save(row: str, folder: str, state: str, batches: int) -> int:
    loader = loader_of(row, folder)
    assert sum(1 for _ in itertools.islice(loader, batches)) == batches
    Path(state).write_bytes(pickle.dumps(loader.state_dict()))
    return 0 if row == "peer" else len(json.dumps(loader.state_dict()))


def start(row: str, folder: str, state: str | None) -> list[float]:
    """When the first batch came, and how long after the imports."""
    for name in ("webdataset", "torchdata.stateful_dataloader") if row == "peer" else ("headrace",):
        importlib.import_module(name)
    began = time.monotonic()
    loader = loader_of(row, folder)
    if state is not None:
        loader.load_state_dict(pickle.loads(Path(state).read_bytes()))
    iterator = iter(loader)
    assert len(next(iterator)[0]) == BATCH
    return [time.monotonic(), time.monotonic() - began]


def plan(folder: str, block: int | None) -> list[float]:
    """Seconds to a first batch and a state; the process's peak MB; and its MB that are not pages
    of mapped files, such as the indexes of the shards that the batch came from."""
    import headrace as hr

    began = time.monotonic()
    pipe = hr.datasets.open(folder).shuffle(block=block).shard(4095, 4096)
    loader: Any = hr.DataLoader(pipe.to_tuple("txt"), batch_size=BATCH)
    iterator = iter(loader)
    assert len(next(iterator)[0]) == min(BATCH, len(pipe))
    loader.state_dict()
    seconds = time.monotonic() - began
    status = Path("/proc/self/status").read_text()
    sizes = (int(status.split(field)[1].split()[0]) for field in ("VmHWM:", "RssAnon:"))
    return [seconds, *(size * 1024 / 1e6 for size in sizes)]


def bound_row(name: str, values: list[float], form: str, most: float) -> list[str]:
    met = "met" if statistics.median(values) < most else "MISSED"
    return [name, harness.spread(values, form), f"< {most:g}", met]


def measure_resume(root: Path, samples: int, rounds: int, rows: list[str]) -> list[list[str]]:
    folder = root / "shards"
    write_shards(folder, SHARDS, samples // SHARDS)
    table = [["ms to the first batch", "fresh", "resumed", "fresh, imported", "resumed, imported"]]
    targets = []
    for row in rows:
        state = str(root / f"{row}.state")
        size = harness.in_child("save", row, str(folder), state, samples * 9 // 10 // BATCH)
        times: list[list[float]] = [[], [], [], []]
        for _, resumed in itertools.product(range(1 if row == "peer" else rounds), (0, 1)):
            launched = time.monotonic()
            came, took = harness.in_child("start", row, str(folder), state if resumed else None)
            times[resumed].append((came - launched) * 1000)
            times[2 + resumed].append(took * 1000)
        table.append([ROWS[row], *(harness.spread(column, ".1f") for column in times)])
        if row != "peer":
            for at, since in ((0, "launch"), (2, "imports")):
                name = f"{ROWS[row]}: resumed / fresh, from the {since}"
                targets.append(harness.target_row(name, times[at + 1], times[at], "<= 1.2"))
        if row == "indexed":
            targets.append(bound_row(f"{ROWS[row]}: bytes of state", [size], ".0f", 2000))
    print(f"\nResuming at 90% of {samples:,} samples:")
    harness.print_table(table)
    return targets


def measure_planning(root: Path, shards: int, samples: int, rounds: int) -> list[list[str]]:
    write_shards(root / "vast", shards, samples)
    print(
        f"\nPlanning is of {shards * samples:,} samples in {shards:,} shards, for 1 of 4,096 ranks."
    )
    targets = []
    for name, block in (("shuffle()", None), ("shuffle(block=1000)", 1000)):
        runs = [harness.in_child("plan", str(root / "vast"), block) for _ in range(rounds)]
        targets.append(bound_row(f"planning {name}: s", [run[0] for run in runs], ".2f", 1))
        targets.append(bound_row(f"planning {name}: MB", [run[1] for run in runs], ".0f", 100))
        own = harness.spread([run[2] for run in runs], ".0f")
        targets.append([f"planning {name}: MB without mapped files", own, "", ""])
    return targets


def mixing(order: Iterable[int], per_class: int) -> list[str]:
    """The classes in a batch, and in 100 batches in a row, over the first 200 of them."""
    classes = [index // per_class for index in itertools.islice(order, 200 * 256)]
    return [
        f"{statistics.mean(len({*classes[at : at + n]}) for at in range(0, len(classes), n)):.0f}"
        for n in (256, 100 * 256)
    ]


def measure_quality() -> None:
    from headrace.datapipes import SequenceWrapper

    size, per_class = 1_000_000, 1000
    numbers = SequenceWrapper(range(size))
    orders: dict[str, Iterable[int]] = {
        "Python's random.sample": random.Random(0).sample(range(size), 200 * 256),
        "shuffle()": numbers.shuffle(),
        "shuffle(block=100)": numbers.shuffle(block=100),
        "shuffle(block=1000)": numbers.shuffle(block=1000),
        "shuffle(block=100, lanes=192)": numbers.shuffle(block=100, lanes=192),
        "shuffle(10_000)": numbers.shuffle(10_000),
        "no shuffle": numbers,
    }
    print(f"\n{size // per_class:,} classes of {per_class:,} samples, sorted by class:")
    rows = [[name, *mixing(order, per_class)] for name, order in orders.items()]
    harness.print_table([["order", "classes in a batch of 256", "in 100 batches"], *rows])


def main() -> None:
    if (arguments := harness.child_arguments()) is not None:
        jobs: dict[str, Any] = {"save": save, "start": start, "plan": plan}
        print(json.dumps(jobs[arguments[0]](*arguments[1:])))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000, help="of the epoch to resume")
    parser.add_argument("--shards", type=int, default=100_000, help="of the dataset to plan")
    parser.add_argument("--shard-samples", type=int, default=100_000, help="in each of those")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=[*ROWS])
    options = parser.parse_args()
    harness.print_machine("torch", "torchdata", "webdataset")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        os.environ["HEADRACE_CACHE"] = str(root / "cache")
        targets = measure_resume(root, options.samples, options.rounds, options.rows)
        targets += measure_planning(root, options.shards, options.shard_samples, options.rounds)
    measure_quality()
    harness.print_table([["", "measured", "target", ""], *targets])


if __name__ == "__main__":
    main()
