"""The base of the single transforms, and their arguments in the forms that native code reads."""

from __future__ import annotations

import enum
import functools
import numbers
import operator
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from .. import _C, _images
from ._step import Named, Setting

Interpolation = enum.Enum | int | str
Fill = float | Sequence[float] | Mapping[Any, Any] | None

# The steps that are native for tensors such as float64 and int16 too.
_ANY_DTYPE = {"CenterCrop", "RandomCrop", "RandomIoUCrop", "Pad", "RandomErasing", "Identity"}
_ANY_DTYPE |= {"RandomHorizontalFlip", "RandomVerticalFlip", "SanitizeBoundingBoxes"}
_ANY_DTYPE |= {"ToTensor", "PILToTensor", "ToImage", "ToPureTensor", "ToChannelsLast"}
_ANY_DTYPE |= {"ToDtype", "ConvertImageDtype", "MixUp", "CutMix"}


class SharedEnum(enum.Enum):
    """Its members equal those of torchvision's enum of the same name."""

    def __eq__(self, other: object) -> bool:
        alike = isinstance(other, enum.Enum) and type(other).__name__ == type(self).__name__
        return alike and self.name == getattr(other, "name", None)

    def __hash__(self) -> int:
        return hash(self._name_)


class InterpolationMode(SharedEnum):
    """The filter of a resize. torchvision's enum and Pillow's numbers are taken in its place."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


def mode_of(interpolation: Any) -> InterpolationMode:
    by_number = {number: name for name, number in _images.PIL_FILTERS.items()}
    value = getattr(interpolation, "value", interpolation)
    try:
        return InterpolationMode(by_number.get(value, value))
    except (ValueError, TypeError):
        raise TypeError(
            f"interpolation must be an InterpolationMode or a Pillow filter, not {interpolation!r}"
        ) from None


def plain(values: Any) -> Any:
    """An array or a tensor as Python's numbers."""
    return values.tolist() if hasattr(values, "tolist") else values


def edges(size: Any) -> list[int]:
    """One number or two."""
    size = plain(size)
    try:
        lengths = [
            operator.index(edge) for edge in (size if isinstance(size, Sequence) else [size])
        ]
    except TypeError:
        raise TypeError(f"size must be an int or (height, width), not {size!r}") from None
    if len(lengths) not in (1, 2):
        raise ValueError(f"size must be an int or (height, width), not {size!r}")
    return lengths


def pair(size: Any) -> Any:
    """(height, width); a pair is kept as it was given."""
    lengths = edges(int(size) if isinstance(size, float) else size)
    return size if len(lengths) == 2 else (lengths[0], lengths[0])


def bounds(name: str, given: Any) -> tuple[float, float]:
    given = plain(given)
    if not isinstance(given, Sequence) or len(given) != 2:
        raise TypeError(f"{name} must be (min, max), not {given!r}")
    return float(given[0]), float(given[1])


def per_channel(values: Any) -> list[float]:
    if hasattr(values, "tolist"):
        values = values.reshape(-1).tolist()
    if isinstance(values, numbers.Real):
        return [float(values)]
    return [float(value) for value in values]


def numbers_of(name: str, given: Any, *counts: int) -> list[float]:
    given = plain(given)
    wanted = " or ".join(map(str, counts))
    if not isinstance(given, Sequence) or isinstance(given, str):
        raise TypeError(f"{name} must be a sequence of {wanted} numbers, not {given!r}")
    if len(given) not in counts:
        raise ValueError(f"{name} must be a sequence of {wanted} numbers, not {given!r}")
    return [float(number) for number in given]


def by_kind(given: Mapping[Any, Any]) -> dict[int, Any]:
    """A dict with the classes of a sample's parts as keys, or "others", by the native kinds."""
    kinds = {"Tensor": _images.TENSOR, "Image": _images.IMAGE, "Mask": _images.MASK}
    kinds |= {"BoundingBoxes": _images.BOXES, "PIL": _images.PICTURE}
    found = dict.fromkeys(kinds.values(), given["others"]) if "others" in given else {}
    for key, value in given.items():
        if isinstance(key, type):
            name = "PIL" if key.__module__.startswith("PIL.") else key.__name__
            found |= {kinds[name]: value} if name in kinds else {}
        elif key != "others":
            raise TypeError(f"the keys must be classes such as Mask, or 'others', not {key!r}")
    for key, value in given.items():
        like = {"Video": "Image", "KeyPoints": "BoundingBoxes"}.get(getattr(key, "__name__", ""))
        if like and found.setdefault(kinds[like], value) != value:
            raise ValueError(f"{key.__name__} counts as {like}, so both need the same value")
    return found


def _levels(fill: Any) -> list[float]:
    if fill is not None and not isinstance(fill, (numbers.Real, tuple, list)):
        raise TypeError(f"fill must be a number or one for each channel, not {fill!r}")
    return [] if fill is None else per_channel(fill)


def fill_of(fill: Any) -> tuple[list[float], list[tuple[int, list[float]]]]:
    if not isinstance(fill, Mapping):
        return _levels(fill), []
    return [], [(kind, _levels(levels)) for kind, levels in by_kind(fill).items()]


class Single(Named):
    """One native step. Constructors build it once, to refuse bad arguments early."""

    # It takes NumPy images.
    _converts: ClassVar[bool] = False
    # Called alone on a PIL image, Pillow is done sooner than the image is copied in and out.
    _moves_only: ClassVar[bool] = False
    _resizes: ClassVar[bool] = False

    def _check(self) -> None:
        self._native()

    def _labels_getter(self, torchvision: bool) -> Any:
        return None

    def _native(self, torchvision: bool = False) -> _C.Transform:
        step = _C.make_transform(
            self._name, self._arguments(), (), self._labels_getter(torchvision)
        )
        return _C.make_transform("v2", (), [step], None) if self._v2 else step

    def _transform(self, setting: Setting) -> _C.Transform:
        as_torchvision = setting.direct and setting.torchvision
        by_torch = as_torchvision and self._resizes and not self._v2
        adopt = functools.partial(
            _images.adopt,
            torchvision=setting.torchvision,
            v2=self._v2,
            converts=self._converts,
            pil=not (as_torchvision and setting.outermost and self._moves_only),
            tensors=not by_torch,
        )
        calls_python = isinstance(self._labels_getter(False), tuple)
        rare_by_torch = setting.torchvision and self._name not in _ANY_DTYPE
        flags = (setting.torchvision, by_torch, calls_python, rare_by_torch)
        return _C.hosted(self._native(setting.torchvision), adopt, flags)

    def __repr__(self) -> str:
        shown = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        fields = ", ".join(
            f"{name}={value.value if isinstance(value, enum.Enum) else value}"
            for name, value in shown.items()
        )
        return f"{type(self).__name__}({fields})"


class Sometimes(Single):
    """One whose only argument is its probability."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return (float(self.p),)
