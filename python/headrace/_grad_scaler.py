"""Loss scaling for float16."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import _C
from ._C import Tensor

# In the order of the native Scaling.
_KEYS = ("scale", "growth_factor", "backoff_factor", "growth_interval", "_growth_tracker")


def _parameters(optimizer: Any) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


class GradScaler:
    """Scales a loss up, so that gradients computed in float16 do not vanish.

    A step whose gradients are not finite is left out, and the scale is multiplied by
    `backoff_factor`. After `growth_interval` steps without that, it is multiplied by
    `growth_factor`. It serves tensors on any device, whatever `device` says.
    """

    __module__ = "headrace.amp"

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if not isinstance(device, str):
            raise TypeError(f"device must be a string such as 'cuda', not {device!r}")
        self._enabled = bool(enabled)
        self._native = _C.GradScaler()
        self._native.scaling = init_scale, growth_factor, backoff_factor, growth_interval, 0

    def is_enabled(self) -> bool:
        """Whether it scales. If not, `step` is the optimiser's own and the rest does nothing."""
        return self._enabled

    def scale(self, outputs: Any) -> Any:
        """A tensor times the scale, or each of an iterable of them."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            return self._native.scale(outputs)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"outputs must be tensors, not a {type(outputs).__name__}")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def unscale_(self, optimizer: Any) -> None:
        """Divides the gradients by the scale, before `step` would: to clip them, say."""
        if self._enabled:
            self._native.unscale(id(optimizer), _parameters(optimizer))

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """`optimizer.step(*args, **kwargs)`, unless a gradient is not finite."""
        if self._enabled and (args or "closure" in kwargs):
            raise RuntimeError("GradScaler cannot scale the loss of a closure")
        if self._enabled and not self._native.admits_step(id(optimizer), _parameters(optimizer)):
            return None
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Ends an iteration, and adjusts the scale or sets it."""
        if self._enabled:
            self._native.update(None if new_scale is None else float(new_scale))

    def get_scale(self) -> float:
        """The scale, which is 1 if it is not enabled."""
        return self._native.scaling[0] if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """What the scale grows by."""
        return self._native.scaling[1]

    def set_growth_factor(self, new_factor: float) -> None:
        """Changes what the scale grows by."""
        self._change({"growth_factor": new_factor})

    def get_backoff_factor(self) -> float:
        """What the scale shrinks by."""
        return self._native.scaling[2]

    def set_backoff_factor(self, new_factor: float) -> None:
        """Changes what the scale shrinks by."""
        self._change({"backoff_factor": new_factor})

    def get_growth_interval(self) -> int:
        """The steps after which the scale grows."""
        return self._native.scaling[3]

    def set_growth_interval(self, new_interval: int) -> None:
        """Changes the steps after which the scale grows."""
        self._change({"growth_interval": new_interval})

    def state_dict(self) -> dict[str, Any]:
        """The scale and its schedule, by PyTorch's names. Empty if it is not enabled."""
        return self._numbers() if self._enabled else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Goes on from a `state_dict`, which may be PyTorch's."""
        if self._enabled:
            if missing := [key for key in _KEYS if key not in state_dict]:
                raise RuntimeError(f"the state lacks {missing[0]!r}; was its scaler enabled?")
            self._change(state_dict)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": self._native.scaling}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_C.GradScaler())
        self._native.scaling = state["_native"]

    def _numbers(self) -> dict[str, Any]:
        return dict(zip(_KEYS, self._native.scaling, strict=True))

    def _change(self, changes: dict[str, Any]) -> None:
        numbers = self._numbers() | changes
        scaling: Any = tuple(numbers[key] for key in _KEYS)
        self._native.scaling = scaling
