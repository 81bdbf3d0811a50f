"""The transforms that change colours, and the policies that pick among many."""

from __future__ import annotations

import enum
import numbers
import operator
from collections.abc import Sequence
from typing import Any

from ._base import (
    Fill,
    Interpolation,
    InterpolationMode,
    SharedEnum,
    Single,
    Sometimes,
    bounds,
    edges,
    fill_of,
    mode_of,
    numbers_of,
    pair,
    per_channel,
)

Amount = float | Sequence[float] | None


def _around(name: str, given: Any, centre: float) -> tuple[float, float] | None:
    """None if it changes nothing."""
    if isinstance(given, numbers.Real):
        reach = float(given)
        if reach < 0:
            raise ValueError(f"if {name} is one number it must not be negative, but it is {given}")
        given = (max(1 - reach, 0) if centre else -reach, centre + reach)
    both = None if given is None else bounds(name, given)
    return None if both == (centre, centre) else both


class ColorJitter(Single):
    """Changes the four in a random order.

    Each is (min, max), or a distance from no change: factors lie around 1, and `hue`, which is a
    part of a turn, around 0.
    """

    def __init__(
        self, brightness: Amount = 0, contrast: Amount = 0, saturation: Amount = 0, hue: Amount = 0
    ) -> None:
        self.brightness = _around("brightness", brightness, 1)
        self.contrast = _around("contrast", contrast, 1)
        self.saturation = _around("saturation", saturation, 1)
        self.hue = _around("hue", hue, 0)
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        centres = {"brightness": 1, "contrast": 1, "saturation": 1, "hue": 0}
        return tuple(_around(name, getattr(self, name), c) or (c, c) for name, c in centres.items())


class Grayscale(Single):
    """Makes an image grey, in 1 or 3 channels."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self.num_output_channels = num_output_channels
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return (operator.index(self.num_output_channels),)


class RandomGrayscale(Sometimes):
    """Makes an image grey with probability `p`, and keeps its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)


class GaussianBlur(Single):
    """Blurs with a `sigma` from (min, max). `kernel_size` is odd: an int or (across, down)."""

    def __init__(
        self, kernel_size: int | Sequence[int], sigma: float | Sequence[float] = (0.1, 2.0)
    ) -> None:
        self.kernel_size = pair(kernel_size)
        self.sigma = (sigma, sigma) if isinstance(sigma, numbers.Real) else sigma
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        sigma = numbers_of("sigma", per_channel(self.sigma), 1, 2)
        return edges(self.kernel_size), (sigma[0], sigma[-1])


class RandomSolarize(Sometimes):
    """With probability `p`, inverts the levels from `threshold` up, in the image's own scale."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self.threshold = threshold
        super().__init__(p)

    def _arguments(self) -> tuple[Any, ...]:
        return float(self.threshold), float(self.p)


class RandomPosterize(Sometimes):
    """With probability `p`, keeps the highest `bits` of each level."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = bits
        super().__init__(p)

    def _arguments(self) -> tuple[Any, ...]:
        return operator.index(self.bits), float(self.p)


class RandomAdjustSharpness(Sometimes):
    """With probability `p`, blurs if `sharpness_factor` is below 1, and sharpens if it is above."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self.sharpness_factor = sharpness_factor
        super().__init__(p)

    def _arguments(self) -> tuple[Any, ...]:
        return float(self.sharpness_factor), float(self.p)


class RandomInvert(Sometimes):
    """Makes the negative with probability `p`."""


class RandomEqualize(Sometimes):
    """Evens out the histogram of each channel with probability `p`."""


class RandomAutocontrast(Sometimes):
    """Stretches each channel to the full range with probability `p`."""


class RandomErasing(Single):
    """With probability `p`, overwrites a rectangle with `value`, or with noise if that is "random".

    `scale` bounds its share of the area, and `ratio` its height over its width. The input is never
    changed, whatever `inplace` says.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
    ) -> None:
        self.p = p
        self.scale = scale
        self.ratio = ratio
        self.value = value
        self.inplace = inplace
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        noise = isinstance(self.value, str)
        value = [] if noise else per_channel(self.value)
        if not value and self.value != "random":
            raise ValueError(f"value must be numbers or 'random', not {self.value!r}")
        return float(self.p), bounds("scale", self.scale), bounds("ratio", self.ratio), value


class RandAugment(Single):
    """Applies `num_ops` of fourteen operations, at `magnitude` out of `num_magnitude_bins`."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        self.num_ops = num_ops
        self.magnitude = magnitude
        self.num_magnitude_bins = num_magnitude_bins
        self.interpolation = mode_of(interpolation)
        self.fill = fill
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        counts = map(operator.index, (self.num_ops, self.magnitude, self.num_magnitude_bins))
        return *counts, mode_of(self.interpolation).value, fill_of(self.fill)


class TrivialAugmentWide(Single):
    """Applies one of fourteen operations, at a random magnitude."""

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        self.num_magnitude_bins = num_magnitude_bins
        self.interpolation = mode_of(interpolation)
        self.fill = fill
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        bins = operator.index(self.num_magnitude_bins)
        return bins, mode_of(self.interpolation).value, fill_of(self.fill)


class AutoAugmentPolicy(SharedEnum):
    """The dataset for which a policy was found. torchvision's enum is taken in its place."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


class AutoAugment(Single):
    """Applies one of the twenty-five pairs of operations of `policy`."""

    def __init__(
        self,
        policy: enum.Enum = AutoAugmentPolicy.IMAGENET,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        self.policy = policy
        self.interpolation = mode_of(interpolation)
        self.fill = fill
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        policy = AutoAugmentPolicy(getattr(self.policy, "value", self.policy))
        return policy.value, mode_of(self.interpolation).value, fill_of(self.fill)
