"""What Lightning's checkpoints need to know, and do not tell a loader.

Its training loop reads one batch ahead where it has no length. It does not read an epoch to its
end where it has one, and expects the first iterator after a restart to give the next epoch.
"""

from __future__ import annotations

import sys
from typing import Any

_PACKAGES = ("lightning.", "pytorch_lightning.")


def _callers(most: int) -> list[Any]:
    frames, frame = [], sys._getframe(2)
    while frame.f_back is not None and len(frames) < most:
        frame = frame.f_back
        frames.append(frame)
    return [it for it in frames if str(it.f_globals.get("__name__")).startswith(_PACKAGES)]


def is_calling() -> bool:
    """Whether Lightning called the function that calls this."""
    return bool(_callers(2))


def standing() -> dict[str, bool]:
    """The arguments of `Progress.describe`, if a training loop is saving a checkpoint."""
    for frame in _callers(6):
        if frame.f_code.co_name == "on_save_checkpoint":
            fetcher = getattr(frame.f_locals.get("self"), "_data_fetcher", None)
            over = bool(getattr(fetcher, "done", False))
            return {"behind": not over and bool(getattr(fetcher, "batches", None)), "over": over}
    return {}
