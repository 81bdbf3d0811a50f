"""headrace.torch.DataLoader makes PyTorch's draws, and the seeded loaders make none."""

import pickle
import random
import time

import numpy as np
import pytest
import torch
import torch.utils.data as td
from torch.utils.data.datapipes.iter import IterableWrapper
from torch.utils.data.datapipes.map import SequenceWrapper

import headrace as hr
import headrace.torch as ht
from support.parity import flat

DATA = range(14)

pools = pytest.mark.parametrize(
    "pool", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}], ids=str
)


class DrawsAtTheStart:
    def __iter__(self):
        return iter(torch.randperm(len(DATA)).tolist())


class DrawsAsItGoes:
    def __iter__(self):
        for _ in DATA:
            yield int(torch.randint(len(DATA), ()))


class DrawsBatches:
    def __iter__(self):
        return iter(torch.randperm(len(DATA)).reshape(-1, 2).tolist())


ORDERS = {
    "shuffle": lambda g: {"batch_size": 2, "shuffle": True},
    "unbatched": lambda g: {"batch_size": None, "shuffle": True},
    "replacement": lambda g: {"batch_size": 8, "sampler": td.RandomSampler(DATA, True, 90, g)},
    "subset": lambda g: {"sampler": td.SubsetRandomSampler([1, 5, 8, 2], g)},
    "weighted": lambda g: {"sampler": td.WeightedRandomSampler(DATA, 9, generator=g)},
    "distributed": lambda g: {"sampler": td.DistributedSampler(DATA, 2, 1)},
    "batch": lambda g: {
        "batch_sampler": td.BatchSampler(td.RandomSampler(DATA, generator=g), 3, True)
    },
    "eager": lambda g: {"batch_size": 2, "sampler": DrawsAtTheStart()},
    "eager unbatched": lambda g: {"batch_size": None, "sampler": DrawsAtTheStart()},
    "eager batches": lambda g: {"batch_sampler": DrawsBatches()},
    "lazy": lambda g: {"sampler": DrawsAsItGoes()},
}


def history(library, dataset, options_for, pool, with_generator):
    """All that a training run sees, with a model that draws at each step."""
    torch.manual_seed(7)
    generator = torch.Generator().manual_seed(8) if with_generator else None
    train = library.DataLoader(dataset(), generator=generator, **options_for(generator), **pool)
    validation = library.DataLoader(DATA, 7, **pool)
    seen = []
    for epoch in range(3):
        if hasattr(train.sampler, "set_epoch"):
            train.sampler.set_epoch(epoch)
        for loader in (train, validation):
            batches = iter(loader)
            seen.append(torch.rand(()).item())
            for step, batch in enumerate(batches):
                seen.append((torch.as_tensor(batch).tolist(), torch.rand(()).item()))
                if (epoch, step) == (1, 1):
                    break
            seen.append(hash(bytes(torch.get_rng_state().numpy())))
            seen.append(generator and hash(bytes(generator.get_state().numpy())))
    return seen


@pools
@pytest.mark.parametrize("with_generator", [False, True])
@pytest.mark.parametrize("order", ORDERS)
def test_training_and_validation_see_pytorchs_order_and_draws(order, with_generator, pool):
    ours, theirs = (history(m, lambda: DATA, ORDERS[order], pool, with_generator) for m in (ht, td))
    assert ours == theirs


@pools
@pytest.mark.parametrize(
    ("dataset", "options"),
    [
        (lambda: IterableWrapper(DATA).shuffle().sharding_filter(), {"batch_size": 2}),
        (lambda: IterableWrapper(DATA).shuffle().sharding_filter(), {"shuffle": False}),
        (lambda: IterableWrapper(DATA).batch(2), {"batch_size": None}),
        (lambda: SequenceWrapper(DATA).map(abs), {"batch_size": 3, "shuffle": True}),
    ],
)
def test_pytorchs_datapipes_are_shuffled_and_sharded_as_there(dataset, options, pool):
    ours, theirs = (history(m, dataset, lambda _: options, pool, False) for m in (ht, td))
    assert ours == theirs


@pytest.mark.parametrize("kind", ["process", "thread"])
def test_the_plain_loader_splits_a_pytorch_datapipe_exactly(kind):
    pipe = IterableWrapper(range(40)).shuffle().sharding_filter()
    loader = hr.DataLoader(pipe, 4, num_workers=2, worker_type=kind)
    first, second = flat(loader), flat(loader)
    assert sorted(first) == sorted(second) == list(range(40)) and first != second


def test_a_slow_sample_does_not_change_when_a_sampler_draws():
    class Slow:
        def __getitem__(self, index):
            time.sleep(0.1 if index % 5 == 0 else 0)
            return index

    ours, theirs = (history(m, Slow, ORDERS["lazy"], {"num_workers": 2}, False) for m in (ht, td))
    assert ours == theirs


def test_a_native_dataset_is_visited_in_pytorchs_order():
    table = td.TensorDataset(torch.arange(50))
    seen = []
    for library in (ht, td):
        torch.manual_seed(1)
        loader = library.DataLoader(table, 8, shuffle=True)
        seen.append([batch.tolist() for _ in range(2) for (batch,) in loader])
    assert seen[0] == seen[1]


def global_state():
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()))


class Draws:
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return torch.tensor([random.random(), np.random.rand(), torch.rand(())], dtype=float)


@pools
@pytest.mark.parametrize(
    "make",
    [hr.DataLoader, lambda *given, **named: ht.DataLoader(*given, seed=3, **named)],
    ids=["plain", "seeded"],
)
def test_a_seeded_loader_shuffles_anew_and_leaves_the_globals_untouched(make, pool):
    before = global_state()
    for options in (
        {"shuffle": True},
        {"sampler": td.RandomSampler(range(40))},
        {"sampler": td.SubsetRandomSampler(range(40))},
        {"sampler": td.WeightedRandomSampler([1] * 40, 40, False)},
        {"sampler": hr.RandomSampler(range(40))},
    ):
        with make(range(40), 8, **options, **pool) as loader, make(range(40), 5, **options) as twin:
            first, second = flat(loader), flat(loader)
            assert sorted(first) == list(range(40)) and first != second
            assert [flat(twin), flat(twin)] == [first, second]
    with make(Draws(), 4, **pool) as loader:
        list(loader)
    assert global_state() == before


def test_a_sampler_that_does_not_shuffle_creates_no_generator(monkeypatch):
    class Refusing(type):
        def __call__(cls, *arguments):
            raise AssertionError("a generator was made")

        def __instancecheck__(cls, thing):
            return isinstance(thing, torch._C.Generator)

    monkeypatch.setattr(hr.Generator, "__init__", Refusing.__call__)
    monkeypatch.setattr(torch, "Generator", Refusing("Generator", (), {}))
    for library in (hr, ht):
        for sampler in (None, hr.SequentialSampler(DATA), hr.DistributedSampler(DATA, 1, 0, False)):
            loader = library.DataLoader(DATA, 4, sampler=sampler)
            assert flat(loader) == list(DATA)
            assert loader.generator is None and getattr(loader.sampler, "generator", None) is None


def draws(loader, epochs=2):
    return np.array([flat(loader) for _ in range(epochs)])


@pytest.mark.parametrize("library", [hr, ht], ids=["plain", "torch"])
def test_seeded_draws_never_repeat_and_are_the_same_for_any_workers(library):
    alone = draws(library.DataLoader(Draws(), 2, seed=5))
    assert len(np.unique(alone)) == alone.size
    for pool in ({"num_workers": 1}, {"num_workers": 2, "persistent_workers": True}):
        with library.DataLoader(Draws(), 2, seed=5, **pool) as loader:
            np.testing.assert_array_equal(draws(loader), alone)
    assert not np.isin(draws(library.DataLoader(Draws(), 2, seed=6)), alone).any()
    resumed = library.DataLoader(Draws(), 2, seed=5)
    resumed.set_epoch(1)
    np.testing.assert_array_equal(draws(resumed, 1), alone[1:])


@pytest.mark.parametrize("persistent", [False, True])
def test_without_a_seed_the_workers_draws_follow_torchs(persistent):
    def run(seed, workers):
        torch.manual_seed(seed)
        with ht.DataLoader(Draws(), 2, num_workers=workers, persistent_workers=persistent) as one:
            return draws(one)

    first = run(0, 1)
    assert len(np.unique(first)) == first.size
    np.testing.assert_array_equal(run(0, 2), first)
    assert not np.isin(run(1, 1), first).any()


def test_without_a_seed_or_workers_a_dataset_draws_from_the_globals():
    def run(library):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(2)
        return draws(library.DataLoader(Draws(), 5, shuffle=True)).tolist(), global_state()

    assert run(ht) == run(td)


def test_each_rank_draws_differently(monkeypatch):
    by_sampler, by_environment = [], []
    for rank in range(2):
        sampler = td.DistributedSampler(Draws(), 2, rank)
        by_sampler.append(draws(hr.DataLoader(Draws(), 2, sampler=sampler)))
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        monkeypatch.setenv("WORLD_SIZE", "2")
        torch.manual_seed(0)
        by_environment.append(draws(ht.DataLoader(Draws(), 2, num_workers=1)))
    assert not np.isin(*by_sampler).any() and not np.isin(*by_environment).any()


def test_the_callers_generators_are_restored_after_each_batch_even_a_failed_one():
    class Fails(Draws):
        def __getitem__(self, index):
            return super().__getitem__(index)[index]

    batches = iter(hr.DataLoader(Fails(), 2))
    np.random.standard_normal()
    random.gauss()
    before = global_state()
    next(batches)
    assert global_state() == before
    with pytest.raises(IndexError):
        next(batches)
    assert global_state() == before


def test_ranks_with_their_own_torch_seeds_split_a_shuffled_pipe_exactly():
    pipe = hr.datapipes.SequenceWrapper(range(40)).shuffle()
    epochs = [[], []]
    for rank in range(2):
        torch.manual_seed(rank)
        loader = ht.DataLoader(pipe, 4, sampler=td.DistributedSampler(pipe, 2, rank, False))
        for seen in epochs:
            seen += flat(loader)
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(40)) and epochs[0] != epochs[1]
