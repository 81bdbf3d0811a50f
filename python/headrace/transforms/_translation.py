"""Our transform for one of torchvision's, which is recognised without importing torchvision."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from ._step import BY_NAME, Named


def is_torchvisions(function: object) -> bool:
    """Whether it is one of torchvision's functions or transforms, or derives from one."""
    owners = (function, *type(function).__mro__)
    return any(str(getattr(one, "__module__", "")).startswith("torchvision.") for one in owners)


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


def _ours(name: str, v2: bool = False, **attributes: Any) -> Named:
    ours = object.__new__(BY_NAME[name])
    vars(ours).update(attributes, _torchvision=True, _v2=v2)
    ours._check()
    return ours


def _classification(preset: Any) -> Named:
    """The steps of what a classifier's `weights.transforms()` gives."""
    how = {"interpolation": preset.interpolation, "antialias": preset.antialias}
    steps = [
        _ours("Resize", size=preset.resize_size, max_size=None, **how),
        _ours("CenterCrop", size=preset.crop_size),
        _ours("PILToTensor"),
        _ours("ConvertImageDtype", dtype=sys.modules["torch"].float32),
        _ours("Normalize", mean=preset.mean, std=preset.std, inplace=False),
    ]
    return _ours("Compose", transforms=steps)


def translate(theirs: object) -> Named | None:
    """None for other types, subclasses too, and for arguments that ours refuses."""
    name = type(theirs).__name__
    first, second, preset = (
        type(theirs) is getattr(sys.modules.get(f"torchvision.{module}"), name, None)
        for module in ("transforms", "transforms.v2", "transforms._presets")
    )
    with contextlib.suppress(AttributeError, TypeError, ValueError):
        # Lambda and ToPILImage run in Python either way, and so are not among the names.
        if (first or second) and name in BY_NAME and _is_untouched(theirs):
            return _ours(name, second, **_attributes(theirs, name, second))
        if preset and name == "ImageClassification" and _is_untouched(theirs):
            return _classification(theirs)
    return None
