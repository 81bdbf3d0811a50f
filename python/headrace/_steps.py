"""Turns any callable into a step that native code can run."""

from __future__ import annotations

import functools
import random
import sys
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

from . import _C, _images, _samples

Function = Callable[..., Any]


class Setting(NamedTuple):
    """Where a step runs."""

    # Images are PIL images to it, and tensors torch's.
    torchvision: bool = False
    # It was called, and is not part of a pipe.
    direct: bool = False
    # It is not part of another step.
    outermost: bool = False
    # The sample is a tuple of arguments, which a callable gets one by one.
    spread: bool = False


class Step:
    """A transform that has a native form."""

    _torchvision = False
    _v2 = False
    _honours_get_params: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("headrace."):
            cls.__doc__ = cls.__doc__ or cls.__bases__[-1].__doc__
            return
        hooks = {"make_params", "transform"} if cls._v2 else set()
        hooks |= set() if cls._honours_get_params else {"get_params"}
        if (ignored := hooks & vars(cls).keys()) and cls.forward.__module__.startswith("headrace."):
            raise TypeError(
                f"{cls.__name__} overrides {min(ignored)}, which a native transform never calls. "
                "Override forward, or derive it from torchvision's class."
            )

    def _transform(self, setting: Setting) -> _C.Transform:
        """Built anew each time, so that changing an attribute has an effect."""
        raise NotImplementedError

    def _makes_tensor(self) -> bool:
        """Whether an image is sure to be a tensor afterwards."""
        return False

    def _asks_for_pil(self) -> bool:
        """Whether it ends in ToPILImage."""
        return False

    def __call__(self, *inputs: Any, img: Any = None) -> Any:
        return self.forward(*inputs) if img is None else self.forward(*inputs, img)

    def forward(self, *inputs: Any) -> Any:
        """Transforms an image, or with v2 any number of samples that belong together."""
        if not inputs or (len(inputs) > 1 and not self._v2):
            raise TypeError(f"{type(self).__name__} takes one image, and was given {len(inputs)}")
        sample = inputs if len(inputs) > 1 else inputs[0]
        transform = self._transform(Setting(self._torchvision, True, True, len(inputs) > 1))
        if self._torchvision:
            transform = compose([transform, _C.hand_out(None, True, True)])
            return _C.call_transform(transform, sample, draw_as_torchvision)
        pil = self._asks_for_pil()
        if pil:
            transform = compose([transform, _C.hand_out(None, False, False)])
        seed = random.getrandbits(64) if _C.is_random(transform) else 0
        result = _C.call_transform(transform, sample, seed)
        if result is sample and _images.is_numpy(sample):
            return _images.adopt(sample, True)
        if pil or not any(map(_images.is_pil, _images.leaves(result))):
            return result
        return _images.map_leaves(lambda x: _images.from_pil(x) if _images.is_pil(x) else x, result)


def draw_as_torchvision(distribution: str, *arguments: Any) -> Any:
    """A method of the native Chance, from the global generators."""
    torch = sys.modules["torch"]
    if distribution == "uniform":
        return torch.empty(1).uniform_(*arguments).item()
    if distribution == "below":
        return torch.randint(arguments[0], (1,)).item()
    if distribution == "normals":
        return _C.plain_array(torch.empty(arguments, dtype=torch.float32).normal_())
    if distribution == "beta":
        alpha = torch.tensor(arguments)
        return torch.distributions.Beta(alpha, alpha, validate_args=False).sample().item()
    options, v2 = arguments
    if distribution == "choice":
        if v2:
            return torch.multinomial(torch.tensor(options) / sum(options), 1).item()
        return random.choices(range(len(options)), options)[0]
    if v2:
        return torch.randperm(options).tolist()
    order = list(range(options))
    random.shuffle(order)
    return order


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


def native_step(function: object) -> Step | None:
    """`function` if that is native, or ours for one of torchvision's."""
    if isinstance(function, Step):
        return function if is_native(function) else None
    # The transforms build on this module.
    from .transforms._translation import translate

    return translate(function)


def compose(steps: Iterable[_C.Transform]) -> _C.Transform:
    return _C.make_transform("Compose", (), steps, None)


def _callback(function: Function, output: str) -> _C.Transform:
    if not callable(function):
        raise TypeError(f"a transform must be callable, and {type(function).__name__} is not")
    if isinstance(function, type) and issubclass(function, Step):
        raise TypeError(f"{function.__name__} is a class; make a transform: {function.__name__}()")
    return _C.python_transform(function, output)


def _call_spread(function: Function, inputs: Any) -> Any:
    return function(*inputs)


def in_python(function: Function, setting: Setting) -> _C.Transform:
    """`function`, given what torchvision would have given it."""
    if setting.spread and callable(function):
        name = _samples.function_name(function)
        function = functools.partial(_call_spread, function)
        vars(function)["__name__"] = name
    output = "torch" if setting.torchvision else "headrace"
    return _C.hand_out(_callback(function, output), setting.torchvision, True)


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
        return in_python(fn, setting) if pil or spread else _callback(fn, "headrace")
    transform = part(step, setting)
    if pil and (spread or not step._makes_tensor()):
        return compose([transform, _C.hand_out(None, True, spread)])
    return transform
