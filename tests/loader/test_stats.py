"""stats() and trace(). The samples sleep, so each time has a floor that no machine can go below."""

import json
import os
import time

import pytest

import headrace as hr
import headrace.torch as ht
from headrace import transforms as T
from headrace.datapipes import SequenceWrapper
from support.images import picture

WAYS = [{}, {"num_workers": 1, "worker_type": "thread"}, {"num_workers": 1}]


def slow(sample):
    time.sleep(0.01)
    return sample


class Slow:
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return slow(index)


class SlowStream(hr.IterableDataset):
    def __iter__(self):
        return map(slow, range(12))


class SlowSampler:
    def __iter__(self):
        return map(slow, range(12))


def stats_after(loader):
    began = time.perf_counter()
    list(loader)
    stats = loader.stats()
    assert 0.12 <= stats["loop_seconds"] <= time.perf_counter() - began
    assert sum(stats["stages"].values()) <= 2 * stats["loop_seconds"]
    json.dumps(stats)
    return stats


def events_in(loader, path):
    loader.trace(path)
    return json.loads(path.read_bytes().decode())["traceEvents"]


@pytest.mark.parametrize("way", WAYS, ids=["inline", "thread", "process"])
def test_the_slow_stage_is_named_with_its_time(way):
    numbers = SequenceWrapper(range(12))
    for loader, stage in [
        (hr.DataLoader(Slow(), 2, **way), "dataset"),
        (ht.DataLoader(SlowStream(), 2, **way), "dataset"),
        (hr.DataLoader(numbers.map(abs).map(slow), 2, **way), "map(slow)"),
        (hr.DataLoader(numbers.filter(slow), 2, **way), "filter(slow)"),
        (hr.DataLoader(range(12), 1, collate_fn=slow, **way), "collate"),
        (hr.DataLoader(range(12), 2, sampler=SlowSampler(), **way), "order"),
    ]:
        stats = stats_after(loader)
        name, seconds = next(iter(stats["stages"].items()))
        assert (name, seconds > 0.1) == (stage, True), stats
        assert stats["wait_share"] > 0.5
        assert stats["num_workers"] == way.get("num_workers", 0)
        assert stats["bottleneck"].startswith("The loop waits for data")


def test_two_stages_of_one_name_are_told_apart():
    pipe = SequenceWrapper(range(12)).map(lambda x: x).map(lambda x: slow(x))
    first = next(iter(stats_after(hr.DataLoader(pipe, 2))["stages"]))
    assert first.endswith("<lambda>) #2")


def test_the_sentence_follows_who_waits_for_whom():
    loader = hr.DataLoader(Slow(), 2)
    assert loader.stats()["bottleneck"] == "Too few batches have been delivered to tell."
    assert 'set num_workers="auto"' in stats_after(loader)["bottleneck"]

    loader = hr.DataLoader(SequenceWrapper(range(4)))
    for _ in loader:
        time.sleep(0.15)
    assert loader.stats()["wait_share"] < 0.05
    assert "not the bottleneck" in loader.stats()["bottleneck"]


def test_time_between_epochs_is_no_part_of_the_loop():
    loader = hr.DataLoader(range(4))
    batches = iter(loader)
    list(batches)
    before = loader.stats()["loop_seconds"]
    time.sleep(0.01)
    assert list(batches) == []
    assert loader.stats()["loop_seconds"] == before


@pytest.mark.parametrize("kind", ["thread", "process"])
def test_the_fused_image_pass_is_taken_apart(tmp_path, kind):
    (tmp_path / "a").mkdir()
    for i in range(4):
        picture(90, 120).save(tmp_path / f"a/{i}.jpg")
    folder = hr.datasets.ImageFolder(tmp_path, T.Compose([T.RandomResizedCrop(32), T.ToTensor()]))
    loader = hr.DataLoader(folder, 2, num_workers=2, worker_type=kind)
    list(loader)
    assert {"order", "read", "decode", "transform", "collate"} <= loader.stats()["stages"].keys()


def test_a_trace_shows_each_task_on_its_worker_before_the_loop_gets_it(tmp_path):
    def named(sample):
        return slow(sample)

    named.__name__ = named.__qualname__ = 'a "b" \\ \n é'
    loader = hr.DataLoader(SequenceWrapper(range(12)).map(named), 2, num_workers=2)
    assert len(events_in(loader, tmp_path / "trace.json")) == 1
    list(loader)
    events = events_in(loader, tmp_path / "trace.json")
    assert os.listdir(tmp_path) == ["trace.json"]

    rows = {it["tid"]: it["args"]["name"] for it in events if it["name"] == "thread_name"}
    assert {"loop", "order"} < {*rows.values()} <= {"loop", "order", "worker 0", "worker 1"}
    tasks = [it for it in events if it["name"] == "task"]
    assert len(tasks) == 6 and all(it["dur"] >= 20_000 for it in tasks)
    last_wait = [it for it in events if it["name"] == "wait"][-1]
    assert max(it["ts"] + it["dur"] for it in tasks) <= last_wait["ts"] + last_wait["dur"]
    parts = [it for it in events if it["name"].startswith('map(a "b" \\')]
    assert parts and all(it["name"] in loader.stats()["stages"] for it in parts)
    for part in parts:
        around = (it for it in tasks if it["tid"] == part["tid"] and it["ts"] <= part["ts"])
        assert any(part["ts"] + part["dur"] <= it["ts"] + it["dur"] for it in around)


def test_a_trace_that_cannot_be_written_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError, match="taken"):
        hr.DataLoader(range(4)).trace(tmp_path / "taken")
    assert os.listdir(tmp_path) == ["taken"]


def test_quick_batches_are_counted_though_few_are_timed(tmp_path):
    loader = ht.DataLoader(range(30_000), None)
    began = time.perf_counter()
    assert sum(1 for _ in loader) == 30_000
    elapsed = time.perf_counter() - began
    stats = loader.stats()
    assert sum(stats["stages"].values()) > 0 and stats["loop_seconds"] <= elapsed
    # The pacing goes by time, so a slow machine may time more of them.
    assert 10 < len(events_in(loader, tmp_path / "trace.json")) < 1000 + elapsed * 20_000
