"""A batch's local files are read side by side while the page cache is cold."""

import os
import resource
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import headrace as hr
from support.archives import write_files
from support.images import encode, picture

BATCH = 8
IMAGE = encode(picture(300, 300), "BMP")


@pytest.fixture
def paths():
    # /tmp may lie in memory, and then is never cold.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        names = [f"a/{i:02}.bmp" for i in range(3 * BATCH)]
        write_files(Path(folder), dict.fromkeys(names, IMAGE))
        yield [Path(folder, name) for name in names]


def evict(path):
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def files_asked_of_the_disk():
    """The kernel counts a read as it starts it, so nothing here depends on the disk's speed."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_inblock * 512 / len(IMAGE)


def test_a_cold_batch_is_asked_for_before_its_first_sample_is_decoded(paths):
    seen = []
    dataset = hr.datasets.ImageFolder(
        paths[0].parents[1], lambda _: seen.append(files_asked_of_the_disk()) or 0
    )
    with hr.DataLoader(dataset, BATCH, output="numpy") as loader:
        list(loader)
        # A sync may read the disk too, which this thread would take for a cold cache.
        with ThreadPoolExecutor(1) as other:
            list(other.map(evict, paths))
        seen.clear()
        start = files_asked_of_the_disk()
        list(loader)
    asked = [int(count - start) for count in seen]
    # It takes the first batch to find that the cache has gone cold.
    assert asked[0] < BATCH
    assert asked[BATCH] >= 2 * BATCH and asked[2 * BATCH] >= 3 * BATCH, asked
