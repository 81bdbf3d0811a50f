"""The base of every transform, and what a direct call of one does."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

from .. import _C, _images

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


class Named(Step):
    """One that a native class of the same name runs."""

    _name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Those of v2 and of headrace.torch derive from these, and inherit the name.
        if cls.__module__.startswith("headrace.transforms._"):
            cls._name = cls.__name__
            BY_NAME[cls._name] = cls

    def _arguments(self) -> tuple[Any, ...]:
        """Those of the native class, from the attributes as they are now."""
        return ()

    def _check(self) -> None:
        """Refuses bad arguments."""
        raise NotImplementedError


BY_NAME: dict[str, type[Named]] = {}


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


def compose(steps: Iterable[_C.Transform]) -> _C.Transform:
    return _C.make_transform("Compose", (), steps, None)
