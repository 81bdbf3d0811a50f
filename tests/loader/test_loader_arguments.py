"""Each argument of PyTorch's DataLoader, and any iterable as a sampler."""

import copy
import inspect
import itertools
import multiprocessing
import os
import pickle
import warnings

import numpy as np
import pytest
import torch
import torch.utils.data as td

import headrace as hr
import headrace.torch as ht
from support.parity import assert_same, flat, lists

both = pytest.mark.parametrize("library", [hr, ht], ids=["plain", "torch"])
with_and_without_workers = pytest.mark.parametrize("workers", [0, 2])

RECORDS = [{"x": np.full(3, i, "float32"), "y": (i, i / 2), "name": f"n{i}"} for i in range(11)]


class Stream(td.IterableDataset):
    """Gives each worker a different number of samples."""

    def __iter__(self):
        info = td.get_worker_info()
        return iter(RECORDS if info is None else RECORDS[:2] if info.id == 0 else RECORDS[2:])

    def __len__(self):
        return len(RECORDS)


class Echo:
    def __getitem__(self, key):
        return key


@both
def test_the_parameters_start_with_pytorchs(library):
    def parameters(kind):
        listed = inspect.signature(kind.__init__).parameters.values()
        return [(one.name, one.kind, one.default) for one in listed]

    theirs = parameters(td.DataLoader)
    assert parameters(library.DataLoader)[: len(theirs)] == theirs


@with_and_without_workers
@pytest.mark.parametrize("dataset", [RECORDS, Stream()], ids=["map", "stream"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 4},
        {"batch_size": 4, "drop_last": True},
        {"batch_size": 40, "drop_last": True},
        {"batch_size": None},
        {"batch_size": 3, "collate_fn": lambda samples: (len(samples), samples)},
        {"batch_size": None, "collate_fn": lambda sample: sample["x"]},
        {"batch_size": 3, "collate_fn": lambda samples: None},
        {"batch_size": 3, "collate_fn": td.default_collate},
        {"batch_size": 3, "collate_fn": td.default_convert},
    ],
    ids=str,
)
def test_batches_and_length_are_pytorchs(dataset, options, workers):
    theirs = td.DataLoader(dataset, num_workers=workers, **options)
    expected = list(theirs)
    for ours in (
        ht.DataLoader(dataset, num_workers=workers, **options),
        hr.DataLoader(dataset, num_workers=workers, output="torch", **options),
    ):
        assert_same(list(ours), expected)
        assert len(ours) == len(theirs)


@both
@pytest.mark.parametrize(
    ("dataset", "options"),
    [
        (RECORDS, {"batch_size": 0}),
        (RECORDS, {"batch_size": 2.0}),
        (RECORDS, {"batch_size": None, "drop_last": True}),
        (RECORDS, {"drop_last": 1}),
        (RECORDS, {"num_workers": -1}),
        (RECORDS, {"timeout": -1}),
        (RECORDS, {"prefetch_factor": 2}),
        (RECORDS, {"prefetch_factor": -1, "num_workers": 1}),
        (RECORDS, {"persistent_workers": True}),
        (RECORDS, {"multiprocessing_context": "fork"}),
        (RECORDS, {"multiprocessing_context": "thread", "num_workers": 1}),
        (RECORDS, {"multiprocessing_context": 3, "num_workers": 1}),
        (RECORDS, {"sampler": [0], "shuffle": True}),
        (RECORDS, {"batch_sampler": [[0]], "batch_size": 2}),
        (RECORDS, {"batch_sampler": [[0]], "shuffle": True}),
        (RECORDS, {"batch_sampler": [[0]], "sampler": [0]}),
        (RECORDS, {"batch_sampler": [[0]], "drop_last": True}),
        ([], {"shuffle": True}),
        (Stream(), {"shuffle": True}),
        (Stream(), {"sampler": [0]}),
        (Stream(), {"batch_sampler": [[0]]}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else type(value).__name__,
)
def test_what_pytorch_refuses_is_refused_alike(library, dataset, options):
    with pytest.raises((ValueError, TypeError)) as theirs:
        td.DataLoader(dataset, **options)
    with pytest.raises(theirs.type):
        library.DataLoader(dataset, **options)


@both
@pytest.mark.parametrize("options", [{"batch_size": None}, {"batch_sampler": [[0]]}, {}], ids=str)
def test_the_attributes_are_pytorchs_and_as_fixed(library, options):
    ours, theirs = (m.DataLoader(RECORDS, num_workers=2, **options) for m in (library, td))
    for name in list(inspect.signature(td.DataLoader.__init__).parameters)[1:]:
        if name in ("sampler", "batch_sampler"):
            assert type(getattr(ours, name)).__name__ == type(getattr(theirs, name)).__name__
        elif name not in ("shuffle", "collate_fn"):
            assert getattr(ours, name) == getattr(theirs, name)
    for name in ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last"):
        with pytest.raises(ValueError, match=name):
            setattr(ours, name, None)


@both
def test_attributes_set_later_count_from_the_next_epoch(library):
    loader = library.DataLoader(range(2), 2)
    assert lists(loader) == [[0, 1]]
    loader.collate_fn, loader.num_workers = lambda samples: os.getpid(), 1
    assert list(loader) != [os.getpid()]


@both
def test_a_used_loader_can_be_copied_and_pickled(library):
    with library.DataLoader(range(4), 2, num_workers=1, persistent_workers=True) as loader:
        expected = lists(loader)
        for clone in (copy.copy(loader), copy.deepcopy(loader), pickle.loads(pickle.dumps(loader))):
            with clone:
                assert lists(clone) == expected


@both
@with_and_without_workers
def test_an_empty_dataset_has_no_batches(library, workers):
    assert list(library.DataLoader([], 2, num_workers=workers)) == []
    for sampler in ([], td.SubsetRandomSampler([]), hr.SubsetRandomSampler([])):
        assert list(library.DataLoader(RECORDS, 2, sampler=sampler, num_workers=workers)) == []


@both
def test_a_dataset_with_a_sampler_needs_no_length(library):
    class Unsized(Echo):
        def __len__(self):
            raise RuntimeError("unknown")

    assert flat(library.DataLoader(Unsized(), sampler=[3])) == [3]
    with pytest.raises(RuntimeError, match="unknown"):
        flat(library.DataLoader(Unsized()))


def test_a_subclass_may_swap_in_an_endless_batch_sampler_and_keep_one_iterator():
    def epochs(library):
        class Endless(library.DataLoader):
            def __init__(self, *given, **named):
                super().__init__(*given, **named)
                object.__setattr__(self, "batch_sampler", itertools.cycle(self.batch_sampler))
                self.batches = super().__iter__()

            def __iter__(self):
                return itertools.islice(self.batches, 2)

        loader = Endless(range(5), 2, num_workers=1)
        return lists(loader), lists(loader)

    assert epochs(ht) == epochs(td)


@both
def test_worker_init_fn_runs_once_in_each_worker_and_never_without(library):
    seen = multiprocessing.SimpleQueue()
    with library.DataLoader(
        range(8), num_workers=2, worker_init_fn=seen.put, persistent_workers=True
    ) as loader:
        assert flat(loader) == flat(loader)
        assert sorted([seen.get(), seen.get()]) == [0, 1]
    list(library.DataLoader(range(8), worker_init_fn=seen.put))
    assert seen.empty()


@both
@pytest.mark.parametrize("persistent", [False, True])
def test_only_persistent_workers_keep_their_state(library, persistent):
    class Counter:
        calls = 0

        def __getitem__(self, index):
            self.calls += 1
            return self.calls

    options = {"sampler": range(2), "num_workers": 1, "persistent_workers": persistent}
    with library.DataLoader(Counter(), **options) as ours:
        theirs = td.DataLoader(Counter(), **options)
        assert [flat(ours), flat(ours)] == [flat(theirs), flat(theirs)]


@both
@pytest.mark.parametrize("factor", [1, 3])
def test_prefetch_factor_bounds_the_keys_taken_as_in_pytorch(library, factor):
    def taken(module):
        keys = itertools.count()
        batches = iter(
            module.DataLoader(Echo(), sampler=keys, num_workers=2, prefetch_factor=factor)
        )
        next(batches)
        return next(keys)

    assert taken(library) == taken(td)


@both
def test_out_of_order_batches_overtake_a_slow_one(library):
    overtaken = multiprocessing.Event()

    class FirstIsSlow(Echo):
        def __getitem__(self, key):
            assert key > 0 or overtaken.wait(60)
            return key

    batches = iter(library.DataLoader(FirstIsSlow(), 1, None, range(9), None, 2, in_order=False))
    first = next(batches).item()
    overtaken.set()
    assert first != 0 and sorted([first, *flat(batches)]) == list(range(9))


@both
def test_pin_memory_pins_or_warns(library):
    with warnings.catch_warnings(record=True, action="always") as caught:
        (batch,) = library.DataLoader(range(2), 2, pin_memory=True, output="torch")
    warned = any("pin_memory" in str(warning.message) for warning in caught)
    assert batch.tolist() == [0, 1]
    assert batch.is_pinned() == torch.accelerator.is_available() != warned


@both
def test_a_device_is_the_cpu_or_a_gpu_that_exists(library):
    assert flat(library.DataLoader(range(2), 2, device=torch.device("cpu"))) == [0, 1]
    for unknown in ("mps", 1.5, -1):
        with pytest.raises(ValueError, match="device must be the CPU or a CUDA device"):
            library.DataLoader(range(2), device=unknown)
    with pytest.raises(hr.Error, match="CUDA is not available|PyTorch finds none|no device"):
        iter(library.DataLoader(range(2), device="cuda:15"))
    for output in ("numpy", *([] if hr.cuda.is_available() else ["headrace"])):
        with pytest.warns(Warning, match="pin_memory has no effect"):
            assert flat(library.DataLoader(range(2), 2, pin_memory=True, output=output)) == [0, 1]


KEYS = {
    "list": lambda: [3, 1, 1, -2, 0],
    "range": lambda: range(9, 0, -2),
    "array": lambda: np.array([4, 2, 7], "int32"),
    "tensor": lambda: torch.tensor([4, 2, 7]),
    "generator": lambda: (i * i for i in range(5)),
    "endless": lambda: itertools.cycle([2, 5, 1]),
    "strings": lambda: "abcde",
    "dict": lambda: {"a": 0, "b": 0, 3: 0},
    "tuples": lambda: [(1, "a"), (2, "b"), ()],
    "mixed": lambda: [None, 1.5, True, b"x", 2**70, slice(1, 2), [1, 2], {"k": 1}, frozenset()],
}


@both
@with_and_without_workers
@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("role", ["sampler", "unbatched", "batch_sampler"])
def test_any_iterable_gives_the_dataset_its_keys_unchanged(library, kind, role, workers):
    def batches(module, **more):
        keys = KEYS[kind]()
        options = {
            "sampler": {"sampler": keys, "batch_size": 2},
            "unbatched": {"sampler": keys, "batch_size": None},
            "batch_sampler": {"batch_sampler": ([key, key] for key in keys)},
        }[role]
        loader = module.DataLoader(Echo(), collate_fn=repr, **options, **more)
        return list(itertools.islice(loader, 20))

    assert batches(library, num_workers=workers) == batches(td)


@both
@pytest.mark.parametrize(
    "batches",
    [
        np.array([[0, 3], [2, 1]]),
        torch.tensor([[0, 3], [2, 1]]),
        hr.as_tensor([[0, 3], [2, 1]]),
        [(0, 3), range(2, 0, -1)],
    ],
    ids=["array", "tensor", "ours", "sequences"],
)
def test_a_batch_of_keys_is_any_iterable(library, batches):
    assert lists(library.DataLoader(range(4), batch_sampler=batches)) == [[0, 3], [2, 1]]


@with_and_without_workers
def test_getitems_is_given_the_keys_and_may_return_a_whole_batch(workers):
    class Rows:
        def __len__(self):
            return 5

        def __getitem__(self, index):
            return -1

        def __getitems__(self, keys):
            return [key * 10 for key in keys]

    class Columns(Rows):
        def __getitems__(self, keys):
            return {"x": torch.tensor(keys)}

    class Stacked(Rows):
        def __getitems__(self, keys):
            return torch.tensor(keys)[:, None]

    class Fewer(Rows):
        def __getitems__(self, keys):
            return keys[:1]

    class Disabled(Rows):
        __getitems__ = None

    for dataset, options in [
        (Rows(), {"batch_size": 2}),
        (Rows(), {"batch_size": None}),
        (td.Subset(Rows(), [4, 1, 0]), {"batch_size": 2}),
        (hr.StackDataset(Rows(), range(5)), {"batch_size": 2}),
        (Columns(), {"batch_size": 2, "collate_fn": lambda batch: batch}),
        (Stacked(), {"batch_size": 2, "collate_fn": lambda batch: batch}),
        (Fewer(), {"batch_size": 2}),
        (Disabled(), {"batch_size": 2}),
    ]:
        ours = ht.DataLoader(dataset, num_workers=workers, **options)
        assert_same(list(ours), list(td.DataLoader(dataset, **options)))
