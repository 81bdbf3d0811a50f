"""num_workers="auto", under made-up cgroups."""

import os
import pickle
import random
import time

import numpy as np
import pytest
import torch

import headrace as hr
import headrace.torch as ht
from headrace._loader import worker_count

several_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one core")
MEMORY_FILES = {1: "memory/memory.limit_in_bytes", 2: "memory.max"}


class Sleepy:
    """Its workers are always busy, whatever else the machine does."""

    def __init__(self, size, pause=0.004):
        self.size, self.pause = size, pause

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        time.sleep(self.pause)
        return index, random.random(), np.zeros(1 << 20, np.uint8)


@pytest.fixture
def limit(tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / "new").write_text(f"{text}\n")
        (tmp_path / "new").replace(tmp_path / name)

    monkeypatch.setattr(worker_count, "CGROUP", str(tmp_path))
    write("cpu.max", "200000 100000")
    return write


def run_until(loader, batches, **wanted):
    """The batches up to the one after which stats() shows `wanted`."""
    seen = []
    for batch in batches:
        seen.append((batch[0].tolist(), batch[1].tolist()))
        if wanted.items() <= loader.stats().items():
            return seen
    pytest.fail(f"never came to {wanted}: {loader.stats()}")


@several_cores
@pytest.mark.parametrize("version", [1, 2])
def test_workers_come_and_go_with_the_memory_and_the_batches_stay(limit, version):
    loader = hr.DataLoader(Sleepy(8000), 2, True, num_workers="auto")
    with loader:
        batches = iter(loader)
        assert len(loader.worker_pids) == 1
        seen = run_until(loader, batches, num_workers=2)
        second = loader.worker_pids[1]
        limit(MEMORY_FILES[version], 1 << 20)
        seen += run_until(loader, batches, num_workers=1, prefetch_factor=1)
        assert second not in loader.worker_pids and not os.path.exists(f"/proc/{second}")
        limit(MEMORY_FILES[version], 1 << 40)
        seen += run_until(loader, batches, num_workers=2)
        state = loader.state_dict()
        assert loader.stats()["worker_restarts"] == 0

    with hr.DataLoader(Sleepy(8000, pause=0), 2, True, num_workers=2) as fixed:
        batches = iter(fixed)
        assert seen == [(a.tolist(), b.tolist()) for _, (a, b, _) in zip(seen, batches)]
        assert fixed.state_dict() == state


@several_cores
def test_threads_follow_a_quota_that_falls_and_the_next_epoch_starts_there(limit):
    with ht.DataLoader(Sleepy(8000), 2, num_workers="auto", worker_type="thread") as loader:
        run_until(loader, loader, num_workers=2)
        batches = iter(loader)
        assert loader.stats()["num_workers"] == 2
        limit("cpu.max", "50000 100000")
        run_until(loader, batches, num_workers=1)


def test_no_worker_is_added_past_a_limit(limit):
    def most_workers():
        loader = hr.DataLoader(Sleepy(120), 2, num_workers="auto")
        return max(loader.stats()["num_workers"] for _ in loader)

    limit("memory.max", 12 << 20)
    assert most_workers() == 1
    limit("memory.max", "max")
    limit("cpu.max", "max 100000")
    limit("cpu/cpu.cfs_quota_us", 100000)
    limit("cpu/cpu.cfs_period_us", 100000)
    assert most_workers() == 1


class Unsplit(hr.IterableDataset):
    def __iter__(self):
        return iter(range(7))


def test_an_iterable_dataset_gets_one_worker_and_so_its_own_order():
    loader = hr.DataLoader(Unsplit(), 2, num_workers="auto")
    assert [batch.tolist() for batch in loader] == [[0, 1], [2, 3], [4, 5], [6]]
    assert loader.num_workers == loader.stats()["num_workers"] == 1


class Drawing:
    def __iter__(self):
        return (int(torch.randint(50, ())) for _ in range(100))


def test_a_sampler_that_shares_the_loops_generator_draws_as_with_fixed_workers(limit):
    def run(workers):
        torch.manual_seed(0)
        loader = ht.DataLoader(Sleepy(50), sampler=Drawing(), num_workers=workers)
        return [(batch[0].item(), torch.rand(()).item()) for batch in loader], loader.num_workers

    batches, most = run("auto")
    assert batches == run(int(most))[0]


@pytest.mark.parametrize("library", [hr, ht])
def test_the_attribute_is_a_number_that_stays_automatic(limit, library):
    loader = library.DataLoader(range(4), num_workers="auto", persistent_workers=True)
    assert loader.num_workers == min(2, len(os.sched_getaffinity(0)))
    rebuilt = library.DataLoader(range(4), num_workers=loader.num_workers)
    changed = library.DataLoader(range(4))
    changed.num_workers = "auto"
    for each in (loader, rebuilt, changed, pickle.loads(pickle.dumps(loader))):
        assert "work, in up to" in each.explain()
    with pytest.raises(ValueError, match="a number or 'auto', not 'many'"):
        library.DataLoader(range(4), num_workers="many")
    with pytest.raises(ValueError, match="must not be negative"):
        hr.DataLoader(range(4), num_workers=-(2**31))
