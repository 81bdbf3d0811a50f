import pickle
import random
import threading

import numpy as np
import pytest
import torch

import headrace as hr
import headrace.datapipes as dp
from headrace import transforms as T
from support.archives import image_bytes, write_tar


def numbers(count):
    return dp.SequenceWrapper(range(count))


def test_the_whole_chain_runs_and_can_be_pickled(tmp_path):
    for shard in range(2):
        fields = lambda i: {f"{i}.jpg": image_bytes(i, kind="JPEG"), f"{i}.cls": b"%d" % i}  # noqa: E731
        write_tar(tmp_path / f"d/{shard}.tar", fields(2 * shard) | fields(2 * shard + 1))
    train = T.Compose([T.RandomResizedCrop(8), T.ToTensor()])
    members = dp.ListDirFiles(tmp_path, "*.tar", recursive=True).load_files().read_from_tar()
    pipe = members.group_by_key().shuffle(10).decode().map(train, key="jpg").batch(4).collate()
    [batch], [again] = pipe, pickle.loads(pickle.dumps(pipe))
    assert batch["jpg"].shape == (4, 3, 8, 8)
    assert sorted(batch["cls"].tolist()) == [0, 1, 2, 3]
    assert np.array_equal(batch["jpg"].numpy(), again["jpg"].numpy())


def test_classes_and_methods_describe_the_same_pipe():
    chained = numbers(9).map(abs).shuffle().filter(bool).batch(2, drop_last=True).collate()
    kept = dp.iter.Filter(dp.map.Shuffler(dp.map.Mapper(range(9), abs)), bool)
    nested = dp.iter.Collator(dp.iter.Batcher(kept, 2, True))
    expected = "SequenceWrapper(<range>).map(abs).shuffle().filter(bool).batch(2, drop_last=True)"
    assert repr(chained) == repr(nested) == expected + ".collate()"
    assert sorted(x for batch in nested for x in batch.tolist()) == list(range(1, 9))


def test_random_access_is_kept_until_a_stage_loses_it():
    pipe = numbers(5).map(str).batch(2)
    assert (len(pipe), pipe[np.int64(0)], pipe[-1]) == (3, ["0", "1"], ["4"])
    with pytest.raises(IndexError):
        pipe[3]
    with pytest.raises(TypeError, match="no length"):
        len(pipe.filter(bool))
    with pytest.raises(TypeError, match="no random access"):
        pipe.shuffle(2)[0]


def test_each_epoch_and_seed_has_its_own_order():
    pipe = numbers(20).shuffle()
    orders = [list(pipe), list(pipe.epoch(1)), list(pipe.epoch(0, seed=1))]
    assert all(sorted(order) == list(range(20)) for order in orders)
    assert orders[0] != orders[1] != orders[2] != orders[0]
    assert list(pipe.epoch(0)) == orders[0] == [pipe[i] for i in range(20)]


def test_a_filter_goes_by_truthiness():
    verdicts = [0, 1, "", "x", None, np.True_, np.False_, [], [0]]
    assert list(numbers(9).filter(verdicts.__getitem__)) == [1, 3, 5, 8]


def test_a_filter_on_a_label_decodes_no_image():
    samples = [{"cls": b"0", "png": b"ruined"}, {"cls": b"1", "png": image_bytes(0)}]
    assert [sample["cls"] for sample in dp.Decoder(samples).filter(bool, key="cls")] == [1]


def test_keys_pick_fields_and_a_missing_one_is_named():
    assert list(dp.Mapper([(1, 2, 3)], str, key=(0, -1))) == [("1", 2, "3")]
    with pytest.raises(hr.DataError, match="sample 'k' has no field 'jpg'.*'png'"):
        list(dp.Mapper([{"__key__": "k", "png": 1}], str, key="jpg"))


def test_collate_takes_options_or_a_function():
    lists = dp.Batcher([[1], [2, 3]], 2)
    assert lists.collate(hr.Collate(pad=""))[0].data.tolist() == [[1, 0], [2, 3]]
    assert lists.collate(len)[0] == 2
    with pytest.raises(hr.CollateError):
        lists.collate()[0]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda pipe: pipe.batch(0), ValueError, "at least 1"),
        (lambda pipe: pipe.shuffle(0), ValueError, "at least 1"),
        (lambda pipe: pipe.filter(bool).shuffle(), TypeError, "through a buffer"),
        (lambda pipe: pipe.map(None), TypeError, "needs a function"),
        (lambda pipe: pipe.map(str, key=()), ValueError, "at least one"),
        (lambda pipe: pipe.map(str, key=("a", "a")), ValueError, "twice"),
        (lambda pipe: pipe.filter(str, key=("a", "b")), ValueError, "one key"),
        (lambda _: dp.LoadFilesFromDisk("a.tar"), TypeError, "in a list"),
    ],
)
def test_a_wrong_argument_is_refused_where_it_is_written(make, error, message):
    with pytest.raises(error, match=message):
        make(numbers(3))


def test_an_exception_from_a_function_keeps_its_type():
    with pytest.raises(ZeroDivisionError):
        list(numbers(3).map(lambda x: 1 / x))
    with pytest.raises(hr.Error, match="StopIteration"):
        list(numbers(3).map(lambda _: next(iter(()))))


class Countdown(dp.iter.IterDataPipe):
    def __iter__(self):
        yield from (2, 1)


class Squares(dp.map.MapDataPipe):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return index * index


class Doubled(dp.Mapper):
    def __iter__(self):
        return (item * 2 for item in super().__iter__())


def test_a_subclass_is_read_through_its_own_methods():
    assert list(Countdown().map(str)) == ["2", "1"]
    assert list(Squares()) == sorted(Squares().shuffle()) == [0, 1, 4]
    assert list(Doubled([1, 2], str).batch(2)) == [["11", "22"]]
    with pytest.raises(TypeError, match="no length"):
        len(Doubled([1, 2], str).batch(2))
    assert [pipe._native_pipe() for pipe in (Countdown(), Squares(), Doubled([], str))] == [
        None
    ] * 3


def test_an_iterator_refuses_a_second_thread_while_it_runs():
    inside, done = threading.Event(), threading.Event()
    samples = iter(numbers(2).map(lambda _: inside.set() or done.wait()))
    thread = threading.Thread(target=next, args=(samples,))
    thread.start()
    inside.wait()
    try:
        with pytest.raises(ValueError, match="already running"):
            next(samples)
    finally:
        done.set()
        thread.join()
    assert list(samples) == [True]


def draw_from_each_library(_):
    return random.random(), np.random.rand(), torch.rand(()).item()


@pytest.mark.parametrize("workers", [None, 0, 2])
def test_fields_share_what_a_callable_draws(workers):
    source = dp.SequenceWrapper([(0, 0)] * 6)
    pipe = source.map(draw_from_each_library, key=(0, 1))
    loader = pipe if workers is None else hr.DataLoader(pipe, batch_size=None, num_workers=workers)
    pairs = [(tuple(first), tuple(second)) for first, second in loader]
    assert all(first == second for first, second in pairs)
    assert len({number for first, _ in pairs for number in first}) == 18


def test_shared_draws_differ_between_stages_and_spare_the_global_generators():
    def append(drawn):
        return [*drawn, random.random()]

    pipe = dp.SequenceWrapper([([], [])]).map(append, key=(0, 1)).map(append, key=(0, 1))
    before = random.getstate()
    [(first, second)] = pipe
    with pytest.raises(ZeroDivisionError):
        list(pipe.map(lambda _: random.random() / 0, key=(0, 1)))
    assert first == second and first[0] != first[1]
    assert random.getstate() == before
