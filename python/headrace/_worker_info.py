"""What a worker knows of itself, as headrace's and PyTorch's `get_worker_info` tell it."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import threading
from collections.abc import Iterator
from typing import Any

from ._peers import torch_data


@dataclasses.dataclass(frozen=True)
class WorkerInfo:
    """A worker's number, their count, its seed, and its own replica of the dataset."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_of_thread = threading.local()
_of_process: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Describes the worker that calls it, ours or PyTorch's. None outside a worker."""
    info: WorkerInfo | None = getattr(_of_thread, "info", _of_process)
    theirs = torch_data("get_worker_info")
    return info if theirs is None else theirs() or info


@contextlib.contextmanager
def outside_any_worker() -> Iterator[None]:
    """Has both libraries' `get_worker_info` answer None, so that no dataset splits itself."""
    module = sys.modules.get("torch.utils.data._utils.worker")
    hidden = [(vars(_of_thread), "info"), (vars(_of_thread), "torch_info")]
    hidden += [(vars(module), "_worker_info")] if module else []
    saved = [(scope, name, scope[name]) for scope, name in hidden if name in scope]
    for scope, name in hidden:
        scope[name] = None
    try:
        yield
    finally:
        for scope, name in hidden[:2]:
            del scope[name]
        for scope, name, value in saved:
            scope[name] = value


def _torch_answer() -> Any:
    scope = globals()
    return getattr(scope["_headrace_thread"], "torch_info", scope["_worker_info"])


def publish(info: WorkerInfo, in_process: bool) -> None:
    global _of_process
    module: Any = sys.modules.get("torch.utils.data._utils.worker")
    theirs = module and module.WorkerInfo(**vars(info))
    if in_process:
        vars(_of_thread).clear()
        _of_process = info
        if module:
            module._worker_info = theirs
        return
    _of_thread.info, _of_thread.torch_info = info, theirs
    if module:
        # PyTorch's answer is one global, and datasets have imported the function by name. Left so,
        # each thread would read the whole of a dataset that splits itself.
        module._headrace_thread = _of_thread
        module.get_worker_info.__code__ = _torch_answer.__code__
