"""Lightning, Accelerate and the Hugging Face Trainer, on one process and on two."""

import json
import os
import subprocess
import sys
import types
from pathlib import Path

import pytest

import headrace.torch as ht
from support.parity import one_image_per_class
from support.ranks import free_port

SCRIPT = Path(__file__).parents[1] / "support" / "training.py"
SIZE = 24
SOURCES = ["dataset", "folder", "indexed", "stream"]
KEEP = {"keep": True}

RUNS = [
    *(["accelerate", name, options] for name in SOURCES for options in ({}, KEEP)),
    ["accelerate", "stream", {"dispatch_batches": False}],
    ["accelerate", "stream", {"dispatch_batches": False, **KEEP}],
    ["accelerate", "stream", {"resume": True, **KEEP}],
    ["accelerate", "dataset", {"use_seedable_sampler": True, "data_seed": 0, **KEEP}],
    ["accelerate", "flaky", KEEP],
    *(["trainer", name, options] for name in SOURCES for options in ({}, KEEP)),
    ["trainer", "flaky", {"on_error": "skip", **KEEP}],
    *(["lightning", name, {}] for name in ["dataset", "folder", "indexed", "datapipe", "flaky"]),
    ["lightning", "stream", {}],
    ["lightning", "flaky", {"hook": True}],
    ["lightning", "datapipe", {"workers": 0}],
]


def environment(folder, rank, world, port):
    names = {"HF_HUB_OFFLINE": 1, "HF_HOME": folder / "home", "OMP_NUM_THREADS": 1}
    if world > 1:
        names |= {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": world, "LOCAL_WORLD_SIZE": world}
        names |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo"}
    return os.environ | {name: str(value) for name, value in names.items()}


@pytest.fixture(scope="module", params=[1, 2], ids=["one process", "two processes"])
def ranks(request, tmp_path_factory):
    """What each rank saw of each run. Importing the trainers takes longer than all of the runs."""
    world, folder, port = request.param, tmp_path_factory.mktemp("training"), free_port()
    one_image_per_class(folder / "images", SIZE)
    (folder / "runs.json").write_text(json.dumps(RUNS))
    with open(folder / "log", "w") as log:
        processes = [
            subprocess.Popen(
                [sys.executable, SCRIPT, folder],
                cwd=folder,
                env=environment(folder, rank, world, port),
                stdout=log,
                stderr=log,
            )
            for rank in range(world)
        ]
        try:
            codes = [process.wait(250) for process in processes]
        finally:
            for process in processes:
                process.kill()
                process.wait()
    assert codes == [0] * world, (folder / "log").read_text()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(world)]


@pytest.mark.parametrize("run", RUNS, ids=lambda run: " ".join([*run[:2], *run[2]]))
def test_the_data_is_split_exactly_once_by_the_promised_workers(ranks, run):
    runner, name, options = run
    results = [rank[json.dumps(run)] for rank in ranks]
    for result in results:
        assert not isinstance(result, str), result
    expected = [index for index in range(SIZE) if name != "flaky" or index != 5]
    if (runner, name) == ("lightning", "stream"):
        # Lightning leaves the splitting of a stream to the stream, so each rank has all of it.
        ranks, results = ranks[-1:], results[-1:]
    orders = []
    for shares in zip(*results, strict=True):
        rows = [row for share in shares for row in share]
        orders.append([index for index, _ in rows])
        assert sorted(orders[-1]) == expected
        assert max(map(len, shares)) == SIZE // len(ranks) or name == "flaky"
        promised = "keep" in options or (runner == "lightning" and "workers" not in options)
        # Accelerate reads the rest of an epoch that it resumes through a stock loader.
        workers = {True, False} if "resume" in options else {promised}
        assert {ours for _, ours in rows} == workers
    assert orders[0] != orders[1]


def test_keep_workers_refuses_other_objects_and_options():
    with pytest.raises(TypeError, match="needs an Accelerator"):
        ht.keep_workers(object())
    with pytest.raises(TypeError, match="'batch_size'"):
        ht.keep_workers(types.SimpleNamespace(prepare_data_loader=print), batch_size=2)
