"""headrace's pipes and datasets in PyTorch's own loader, which is what Accelerate builds."""

import copy
import itertools
import pickle

import pytest
import torch
import torch.utils.data as td

import headrace as hr
import headrace.datapipes as dp
import headrace.torch as ht
from support.archives import write_tar
from support.parity import assert_same, flat, one_image_per_class

ALL = list(range(30))

pools = pytest.mark.parametrize(
    "pool", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}], ids=str
)


class Source(dp.DataPipe):
    def __iter__(self):
        yield from ALL


class SplitsItself(td.IterableDataset):
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        info = td.get_worker_info()
        share = (info.id, None, info.num_workers) if info else (None,)
        return itertools.islice(iter(self.items), *share)


def test_a_pipe_is_an_iterable_dataset_exactly_if_it_has_no_random_access(tmp_path):
    members = {"0.cls": b"0"}
    write_tar(tmp_path / "a.tar", members)
    write_tar(tmp_path / "b.tar.gz", members, "w:gz")
    indexed = dp.SequenceWrapper(ALL)
    for pipe, streams in [
        (indexed, False),
        (indexed.shuffle().map(abs), False),
        (hr.datasets.open(tmp_path / "a.tar"), False),
        (indexed.filter(bool).map(abs), True),
        (dp.IterableWrapper(ALL), True),
        (Source(), True),
        (hr.datasets.open(tmp_path / "b.tar.gz"), True),
    ]:
        for clone in (pipe, copy.copy(pipe), pickle.loads(pickle.dumps(pipe))):
            assert isinstance(clone, td.IterableDataset) == streams
            assert type(clone) is type(pipe) and list(clone) == list(pipe)


@pools
def test_a_shuffled_stream_comes_once_and_in_a_new_order_each_epoch(pool):
    pipe = dp.IterableWrapper(ALL).shuffle(10)
    plain = list(pipe)
    loader = td.DataLoader(pipe, 4, **pool)
    first, second = flat(loader), flat(loader)
    assert sorted(first) == sorted(second) == ALL and first != second
    assert list(pipe) == plain


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    "pipe", [dp.IterableWrapper(ALL).shuffle(10), dp.SequenceWrapper(ALL).shuffle()], ids=repr
)
def test_set_epoch_gives_the_order_that_our_loader_has(pipe, workers):
    pipe.set_epoch(3)
    ours = hr.DataLoader(pipe, 4)
    ours.set_epoch(3)
    assert flat(td.DataLoader(pipe, 4, num_workers=workers)) == flat(ours)


def test_new_workers_shuffle_an_indexed_pipe_anew():
    loader = td.DataLoader(dp.SequenceWrapper(ALL).shuffle(), 4, num_workers=2)
    first, second = flat(loader), flat(loader)
    assert sorted(first) == sorted(second) == ALL and first != second


@pytest.mark.parametrize(
    "load",
    [
        td.DataLoader,
        ht.DataLoader,
        lambda *given, **named: hr.DataLoader(*given, worker_type="thread", **named),
    ],
    ids=["stock", "processes", "threads"],
)
@pytest.mark.parametrize(
    "dataset",
    [
        Source(),
        Source().map(abs),
        dp.IterableWrapper(SplitsItself(ALL)),
        SplitsItself(Source()),
        SplitsItself(Source().map(abs)),
        td.ChainDataset([dp.IterableWrapper(ALL[:9]), SplitsItself(ALL[9:])]),
        hr.ChainDataset([dp.IterableWrapper(ALL[:9]), dp.IterableWrapper(ALL[9:])]),
    ],
    ids=lambda dataset: type(dataset).__name__,
)
def test_a_stream_is_split_exactly_once_however_it_is_wrapped(load, dataset):
    assert sorted(flat(load(dataset, 4, num_workers=2))) == ALL


@pools
def test_the_native_transforms_of_an_indexed_pipe_draw_anew(tmp_path, pool):
    crop = hr.transforms.RandomResizedCrop(4)
    pipe = hr.datasets.ImageFolder(one_image_per_class(tmp_path, 4)).map(crop, key=0)
    loader = td.DataLoader(pipe, 4, **pool)
    ((first, labels),), ((second, _),) = loader, loader
    assert labels.tolist() == [0, 1, 2, 3] and not torch.equal(first, second)


def test_a_pipe_gives_torch_tensors_to_pytorchs_loader_only():
    pipe = dp.SequenceWrapper(ALL).batch(2).collate()
    assert {type(batch) for batch in td.DataLoader(pipe, None)} == {torch.Tensor}
    assert {type(batch) for batch in pipe} == {hr.Tensor}


def test_our_tensors_collate_in_pytorchs_default_collate(tmp_path):
    folder = hr.datasets.ImageFolder(one_image_per_class(tmp_path, 3))
    assert_same(list(td.DataLoader(folder, 2, num_workers=2)), list(ht.DataLoader(folder, 2)))
