"""The tensor engine against PyTorch, on the same number of threads.

Each library lives in a process of its own, and the two take turns on every case. Their results
are compared before they are timed.
"""

from __future__ import annotations

import argparse
import functools
import importlib
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
import timeit
from typing import Any

import psutil

from harness import CORES, child_arguments, print_machine, print_table, spread, target_row

LIBRARIES = ("headrace", "torch")
CHAIN = 2000

SMALL = [
    "a + b",
    "a * 2.0",
    "c.add_(b)",
    "lib.exp(a)",
    "a > b",
    "a.sum()",
    "a.mean(1)",
    "a @ b",
    "a.view(16)",
    "a[1]",
    "a.t()",
    "a.clone()",
    "lib.cat([a, b])",
    "lib.zeros(4, 4)",
]
LARGE = [
    # Pointwise.
    "x + y",
    "x * 2.5",
    "x + row",
    "z.add_(y)",
    "x > y",
    "x.clamp(min=0)",
    "x.exp()",
    "x.tanh()",
    "x.sigmoid()",
    "lib.where(mask, x, y)",
    # Reductions.
    "x.sum()",
    "x.sum(0)",
    "x.sum(1)",
    "images.mean((0, 2, 3))",
    "x.amax(1)",
    "x.argmax(1)",
    "x.var(1)",
    "x.softmax(1)",
    # Copies.
    "x.clone()",
    "x.t().contiguous()",
    "x.to(lib.float16)",
    "pixels.to(lib.float32)",
    "images.contiguous(memory_format=lib.channels_last)",
    "lib.cat([x, y], 1)",
    # Indexing.
    "x.index_select(0, order)",
    "x[:, order]",
    "x.gather(1, places)",
    "x[mask]",
    "z.scatter_add_(1, places, y)",
    "z.index_put_((order,), y)",
]
MATMUL = [
    "m(128, 128) @ m(128, 128)",
    "m(512, 512) @ m(512, 512)",
    "m(2048, 2048) @ m(2048, 2048)",
    "m(64, 1024) @ m(4096, 1024).t()",
    "m(8192, 256) @ m(256, 64)",
    "m(4096, 256).t() @ m(4096, 512)",
    "m(32, 128, 64) @ m(32, 64, 128)",
]
GROUPS = {"small": SMALL, "chain": ["chain()"], "large": LARGE, "matmul": MATMUL}


def names_for(lib: Any) -> dict[str, Any]:
    """What the cases refer to, with the same values for both libraries, in their own memory."""
    import numpy as np

    random = np.random.default_rng(0)

    def own(array: Any) -> Any:
        return lib.from_numpy(array).clone()

    def normal(*shape: int) -> Any:
        return own(np.random.default_rng(shape).standard_normal(shape, dtype=np.float32))

    def chain() -> Any:
        start = value = lib.ones((), requires_grad=True)
        for _ in range(CHAIN // 2):
            value = value * 1.0001 + 0.5
        value.backward()
        return start.grad

    side = 2048
    names = {"lib": lib, "chain": chain, "m": functools.cache(normal)}
    for group, size in (("abc", 4), ("xyz", side)):
        names |= {name: own(random.standard_normal((size, size), np.float32)) for name in group}
    return names | {
        "row": normal(side),
        "images": normal(32, 3, 224, 224),
        "pixels": own(random.integers(0, 256, (32, 3, 224, 224), dtype=np.uint8)),
        "mask": own(random.random((side, side)) < 0.5),
        "order": own(random.permutation(side)),
        "places": own(random.integers(0, side, (side, side))),
    }


def fingerprint(tensor: Any) -> list[Any]:
    """The shape, and a sum that also depends on the order of the elements."""
    import numpy as np

    sample = np.abs(tensor.numpy().ravel()[::97].astype(np.float64))
    return [list(tensor.shape), float((sample * (1 + np.arange(len(sample)) % 7)).sum())]


def serve(library: str, threads: int) -> None:
    """Answers each line `[case, seconds]`: with the time of one call, or for 0 its result."""
    lib = importlib.import_module(library)
    lib.set_num_threads(threads)
    names = names_for(lib)
    written = {name: names[name].clone() for name in "cz"}
    for line in sys.stdin:
        case, seconds = json.loads(line)
        answer: object
        try:
            if seconds == 0:
                names |= {name: tensor.clone() for name, tensor in written.items()}
                answer = fingerprint(eval(case, names))
            else:
                timer = timeit.Timer(case, globals=names)
                calls = math.ceil(1e-3 / min(timer.repeat(2, 1)))
                times, deadline = [], time.perf_counter() + seconds
                while time.perf_counter() < deadline:
                    times.append(timer.timeit(calls) / calls)
                answer = statistics.median(times)
        except Exception as error:
            answer = {"error": f"{library}: {error!r}"}
        print(json.dumps(answer), flush=True)


class CaseError(Exception):
    pass


def ask(server: subprocess.Popen[str], case: str, seconds: float) -> Any:
    assert server.stdin is not None and server.stdout is not None
    # The other library's threads spin for a moment before they sleep.
    time.sleep(0.01)
    print(json.dumps([case, seconds]), file=server.stdin, flush=True)
    answer = json.loads(server.stdout.readline())
    if isinstance(answer, dict):
        raise CaseError(answer["error"])
    return answer


def measure(servers: list[subprocess.Popen[str]], case: str, rounds: int) -> list[list[float]]:
    ours, theirs = (ask(server, case, 0) for server in servers)
    if ours[0] != theirs[0] or not math.isclose(ours[1], theirs[1], rel_tol=1e-3):
        raise CaseError(f"the results differ: {ours} and {theirs}")
    turns = [[ask(server, case, 0.05) for server in servers] for _ in range(rounds)]
    return [list(times) for times in zip(*turns, strict=True)]


def import_time(library: str) -> float:
    code = f"import time; t = time.perf_counter(); import {library}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def others_seconds() -> float:
    """The machine's busy time, less that of this process and its ended children."""
    machine = psutil.cpu_times()
    return float(machine.user + machine.nice + machine.system - sum(os.times()[:4]))


def summary(group: str, times: list[list[list[float]]]) -> list[list[str]]:
    """The rows of targets. `times` has ours and theirs for each case, round by round."""
    ours, theirs = (
        [statistics.geometric_mean(turn) for turn in zip(*side, strict=True)]
        for side in zip(*times, strict=True)
    )
    slowest = max(
        times, key=lambda pair: statistics.median(a / b for a, b in zip(*pair, strict=True))
    )
    if group == "small":
        return [
            target_row("small calls, time: geometric mean", ours, theirs, "<= 0.5"),
            target_row("small calls, time: the worst", slowest[0], slowest[1], "<= 0.5"),
        ]
    if group == "large":
        return [
            target_row(f"{len(times)} large cases, speed: geometric mean", theirs, ours, ">= 1.1"),
            target_row("large cases, speed: the worst", slowest[1], slowest[0], ">= 0.7"),
        ]
    if group == "matmul":
        return [
            target_row("float32 matmul, speed: geometric mean", theirs, ours, ">= 0.95"),
            target_row("float32 matmul, speed: the worst", slowest[1], slowest[0], ">= 0.95"),
        ]
    if group == "chain":
        return [target_row(f"{CHAIN} scalar steps and backward, time", ours, theirs, "<= 0.4")]
    return [target_row("import, time", ours, theirs, "<= 0.1")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for 'GROUP CASE'")
    parser.add_argument("--threads", type=int, default=CORES)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    chosen = [
        (group, case)
        for group, cases in (GROUPS | {"import": ["import"]}).items()
        for case in cases
        if re.search(options.only, f"{group} {case}")
    ]
    print_machine("torch")
    start, others = time.perf_counter(), others_seconds()
    servers = [
        subprocess.Popen(
            [sys.executable, sys.argv[0], "--child", json.dumps([library, options.threads])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # Unbound, two OpenMP threads may land on one core and wait a whole time slice.
            env=os.environ | {"OMP_PROC_BIND": "true", "OPENBLAS_NUM_THREADS": "1"},
        )
        for library in LIBRARIES
    ]
    rows = [["group", "case", "headrace, µs", "PyTorch, µs", "speed"]]
    results: dict[str, list[list[list[float]]]] = {}
    failed = False
    with servers[0], servers[1]:
        for group, case in chosen:
            try:
                if group == "import":
                    turns = [list(map(import_time, LIBRARIES)) for _ in range(3)]
                    times = [list(side) for side in zip(*turns, strict=True)]
                else:
                    times = measure(servers, case, options.rounds)
            except CaseError as error:
                print(f"{case} FAILED: {error}")
                failed = True
                continue
            results.setdefault(group, []).append(times)
            speeds = [b / a for a, b in zip(*times, strict=True)]
            medians = [f"{statistics.median(side) * 1e6:,.2f}" for side in times]
            rows.append([group, f"`{case}`", *medians, spread(speeds, ".2f")])
    print_table(rows)
    targets = [row for group, times in results.items() for row in summary(group, times)]
    print_table([[f"against PyTorch, {options.threads} threads", "ratio", "target", ""], *targets])
    if (load := (others_seconds() - others) / (time.perf_counter() - start)) > 0.1:
        print(f"\nOther processes kept {load:.1f} cores busy, which slows PyTorch's threads most.")
        print("Do not trust these ratios.")
    return int(failed)


if __name__ == "__main__":
    if arguments := child_arguments():
        serve(*arguments)
    else:
        sys.exit(main())
