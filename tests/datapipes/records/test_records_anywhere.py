"""Every binary format, in each kind of worker and from each kind of place."""

import gzip
import os
import struct
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tfrecord
from streaming import MDSWriter

import headrace as hr
from support.records import piped, plain
from support.servers import WebServer

pytest_plugins = ["support.servers_fixtures"]

COUNT = 60
VALUES = np.arange(2 * COUNT, dtype="int32").reshape(COUNT, 2)
TABLE = pa.table({"x": VALUES.tolist()})
FILES = ["a.tfrecord", "a.parquet", "a.arrow", "a.feather", "a.npy", "a.npz", "a.idx", "a.bin"]
DATASETS = [*FILES, "a.tfrecord.gz", "plain/index.json", "zstd/index.json"]


def write(folder, name):
    path = folder / name
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(write(folder, name[:-3]).read_bytes()))
    elif name == "a.tfrecord":
        writer = tfrecord.TFRecordWriter(str(path))
        for row in VALUES.tolist():
            writer.write({"x": (row, "int")})
        writer.close()
    elif name == "a.parquet":
        pq.write_table(TABLE, path, row_group_size=7)
    elif name in ("a.arrow", "a.feather"):
        new = pa.ipc.new_stream if name == "a.arrow" else pa.ipc.new_file
        with new(path, TABLE.schema) as writer:
            writer.write_table(TABLE, max_chunksize=7)
    elif name in ("a.npy", "a.npz"):
        (np.save if name == "a.npy" else np.savez)(path, VALUES)
    elif name == "a.idx":
        path.write_bytes(struct.pack(">III", 0xC02, COUNT, 2) + VALUES.astype(">i4").tobytes())
    elif name == "a.bin":
        VALUES.tofile(path)
    else:
        options = {"compression": "zstd" if "zstd" in name else None, "size_limit": 500}
        with MDSWriter(out=str(path.parent), columns={"x": "ndarray"}, **options) as writer:
            for row in VALUES:
                writer.write({"x": row})
    return path


def opened(path):
    tokens = {"dtype": "int32", "sequence_length": 2}
    return hr.datasets.open(path, **(tokens if "a.bin" in str(path) else {}))


def values(samples):
    return [plain(*sample.values()) for sample in samples]


@pytest.mark.parametrize("name", DATASETS)
def test_threads_and_forked_workers_give_the_same_batches(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HEADRACE_BLOCK_CACHE_BYTES", "50000")
    dataset = opened(write(tmp_path, name))
    pipe = dataset.shuffle(20) if name.endswith(".gz") else dataset.shuffle()
    alone = values(hr.DataLoader(pipe, batch_size=8))
    order = [row for batch in alone for row in batch]
    assert order != sorted(order) == VALUES.tolist()
    for kind in ("thread", "process"):
        assert values(hr.DataLoader(pipe, batch_size=8, num_workers=3, worker_type=kind)) == alone


def test_spawned_workers_open_every_format_again(tmp_path):
    datasets = [opened(write(tmp_path, name)) for name in DATASETS]
    pipe = datasets[0].concat(*datasets[1:])
    options = {"num_workers": 1, "worker_type": "process", "multiprocessing_context": "spawn"}
    loader = hr.DataLoader(pipe, batch_size=COUNT, **options)
    assert values(loader) == [VALUES.tolist()] * len(DATASETS)


@pytest.mark.parametrize("name", DATASETS)
def test_a_url_reads_like_the_file(tmp_path, web, name):
    write(tmp_path, name)
    assert values(opened(f"{web.url}/{name}?signature=a/b")) == VALUES.tolist()
    loader = hr.DataLoader(opened(f"{web.url}/{name}"), COUNT, num_workers=1, worker_type="process")
    assert values(loader) == [VALUES.tolist()]
    with WebServer(tmp_path, ranges=False) as plain_server:
        assert values(opened(f"{plain_server.url}/{name}")) == VALUES.tolist()


def test_a_large_remote_array_is_read_by_rows(tmp_path, web):
    array = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "uint8", (100_000, 1000))
    array[77_000] = 7
    array.flush()
    assert plain(hr.datasets.open(f"{web.url}/a.npy")[77_000]) == {"data": [7] * 1000}
    assert web.requests[-1].headers["range"] == "bytes=77000128-77001127"


@pytest.mark.parametrize("name", FILES)
def test_a_pipe_and_a_compressed_file_read_like_the_file(tmp_path, name):
    assert values(opened(write(tmp_path, name + ".gz"))) == VALUES.tolist()
    with piped(tmp_path / name) as pipe:
        assert values(opened(pipe)) == VALUES.tolist()


@pytest.mark.parametrize(("shuffle", "warns"), [("", True), ("block=16, lanes=2", False)])
def test_a_shuffle_that_wastes_row_groups_names_a_remedy_that_works(tmp_path, shuffle, warns):
    table = pa.table({"x": [os.urandom(8) + bytes(70_000) for _ in range(640)]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=16)
    code = f"""import sys, headrace as hr
for _ in hr.datasets.open(sys.argv[1]).shuffle({shuffle}).take(200): pass"""
    environment = {**os.environ, "HEADRACE_BLOCK_CACHE_BYTES": "5000000"}
    command = [sys.executable, "-c", code, tmp_path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert ("shuffle(block=n" in done.stderr) == warns
