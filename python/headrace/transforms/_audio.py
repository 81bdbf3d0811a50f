"""The audio transforms, with torchaudio's names and arguments."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

from .. import _C, _operators
from ._base import Single, per_channel
from ._step import Setting

WindowFunction = Callable[..., Any]


def _place(name: str, given: object, *choices: object) -> int:
    """The number of a choice in its native enum."""
    if given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {given!r}")
    return choices.index(given)


def _real(number: float | None) -> float | None:
    return None if number is None else float(number)


class _Audio(Single):
    def _transform(self, setting: Setting) -> _C.Transform:
        return self._native()

    def forward(self, *inputs: Any) -> Any:
        """Transforms one tensor."""
        if _C.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in inputs):
            raise ValueError(
                f"{self._name} has no gradient. Detach its input, or compute it from hr.stft."
            )
        return super().forward(*inputs)


class _Framed(_Audio):
    def __init__(
        self,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        pad: int = 0,
        window_fn: WindowFunction = _operators.hann_window,
        power: float | None = 2.0,
        normalized: bool | str = False,
        wkwargs: Mapping[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool = True,
    ) -> None:
        self.n_fft = n_fft
        self.win_length = n_fft if win_length is None else win_length
        self.hop_length = self.win_length // 2 if hop_length is None else hop_length
        self.pad = pad
        self.power = power
        self.normalized = normalized
        self.center = center
        self.pad_mode = pad_mode
        self.onesided = onesided
        # The lengths are checked before a window is made of them.
        self._window: list[float] = []
        self._check()
        self._window = per_channel(window_fn(self.win_length, **(wkwargs or {})))
        if not self._window:
            raise ValueError(f"the window has 0 numbers, but win_length is {self.win_length}")
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        scale = "window" if self.normalized is True else self.normalized
        return (
            *map(operator.index, (self.n_fft, self.win_length, self.hop_length, self.pad)),
            self._window,
            _real(self.power),
            _place("normalized", scale, False, "window", "frame_length"),
            bool(self.center),
            _place("pad_mode", self.pad_mode, "constant", "replicate", "reflect", "circular"),
            bool(self.onesided),
        )


class Spectrogram(_Framed):
    """Makes [..., frequencies, frames] of [..., time], or of the (samples, rate) of `decode()`."""


class MelSpectrogram(_Framed):
    """Makes [..., n_mels, frames] of [..., time], or of the (samples, rate) of `decode()`."""

    def __init__(
        self,
        sample_rate: int = 16000,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        f_min: float = 0.0,
        f_max: float | None = None,
        pad: int = 0,
        n_mels: int = 128,
        window_fn: WindowFunction = _operators.hann_window,
        power: float = 2.0,
        normalized: bool | str = False,
        wkwargs: Mapping[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool | None = None,
        norm: str | None = None,
        mel_scale: str = "htk",
    ) -> None:
        self.sample_rate = sample_rate
        self.f_min = f_min
        self.f_max = f_max
        self.n_mels = n_mels
        self.norm = norm
        self.mel_scale = mel_scale
        super().__init__(
            n_fft,
            win_length,
            hop_length,
            pad,
            window_fn,
            power,
            normalized,
            wkwargs,
            center,
            pad_mode,
            onesided is not False,
        )

    def _arguments(self) -> tuple[Any, ...]:
        return (
            *super()._arguments(),
            operator.index(self.sample_rate),
            float(self.f_min),
            _real(self.f_max),
            operator.index(self.n_mels),
            _place("norm", self.norm, None, "slaney") == 1,
            _place("mel_scale", self.mel_scale, "htk", "slaney"),
        )


class AmplitudeToDB(_Audio):
    """Makes decibels of a "power" or a "magnitude", at most `top_db` below a sound's largest."""

    def __init__(self, stype: str = "power", top_db: float | None = None) -> None:
        self.stype = stype
        self.top_db = top_db
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return _place("stype", self.stype, "power", "magnitude"), _real(self.top_db)
