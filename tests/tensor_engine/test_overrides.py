"""`__headrace_function__`, against what `__torch_function__` does."""

import pytest
import torch

import headrace as hr


def subclass(lib, name, base=None, function=None):
    hook = "__torch_function__" if lib is torch else "__headrace_function__"
    return type(name, (base or lib.Tensor,), {hook: classmethod(function)} if function else {})


def test_results_take_the_most_derived_class():
    def classes(lib):
        parent = subclass(lib, "Parent")
        a, b, plain = parent([1, 2]), subclass(lib, "Child", parent)([3, 4]), lib.ones(2)
        results = [a + 1, 1 - a, plain * a, a * b, lib.cat([plain, b]), a[0], plain[a.long() - 1]]
        results += [a.sort().values, a.unbind()[0], a.double(), a.add_(1), a.real, a.shape, a.sum()]
        with pytest.raises(TypeError):
            a + subclass(lib, "Stranger")([1, 2])
        return [type(result).__name__ for result in results]

    assert classes(hr) == classes(torch)


def test_an_override_sees_the_call_and_may_pass_it_on():
    def calls(lib):
        seen = []

        def log(cls, func, types, args=(), kwargs=None):
            seen.append((func.__name__, len(types), len(args), sorted(kwargs or {})))
            hook = "__torch_function__" if lib is torch else "__headrace_function__"
            return getattr(super(logged, cls), hook)(func, types, args, kwargs)

        logged = subclass(lib, "Logged", function=log)
        x = logged([1, 2])
        lib.add(lib.ones(2), other=x, alpha=2).sum(dim=0)
        x[0] = (x * x)[1]
        return seen, x.tolist()

    assert calls(hr) == calls(torch)


def test_any_type_can_take_a_call_or_decline_it():
    class Symbol:
        @classmethod
        def __headrace_function__(cls, func, types, args=(), kwargs=None):
            return NotImplemented if func is hr.sub else (func, types, len(args), kwargs)

    x, symbol = hr.ones(1), Symbol()
    assert hr.mean(symbol, dim=0) == (hr.mean, (Symbol,), 1, {"dim": 0})
    assert hr.stack([x, symbol])[0] is hr.stack
    assert (x * symbol)[0] is hr.Tensor.mul
    with pytest.raises(TypeError, match="no __headrace_function__ of Symbol implements sub"):
        hr.sub(x, symbol)

    def own(value):
        if hr.overrides.has_headrace_function([value]):
            return hr.overrides.handle_headrace_function(own, [value], value)
        return "plain"

    assert (own(x), own(symbol)[0]) == ("plain", own)


def test_a_subclass_may_opt_out():
    class Parameter(hr.Tensor):
        __headrace_function__ = None

    weight = hr.Tensor._make_subclass(Parameter, hr.ones(2), True)
    assert type(weight * 2) is hr.Tensor


def test_gradients_flow_through_a_subclass():
    x = hr.ones(2, requires_grad=True)
    (x.as_subclass(subclass(hr, "Own")) * 3).sum().backward()
    assert x.grad.tolist() == [3, 3]


def test_a_dying_subclass_instance_is_not_handed_out_again():
    class Watcher:
        def __del__(self):
            bases.append(view._base)

    class Slotted(hr.Tensor):
        __slots__ = ("watcher",)
        __headrace_function__ = None

    bases, base = [], hr.Tensor._make_subclass(Slotted, hr.ones(2))
    view, base.watcher = base[1:], Watcher()
    del base
    assert (type(bases[0]), bases[0].tolist()) == (hr.Tensor, [1, 1])
