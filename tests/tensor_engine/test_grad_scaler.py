"""Loss scaling and the autocast of custom functions, against PyTorch's on the CPU."""

import pickle
import random

import pytest
import torch

import headrace as hr


@pytest.mark.parametrize("seed", range(3))
def test_scales_and_steps_are_pytorchs(seed):
    def program(lib):
        rng, seen = random.Random(seed), []
        dense, table = lib.ones(3, requires_grad=True), lib.ones(4, 2, requires_grad=True)
        optimizers = [lib.optim.SGD([it], 0.125) for it in (dense, table)]
        scaler = lib.amp.GradScaler("cpu", [2.0**16, 3.0, 2.0**126][seed], 3.0, 0.25, 2)
        for step in range(40):
            rows = lib.nn.functional.embedding(lib.tensor([1, 1, 3]), table, sparse=True)
            losses = [it.sum() * rng.choice([0.25] * 7 + [float("inf")]) for it in (dense, rows)]
            for optimizer, loss in zip(optimizers, scaler.scale(losses)):
                optimizer.zero_grad()
                loss.backward()
                if rng.random() < 0.3:
                    scaler.unscale_(optimizer)
                scaler.step(optimizer)
            scaler.update(5.0 if step == 30 else None)
            seen += [*scaler.state_dict().values(), *dense.tolist(), *table.flatten().tolist()]
        return list(scaler.state_dict()), seen

    (keys, ours), (their_keys, theirs) = program(hr), program(torch)
    assert keys == their_keys and ours == pytest.approx(theirs, rel=1e-5, abs=1e-6)


def test_a_scaler_goes_on_from_pytorchs_state_and_from_a_pickle():
    state = torch.amp.GradScaler("cpu", 8.0, 4.0, 0.125, 7).state_dict() | {"_growth_tracker": 3}
    scaler = hr.GradScaler()
    scaler.load_state_dict(state)
    assert pickle.loads(pickle.dumps(scaler)).state_dict() == state
    scaler.set_growth_interval(9)
    found = scaler.get_growth_factor(), scaler.get_backoff_factor(), scaler.get_growth_interval()
    assert found == (4, 0.125, 9)
    with pytest.raises(RuntimeError, match="lacks 'scale'"):
        scaler.load_state_dict(hr.GradScaler(enabled=False).state_dict())


def test_misuse_of_a_scaler_is_refused():
    parameter = hr.ones(1, requires_grad=True)
    optimizer, scaler = hr.optim.SGD([parameter], 1.0), hr.GradScaler()
    scaler.scale(parameter).backward()
    with pytest.raises(RuntimeError, match="must follow step"):
        scaler.update()
    with pytest.raises(RuntimeError, match="closure"):
        scaler.step(optimizer, closure=lambda: 0)
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match=r"unscale_\(\) has been called"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    with pytest.raises(RuntimeError, match=r"step\(\) has been called"):
        scaler.step(optimizer)
    assert parameter.tolist() == [0]
    half = hr.ones(1, dtype=hr.float16, requires_grad=True)
    half.backward()
    with pytest.raises(ValueError, match="float16 gradient"):
        hr.GradScaler().step(hr.optim.SGD([half], 1.0))
    for name, bad in {"growth_factor": 1, "backoff_factor": 1, "growth_interval": 0}.items():
        with pytest.raises(ValueError, match=name):
            hr.GradScaler(**{name: bad})


@pytest.mark.parametrize("casts", [False, True])
@pytest.mark.parametrize("enabled", [False, True])
def test_a_custom_function_has_pytorchs_autocast(casts, enabled):
    def program(lib):
        seen = []

        class Square(lib.autograd.Function):
            @staticmethod
            @lib.amp.custom_fwd(device_type="cpu", cast_inputs=lib.float32 if casts else None)
            def forward(ctx, x):
                seen.extend([x.dtype, (x @ x).dtype])
                return x @ x

            @staticmethod
            @lib.amp.custom_bwd(device_type="cpu")
            def backward(ctx, gradient):
                seen.append((gradient.float() @ gradient.float()).dtype)
                return gradient

        with lib.autocast("cpu", enabled=enabled):
            result = Square.apply(lib.ones(2, 2, requires_grad=True).bfloat16())
        result.sum().backward()
        return [str(dtype).split(".")[1] for dtype in seen]

    assert program(hr) == program(torch)
