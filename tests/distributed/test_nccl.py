"""A GPU's tensors, with a rank for each GPU.

With HEADRACE_TEST_DEVICE=cuda the GPUs and NCCL are real. Otherwise they are the simulator's and
tests/cuda/fake_nccl, which shows that headrace keeps NCCL's rules as its header states them, and
no more.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import headrace as hr
from headrace import distributed as dist
from headrace import nn
from support import parallel_models as models
from support.processes import takes
from support.ranks import Ranks
from support.simulator import BUILD, LIBRARY, ON_REAL_DEVICE

FAKE_NCCL = BUILD / "tests/cuda/fake_nccl/libnccl.so.2"
REDUCE = "def work(rank, world): dist.all_reduce(hr.ones(1000).cuda())"


def simulated(folder):
    """The plugin must find the fake as it finds NVIDIA's wheel, beside the package."""
    if not FAKE_NCCL.exists():
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse(f"{FAKE_NCCL} is absent: it is built only where nvcc and nccl.h are found")
    for made in ("headrace/lib", "nvidia/nccl/lib", "exchange"):
        (folder / made).mkdir(parents=True)
    (folder / "nvidia/nccl/lib/libnccl.so.2").symlink_to(FAKE_NCCL)
    plugin = Path(hr.__file__).parent / "lib/nccl.so"
    return {
        "FAKE_NCCL_FOLDER": folder / "exchange",
        "HEADRACE_CUDA_PLUGIN": LIBRARY,
        "HEADRACE_KERNEL_CACHE": LIBRARY.parent / "kernels",
        "HEADRACE_NCCL_PLUGIN": shutil.copy(plugin, folder / "headrace/lib"),
    }


def started(folder):
    if ON_REAL_DEVICE:
        # The test batches are of twelve samples.
        return Ranks(max(n for n in (1, 2, 3, 4, 6) if n <= max(hr.cuda.device_count(), 1)))
    return Ranks(2, variables=simulated(folder))


def join(rank, world, folder):
    hr.cuda.set_device(rank)
    dist.init_process_group("nccl", f"file://{folder}/meeting", 100, world, rank, device_id=rank)


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    with started(folder) as running:
        running.run(join, folder)
        yield running
        assert set(running.end()) == {0}


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "complex64"])
@pytest.mark.parametrize(("backend", "count"), [("nccl", 0), ("nccl", 30_001), ("gloo", 3)])
def test_collectives_agree_with_numpy(ranks, dtype, backend, count):
    def work(rank, world, given, backend):
        group = dist.new_group(backend="gloo") if backend == "gloo" else None
        mine = hr.from_numpy(given[rank].copy()).cuda()
        summed, sent, part = mine.clone(), mine.clone(), hr.empty_like(mine[0])
        gathered = [hr.empty_like(mine) for _ in range(world)]
        dist.all_reduce(summed, group=group)
        dist.broadcast(sent, world - 1, group)
        dist.reduce_scatter_tensor(part, mine, group=group)
        dist.all_gather(gathered, mine, group, async_op=True).wait()
        dist.barrier()
        stacked = hr.stack([each.cpu() for each in gathered])
        return [each.cpu().numpy() for each in (summed, sent, part, stacked)]

    world = len(ranks)
    given = np.random.default_rng(0).integers(0, 9, (world, world, count)).astype(dtype)
    for rank, found in enumerate(ranks.run(work, given, backend)):
        models.assert_close(found, [given.sum(0), given[-1], given.sum(0)[rank], given], 0)


def test_a_call_waits_for_the_work_on_its_callers_stream(ranks):
    def work(rank, world, count):
        with hr.cuda.stream(hr.cuda.Stream()):
            tensor = hr.full((count,), float(rank)).cuda()
            for _ in range(100):
                tensor = tensor.clone()
            dist.all_reduce(tensor, dist.ReduceOp.AVG)
            return tensor.cpu().unique().tolist()

    for found in ranks.run(work, 1 << 26 if ON_REAL_DEVICE else 100):
        assert found == pytest.approx([(len(ranks) - 1) / 2])


def test_a_message_passes_along_the_ranks(ranks):
    def work(rank, world):
        tensor = hr.zeros(5).cuda()
        if rank > 0:
            assert dist.recv(tensor, rank - 1) == rank - 1
        if rank + 1 < world:
            dist.send((tensor.cpu() + 1).cuda(), rank + 1)
        return tensor.tolist()

    assert ranks.run(work) == [[rank] * 5 for rank in range(len(ranks))]


@pytest.mark.parametrize(
    "call",
    [
        "dist.all_reduce(hr.tensor([1]).cuda(), dist.ReduceOp.BOR)",
        "dist.all_reduce(hr.ones(1, dtype=hr.int16).cuda())",
    ],
)
def test_what_nccl_cannot_do_is_refused_and_spoils_nothing(ranks, call):
    (error,) = ranks.errors(f"def bad(rank, world): {call}", on=[0])
    assert isinstance(error, ValueError)
    assert "NCCL has no" in str(error)
    ranks.run(REDUCE)


@pytest.mark.long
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


@pytest.mark.long
def test_a_pipe_runs_across_the_gpus(ranks):
    def work(rank, world):
        sync, model = dist.pipeline.sync, models.convolutional(hr)
        pipe = sync.Pipe(sync.partition_model(model, [4, 5], [0, world - 1]), 3)
        return models.train(hr, pipe, 2)

    (found,) = ranks.run(work, on=[0])
    models.assert_close(found, models.train(torch, models.convolutional(torch), 2), 1e-9)


@pytest.mark.long
def test_a_killed_rank_is_named(tmp_path):
    with started(tmp_path) as ranks:
        *others, last = range(len(ranks))
        ranks.run(join, tmp_path)
        ranks.run(REDUCE)
        ranks.processes[last].kill()
        with takes(0, 60):
            assert all(f"rank {last} died" in str(e) for e in ranks.errors(REDUCE, on=others))
            assert ranks.end(others) == [0] * last
