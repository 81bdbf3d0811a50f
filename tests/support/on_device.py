"""Reruns the cases of `support.operators` on a GPU, real or simulated, against the CPU's results.

There are three depths. HEADRACE_TEST_DEPTH chooses one for every family:

    sample  each operator's first case, in float32, with its gradient
    cases   every case, errors included, in one of its own dtypes
    all     every case in each of its dtypes and forms, with gradients of both orders

Without it, the depth is "all" on a real GPU. On the simulator that takes several minutes.
"""

import contextlib
import functools
import os
import warnings
from unittest import mock

import torch

import headrace as hr
from support import operators as ops
from support.simulator import ON_REAL_DEVICE

DEVICE = "cuda"
DEPTHS = ("sample", "cases", "all")
FACTORIES = (
    *("arange", "empty", "empty_strided", "eye", "full", "hann_window", "linspace", "ones"),
    *("rand", "randint", "randn", "randperm", "tensor", "zeros"),
)


def depth_for(usual):
    depth = os.environ.get("HEADRACE_TEST_DEPTH", "all" if ON_REAL_DEVICE else usual)
    assert depth in DEPTHS, f"HEADRACE_TEST_DEPTH is one of {DEPTHS}"
    return depth


@contextlib.contextmanager
def factories_on_device():
    """Meanwhile `hr.ones` and its kin make their tensors on the device."""
    placed = {name: functools.partial(getattr(hr, name), device=DEVICE) for name in FACTORIES}
    from_numpy = hr.from_numpy
    with mock.patch.multiple(hr, from_numpy=lambda array: from_numpy(array).to(DEVICE), **placed):
        yield


@contextlib.contextmanager
def deterministic(mode=True):
    before = hr.are_deterministic_algorithms_enabled()
    hr.use_deterministic_algorithms(mode)
    try:
        yield
    finally:
        hr.use_deterministic_algorithms(before)


def to_device(x):
    """A headrace tensor on the device with a torch tensor's elements, strides and gaps."""
    x = x.detach().resolve_conj().resolve_neg()
    memory = ops.to_headrace(x.new_empty(0).set_(x.untyped_storage())).to(DEVICE)
    return memory.as_strided(x.shape, x.stride(), x.storage_offset()).detach()


def assert_as_on_cpu(found, wanted, *, tol=None, strides=False):
    """`found` is on the device, and is otherwise like `wanted`. See `operators.assert_same`."""
    if isinstance(wanted, (tuple, list)):
        assert len(found) == len(wanted), f"got {len(found)} results, not {len(wanted)}"
        for a, b in zip(found, wanted, strict=True):
            assert_as_on_cpu(a, b, tol=tol, strides=strides)
    elif isinstance(wanted, hr.Tensor):
        assert found.device.type == DEVICE, f"the result is on {found.device}"
        if strides and wanted.numel() > 0:
            steps = zip(wanted.shape, found.stride(), wanted.stride(), strict=True)
            same = all(size == 1 or a == b for size, a, b in steps)
            assert same, f"got strides {found.stride()}, not {wanted.stride()}"
        found, wanted = (x.detach().to_dense() for x in (found, wanted))
        ops.assert_same(found.cpu(), ops.to_torch(wanted), tol=tol)
    else:
        assert found == wanted, f"got {found!r}, not {wanted!r}"


class _Side:
    """The CPU or the device, with its own copy of a case's arguments."""

    def __init__(self, inputs, on_device, differentiated=False):
        self.on_device = on_device
        self.place = to_device if on_device else ops.to_headrace
        self.tensors = []
        self.leaves = []

        def one(item):
            if not isinstance(item, torch.Tensor):
                is_device = on_device and isinstance(item, str) and item == "cpu"
                return DEVICE if is_device else ops.to_headrace(item)
            self.tensors.append(self.place(item))
            inexact = item.is_floating_point() or item.is_complex()
            if differentiated and inexact and id(item) not in inputs.frozen:
                self.leaves.append(self.tensors[-1].requires_grad_())
            return self.tensors[-1]

        self.args, self.kwargs = ops._map(one, inputs.drawn)

    def run(self, call, **more):
        hr.manual_seed(0)
        if not self.on_device:
            return call(hr, self.args, self.kwargs | more)
        if call.__name__ == "function" and not self.tensors and self.args != ([],):
            more["device"] = DEVICE
        try:
            with factories_on_device() if call.__name__ == "code" else contextlib.nullcontext():
                return call(hr, self.args, self.kwargs | more)
        finally:
            hr.cuda.synchronize()  # A bad index is reported no later than this.

    def differentiate(self, outputs, seed, again):
        """The gradients for random weights of the outputs. With `again`, those become leaves."""
        random = torch.Generator().manual_seed(seed)
        roots = [x for x in outputs if isinstance(x, hr.Tensor) and x.requires_grad]
        weights = [
            self.place(ops._numbers(ops.t(*x.shape), getattr(torch, x.dtype.name), random))
            for x in roots
        ]
        if not roots:
            return []
        weights = [weight.requires_grad_(again) for weight in weights]
        found = hr.autograd.grad(roots, self.leaves, weights, create_graph=again, allow_unused=True)
        self.leaves += weights if again else []
        return [grad for grad in found if grad is not None]


def _compare(c, call, inputs):
    """Whether the CPU accepts the call."""
    cpu, gpu = _Side(inputs, False), _Side(inputs, True)
    try:
        wanted = cpu.run(call)
    except ops.ERRORS as error:
        # What a kernel reports has no kind of its own.
        late = (IndexError, RuntimeError)
        kinds = late if isinstance(error, late) else type(error)
        refusal = None
        try:
            gpu.run(call)
        except kinds as found:
            refusal = str(found)
        assert refusal is not None, f"no error, where the CPU raises {error!r}"
        assert "no kernel for the GPU" not in refusal, refusal
        return False
    assert_as_on_cpu(gpu.run(call), wanted, tol=c.tol, strides=c.strides)
    assert_as_on_cpu(gpu.tensors, cpu.tensors, tol=c.tol)
    return True


def _compare_out(c, call, inputs):
    function = ops._function(hr, c.name)
    if function is None or "out:" not in (function.__doc__ or ""):
        return
    wanted = _Side(inputs, False).run(call)
    if isinstance(wanted, hr.Tensor):
        out = to_device(torch.ones_like(ops.to_torch(wanted)))
        assert _Side(inputs, True).run(call, out=out) is out
        assert_as_on_cpu(out, wanted, tol=c.tol)


def _compare_gradients(c, call, inputs, orders):
    """A first gradient alone is taken without a graph, which is when kernels are fused."""
    cpu, gpu = _Side(inputs, False, True), _Side(inputs, True, True)
    if not cpu.leaves:
        return
    try:
        wanted = cpu.run(call)
    except ops.ERRORS:
        return
    found = gpu.run(call)
    wanted, found = (x if isinstance(x, (tuple, list)) else [x] for x in (wanted, found))
    for order in range(1, orders + 1):
        try:
            wanted = cpu.differentiate(wanted, order, order < orders)
        except RuntimeError:
            return  # There is no derivative of this order.
        found = gpu.differentiate(found, order, order < orders)
        narrow = any(x.dtype in (hr.float32, hr.complex64) for x in cpu.tensors)
        try:
            assert_as_on_cpu(found, wanted, tol=max(c.tol or 0, 2e-4 if narrow else 1e-8))
        except AssertionError as error:
            raise AssertionError(f"gradient of order {order}: {error}") from None


def check(c, depth, callers=None):
    """Runs a case, and returns a line for each way in which it fails."""
    failures = []

    def attempt(form, dtype, compare, *args):
        try:
            return compare(c, *args)
        except Exception as error:
            failures.append(f"{c} [{dtype}, {form}]: {type(error).__name__}: {error}")
            return None

    forms = list((callers or ops._callers(c)).items())
    dtypes = c.dtypes
    if depth != "all":
        # Few dtypes need few kernels. The case's own is for when the CPU refuses float32.
        forms = forms[:1]
        floating = "float32" in c.dtypes or (depth == "sample" and "float64" in c.dtypes)
        own = next((it for it in ("int64", "float64") if it in c.dtypes), c.dtypes[0])
        dtypes = ["float32"] * floating + [own] * (c.error is None or not floating)
    with warnings.catch_warnings(action="ignore"):
        for dtype in dtypes:
            inputs = ops._Inputs((c.args, c.kwargs), dtype)
            accepted = None
            for form, call in forms:
                accepted = attempt(form, dtype, _compare, call, inputs)
                if not accepted or form == "method":
                    continue
                if depth == "all" and form == "function" and "out" in c.forms:
                    attempt("out", dtype, _compare_out, call, inputs)
                wide = depth == "all" and dtype in ("float64", "complex128")
                if c.gradients and (wide or dtype in ("float32", "float64")):
                    for orders in range(1, (c.gradients if wide else 1) + 1):
                        attempt(form, dtype, _compare_gradients, call, inputs, orders)
            if depth != "all" and accepted is not False:
                break
    return failures


def check_operator(cases, depth):
    """Fails the test unless the cases of one operator pass."""
    if depth == "sample":
        cases = [c for c in cases if c.error is None][:1]
    ops._report([failure for c in cases for failure in check(c, depth)])


def agree(function, /, *args, depth="all", dtypes=("float64",), **options):
    """`function(hr, *args)` does the same on the device as on the CPU, as in `operators.agree`."""

    def code(lib, args, kwargs):
        return function(lib, *args, **kwargs)

    c = ops.case(function.__name__, *args, dtypes=dtypes, **options)
    ops._report(check(c, depth, {"code": code}))
