"""Schedules of the learning rate against PyTorch's."""

import io
import math

import pytest
import torch

import headrace as hr

# PyTorch warns about the order of steps, and about an epoch as an argument.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLOSED = [
    "StepLR(o, 3, 0.5)",
    "MultiStepLR(o, [7, 2, 2, 0], 0.5)",
    "ConstantLR(o)",
    "LinearLR(o, 0.2, 0.9, 6)",
    "ExponentialLR(o, 0.9)",
    "PolynomialLR(o, 9, 2.5)",
    "CosineAnnealingLR(o, 6, 0.01)",
    "LambdaLR(o, [lambda e: 1 / (e + 1), lambda e: 0.9**e])",
    "CosineAnnealingWarmRestarts(o, 4)",
    "CosineAnnealingWarmRestarts(o, 3, 2, 0.01)",
    "CyclicLR(o, 0.1, [0.5, 0.7], 3, 5)",
    "CyclicLR(o, [0.1, 0.2], 0.5, 2, mode='triangular2', cycle_momentum=False)",
    "CyclicLR(o, 0.1, 0.5, 4, mode='exp_range', gamma=0.9)",
    "CyclicLR(o, 0.1, 0.5, 4, scale_fn=lambda x: 1 / (1 + x), scale_mode='iterations')",
    "OneCycleLR(o, [0.5, 0.2], 24)",
    "OneCycleLR(o, 0.5, epochs=5, steps_per_epoch=5, anneal_strategy='linear', three_phase=True)",
]
SCHEDULES = [
    *CLOSED,
    "LinearLR(o, 1, 0, 6)",
    "MultiplicativeLR(o, lambda e: 0.95 + e / 100)",
    "ChainedScheduler([ConstantLR(o, 0.5, 4), ExponentialLR(o, 0.9), StepLR(o, 5)])",
    "ChainedScheduler([LinearLR(o), CosineAnnealingLR(o, 30, 0.001)])",
    "SequentialLR(o, [LinearLR(o, 0.1, 1, 4), CosineAnnealingLR(o, 20)], [4])",
    "SequentialLR(o, [ConstantLR(o), ExponentialLR(o, 0.8), LinearLR(o, 0.5)], [3, 14])",
    "SequentialLR(o, [LambdaLR(o, lambda e: e / 4), CosineAnnealingWarmRestarts(o, 5)], [4])",
    "ReduceLROnPlateau(o, patience=1, factor=0.5, cooldown=2, min_lr=[0.05, 0])",
    "ReduceLROnPlateau(o, patience=1.5, cooldown=2.5)",
    "ReduceLROnPlateau(o, patience=0, cooldown=float('inf'))",
    "ReduceLROnPlateau(o, 'max', patience=0, threshold=0.3, threshold_mode='abs', eps=1e-4)",
]


def build(lib, schedule, kind="SGD", state=None):
    groups = [{"params": [lib.ones(1)], "lr": lr} for lr in (0.3, 0.02)]
    optimizer = getattr(lib.optim, kind)(groups)
    if state:
        optimizer.load_state_dict(state)
    return eval(schedule, vars(lib.optim.lr_scheduler) | {"o": optimizer})


def options_of(scheduler):
    groups = scheduler.optimizer.param_groups
    momenta = [group.get("betas", [group.get("momentum")])[0] for group in groups]
    return [*(float(group["lr"]) for group in groups), *momenta, *scheduler.get_last_lr()]


def follow(scheduler, steps=range(23)):
    seen = options_of(scheduler)
    for step in steps:
        by_metric = type(scheduler).__name__ == "ReduceLROnPlateau"
        scheduler.step(*[2 + math.sin(step) - step / 20] * by_metric)
        seen += options_of(scheduler)
    return seen


def close(theirs):
    return pytest.approx(theirs, rel=1e-10, abs=1e-15)


@pytest.mark.parametrize("kind", ["SGD", "AdamW"])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_rates_and_momenta_are_pytorchs(schedule, kind):
    assert follow(build(hr, schedule, kind)) == close(follow(build(torch, schedule, kind)))


@pytest.mark.parametrize("schedule", CLOSED)
def test_a_given_epoch_has_pytorchs_rates(schedule):
    ours, theirs = build(hr, schedule), build(torch, schedule)
    for epoch in (9, 2, 20, 0, 4.5 if "Restarts" in schedule else 4, None):
        ours.step(epoch)
        theirs.step(epoch)
        if epoch is not None or "Restarts" not in schedule:
            assert options_of(ours) == close(options_of(theirs))


@pytest.mark.parametrize("schedule", CLOSED)
def test_last_epoch_goes_on_as_in_pytorch(schedule):
    # PyTorch's warm restarts lose their place after the first period.
    for last in range(3 if "Restarts" in schedule else 8):
        seen, resumed = [], f"{schedule[:-1]}, last_epoch={last})"
        for lib in (hr, torch):
            follow(first := build(lib, schedule), range(last))
            seen.append(follow(build(lib, resumed, state=first.optimizer.state_dict()), range(9)))
        assert seen[0] == close(seen[1])


@pytest.mark.parametrize("schedule", CLOSED)
def test_a_group_that_is_added_later_is_followed_or_refused_as_in_pytorch(schedule):
    ours, theirs = build(hr, schedule), build(torch, schedule)
    for lib, scheduler in ((hr, ours), (torch, theirs)):
        scheduler.step()
        scheduler.optimizer.add_param_group({"params": [lib.ones(1)], "lr": 0.5})
    try:
        wanted = follow(theirs, range(4))
    except (ValueError, KeyError):
        with pytest.raises(ValueError, match="made for 2 groups"):
            ours.step()
    else:
        assert follow(ours, range(4)) == close(wanted)


@pytest.mark.parametrize("source", [hr, torch])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_saved_state_of_either_library_goes_on(schedule, source):
    for stop in (0, 4, 9):
        first, second = build(source, schedule), build(hr, schedule)
        follow(first, range(stop))
        hr.save([first.optimizer.state_dict(), first.state_dict()], file := io.BytesIO())
        saved = hr.load(io.BytesIO(file.getvalue()))
        second.optimizer.load_state_dict(saved[0])
        second.load_state_dict(saved[1])
        wanted = follow(first, range(stop, 23))
        assert follow(second, range(stop, 23)) == (wanted if source is hr else close(wanted))


def test_a_subclass_and_a_rate_in_a_tensor_work_as_in_pytorch():
    def program(lib):
        class Halving(lib.optim.lr_scheduler.LRScheduler):
            def get_lr(self):
                return [base / 2**self.last_epoch for base in self.base_lrs]

        rate = lib.tensor(0.5)
        scheduler = Halving(lib.optim.SGD([lib.ones(1)], rate))
        return [(scheduler.step(), rate.item())[1] for _ in range(3)]

    assert program(hr) == program(torch) == [0.25, 0.125, 0.0625]


@pytest.mark.parametrize(
    "call",
    [
        "StepLR(None, 1)",
        "StepLR(o, 1, last_epoch=3)",
        "ConstantLR(o, 2)",
        "LinearLR(o, 0)",
        "LinearLR(o, 1, 2)",
        "LambdaLR(o, [abs])",
        "CosineAnnealingWarmRestarts(o, 0)",
        "CosineAnnealingWarmRestarts(o, 2).step(-1)",
        "CyclicLR(o, 0.1, 1, mode='round')",
        "OneCycleLR(o, 0.1)",
        "OneCycleLR(o, 0.1, 10, pct_start=2.0)",
        "OneCycleLR(o, 0.1, 10).step(11)",
        "ReduceLROnPlateau(o, factor=1)",
        "ReduceLROnPlateau(o, 'least')",
        "SequentialLR(o, [ConstantLR(o)], [1])",
        "SequentialLR(o, [ConstantLR(o), ReduceLROnPlateau(o)], [1])",
        "ChainedScheduler([])",
    ],
)
def test_bad_arguments_raise_pytorchs_kind_of_error(call):
    kinds = []
    for lib in (hr, torch):
        with pytest.raises((TypeError, ValueError, KeyError)) as caught:
            build(lib, call)
        kinds.append(caught.type)
    assert kinds[0] is kinds[1]


@pytest.mark.parametrize("call", ["StepLR(o, 0)", "CosineAnnealingLR(o, 0)", "PolynomialLR(o, 0)"])
def test_a_length_of_zero_is_refused_at_once(call):
    with pytest.raises(ValueError, match="must be"):
        build(hr, call)
