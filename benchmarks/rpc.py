"""Remote calls between two processes on loopback, against `torch.distributed.rpc`.

Each round has fresh processes, with a thread for their arithmetic. PyTorch runs on TensorPipe with
the transports that it picks itself, shared memory among them, and on TCP alone as headrace does.
It is judged by the faster of the two in each row.
"""

from __future__ import annotations

import argparse
import importlib
import itertools
import json
import os
import secrets
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from harness import child_arguments, child_command, print_machine, print_table, spread, target_row

TARGETS = ("round trip, an int", "round trip, 16 floats", "round trip, built-in add")


def same(value: object) -> object:
    return value


def calls_of(lib: Any) -> dict[str, Callable[[], object]]:
    rpc, autograd = lib.distributed.rpc, lib.distributed.autograd
    small, medium, large = lib.ones(16), lib.ones(250_000), lib.ones(10_000_000)
    leaf = lib.ones(16, requires_grad=True)

    def differentiate() -> None:
        with autograd.context() as context:
            autograd.backward(context, [rpc.rpc_sync("callee", lib.add, (leaf, leaf)).sum()])

    return {
        TARGETS[0]: lambda: rpc.rpc_sync("callee", same, (1,)),
        TARGETS[1]: lambda: rpc.rpc_sync("callee", same, (small,)),
        # PyTorch runs this one without Python or pickle on the callee.
        TARGETS[2]: lambda: rpc.rpc_sync("callee", lib.add, (small, small)),
        "100 calls at once": lambda: lib.futures.wait_all(
            [rpc.rpc_async("callee", same, (small,)) for _ in range(100)]
        ),
        "remote and to_here": lambda: rpc.remote("callee", same, (small,)).to_here(),
        "a call and its backward": differentiate,
        "round trip, 1 MB": lambda: rpc.rpc_sync("callee", same, (medium,)),
        "round trip, 40 MB": lambda: rpc.rpc_sync("callee", same, (large,)),
    }


def microseconds(call: Callable[[], object], seconds: float) -> float:
    """The median, after a quarter as long to warm up."""
    for allowed in seconds / 4, seconds:
        times = [time.perf_counter()]
        while len(times) < 4 or times[-1] - times[0] < allowed:
            call()
            times.append(time.perf_counter())
    return 1e6 * statistics.median(end - start for start, end in itertools.pairwise(times))


def as_worker(library: str, only_tcp: bool, seconds: float, port: int, rank: int) -> None:
    lib, rpc = (importlib.import_module(library + part) for part in ("", ".distributed.rpc"))
    importlib.import_module(f"{library}.distributed.autograd")
    lib.set_num_threads(1)
    if library == "headrace":
        rpc.register(same)
        rpc.register(lib.add)
    ways = {"_transports": ["uv"], "_channels": ["basic"]} if only_tcp else {}
    options = rpc.TensorPipeRpcBackendOptions(init_method=f"tcp://127.0.0.1:{port}", **ways)
    rpc.init_rpc(("caller", "callee")[rank], rank=rank, world_size=2, rpc_backend_options=options)
    if rank == 0:
        print(json.dumps({row: microseconds(c, seconds) for row, c in calls_of(lib).items()}))
    rpc.shutdown()


def job(library: str, only_tcp: bool, seconds: float) -> dict[str, float]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "TP_SOCKET_IFNAME": "lo"}
    env |= {"PYTHONWARNINGS": "ignore"}
    env |= {"OMP_NUM_THREADS": "1", "HEADRACE_RPC_SECRET": secrets.token_hex(32)}
    commands = [child_command([library, only_tcp, seconds, port, rank]) for rank in range(2)]
    caller, callee = (subprocess.Popen(c, env=env, stdout=subprocess.PIPE) for c in commands)
    printed = caller.communicate()[0]
    callee.communicate()
    if caller.returncode or callee.returncode:
        sys.exit(f"a worker of {library} failed")
    return dict(json.loads(printed.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1, help="for each figure")
    options = parser.parse_args()
    entries = [("headrace", False), ("torch", False), ("torch", True)]
    rounds = [[job(*entry, options.seconds) for entry in entries] for _ in range(options.rounds)]

    print_machine("torch")
    times = [["microseconds", "headrace", "PyTorch", "PyTorch on TCP", "time against the faster"]]
    targets = [["target", "ratio", "wanted", ""]]
    for row in rounds[0][0]:
        ours, *peers = ([each[i][row] for each in rounds] for i in range(len(entries)))
        ratio = target_row(f"{row}, time", ours, min(peers, key=statistics.median), "<= 0.5")
        times.append([row, *(spread(each, ",.0f") for each in (ours, *peers)), ratio[1]])
        targets += [ratio] if row in TARGETS else []
    print_table(times)
    print_table(targets)


if __name__ == "__main__":
    if arguments := child_arguments():
        as_worker(*arguments)
    else:
        main()
