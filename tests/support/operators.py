"""Compares operators with PyTorch's. A file `tests/tensor_engine/test_ops_FAMILY.py` says:

    CASES = [
        *unary("sin"),
        *binary("add", alpha=2),
        case("sum", t(2, 3), 1, keepdim=True),
        case("gather", t(3, 4), 1, indices(4, 3, 2), dtypes=FLOATS),
        case("cat", [t(2, 3), t(0, 3)], strides=True),
        case("linalg.det", t(3, 3)),
        case("nn.elu", t(5)),  # of nn.functional
        case("select", t(2, 3), 0, 5, error=IndexError),
    ]
    test_operator = table(CASES)
    TESTED_BY_HAND = ["rand"]

Each case runs in each of its dtypes, as a function, a method, in place and with `out=` (those
forms that both libraries have), and then for its first and second gradients. An argument may also
be a torch tensor, dtype or memory format. `agree(lambda lib, x: ..., t(2, 3))` compares any code.
"""

import dataclasses
import importlib
import math
import warnings

import pytest
import torch

import headrace as hr

BOOL = ("bool",)
INTS = ("uint8", "int8", "int16", "int32", "int64")
HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32", "float64")
COMPLEX = ("complex64", "complex128")
REAL = BOOL + INTS + FLOATS
ALL = REAL + COMPLEX

# One of each kind: enough for a case that is about shapes.
KINDS = ("bool", "int64", "float32", "float64", "complex128")

TOLERANCES = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 2e-5, "complex64": 2e-5}
SPECIAL = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0]
ERRORS = (IndexError, TypeError, ValueError, RuntimeError)


@dataclasses.dataclass(frozen=True)
class Input:
    """A tensor that is drawn anew for each dtype. See `t`."""

    shape: tuple
    dtype: str | None = None
    low: float | None = None
    high: float | None = None
    values: object = None
    layout: str = "contiguous"
    special: bool = False
    grad: bool = True

    def __repr__(self):
        fields = dataclasses.fields(self)[1:]
        changed = [f.name for f in fields if getattr(self, f.name) != f.default]
        parts = [*map(str, self.shape), *(f"{name}={getattr(self, name)!r}" for name in changed)]
        return f"t({', '.join(parts)})"


def t(*shape, **options):
    """A tensor of the case's dtype, or of `dtype`.

    It holds `values`, or random numbers from `low` to `high`, both included; with `special`, NaN,
    infinities and zeros too. `layout` is "transposed", "gaps", "expanded" or "channels_last".
    With `grad=False` it is not differentiated.
    """
    return Input(shape, **options)


def indices(size, *shape, **options):
    """Random indices into a dimension of `size`."""
    return t(*shape, **{"dtype": "int64", "low": 0, "high": size - 1, **options})


def mask(*shape, **options):
    return t(*shape, dtype="bool", **options)


def _numbers(spec, dtype, random):
    if spec.values is not None:
        wide = torch.tensor(spec.values)
        if wide.is_floating_point() or wide.is_complex():
            wide = torch.tensor(spec.values, dtype=torch.promote_types(wide.dtype, torch.float64))
        return wide.to(dtype).reshape(spec.shape or wide.shape)
    inexact = dtype.is_floating_point or dtype.is_complex
    low = spec.low if spec.low is not None else -2 if inexact else -9
    high = spec.high if spec.high is not None else 2 if inexact else 9
    if not inexact:
        low = math.ceil(low if dtype.is_signed else max(low, 0))
        high = max(low, math.floor(min(high, 1) if dtype == torch.bool else high))
        return torch.randint(low, high + 1, spec.shape, generator=random).to(dtype)
    shape = (*spec.shape, 2) if dtype.is_complex else spec.shape
    wide = torch.empty(shape, dtype=torch.float64).uniform_(low, high, generator=random)
    wide = torch.view_as_complex(wide) if dtype.is_complex else wide
    if spec.special and not dtype.is_complex:
        places = torch.randperm(wide.numel(), generator=random)[: 2 * len(SPECIAL)]
        wide.view(-1)[places] = torch.tensor(SPECIAL * 2, dtype=wide.dtype)[: len(places)]
    return wide.to(dtype)


def _laid_out(x, layout):
    if layout == "contiguous" or x.ndim == 0:
        return x
    if layout == "transposed":
        order = list(reversed(range(x.ndim)))
        return x.permute(order).contiguous().permute(order)
    if layout == "gaps":
        wide = x.new_zeros([2 * size + 1 for size in x.shape])
        return wide[(slice(1, None, 2),) * x.ndim].copy_(x)
    if layout == "expanded":
        return x[:1].expand(x.shape)
    return x.contiguous(memory_format=getattr(torch, layout))


def _map(function, value):
    if type(value) in (list, tuple):
        return type(value)(_map(function, item) for item in value)
    if type(value) is dict:
        return {key: _map(function, item) for key, item in value.items()}
    return function(value)


def _copy(x):
    """With the same strides, gaps and all."""
    storage = x.untyped_storage().clone()
    return x.new_empty(0).set_(storage, x.storage_offset(), x.shape, x.stride())


def to_headrace(value):
    """A copy of a torch tensor with its strides, or the like of a dtype or a memory format."""

    def one(item):
        if isinstance(item, torch.Tensor):
            return hr.from_dlpack(_copy(item.detach().resolve_conj().resolve_neg()))
        if isinstance(item, (torch.dtype, torch.memory_format)):
            return getattr(hr, str(item).removeprefix("torch."))
        return item

    return _map(one, value)


def to_torch(tensor):
    return tensor._to_torch()


def assert_same(ours, theirs, *, tol=None, strides=False):
    """Tensors, or sequences of them, have the same dtype, shape and, within `tol`, values.

    `tol` is both relative and absolute, and never less than suits the dtype, unless it is 0.
    """
    if isinstance(theirs, (tuple, list)):
        assert isinstance(ours, (tuple, list)), f"got {type(ours)}, not a sequence"
        assert len(ours) == len(theirs), f"got {len(ours)} results, not {len(theirs)}"
        for name in getattr(theirs, "__match_args__", ()):
            assert hasattr(ours, name), f"the result has no field {name}"
        for a, b in zip(ours, theirs, strict=True):
            assert_same(a, b, tol=tol, strides=strides)
        return
    if not isinstance(theirs, torch.Tensor):
        assert ours == to_headrace(theirs), f"got {ours!r}, not {theirs!r}"
        return
    assert isinstance(ours, hr.Tensor), f"got {type(ours)}, not a tensor"
    got, wanted = to_torch(ours), theirs.detach().resolve_conj().resolve_neg()
    assert got.dtype == wanted.dtype, f"got {got.dtype}, not {wanted.dtype}"
    assert got.shape == wanted.shape, f"got {got.shape}, not {wanted.shape}"
    if strides and wanted.numel() > 0:
        steps = zip(wanted.shape, ours.stride(), theirs.stride(), strict=True)
        same = all(size == 1 or a == b for size, a, b in steps)
        assert same, f"got strides {ours.stride()}, not {theirs.stride()}"
    if torch.equal(got, wanted):
        return
    close = False
    if got.is_floating_point() or got.is_complex():
        bound = 0 if tol == 0 else max(tol or 0, TOLERANCES.get(ours.dtype.name, 1e-10))
        close = torch.allclose(got, wanted, rtol=bound, atol=bound, equal_nan=True)
    assert close, f"got\n{got}\nnot\n{wanted}"


@dataclasses.dataclass
class Case:
    name: str
    args: tuple
    kwargs: dict
    dtypes: tuple = ALL
    gradients: int = 2
    forms: tuple = ("function", "method", "in place", "out")
    tol: float | None = None
    strides: bool = False
    error: type | None = None
    reference: object = None

    def __str__(self):
        named = (f"{key}={value!r}" for key, value in self.kwargs.items())
        return f"{self.name}({', '.join([*map(repr, self.args), *named])})"


def case(name, /, *args, **kwargs):
    """One call. These keywords are about the test, and the others go to the operator.

    dtypes: those to run in. Where PyTorch has no kernel for one, we may work or refuse.
    gradients: the highest order to compare, in float64 and complex128 if they are in `dtypes`.
    forms: which of "function", "method", "in place" and "out" to try.
    tol, strides: see `assert_same`.
    error: what the call must raise, in both. Without it, PyTorch must accept some dtype.
    reference: a function of torch tensors to compare with, instead of PyTorch's of that name.
    kwargs: a dict of more keywords for the operator, for names that are taken here.
    """
    names = [field.name for field in dataclasses.fields(Case)[3:]]
    options = {name: kwargs.pop(name) for name in names if name in kwargs}
    more = kwargs.pop("kwargs", {})
    return Case(name, args, kwargs | more, **options)


def _few(dtypes):
    return tuple(dtype for dtype in dtypes if dtype in KINDS) or dtypes[-1:]


def unary(name, /, *args, low=None, high=None, special=True, dtypes=ALL, **kwargs):
    """The usual cases of a pointwise operator of one tensor, which `args` follow."""
    span = {"low": low, "high": high}
    brief = {**kwargs, "dtypes": _few(dtypes), "gradients": 0}
    return [
        case(name, t(3, 23, **span), *args, dtypes=dtypes, **kwargs),
        case(name, t(67, special=special, **span), *args, **brief),
        case(name, t(3, 4, layout="transposed", **span), *args, **{"strides": True, **brief}),
        case(name, t(3, 4, layout="gaps", **span), *args, **brief),
        case(name, t(**span), *args, **brief),
        case(name, t(0, 3), *args, **brief),
    ]


def binary(name, /, *, low=None, high=None, special=True, number=2, dtypes=ALL, **kwargs):
    """The same for two tensors, and for a tensor and `number` unless that is None."""
    span = {"low": low, "high": high}
    few = {**kwargs, "dtypes": _few(dtypes)}
    brief = {**few, "gradients": 0}
    return [
        case(name, t(3, 23, **span), t(3, 23, **span), dtypes=dtypes, **kwargs),
        case(name, t(2, 1, 3, **span), t(4, 1, **span), **few),
        case(name, t(67, special=special, **span), t(67, special=special, **span), **brief),
        case(name, t(3, 4, layout="transposed", **span), t(3, 4, layout="gaps", **span), **brief),
        case(name, t(5, **span), t(dtype=_few(dtypes)[-1], **span), **brief),
        case(name, t(5, **span), t(5, dtype=_few(dtypes)[0], **span), **brief),
        case(name, t(0, 3), t(3, **span), **brief),
        *([] if number is None else [case(name, t(5, **span), number, **few)]),
    ]


class _Inputs:
    """The arguments of a case in one dtype, of which each call gets its own copy."""

    def __init__(self, given, dtype):
        random = torch.Generator().manual_seed(0)
        self.frozen = set()

        def draw(spec):
            if not isinstance(spec, Input):
                return spec
            numbers = _numbers(spec, getattr(torch, spec.dtype or dtype), random)
            tensor = _laid_out(numbers, spec.layout)
            self.frozen |= set() if spec.grad else {id(tensor)}
            return tensor

        self.drawn = _map(draw, given)

    def of(self, lib, leaves=None):
        """With a list for `leaves`, the tensors that can require a gradient do, and join it."""

        def one(item):
            if not isinstance(item, torch.Tensor):
                return to_headrace(item) if lib is hr else item
            made = to_headrace(item) if lib is hr else _copy(item)
            inexact = item.is_floating_point() or item.is_complex()
            if leaves is not None and inexact and id(item) not in self.frozen:
                leaves.append(made.requires_grad_())
            return made

        return _map(one, self.drawn)


def _function(lib, name):
    if "." in name:
        module, _, name = name.partition(".")
        path = f"{lib.__name__}.{'nn.functional' if module == 'nn' else module}"
        return getattr(importlib.import_module(path), name)
    for place in (
        lib,
        getattr(lib, "special", None),
        torch.nn.functional if lib is torch else hr._operators,
    ):
        if callable(found := getattr(place, name, None)):
            return found
    return None if lib is torch else hr._tensor.UNLISTED.get(name)


def _callers(c):
    """For each form that both libraries have, `call(lib, args, kwargs)`."""

    def function(lib, args, kwargs):
        plain = c.reference if lib is torch and c.reference else _function(lib, c.name)
        return (plain or getattr(lib.Tensor, c.name))(*args, **kwargs)

    def method(lib, args, kwargs):
        return getattr(args[0], c.name)(*args[1:], **kwargs)

    def in_place(lib, args, kwargs):
        self = args[0].clone() if getattr(args[0], "requires_grad", False) else args[0]
        result = getattr(self, c.name.rstrip("_") + "_")(*args[1:], **kwargs)
        assert result is self, "the in-place form must return its tensor"
        return result

    if c.name.endswith("_") and not c.reference:
        return {"function": function} if "." in c.name else {"in place": in_place}
    callers = {"function": function}
    if c.args and isinstance(c.args[0], (Input, torch.Tensor)) and not c.reference:
        for form, name, call in ("method", c.name, method), ("in place", c.name + "_", in_place):
            if callable(getattr(torch.Tensor, name, None)) and form in c.forms:
                callers[form] = call
    if "function" not in c.forms:
        del callers["function"]
    return callers


def _compare(c, call, inputs):
    """PyTorch's result, or None if it refused."""
    try:
        theirs = call(torch, *inputs.of(torch))
    except ERRORS as error:
        lacking = "not implemented for" in str(error) and c.error is None
        kind = next(kind for kind in ERRORS if isinstance(error, kind))
        assert c.error is None or isinstance(error, c.error), f"PyTorch raises {error!r}"
        try:
            call(hr, *inputs.of(hr))
        except kind:
            return None
        assert lacking, f"no error, where PyTorch raises {error!r}"
        return None
    assert c.error is None, "PyTorch raises no error"
    given = inputs.of(hr)
    assert_same(call(hr, *given), theirs, tol=c.tol, strides=c.strides)
    if call.__name__ == "function" and not c.name.endswith("_"):
        _assert_unchanged(given, inputs.drawn)
    return theirs


def _assert_unchanged(ours, before):
    """A call that is not in place leaves its arguments as they were."""
    if isinstance(before, torch.Tensor):
        assert_same(ours, before, tol=0)
    elif type(before) in (list, tuple):
        for a, b in zip(ours, before, strict=True):
            _assert_unchanged(a, b)


def _compare_out(c, inputs, theirs):
    function = _function(hr, c.name)
    if function is None or "out:" not in (function.__doc__ or ""):
        return
    if not isinstance(theirs, torch.Tensor) and not hasattr(theirs, "__match_args__"):
        return
    several = isinstance(theirs, tuple)
    outs = [to_headrace(torch.ones_like(x)) for x in (theirs if several else [theirs])]
    args, kwargs = inputs.of(hr)
    result = function(*args, **kwargs, out=tuple(outs) if several else outs[0])
    assert all(a is b for a, b in zip(result if several else [result], outs, strict=True))
    assert_same(outs if several else outs[0], list(theirs) if several else theirs, tol=c.tol)


def _differentiate(lib, outputs, leaves, seed):
    """The gradients for random weights of the outputs; those weights join `leaves`."""
    random = torch.Generator().manual_seed(seed)
    followed, weights = [], []
    for output in outputs:
        # Drawn for every output, so that the libraries agree whichever of them they follow.
        name = str(output.dtype).split(".")[1]
        weight = _numbers(t(*output.shape), getattr(torch, name), random)
        if name in FLOATS + COMPLEX:
            weights.append((to_headrace(weight) if lib is hr else weight).requires_grad_())
            followed.append(output)
    pairs = [pair for pair in zip(followed, weights, strict=True) if pair[0].requires_grad]
    found = [None] * len(leaves)
    if pairs:
        roots, seeds = zip(*pairs, strict=True)
        found = lib.autograd.grad(roots, leaves, seeds, create_graph=True, allow_unused=True)
    zeros = [lib.zeros_like(leaf) for leaf in leaves]
    leaves += weights
    return [zero if grad is None else grad for grad, zero in zip(found, zeros, strict=True)]


def _compare_gradients(c, call, inputs):
    leaves = {torch: [], hr: []}
    outputs = {}
    for lib in (torch, hr):
        try:
            result = call(lib, *inputs.of(lib, leaves[lib]))
        except ERRORS:
            if lib is torch:
                return
            raise
        results = result if isinstance(result, (tuple, list)) else [result]
        outputs[lib] = [x for x in results if isinstance(x, lib.Tensor)]
    for order in range(1, c.gradients + 1 if leaves[torch] else 0):
        try:
            outputs[torch] = _differentiate(torch, outputs[torch], leaves[torch], order)
        except RuntimeError:
            return  # PyTorch has no derivative of this order to compare with.
        outputs[hr] = _differentiate(hr, outputs[hr], leaves[hr], order)
        try:
            assert_same(outputs[hr], outputs[torch], tol=max(c.tol or 0, 1e-8))
        except AssertionError as error:
            raise AssertionError(f"gradient of order {order}: {error}") from None


def check(c, callers=None):
    """Runs a case, and returns a line for each way in which it fails."""
    failures, accepted = [], False

    def attempt(form, dtype, compare, *args):
        try:
            return compare(c, *args)
        except Exception as error:
            failures.append(f"{c} [{dtype}, {form}]: {type(error).__name__}: {error}")
            return None

    with warnings.catch_warnings(action="ignore"):
        for dtype in c.dtypes:
            inputs = _Inputs((c.args, c.kwargs), dtype)
            for form, call in (callers or _callers(c)).items():
                theirs = attempt(form, dtype, _compare, call, inputs)
                if theirs is None:
                    continue
                accepted = True
                if form == "function" and "out" in c.forms:
                    attempt("out", dtype, _compare_out, inputs, theirs)
                if form != "method" and c.gradients and dtype in ("float64", "complex128"):
                    attempt(form, dtype, _compare_gradients, call, inputs)
    if not accepted and not failures and c.error is None:
        failures.append(f"{c}: PyTorch refuses every dtype; say which `error` is meant")
    return failures


def _report(failures):
    if failures:
        shown = "\n".join(failure[:700] for failure in failures[:6])
        pytest.fail(f"{len(failures)} failures:\n{shown}", pytrace=False)


def agree(code, /, *args, dtypes=("float64",), **options):
    """`code(lib, *args)` does the same for both libraries. It takes the options of `case`."""
    c = case(code.__name__, *args, dtypes=dtypes, **options)
    _report(check(c, {"code": lambda lib, args, kwargs: code(lib, *args, **kwargs)}))


def table(cases):
    """A test for each operator among `cases`."""

    @pytest.mark.parametrize("name", list(dict.fromkeys(c.name for c in cases)))
    def test(name):
        _report([failure for c in cases if c.name == name for failure in check(c)])

    return test
