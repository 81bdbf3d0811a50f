"""Each program runs on headrace and on PyTorch, which gives the expected values and errors."""

import gc
import threading
import warnings
import weakref

import numpy as np
import pytest
import torch

import headrace as hr


def plain(value):
    if isinstance(value, hr.Tensor | torch.Tensor):
        value = value.detach().cpu()
        return (value.resolve_conj() if isinstance(value, torch.Tensor) else value).numpy().copy()
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, list):
        assert len(ours) == len(theirs)
        for a, b in zip(ours, theirs, strict=True):
            assert_same(a, b)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-12, strict=True)
    else:
        assert ours == theirs


def leaf(lib, *shape, seed=0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0.5, 2, shape) + 1j * rng.uniform(-1, 1, shape)
    values = values if np.issubdtype(dtype, np.complexfloating) else values.real
    return lib.from_numpy(np.array(values, dtype)).requires_grad_()


def as_in_pytorch(program):
    def test():
        assert_same(plain(program(hr)), plain(program(torch)))

    return test


def fails(call):
    try:
        call()
    except RuntimeError:
        return True
    return False


@as_in_pytorch
def test_gradients_add_up_and_undo_broadcasting_and_promotion(lib):
    x, y = leaf(lib, 2, 1, dtype=np.float32), leaf(lib, 3, seed=1, dtype=np.complex128)
    for _ in range(2):
        (x * y + x).abs().sum().backward()
    return x.grad, y.grad


@as_in_pytorch
def test_a_second_pass_needs_retain_graph_only_if_tensors_were_saved(lib):
    x = leaf(lib, 3)
    squared, shifted = (x * x).sum(), (x + x).sum()
    squared.backward(retain_graph=True)
    return [fails(y.backward) for y in (squared, squared, shifted, shifted)], x.grad


@as_in_pytorch
def test_orders_one_to_four(lib):
    x = leaf(lib, 3)
    found = [(x.exp() * x.sin() / x).sum()]
    for _ in range(4):
        found += lib.autograd.grad(found[-1].sum(), x, create_graph=True)
    return found, x.grad


@as_in_pytorch
def test_grad_of_intermediates_and_of_unused_inputs(lib):
    x, unused = leaf(lib, 2), leaf(lib, 2)
    middle = x * 3
    y = (middle * middle).sum()
    grad = lib.autograd.grad
    return (
        grad(y, [middle, x, x, y], retain_graph=True),
        fails(lambda: grad(y, [unused], retain_graph=True)),
        grad(y, [unused], retain_graph=True, allow_unused=True),
        grad(y, [unused], materialize_grads=True),
    )


@as_in_pytorch
def test_backward_with_inputs_leaves_the_others_alone(lib):
    x, y = leaf(lib, 2), leaf(lib, 2, seed=1)
    middle = x * y
    lib.autograd.backward([middle.sum(), (middle * y).sum()], inputs=[x, middle])
    return x.grad, y.grad, middle.grad


@as_in_pytorch
def test_what_a_pass_refuses(lib):
    x = leaf(lib, 2)
    calls = [
        (x * 2).backward,
        x.detach().sum().backward,
        (x * 1j).sum().backward,
        lambda: (x * 2).backward(lib.ones(3)),
        lambda: x.sum().backward(inputs=[]),
        lambda: x.add_(1),
        lambda: x[0].add_(1),
        lambda: (x * 1).view(1, 2).unbind()[0].select(0, 0).add_(1),
        lambda: (x * 1).requires_grad_(False),
        lambda: lib.arange(2).requires_grad_(),
        lambda: lib.add(x, x, out=lib.empty(2, dtype=lib.float64)),
        lambda: setattr(x, "grad", lib.ones(3, dtype=lib.float64)),
        lambda: setattr(x, "grad", lib.ones(2)),
        x[0].detach_,
        x.detach().retain_grad,
    ]
    assert all(map(fails, calls))


@as_in_pytorch
def test_only_what_a_derivative_needs_is_watched(lib):
    def after_a_write(make, which):
        x = leaf(lib, 2)
        inner = x * 1
        y = make(inner)
        (inner, y)[which].detach().mul_(2)
        return fails(y.sum().backward)

    makers = [lib.exp, lib.sin, lambda t: t + 1, lambda t: t * 2, lambda t: t * t, lib.tanh]
    return [after_a_write(make, which) for make in makers for which in (0, 1)]


@as_in_pytorch
def test_an_overwritten_tensor_gives_zeros_and_not_none(lib):
    found = []
    for write in (lambda y: y.zero_(), lambda y: y.copy_(lib.ones(2)), lambda y: y[:].fill_(1)):
        x = leaf(lib, 2)
        write(x * 1).sum().backward()
        found.append(x.grad)
    return found


@as_in_pytorch
def test_grad_has_the_layout_of_its_leaf_and_its_own_memory(lib):
    x, y = leaf(lib, 2, 3).detach().t().requires_grad_(), leaf(lib, 3, 2)
    given = lib.ones(3, 2, dtype=lib.float64)
    (x + y).backward(given)
    y.grad.mul_(2)
    return x.grad.stride(), x.grad, y.grad, given


@as_in_pytorch
def test_hooks_run_in_order_and_follow_the_value_that_they_were_put_on(lib):
    seen = []
    x = leaf(lib, 2)
    y = x * 2
    y.register_hook(lambda g: g + 1)
    y.retain_grad()
    y.mul_(5)
    y.register_hook(lambda g: g * 3)
    y.register_hook(seen.append).remove()
    y.grad_fn.register_prehook(lambda gs: (gs[0] * 7,))
    y.grad_fn.register_hook(lambda out, given: seen.append((out[0], given[0])))
    x.register_hook(seen.append)
    x.register_post_accumulate_grad_hook(lambda t: seen.append(t.grad * 1))
    y.sum().backward()
    x.register_hook(lambda g: g[:1])
    return seen, x.grad, y.grad, y.retains_grad, fails((x * 1).sum().backward)


@as_in_pytorch
def test_modes_nest_decorate_and_stay_on_their_thread(lib):
    x = leaf(lib, 1)
    y = x * 1
    seen = []

    def look():
        seen.append((x * 1).requires_grad)

    @lib.no_grad()
    def generate():
        for _ in range(2):
            yield look()

    with lib.no_grad():
        look()
        lib.enable_grad()(look)()
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
        view = y[:]
    for _ in generate():
        look()
    lib.no_grad(look)()
    with lib.set_grad_enabled(False):
        look()
    look()
    return seen, fails(lambda: view.add_(x))


@as_in_pytorch
def test_the_graph_can_be_walked(lib):
    x = leaf(lib, 1)
    y = x * lib.ones(1)
    (first, _), (second, _) = y.grad_fn.next_functions
    return y.grad_fn.name(), first.variable is x, second, y.is_leaf, y.detach_().is_leaf


@as_in_pytorch
def test_a_function_with_several_outputs_and_plain_arguments(lib):
    seen = []

    class Parts(lib.autograd.Function):
        @staticmethod
        def forward(ctx, x, scale, constant):
            seen.append(ctx.needs_input_grad)
            grown, order = (x * scale).exp(), x * 0
            ctx.scale = scale
            ctx.save_for_backward(x, grown, None)
            ctx.mark_non_differentiable(order)
            return grown, "text", order, x

        @staticmethod
        def backward(ctx, of_grown, of_text, of_order, of_x):
            seen.append((of_text, of_x))
            x, grown, _ = ctx.saved_tensors
            return of_grown * grown * ctx.scale + of_x * x, None, None

    x = leaf(lib, 2)
    grown, text, order, same = Parts.apply(x, 0.5, lib.ones(1))
    (first,) = lib.autograd.grad(grown.sum(), x, create_graph=True)
    first.sum().backward()
    flags = order.requires_grad, same is x, fails(lambda: same.add_(1))
    return seen, text, flags, first, x.grad, grown.grad_fn.name()


@as_in_pytorch
def test_a_function_that_writes_to_a_view(lib):
    class Triple(lib.autograd.Function):
        @staticmethod
        def forward(x):
            return x.mul_(3)

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.mark_dirty(*inputs)

        @staticmethod
        def backward(ctx, gradient):
            return gradient * 30

    x = leaf(lib, 3)
    y = x * 1
    Triple.apply(y[1:])
    y.sum().backward()
    return y, x.grad, fails(lambda: Triple.apply(x))


@as_in_pytorch
def test_a_backward_that_returns_the_wrong_thing_is_an_error(lib):
    def returning(make):
        class Wrong(lib.autograd.Function):
            forward = staticmethod(lambda ctx, x, number: x * 1)
            backward = staticmethod(lambda ctx, gradient: make(gradient))

        return fails(Wrong.apply(leaf(lib, 2), 1).sum().backward)

    makers = [
        lambda g: g,
        lambda g: (g, g),
        lambda g: (g.repeat(2), None),
        lambda g: (g.expand(3, 2), None),
        lambda g: (None, None, None),
    ]
    return [returning(make) for make in makers]


@as_in_pytorch
def test_a_backward_may_run_a_pass_of_its_own(lib):
    class Recomputed(lib.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x.sin()

        @staticmethod
        def backward(ctx, gradient):
            x = ctx.saved_tensors[0].detach().requires_grad_()
            with lib.enable_grad():
                x.sin().backward(gradient)
            return x.grad

    x = leaf(lib, 2)
    Recomputed.apply(Recomputed.apply(x)).sum().backward()
    return x.grad


@as_in_pytorch
def test_jacobian_hessian_vjp_and_jvp(lib):
    functional = lib.autograd.functional
    x, y = leaf(lib, 2, 3), leaf(lib, 3, seed=1)

    def pair(a, b):
        return (a * b).exp().sum(0), b * b

    def scalar(a, b):
        return (a * a * b).sum()

    jacobian = functional.jacobian(lib.sin, y, create_graph=True)
    return (
        functional.jacobian(pair, (x, y)),
        functional.hessian(scalar, (x, y)),
        functional.hessian(lambda b: b.sum(), y),
        functional.vjp(pair, (x, y), (y, y)),
        functional.vjp(scalar, (x, y)),
        functional.jvp(pair, (x, y), (x, y)),
        functional.jvp(lambda z: z * z, leaf(lib, 2, dtype=complex), leaf(lib, 2, dtype=complex)),
        lib.autograd.grad(jacobian.sum(), y),
        fails(lambda: functional.jacobian(pair, (x, y), strict=True)),
        fails(lambda: functional.vjp(pair, (x, y))),
    )


@as_in_pytorch
def test_gradcheck_tells_right_from_wrong(lib):
    def square(derivative):
        class Square(lib.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x * x

            @staticmethod
            def backward(ctx, gradient):
                return gradient * derivative(*ctx.saved_tensors)

        return Square.apply

    verdicts = []
    for dtype in (np.float64, np.complex128):
        x = leaf(lib, 3, dtype=dtype)
        before = x.detach().clone()
        for derivative in (lambda x: 2 * x.conj(), lambda x: 2 * x, lambda x: x + x.detach()):
            for check in (lib.autograd.gradcheck, lib.autograd.gradgradcheck):
                verdicts.append(check(square(derivative), (x,), raise_exception=False))
        assert lib.equal(x, before)
    assert fails(lambda: lib.autograd.gradcheck(square(lambda x: x), (x,)))
    return verdicts


@as_in_pytorch
def test_a_view_made_under_no_grad_cannot_change_its_base_unrecorded(lib):
    x = leaf(lib, 2)
    y = x * 2
    with lib.no_grad():
        views = [x[:1], y[:1]]
    one = lib.ones(1, dtype=lib.float64)
    for view in views:
        assert fails(lambda view=view: view.mul_(3))
        assert fails(lambda view=view: view.__setitem__(0, 3))
        assert fails(lambda view=view: lib.neg(one, out=view))
        with lib.no_grad():
            view.add_(1)
    return x, y


@as_in_pytorch
def test_saved_tensors_keep_their_place_in_the_graph(lib):
    class Product(lib.autograd.Function):
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a, b)
            return lib.from_numpy(a.cpu().numpy() * b.cpu().numpy())

        @staticmethod
        def backward(ctx, gradient):
            a, b = ctx.saved_tensors
            assert a is x
            assert b.requires_grad
            with lib.enable_grad():
                return lib.autograd.grad(a * b, (a, b), gradient, None, False, True)

    x, z = leaf(lib, 2), leaf(lib, 2, seed=1)
    Product.apply(x, z * 2).sum().backward()
    found = x.grad, z.grad
    del x.grad
    return found, x.grad


@as_in_pytorch
def test_a_factory_makes_its_out_require_grad(lib):
    return lib.zeros(2, out=lib.ones(2), requires_grad=True).requires_grad


def test_outputs_of_a_function_that_share_memory_cannot_change_each_other():
    class Both(hr.autograd.Function):
        @staticmethod
        def forward(ctx, a):
            whole = a * 1
            return whole, whole[1:]

    whole, part = Both.apply(leaf(hr, 3))
    with pytest.raises(RuntimeError, match="returned by a custom Function"):
        part.mul_(3)
    whole.mul_(3)
    with pytest.raises(RuntimeError, match="its base has been written to"):
        part.sum()


def test_once_differentiable_refuses_a_second_derivative():
    class Halve(hr.autograd.Function):
        forward = staticmethod(lambda ctx, x: x / 2)
        backward = staticmethod(hr.autograd.once_differentiable(lambda ctx, g: g / 2))

    x = leaf(hr, 1)
    (first,) = hr.autograd.grad(Halve.apply(x), x, create_graph=True)
    assert first.item() == 0.5
    with pytest.raises(hr.Error, match="once_differentiable"):
        first.backward()


def test_an_exception_in_a_hook_keeps_its_type_and_leaves_the_mode():
    x = leaf(hr, 1)
    x.register_hook(lambda gradient: {}["missing"])
    with pytest.raises(KeyError, match="missing"):
        (x * 2).backward()
    assert hr.is_grad_enabled()


def test_anomaly_mode_names_the_forward_call():
    x = hr.zeros(1, requires_grad=True)
    with hr.autograd.detect_anomaly(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        y = x.sqrt() * 0
        with pytest.raises(hr.Error, match="SqrtBackward0.*nan"):
            y.backward()
    assert "y = x.sqrt() * 0" in str(caught[0].message)
    assert not hr.autograd.is_anomaly_enabled()
    (x.sqrt() * 0).backward()
    assert x.grad.isnan().item()


def test_a_graph_is_freed_without_the_collector():
    class Keep(hr.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            y = x.exp()
            ctx.save_for_backward(x, y)
            return y

    gc.disable()
    try:
        array = np.ones(2)
        alive = weakref.ref(array)
        y = Keep.apply(hr.from_numpy(array).requires_grad_()).exp()
        y.add_(y * y)[:1].mul_(y[1:])
        del array
        assert alive() is not None
        del y
        assert alive() is None
    finally:
        gc.enable()


def test_a_million_nodes_are_run_and_freed():
    x = hr.ones((), dtype=hr.float64, requires_grad=True)
    y = x
    for _ in range(1_000_000):
        y = y + x
    y.backward(retain_graph=True)
    del y
    assert x.grad.item() == 1_000_001


def test_threads_run_passes_through_one_graph_with_python_hooks():
    x = hr.ones(50_000, requires_grad=True)
    shared = x * x
    shared.register_hook(lambda gradient: gradient * 2)

    def work():
        for _ in range(25):
            shared.sum().backward(retain_graph=True)

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert x.grad.unique().tolist() == [400]
