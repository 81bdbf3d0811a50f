"""Writes the golden files that are missing, and prints what a run that was never stopped gives.

It replaces none: a file of a released version stays as it is for good. Run it as
`PYTHONPATH=tests python -m golden.make`.
"""

import gzip
import io
import json
import os
import pickle
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

import headrace as hr
from golden import recipes
from golden.recipes import DATA, GOLDEN
from headrace.utils.mobile_optimizer import optimize_for_mobile
from support.archives import image_bytes, write_tar, write_zip
from support.command import run


def data(folder):
    import streaming

    folder.mkdir()
    rows = [{"n": n} for n in range(12)]
    lines = "".join(f"{n}\n" for n in range(12))
    (folder / "n.txt").write_text(lines)
    (folder / "n.csv").write_text("n\n" + lines)
    (folder / "n.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    table = pa.Table.from_pylist(rows)
    pq.write_table(table, folder / "n.parquet", row_group_size=5)
    with pa.ipc.new_file(folder / "n.arrow", table.schema) as arrow:
        arrow.write_table(table, 5)
    np.save(folder / "n.npy", np.arange(12))
    np.savez(folder / "n.npz", n=np.arange(12))
    np.arange(12, dtype="uint16").tofile(folder / "n.bin")
    members = {f"{n:02}.cls": b"%d" % n for n in range(12)}
    write_tar(folder / "n.tgz", members, "w:gz")
    write_zip(folder / "n.zip", members)
    write_zip(folder / "images.zip", {f"{n:02}/a.png": image_bytes(n, (1, 1)) for n in range(12)})
    with streaming.MDSWriter(out=str(folder / "mds"), columns={"n": "int"}) as mds:
        for row in rows:
            mds.write(row)
    for name, format in ("shards", "tar.zst"), ("records", "tfrecord"):
        with hr.ShardWriter(folder / name, format=format) as writer:
            for n in range(12):
                writer.write({"cls": n})
    (folder / "records/shard-000000.tfrecord").rename(folder / "n.tfrecord")
    shutil.rmtree(folder / "records")
    for name in "n.txt", "n.csv", "n.jsonl", "n.tfrecord":
        (folder / f"{name}.gz").write_bytes(gzip.compress((folder / name).read_bytes(), mtime=0))


def states(folder):
    """Each is from two batches into epoch 1."""
    folder.mkdir(exist_ok=True)
    for name, make in recipes.LOADERS.items():
        path = folder / recipes.state_name(name)
        if not path.exists():
            with make() as loader:
                loader.set_epoch(1)
                batches = iter(loader)
                next(batches), next(batches)
                path.write_text(json.dumps(loader.state_dict()) + "\n")
                print(f'    "{name}": "{recipes.following(batches, loader)}",')


def training(path):
    """Each is from after three steps."""
    saved = {}
    for name in [*recipes.OPTIMIZERS, *recipes.SCHEDULERS]:
        job = recipes.Training(name)
        job.run(3)
        saved[name] = {part: it.state_dict() for part, it in job.parts.items()}
        print(f'    "{name}": ({{:.6g}}, {{:.6g}}),'.format(*recipes.Training(name).run(5)))
    generator = hr.Generator().manual_seed(7)
    hr.rand(3, generator=generator)
    saved["generator"] = generator.get_state()
    print("generator:", hr.randint(1000, (4,), generator=generator).tolist())
    saved["scaler"] = hr.amp.GradScaler("cpu", 8.0, growth_interval=5).state_dict()
    saved["int8"] = recipes.quantized(recipes.images()).state_dict()
    hr.save(saved, path)


def graph_of(model):
    def write(path):
        optimize_for_mobile(hr.jit.trace(model(), recipes.images())).save(path)
        print(path.name, "in float32:", recipes.Residual()(recipes.images()).tolist())

    return write


def tensors(path):
    dense = hr.arange(6, dtype=hr.int16).view(2, 3).t()
    sparse = hr.sparse_coo_tensor([[0, 2]], [1.5, 2.5], (4,))
    weight = hr.nn.Parameter(hr.tensor([0.5], dtype=hr.bfloat16))
    path.write_bytes(pickle.dumps([dense, sparse, weight], 4))


def pipe_of_another_release(path):
    with mock.patch.object(hr._C, "version", "0.0.1"):
        path.write_bytes(pickle.dumps(recipes.numbers().shuffle(4), 4))


def half_converted(folder):
    run("convert", DATA / "n.zip", folder, "--format=zip", "--part=0/2")


def seek_index(folder):
    folder.mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (16, 256), np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), "JPEG", quality=100)
    (folder / "a.jpg").write_bytes(file.getvalue())
    run("index", "--seek", folder)


def scan_cache(folder):
    with mock.patch.dict(os.environ, HEADRACE_CACHE=str(folder)):
        for name in recipes.SCANNED:
            list(hr.datasets.open(f"golden://{name}"))


def scan_of_lines(path):
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, HEADRACE_CACHE=name):
        len(hr.datasets.open(recipes.long_lines(Path(name))))
        [entry] = Path(name).glob("scans/*")
        shutil.copyfile(entry, path)


def disk_cache(folder):
    hr.storage.configure(cache_dir=folder)
    list(hr.datasets.open("golden://n.jsonl"))
    hr.storage.configure()


def main():
    GOLDEN.mkdir(exist_ok=True)
    hr.storage.register("golden", recipes.Timeless())
    for name, write in {
        "data": data,
        "states": states,
        "training.safetensors": training,
        "optimised.graph": graph_of(recipes.Residual),
        "int8.graph": graph_of(lambda: recipes.quantized(recipes.images())),
        "tensors.pickle": tensors,
        "pipe.pickle": pipe_of_another_release,
        "half-converted": half_converted,
        "seek": seek_index,
        "scan-cache": scan_cache,
        "lines.scan": scan_of_lines,
        "disk-cache": disk_cache,
    }.items():
        if write is states or not (GOLDEN / name).exists():
            write(GOLDEN / name)


if __name__ == "__main__":
    main()
