"""Writes the files that TensorBoard shows, as `torch.utils.tensorboard` does."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from .. import _C, _creation, _paths

__all__ = ["SummaryWriter"]
__dir__ = __all__.copy


def _text(name: str, given: object) -> bytes:
    if not isinstance(given, str):
        raise TypeError(f"{name} must be a str, not {type(given).__name__}")
    return given.encode()


def _item(name: str, given: Any) -> Any:
    """The one element of a tensor or an array. Anything else stays as it is."""
    if any(size != 1 for size in getattr(given, "shape", ())):
        raise ValueError(f"{name} must be one number, but has the shape {list(given.shape)}")
    return given.item() if hasattr(given, "item") else given


def _number(name: str, given: object) -> float:
    number = _item(name, given)
    if not isinstance(number, numbers.Real):
        raise TypeError(f"{name} must be a real number, not {type(number).__name__}")
    return float(number)


def _integer(name: str, given: object) -> int:
    number = _item(name, given)
    _number(name, number)
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"{name} must fit 64 bits, but is {number}")
    return int(number)


def _when(global_step: object, walltime: object = None) -> _C.When:
    return _C.When(
        0 if global_step is None else _integer("global_step", global_step),
        None if walltime is None else _number("walltime", walltime),
    )


def _tensor(given: object) -> _C.Tensor:
    if isinstance(given, _C.Tensor):
        return given
    return _creation.tensor(given, dtype=None if hasattr(given, "dtype") else _C.dtype.float64)


def _entries(name: str, given: Mapping[str, Any]) -> list[tuple[bytes, Any, str]]:
    """Each key and value, and what an error calls the value."""
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} must be a dict, not {type(given).__name__}")
    return [(_text(f"a key of {name}", key), it, f"{name}[{key!r}]") for key, it in given.items()]


def _scalars(name: str, given: Mapping[str, Any]) -> list[tuple[bytes, float]]:
    return [(key, _number(place, value)) for key, value, place in _entries(name, given)]


def _hyperparameter(name: str, given: object) -> bool | float | bytes:
    value = _item(name, given)
    if isinstance(value, str):
        return value.encode()
    if not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a number, a bool or a str, not {type(value).__name__}")
    return value if isinstance(value, bool) else float(value)


def _domain(name: str, given: object) -> list[bool | float | bytes]:
    if not isinstance(given, (list, tuple)):
        raise TypeError(f"{name} must be a list, not {type(given).__name__}")
    return [_hyperparameter(f"an item of {name}", choice) for choice in given]


class SummaryWriter:
    """Writes events to `log_dir`, or else to runs/DATE_TIME_HOST followed by `comment`.

    With `purge_step`, TensorBoard forgets what the folder holds from that step on. An event is in
    its file when the call returns, which meets any `max_queue` and `flush_secs`. Tensors may also
    be NumPy's or PyTorch's.
    """

    def __init__(
        self,
        log_dir: _paths.Path | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        self._native = _C.SummaryWriter(
            _paths.encode("" if log_dir is None else log_dir),
            _text("comment", comment),
            None if purge_step is None else _integer("purge_step", purge_step),
            _text("filename_suffix", filename_suffix),
        )
        self.max_queue = max_queue
        self.flush_secs = flush_secs

    @property
    def log_dir(self) -> str:
        """The folder of the events."""
        return os.fsdecode(self._native.log_dir())

    def get_logdir(self) -> str:
        """The same as `log_dir`."""
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """A point of a curve. `new_style` stores it as a tensor, which can be of float64."""
        style = (2 if double_precision else 1) if new_style else 0
        value = _number("scalar_value", scalar_value)
        self._native.add_scalar(_text("tag", tag), value, _when(global_step, walltime), style)

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """A point of each of several curves in one chart. Each curve is a run of its own."""
        values = _scalars("tag_scalar_dict", tag_scalar_dict)
        self._native.add_scalars(_text("main_tag", main_tag), values, _when(global_step, walltime))

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
    ) -> None:
        """An image of uint8, or of levels from 0 to 1. `dataformats` names its dimensions."""
        when, formats = _when(global_step, walltime), _text("dataformats", dataformats)
        self._native.add_image(_text("tag", tag), _tensor(img_tensor), when, formats)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        """A batch as one image, in rows of eight."""
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: int | None = None,
        bins: str | int | Sequence[float] = "tensorflow",
        walltime: float | None = None,
        max_bins: int | None = None,
    ) -> None:
        """How `values` are spread. `bins` is a number, the edges, or a rule such as "auto"."""
        chosen: bytes | int | list[float]
        if isinstance(bins, str):
            chosen = bins.encode()
        elif isinstance(bins, Iterable) and getattr(bins, "ndim", 1) > 0:
            chosen = [_number("an edge in bins", edge) for edge in bins]
        else:
            chosen = _integer("bins", bins)
        most = None if max_bins is None else _integer("max_bins", max_bins)
        when = _when(global_step, walltime)
        self._native.add_histogram(_text("tag", tag), _tensor(values), when, chosen, most)

    def add_histogram_raw(
        self,
        tag: str,
        min: float,
        max: float,
        num: int,
        sum: float,
        sum_squares: float,
        bucket_limits: Iterable[float],
        bucket_counts: Iterable[float],
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """A histogram that is already counted. A limit is the right edge of its bucket."""
        totals = {"min": min, "max": max, "num": num, "sum": sum, "sum_squares": sum_squares}
        self._native.add_histogram_raw(
            _text("tag", tag),
            [_number(name, total) for name, total in totals.items()],
            [_number("an item of bucket_limits", limit) for limit in bucket_limits],
            [_number("an item of bucket_counts", count) for count in bucket_counts],
            _when(global_step, walltime),
        )

    def add_text(
        self,
        tag: str,
        text_string: str,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Text, which TensorBoard shows as Markdown."""
        text = _text("text_string", text_string)
        self._native.add_text(_text("tag", tag), text, _when(global_step, walltime))

    def add_hparams(
        self,
        hparam_dict: Mapping[str, Any],
        metric_dict: Mapping[str, Any],
        hparam_domain_discrete: Mapping[str, Sequence[Any]] | None = None,
        run_name: str | None = None,
        global_step: int | None = None,
    ) -> None:
        """A row of the HParams page. Numbers, bools and strings keep their types; None is left out.

        It is the run `run_name` inside `log_dir`, or one that is named after the time.
        """
        hparams = _entries("hparam_dict", hparam_dict)
        domains = _entries("hparam_domain_discrete", hparam_domain_discrete or {})
        self._native.add_hparams(
            [(key, _hyperparameter(place, it)) for key, it, place in hparams if it is not None],
            _scalars("metric_dict", metric_dict),
            {key: _domain(place, choices) for key, choices, place in domains},
            _text("run_name", run_name or ""),
            0 if global_step is None else _integer("global_step", global_step),
        )

    def flush(self) -> None:
        """Waits until the disk has every event."""
        self._native.flush()

    def close(self) -> None:
        """Closes the files. A later event starts a new one."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
