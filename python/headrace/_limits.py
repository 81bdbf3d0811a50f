"""The sizes past which input is refused."""

from __future__ import annotations

import operator

from . import _C


def get_limits() -> dict[str, int]:
    """Each limit of this process, by its name."""
    return _C.limits()


def set_limits(**limits: int) -> dict[str, int]:
    """Changes limits for this process and the workers that it starts later, and gives the old ones.

    They are `member_bytes`, `expansion`, `image_pixels`, `line_bytes`, `nesting` and
    `archive_nesting`.
    """
    before = _C.limits()
    _C.set_limits({name: operator.index(value) for name, value in limits.items()})
    return before
