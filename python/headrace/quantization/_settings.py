"""How each part of a model is to be quantized."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

from .._C import dtype
from .._dtypes import qscheme
from ..nn import Module
from ._observers import (
    FakeQuantize,
    HistogramObserver,
    MinMaxObserver,
    MovingAveragePerChannelMinMaxObserver,
    PerChannelMinMaxObserver,
    PlaceholderObserver,
)


class _Makers(NamedTuple):
    activation: Callable[[], Any]
    weight: Callable[[], Any]


class QConfig(_Makers):
    """What makes the observers of activations and of weights: classes, or their `with_args`."""

    __slots__ = ()

    def __new__(cls, activation: Callable[[], Any], weight: Callable[[], Any]) -> Self:
        for name, maker in ("activation", activation), ("weight", weight):
            if isinstance(maker, Module) or not callable(maker):
                raise ValueError(
                    f"QConfig: {name} must make an observer, as MinMaxObserver.with_args(...) "
                    f"does, but is a {type(maker).__name__}"
                )
        return super().__new__(cls, activation, weight)


_WHOLE = {"dtype": dtype.int8, "qscheme": qscheme.per_tensor_symmetric}
_CHANNELS = {"dtype": dtype.int8, "qscheme": qscheme.per_channel_symmetric}
_DYNAMIC = PlaceholderObserver.with_args(dtype=dtype.uint8, is_dynamic=True)

default_observer = MinMaxObserver.with_args()
default_weight_observer = MinMaxObserver.with_args(**_WHOLE)
default_per_channel_weight_observer = PerChannelMinMaxObserver.with_args(**_CHANNELS)

default_qconfig = QConfig(default_observer, default_weight_observer)
default_per_channel_qconfig = QConfig(default_observer, default_per_channel_weight_observer)
default_dynamic_qconfig = QConfig(_DYNAMIC, default_weight_observer)
per_channel_dynamic_qconfig = QConfig(_DYNAMIC, default_per_channel_weight_observer)


def _is_per_channel(backend: str) -> bool:
    if backend not in ("x86", "fbgemm", "onednn", "qnnpack"):
        raise ValueError(f"backend is 'x86', 'fbgemm', 'onednn' or 'qnnpack', not {backend!r}")
    return backend != "qnnpack"


def get_default_qconfig(backend: str = "x86") -> QConfig:
    """Histograms for activations, and a scale for each channel of a weight but for "qnnpack"."""
    base = default_per_channel_qconfig if _is_per_channel(backend) else default_qconfig
    return QConfig(HistogramObserver.with_args(), base.weight)


def get_default_qat_qconfig(backend: str = "x86") -> QConfig:
    """`get_default_qconfig` for training: fake quantization, by moving averages."""
    channels = {"observer": MovingAveragePerChannelMinMaxObserver, **_CHANNELS}
    weight = channels if _is_per_channel(backend) else _WHOLE
    return QConfig(FakeQuantize.with_args(), FakeQuantize.with_args(**weight))


def outwards(path: str) -> list[str]:
    """The path of a module, and then those of the modules around it."""
    parts = path.split(".") if path else []
    return [".".join(parts[:count]) for count in range(len(parts), -1, -1)]


def checked(qconfig: Any) -> QConfig | None:
    if qconfig is None or isinstance(qconfig, QConfig):
        return qconfig
    raise TypeError(f"a setting is a QConfig or None, not a {type(qconfig).__name__}")


class QConfigMapping:
    """Settings by name, then by pattern, then by type, then for all. None means floating point.

    A module's setting holds for all that is in it, functional calls too, unless that has its own.
    """

    def __init__(self) -> None:
        self.global_qconfig: QConfig | None = None
        self.object_type_qconfigs: dict[Any, QConfig | None] = {}
        self.module_name_regex_qconfigs: dict[str, QConfig | None] = {}
        self.module_name_qconfigs: dict[str, QConfig | None] = {}

    def set_global(self, global_qconfig: QConfig | None) -> Self:
        """For whatever has no other setting."""
        self.global_qconfig = checked(global_qconfig)
        return self

    def set_object_type(self, object_type: Any, qconfig: QConfig | None) -> Self:
        """For a class of modules, a function, or the name of a method."""
        self.object_type_qconfigs[object_type] = checked(qconfig)
        return self

    def set_module_name_regex(self, module_name_regex: str, qconfig: QConfig | None) -> Self:
        """For the modules whose paths start with a match. The first such pattern counts."""
        re.compile(module_name_regex)
        self.module_name_regex_qconfigs[module_name_regex] = checked(qconfig)
        return self

    def set_module_name(self, module_name: str, qconfig: QConfig | None) -> Self:
        """For the module at a path such as "layer1.0.conv1"."""
        self.module_name_qconfigs[module_name] = checked(qconfig)
        return self

    def to_dict(self) -> dict[str, Any]:
        """The global setting under "", and lists of pairs under the names of the other kinds."""
        pairs = {kind: list(getattr(self, f"{kind}_qconfigs").items()) for kind in _KINDS}
        return {"": self.global_qconfig, **pairs}

    @classmethod
    def from_dict(cls, qconfig_dict: Mapping[str, Any]) -> Self:
        """From what `to_dict` gives."""
        if unknown := [key for key in qconfig_dict if key not in ("", *_KINDS)]:
            raise ValueError(f"the kinds of settings are '' and {_KINDS}, not {unknown[0]!r}")
        mapping = cls().set_global(qconfig_dict.get(""))
        for kind in _KINDS:
            for key, qconfig in qconfig_dict.get(kind, ()):
                getattr(mapping, f"set_{kind}")(key, qconfig)
        return mapping

    def _check_names(self, model: Module) -> None:
        for name in self.module_name_qconfigs:
            try:
                model.get_submodule(name)
            except AttributeError:
                raise ValueError(
                    f"a setting names {name!r}, but the model has no such module"
                ) from None

    def _own(self, path: str, types: Iterable[Any]) -> list[QConfig | None]:
        """The settings but the global one, best first, for a call in the module at `path`."""
        names, patterns = self.module_name_qconfigs, self.module_name_regex_qconfigs
        return [
            *(names[each] for each in outwards(path) if each in names),
            *(qconfig for pattern, qconfig in patterns.items() if re.match(pattern, path)),
            *(self.object_type_qconfigs[t] for t in types if t in self.object_type_qconfigs),
        ]


_KINDS = "object_type", "module_name_regex", "module_name"


def get_default_qconfig_mapping(backend: str = "x86") -> QConfigMapping:
    """`get_default_qconfig` for the whole model."""
    return QConfigMapping().set_global(get_default_qconfig(backend))


def get_default_qat_qconfig_mapping(backend: str = "x86") -> QConfigMapping:
    """`get_default_qat_qconfig` for the whole model."""
    return QConfigMapping().set_global(get_default_qat_qconfig(backend))
