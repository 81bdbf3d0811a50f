"""Random pipes, stopped at random points, and resumed with other workers and other ranks."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from support.resuming import (
    AUGMENT,
    augmented,
    epochs,
    loader_of,
    resumed,
    rows,
    stopped,
    stream_of,
    write_shards,
)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    plain = write_shards(tmp_path_factory.mktemp("plain"))
    packed = write_shards(tmp_path_factory.mktemp("packed"), (3, 11, 5), ".tgz")
    return [hr.datasets.open(plain), stream_of(plain), stream_of(packed), hr.datasets.open(packed)]


def shuffled(pipe, n, **how):
    try:
        return pipe.shuffle(**how)
    except TypeError:
        return pipe.shuffle(n)


STAGES = {
    "shuffle": lambda pipe, n, _: shuffled(pipe, n),
    "blocks": lambda pipe, n, _: shuffled(pipe, n, block=n, lanes=3),
    "buffer": lambda pipe, n, _: pipe.shuffle(n),
    "filter": lambda pipe, n, _: pipe.filter(lambda key: int(key) % (n + 2), key="__key__"),
    "flat_map": lambda pipe, n, _: pipe.flat_map(lambda x: [x] * (int(x["__key__"]) % 3)),
    "mix": lambda pipe, n, other: pipe.mix(other, weights=[n, 2]),
    "concat": lambda pipe, _, other: pipe.concat(other),
    "interleave": lambda pipe, _, other: pipe.interleave(other),
    "take": lambda pipe, n, _: pipe.take(4 * n + 8),
    "repeat": lambda pipe, *_: pipe.repeat(2),
    "with_epoch": lambda pipe, n, _: pipe.with_epoch(7 * n),
    "rebatch": lambda pipe, n, _: pipe.batch(n).unbatch(),
}

stages = st.lists(
    st.tuples(st.sampled_from([*STAGES]), st.integers(1, 6), st.integers(0, 3)), max_size=4
)
THREADS = [{}, {"num_workers": 3, "worker_type": "thread"}]
PROCESSES = [*THREADS, {"num_workers": 2, "worker_type": "process"}]

# Forking a process that has imported PyTorch takes longer than all the rest of an example.
kinds = pytest.mark.parametrize(
    "workers",
    [
        pytest.param(st.sampled_from(THREADS * 5 + PROCESSES), id="mostly threads"),
        pytest.param(st.sampled_from(PROCESSES), id="processes", marks=pytest.mark.long),
    ],
)


def build(sources, first, chain):
    pipe = sources[first]
    for name, number, other in chain:
        pipe = STAGES[name](pipe, number, sources[other])
    return pipe


@kinds
@settings(max_examples=50)
@given(st.integers(0, 3), stages, st.integers(1, 7), st.booleans(), st.data())
def test_a_random_pipe_resumes_to_the_uninterrupted_run(
    sources, workers, first, chain, size, drop, data
):
    pipe = build(sources, first, chain)
    if data.draw(st.booleans(), "sharded"):
        pipe = pipe.shard(1, 2, "uneven")
    pipe = augmented(pipe)
    options = {"seed": data.draw(st.integers(0, 2**64 - 1), "seed"), "drop_last": drop}
    whole = epochs(loader_of(pipe, size, **options), 2)
    run, state = [], None
    for _ in range(2):
        loader = loader_of(pipe, size, **options, **data.draw(workers))
        stop = data.draw(st.integers(0, len(whole[0]) - len(run)), "stop")
        more, state = stopped(loader if state is None else resumed(loader, state), stop)
        run += more
    rest, following = epochs(
        resumed(loader_of(pipe, size, **options, **data.draw(workers)), state), 2
    )
    assert [run + rest, following] == whole


@kinds
@settings(max_examples=25)
@given(st.integers(0, 3), stages, st.sampled_from(["pad", "drop", "uneven"]), st.data())
def test_a_random_pipe_resumes_on_other_world_sizes(
    sources, workers, first, chain, remainder, data
):
    pipe = build(sources, first, chain)
    try:
        len(pipe)
    except TypeError:
        pipe = pipe.with_epoch(29)

    def loader(rank, world, size):
        share = pipe.shard(rank, world, remainder, mark="padding").decode().map(AUGMENT, key="png")
        return loader_of(share.select("png", "cls", "padding"), size, **data.draw(workers))

    whole = rows(epochs(loader(0, 1, 5), 1)[0])
    run, state = [], None
    for last in (False, False, True):
        world, size = data.draw(st.integers(1, 5), "world"), data.draw(st.integers(1, 3), "size")
        loaders = [loader(rank, world, size) for rank in range(world)]
        loaders = loaders if state is None else [resumed(each, state) for each in loaders]
        if last:
            shares = [rows(epochs(each, 1)[0]) for each in loaders]
            assert remainder == "uneven" or len({len(share) for share in shares}) == 1
        else:
            stop = data.draw(st.integers(0, (len(whole) - len(run)) // (world * size)), "stop")
            stops = [stopped(each, stop) for each in loaders]
            shares, state = [rows(head) for head, _ in stops], stops[0][1]
        # Rank r has the positions that are r modulo the world size.
        done, shares = len(run), [iter(share) for share in shares]
        while (row := next(shares[len(run) % world], None)) and not row["padding"]:
            run.append(row)
        assert all(row["padding"] for share in shares for row in share)
    assert run == whole[: len(run)]
    assert len(whole) - len(run) == ((len(whole) - done) % world if remainder == "drop" else 0)
