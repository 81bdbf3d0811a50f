"""Turns any callable into a step that native code can run."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from .. import _C, _samples
from ._step import Function, Setting, Step, compose, is_native
from ._translation import is_torchvisions, translate


def _passes_on(self: Any, image: Any) -> Any:
    return self.transform(image)


def _form_of(function: Any) -> tuple[object, ...]:
    # The bytecode is the same if the image is `*args`, or if further arguments are ignored.
    code = function.__code__
    return code.co_code, code.co_argcount, code.co_nlocals


def _held_by(wrapper: object) -> object:
    """The attribute that a call goes to, if `__call__` is `_passes_on` but for its names."""
    kind = type(wrapper)
    call = inspect.getattr_static(kind, "__call__", None)
    if not inspect.isfunction(call) or _form_of(call) != _form_of(_passes_on):
        return None
    (name,) = call.__code__.co_names
    if hasattr(kind, name) or kind.__getattribute__ is not object.__getattribute__:
        return None
    return getattr(wrapper, "__dict__", {}).get(name)


def native_step(function: object) -> Step | None:
    """`function` if that is native, ours for one of torchvision's, or what a wrapper holds."""
    if isinstance(function, Step):
        return function if is_native(function) else None
    held = _held_by(function)
    return translate(function) if held is None else native_step(held)


def _callback(function: Function, output: str) -> _C.Transform:
    if not callable(function):
        raise TypeError(f"a transform must be callable, and {type(function).__name__} is not")
    if isinstance(function, type) and issubclass(function, Step):
        raise TypeError(f"{function.__name__} is a class; make a transform: {function.__name__}()")
    return _C.python_transform(function, output)


def _expects_torchvision(function: Function) -> bool:
    """Whether it needs PIL images and torch tensors, in whatever pipe it stands."""
    return function._torchvision if isinstance(function, Step) else is_torchvisions(function)


def _call_spread(function: Function, inputs: Any) -> Any:
    return function(*inputs)


def in_python(function: Function, setting: Setting) -> _C.Transform:
    """`function`, given what torchvision would have given it."""
    torchvision = setting.torchvision or _expects_torchvision(function)
    if setting.spread and callable(function):
        name = _samples.function_name(function)
        function = functools.partial(_call_spread, function)
        vars(function)["__name__"] = name
    output = "torch" if torchvision else "headrace"
    return _C.hand_out(_callback(function, output), torchvision, True)


def part(function: Function, setting: Setting) -> _C.Transform:
    """`function` as one of the steps of another."""
    # A direct call of torchvision's own is already what it should be.
    step = None if setting.direct and not is_native(function) else native_step(function)
    if step is None:
        return in_python(function, setting)
    torchvision = setting.torchvision or step._torchvision
    return step._transform(setting._replace(torchvision=torchvision, outermost=False))


def native_transform(
    fn: Function | None, *, pil: bool = False, spread: bool = False
) -> _C.Transform:
    """`fn` as a native transform. Ours stay native, torchvision's become ours, and other callables
    are called back.

    With `pil`, a lazy image stands for a PIL image: callables are given one before ToTensor and a
    torch tensor after it, and the result is one unless a step makes a tensor. With `spread`, the
    sample is a tuple of arguments.
    """
    if fn is None:
        return _C.hand_out(None, True, False) if pil else compose([])
    setting = Setting(torchvision=pil, spread=spread)
    step = native_step(fn)
    if step is None:
        hands_out = pil or spread or _expects_torchvision(fn)
        return in_python(fn, setting) if hands_out else _callback(fn, "headrace")
    transform = part(step, setting)
    if pil and (spread or not step._makes_tensor()):
        return compose([transform, _C.hand_out(None, True, spread)])
    return transform
