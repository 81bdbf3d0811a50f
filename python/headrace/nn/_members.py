"""How a module keeps its parameters, buffers and children.

They are ordinary attributes, so that reading one costs what any attribute does. Beside them,
`_member_roles` says what each is, in the order of their registration.

Users' classes inherit these private names, so they are long enough not to be chosen by chance.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

from .._C import Tensor
from .parameter import Buffer, Parameter

if TYPE_CHECKING:
    from ._module import Module

PARAMETER, BUFFER, UNSAVED, MODULE = "parameter", "buffer", "unsaved buffer", "module"
BUFFERS = BUFFER, UNSAVED
_UNREADY = cast(dict[str, str], MappingProxyType({}))


class Members(MutableMapping[str, Any]):
    """A live view of a module's members of some roles. A new one gets the first."""

    def __init__(self, owner: Registry, *roles: str) -> None:
        self._owner = owner
        self._wanted = roles

    def __getitem__(self, name: str) -> Any:
        if self._owner._member_roles.get(name) not in self._wanted:
            raise KeyError(name)
        return vars(self._owner)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        role = self._owner._member_roles[name] if name in self else self._wanted[0]
        self._owner._place_member(name, value, role)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        delattr(self._owner, name)

    def __iter__(self) -> Iterator[str]:
        return iter(
            [name for name, role in self._owner._member_roles.items() if role in self._wanted]
        )

    def __len__(self) -> int:
        return sum(role in self._wanted for role in self._owner._member_roles.values())


def _view(*roles: str) -> Any:
    def replace(self: Registry, members: Mapping[str, Any]) -> None:
        given, view = dict(members), Members(self, *roles)
        view.clear()
        view.update(given)

    return property(lambda self: Members(self, *roles), replace)


class Registry:
    """The part of `Module` that registers and finds members."""

    _member_roles = _UNREADY
    _parameters: MutableMapping[str, Any] = _view(PARAMETER)
    _buffers: MutableMapping[str, Any] = _view(*BUFFERS)
    _modules: MutableMapping[str, Any] = _view(MODULE)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Parameter):
            self._register_member(name, value, PARAMETER, may_replace=True)
        elif isinstance(value, Buffer):
            role = BUFFER if value.persistent else UNSAVED
            self._register_member(name, value, role, may_replace=True)
        elif isinstance(value, Registry) and self._member_roles.get(name) != PARAMETER:
            self._register_member(name, value, MODULE, may_replace=True)
        elif name in self._member_roles:
            self._register_member(name, value, self._member_roles[name])
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        if name in self._member_roles:
            del self._member_roles[name]

    def _place_member(self, name: str, value: Any, role: str) -> None:
        if self._member_roles is _UNREADY:
            raise AttributeError(
                f"{type(self).__name__} must call super().__init__() before it sets {name!r}"
            )
        if not _same_list(self._member_roles.get(name), role):
            self._member_roles.pop(name, None)
        self._member_roles[name] = role
        vars(self)[name] = value

    def _register_member(self, name: str, value: Any, role: str, may_replace: bool = False) -> None:
        if not isinstance(name, str):
            raise TypeError(f"the name of a {role} must be a str, not {name!r}")
        if not name or "." in name:
            raise KeyError(f"the name of a {role} may not be empty or have a dot: {name!r}")
        replaces = may_replace or _same_list(self._member_roles.get(name), role)
        # A property would hide the member.
        if hasattr(getattr(type(self), name, None), "__set__") or (
            not replaces and hasattr(self, name)
        ):
            raise KeyError(f"{type(self).__name__} already has an attribute {name!r}")
        kind = {PARAMETER: Parameter, MODULE: Registry}.get(role, Tensor)
        if value is not None and not isinstance(value, kind):
            wanted = "Module" if role == MODULE else kind.__name__
            raise TypeError(
                f"the {role} {name!r} must be a {wanted} or None, not a {type(value).__name__}"
            )
        if role == PARAMETER and isinstance(value, Parameter) and not value.is_leaf:
            raise ValueError(f"the parameter {name!r} must be a leaf, but it has a history")
        self._place_member(name, value, role)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Adds a parameter. None keeps its place, and is left out of every list."""
        self._register_member(name, param, PARAMETER)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds a tensor that is converted with the module and, if `persistent`, saved with it."""
        self._register_member(name, tensor, BUFFER if persistent else UNSAVED)

    def add_module(self, name: str, module: Module | None) -> None:
        """Adds a child."""
        self._register_member(name, module, MODULE)

    register_module = add_module

    def _own_members(self, *roles: str) -> list[tuple[str, Any]]:
        # A training step may list the parameters, and a comprehension would cost a call more.
        values, found = self.__dict__, []
        for name, role in self._member_roles.items():
            if role in roles and (value := values[name]) is not None:
                found.append((name, value))
        return found

    def _members_by_path(
        self, roles: tuple[str, ...], prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        for path, owner in owners:
            for name, member in owner._own_members(*roles):
                if not (remove_duplicate and id(member) in seen):
                    seen.add(id(member))
                    yield f"{path}.{name}" if path else name, member

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first, without those in `memo`."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, cast("Module", self)
        for name, child in self._own_members(MODULE):
            path = f"{prefix}.{name}" if prefix else name
            yield from child.named_modules(memo, path, remove_duplicate)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The modules directly below this one, each once."""
        return self._members_by_path((MODULE,), "", False, True)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters, under their dotted names. A shared one has the first of its names."""
        return self._members_by_path((PARAMETER,), prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers, under their dotted names."""
        return self._members_by_path(BUFFERS, prefix, recurse, remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """`named_modules` without the names."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def children(self) -> Iterator[Module]:
        """`named_children` without the names."""
        return (child for _, child in self.named_children())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """`named_parameters` without the names."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """`named_buffers` without the names."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def _member_at_path(self, target: str, *roles: str) -> Any:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        found = getattr(owner, name, None)
        is_module = roles == (MODULE,) and isinstance(found, Registry)
        if not is_module and (found is None or owner._member_roles.get(name) not in roles):
            raise AttributeError(f"{type(self).__name__} has no {roles[0]} {target!r}")
        return found

    def get_submodule(self, target: str) -> Module:
        """The module of this dotted name. The empty name is this one."""
        return cast("Module", self._member_at_path(target, MODULE) if target else self)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter of this dotted name."""
        return cast(Parameter, self._member_at_path(target, PARAMETER))

    def get_buffer(self, target: str) -> Tensor:
        """The buffer of this dotted name."""
        return cast(Tensor, self._member_at_path(target, *BUFFERS))

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Puts `module` at this dotted name. If `strict`, there must be one already."""
        if not target or not isinstance(module, Registry):
            raise ValueError(
                f"set_submodule needs a name and a Module, not {target!r} and "
                f"a {type(module).__name__}"
            )
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        if strict or hasattr(owner, name):
            self.get_submodule(target)
        setattr(owner, name, module)


def _same_list(one: str | None, other: str) -> bool:
    return one == other or (one in BUFFERS and other in BUFFERS)
