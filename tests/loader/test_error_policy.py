"""Exceptions from user code, and what `on_error` does about them."""

import dataclasses
import threading
import time
import traceback
import warnings

import pytest

import headrace as hr
from headrace.datapipes import Mapper
from support.faulty import Numbers, in_batches, lists

KINDS = [
    {},
    {"num_workers": 2},
    {"num_workers": 3, "worker_type": "thread"},
]

pytestmark = pytest.mark.filterwarnings("ignore:left out")


@pytest.fixture(params=KINDS, ids=["none", "processes", "threads"])
def workers(request):
    return request.param


def raising(error):
    def trouble(_):
        raise error

    return trouble


def broken(index):
    raise OSError(f"cannot read {index}")


def outcomes(loader):
    seen, batches = [], iter(loader)
    while True:
        try:
            seen.append(next(batches).tolist())
        except StopIteration:
            return seen
        except Exception as error:
            seen.append(type(error))


class TwoPartError(Exception):
    def __init__(self, what, why):
        super().__init__(f"{what}: {why}")


class PrefixedError(Exception):
    def __init__(self, what):
        super().__init__(f"bad {what}")


class LockedError(ValueError):
    def __init__(self):
        super().__init__("holds a lock")
        self.lock = threading.Lock()


@dataclasses.dataclass(frozen=True)
class FrozenError(Exception):
    code: int


def local_error():
    class LocalError(KeyError):
        pass

    return LocalError("made in a function")


@pytest.mark.parametrize(
    "error",
    [
        KeyError("name"),
        FileNotFoundError(2, "No such file", "a.jpg"),
        UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad byte"),
        TwoPartError("a", "b"),
        PrefixedError("thing"),
        LockedError(),
        FrozenError(7),
        local_error(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_exception_keeps_its_type_message_and_traceback(error, workers):
    with pytest.raises(type(error)) as raised:
        list(hr.DataLoader(Numbers(20, {9}, raising(error)), 4, **workers))
    assert str(raised.value) == str(error)
    shown = "".join(traceback.format_exception(raised.value))
    assert "in __getitem__" in shown
    assert "in sample 9" in shown


def test_an_error_comes_at_its_batchs_turn_and_the_iterator_goes_on(workers):
    loader = hr.DataLoader(Numbers(8, {2, 7}, broken), 2, **workers)
    assert outcomes(loader) == [[0, 1], OSError, [4, 5], OSError]


def test_stop_iteration_from_user_code_does_not_end_the_epoch(workers):
    stop = raising(StopIteration())
    assert outcomes(hr.DataLoader(Numbers(3, {1}, stop), **workers)) == [[0], hr.Error, [2]]
    assert outcomes(hr.DataLoader(Numbers(2), collate_fn=stop, **workers)) == [hr.Error] * 2


def test_sys_exit_in_a_worker_process_does_not_end_the_program():
    with pytest.raises(hr.Error, match=r"called sys.exit\(0\)"):
        list(hr.DataLoader(Numbers(3, {1}, raising(SystemExit(0))), num_workers=1))


def test_a_result_that_cannot_be_pickled_fails_only_its_batch():
    def collate(samples):
        return threading.Lock() if samples == [1] else hr.default_collate(samples)

    loader = hr.DataLoader(Numbers(3), collate_fn=collate, num_workers=1)
    assert outcomes(loader) == [[0], TypeError, [2]]


@pytest.mark.parametrize("worker_type", ["process", "thread"])
def test_an_error_in_worker_init_fn_is_raised(worker_type):
    loader = hr.DataLoader(
        Numbers(9), num_workers=1, worker_type=worker_type, worker_init_fn=broken
    )
    with pytest.raises(OSError, match="(?s)cannot read 0.*was starting"):
        list(loader)


@pytest.mark.parametrize("worker_type", ["process", "thread"])
def test_a_late_error_in_worker_init_fn_is_raised_though_others_did_the_work(worker_type):
    def start(worker):
        if worker == 1:
            time.sleep(0.3)
            broken(worker)

    loader = hr.DataLoader(Numbers(4), num_workers=2, worker_type=worker_type, worker_init_fn=start)
    with pytest.raises(OSError, match="cannot read 1"):
        list(loader)


def test_an_error_in_the_sampler_comes_after_the_batches_before_it(workers):
    def sampler():
        yield from range(4)
        raise LookupError

    loader = hr.DataLoader(Numbers(9), 2, sampler=sampler(), **workers)
    assert outcomes(loader) == [[0, 1], [2, 3], LookupError]


def test_a_collate_error_names_both_samples_by_their_keys_and_is_never_skipped(workers):
    dataset = {"a": {"x": [1]}, "b": {"x": [1, 2]}}
    loader = hr.DataLoader(dataset, 2, sampler=["b", "a"], on_error="skip", **workers)
    with pytest.raises(hr.CollateError, match="sample 'b' has length 2, sample 'a' has length 1"):
        list(loader)


def sources(size, bad):
    """The same samples as a Python dataset, as a pipe with random access, and as a stream."""
    dataset = Numbers(size, bad, broken)
    stream = Mapper(range(size), abs).filter(lambda _: True)
    return [dataset, Mapper(range(size), dataset.__getitem__), stream.map(dataset.__getitem__)]


def test_skip_leaves_batches_short_and_omits_an_empty_one(workers):
    for source in sources(12, {1, 3, 4, 5}):
        loader = hr.DataLoader(source, 3, on_error="skip", **workers)
        assert lists(loader) == [[0, 2], [6, 7, 8], [9, 10, 11]]
        stats = loader.stats()
        assert (stats["batches"], stats["samples"], stats["skipped"]) == (3, 8, 4)


def test_skip_holds_for_a_pipe_that_makes_its_own_batches(workers):
    for source in sources(6, {1})[1:]:
        loader = hr.DataLoader(source.batch(3), None, on_error="skip", **workers)
        assert list(loader) == [[0, 2], [3, 4, 5]]
        loader = hr.DataLoader(source.batch(3).collate(), None, on_error="skip", **workers)
        assert lists(loader) == [[0, 2], [3, 4, 5]]


def test_a_sample_that_a_filter_cannot_judge_keeps_its_place(workers):
    dataset = Numbers(8, {2}, broken)
    pipe = Mapper(range(8), abs).filter(lambda i: dataset[i] != 5)
    assert outcomes(hr.DataLoader(pipe, 3, **workers)) == [OSError, [3, 4, 6], [7]]
    assert lists(hr.DataLoader(pipe, 3, on_error="skip", **workers)) == [[0, 1], [3, 4, 6], [7]]


def test_replace_fills_each_hole_alike_for_any_workers():
    bad = {1, 6, 7, 30}
    for source in sources(40, bad):
        loaders = [hr.DataLoader(source, 4, on_error="replace", **kind) for kind in KINDS]
        first, *others = map(lists, loaders)
        assert all(other == first for other in others)
        flat = [sample for batch in first for sample in batch]
        assert len(flat) == 40
        assert all(flat[i] not in bad if i in bad else flat[i] == i for i in range(40))
        assert loaders[0].stats()["replaced"] == 4
    # The last source is a stream, where only a batch-mate can be had.
    assert all(flat[i] // 4 == i // 4 for i in bad)


def test_replace_never_takes_a_sample_that_the_sampler_holds_out():
    dataset = Numbers(1000, range(0, 40, 4), broken)
    batches = lists(hr.DataLoader(dataset, 4, sampler=range(40), on_error="replace"))
    assert [len(batch) for batch in batches] == [4] * 10
    assert max(map(max, batches)) < 40


def test_a_callable_decides_for_each_exception(workers):
    def trouble(index):
        raise OSError() if index == 1 else KeyError()

    def policy(error):
        return "skip" if isinstance(error, OSError) else "raise"

    loader = hr.DataLoader(Numbers(6, {1, 4}, trouble), 3, on_error=policy, **workers)
    assert outcomes(loader) == [[0, 2], KeyError]
    loader = hr.DataLoader(Numbers(3, {1}, trouble), on_error=lambda _: None, **workers)
    with pytest.raises(ValueError, match="'raise', 'skip' or 'replace', not None"):
        list(loader)


def test_the_bad_sample_in_getitems_is_found_and_skipped(workers):
    class Bulk(Numbers):
        def __getitems__(self, keys):
            return [self[key] for key in keys]

    loader = hr.DataLoader(Bulk(6, {4}, broken), 3, on_error="skip", **workers)
    assert lists(loader) == [[0, 1, 2], [3, 5]]


def test_each_bad_sample_is_warned_of_once_and_listed(workers):
    loader = hr.DataLoader(Numbers(12, {7}, broken), 3, True, on_error="skip", **workers)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for _ in range(3):
            list(loader)
    assert [str(w.message) for w in seen] == ["left out sample 7: OSError: cannot read 7"]
    assert loader.stats()["errors"] == [{"sample": "sample 7", "error": "OSError: cannot read 7"}]
    assert loader.stats()["skipped"] == 3


def test_too_many_errors_raise_after_all():
    with pytest.raises(hr.DataError, match="6 of 6 samples.*cannot read 5"):
        list(hr.DataLoader(Numbers(6, range(6), broken), 2, on_error="skip"))
    tenth = Numbers(10**9, range(0, 10**9, 10), broken)
    with pytest.raises(hr.DataError, match="max_error_share=0.05"):
        list(hr.DataLoader(tenth, 10, on_error="replace", max_error_share=0.05))
    assert (
        lists(hr.DataLoader(Numbers(6, range(6), broken), on_error="skip", max_error_share=1)) == []
    )


class Resilient(hr.IterableDataset):
    def __iter__(self):
        return map(Numbers(6, {1}, broken).__getitem__, range(6))


class Fragile(hr.IterableDataset):
    def __iter__(self):
        yield from Resilient()


@pytest.mark.parametrize("num_workers", [0, 1])
def test_a_stream_goes_on_after_an_error_only_if_its_iterator_can(num_workers):
    def load(dataset, **options):
        return outcomes(hr.DataLoader(dataset, 2, num_workers=num_workers, **options))

    assert load(Resilient()) == [OSError, *in_batches(6, 2)[1:]]
    assert load(Resilient(), on_error="skip") == [[0], *in_batches(6, 2)[1:]]
    assert load(Resilient(), on_error="replace") == [[0, 0], *in_batches(6, 2)[1:]]
    # A generator is finished by an exception, and to skip that would shorten the epoch unseen.
    assert load(Fragile(), on_error="skip") == [OSError]


class Stumbling:
    """An iterator that, unlike a generator, can go on after it has raised."""

    def __iter__(self):
        return map(lambda i: broken(i) if i == 9 else i, range(11))  # noqa: C417


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("policy", ["raise", "skip", "replace", lambda _: "raise"])
def test_an_iterable_datasets_error_is_reported_from_a_batch_that_is_dropped(policy, count):
    loader = hr.DataLoader(Stumbling(), 4, drop_last=True, num_workers=count, on_error=policy)
    whole = [[0, 1, 2, 3], [4, 5, 6, 7]]
    if policy in ("skip", "replace"):
        assert outcomes(loader) == whole
        assert loader.stats()["errors"] == [
            {"sample": "sample 9 of its replica", "error": "OSError: cannot read 9"}
        ]
    else:
        assert outcomes(loader) == [*whole, OSError]
