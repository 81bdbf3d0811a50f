"""JSONL against a `json.loads` loop, a second start, and ten times the data.

Every row parses every field of every line of the same warm file, and adds up each record's label:

- `json.loads` loop: a Python dict for each line of a text file.
- plain loop: the same dicts, from `for record in hr.datasets.open(path)`, on one thread.
- `json.loads` batches: those dicts, regrouped by 256 into lists of strings and NumPy arrays.
- loader: the same batches from `hr.DataLoader`, with a thread worker for each core.

Our times include opening the file with an empty cache, and so the scan for its index.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import harness
import headrace as hr

BATCH = 256
ROUNDS = 5
# The words in a record's text, and how many records there are at scale 1.
SHAPES = {"short records": (20, 1_000_000), "long records": (400, 100_000)}


def write(path: Path, words: int, count: int) -> None:
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(5000)]
    vocabulary += ["café", '"quoted"', "end.\n"] * 10
    texts = [" ".join(rng.choices(vocabulary, k=words)) for _ in range(1000)]
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            record = {
                "id": number,
                "text": texts[number % len(texts)],
                "source": "web",
                "label": number % 10,
                "score": rng.random(),
            }
            file.write(json.dumps(record) + "\n")


def loads_loop(path: Path) -> int:
    with path.open(encoding="utf-8") as file:
        return sum(json.loads(line)["label"] for line in file)


def plain_loop(path: Path) -> int:
    return sum(record["label"] for record in hr.datasets.open(path))


def loads_batches(path: Path) -> int:
    total = 0
    with path.open(encoding="utf-8") as file:
        while records := [json.loads(line) for line in itertools.islice(file, BATCH)]:
            columns = {name: [record[name] for record in records] for name in records[0]}
            batch = {k: v if isinstance(v[0], str) else np.array(v) for k, v in columns.items()}
            total += int(np.sum(batch["label"]))
    return total


def loader(path: Path) -> int:
    dataset = hr.datasets.open(path)
    batches: hr.DataLoader[Any]
    with hr.DataLoader(dataset, BATCH, num_workers=harness.CORES, output="numpy") as batches:
        return sum(int(np.sum(batch["label"])) for batch in batches)


READERS = {
    "json.loads loop": loads_loop,
    "plain loop": plain_loop,
    "json.loads batches": loads_batches,
    "loader": loader,
}


def first_record(path: Path) -> int:
    return int(hr.datasets.open(path)[-1]["label"])


def seconds(read: Callable[[Path], int], path: Path, expected: int, runs: int = 1) -> list[float]:
    """Of each of `runs` in a row, of which the first has an empty cache."""
    times = []
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, HEADRACE_CACHE=cache):
        for _ in range(runs):
            start = time.perf_counter()
            total = read(path)
            times.append(time.perf_counter() - start)
            if total != expected:
                raise AssertionError(f"{read.__name__} gave {total}, not {expected}")
    return times


def run(scale: float) -> None:
    """Prints the tables. At scale 1, each file has some 250 MB."""
    rates = [["JSONL", "reader", "records/s"]]
    targets = [["comparison", "ratio", "target", ""]]
    starts = [["JSONL", "MB", "first start, ms", "second start, ms"]]
    for shape, (words, full) in SHAPES.items():
        count = max(round(full * scale / 100), 1) * 100
        labels = 45 * count // 10
        with tempfile.TemporaryDirectory() as folder:
            path, tenth = Path(folder, "all.jsonl"), Path(folder, "tenth.jsonl")
            write(path, words, count)
            write(tenth, words, count // 10)
            times: dict[str, list[float]] = {name: [] for name in READERS}
            small, opens = [], []
            for _ in range(ROUNDS):
                for name, read in READERS.items():
                    times[name] += seconds(read, path, labels)
                small += seconds(plain_loop, tenth, labels // 10)
                opens.append([1000 * took for took in seconds(first_record, path, 9, runs=2)])
            size = f"{path.stat().st_size / 1e6:,.0f}"
        speed = {name: [count / took for took in times[name]] for name in READERS}
        rates += [[shape, name, harness.spread(speed[name], ",.0f")] for name in READERS]
        starts.append(
            [shape, size, *(harness.spread(ms, ".1f") for ms in zip(*opens, strict=True))]
        )
        for ours, theirs in (
            ("plain loop", "json.loads loop"),
            ("loader", "json.loads loop"),
            ("loader", "json.loads batches"),
        ):
            name = f"{shape}: {ours}, against {theirs}"
            targets.append(harness.target_row(name, speed[ours], speed[theirs], ">= 3"))
        name = f"{shape}: time for ten times the data"
        targets.append(harness.target_row(name, times["plain loop"], small, "<= 11"))
    for table in (rates, starts, targets):
        harness.print_table(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="of the files' size")
    scale = parser.parse_args().scale
    harness.print_machine("numpy")
    run(scale)
