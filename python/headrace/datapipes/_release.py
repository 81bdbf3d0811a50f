"""Ties a pickle to the release that made it, where it holds parts that any release may change."""

from __future__ import annotations

import pickle
from typing import Any

from .. import _C


# Pickles of every release name this function, so it stays where it is.
def check(release: str) -> None:
    if release != _C.version:
        raise pickle.UnpicklingError(
            f"this pipe or dataset was pickled by headrace {release}, and this is {_C.version}. "
            "Make it again from its code; a loader's state_dict() lasts between releases."
        )


class _Stamp:
    def __reduce__(self) -> tuple[Any, ...]:
        return check, (_C.version,)


def stamped(owner: object, attributes: dict[str, Any]) -> Any:
    """What `owner.__getstate__` returns: these attributes, and the slots of a user's subclass."""
    # The stamp comes first, and so is checked before the rest is loaded.
    state = {"_release": None} | attributes | {"_release": _Stamp()}
    usual = object.__getstate__(owner)
    return (state, usual[1]) if isinstance(usual, tuple) else state
