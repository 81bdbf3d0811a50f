"""Quantization of weights alone, which needs neither a trace nor data."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .._C import dtype as _dtype
from ..nn import Linear, Module, MultiheadAttention
from ._observed import ObservedLayer, is_dynamic
from ._settings import QConfigMapping, default_dynamic_qconfig


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Says which module an error is about."""
    try:
        yield
    except (TypeError, ValueError, RuntimeError) as error:
        error.args = (f"cannot quantize {path or 'the model'!r}: {error}",)
        raise


def quantize_dynamic(
    model: Module,
    qconfig_spec: Collection[Any] | Mapping[Any, Any] | None = None,
    dtype: _dtype = _dtype.int8,
    *,
    inplace: bool = False,
) -> Any:
    """The model in eval mode, with int8 `Linear` layers that quantize each input by its range.

    `qconfig_spec` is a set of the classes and paths of modules to convert, or a dict from those
    to a dynamic `QConfig` or None.
    """
    if not isinstance(model, Module):
        raise TypeError(f"quantize_dynamic: model must be a Module, not {type(model).__name__}")
    if dtype != _dtype.int8:
        raise ValueError(f"quantize_dynamic: dtype must be qint8, not {dtype}")
    spec = {Linear} if qconfig_spec is None else qconfig_spec
    if isinstance(spec, str) or not isinstance(spec, Collection):
        raise TypeError(f"quantize_dynamic: qconfig_spec must be a set or a dict, not {spec!r}")
    if not isinstance(spec, Mapping):
        spec = dict.fromkeys(spec, default_dynamic_qconfig)
    mapping = QConfigMapping()
    for key, qconfig in spec.items():
        (mapping.set_module_name if isinstance(key, str) else mapping.set_object_type)(key, qconfig)
        if qconfig is not None and not is_dynamic(qconfig):
            raise ValueError(f"quantize_dynamic: the setting of {key!r} is not a dynamic one")
    mapping._check_names(model)
    model = model if inplace else copy.deepcopy(model)
    swaps: list[tuple[Module, str, Module]] = []
    unconverted: list[str] = []

    def converted(module: Module, path: str, types: tuple[type, ...]) -> Module:
        types = type(module), *types
        qconfig = next(iter(mapping._own(path, types)), None)
        if type(module) is Linear and qconfig is not None and not module._call_hooks:
            with naming(path):
                return ObservedLayer(qconfig, module.weight, module.bias).converted()
        is_named = spec.get(path, spec.get(type(module))) is not None
        if is_named and qconfig is not None and not module._modules:
            unconverted.append(f"{path!r} ({type(module).__name__})")
        if isinstance(module, MultiheadAttention):
            return module  # It reads its layer's weight, and does not call it.
        for name, child in module._modules.items():
            if child is not None:
                swaps.append((module, name, converted(child, f"{path}.{name}".lstrip("."), types)))
        return module

    # Nothing changes unless all can be converted.
    result = converted(model, "", ())
    if unconverted:
        message = "only Linear layers without hooks are quantized, so these stay in float: "
        warnings.warn(message + ", ".join(unconverted), stacklevel=2)
    for parent, name, child in swaps:
        setattr(parent, name, child)
    return result.eval()
