"""DistributedDataParallel on real processes gives what PyTorch gives on one."""

import numpy as np
import pytest
import torch

import headrace as hr
from headrace import distributed as dist
from headrace import nn
from support import parallel_models as models
from support.ranks import Ranks, on_ranks


def train(rank, world, megabytes=25, set_to_none=True, hook=None, layout="contiguous_format"):
    model = models.convolutional(hr, seed=rank).to(memory_format=getattr(hr, layout))
    model = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=megabytes)
    if hook:
        model.register_comm_hook(None, getattr(dist.algorithms.ddp_comm_hooks.default_hooks, hook))
    return models.train(hr, model, 4, rank, world, set_to_none)


@pytest.mark.parametrize(
    "arguments",
    [(), (0.001, False), (0, True, None, "channels_last"), (0.001, False, "allreduce_hook")],
)
@on_ranks(2, 4)
def test_training_has_the_gradients_of_one_process(ranks, arguments):
    expected = models.train(torch, models.convolutional(torch), 4)
    results = ranks.run(train, *arguments)
    for found in results:
        models.assert_close(found, expected)
        models.assert_close(found, results[0], tolerance=0)


@pytest.mark.parametrize(("hook", "dtype"), [("fp16", torch.half), ("bf16", torch.bfloat16)])
@on_ranks(2)
def test_a_compressing_hook_averages_in_its_dtype(ranks, hook, dtype):
    halves = []
    for rank in range(2):
        model = models.convolutional(torch)
        models.loss(torch, model, 0, rank, 2).backward()
        halves.append([(p.grad / 2).to(dtype) for p in model.parameters()])
    expected = [(a + b).double().numpy() for a, b in zip(*halves, strict=True)]
    for found in ranks.run(train, 0.001, True, f"{hook}_compress_hook"):
        models.assert_close(found[: len(expected)], expected)


@on_ranks(2, 4)
def test_no_sync_accumulates_and_the_next_pass_averages_it_all(ranks):
    def work(rank, world):
        model = nn.parallel.DistributedDataParallel(models.convolutional(hr), bucket_cap_mb=0.001)
        for _ in range(2):
            model.zero_grad()
            with model.no_sync():
                models.loss(hr, model, 0, rank, world).backward()
            alone = models.gradients(model)
            # Two forward calls before their passes, each of which averages.
            for loss in [models.loss(hr, model, step, rank, world) for step in (1, 2)]:
                loss.backward()
        return alone, models.gradients(model)

    whole = models.convolutional(torch)
    sum(models.loss(torch, whole, step) for step in range(3)).backward()
    for rank, (alone, together) in enumerate(ranks.run(work)):
        own = models.convolutional(torch)
        models.loss(torch, own, 0, rank, len(ranks)).backward()
        models.assert_close(alone, models.gradients(own))
        models.assert_close(together, models.gradients(whole))


@on_ranks(2)
def test_each_pass_through_a_dataclass_of_outputs_averages(ranks):
    def work(rank, world):
        import dataclasses

        output = dataclasses.make_dataclass("Output", ["scores"])
        layer = nn.Linear(1, 1, bias=False)
        layer.forward = lambda x: output([layer.weight * x])
        model = nn.parallel.DistributedDataParallel(layer)
        for each in [model(rank + 1), model(10 * (rank + 1))]:
            each.scores[0].sum().backward()
        return layer.weight.grad.item()

    assert ranks.run(work) == [1.5 + 15] * 2


@on_ranks(2, 4)
def test_ranks_may_use_different_parameters_or_none(ranks):
    def work(rank, world, schedule):
        model = nn.parallel.DistributedDataParallel(
            models.branches(hr), bucket_cap_mb=0, find_unused_parameters=True
        )
        seen = []
        for step, arms in enumerate(schedule):
            model.zero_grad()
            images = models.batch(hr, step, rank, world)[0].requires_grad_()
            model(images, arms[rank])["scores"].square().mean().backward()
            seen += models.gradients(model)
        return seen

    schedule = [[0, 1, 0, 0], [2, None, None, 2], [1, 1, 1, 1], [None, 0, 2, 1]]
    world, model, expected = len(ranks), models.branches(torch), []
    for step, arms in enumerate(schedule):
        model.zero_grad()
        for rank in range(world):
            images = models.batch(torch, step, rank, world)[0].requires_grad_()
            (model(images, arms[rank])["scores"].square().mean() / world).backward()
        expected += models.gradients(model)
    for found in ranks.run(work, schedule):
        models.assert_close(found, expected)


@on_ranks(2)
def test_an_unused_parameter_is_named_unless_it_is_allowed(ranks):
    def work(rank, world):
        model = nn.parallel.DistributedDataParallel(models.branches(hr))
        model(models.batch(hr, 0)[0], 1)["scores"].sum().backward()

    for error in ranks.errors(work):
        assert "'arms.0.weight', 'arms.0.bias', 'arms.2.weight'" in str(error)
        assert "find_unused_parameters" in str(error)


@on_ranks(2)
def test_a_parameter_that_is_thawed_later_is_refused_until_the_model_is_wrapped_again(ranks):
    def work(rank, world):
        module = models.convolutional(hr)
        module[0].bias.requires_grad_(False)
        model = nn.parallel.DistributedDataParallel(module)
        models.loss(hr, model, 0, rank, world).backward()
        module.requires_grad_().zero_grad()
        refusal = ""
        try:
            models.loss(hr, model, 0, rank, world)
        except RuntimeError as error:
            refusal = str(error)
        return refusal, models.train(hr, nn.parallel.DistributedDataParallel(module), 2, rank, 2)

    for refusal, found in ranks.run(work):
        assert "'0.bias' was frozen" in refusal
        models.assert_close(found, models.train(torch, models.convolutional(torch), 2))


@on_ranks(2)
@pytest.mark.parametrize("count", [4, 1 << 22])
def test_a_constant_buffer_serves_two_forward_calls_before_one_pass(ranks, count):
    def work(rank, world, count):
        layer = nn.Linear(1, 1, bias=False)
        layer.register_buffer("mask", hr.full((count,), rank + 2.0))
        layer.forward = lambda: (layer.weight * layer.mask[:3]).sum()
        model = nn.parallel.DistributedDataParallel(layer)
        (model() + model()).backward()
        return layer.weight.grad.item()

    assert ranks.run(work, count) == [12, 12]


@on_ranks(2)
def test_buckets_leave_while_the_pass_runs_in_the_order_of_its_gradients(ranks):
    def work(rank, world):
        # The layers run in the opposite order to that of their parameters.
        layers = nn.ModuleList([nn.Linear(3, 3, bias=False) for _ in range(3)])
        layers.forward = lambda x: layers[0](layers[1](layers[2](x)))
        model = nn.parallel.DistributedDataParallel(layers, bucket_cap_mb=0)

        def hook(seen, bucket):
            (parameter,), (gradient,) = bucket.parameters(), bucket.gradients()
            assert hr.equal(gradient, parameter.grad)
            ready = sum(p.grad is not None for p in layers.parameters())
            seen.append((bucket.index(), ready, bucket.is_last()))
            future = hr.futures.Future()
            future.set_result(hr.full_like(bucket.buffer(), bucket.index()))
            return future

        model.register_comm_hook(seen := [], hook)
        for _ in range(2):
            model.zero_grad()
            model(hr.ones(1, 3)).sum().backward()
        return seen[3:], [p.grad.mean().item() for p in layers.parameters()]

    assert ranks.run(work) == [([(0, 1, False), (1, 2, False), (2, 3, True)], [0, 1, 2])] * 2


@on_ranks(2)
def test_a_gradient_that_was_kept_is_not_overwritten_by_the_next_pass(ranks):
    def work(rank, world):
        model = nn.parallel.DistributedDataParallel(models.convolutional(hr))
        kept, copies = [], []
        for step in range(4):
            model.zero_grad()
            models.loss(hr, model, step, rank, world).backward()
            kept += [p.grad for p in model.parameters()]
            copies += models.gradients(model)
        models.assert_close([gradient.numpy() for gradient in kept], copies, tolerance=0)

    ranks.run(work)


@on_ranks(2)
@pytest.mark.parametrize("broadcast", [True, False])
def test_buffers_follow_rank_0(ranks, broadcast):
    def work(rank, world, broadcast):
        norm = nn.BatchNorm2d(2).double()
        model = nn.parallel.DistributedDataParallel(norm, broadcast_buffers=broadcast)
        sum(model(models.batch(hr, step, rank, world)[0]).sum() for step in range(2)).backward()
        with hr.no_grad():
            model.eval()(models.batch(hr, 0)[0])
        return [norm.running_mean.numpy(), norm.running_var.numpy()]

    for rank, found in enumerate(ranks.run(work, broadcast)):
        norm = torch.nn.BatchNorm2d(2).double()
        for step in range(2):
            norm(models.batch(torch, step, 0 if broadcast else rank, 2)[0])
        models.assert_close(found, [norm.running_mean.numpy(), norm.running_var.numpy()])


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ("nn.Linear(2, 4)", "'weight', float32 [3, 2] (trained), rank 1 has 'weight', float32 [4"),
        ("nn.Linear(2, 3, bias=False)", "rank 1 has nothing more"),
        ("nn.Linear(2, 3).double()", "rank 1 has 'weight', float64"),
        ("nn.Linear(2, 3).requires_grad_(False)", "rank 1 has 'weight', float32 [3, 2]"),
    ],
)
@on_ranks(2, 4)
def test_a_model_that_differs_is_named_on_every_rank(ranks, odd, words):
    model = f"{odd} if rank == 1 else nn.Linear(2, 3)"
    for error in ranks.errors(f"def f(rank, world): nn.parallel.DistributedDataParallel({model})"):
        assert isinstance(error, RuntimeError)
        assert words in str(error)


@on_ranks(2)
@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("1 / 0", ZeroDivisionError, "division"),
        ("bucket.buffer()", TypeError, "Future"),
        ("dist.all_reduce(bucket.buffer(), async_op=True)", TypeError, "must hold a tensor"),
        ("dist.barrier(async_op=True).then(lambda _: hr.ones(1))", RuntimeError, "shape [1]"),
    ],
)
def test_what_is_wrong_with_a_hook_is_raised_by_backward(ranks, body, kind, words):
    source = f"""
        def work(rank, world):
            model = nn.parallel.DistributedDataParallel(nn.Linear(2, 3))
            model.register_comm_hook(None, lambda state, bucket: {body})
            model(hr.ones(2)).sum().backward()
    """
    for error in ranks.errors(source):
        assert isinstance(error, kind)
        assert words in str(error)


@pytest.mark.long
@on_ranks(2)
def test_a_hook_whose_future_is_never_done_does_not_hang_backward(ranks):
    def work(rank, world):
        dist.barrier()
        group, never = dist.new_group(timeout=6), hr.futures.Future()
        model = nn.parallel.DistributedDataParallel(nn.Linear(2, 3), process_group=group)
        model.register_comm_hook(None, lambda state, bucket: never)
        model(hr.ones(2)).sum().backward()

    for error in ranks.errors(work):
        assert "communication hook was not done after 12 s" in str(error)


def power_sgd(rank, world, gradients, passes, options):
    hooks = dist.algorithms.ddp_comm_hooks.powerSGD_hook
    layer = nn.Linear(30, 20).double()
    layer.forward = lambda given: (layer.weight * given).sum() + (layer.bias * given[:, 0]).sum()
    model = nn.parallel.DistributedDataParallel(layer)
    state = hooks.PowerSGDState(None, start_powerSGD_iter=2, **options)
    model.register_comm_hook(state, hooks.powerSGD_hook)
    seen = []
    for _ in range(passes):
        model.zero_grad()
        model(hr.from_numpy(gradients[rank])).backward()
        seen.append(models.gradients(model))
    assert state.iter == passes
    return seen


@on_ranks(2, 4)
def test_power_sgd_converges_to_the_best_approximation_of_its_rank(ranks):
    draws = np.random.default_rng(0)
    left, _, right = np.linalg.svd(draws.normal(size=(20, 30)), full_matrices=False)
    sizes = 0.5 ** np.arange(20)
    noise = draws.normal(size=(len(ranks), 20, 30))
    gradients = (left * sizes) @ right + noise - noise.mean(0)
    options = {"matrix_approximation_rank": 2, "use_error_feedback": False}
    for seen in ranks.run(power_sgd, gradients, 24, options):
        models.assert_close(seen[1], [gradients.mean(0), gradients.mean(0)[:, 0]])
        best = (left * sizes)[:, :2] @ right[:2]
        models.assert_close(seen[-1], [best, gradients.mean(0)[:, 0]], tolerance=1e-8)


@on_ranks(2)
def test_power_sgds_error_feedback_loses_nothing_in_the_long_run(ranks):
    gradients = np.random.default_rng(0).normal(size=(2, 20, 30))
    for seen in ranks.run(power_sgd, gradients, 200, {"matrix_approximation_rank": 4}):
        assert np.linalg.matrix_rank(seen[-1][0]) == 4
        lost = np.mean([weight for weight, _ in seen], 0) - gradients.mean(0)
        assert np.linalg.norm(lost) < 0.05 * np.linalg.norm(gradients.mean(0))


@on_ranks(2)
def test_checkpoints_a_gradient_penalty_and_clipping_work_as_on_one_process(ranks):
    def work(rank, world):
        inner = models.convolutional(hr)
        outer = nn.ModuleList([inner])
        outer.forward = lambda x: hr.utils.checkpoint.checkpoint(inner, x, use_reentrant=False)
        model = nn.parallel.DistributedDataParallel(outer, bucket_cap_mb=0.001)
        return [models.penalized(hr, model, step, rank, world) for step in range(3)]

    for found in ranks.run(work):
        for step, gradients in enumerate(found):
            models.assert_close(
                gradients, models.penalized(torch, models.convolutional(torch), step)
            )


@on_ranks(2)
def test_a_pipe_can_be_replicated(ranks):
    def work(rank, world):
        sync = dist.pipeline.sync
        pipe = sync.Pipe(sync.partition_model(models.convolutional(hr), [4, 5], ["cpu"] * 2), 3)
        return models.train(hr, nn.parallel.DistributedDataParallel(pipe), 3, rank, world)

    for found in ranks.run(work):
        models.assert_close(found, models.train(torch, models.convolutional(torch), 3))


def train_on_shards(rank, world, folder, stop):
    """Goes on from the checkpoint if there is one, and gives the samples of each step."""
    import pathlib

    path = pathlib.Path(folder, "checkpoint")
    module = models.seeded(hr, nn.Linear(4, 1), seed=100 if path.exists() else 0)
    model = nn.parallel.DistributedDataParallel(module)
    optimizer = hr.optim.SGD(model.parameters(), 0.05, momentum=0.9)
    pipe = hr.datasets.open(f"{folder}/shards").shuffle().shard().decode()
    loader = hr.DataLoader(pipe, batch_size=12 // world, seed=1)
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    saved = hr.load(path) if path.exists() else {"step": 0}
    for name in parts.keys() & saved.keys():
        parts[name].load_state_dict(saved[name])
    steps = []
    while True:
        for batch in loader:
            optimizer.zero_grad()
            (model(batch["npy"]) - 1).square().mean().backward()
            optimizer.step()
            steps.append(batch["cls"].tolist())
            if saved["step"] + len(steps) == stop:
                if rank == 0:
                    hr.save({k: v.state_dict() for k, v in parts.items()} | {"step": stop}, path)
                return steps, [p.detach().numpy() for p in model.parameters()]


@pytest.mark.parametrize("count", [pytest.param(2, marks=pytest.mark.long), 4])
def test_a_run_goes_on_with_another_number_of_ranks(pool, tmp_path, count):
    rows = np.random.default_rng(0).normal(size=(60, 4))
    with hr.ShardWriter(tmp_path / "shards", shard_samples=25) as writer:
        for index, row in enumerate(rows):
            writer.write({"npy": row, "cls": index})
    with Ranks(3, tmp_path) as killed:
        before = killed.run(train_on_shards, str(tmp_path), 3)
    after = pool.first(count).join(tmp_path).run(train_on_shards, str(tmp_path), 10)
    steps = [
        sorted(np.concatenate(shares).tolist())
        for run in (before, after)
        for shares in zip(*(own for own, _ in run), strict=True)
    ]

    alone = hr.DataLoader(hr.datasets.open(tmp_path / "shards").shuffle().decode(), 12, seed=1)
    assert steps == [sorted(batch["cls"].tolist()) for _ in range(2) for batch in alone]
    model = models.seeded(torch, torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), 0.05, momentum=0.9)
    for step in steps:
        optimizer.zero_grad()
        (model(torch.from_numpy(rows[step])) - 1).square().mean().backward()
        optimizer.step()
    for _, found in after:
        models.assert_close(found, [p.detach().numpy() for p in model.parameters()])
