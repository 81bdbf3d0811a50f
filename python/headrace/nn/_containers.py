"""Modules that are lists and dictionaries of modules or of parameters."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self

from .._C import Tensor
from ._module import Module
from .parameter import Parameter


def _position(index: Any, size: int) -> int:
    place = operator.index(index)
    if not -size <= place < size:
        raise IndexError(f"the index {place} is out of range for {size} elements")
    return place % size


def _pairs(given: Any) -> list[tuple[str, Any]]:
    pairs = list(given.items() if hasattr(given, "items") else given)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TypeError("expected a mapping, or pairs of a name and a value")
    return pairs


def _checked(modules: Iterable[Module | None]) -> list[Any]:
    listed = list(modules)
    for module in listed:
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"expected a Module, found a {type(module).__name__}")
    return listed


class _Series(Module):
    """Children by position. Inserting or deleting one numbers them all again."""

    # Kept until a member changes, so that indexing does not cost the whole list.
    _kept_children: tuple[Any, ...] | None = None

    def _listed(self) -> tuple[Any, ...]:
        listed = self._kept_children
        if listed is None:
            listed = self._kept_children = tuple(self._modules.values())
        return listed

    def _place_member(self, name: str, value: Any, role: str) -> None:
        super()._place_member(name, value, role)
        self._kept_children = None

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._kept_children = None

    def _sliced(self, members: list[tuple[str, Module]]) -> Self:
        raise NotImplementedError

    def _renumber(self, modules: list[Module]) -> None:
        self._modules = {str(i): module for i, module in enumerate(modules)}

    def __len__(self) -> int:
        return len(self._listed())

    def __iter__(self) -> Iterator[Module]:
        return iter(self._listed())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._sliced(list(self._modules.items())[index])
        modules = self._listed()
        return modules[_position(index, len(modules))]

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(list(self._modules)[_position(index, len(self))], module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index if isinstance(index, slice) else _position(index, len(modules))]
        self._renumber(modules)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def append(self, module: Module) -> Self:
        """Adds one at the end."""
        return self.extend([module])

    def extend(self, modules: Iterable[Module]) -> Self:
        """Adds several at the end."""
        before, added = self._listed(), _checked(modules)
        # A slice keeps its names, so the next number may be taken.
        free = (
            name
            for name in map(str, itertools.count(len(before)))
            if name not in self._member_roles
        )
        for module, name in zip(added, free, strict=False):
            self.add_module(name, module)
        self._kept_children = (*before, *added)
        return self

    def insert(self, index: int, module: Module) -> Self:
        """Adds one before `index`."""
        modules = list(self)
        place = len(modules) if index == len(modules) else _position(index, len(modules))
        self._renumber(modules[:place] + _checked([module]) + modules[place:])
        return self

    def pop(self, key: int | slice) -> Any:
        """Removes what is at `key`, and returns it."""
        taken = self[key]
        del self[key]
        return taken


class Sequential(_Series):
    """Calls its modules in turn. An OrderedDict gives them names."""

    def __init__(self, *args: Module | OrderedDict[str, Module]) -> None:
        super().__init__()
        if len(args) == 1 and isinstance(args[0], dict):
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            self.extend(args)  # type: ignore[arg-type]

    def _sliced(self, members: list[tuple[str, Module]]) -> Self:
        return type(self)(OrderedDict(members))

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self, *other) if isinstance(other, Sequential) else NotImplemented

    def __mul__(self, times: int) -> Sequential:
        if operator.index(times) < 1:
            raise ValueError(f"a Sequential is repeated once or more, not {times} times")
        return Sequential(*self._listed() * times)

    __rmul__ = __mul__

    def __imul__(self, times: int) -> Self:
        return self.extend(list(self * times)[len(self) :])


class ModuleList(_Series):
    """A list whose modules are children."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def _sliced(self, members: list[tuple[str, Module]]) -> Self:
        return type(self)([module for _, module in members])

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _child_lines(self) -> list[str]:
        lines = []
        for text, run in itertools.groupby(enumerate(map(repr, self)), operator.itemgetter(1)):
            first, *rest = (place for place, _ in run)
            label = f"({first}-{rest[-1]}): {len(rest) + 1} x" if rest else f"({first}):"
            lines.append(f"{label} {text}")
        return lines


class _Keyed(Module):
    """What the two dictionaries share."""

    def __init__(self, given: Any) -> None:
        super().__init__()
        self.update(() if given is None else given)

    def _key_view(self) -> KeysView[str]:
        raise NotImplementedError

    def __setitem__(self, key: str, value: Any) -> None:
        raise NotImplementedError

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return vars(self)[key]

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._key_view())

    def __iter__(self) -> Iterator[str]:
        return iter(self._key_view())

    def __contains__(self, key: str) -> bool:
        return key in self._key_view()

    def keys(self) -> KeysView[str]:
        """In the order in which they were added."""
        return self._key_view()

    def values(self) -> ValuesView[Any]:
        """In the order of the keys."""
        return dict(self).values()

    def items(self) -> ItemsView[str, Any]:
        """In the order of the keys."""
        return dict(self).items()

    def pop(self, key: str) -> Any:
        """Removes what is under `key`, and returns it."""
        taken = self[key]
        del self[key]
        return taken

    def clear(self) -> None:
        """Removes everything."""
        for key in list(self):
            del self[key]

    def update(self, given: Any, /) -> None:
        """Adds the entries of a mapping, or pairs."""
        for key, value in _pairs(given):
            self[key] = value


class ModuleDict(_Keyed):
    """A dictionary whose modules are children."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__(modules)

    def _key_view(self) -> KeysView[str]:
        return self._modules.keys()

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)


def _as_parameter(value: Any) -> Any:
    is_plain = isinstance(value, Tensor) and not isinstance(value, Parameter)
    return Parameter(value) if is_plain else value


def _described(entries: Iterable[tuple[Any, Any]]) -> str:
    def text(value: Any) -> str:
        if not isinstance(value, Tensor):
            return f"Object of type: {type(value).__name__}"
        return f"Parameter containing: [{value.dtype} of size {'x'.join(map(str, value.shape))}]"

    return "\n".join(f"  ({key}): {text(value)}" for key, value in entries)


class ParameterList(Module):
    """A list whose tensors become parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        self.extend(() if values is None else values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, str(i)) for i in range(self._size))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(_position(index, self._size)))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, str(_position(index, self._size)), _as_parameter(value))

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def append(self, value: Any) -> Self:
        """Adds one at the end."""
        setattr(self, str(self._size), _as_parameter(value))
        self._size += 1
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Adds several at the end."""
        if isinstance(values, Tensor):
            raise TypeError("a ParameterList is extended by a list, not by one tensor")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return _described(enumerate(self))


class ParameterDict(_Keyed):
    """A dictionary whose tensors become parameters. A plain dict's keys are added sorted."""

    def __init__(self, parameters: Any = None) -> None:
        self._keys: dict[str, None] = {}
        super().__init__(parameters)

    def _key_view(self) -> KeysView[str]:
        return self._keys.keys()

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"the keys of a ParameterDict are names, not {key!r}")
        if key not in self._keys and hasattr(self, key):
            raise KeyError(f"{type(self).__name__} already has an attribute {key!r}")
        setattr(self, key, _as_parameter(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        super().__delitem__(key)
        del self._keys[key]

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __or__(self, other: ParameterDict) -> ParameterDict:
        return ParameterDict([*self.items(), *other.items()])

    def __ior__(self, other: ParameterDict) -> Self:
        self.update(other)
        return self

    def update(self, given: Any, /) -> None:
        """Adds the entries of a mapping, or pairs."""
        # PyTorch sorts these, and the order of parameters is part of an optimiser's state.
        unordered = isinstance(given, Mapping) and not isinstance(given, OrderedDict)
        super().update(sorted(given.items(), key=operator.itemgetter(0)) if unordered else given)

    def get(self, key: str, default: Any = None) -> Any:
        """What is under `key`, or `default`."""
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: str, default: Any = None) -> Any:
        """What is under `key`, after `default` was put there if nothing was."""
        if key not in self:
            self[key] = default
        return self[key]

    def popitem(self) -> tuple[str, Any]:
        """Removes the last entry, and returns it."""
        if not self._keys:
            raise KeyError("popitem: the ParameterDict is empty")
        key = next(reversed(self))
        return key, self.pop(key)

    def copy(self) -> ParameterDict:
        """Another dictionary of the same parameters."""
        return ParameterDict(list(self.items()))

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        """A dictionary with `default` under each key."""
        return ParameterDict([(key, default) for key in keys])

    def extra_repr(self) -> str:
        return _described(self.items())
