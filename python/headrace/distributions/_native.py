"""A distribution whose mathematics is the engine's."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from .. import _C
from .._C import Tensor
from .._creation import tensor
from ._distribution import Distribution


def _sizes(name: str, shape: Sequence[int]) -> list[int]:
    try:
        return list(map(operator.index, shape))
    except TypeError:
        raise TypeError(f"{name} must be a sequence of ints, not {shape!r}") from None


class Parameter:
    """The native parameter at `index`, or else the one of this name. Setting it starts anew."""

    def __init__(self, index: int | None = None) -> None:
        self._index = index

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Native | None, owner: type | None = None) -> Tensor:
        if instance is None:
            return self  # type: ignore[return-value]
        if self._index is None:
            return instance._native.read(self._name)
        return instance._native.parameters()[self._index]

    def __set__(self, instance: Native, value: Tensor | float) -> None:
        if "_given" not in vars(instance):
            return  # A subclass is yet to call __init__, which sets every parameter.
        rivals = instance._rivals if self._name in instance._rivals else ()
        instance._build(instance._given | dict.fromkeys(rivals) | {self._name: value})


class Native(Distribution):
    # It takes the arguments in order, and then whether to validate.
    _make: ClassVar[Callable[..., _C.Distribution]]

    # The arguments of which just one is given, and those for which a number will do.
    _rivals: ClassVar[tuple[str, ...]] = ()
    _numbers: ClassVar[tuple[str, ...]] = ()

    _expanded_to: Sequence[int] | None = None

    def __init__(self, validate_args: bool | None, **given: Any) -> None:
        self._validate_args = bool(self._validate_args if validate_args is None else validate_args)
        self._build(given)
        super().__init__(self._batch_shape, self._event_shape)

    def _build(self, given: dict[str, Any]) -> None:
        arguments = [self._argument(name, value) for name, value in given.items()]
        native = type(self)._make(*arguments, self._validate_args)
        self._adopt(native if self._expanded_to is None else native.expand(self._expanded_to))
        self._given = given

    def _adopt(self, native: _C.Distribution) -> None:
        self._native = native
        self._batch_shape, self._event_shape = native.shapes()

    def _argument(self, name: str, value: Any) -> Any:
        if isinstance(value, Tensor) or (value is None and name in self._rivals):
            return value
        if name in self._numbers and isinstance(value, numbers.Real):
            return tensor(float(value)) if self._rivals else float(value)
        wanted = "a headrace tensor" + " or a number" * (name in self._numbers)
        raise ValueError(f"{type(self).__name__}: {name} must be {wanted}, not {type(value)}")

    def _value(self, value: Any) -> Tensor:
        if isinstance(value, numbers.Real) and not self._validate_args:
            return tensor(value, dtype=self._native.parameters()[0].dtype)
        return self._tensor(value)

    @property
    def mean(self) -> Tensor:
        return self._native.read("mean")

    @property
    def mode(self) -> Tensor:
        return self._native.read("mode")

    @property
    def variance(self) -> Tensor:
        return self._native.read("variance")

    @property
    def stddev(self) -> Tensor:
        return self._native.read("stddev")

    def expand(self, batch_shape: Sequence[int]) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._adopt(self._native.expand(_sizes("batch_shape", batch_shape)))
        other._expanded_to = other.batch_shape
        return other

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._native.draw(_sizes("sample_shape", sample_shape), False)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._native.draw(_sizes("sample_shape", sample_shape), True)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._native.log_prob(self._value(value))

    def cdf(self, value: Tensor) -> Tensor:
        return self._native.cdf(self._value(value))

    def icdf(self, value: Tensor) -> Tensor:
        return self._native.icdf(self._value(value))

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._native.enumerate_support(bool(expand))

    def entropy(self) -> Tensor:
        return self._native.read("entropy")

    def _unchecked(self) -> list[str]:
        return [name for name in self.arg_constraints if name not in self._given]

    def _shown(self) -> list[str]:
        return [name for name in self.arg_constraints if self._given.get(name) is not None]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._build(self._given)
