"""The stage that turns bytes into values."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any

from .. import _C, _images
from .._errors import DataError
from ..io import _rate
from ._stages import _Stage

# How the files of torch.save start: as a zip, or before that with a pickled magic number.
_TORCH_STARTS = (b"PK\3\4", b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19")


def _names(names: str | Iterable[str], argument: str) -> list[str]:
    found = [names] if isinstance(names, str) else names
    listed = list(found) if isinstance(found, Iterable) else [found]
    if not all(isinstance(name, str) and name.strip(".") for name in listed):
        raise TypeError(f"{argument} takes the names of fields or their extensions, not {names!r}")
    return listed


def _unpickle(field: tuple[bytes, str]) -> Any:
    data, subject = field
    try:
        if not data.startswith(_TORCH_STARTS):
            return pickle.loads(data)
        import torch

        return torch.load(BytesIO(data), map_location="cpu", weights_only=False)
    except (ImportError, MemoryError):
        raise  # The sample is not at fault.
    except Exception as error:
        raise DataError(f"{subject} cannot be unpickled: {error!r}") from error


class Decoder(_Stage):
    """Decodes the fields of dicts, or `(path, stream)` pairs, by their extensions.

    Under any other name, images and audio are known by their content. The options for them are
    those of `hr.io.decode_image` and `decode_audio`, and `field_modes` gives fields a mode of
    their own: `{"mask.png": "P"}`. The fields named in `pickles` are unpickled, which can run any
    code. With `only`, other fields stay as they are. A name also stands for the fields that end in
    a dot and that name. With `fast`, a JPEG that a later transform shrinks by half or more is
    decoded at a smaller scale, which changes its pixels slightly.
    """

    def __init__(
        self,
        datapipe: Any,
        mode: _images.Mode = "RGB",
        *,
        field_modes: Mapping[str, _images.Mode] | None = None,
        apply_exif_orientation: bool = False,
        allow_truncated: bool = False,
        fast: bool = False,
        sample_rate: int | None = None,
        mono: bool = False,
        pickles: str | Iterable[str] = (),
        only: str | Iterable[str] | None = None,
    ) -> None:
        self._image = _images.options(mode, apply_exif_orientation, allow_truncated, fast)
        modes = dict(field_modes or {})
        self._fields = {name: _images.options(modes[name]) for name in _names(modes, "field_modes")}
        self._audio = _rate(sample_rate), bool(mono)
        self._pickles = _names(pickles, "pickles")
        self._only = [] if only is None else _names(only, "only")
        if only is not None and not self._only:
            raise ValueError("only must name at least one field, or be None for all")
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        unpickle = _C.python_transform(_unpickle, "headrace")
        return _C.decode(
            pipe, self._image, self._fields, *self._audio, self._only, self._pickles, unpickle
        )
