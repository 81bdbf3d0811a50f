"""shard, with_epoch and the block shuffle, through the loader."""

import collections
import itertools
import pickle
import random
import warnings

import pytest
import torch

import headrace as hr
import headrace.torch as ht
from headrace.datapipes import IterableWrapper, ListDirFiles, SequenceWrapper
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

LAUNCHERS = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
]


@pytest.fixture(autouse=True)
def _no_job(monkeypatch):
    for name in itertools.chain(*LAUNCHERS):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("shards"))


def indexed(size):
    return SequenceWrapper(range(size))


def streamed(size):
    return indexed(size).shuffle(1)


both = pytest.mark.parametrize("source", [indexed, streamed])


@both
@pytest.mark.parametrize("remainder", ["pad", "drop"])
@pytest.mark.parametrize(("size", "world"), [(10, 4), (12, 4), (3, 8), (1, 2), (7, 1)])
def test_even_shares_are_those_of_pytorchs_distributed_sampler(source, remainder, size, world):
    totals = collections.Counter()
    for rank in range(world):
        theirs = torch.utils.data.DistributedSampler(
            range(size), world, rank, shuffle=False, drop_last=remainder == "drop"
        )
        loader = loader_of(source(size).shard(rank, world, remainder), None)
        assert list(loader) == list(theirs)
        assert len(loader) == len(theirs)
        totals.update({name: loader.stats()[name] for name in ("repeated", "dropped")})
    assert totals["repeated"] == (-size % world if remainder == "pad" else 0)
    assert totals["dropped"] == (size % world if remainder == "drop" else 0)


@both
def test_the_counts_add_up_with_drop_last_and_with_epoch(source):
    for length in (17, 50):
        totals = collections.Counter()
        for rank in range(4):
            loader = loader_of(source(23).with_epoch(length).shard(rank, 4), 3, drop_last=True)
            list(loader)
            totals.update({k: loader.stats()[k] for k in ("samples", "repeated", "dropped")})
        assert totals["samples"] == 23 + totals["repeated"] - totals["dropped"]
        assert totals["repeated"] == max(length - 23, 0) + -length % 4


@both
def test_padding_can_be_marked(source):
    assert list(source(3).shard(1, 2, mark="pad")) == [(1, False), (0, True)]
    pairs = source(3).map(lambda i: (i, "x")).shard(1, 2, mark="pad")
    assert list(pairs) == [(1, "x", False), (0, "x", True)]
    dicts = source(3).map(lambda i: {"i": i})
    assert list(dicts.shard(1, 2, mark="pad")) == [{"i": 1, "pad": False}, {"i": 0, "pad": True}]
    with pytest.raises(hr.DataError, match="has that field"):
        list(dicts.shard(1, 2, mark="i"))


def test_uneven_gives_each_sample_of_a_stream_once(shards):
    pipe = stream_of(shards).shuffle(5).decode().select("cls")
    shares = [[x["cls"] for x in pipe.shard(rank, 7, "uneven")] for rank in range(7)]
    assert sorted(itertools.chain(*shares)) == list(range(31))


@pytest.mark.parametrize("source", [hr.datasets.open, lambda root: stream_of(root).with_epoch(31)])
def test_a_samples_draws_do_not_depend_on_the_world_size(shards, source):
    whole = rows(epochs(loader_of(augmented(source(shards).shuffle(5))), 1)[0])
    before = augmented(source(shards).shuffle(5)).shard(2, 3, "uneven")
    after = augmented(source(shards).shuffle(5).shard(2, 3, "uneven"))
    for pipe in (before, after):
        assert rows(epochs(loader_of(pipe), 1)[0]) == whole[2::3]


def test_ranks_have_python_draws_of_their_own():
    def draws(rank):
        return list(loader_of(indexed(4).shard(rank, 2).map(lambda _: random.random()), None))

    assert not {*draws(0)} & {*draws(1)}


@pytest.mark.parametrize("workers", [0, 2])
def test_a_random_filter_before_the_shard_keeps_the_same_samples_on_all_ranks(workers):
    pipe = indexed(80).filter(lambda _: random.random() < 0.5)
    whole = list(loader_of(pipe, None))
    for rank in range(2):
        share = pipe.shard(rank, 2, "uneven")
        assert list(loader_of(share, None, num_workers=workers)) == whole[rank::2]


def test_an_unseeded_torch_loader_orders_a_sharded_pipe_alike_on_all_ranks():
    seen = []
    for rank in range(3):
        torch.manual_seed(rank)
        seen += ht.DataLoader(indexed(30).shuffle().shard(rank, 3), batch_size=None)
    assert sorted(seen) == list(range(30)) != seen


@pytest.mark.parametrize(("rank", "world"), LAUNCHERS)
def test_the_rank_comes_from_the_launchers_variables_and_is_read_once(monkeypatch, rank, world):
    monkeypatch.setenv("SLURM_PROCID", "0")
    monkeypatch.setenv("SLURM_NTASKS", "2")
    monkeypatch.setenv(rank, "2")
    monkeypatch.setenv(world, "3")
    pipe = indexed(6).shard()
    monkeypatch.setenv(rank, "0")
    assert list(pipe) == list(pickle.loads(pickle.dumps(pipe))) == [2, 5]


def test_ranks_that_make_no_sense_are_refused(monkeypatch):
    assert list(indexed(3).shard()) == [0, 1, 2]
    for arguments, message in [
        ((3, 3), "from 0 to 2, not 3"),
        ((0, 0), "world_size must be"),
        ((1,), "needs both"),
        ((0, 2, "wrap"), "remainder must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            indexed(3).shard(*arguments)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="RANK is not"):
        indexed(3).shard()
    monkeypatch.setenv("RANK", "two")
    with pytest.raises(ValueError, match="RANK is 'two'"):
        indexed(3).shard()


def test_an_unsharded_pipe_in_a_job_draws_one_warning(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    loader = loader_of(indexed(8).shuffle())
    with pytest.warns(UserWarning, match="2 ranks, and the pipe has no shard"):
        list(loader)
    with warnings.catch_warnings(action="error"):
        list(loader)
        list(loader_of(indexed(8).shard()))
        list(loader_of(indexed(8).shard(0, 1)))
        list(loader_of(pipe := indexed(8), sampler=hr.DistributedSampler(pipe)))


def test_a_pipe_that_is_split_twice_draws_a_warning():
    pipe = indexed(8).shard(0, 2)
    with pytest.warns(UserWarning, match="splits that share"):
        list(loader_of(pipe, sampler=hr.DistributedSampler(pipe, 2, 0)))


def by_files(root, rank, world):
    files = ListDirFiles(str(root), "*.tar").shard(rank, world)
    return files.load_files().read_from_tar().group_by_key()


def test_an_even_shard_of_an_unknown_count_names_the_remedies(shards):
    for pipe in (
        stream_of(shards).shard(0, 2),
        by_files(shards, 0, 2),
        indexed(9).shard(0, 2, "drop").filter(bool),
    ):
        for start in (loader_of(pipe), pipe):
            with pytest.raises(ValueError, match=r"headrace index.*with_epoch\(n\)"):
                next(iter(start))
    assert next(iter(loader_of(IterableWrapper(range(9)).repeat().shard(1, 2), None))) == 1


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize(
    "share",
    [
        lambda root, rank: hr.datasets.open(root).shard(rank, 5),
        lambda root, rank: stream_of(root).with_epoch(31).shard(rank, 5),
        lambda root, rank: stream_of(root).shard(rank, 5).with_epoch(7),
        lambda root, rank: by_files(root, rank, 5).with_epoch(7),
    ],
)
def test_ranks_get_as_many_batches_of_few_unequal_shards_with_bad_samples(
    tmp_path, share, batch_size
):
    write_shards(tmp_path, (20, 8, 3), bad={0, 1, 5, 20, 21, 30})
    for rank in range(5):
        pipe = augmented(share(tmp_path, rank))
        options = {"on_error": "skip", "max_error_share": 1}
        loader = loader_of(pipe, batch_size, num_workers=2, **options)
        (run,) = epochs(loader, 1)
        assert len(run) == len(loader) == -(-7 // (batch_size or 1))
        stats = loader.stats()
        assert stats["samples"] + stats["skipped"] == 7
        head, state = stopped(loader_of(pipe, batch_size, **options), 2)
        assert head + epochs(resumed(loader_of(pipe, batch_size, **options), state), 1)[0] == run


@pytest.mark.filterwarnings("ignore:left out")
@both
def test_a_rank_with_no_sound_sample_raises_and_does_not_fall_behind(source):
    pipe = source(8).shard(0, 2).map(lambda i: 1 // (i % 2))
    with pytest.raises(hr.DataError, match="nor any to stand in"):
        list(loader_of(pipe, 2, on_error="skip", max_error_share=1))


@both
def test_with_epoch_cuts_or_starts_again_in_a_new_order(source):
    assert list(source(9).with_epoch(4)) == [0, 1, 2, 3]
    pipe = source(20).shuffle(20) if source is streamed else source(20).shuffle()
    longer = list(pipe.with_epoch(45))
    assert longer[:20] == list(pipe)
    assert sorted(longer[20:40]) == list(range(20))
    assert longer[20:40] != longer[:20]
    assert len(longer) == len(pipe.with_epoch(45)) == 45
    with pytest.raises(hr.DataError, match="nothing to fill"):
        list(source(0).with_epoch(3))


def test_a_later_lap_is_the_same_in_workers_as_on_the_spot():
    pipe = indexed(40).shuffle().filter(lambda i: i % 2).with_epoch(50)
    assert list(loader_of(pipe, None, num_workers=2)) == list(pipe)


@pytest.mark.parametrize("world", [3, 8])
@pytest.mark.parametrize("batched", ["by the loader", "at the end", "before a map"])
@pytest.mark.parametrize("stream", [False, True])
def test_four_ranks_resume_on_others_with_the_same_global_batches(tmp_path, stream, batched, world):
    write_shards(tmp_path, (50, 3, 47))
    source = hr.datasets.open(tmp_path)
    source = source.shuffle(9) if stream else source.shuffle()

    def loaders(world):
        for rank in range(world):
            pipe = source.shard(rank, world, mark="pad").decode().map(AUGMENT, key="png")
            pipe = pipe.select("png", "cls", "pad")
            if batched == "by the loader":
                yield loader_of(pipe, 24 // world)
            else:
                pipe = pipe.batch(24 // world).collate()
                yield loader_of(pipe if batched == "at the end" else pipe.map(dict), None)

    def global_batches(shares):
        steps = [rows(step) for step in zip(*shares, strict=True)]
        return [sorted((x["cls"], x["png"]) for x in step if not x["pad"]) for step in steps]

    whole = [epochs(loader, 2) for loader in loaders(4)]
    _, state = stopped(next(loaders(4)), 2)
    rest = [epochs(resumed(loader, state), 2) for loader in loaders(world)]
    assert global_batches(run[0] for run in rest) == global_batches(run[0] for run in whole)[2:]
    assert global_batches(run[1] for run in rest) == global_batches(run[1] for run in whole)


@pytest.mark.parametrize(
    ("make", "options", "reason"),
    [
        (lambda *at: indexed(40).shard(*at).shuffle(4), {}, r"shuffle\(4\) comes after shard"),
        (lambda *at: indexed(40).shard(*at, "uneven").filter(bool), {}, "filter.* comes after"),
        (lambda *at: indexed(40).filter(bool).shard(*at, "uneven"), {}, "not known at shard"),
        (lambda *at: indexed(40).shard(*at), {"shuffle": True}, "has a sampler or shuffles"),
        (lambda *at: indexed(40).shard(*at), {"in_order": False, "num_workers": 1}, "in_order"),
    ],
)
def test_another_rank_or_world_size_is_refused_with_the_reason(make, options, reason):
    _, state = stopped(loader_of(make(0, 4), 2, **options), 1)
    for rank, world in [(1, 4), (0, 3)]:
        message = f"rank 0 of world size 4, and this is rank {rank} of world size {world}.*{reason}"
        with pytest.raises(hr.DataError, match=message):
            loader_of(make(rank, world), 2, **options).load_state_dict(state)


@both
def test_positions_go_on_through_a_cache_on_other_ranks(source):
    def loader(rank, world):
        return loader_of(source(10).shard(rank, world).enumerate().cache(), None)

    _, state = stopped(loader(0, 2), 2)
    shares = [epochs(resumed(loader(rank, 3), state), 1)[0] for rank in range(3)]
    assert shares == [[[6, 6], [9, 9]], [[4, 4], [7, 7]], [[5, 5], [8, 8]]]


def runs_in(indices):
    return 1 + sum(b != a + 1 for a, b in itertools.pairwise(indices))


@pytest.mark.parametrize("world", [1, 3, 4, 8, 24])
def test_a_block_shuffle_gives_each_rank_long_runs_of_its_own(world):
    pipe = indexed(24_007).shuffle(block=100)
    shares = [list(pipe.shard(rank, world, "uneven")) for rank in range(world)]
    assert sorted(itertools.chain(*shares)) == list(range(24_007))
    lanes = 24 // world
    runs = sum(runs_in(share[lane::lanes]) for share in shares for lane in range(lanes))
    assert 200 < runs <= 241 + 24


def test_both_shuffles_mix_a_dataset_that_is_sorted_by_class():
    def classes_per_batch(pipe):
        order = list(pipe)
        counts = [len({i // 1000 for i in order[at : at + 96]}) for at in range(0, 19_200, 96)]
        return sum(counts) / len(counts)

    # The number of 20 classes that are expected among 96 draws, and among 24.
    assert classes_per_batch(indexed(20_000).shuffle()) > 0.98 * 20 * (1 - 0.95**96)
    assert classes_per_batch(indexed(20_000).shuffle(block=50)) > 0.95 * 20 * (1 - 0.95**24)


def test_a_block_shuffle_changes_with_the_epoch_and_needs_random_access():
    pipe = indexed(100).shuffle(block=10, lanes=2)
    assert list(pipe.epoch(0)) != list(pipe.epoch(1))
    with pytest.raises(TypeError, match="needs random access.*headrace index"):
        streamed(100).shuffle(block=10)
    with pytest.raises(ValueError, match="at least 1"):
        indexed(100).shuffle(block=0)
