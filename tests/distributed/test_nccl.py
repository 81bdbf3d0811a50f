"""NCCL on real GPUs, with a rank for each. Run with HEADRACE_TEST_DEVICE=cuda."""

import os

import numpy as np
import pytest
import torch

import headrace as hr
from headrace import distributed as dist
from headrace import nn
from support import parallel_models as models
from support.processes import takes
from support.ranks import Ranks

pytestmark = pytest.mark.skipif(
    os.environ.get("HEADRACE_TEST_DEVICE") != "cuda", reason="NCCL needs real GPUs"
)


def started(folder):
    # The test batches are of twelve samples.
    count = max(n for n in (1, 2, 3, 4, 6) if n <= max(hr.cuda.device_count(), 1))
    ranks = Ranks(count, folder, backend="nccl", timeout=100)
    ranks.run("def choose(rank, world): hr.cuda.set_device(rank)")
    return ranks


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    with started(tmp_path_factory.mktemp("job")) as running:
        yield running
        assert set(running.end()) == {0}


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "complex64"])
@pytest.mark.parametrize("count", [0, 3, 300_001])
def test_collectives_agree_with_numpy(ranks, dtype, count):
    def work(rank, world, given):
        mine = hr.from_numpy(given[rank].copy()).cuda()
        summed, sent, part = mine.clone(), mine.clone(), hr.empty_like(mine[0])
        gathered = [hr.empty_like(mine) for _ in range(world)]
        dist.all_reduce(summed.t())
        dist.broadcast(sent, world - 1)
        dist.reduce_scatter_tensor(part, mine)
        dist.all_gather(gathered, mine, async_op=True).wait()
        dist.barrier()
        return [each.cpu().numpy() for each in (summed, sent, part, hr.stack(gathered))]

    world = len(ranks.processes)
    given = np.random.default_rng(0).integers(0, 9, (world, world, count)).astype(dtype)
    for rank, found in enumerate(ranks.run(work, given)):
        models.assert_close(found, [given.sum(0), given[-1], given.sum(0)[rank], given], 0)


def test_a_call_waits_for_the_work_on_its_callers_stream(ranks):
    def work(rank, world):
        with hr.cuda.stream(hr.cuda.Stream()):
            tensor = hr.zeros(1 << 26, device="cuda")
            for _ in range(100):
                tensor += rank
            dist.all_reduce(tensor, dist.ReduceOp.AVG)
            return tensor.min().item(), tensor.max().item()

    world = len(ranks.processes)
    for found in ranks.run(work):
        assert found == pytest.approx([50 * (world - 1)] * 2)


def test_a_message_passes_along_the_ranks(ranks):
    def work(rank, world):
        tensor = hr.zeros(5, device="cuda")
        # NCCL connects in the first call, which all ranks must make.
        dist.all_reduce(tensor)
        if rank > 0:
            assert dist.recv(tensor, rank - 1) == rank - 1
        if rank + 1 < world:
            dist.send(tensor + 1, rank + 1)
        return tensor.tolist()

    assert ranks.run(work) == [[rank] * 5 for rank in range(len(ranks.processes))]


@pytest.mark.parametrize(("hook", "tolerance"), [(None, 1e-9), ("fp16_compress_hook", 2e-2)])
def test_training_has_the_gradients_of_one_process(ranks, hook, tolerance):
    def work(rank, world, hook):
        model = models.convolutional(hr, seed=rank).cuda()
        model = nn.parallel.DistributedDataParallel(model, [rank], bucket_cap_mb=0.001)
        if hook:
            hooks = dist.algorithms.ddp_comm_hooks.default_hooks
            model.register_comm_hook(None, getattr(hooks, hook))
        return models.train(hr, model, 3, rank, world)

    for found in ranks.run(work, hook):
        models.assert_close(found, models.train(torch, models.convolutional(torch), 3), tolerance)


def test_a_pipe_runs_across_the_gpus():
    sync, last = dist.pipeline.sync, hr.cuda.device_count() - 1
    pipe = sync.Pipe(sync.partition_model(models.convolutional(hr), [4, 5], [0, last]), 3)
    expected = models.train(torch, models.convolutional(torch), 2)
    models.assert_close(models.train(hr, pipe, 2), expected, 1e-9)


def test_a_killed_rank_is_named(tmp_path):
    reduce = "def work(rank, world): dist.all_reduce(hr.ones(1000, device='cuda'))"
    with started(tmp_path) as ranks:
        *others, last = range(len(ranks.processes))
        ranks.run(reduce)
        ranks.processes[last].kill()
        with takes(0, 60):
            assert all(f"rank {last} died" in str(e) for e in ranks.errors(reduce, on=others))
            assert ranks.end(others) == [0] * last
