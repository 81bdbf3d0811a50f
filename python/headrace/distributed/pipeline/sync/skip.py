"""Tensors that pass over layers of a `Sequential`, and so over stages of a `Pipe`."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from ...._C import Tensor
from ....nn import Module, Sequential

__all__ = ["Namespace", "pop", "skippable", "stash", "verify_skippables"]
__dir__ = __all__.copy

_Class = TypeVar("_Class", bound=type[Module])


class Namespace:
    """Keeps apart the skip connections of layers that use the same names: `layer.isolate(it)`."""


_Key = tuple[Namespace | None, str]


class stash(NamedTuple):  # noqa: N801
    """`yield stash(name, tensor)` in a skippable layer keeps the tensor for a later one."""

    name: str
    tensor: Tensor | None


class pop(NamedTuple):  # noqa: N801
    """`tensor = yield pop(name)` in a skippable layer takes what an earlier one stashed."""

    name: str


class _Shelf(threading.local):
    def __init__(self) -> None:
        self.tensors: dict[_Key, Tensor | None] = {}


_shelf = _Shelf()


class _Skippable:
    _stashed_names: frozenset[str]
    _popped_names: frozenset[str]

    def isolate(self, ns: Namespace, *, only: Iterable[str] | None = None) -> Any:
        """Moves this layer's names, or `only` these, into `ns`. It returns the layer."""
        names = self._stashed_names | self._popped_names if only is None else only
        vars(self).setdefault("_skip_namespaces", {}).update(dict.fromkeys(names, ns))
        return self

    def _skip_key(self, name: str) -> _Key:
        return vars(self).get("_skip_namespaces", {}).get(name), name

    def _obey(self, command: object, to_stash: set[str], to_pop: set[str]) -> Tensor | None:
        if not isinstance(command, (stash, pop)):
            raise TypeError(f"a skippable layer may yield stash() and pop(), not {command!r}")
        left, verb = (to_stash, "stash") if isinstance(command, stash) else (to_pop, "pop")
        if command.name not in left:
            raise RuntimeError(
                f"{type(self).__name__} cannot {verb} {command.name!r}, which it did not declare "
                "or has used already"
            )
        left.remove(command.name)
        key = self._skip_key(command.name)
        if isinstance(command, stash):
            _shelf.tensors[key] = command.tensor
            return None
        if key not in _shelf.tensors:
            raise RuntimeError(f"{type(self).__name__} pops {command.name!r}, which is not stashed")
        return _shelf.tensors.pop(key)

    def _run_skipping(self, result: Any) -> Any:
        to_stash, to_pop = set(self._stashed_names), set(self._popped_names)
        if isinstance(result, Generator):
            answer = None
            try:
                while True:
                    answer = self._obey(result.send(answer), to_stash, to_pop)
            except StopIteration as end:
                result = end.value
        if forgotten := sorted(to_stash | to_pop):
            raise RuntimeError(f"{type(self).__name__} declares {forgotten}, and did not use them")
        return result


def skippable(stash: Iterable[str] = (), pop: Iterable[str] = ()) -> Callable[[_Class], _Class]:
    """Lets the `forward` of a module's class yield `stash` and `pop` for each of these names."""
    names = {"_stashed_names": frozenset(stash), "_popped_names": frozenset(pop)}

    def decorate(base: _Class) -> Any:
        @functools.wraps(base.forward)
        def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
            return self._run_skipping(base.forward(self, *args, **kwargs))

        identity = {name: getattr(base, name) for name in ("__module__", "__qualname__", "__doc__")}
        return type(base.__name__, (base, _Skippable), {"forward": forward, **names, **identity})

    return decorate


def _uses(module: Module) -> Iterator[tuple[str, _Key]]:
    """Each "stash" and "pop" of the layers in `module`, in their order."""
    for _, layer in module.named_modules(remove_duplicate=False):
        if isinstance(layer, _Skippable):
            yield from (("pop", layer._skip_key(name)) for name in sorted(layer._popped_names))
            yield from (("stash", layer._skip_key(name)) for name in sorted(layer._stashed_names))


def verify_skippables(module: Sequential) -> None:
    """Raises TypeError unless each name is stashed once, and then popped once."""
    stashed: set[_Key] = set()
    popped: set[_Key] = set()
    problems = []
    for verb, key in _uses(module):
        seen = stashed if verb == "stash" else popped
        if key in seen:
            problems.append(f"two layers {verb} {key[1]!r}, and are not isolated by a Namespace")
        elif verb == "pop" and key not in stashed:
            problems.append(f"{key[1]!r} is popped before it is stashed")
        seen.add(key)
    problems += sorted(f"{name!r} is stashed and never popped" for _, name in stashed - popped)
    if problems:
        raise TypeError("the skip connections do not match: " + "; ".join(problems))
