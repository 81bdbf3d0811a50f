"""What Lightning's checkpoints need to know, and do not tell a loader.

Its training loop reads one batch ahead where it has no length. It does not read an epoch to its
end where it has one, and expects the first iterator after a restart to give the next epoch.
"""

from __future__ import annotations

import sys
from typing import Any

from .._stateful import is_stateful

_PACKAGES = ("lightning.", "pytorch_lightning.")


def _callers(most: int) -> list[Any]:
    frames: list[Any] = []
    frame = sys._getframe(2)
    while frame.f_back is not None and len(frames) < most:
        frame = frame.f_back
        frames.append(frame)
    return [it for it in frames if str(it.f_globals.get("__name__")).startswith(_PACKAGES)]


def is_calling() -> bool:
    """Whether Lightning called the function that calls this."""
    return bool(_callers(2))


def withheld_states() -> list[tuple[Any, Any]]:
    """The loaders and states of a checkpoint from an epoch's end, which Lightning does not load.

    They are given once, when the training loop makes its first iterator.
    """
    for frame in _callers(8):
        loop = frame.f_locals.get("self") if frame.f_code.co_name == "setup_data" else None
        if loop is not None and (states := getattr(loop, "_combined_loader_states_to_load", None)):
            loop._combined_loader_states_to_load = []
            loaders = [it for it in loop._combined_loader.flattened if is_stateful(it)]
            return list(zip(loaders, states, strict=True)) if len(loaders) == len(states) else []
    return []


def standing() -> dict[str, bool]:
    """The arguments of `Progress.describe`, if a training loop is saving a checkpoint."""
    for frame in _callers(6):
        if frame.f_code.co_name == "on_save_checkpoint":
            fetcher = getattr(frame.f_locals.get("self"), "_data_fetcher", None)
            over = bool(getattr(fetcher, "done", False))
            return {"behind": not over and bool(getattr(fetcher, "batches", None)), "over": over}
    return {}
