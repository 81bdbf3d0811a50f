"""Run by test_ray.py, inside a network namespace."""

import itertools
import json
import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from headrace import transforms as T
from support.command import photo

assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there must be no way out"
os.environ.update(RAY_USAGE_STATS_ENABLED="0")

import ray  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

from headrace.ray import DataLoader  # noqa: E402

NODE = {"num_cpus": 2, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}


@pytest.fixture(scope="module")
def cluster():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["RAY_TMPDIR"] = folder
        head = {**NODE, "include_dashboard": False}
        nodes = Cluster(initialize_head=True, head_node_args=head)
        nodes.second = nodes.add_node(**NODE)
        ray.init(nodes.address, _node_ip_address="127.0.0.1", log_to_driver=False)
        yield nodes
        ray.shutdown()
        nodes.shutdown()


@pytest.fixture
def pipe(tmp_path):
    with hr.ShardWriter(tmp_path / "shards", shard_samples=40) as writer:
        for i in range(120):
            writer.write({"jpg": photo(i), "cls": i})
    augment = T.Compose([T.RandomResizedCrop(8), T.ToTensor()])
    samples = hr.datasets.open(tmp_path / "shards").shuffle(30).decode()
    return samples.filter(lambda s: s["cls"] % 7).map(augment, key="jpg").to_tuple("jpg", "cls")


def digest(batches):
    return [(np.asarray(images).tobytes(), labels.tolist()) for images, labels in batches]


def test_batches_and_states_are_those_of_the_local_loader(cluster, pipe):
    local = hr.DataLoader(pipe, 4, seed=3)
    expected = digest(local) + digest(local)
    with DataLoader(pipe, 4, num_workers=2, seed=3, persistent_workers=True) as loader:
        assert "2 remote workers" in loader.explain()
        first = digest(loader) + digest(itertools.islice(loader, 5))
        local.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    middle = digest(itertools.islice(local, 5))
    with DataLoader(pipe, 4, num_workers=1) as loader:
        loader.load_state_dict(local.state_dict())
        assert first + middle + digest(loader) == expected


def test_an_error_keeps_its_type_and_a_sample_that_always_kills_ends_the_run(cluster):
    def failing(x):
        return 1 // (x - 2) if x < 4 else os._exit(1)

    batches = iter(
        DataLoader(hr.datapipes.SequenceWrapper(range(6)).map(failing), 2, num_workers=1)
    )
    assert next(batches).tolist() == [-1, -1]
    with pytest.raises(ZeroDivisionError):
        next(batches)
    with pytest.raises(hr.WorkerDied, match="was lost"):
        next(batches)
    with pytest.raises(KeyError, match="7"):
        next(iter(DataLoader([1], num_workers=1, worker_init_fn=lambda _: {}[7])))


def test_an_actor_that_hangs_is_killed_at_the_timeout(cluster):
    pipe = hr.datapipes.SequenceWrapper([600]).map(time.sleep)
    with pytest.raises(hr.WorkerTimeout):
        list(DataLoader(pipe, num_workers=1, timeout=0.5, max_worker_restarts=0))
    deadline = time.monotonic() + 30
    while ray.available_resources().get("CPU") != 4:
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_example_of_the_manual_runs(cluster, pipe):
    manual = (Path(__file__).parents[2] / "docs/resume.md").read_text()
    [example] = re.findall(r"```py\n(.*?)```", manual, re.DOTALL)
    names = {"pipe": pipe}
    exec(example.replace("ray.init()", "").replace("num_workers=64", "num_workers=1"), names)
    assert names["loader"].stats()["samples"] == 102


def test_the_work_of_a_lost_node_is_redone(cluster, pipe, tmp_path):
    busy, doomed = tmp_path / "busy", cluster.second.node_id

    def held(sample):
        """Nothing is finished until the second node has work, which it never finishes."""
        if ray.get_runtime_context().get_node_id() == doomed:
            busy.touch()
            time.sleep(600)
        wait_for(busy)
        return sample

    def wait_for(path):
        deadline = time.monotonic() + 120
        while not path.exists():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    options = {"num_cpus": 0.5, "scheduling_strategy": "SPREAD"}
    loader = DataLoader(pipe.map(held), 2, num_workers=3, ray_options=options)
    with ThreadPoolExecutor() as threads:
        batches = threads.submit(digest, loader)
        wait_for(busy)
        cluster.remove_node(cluster.second, allow_graceful=False)
    assert batches.result() == digest(hr.DataLoader(pipe, 2))
    assert loader.stats()["worker_restarts"] > 0
