"""Finds and places a module's members by their dotted names."""

from __future__ import annotations

import itertools
from typing import Any

from .._C import Tensor
from ..nn._members import BUFFER, MODULE, PARAMETER, UNSAVED
from ..nn._module import Module
from ..nn.parameter import Parameter

# Attributes of a module with a graph, which are likely names for a user's layers too.
HIDDEN = "code", "graph", "save", "signature"


def attribute_at(root: Any, path: str) -> Any:
    """Raises AttributeError, with the part of the path that is missing."""
    parts = path.split(".")
    for count, name in enumerate(parts, 1):
        hidden = name in HIDDEN and name in getattr(root, "_member_roles", ())
        if not hidden and not hasattr(root, name):
            raise AttributeError(f"the module has no attribute {'.'.join(parts[:count])!r}")
        root = vars(root)[name] if hidden else getattr(root, name)
    return root


def has_attribute(root: Any, path: str) -> bool:
    """Whether `attribute_at` finds it."""
    try:
        attribute_at(root, path)
    except AttributeError:
        return False
    return True


def owner_of(root: Any, path: str) -> tuple[Any, str]:
    """The module that has the last part of the path, and that part."""
    start, _, name = path.rpartition(".")
    return attribute_at(root, start) if start else root, name


def role_at(root: Any, path: str) -> str | None:
    """What it is registered as, if it is."""
    owner, name = owner_of(root, path)
    return owner._member_roles.get(name) if isinstance(owner, Module) else None


def place(root: Module, path: str, value: Any, role: str | None = None) -> None:
    """Empty modules are made on the way. Without a role, a tensor is a buffer that is not saved."""
    *steps, last = path.split(".")
    owner = root
    for name in steps:
        if owner._member_roles.get(name) != MODULE or vars(owner)[name] is None:
            _register(owner, name, Module().train(root.training), MODULE)
        owner = vars(owner)[name]
    if isinstance(value, Module):
        _register(owner, last, value, MODULE)
    elif isinstance(value, Tensor):
        plain = BUFFER if role == BUFFER else UNSAVED
        _register(owner, last, value, PARAMETER if isinstance(value, Parameter) else plain)
    else:
        setattr(owner, last, value)


def _register(owner: Module, name: str, value: Any, role: str) -> None:
    if name in HIDDEN:
        owner._place_member(name, value, role)
    elif vars(owner).get(name) is not value:
        owner._register_member(name, value, role)


def unused_name(root: Any, stem: str, start: int = 0) -> str:
    """`stem` and a number, which `root` does not have."""
    return next(f"{stem}{i}" for i in itertools.count(start) if not hasattr(root, f"{stem}{i}"))
