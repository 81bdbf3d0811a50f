"""Finds the native pipe behind a dataset, so that its samples never pass through Python."""

from __future__ import annotations

import contextlib
from typing import Any

from .. import _C, _dataset, _samples
from .._peers import torch_data
from ..datapipes._foreign import shuffles
from ..datapipes._pipe import Chainable, DataPipe, native_of


def _behaves_as(dataset: object, name: str) -> bool:
    """Whether it is headrace's or PyTorch's class of this name, with its fetching unchanged."""
    return any(
        kind is not None
        and isinstance(dataset, kind)
        and all(
            getattr(type(dataset), method, None) is getattr(kind, method, None)
            for method in ("__getitem__", "__getitems__", "__len__")
        )
        for kind in (getattr(_dataset, name), torch_data(name))
    )


def python_pipe(dataset: Any, intake: _C.Intake, columns: list[_C.Tensor] | None = None) -> _C.Pipe:
    name = _samples.function_name(type(dataset))
    size = 0
    # With a sampler of its own, PyTorch never asks a dataset for its length.
    with contextlib.suppress(Exception):
        size = len(dataset)
    return _C.python_dataset(dataset, name, size, intake, columns or [])


def _table(dataset: Any) -> _C.Pipe | None:
    columns = [t if isinstance(t, _C.Tensor) else _C.plain_array(t) for t in dataset.tensors]
    tensors = [column for column in columns if isinstance(column, _C.Tensor) and column.ndim > 0]
    if len(tensors) < len(columns) or len({len(tensor) for tensor in tensors}) != 1:
        return None
    return python_pipe(dataset, _C.Intake.stacked, tensors)


def _subset(dataset: Any, stacking: bool) -> _C.Pipe | None:
    # Natively, each epoch's shuffle would move other samples into the subset.
    inner = None if shuffles(dataset.dataset) else native_pipe(dataset.dataset, stacking)
    if inner is None or not inner.has_random_access():
        return None
    indices = dataset.indices.tolist() if hasattr(dataset.indices, "tolist") else dataset.indices
    try:
        return _C.subset_pipe(inner, indices)
    except TypeError:
        return None


def native_pipe(dataset: Any, stacking: bool) -> _C.Pipe | None:
    """`stacking` says that samples will be collated by the default rules and no others."""
    if isinstance(dataset, DataPipe) and _dataset.is_iterable_dataset(dataset):
        # A source written in Python is read once, on the order side, not once in each worker.
        return native_of(dataset)
    if isinstance(dataset, Chainable):
        return dataset._native_pipe()
    if _behaves_as(dataset, "Subset"):
        return _subset(dataset, stacking)
    if _behaves_as(dataset, "ConcatDataset"):
        parts = [native_pipe(part, False) for part in dataset.datasets]
        usable = [part for part in parts if part is not None and part.has_random_access()]
        return _C.concat_pipe(usable) if len(usable) == len(parts) else None
    if stacking and not _samples.registered and _behaves_as(dataset, "TensorDataset"):
        return _table(dataset)
    return None
