"""Collective calls and messages between real processes, against NumPy."""

import os

import numpy as np
import pytest

import headrace as hr
from headrace import distributed as dist
from support.ranks import on_ranks

REDUCTIONS = {
    "SUM": np.add,
    "PRODUCT": np.multiply,
    "MIN": np.minimum,
    "MAX": np.maximum,
    "BAND": np.bitwise_and,
    "BOR": np.bitwise_or,
    "BXOR": np.bitwise_xor,
}


def arrays(ranks, shape, dtype="float32"):
    draws = np.random.default_rng(len(ranks))
    return draws.integers(0, 4, (len(ranks), *shape)).astype(dtype)


def reduce_both_ways(rank, world, given, op):
    tensor = hr.from_numpy(given[rank].copy())
    part = hr.empty_like(tensor[0])
    dist.reduce_scatter_tensor(part, tensor, dist.ReduceOp[op])
    dist.all_reduce(tensor, dist.ReduceOp[op])
    return tensor.numpy(), part.numpy()


@on_ranks(1, 3)
def test_each_op_reduces_each_dtype_that_has_it(ranks):
    for op, function in REDUCTIONS.items():
        dtypes = ["bool", "uint8", "int8", "int16", "int32", "int64"]
        dtypes += [] if op[0] == "B" else ["float16", "float32", "float64"]
        for dtype in dtypes + (["complex64", "complex128"] if op == "SUM" else []):
            given = arrays(ranks, (len(ranks), 7), dtype)
            expected = function.reduce(given, dtype=dtype)
            for rank, (whole, part) in enumerate(ranks.run(reduce_both_ways, given, op)):
                np.testing.assert_array_equal(whole, expected, strict=True)
                np.testing.assert_array_equal(part, expected[rank], strict=True)


@pytest.mark.parametrize("count", [0, 1, 5, 70_001, 300_011])
@on_ranks(1, 2, 3, 4)
def test_an_average_of_any_size_has_the_same_bits_on_all_ranks(ranks, count):
    world = len(ranks)
    given = np.random.default_rng(count).random((world, world, count), dtype="float32")
    results = ranks.run(reduce_both_ways, given, "AVG")
    np.testing.assert_allclose(results[0][0], given.mean(0), rtol=1e-6)
    for rank, (whole, part) in enumerate(results):
        assert whole.tobytes() == results[0][0].tobytes()
        np.testing.assert_allclose(part, whole[rank], rtol=1e-6)


@on_ranks(1, 2, 3, 4)
def test_views_with_gaps_are_read_and_written_in_place(ranks):
    def work(rank, world, given):
        mine = hr.from_numpy(given[rank].copy())
        summed, sent = mine.clone(), mine.clone()
        dist.all_reduce(summed.t()[::2])
        dist.broadcast(sent[:, 1], src=world - 1)
        listed = hr.zeros(4, world)
        dist.all_gather(list(listed.unbind(1)), mine[:, 0])
        row = hr.zeros(world, 5)
        row[rank] = mine[1]
        dist.all_gather_into_tensor(row, row[rank])
        part = hr.zeros(4, 2)
        dist.reduce_scatter(part[:, 1], [mine[:, i] for i in range(world)])
        return [each.numpy() for each in (summed, sent, listed, row, part)]

    given = arrays(ranks, (4, 5))
    for rank, (summed, sent, listed, row, part) in enumerate(ranks.run(work, given)):
        assert (summed[:, ::2] == given.sum(0)[:, ::2]).all()
        assert (summed[:, 1::2] == given[rank][:, 1::2]).all()
        assert (sent[:, 1] == given[-1][:, 1]).all()
        assert (sent[:, 2:] == given[rank][:, 2:]).all()
        assert (given[:, :, 0] == listed.T).all()
        assert (row == given[:, 1]).all()
        assert part.T.tolist() == [[0] * 4, given.sum(0)[:, rank].tolist()]


@on_ranks(1, 2, 3, 4)
def test_calls_run_in_order_and_a_callback_may_make_and_await_another(ranks):
    def work(rank, world):
        tensor = hr.ones(3, dtype=hr.float64)
        works = [dist.all_reduce(tensor, async_op=True) for _ in range(20)]
        assert all(each.wait()[0] is tensor and each.is_completed() for each in works)

        def again(future):
            return dist.all_reduce(future.value()[0], async_op=True).wait()[0] + 1

        chained = dist.all_reduce(hr.ones(1), async_op=True).get_future().then(again)
        return tensor.tolist(), chained.wait().item()

    world = len(ranks)
    assert ranks.run(work) == [([world**20] * 3, world**2 + 1)] * world


@on_ranks(3)
def test_a_barrier_waits_for_the_last_rank(ranks):
    def enter(rank, world):
        dist.entered = dist.barrier(async_op=True)
        return dist.entered.done()

    def leave(rank, world):
        return dist.entered.wait()

    assert ranks.run(enter, on=[0, 1]) == [False, False]
    ranks.run(enter, on=[2])
    assert ranks.run(leave) == [[]] * 3


@on_ranks(3)
def test_messages_are_matched_by_sender_tag_and_order(ranks):
    def work(rank, world):
        after, before = (rank + 1) % world, (rank - 1) % world
        # A collective that is still open must not hold the messages up.
        early = dist.barrier(async_op=True) if rank == 0 else None
        sent = [dist.isend(hr.full((2,), 10.0 * rank + i), after, tag=i % 2) for i in range(6)]
        got = hr.zeros(2, 6)
        order = [1, 3, 5, 0, 2, 4]
        received = [dist.irecv(got[:, i], before, tag=i % 2) for i in order]
        hr.futures.wait_all(sent + received)
        (early or dist.barrier(async_op=True)).wait()
        if rank:
            return got[1].tolist(), dist.send(hr.tensor([rank]), 0)
        anyone = hr.zeros(1, dtype=hr.int64)
        return got[1].tolist(), sorted((dist.recv(anyone), anyone.item()) for _ in range(2))

    results = ranks.run(work)
    assert [got for got, _ in results] == [list(range(r, r + 6)) for r in (20, 0, 10)]
    assert results[0][1] == [(1, 1), (2, 2)]


@on_ranks(3)
def test_a_subgroup_has_its_own_ranks_and_leaves_the_others_out(ranks):
    def work(rank, world):
        import warnings

        group = dist.new_group([2, 0])
        summed, sent = hr.tensor([rank + 1]), hr.tensor([rank + 1])
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            dist.all_reduce(summed, group=group)
            dist.broadcast(sent, 2, group)
        place = dist.get_rank(group), dist.get_world_size(group)
        dist.destroy_process_group(group)
        dist.barrier()
        return place, summed.item(), sent.item(), len(warned)

    assert ranks.run(work) == [((0, 2), 4, 3, 0), ((-1, -1), 2, 2, 2), ((1, 2), 4, 3, 0)]


@on_ranks(3)
@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        ("dist.all_reduce([1])", TypeError, "tensor must be"),
        ("dist.all_reduce(hr.ones(2), 'sum')", TypeError, "op must be"),
        ("dist.all_reduce(hr.ones(2), dist.ReduceOp.BAND)", ValueError, "float32"),
        ("dist.all_reduce(hr.tensor([1]), dist.ReduceOp.AVG)", ValueError, "int64"),
        ("dist.all_reduce(hr.ones(1).expand(3))", RuntimeError, "overlap"),
        ("dist.all_reduce(hr.ones(2).to_sparse())", ValueError, "sparse"),
        ("dist.broadcast(hr.ones(2), 3)", ValueError, "src is 3"),
        ("dist.all_gather([hr.ones(6)], hr.ones(2))", ValueError, "each of 3 ranks"),
        ("dist.all_gather([hr.ones(3)] * 3, hr.ones(2))", ValueError, "needs 2 float32"),
        ("dist.reduce_scatter_tensor(hr.ones(2), hr.ones(5))", ValueError, "needs 6 float32"),
        ("dist.send(hr.ones(2), 0)", ValueError, "cannot be with rank 0"),
        ("dist.send(hr.ones(2), 1, tag=2**40)", ValueError, "tag must be"),
        ("dist.barrier(timeout=0)", ValueError, "timeout"),
        ("dist.new_group([0, 0])", ValueError, "different ranks"),
        ("dist.new_group(backend='mpi')", ValueError, "backend"),
        ("dist.init_process_group()", ValueError, "twice"),
    ],
)
def test_a_bad_argument_is_refused_and_spoils_nothing(ranks, call, kind, words):
    (error,) = ranks.errors(f"def bad(rank, world): {call}", on=[0])
    assert isinstance(error, kind)
    assert words in str(error)
    ranks.run("def fine(rank, world): dist.barrier()")


@on_ranks(3)
def test_autograd_notices_that_a_saved_tensor_was_reduced(ranks):
    def work(rank, world):
        result = hr.ones(2, requires_grad=True).exp()
        dist.all_reduce(result)
        result.sum().backward()

    assert all("inplace" in str(error) for error in ranks.errors(work))


@on_ranks(3)
def test_the_loader_and_its_sampler_take_their_share_from_the_group(ranks):
    def work(rank, world):
        pipe = hr.datapipes.SequenceWrapper(list(range(9))).shard()
        loader = hr.DataLoader(pipe, batch_size=3, num_workers=1)
        sampler = hr.DistributedSampler(range(9), shuffle=False)
        return [batch.tolist() for batch in loader], list(sampler)

    shares = [list(range(rank, 9, 3)) for rank in range(3)]
    assert ranks.run(work) == [([share], share) for share in shares]


@on_ranks(3)
def test_a_forked_child_is_refused_and_leaves_the_group_alone(ranks):
    def work(rank, world):
        if (child := os.fork()) == 0:
            try:
                dist.barrier()
            except RuntimeError as error:
                dist.destroy_process_group()
                os._exit(7 if "forked" in str(error) else 1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        dist.barrier()
        return status

    assert ranks.run(work) == [7, 7, 7]


def reduce_to_the_last(rank, world):
    tensor = hr.tensor([rank + 1.0])
    dist.reduce(tensor, world - 1, dist.ReduceOp.PRODUCT)
    return tensor.item()


@on_ranks(3)
def test_reduce_changes_only_its_destination(ranks):
    assert ranks.run(reduce_to_the_last) == [1, 2, 6]


def exchange_objects(rank, world):
    gathered, shared = [None] * world, [f"from {rank}", {"step": hr.tensor(rank)}]
    dist.all_gather_object(gathered, {"ids": list(range(rank * 300)), "rank": (rank, None)})
    dist.broadcast_object_list(shared, src=1)
    pair, names, places = dist.new_group([0, 2]), [rank], None
    if rank != 1:
        dist.broadcast_object_list(names, 2, pair)
        places = dist.get_global_rank(pair, 1), dist.get_group_rank(pair, rank)
    return gathered, shared[0], shared[1]["step"].item(), names, places


@on_ranks(3)
def test_objects_of_different_sizes_are_gathered_and_broadcast(ranks):
    gathered = [{"ids": list(range(rank * 300)), "rank": (rank, None)} for rank in range(3)]
    assert ranks.run(exchange_objects) == [
        (gathered, "from 1", 1, [2], (2, 0)),
        (gathered, "from 1", 1, [1], None),
        (gathered, "from 1", 1, [2], (2, 1)),
    ]


def gather_a_function(rank, world):
    dist.all_gather_object([None] * world, {"hook": len})


@on_ranks(3)
def test_an_object_that_needs_pickle_is_refused(ranks):
    for error in ranks.errors(gather_a_function):
        assert isinstance(error, TypeError)
        assert "obj['hook'] is a builtin_function_or_method" in str(error)


def test_a_script_can_choose_its_backend_by_what_is_installed(tmp_path):
    assert dist.is_gloo_available()
    assert not dist.is_mpi_available()
    assert dist.is_nccl_available() <= hr.backends.cuda.is_built()
    dist.init_process_group(dist.Backend.GLOO, f"file://{tmp_path}/meeting", world_size=1, rank=0)
    try:
        assert dist.get_backend() == dist.Backend.GLOO == "gloo"
    finally:
        dist.destroy_process_group()
