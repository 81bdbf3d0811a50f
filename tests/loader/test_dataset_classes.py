"""headrace's datasets and samplers against those of torch.utils.data."""

import collections
import inspect
import itertools
import warnings

import numpy as np
import pytest
import torch
import torch.utils.data as td
from hypothesis import given
from hypothesis import strategies as st

import headrace as hr
import headrace.torch
from support.parity import assert_same, output_of

CLASSES = [
    "TensorDataset",
    "StackDataset",
    "ConcatDataset",
    "ChainDataset",
    "Subset",
    "SequentialSampler",
    "RandomSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
    "BatchSampler",
    "DistributedSampler",
]


def stream(library, items):
    class Stream(library.IterableDataset):
        def __iter__(self):
            return iter(items)

        def __len__(self):
            return len(items)

    return Stream()


def seeded(seed):
    return torch.Generator().manual_seed(seed)


@pytest.mark.parametrize("name", [*CLASSES, "random_split"])
def test_each_name_has_the_parameters_of_pytorchs(name):
    ours, theirs = (getattr(library, name) for library in (hr, td))
    if name != "random_split":
        ours, theirs = ours.__init__, theirs.__init__
    assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters)
    assert name in hr.__all__ and name in headrace.torch.__all__


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m.TensorDataset(torch.arange(12.0).reshape(6, 2), torch.arange(6)),
        lambda m: m.StackDataset(range(4), "abcd"),
        lambda m: m.StackDataset(x=range(4), y=m.Subset("abcdef", [5, 0, 1, 1])),
        lambda m: m.ConcatDataset([[], range(3), [], "ab", []]),
        lambda m: m.ConcatDataset(iter([range(2), range(3)])),
        lambda m: m.Subset(m.Subset(range(10, 20), [9, 3, -1, 0]), np.array([2, 0])),
        lambda m: m.Subset(torch.arange(5), torch.tensor([4, 1])),
        lambda m: m.Subset("abc", [0]) + m.Subset("xyz", [2, 1]),
    ],
)
def test_a_dataset_gives_what_pytorchs_gives(make):
    ours, theirs = make(hr), make(td)
    assert len(ours) == len(theirs)
    for index in range(-len(theirs), len(theirs)):
        assert_same(ours[index], theirs[index])
    assert_same(list(ours), list(theirs))
    if hasattr(theirs, "__getitems__"):
        assert_same(ours.__getitems__([1, 0, 1]), theirs.__getitems__([1, 0, 1]))


def test_chained_streams_follow_each_other():
    for library in (hr, td):
        chain = stream(library, [1, 2]) + stream(library, []) + stream(library, [3])
        assert isinstance(chain, library.ChainDataset)
        assert (list(chain), len(chain)) == ([1, 2, 3], 3)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda m: m.Dataset()[0],
        lambda m: m.IterableDataset(),
        lambda m: iter(m.Sampler()),
        lambda m: m.StackDataset(),
        lambda m: m.StackDataset(range(2), range(3)),
        lambda m: m.StackDataset(range(2), y=range(2)),
        lambda m: m.ConcatDataset([range(2)])[2],
        lambda m: m.Subset(range(2), [0])[1],
        lambda m: m.random_split(range(5), [2, 2]),
        lambda m: m.random_split(range(5), [1.5, -0.5]),
        lambda m: m.random_split(range(5), [0.5, 0.4]),
        lambda m: m.RandomSampler([]),
        lambda m: m.RandomSampler(range(3), replacement=1),
        lambda m: m.RandomSampler(range(3), num_samples=0),
        lambda m: m.RandomSampler(range(3), num_samples=1.0),
        lambda m: m.WeightedRandomSampler([1, 2], 0),
        lambda m: m.WeightedRandomSampler([1, 2], True),
        lambda m: m.WeightedRandomSampler([1, 2], 1, replacement=0),
        lambda m: m.WeightedRandomSampler([[1, 2]], 1),
        lambda m: m.BatchSampler(range(3), 0, False),
        lambda m: m.BatchSampler(range(3), True, False),
        lambda m: m.BatchSampler(range(3), 2, 0),
        lambda m: m.DistributedSampler(range(3), 2, 2),
        lambda m: m.DistributedSampler(range(3), 2, -1),
        lambda m: m.DistributedSampler(range(3)),
    ],
)
def test_a_mistake_raises_what_it_does_in_pytorch(mistake):
    with pytest.raises(Exception) as theirs:
        mistake(td)
    with pytest.raises(theirs.type):
        mistake(hr)


@pytest.mark.parametrize(
    ("mistake", "theirs", "ours"),
    [
        (lambda m: m.TensorDataset(torch.ones(2), torch.ones(3)), AssertionError, ValueError),
        (lambda m: m.ConcatDataset([]), AssertionError, ValueError),
        (lambda m: m.ConcatDataset([stream(m, [])]), AssertionError, TypeError),
        (lambda m: list(iter(m.ChainDataset([range(2)]))), AssertionError, TypeError),
        (lambda m: m.ConcatDataset([range(2)])[-3], ValueError, IndexError),
        (lambda m: list(m.WeightedRandomSampler([1, -1], 1)), RuntimeError, ValueError),
        (lambda m: list(m.WeightedRandomSampler([0, 0], 1)), RuntimeError, ValueError),
        (lambda m: list(m.WeightedRandomSampler([1, 1], 3, False)), RuntimeError, ValueError),
    ],
)
def test_the_other_mistakes_raise_the_documented_type(mistake, theirs, ours):
    with pytest.raises(theirs):
        mistake(td)
    with pytest.raises(ours):
        mistake(hr)


@given(st.integers(2, 50), st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(0, 99))
def test_random_split_with_a_torch_generator_is_pytorchs(size, parts, seed):
    shares = [part / sum(parts) for part in parts]
    for lengths in [[size - 1, 1]] + ([shares] if sum(shares) <= 1 else []):
        with warnings.catch_warnings(action="ignore"):
            ours, theirs = (m.random_split(range(size), lengths, seeded(seed)) for m in (hr, td))
        assert [part.indices for part in ours] == [part.indices for part in theirs]


def test_random_split_is_a_partition_that_only_a_generator_changes():
    def split(*generator):
        return [list(part) for part in hr.random_split(range(40), [0.75, 0.25], *generator)]

    first, second = split()
    assert sorted(first + second) == list(range(40)) != first + second
    assert split() == split() != split(hr.Generator().manual_seed(1))


@given(st.integers(0, 30), st.integers(1, 8), st.booleans())
def test_batches_are_pytorchs(size, batch_size, drop_last):
    ours, theirs = (
        m.BatchSampler(m.SequentialSampler(range(size)), batch_size, drop_last) for m in (hr, td)
    )
    assert (list(ours), len(ours)) == (list(theirs), len(theirs))


@given(st.integers(0, 30), st.integers(1, 8), st.booleans())
def test_ranks_get_pytorchs_shares(size, world, drop_last):
    def shares(library, shuffle):
        return [
            library.DistributedSampler(range(size), world, rank, shuffle, 3, drop_last)
            for rank in range(world)
        ]

    def repeats(samplers):
        return sorted(collections.Counter(itertools.chain(*samplers)).values())

    assert list(map(list, shares(hr, False))) == list(map(list, shares(td, False)))
    assert list(map(len, shares(hr, True))) == list(map(len, shares(td, True)))
    assert repeats(shares(hr, True)) == repeats(shares(td, True))


def test_a_distributed_order_changes_with_set_epoch_only():
    sampler = hr.DistributedSampler(range(50), 2, 1)
    first = list(sampler)
    assert list(sampler) == first
    sampler.set_epoch(1)
    assert list(sampler) != first


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m.RandomSampler(range(30)),
        lambda m: m.RandomSampler(range(30), num_samples=7),
        lambda m: m.RandomSampler(range(30), num_samples=70),
        lambda m: m.SubsetRandomSampler("abcdefghijklm"),
        lambda m: m.SubsetRandomSampler([]),
        lambda m: m.WeightedRandomSampler(torch.arange(20), 19, replacement=False),
    ],
)
def test_a_sampler_without_replacement_repeats_as_pytorchs_does(make):
    ours, theirs = make(hr), make(td)
    first, second = list(ours), list(ours)
    assert len(ours) == len(theirs)
    assert sorted(collections.Counter(first).values()) == sorted(
        collections.Counter(theirs).values()
    )
    assert first != second or not first


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m.RandomSampler(range(4), True, 20_000),
        lambda m: m.WeightedRandomSampler([1, 0, 6, 3], 20_000),
    ],
)
def test_a_sampler_with_replacement_has_pytorchs_frequencies(make):
    torch.manual_seed(0)
    ours, theirs = (np.bincount(list(make(m)), minlength=4) / 20_000 for m in (hr, td))
    np.testing.assert_allclose(ours, theirs, atol=0.02)


def test_all_of_it_works_without_importing_torch():
    code = """
        import sys, numpy as np, headrace as hr
        table = hr.TensorDataset(np.arange(10), hr.as_tensor(list(range(10))))
        first, second = hr.random_split(table, [0.7, 0.3], hr.Generator().manual_seed(3))
        data = hr.StackDataset(a=first + second, b=range(10))
        for sampler in (
            hr.SequentialSampler(data), hr.RandomSampler(data), hr.SubsetRandomSampler(range(10)),
            hr.WeightedRandomSampler([1] * 10, 10, False), hr.DistributedSampler(data, 1, 0),
        ):
            batches = hr.BatchSampler(sampler, 4, False)
            loader = hr.DataLoader(data, batch_sampler=batches, num_workers=2)
            print(sorted(i for batch in loader for i in batch["a"][1].tolist()))
        print(hr.get_worker_info(), "torch" in sys.modules)
    """
    assert output_of(code).splitlines() == [str(list(range(10)))] * 5 + ["None False"]
