"""get_worker_info of headrace and of PyTorch, in each other's workers."""

import os

import pytest
import torch
import torch.utils.data as td
from torch.utils.data import get_worker_info as imported_by_name

import headrace as hr
import headrace.torch as ht
from support.parity import flat

ASKERS = [hr.get_worker_info, imported_by_name]


class Splits(hr.IterableDataset):
    def __init__(self, ask):
        self.ask = ask

    def __iter__(self):
        info = self.ask()
        assert info.dataset is self
        return iter(range(info.id, 20, info.num_workers))


@pytest.mark.parametrize("ask", ASKERS, ids=["ours", "theirs"])
@pytest.mark.parametrize("kind", ["process", "thread"])
def test_a_stream_splits_itself_as_under_pytorch(ask, kind):
    expected = flat(td.DataLoader(Splits(ask), 3, num_workers=2))
    assert sorted(expected) == list(range(20))
    for library in (hr, ht):
        assert flat(library.DataLoader(Splits(ask), 3, num_workers=2, worker_type=kind)) == expected
    assert ask() is None


@pytest.mark.parametrize("ask", ASKERS, ids=["ours", "theirs"])
@pytest.mark.parametrize("kind", ["process", "thread"])
def test_worker_init_fn_configures_its_own_replica(ask, kind):
    class Ranged(td.IterableDataset):
        def __iter__(self):
            return iter(range(self.start, self.start + 2))

    def configure(worker):
        ask().dataset.start = 10 * worker

    loader = ht.DataLoader(Ranged(), num_workers=2, worker_init_fn=configure, worker_type=kind)
    assert flat(loader) == [0, 10, 1, 11]


@pytest.mark.parametrize("ask", ASKERS, ids=["ours", "theirs"])
def test_there_is_none_without_workers_even_after_threads(ask):
    def where(samples):
        return ask() and ask().num_workers, os.getpid()

    threads = hr.DataLoader(range(1), num_workers=2, worker_type="thread", collate_fn=where)
    assert list(threads) == [(2, os.getpid())]
    assert list(hr.DataLoader(range(1), collate_fn=where)) == [(None, os.getpid())]


def test_a_worker_starts_with_pytorchs_seed_and_one_thread():
    class Reports(td.IterableDataset):
        def __iter__(self):
            info = td.get_worker_info()
            yield info.id, info.seed, torch.initial_seed(), torch.get_num_threads(), torch.rand(())

    def reports(library):
        torch.manual_seed(4)
        return list(library.DataLoader(Reports(), None, num_workers=2))

    assert reports(ht) == reports(td)
