"""Python datasets and samplers, with and without a state, and PyTorch's draws."""

import io
import random
import warnings

import numpy as np
import pytest
import torch
from torchdata.stateful_dataloader import StatefulDataLoader
from torchdata.stateful_dataloader import sampler as stateful

import headrace as hr
import headrace.torch as ht
from headrace import _stateful
from support.resuming import check_every_stop, epochs, plain, resumed, stopped, through_json

pytestmark = pytest.mark.filterwarnings("ignore:.*set_vital")
replayed = pytest.mark.filterwarnings("ignore:.*has no state_dict")


def share(size):
    info = torch.utils.data.get_worker_info()
    # Unequal, so that one worker ends while the others go on.
    return range(size) if info is None else range(info.id * 100, info.id * 104 + size)


class Stateless(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(share(5))


class Rewinding(torch.utils.data.IterableDataset):
    """As in torchdata's tutorial, with a count of passes that shows in the samples."""

    def __init__(self):
        self.done, self.passes = 0, 0

    def __iter__(self):
        for number in share(5)[self.done :]:
            self.done += 1
            yield number + 1000 * self.passes
        self.done, self.passes = 0, self.passes + 1

    def state_dict(self):
        return {"at": (self.done, self.passes)}

    def load_state_dict(self, state):
        assert type(state["at"]) is tuple
        self.done, self.passes = state["at"]


class Cursor:
    def __init__(self, items):
        self.items, self.state = items, {"done": 0}

    def __iter__(self):
        return self

    def __next__(self):
        if self.state["done"] == len(self.items):
            raise StopIteration
        self.state["done"] += 1
        return self.items[self.state["done"] - 1]

    def state_dict(self):
        return self.state

    def load_state_dict(self, state):
        self.state = state


class WithCursor(torch.utils.data.IterableDataset):
    def __iter__(self):
        return Cursor(share(5))


class Noisy(torch.utils.data.Dataset):
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __len__(self):
        return 7

    def __getitem__(self, index):
        return index + self.rng.random()

    def state_dict(self):
        return self.rng.bit_generator.state

    def load_state_dict(self, state):
        self.rng.bit_generator.state = state


def long(parameter):
    return pytest.param(parameter, marks=pytest.mark.long)


WORKERS = [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}]


@pytest.mark.parametrize("workers", [WORKERS[0], *map(long, WORKERS[1:])], ids=str)
@pytest.mark.parametrize("kind", [Rewinding, WithCursor, Noisy])
def test_datasets_with_a_state_resume_from_every_stop(kind, workers):
    with warnings.catch_warnings(action="error"):
        check_every_stop(lambda: ht.DataLoader(kind(), 2, **workers), count=2)


@pytest.mark.parametrize("kind", [Rewinding, WithCursor, Noisy])
def test_datasets_with_a_state_resume_as_under_torchdata(kind):
    def rest(loader_class):
        _, state = stopped_as_it_is(loader_class(kind(), 2, **WORKERS[2]))
        return epochs(resumed(loader_class(kind(), 2, **WORKERS[2]), state), 2)

    def stopped_as_it_is(loader):
        iterator = iter(loader)
        return [next(iterator) for _ in range(3)], loader.state_dict()

    assert rest(ht.DataLoader) == rest(StatefulDataLoader)


@replayed
@pytest.mark.parametrize(
    "workers", [{}, long({"num_workers": 3}), {"num_workers": 2, "worker_type": "thread"}], ids=str
)
def test_a_dataset_without_a_state_is_replayed(workers):
    check_every_stop(lambda: hr.DataLoader(Stateless(), 2, **workers), count=1)
    _, state = stopped(hr.DataLoader(Stateless(), 2, **workers), 1)
    with pytest.warns(UserWarning, match="Stateless has no state_dict"):
        iter(resumed(hr.DataLoader(Stateless(), 2, **workers), state))


def test_out_of_order_replicas_lose_and_repeat_nothing():
    def make():
        return hr.DataLoader(Rewinding(), 2, num_workers=3, in_order=False)

    head, state = stopped(make(), 5)
    assert sorted(head + epochs(resumed(make(), state), 1)[0]) == sorted(epochs(make(), 1)[0])


@pytest.mark.parametrize("kind", [Stateless, Rewinding, Noisy])
def test_copies_of_a_dataset_need_as_many_workers(kind):
    _, state = stopped(hr.DataLoader(kind(), 3, num_workers=2), 3)
    with pytest.raises(hr.DataError, match="num_workers=2, and this one has num_workers=3"):
        hr.DataLoader(kind(), 3, num_workers=3).load_state_dict(state)


def test_an_iterable_dataset_refuses_another_rank(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    _, state = stopped(hr.DataLoader(Rewinding()), 1)
    monkeypatch.setenv("RANK", "1")
    with pytest.raises(hr.DataError, match="rank 0 of .* rank 1 of .* splits itself"):
        hr.DataLoader(Rewinding()).load_state_dict(state)


def test_a_state_dict_that_fails_matters_only_to_those_who_ask():
    class Broken(Rewinding):
        def state_dict(self):
            raise NotImplementedError("later")

    loader = hr.DataLoader(Broken(), 2)
    iterator = iter(loader)
    assert plain(next(iterator)) == [0, 1]
    with pytest.raises(hr.Error, match="later"):
        loader.state_dict()


def test_a_hugging_face_stream_resumes_by_its_own_state():
    import datasets

    def make():
        table = datasets.Dataset.from_dict({"n": list(range(20))})
        return hr.DataLoader(table.to_iterable_dataset(num_shards=4), 3, num_workers=2)

    head, state = stopped(make(), 3)
    assert head + epochs(resumed(make(), state), 1)[0] == epochs(make(), 1)[0]


class OwnShuffle:
    """Its generator goes on from epoch to epoch."""

    def __init__(self):
        self.rng, self.left = random.Random(1), []

    def __iter__(self):
        self.left = self.left or self.rng.sample(range(7), 7)
        while self.left:
            yield self.left.pop()

    def state_dict(self):
        return {"rng": self.rng.getstate(), "left": self.left}

    def load_state_dict(self, state):
        self.rng.setstate(state["rng"])
        self.left = state["left"]


class GlobalShuffle:
    def __iter__(self):
        return iter(np.random.permutation(7).tolist())


class GlobalBatches:
    def __iter__(self):
        return iter([part.tolist() for part in torch.randperm(7).split(3)])


class Draws(torch.utils.data.Dataset):
    def __len__(self):
        return 7

    def __getitem__(self, index):
        return index + random.random() + np.random.rand() + torch.rand(()).item()


def seeded():
    return torch.Generator().manual_seed(5)


DATA = range(7)
SAMPLERS = {
    "shuffle": lambda: {"shuffle": True},
    "generator": lambda: {"shuffle": True, "generator": seeded()},
    "seed": lambda: {"shuffle": True, "seed": 4},
    "weighted": lambda: {"sampler": ht.WeightedRandomSampler([1, 2, 3, 4, 5, 6, 7], 7)},
    "subset": lambda: {"sampler": ht.SubsetRandomSampler([6, 1, 2, 5, 3], seeded())},
    "seeded subset": lambda: {"sampler": ht.SubsetRandomSampler([6, 1, 2, 5, 3]), "seed": 1},
    "replacement": lambda: {"sampler": ht.RandomSampler(DATA, True, 7, seeded())},
    "distributed": lambda: {"sampler": ht.DistributedSampler(DATA, 2, 1)},
    "our generator": lambda: {"sampler": hr.RandomSampler(DATA, generator=hr.Generator())},
    "unbatched": lambda: {"sampler": ht.RandomSampler(range(3)), "batch_size": None},
    "list": lambda: {"sampler": [3, 1, 4, 1, 5]},
    "own state": lambda: {"sampler": OwnShuffle()},
    "torchdata random": lambda: {"sampler": stateful.RandomSampler(DATA)},
    "torchdata distributed": lambda: {"sampler": stateful.StatefulDistributedSampler(DATA, 2, 0)},
    "torchdata batches": lambda: {
        "batch_sampler": stateful.BatchSampler(stateful.RandomSampler(DATA), 3, False),
        "batch_size": 1,
    },
    "replayed": lambda: {"sampler": GlobalShuffle()},
    "replayed batches": lambda: {"batch_sampler": GlobalBatches(), "batch_size": 1},
}


def maker(seed, dataset, options, **workers):
    def make():
        torch.manual_seed(seed), np.random.seed(seed), random.seed(seed)
        return ht.DataLoader(dataset, **({"batch_size": 3} | options() | workers))

    return make


@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers_resume_in_a_process_that_was_seeded_otherwise(name):
    threads = {"num_workers": 2, "worker_type": "thread"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if "replayed" in name else "error")
        for workers in ({}, threads):
            make = maker(0, DATA, SAMPLERS[name], **workers)
            check_every_stop(make, maker(1, DATA, SAMPLERS[name], **workers))


def test_a_sampler_without_a_state_is_replayed_with_a_warning():
    _, state = stopped(hr.DataLoader(DATA, sampler=GlobalShuffle()), 2)
    with pytest.warns(UserWarning, match="GlobalShuffle has no state_dict"):
        iter(resumed(hr.DataLoader(DATA, sampler=GlobalShuffle()), state))


@pytest.mark.parametrize("workers", WORKERS, ids=str)
def test_unseeded_augmentations_resume(workers):
    others = workers and workers | {"num_workers": 1}
    make = maker(0, Draws(), SAMPLERS["shuffle"], **workers)
    check_every_stop(make, maker(1, Draws(), SAMPLERS["shuffle"], **others), 2, 5 if workers else 1)


def test_a_model_that_draws_from_the_same_generator_goes_on_alike():
    def train(loader, count, stop=None):
        log = []
        for _ in range(count):
            for batch in loader:
                log.append((batch.tolist(), torch.rand(()).item()))
                if len(log) == stop:
                    return log
        return log

    options = SAMPLERS["weighted"]
    whole = train(maker(0, DATA, options)(), 3)
    loader = maker(0, DATA, options)()
    head = train(loader, 3, stop=4)
    file = io.BytesIO()
    torch.save(loader.state_dict(), file)
    state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    assert head + train(resumed(maker(1, DATA, options)(), state), 2) == whole


@pytest.mark.parametrize("module", [hr, ht])
def test_a_distributed_sampler_gets_its_epoch_back_on_any_rank(module):
    def make(rank, world=2):
        sampler = module.DistributedSampler(range(20), world, rank)
        return module.DataLoader(range(20), 2, sampler=sampler)

    first, second = make(0), make(1)
    first.sampler.set_epoch(5), second.sampler.set_epoch(5)
    _, state = stopped(first, 2)
    assert epochs(resumed(make(1), state), 1)[0] == epochs(second, 1)[0][2:]
    with pytest.raises(hr.DataError, match="world size 2.*world size 4.*has a sampler"):
        make(0, 4).load_state_dict(state)


def test_a_seeded_loader_leaves_the_global_generators_alone():
    _, state = stopped(hr.DataLoader(Draws(), 2, shuffle=True), 1)
    torch.manual_seed(8), random.seed(8)
    before = torch.get_rng_state().tolist(), random.getstate()
    list(resumed(hr.DataLoader(Draws(), 2, shuffle=True), state))
    assert (torch.get_rng_state().tolist(), random.getstate()) == before


def test_users_states_come_back_from_json_as_they_were():
    state = {
        1: (2**70, b"\xff", {3}, -0.5),
        "array": np.arange(6, dtype=np.int16).reshape(2, 3),
        "scalar": np.float32(1.5),
        "tensor": torch.tensor([1, 2], dtype=torch.uint8),
        "clash": {"__headrace__": ["int", "0x1"]},
    }
    assert repr(_stateful.decode(through_json(_stateful.encode(state)))) == repr(state)
