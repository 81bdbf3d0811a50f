"""Which datasets never pass through Python, and that their batches do not show it."""

import numpy as np
import pytest
import torch
import torch.utils.data as td
from hypothesis import given
from hypothesis import strategies as st

import headrace as hr
import headrace.torch as ht
from headrace.torch import transforms as T
from support.parity import assert_same, flat, one_image_per_class


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return one_image_per_class(tmp_path_factory.mktemp("images"), 8)


def is_native(loader):
    plan = loader.explain()
    return "[Python]" not in plan and "in 2 threads" in plan


@pytest.mark.parametrize("library", [hr, td], ids=["ours", "theirs"])
@pytest.mark.parametrize(
    "make",
    [
        lambda m, d: (m.Subset(d, [5, -1, 2]), {}),
        lambda m, d: (m.Subset(m.Subset(d, np.array([7, 1, 3])), torch.tensor([2, 0])), {}),
        lambda m, d: (m.ConcatDataset([d, m.Subset(d, range(3))]), {}),
        lambda m, d: (m.random_split(d, [5, 3])[0], {}),
        lambda m, d: (d, {"sampler": [3, -2, 3]}),
        lambda m, d: (d, {"sampler": torch.tensor([3, 1])}),
        lambda m, d: (d, {"sampler": m.DistributedSampler(d, 3, 1)}),
        lambda m, d: (d, {"batch_size": 1, "batch_sampler": np.array([[4, 0], [1, 1]])}),
    ],
)
def test_subsets_concatenations_and_samplers_keep_an_image_folder_native(root, library, make):
    dataset, options = make(library, ht.datasets.ImageFolder(root, T.ToTensor()))
    options = {"batch_size": 2, **options}
    loader = ht.DataLoader(dataset, num_workers=2, **options)
    assert is_native(loader)
    torch.testing.assert_close(list(loader), list(td.DataLoader(dataset, **options)))


def test_overriding_getitem_leaves_the_native_path(root):
    class Folder(ht.datasets.ImageFolder):
        def __getitem__(self, index):
            return -index

    class Part(hr.Subset):
        def __getitem__(self, index):
            return -super().__getitem__(index)[1]

    class Table(td.TensorDataset):
        def __getitem__(self, index):
            return -index

    for dataset, expected in [
        (Folder(root), [-i for i in range(8)]),
        (td.Subset(Folder(root), [2, 1]), [-2, -1]),
        (Part(ht.datasets.ImageFolder(root), [2, 1]), [-2, -1]),
        (Table(torch.ones(3)), [0, -1, -2]),
    ]:
        loader = ht.DataLoader(dataset, 2, num_workers=2)
        assert not is_native(loader) and flat(loader) == expected


def test_a_split_of_a_shuffled_pipe_keeps_its_samples_from_epoch_to_epoch():
    part, _ = td.random_split(hr.datapipes.SequenceWrapper(range(40)).shuffle(), [20, 20])
    for loader in (hr.DataLoader(part, 4), td.DataLoader(part, 4, num_workers=1)):
        assert sorted(flat(loader)) == sorted(flat(loader)) == sorted(part)


def columns():
    grid = torch.arange(12 * 24).reshape(12, 2, 3, 4)
    return [
        grid.float(),
        grid.bfloat16()[:, 1, ::2],
        grid.to(torch.uint8).to(memory_format=torch.channels_last),
        grid[:, 0, 0].T.contiguous().T,
        grid[:, 0, 0, 0] % 48 == 0,
        torch.ones(3).expand(12, 3),
        torch.ones(12, 0),
    ]


@given(st.lists(st.integers(-12, 11), max_size=20), st.integers(1, 6))
def test_a_tensor_dataset_is_gathered_into_pytorchs_batches(keys, batch_size):
    table = td.TensorDataset(*columns())
    for dataset, sampler in ((table, keys), (td.Subset(table, keys), None)):
        ours = ht.DataLoader(dataset, batch_size, sampler=sampler, num_workers=2)
        assert is_native(ours)
        assert_same(list(ours), list(td.DataLoader(dataset, batch_size, sampler=sampler)))


def test_numpy_columns_are_gathered_as_they_would_be_stacked():
    table = hr.TensorDataset(
        np.arange(6.0), np.arange(6, dtype="int16"), np.arange(6) > 2, np.ones((6, 2), "f2")[::-1]
    )
    ours = ht.DataLoader(table, 4, num_workers=2)
    assert is_native(ours)
    assert_same(list(ours), list(td.DataLoader(table, 4)))


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": None},
        {"batch_size": None, "sampler": [[0, 1], [5]]},
        {"sampler": np.array([[0, 1], [5, 2]])},
        {"sampler": torch.tensor([[0], [5]])},
        {"sampler": [slice(0, 2), slice(4, 6)]},
        {"batch_size": 2, "collate_fn": len},
    ],
    ids=str,
)
def test_other_keys_and_collation_of_a_tensor_dataset_are_pytorchs(options):
    table = td.TensorDataset(torch.arange(12).reshape(6, 2), torch.arange(6.0))
    assert_same(list(ht.DataLoader(table, **options)), list(td.DataLoader(table, **options)))


def test_a_tensor_dataset_sees_edits_keeps_gradients_and_refuses_a_bad_index():
    data = torch.zeros(2)
    loader = ht.DataLoader(td.TensorDataset(data), 2)
    next(iter(loader))[0].add_(5)
    data += 1
    assert next(iter(loader))[0].tolist() == [1, 1]
    data.requires_grad_()
    next(iter(loader))[0].sum().backward()
    assert data.grad.tolist() == [1, 1]
    with pytest.raises(IndexError):
        list(ht.DataLoader(td.TensorDataset(torch.zeros(2)), sampler=[2]))
