"""Our transform for one of torchvision's, which is recognised without importing torchvision."""

from __future__ import annotations

import sys
from typing import Any

from .. import _steps
from . import _color, _geometry, _groups, _targets, _types
from ._base import Single

# Lambda and ToPILImage run in Python either way, and so stay as they are.
_OURS = {
    name: kind
    for module in (_color, _geometry, _groups, _targets, _types)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, (Single, _groups._Group))
}


def _is_untouched(theirs: Any) -> bool:
    """Whether calling it does what its class and its public attributes say."""
    state = vars(theirs)
    if any(state.get(name) for name in ("_forward_hooks", "_forward_pre_hooks")):
        return False
    if any(callable(getattr(type(theirs), name, None)) for name in state):
        return False
    policies = state.get("policies", state.get("_policies"))
    return policies is None or bool(policies == theirs._get_policies(theirs.policy))


def _attributes(theirs: Any, name: str, v2: bool) -> dict[str, Any]:
    state = {key: value for key, value in vars(theirs).items() if not key.startswith("_")}
    if v2 and name == "RandomCrop" and theirs.padding is not None:
        left, right, top, bottom = theirs.padding
        state["padding"] = left, top, right, bottom
    if name == "RandomErasing" and theirs.value is None:
        state["value"] = "random"
    if name in ("MixUp", "CutMix"):
        usual = getattr(theirs._labels_getter, "__name__", "") == "_find_labels_default_heuristic"
        state["labels_getter"] = "default" if usual else theirs._labels_getter
    return state


def translate(theirs: object) -> _steps.Step | None:
    """None for other types, subclasses too, and for arguments that ours refuses."""
    name = type(theirs).__name__
    if not type(theirs).__module__.startswith("torchvision.") or name not in _OURS:
        return None
    first, second = (
        type(theirs) is getattr(sys.modules.get(module), name, None)
        for module in ("torchvision.transforms", "torchvision.transforms.v2")
    )
    try:
        if not (first or second) or not _is_untouched(theirs):
            return None
        ours: Single | _groups._Group = object.__new__(_OURS[name])
        vars(ours).update(_attributes(theirs, name, second), _torchvision=True, _v2=second)
        if isinstance(ours, Single):
            ours._native()
        else:
            ours._check()
    except (AttributeError, TypeError, ValueError):
        return None
    return ours
