"""An image costs no allocation and no page fault, once a loader is under way."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import allocations, command
from support.archives import write_files, write_tar
from support.images import encode, picture


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    root = tmp_path_factory.mktemp("allocations")
    # Of several sizes, large enough for a seek index, and with names that no string holds inline.
    images = [encode(picture(96 + 16 * i, 192 - 8 * i, seed=i), quality=90) for i in range(5)]
    count = allocations.BATCHES * allocations.MANY
    samples = {f"the_class_{i % 3}/a_photograph_{i:04}": images[i % 5] for i in range(count)}
    for folder in ("plain", "indexed"):
        write_files(root / folder, {f"{key}.jpg": data for key, data in samples.items()})
    command.run("index", "--seek", root / "indexed")
    members = [
        (f"{key}.{field}", content)
        for key, data in samples.items()
        for field, content in (("cls", b"7"), ("jpg", data))
    ]
    for batch in (allocations.FEW, allocations.MANY):
        shard = root / f"shards-{batch}/the_only_shard.tar"
        write_tar(shard, members[: 2 * allocations.BATCHES * batch])

    library, code = root / "count.so", Path(__file__).with_name("count_mallocs.c")
    subprocess.run(["gcc", "-shared", "-fPIC", code, "-o", library], check=True)
    script, env = [sys.executable, "-m", allocations.__name__], {"LD_PRELOAD": str(library)}
    output = subprocess.check_output(script, cwd=root, env=os.environ | env)
    return json.loads(output)


def test_the_count_sees_what_a_worker_allocates(costs):
    assert costs["control"][0] > 0.9


def test_a_larger_batch_takes_no_more_calls_of_malloc(costs):
    # Some lists double a few more times, and most of those are a stream's. The least that an
    # image could add is a half, for its flip.
    for name, (calls, _) in costs["found"].items():
        assert calls < (0.3 if name.startswith("streamed") else 0.1), name


def test_a_larger_batch_takes_no_more_page_faults(costs):
    assert {name: faults for name, (_, faults) in costs["found"].items() if faults > 0.15} == {}
