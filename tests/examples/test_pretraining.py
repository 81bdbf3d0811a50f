"""examples/pretrain.py on a real S3 server, killed and resumed."""

import contextlib
import io
import json
import os
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

import headrace as hr
from support.examples import ROOT
from support.ranks import free_port

pytest_plugins = ["support.servers_fixtures"]

EXAMPLE = ROOT / "examples/pretrain.py"


def documents(source, count):
    """Each counts up, within the 50 tokens that are its source's alone."""
    rng = np.random.default_rng(source)
    shapes = zip(rng.integers(0, 50, count), rng.integers(3, 40, count))
    return [1 + 50 * source + np.arange(start, start + size) % 50 for start, size in shapes]


def parquet(rows):
    table = pa.table({"tokens": [row.astype(np.int32) for row in rows]})
    pq.write_table(table, file := io.BytesIO(), row_group_size=50)
    return file.getvalue()


@pytest.fixture
def sources(seaweed, s3_proxy):
    """Shards, flat tokens, Parquet and a tiny JSONL, each with a dtype of its own."""
    flat = [np.append(row, 0) for row in documents(1, 400)]
    files = {f"flat/{i}.bin": np.concatenate(flat[i::2]).astype("u2").tobytes() for i in (0, 1)}
    files["table.parquet"] = parquet(documents(2, 200))
    lines = [json.dumps({"id": i, "tokens": row.tolist()}) for i, row in enumerate(documents(3, 5))]
    files["tiny.jsonl.zst"] = zstandard.compress("\n".join(lines).encode())
    url = seaweed.upload(files)
    with hr.ShardWriter(f"{url}/shards", shard_samples=60) as writer:
        for row in documents(0, 120):
            writer.write({"tokens": row.astype(np.uint8)})
    return [f"{url}/{name}" for name in ("shards", "flat/*.bin", "table.parquet", "tiny.jsonl.zst")]


def train(sources, checkpoint, ranks, workers, steps=1_000_000, kill_at=None):
    """The loss of each step."""
    command = [sys.executable, EXAMPLE, checkpoint, "--length=32", "--save-every=5"]
    command += [f"--steps={steps}", f"--workers={workers}"]
    for source, weight in zip(sources, "4321"):
        command += ["--source", source, weight]
    job = {"WORLD_SIZE": str(ranks), "MASTER_PORT": str(free_port()), "OMP_NUM_THREADS": "1"}
    losses = {}
    with contextlib.ExitStack() as stack:
        runs = []
        for rank in range(ranks):
            env = os.environ | job | {"RANK": str(rank)}
            run = subprocess.Popen(command, env=env, stdout=subprocess.PIPE)
            runs.append(stack.enter_context(run))
            stack.callback(run.kill)
        for line in runs[0].stdout:
            _, step, _, loss = line.split()
            losses[int(step)] = float(loss)
            if int(step) == kill_at:
                for run in runs:
                    run.kill()
        assert runs[0].wait() == (-9 if kill_at else 0)
    return losses


def test_a_killed_run_resumes_to_the_losses_of_an_unbroken_one(sources, tmp_path):
    before = train(sources, tmp_path / "killed", ranks=2, workers=2, kill_at=7)
    saved = hr.load(tmp_path / "killed")["step"]
    assert saved >= 5
    shutil.copy(tmp_path / "killed", tmp_path / "copy")
    steps = saved + 10
    whole = train(sources, tmp_path / "whole", ranks=2, workers=1, steps=steps)
    after = train(sources, tmp_path / "killed", ranks=2, workers=0, steps=steps)
    assert list(after) == list(range(saved + 1, steps + 1))
    assert before | after == whole
    assert whole[steps] < whole[1]
    # Another number of ranks sums the same gradients in another order.
    alone = train(sources, tmp_path / "copy", ranks=1, workers=2, steps=steps)
    assert alone == pytest.approx(after, rel=1e-4)


def test_the_rows_mark_their_documents_keep_the_weights_and_outlast_a_failing_server(
    sources, s3_proxy, monkeypatch
):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    rows_of = runpy.run_path(str(EXAMPLE))["rows_of"]

    def loader(rank, ranks):
        first, *others = (rows_of(source, 32) for source in sources)
        pipe = first.mix(*others, weights=[4, 3, 2, 1]).shard(rank, ranks)
        return hr.DataLoader(pipe, 300 // ranks, num_workers=1, output="numpy")

    with loader(0, 1) as whole:
        batches = iter(whole)
        first, state, second = next(batches), whole.state_dict(), next(batches)
    tokens = np.concatenate([first["tokens"], second["tokens"]])
    shares = np.bincount((tokens.max(axis=1) - 1) // 50) / len(tokens)
    assert shares == pytest.approx([0.4, 0.3, 0.2, 0.1], abs=0.05)
    ends = first["tokens"][:, :-1] == 0
    assert np.array_equal(np.diff(first["segment_ids"]), ends)
    assert np.array_equal(first["position_ids"][:, 1:] == 0, ends)
    inside = (tokens[:, :-1] > 0) & (tokens[:, 1:] > 0)
    assert set(np.diff(tokens)[inside].tolist()) == {1, -49}

    # Each file's first request is refused, and its second is cut off.
    faults = {}
    s3_proxy.fault = lambda request: next(
        faults.setdefault(request.target, iter([("status", 503), ("cut", 200)])), None
    )
    for rank in range(3):
        with loader(rank, 3) as resumed:
            resumed.load_state_dict(state)
            assert np.array_equal(next(iter(resumed))["tokens"], second["tokens"][rank::3])
    assert len(faults) >= 6
