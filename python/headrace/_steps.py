"""Turns any callable into a step that native code can run."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import Any

from . import _C, _images

Function = Callable[[Any], Any]


class Step:
    """A transform that has a native form."""

    # Whether images are PIL images to it, and tensors torch's.
    _torchvision = False

    def _transform(self, torchvision: bool) -> _C.Transform:
        """Built anew each time, so that changing an attribute has an effect."""
        raise NotImplementedError

    def _makes_tensor(self) -> bool:
        """Whether an image is sure to be a tensor afterwards."""
        return False

    def __call__(self, img: Any) -> Any:
        return self.forward(img)

    def forward(self, img: Any) -> Any:
        """Transforms an hr.Tensor, NumPy array or PIL image into an hr.Tensor."""
        transform = self._transform(False)
        seed = random.getrandbits(64) if _C.is_random(transform) else 0
        result = _C.call_transform(transform, img, seed)
        return _images.from_pil(result) if _images.is_pil(result) else result


def is_native(function: object) -> bool:
    """Whether it is one of ours, and no subclass has changed what a call does."""
    if not isinstance(function, Step):
        return False
    methods = [getattr(function, name, None) for name in ("__call__", "forward", "get_params")]
    return all(
        str(getattr(method, "__module__", "")).startswith("headrace.")
        for method in methods
        if method is not None
    )


def _callback(function: Function, output: str) -> _C.Transform:
    if not callable(function):
        raise TypeError(f"a transform must be callable, and {type(function).__name__} is not")
    if isinstance(function, type) and issubclass(function, Step):
        raise TypeError(f"{function.__name__} is a class; make a transform: {function.__name__}()")
    return _C.python_transform(function, output)


def _step(function: Function, torchvision: bool) -> _C.Transform:
    if isinstance(function, Step) and is_native(function):
        return function._transform(torchvision or function._torchvision)
    return _C.to_pil(_callback(function, "torch" if torchvision else "headrace"), torchvision)


def chain(functions: Iterable[Function], torchvision: bool) -> _C.Transform:
    return _C.compose([_step(function, torchvision) for function in functions])


def native_transform(fn: Function | None, *, pil: bool = False) -> _C.Transform:
    """`fn` as a native transform. Ours stay native; other callables are called back.

    With `pil`, a lazy image stands for a PIL image: callables are given one before ToTensor and a
    torch tensor after it, and the result is one unless a step makes a tensor.
    """
    if fn is None:
        return _C.to_pil(None, True) if pil else _C.compose([])
    if not (isinstance(fn, Step) and is_native(fn)):
        return _step(fn, True) if pil else _callback(fn, "headrace")
    transform = _step(fn, pil)
    if pil and not fn._makes_tensor():
        return _C.compose([transform, _C.to_pil(None, True)])
    return transform
