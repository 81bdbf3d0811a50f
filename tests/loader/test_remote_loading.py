"""The loader on shards behind a web server: what it fetches, when, and how it resumes."""

import threading

import pytest

import headrace as hr
from support.archives import write_tar
from support.resuming import epochs, loader_of, resumed, rows, stopped
from support.stored_form import store

pytest_plugins = ["support.servers_fixtures"]

SIZE, BYTES = 960, 10_000
WORKERS = [{}, {"num_workers": 2}, {"num_workers": 2, "worker_type": "process"}]


def write(folder, suffix=".tar"):
    def members(first):
        return {f"{i:04}.bin": bytes([i % 256]) * BYTES for i in range(first, first + SIZE // 4)}

    mode = "w" if suffix == ".tar" else "w:gz"
    return [write_tar(folder / f"{i}{suffix}", members(i * SIZE // 4), mode) for i in range(4)]


def keys(run):
    return [int(row["__key__"]) for row in rows(run)]


@pytest.mark.parametrize("workers", WORKERS, ids=str)
def test_a_block_shuffle_fetches_only_a_ranks_share_in_large_reads(web, tmp_path, workers):
    store(write(tmp_path / "set"))

    def share(root):
        return hr.datasets.open(root).shuffle(block=40, lanes=8).shard(1, 4)

    pipe = share(f"{web.url}/set/{{0..3}}.tar")
    web.requests.clear()
    (run,) = epochs(loader_of(pipe, 40, **workers), 1)
    assert keys(run) == keys(epochs(loader_of(share(tmp_path / "set"), 40), 1)[0])
    reads = [request for request in web.requests if request.target.endswith(".tar")]
    # Each process also checks the two ends of each shard.
    assert SIZE // 4 * BYTES < sum(read.sent for read in reads) < 1.25 * SIZE // 4 * BYTES
    assert len(reads) < SIZE // 4 / 5


@pytest.mark.parametrize("workers", WORKERS, ids=str)
def test_samples_are_fetched_before_their_batch_is_begun(web, tmp_path, workers):
    store(write(tmp_path / "set"))
    # No more than these have been given to the workers when the third batch is delivered.
    begun, fetched, far_ahead = 8 * 8 * BYTES, [], threading.Event()

    def watch(request):
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        fetched.append(last - first if request.target.endswith(".tar") else 0)
        if sum(fetched) > 1.5 * begun:
            far_ahead.set()

    pipe = hr.datasets.open(f"{web.url}/set/{{0..3}}.tar")
    web.answer = watch
    with loader_of(pipe, 8, **workers) as loader:
        iterator = iter(loader)
        for _ in range(3):
            next(iterator)
        assert far_ahead.wait(10), fetched


@pytest.mark.parametrize("kind", ["indexed", ".tar", ".tgz"])
def test_remote_shards_resume_and_a_state_holds_no_url(web, tmp_path, kind):
    paths = write(tmp_path / "set", ".tgz" if kind == ".tgz" else ".tar")
    if kind == "indexed":
        store(paths)

    def loader(**options):
        dataset = hr.datasets.open([f"{web.url}/set/{path.name}" for path in paths])
        return loader_of(dataset.shuffle(20).select("__key__"), 50, **options)

    (whole,) = epochs(loader(), 1)
    head, state = stopped(loader(num_workers=2), 13)
    assert head + epochs(resumed(loader(), state), 1)[0] == whole
    assert "127.0.0.1" not in str(state)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_server_that_fails_is_never_skipped_and_the_state_loses_nothing(web, tmp_path, indexed):
    paths = write(tmp_path / "set")
    if indexed:
        store(paths)
    pipe = hr.datasets.open([f"{web.url}/set/{path.name}" for path in paths])
    web.answer = lambda request: (503, {}, b"") if request.target.endswith("/2.tar") else None
    loader, seen = loader_of(pipe, 50, num_workers=2, on_error="skip"), []
    with pytest.raises(hr.NetworkError, match="2.tar"):
        seen.extend(key for batch in loader for key in batch["__key__"])
    web.answer = lambda request: None
    again = loader_of(hr.datasets.open(paths) if indexed else pipe, 50)
    rest = epochs(resumed(again, loader.state_dict()), 1)[0]
    assert [*map(int, seen), *keys(rest)] == list(range(SIZE))
