"""Attributes that stand for the engine's switches."""

from .. import _C


class Switch:
    """True or False."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __set_name__(self, owner: type, attribute: str) -> None:
        self._attribute = attribute

    def __get__(self, instance: object, owner: type | None = None) -> bool:
        return _C.get_backend_switch(self._name)

    def __set__(self, instance: object, value: bool) -> None:
        if not isinstance(value, bool):
            raise TypeError(f"{self._attribute} must be True or False, not {value!r}")
        _C.set_backend_switch(self._name, value)


class Precision:
    """A switch for TF32 by its other name, as "ieee" or "tf32"."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> str:
        return "tf32" if _C.get_backend_switch(self._name) else "ieee"

    def __set__(self, instance: object, value: str) -> None:
        if value not in ("ieee", "tf32"):
            raise ValueError(f"fp32_precision must be 'ieee' or 'tf32', not {value!r}")
        _C.set_backend_switch(self._name, value == "tf32")
