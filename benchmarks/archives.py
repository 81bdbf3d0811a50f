"""Raw samples from tar shards, beside WebDataset and `zstd -d`.

Both loaders run on the calling thread, and give dicts that hold each field's bytes. The shards are
WebDataset's own, in the page cache. Usage: python benchmarks/archives.py [--scale 0.1]
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from harness import print_machine, print_table, spread, target_row

ROUNDS = 5
Samples = Callable[[list[str]], Iterable[dict[str, Any]]]


def write_shard(path: Path, count: int, size: int) -> int:
    """Gives the bytes in its fields. They compress about as well as text does."""
    import webdataset

    rng = random.Random(0)
    words = [rng.randbytes(rng.randrange(2, 9)) for _ in range(4000)]
    pool = b"".join(rng.choices(words, k=4_000_000))
    total = 0
    with webdataset.TarWriter(str(path), encoder=False) as writer:
        for number in range(count):
            start, label = rng.randrange(len(pool) - size), b"%d" % (number % 1000)
            writer.write(
                {"__key__": f"{number:08}", "bin": pool[start : start + size], "cls": label}
            )
            total += size + len(label)
    return total


def ours(paths: list[str]) -> Iterable[dict[str, Any]]:
    from headrace.datapipes import LoadFilesFromDisk

    return LoadFilesFromDisk(paths).read_from_tar().group_by_key()


def theirs(paths: list[str]) -> Iterable[dict[str, Any]]:
    import webdataset

    samples: Iterable[dict[str, Any]] = webdataset.WebDataset(paths, shardshuffle=False)
    return samples


def seconds(samples: Samples, path: Path, expected: int, passes: int = 1) -> float:
    """For one pass over the shard."""
    pipe = samples([str(path)] * passes)
    start, total = time.perf_counter(), 0
    for sample in pipe:
        total += len(sample["bin"]) + len(sample["cls"])
    elapsed = time.perf_counter() - start
    assert total == expected * passes and type(sample["bin"]) is bytes
    return elapsed / passes


def zstd_seconds(path: Path) -> float:
    start = time.perf_counter()
    subprocess.run(["zstd", "-dcq", path], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def compress(path: Path, copies: int = 1) -> Path:
    """One stream of the tar, joined to itself."""
    packed = path.with_name(f"{path.stem}-{copies}.tar.zst")
    subprocess.run(["zstd", "-qf", path, "-o", packed], check=True)
    packed.write_bytes(packed.read_bytes() * copies)
    return packed


def peak_megabytes(path: Path) -> float:
    """Of a fresh process that reads the shard."""
    done = subprocess.run(
        [sys.executable, __file__, "--peak", path], check=True, stdout=subprocess.PIPE
    )
    return float(json.loads(done.stdout))


def print_peak(path: str) -> None:
    for _ in ours([path]):
        pass
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    print(int(status["VmHWM"].split()[0]) / 1000)


def run(scale: float) -> None:
    """Prints the tables. At scale 1, the largest shard has 500 MB."""
    rates, targets = [["reader", "members", "samples a second"]], []
    with tempfile.TemporaryDirectory() as folder:
        for name, size, most, target in [("1 KB", 1000, 50_000, 20), ("100 KB", 100_000, 5000, 3)]:
            count = max(10, int(most * scale))
            path = Path(folder, f"{size}.tar")
            total = write_shard(path, count, size)
            packed = compress(path)
            times: dict[str, list[float]] = {}
            for _ in range(ROUNDS):
                for reader, taken in {
                    "WebDataset, .tar": seconds(theirs, path, total),
                    "headrace, .tar": seconds(ours, path, total, passes=3),
                    "zstd -d": zstd_seconds(packed),
                    "headrace, .tar.zst": seconds(ours, packed, total),
                }.items():
                    times.setdefault(reader, []).append(taken)
            rates += [[r, name, spread([count / t for t in times[r]], ",.0f")] for r in times]
            peer, plain, zstd, zst = times.values()
            targets += [
                target_row(f"tar over WebDataset, {name}", peer, plain, f">= {target}"),
                target_row(f".tar.zst over zstd -d, {name}", zstd, zst, ">= 0.8"),
            ]

        # Large enough, at any scale, to fill what is read ahead.
        path = Path(folder, "growth.tar")
        total = write_shard(path, max(4000, int(10_000 * scale)), 10_000)
        one, ten = compress(path), compress(path, 10)
        pairs = [(seconds(ours, ten, 10 * total), seconds(ours, one, total)) for _ in range(ROUNDS)]
        long, short = zip(*pairs, strict=True)
        targets += [
            target_row("time for ten times the data", long, short, "<= 11"),
            target_row("memory for it", [peak_megabytes(ten)], [peak_megabytes(one)], "<= 1.5"),
        ]
    print_table(rates)
    print_table([["ratio", "measured", "target", ""], *targets])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--peak", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peak:
        print_peak(arguments.peak)
    else:
        print_machine("webdataset")
        run(arguments.scale)
