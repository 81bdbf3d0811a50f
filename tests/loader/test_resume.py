"""Stopping a loader of a pipe, and going on in another."""

import json
import os
import pickle
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import headrace as hr
from headrace.datapipes import ListDirFiles, SequenceWrapper
from support.resuming import (
    augmented,
    check_every_stop,
    epochs,
    loader_of,
    plain,
    resumed,
    rows,
    stopped,
    stream_of,
    through_json,
    write_shards,
)

GOLDEN = json.loads((Path(__file__).parent / "golden_states.json").read_text())
quiet = pytest.mark.filterwarnings("ignore:left out")


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("shards"))


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("packed"), suffix=".tgz")


def numbers(size=23):
    return SequenceWrapper(range(size))


def jitter(number):
    return number + random.random()


def tokens(number):
    return {"ids": [number] * (1 + number % 5)}


PIPES = {
    "global shuffle": lambda s, _: augmented(hr.datasets.open(s).shuffle()),
    "block shuffle": lambda s, _: augmented(hr.datasets.open(s).shuffle(block=3, lanes=2)),
    "buffer": lambda s, _: augmented(stream_of(s).shuffle(7)),
    "compressed": lambda _, p: augmented(stream_of(p).shuffle(7)),
    "opened compressed": lambda _, p: augmented(hr.datasets.open(p).shuffle(7)),
    "mix": lambda s, p: augmented(stream_of(p).mix(hr.datasets.open(s).take(5), weights=[3, 1])),
    "filter": lambda s, _: augmented(stream_of(s)).filter(lambda x: x["cls"] % 3).shuffle(4),
    "with_epoch": lambda s, _: augmented(stream_of(s).shuffle(5).shard(1, 3).with_epoch(25)),
    "python draws": lambda *_: numbers().shuffle().map(jitter),
    "pack": lambda *_: numbers(40).shuffle().map(tokens).pack(8, "ids"),
}


@pytest.mark.parametrize("name", PIPES)
def test_every_stop_goes_on_with_the_same_bytes_in_this_epoch_and_the_next(shards, packed, name):
    def make(**options):
        return loader_of(PIPES[name](shards, packed), 5, **options)

    runs = check_every_stop(lambda: make(seed=3, num_workers=2), make, count=2)
    assert runs[0] != runs[1]


def test_buckets_resume():
    def make(**options):
        pipe = numbers(40).shuffle().map(tokens).bucket(12, "ids", buffer_size=9)
        return loader_of(pipe, None, **options)

    check_every_stop(lambda: make(num_workers=2), make, count=2)


@pytest.mark.parametrize(
    "workers",
    [
        {"num_workers": 3, "worker_type": "thread"},
        {"num_workers": 1, "worker_type": "process"},
        {"num_workers": 2, "persistent_workers": True},
        pytest.param(
            {"num_workers": 2, "multiprocessing_context": "spawn"}, marks=pytest.mark.long
        ),
    ],
    ids=str,
)
def test_any_workers_take_up_a_state(shards, workers):
    pipe = augmented(stream_of(shards).shuffle(7))
    whole = epochs(loader_of(pipe), 2)
    head, state = stopped(loader_of(pipe, num_workers=2, prefetch_factor=4), 3)
    with resumed(loader_of(pipe, **workers), state) as loader:
        rest, following = epochs(loader, 2)
    assert [head + rest, following] == whole


def test_a_new_process_takes_up_a_state_of_data_that_has_moved(shards, tmp_path):
    whole = epochs(loader_of(augmented(stream_of(shards).shuffle(7)), seed=9), 2)
    head, state = stopped(loader_of(augmented(stream_of(shards).shuffle(7)), seed=9), 4)
    shutil.copytree(shards, tmp_path / "moved", copy_function=shutil.copy)
    script = """
import json, sys
from support.resuming import *
loader = loader_of(augmented(stream_of(sys.argv[1]).shuffle(7)), num_workers=2)
print(json.dumps(epochs(resumed(loader, json.load(sys.stdin)), 2)))
"""
    command = [sys.executable, "-c", script, tmp_path / "moved"]
    rest, following = json.loads(subprocess.check_output(command, input=json.dumps(state).encode()))
    assert [head + rest, following] == whole
    assert str(shards) not in json.dumps(state)


def test_a_state_can_be_taken_straight_after_a_resume_and_again_after_each_batch(shards):
    pipe = augmented(stream_of(shards).shuffle(7))
    whole = epochs(loader_of(pipe), 1)[0]
    batches, state = stopped(loader_of(pipe), 1)
    while len(batches) < len(whole):
        again = resumed(loader_of(pipe), state).state_dict()
        assert again["position"] == state["position"]
        state = through_json(again)
        _, state = stopped(resumed(loader_of(pipe, num_workers=2), state), 0)
        one, state = stopped(resumed(loader_of(pipe, num_workers=1), state), 1)
        batches += one
    assert batches == whole


def test_set_epoch_keeps_a_restored_position_only_in_its_own_epoch():
    pipe = numbers().shuffle()
    whole = epochs(loader_of(pipe), 4)
    first = loader_of(pipe)
    first.set_epoch(2)
    _, state = stopped(first, 2)
    for epoch, expected in {2: whole[2][2:], 3: whole[3], 0: whole[0]}.items():
        loader = resumed(loader_of(pipe), state)
        loader.set_epoch(epoch)
        assert epochs(loader, 1) == [expected]


def test_a_restored_loader_can_be_pickled():
    _, state = stopped(loader_of(numbers().shuffle()), 2)
    loader = resumed(loader_of(numbers().shuffle()), state)
    assert epochs(pickle.loads(pickle.dumps(loader)), 2) == epochs(loader, 2)


@quiet
@pytest.mark.parametrize("policy", ["skip", "replace"])
@pytest.mark.parametrize("source", [hr.datasets.open, stream_of])
def test_bad_samples_move_no_position(tmp_path, source, policy):
    write_shards(tmp_path, bad={0, 1, 2, 3, 9, 29, 30})
    pipe = augmented(source(tmp_path))
    check_every_stop(lambda: loader_of(pipe, 2, on_error=policy, num_workers=2), count=1)


@quiet
def test_a_damaged_archive_is_reported_and_the_epoch_goes_on_and_resumes(tmp_path):
    write_shards(tmp_path)
    os.truncate(tmp_path / "2.tar", 11_000)
    pipe = augmented(stream_of(tmp_path).shuffle(4))
    (run,) = check_every_stop(lambda: loader_of(pipe, on_error="skip", num_workers=2), count=1)
    classes = {row["cls"] for row in rows(run)}
    assert {*range(11), *range(25, 31)} <= classes < set(range(31))

    loader = loader_of(pipe, 100, on_error="skip", drop_last=True)
    with pytest.warns(UserWarning, match="2.tar"), pytest.raises(hr.DataError, match="share"):
        list(loader)
    loader = loader_of(pipe, on_error="skip")
    list(loader)
    assert loader.stats()["skipped"] == 1
    assert "2.tar" in loader.stats()["errors"][0]["error"]
    with pytest.raises(hr.DataError, match="2.tar"):
        list(loader_of(pipe))


class FailsOnce:
    def __init__(self, error):
        self.error = error

    def __call__(self, number):
        if number == 9 and self.error:
            raise self.error
        return number


def test_a_batch_that_raised_is_owed_until_the_consumer_goes_on_without_it():
    loader = loader_of(numbers(16).map(FailsOnce(OSError("not now"))))
    iterator = iter(loader)
    next(iterator), next(iterator)
    with pytest.raises(OSError, match="not now"):
        next(iterator)
    sound = loader_of(numbers(16).map(FailsOnce(None)))
    assert epochs(resumed(sound, loader.state_dict()), 1) == [[[8, 9, 10, 11], [12, 13, 14, 15]]]
    next(iterator)
    assert epochs(resumed(sound, loader.state_dict()), 1) == [[]]


@pytest.mark.parametrize("policy", ["skip", "replace", lambda _: "skip"])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_network_failure_is_never_skipped(policy, workers):
    pipe = numbers().map(FailsOnce(hr.NetworkError("the server is gone")))
    with pytest.raises(hr.NetworkError, match="gone"):
        list(loader_of(pipe, on_error=policy, num_workers=workers))


class Held:
    """Holds up some samples until a file is there."""

    def __init__(self, gate):
        self.gate = gate

    def __call__(self, number):
        while number in (0, 6) and not self.gate.exists():
            time.sleep(0.005)
        return number


@pytest.mark.parametrize("stream", [False, True])
def test_out_of_order_batches_are_neither_lost_nor_repeated(tmp_path, stream):
    pipe = (numbers(40).shuffle(1) if stream else numbers(40)).map(Held(tmp_path / "gate"))
    loader = loader_of(pipe, 2, num_workers=3, in_order=False)
    iterator = iter(loader)
    seen = [plain(next(iterator)) for _ in range(8)]
    state = through_json(loader.state_dict())
    (tmp_path / "gate").touch()
    loader.close()
    assert [0, 1] not in seen
    assert [6, 7] not in seen
    for batches in (1, 2):
        more, state = stopped(resumed(loader_of(pipe, 2), state), batches)
        seen += more
    seen += epochs(resumed(loader_of(pipe, 2, num_workers=2, in_order=False), state), 1)[0]
    assert sorted(seen) == [[i, i + 1] for i in range(0, 40, 2)]


def test_states_are_small_and_hold_no_samples(shards):
    long = hr.datasets.open(shards).shuffle().shard(1, 2)
    for _ in range(60):
        long = long.map(lambda sample: sample)
    for pipe in (augmented(long), augmented(stream_of(shards).shuffle(1000))):
        assert len(json.dumps(stopped(loader_of(pipe), 2)[1])) < 2000


def test_a_named_pipe_has_no_state(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    pipe = hr.datapipes.LoadFilesFromDisk([str(tmp_path / "fifo")]).read_from_tar()
    with pytest.raises(hr.Error, match="named pipes cannot be read again"):
        loader_of(pipe).state_dict()


def test_stdin_has_no_state(shards):
    script = "import headrace as hr; hr.DataLoader(hr.datasets.open('-')).state_dict()"
    data = (shards / "1.tar").read_bytes()
    done = subprocess.run([sys.executable, "-c", script], input=data, capture_output=True)
    assert b"stdin and named pipes cannot be read again" in done.stderr


def test_another_dataset_or_pipe_is_refused_with_the_difference(shards, tmp_path):
    _, state = stopped(loader_of(augmented(stream_of(shards).shuffle(7))), 1)
    shutil.copytree(shards, tmp_path / "renamed")
    (tmp_path / "renamed" / "3.tar").rename(tmp_path / "renamed" / "4.tar")
    others = {
        r"shuffle\(7\) there, and is shuffle\(8\) here": stream_of(shards).shuffle(8),
        "another dataset: stage 1 was .*4 files": stream_of(tmp_path / "renamed").shuffle(7),
        "another dataset": stream_of(write_shards(tmp_path / "b", (9, 2, 14, 26))).shuffle(7),
    }
    for message, pipe in others.items():
        with pytest.raises(hr.DataError, match=message):
            loader_of(augmented(pipe)).load_state_dict(state)
    with pytest.raises(hr.DataError, match="missing there"):
        loader_of(augmented(stream_of(shards).shuffle(7)).take(9)).load_state_dict(state)
    with pytest.raises(hr.DataError, match="batch_size was 4, and here it is 5"):
        loader_of(augmented(stream_of(shards).shuffle(7)), 5).load_state_dict(state)
    _, state = stopped(loader_of(numbers(), shuffle=True), 1)
    with pytest.raises(
        hr.DataError, match=r"sampler was .RandomSampler\(23\)., and here it is .none"
    ):
        loader_of(numbers()).load_state_dict(state)


def test_the_same_stages_joined_in_another_way_are_refused(shards):
    first = ListDirFiles(str(shards))
    second = first.map(len)
    _, state = stopped(loader_of(first.concat(second)), 1)
    with pytest.raises(hr.DataError, match="stages 1, 2 there, and is .* stages 2, 1 here"):
        loader_of(second.concat(first)).load_state_dict(state)


def damaged(thing):
    """Each way to change or lose one part."""
    if isinstance(thing, dict):
        for name, part in thing.items():
            yield {other: it for other, it in thing.items() if other != name}
            yield from (thing | {name: changed} for changed in damaged(part))
    elif isinstance(thing, list):
        for i, part in enumerate(thing):
            yield from ([*thing[:i], changed, *thing[i + 1 :]] for changed in damaged(part))
    else:
        yield thing - 1 if type(thing) is int else f"{thing}0"
    yield 1.5


def test_a_damaged_or_newer_state_is_refused_and_changes_nothing(shards):
    pipe = augmented(stream_of(shards).shuffle(7))
    _, state = stopped(loader_of(pipe), 2)
    loader = loader_of(pipe)
    for wrong in damaged(state):
        with pytest.raises(hr.DataError, match="damaged"):
            loader.load_state_dict(wrong)
    with pytest.raises(hr.DataError, match="version 2, and is from a newer headrace"):
        loader.load_state_dict(state | {"version": 2})
    assert epochs(loader, 1) == epochs(loader_of(pipe), 1)


@pytest.mark.long
def test_the_limits_reach_spawned_workers():
    before = hr.set_limits(image_pixels=1234)
    try:
        pipe = numbers(1).map(lambda _: hr.get_limits()["image_pixels"])
        assert list(loader_of(pipe, None, num_workers=1, multiprocessing_context="spawn")) == [1234]
    finally:
        hr.set_limits(**before)


def golden_loaders(root):
    """The states in golden_states.json are of these, two batches into epoch 1, with seed 7."""
    names = ListDirFiles(str(root), "*.tar").load_files().read_from_tar().group_by_key()
    indexed = hr.datasets.open(root)
    pipes = {
        "global": indexed.shuffle(),
        "blocks": indexed.shuffle(block=4, lanes=3).shard(1, 2),
        "buffer": names.shuffle(6),
        "laps": names.shuffle(6).shard(0, 2).with_epoch(20),
    }
    return {name: loader_of(pipe.decode().select("cls"), 3) for name, pipe in pipes.items()}


@pytest.mark.parametrize("name", ["global", "blocks", "buffer", "laps"])
def test_states_of_the_first_release_still_resume_to_the_same_order(tmp_path, name):
    loader = golden_loaders(write_shards(tmp_path))[name]
    loader.load_state_dict(GOLDEN[name]["state"])
    orders = [[row["cls"] for row in rows(run)] for run in epochs(loader, 2)]
    assert orders == GOLDEN[name]["orders"]
