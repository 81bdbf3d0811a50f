"""Samples per CPU second from binary formats, in batches of 256, beside each format's own reader.

Usage: benchmarks/records.py [--samples N] [--rounds N]
"""

from __future__ import annotations

import argparse
import importlib
import os
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import headrace as hr
from harness import spread

BATCH = 256
Epoch = Callable[[], Iterable[Any]]


def ours(path: Path, shuffle: bool) -> Epoch:
    return lambda: hr.DataLoader(hr.datasets.open(path), batch_size=BATCH, shuffle=shuffle)


def contests(folder: Path, count: int) -> dict[str, tuple[Epoch, Epoch]]:
    """Each sample is 128 int32 tokens and a label."""
    tfrecord, datasets = map(importlib.import_module, ("tfrecord", "datasets"))
    random = np.random.default_rng(0)
    tokens = random.integers(0, 50_000, (count, 128), "int32")
    batches = np.array_split(random.permutation(count), max(count // BATCH, 1))

    np.save(folder / "a.npy", tokens)
    writer = tfrecord.TFRecordWriter(str(folder / "a.tfrecord"))
    for label, row in enumerate(tokens.tolist()):
        writer.write({"tokens": (row, "int"), "label": (label, "int")})
    writer.close()
    table = pa.table({"tokens": list(tokens), "label": range(count)})
    pq.write_table(table, folder / "a.parquet", row_group_size=1000)
    datasets.disable_progress_bars()
    datasets.Dataset(table).save_to_disk(folder / "saved")

    def mapped() -> Iterable[Any]:
        array = np.load(folder / "a.npy", mmap_mode="r")
        return (array[batch] for batch in batches)

    def hub() -> Iterable[Any]:
        saved = datasets.load_from_disk(folder / "saved").with_format("numpy")
        return (saved[batch] for batch in batches)

    def row_groups() -> Iterable[Any]:
        for batch in pq.ParquetFile(folder / "a.parquet").iter_batches(BATCH, use_threads=False):
            yield batch["tokens"].flatten().to_numpy().reshape(-1, 128), batch["label"].to_numpy()

    def records() -> Iterable[Any]:
        return tfrecord.tfrecord_loader(str(folder / "a.tfrecord"), None)  # type: ignore[no-any-return]

    return {
        "npy, shuffled | NumPy's fancy index": (ours(folder / "a.npy", True), mapped),
        "Arrow, shuffled | datasets, a batch a call": (ours(folder / "saved", True), hub),
        "Parquet | pyarrow's iter_batches": (ours(folder / "a.parquet", False), row_groups),
        "TFRecord | tfrecord, with no checksums": (ours(folder / "a.tfrecord", False), records),
    }


def rate(epoch: Epoch, count: int) -> float:
    start = time.process_time()
    for _ in epoch():
        pass
    return count / (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("| format | peer | ours | the peer's | ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HEADRACE_CACHE"] = os.path.join(folder, "cache")
        for name, pair in contests(Path(folder), options.samples).items():
            rounds = [[rate(one, options.samples) for one in pair] for _ in range(options.rounds)]
            rates = [spread(column, ",.0f") for column in zip(*rounds, strict=True)]
            print(
                "|",
                name,
                "|",
                " | ".join(rates),
                "|",
                spread([a / b for a, b in rounds], ".2f"),
                "|",
            )


if __name__ == "__main__":
    main()
