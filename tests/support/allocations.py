"""Prints what one more image in a batch costs, in calls of malloc and in page faults.

Run it under count_mallocs.c, in a folder with `plain/`, `indexed/` and a folder of
shards for each size of batch.
"""

import ctypes
import json
import resource
from pathlib import Path

import headrace as hr
from headrace import transforms as T
from headrace.transforms import v2

FEW, MANY, BATCHES = 8, 200, 2
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def so_far(loader):
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for pid in loader.worker_pids:
        faults += int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[7])
    return ctypes.CDLL(None).mallocs_so_far(), faults


def steady_epoch(pipe, batch, workers, persistent):
    """The least of a few, since an epoch may happen to need one more slab or spare than any yet."""
    options = {"num_workers": 1, "worker_type": workers, "persistent_workers": persistent}
    costs = []
    with hr.DataLoader(pipe(batch), batch, **options) as loader:
        for epoch in range(5):
            before = so_far(loader)
            assert sum(len(labels) for _, labels in loader) == BATCHES * batch
            after = so_far(loader)
            if epoch >= 2:
                costs.append((after[0] - before[0], after[1] - before[1]))
    return [min(column) for column in zip(*costs, strict=True)]


def cost_of_an_image(pipe, workers, persistent=True):
    few, many = (steady_epoch(pipe, batch, workers, persistent) for batch in (FEW, MANY))
    return [(b - a) / (BATCHES * (MANY - FEW)) for a, b in zip(few, many, strict=True)]


def from_folder(folder, recipe):
    return lambda batch: hr.datasets.ImageFolder(folder, recipe).shuffle().take(BATCHES * batch)


def from_shards(samples, recipe):
    return lambda batch: (
        samples(f"shards-{batch}").decode().map(recipe, key="jpg").to_tuple("jpg", "cls")
    )


def streamed(folder):
    files = hr.datapipes.ListDirFiles(folder, "*.tar").load_files()
    return files.read_from_tar().group_by_key().shuffle(4)


def cases():
    """A name, the pipe for a size of batch, and the memory in which to learn a seek index."""
    floats = [T.ToTensor(), T.Normalize(MEAN, STD)]
    training = T.Compose([T.RandomResizedCrop(32), T.RandomHorizontalFlip(), *floats])
    validation = T.Compose([T.Resize(36), T.CenterCrop(32), *floats])
    indexes = {"no index": ("plain", 0), "learned": ("plain", 1 << 24), "stored": ("indexed", 0)}
    for index, (folder, memory) in indexes.items():
        yield f"training, {index}", from_folder(folder, training), memory
        yield f"validation, {index}", from_folder(folder, validation), memory
    steps = [v2.ToImage(), v2.RandomResizedCrop(32), v2.ToDtype(hr.float32, scale=True)]
    yield "v2", from_folder("plain", v2.Compose([*steps, T.ToChannelsLast()])), 0
    yield "opened", from_shards(lambda folder: hr.datasets.open(folder).shuffle(), training), 0
    yield "streamed", from_shards(streamed, training), 0
    yield "streamed, validation", from_shards(streamed, validation), 0


if __name__ == "__main__":
    found = {}
    for name, pipe, memory in cases():
        hr.io.set_seek_memory(memory)
        for workers in ("thread", "process"):
            found[f"{name}, {workers}"] = cost_of_an_image(pipe, workers)
        # A new thread reads its first batch ahead, as it does every batch on a cold cache.
        if name in ("training, no index", "opened", "streamed"):
            found[f"{name}, new threads"] = cost_of_an_image(pipe, "thread", persistent=False)
    # This must be seen to allocate, or the counting is broken.
    blurred = from_folder("plain", T.Compose([T.CenterCrop(24), T.GaussianBlur(3)]))
    print(json.dumps({"found": found, "control": cost_of_an_image(blurred, "process")}))
