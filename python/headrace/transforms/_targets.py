"""The transforms that look at a sample's boxes or labels."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .. import _images
from ._base import (
    Interpolation,
    InterpolationMode,
    Single,
    bounds,
    edges,
    mode_of,
    per_channel,
)

LabelsGetter = Callable[[Any], Any] | str | None


def _places(getter: Callable[[Any], Any], sample: Any) -> list[int]:
    """Where the tensors that `getter` picks stand among the leaves of `sample`."""
    labels = getter(sample)
    places = {id(leaf): place for place, leaf in enumerate(_images.leaves(sample))}
    picked = [] if labels is None else labels if isinstance(labels, (tuple, list)) else [labels]
    if any(id(tensor) not in places for tensor in picked):
        raise ValueError("labels_getter must return tensors that are part of the sample, or None")
    return [places[id(tensor)] for tensor in picked]


class _WithLabels(Single):
    _v2 = True
    labels_getter: LabelsGetter

    def _labels_getter(self, torchvision: bool) -> Any:
        getter = self.labels_getter
        if callable(getter):
            return functools.partial(_places, getter), "torch" if torchvision else "headrace"
        if getter not in ("default", None):
            raise ValueError(f"labels_getter must be 'default', a callable or None, not {getter!r}")
        return getter


class RandomIoUCrop(Single):
    """Crops so that some box overlaps the crop by one of `sampler_options`; 1 means no crop.

    Boxes whose centre it misses become zeros, so SanitizeBoundingBoxes should follow it.
    """

    _v2 = True

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: Sequence[float] | None = None,
        trials: int = 40,
    ) -> None:
        self.min_scale = min_scale
        self.max_scale = max_scale
        self.min_aspect_ratio = min_aspect_ratio
        self.max_aspect_ratio = max_aspect_ratio
        usual = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]
        self.options = usual if sampler_options is None else sampler_options
        self.trials = trials
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        shape = (self.min_scale, self.max_scale, self.min_aspect_ratio, self.max_aspect_ratio)
        return *map(float, shape), per_channel(self.options), operator.index(self.trials)


class ScaleJitter(Single):
    """Resizes to fit `target_size`, which is (width, height), times a number from `scale_range`."""

    _v2 = True

    def __init__(
        self,
        target_size: Sequence[int],
        scale_range: Sequence[float] = (0.1, 2.0),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.target_size = target_size
        self.scale_range = scale_range
        self.interpolation = mode_of(interpolation)
        self.antialias = antialias
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        how = mode_of(self.interpolation).value, bool(self.antialias)
        return edges(self.target_size), bounds("scale_range", self.scale_range), *how


class SanitizeBoundingBoxes(_WithLabels):
    """Removes boxes that are too small or off the canvas, with their labels and masks.

    `labels_getter` returns a tensor or several from the sample, or is None if there are none.
    """

    def __init__(
        self, min_size: float = 1.0, min_area: float = 1.0, labels_getter: LabelsGetter = "default"
    ) -> None:
        self.min_size = min_size
        self.min_area = min_area
        self.labels_getter = labels_getter
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return float(self.min_size), float(self.min_area)


class _Mixer(_WithLabels):
    def __init__(
        self,
        *,
        alpha: float = 1.0,
        num_classes: int | None = None,
        labels_getter: LabelsGetter = "default",
    ) -> None:
        self.alpha = alpha
        self.num_classes = num_classes
        self.labels_getter = labels_getter
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        classes = None if self.num_classes is None else operator.index(self.num_classes)
        return float(self.alpha), classes


class MixUp(_Mixer):
    """Blends each sample of a batch with the one before it, by a Beta(alpha, alpha) weight.

    The labels become [N, num_classes].
    """


class CutMix(_Mixer):
    """Pastes into each sample of a batch a rectangle of the one before it.

    The labels become [N, num_classes], mixed by area.
    """
