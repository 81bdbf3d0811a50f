"""Lists what a package shows its users: modules, their names, members of classes, and arguments.

Nothing here depends on the version of Python, so what other packages define is left out, and so
are annotations and the special methods that Python adds by itself.
"""

import ast
import dataclasses
import enum
import functools
import importlib
import inspect
import pkgutil
import re
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_PROTOCOLS = (
    "abs bool complex contains delitem dlpack_device enter eq exit float fspath ge getitem "
    "getitems gt index int invert iter le len lt neg next pos reversed setitem"
)
# Python passes these their arguments by position, so only their presence is a promise.
PROTOCOLS = {f"__{name}__" for name in _PROTOCOLS.split()} | {
    f"__{side}{name}__" for name in _ARITHMETIC.split() for side in ("", "r", "i")
}
CALLED_BY_KEYWORD = {"__array__", "__call__", "__dlpack__", "__headrace_function__"}
# PyTorch's own manual has these, underscore and all.
UNDERSCORED = {"_base", "_indices", "_nnz", "_values", "_version"}
# Only headrace makes these, so the arguments of their constructors are no promise.
MADE_INSIDE = {
    "GradBucket",
    "GraphContext",
    "Node",
    "ProcessGroup",
    "ScriptModule",
    "Value",
    "Work",
}
# Python gives these to each named tuple that is made in C.
_COUNTS = {"n_fields", "n_sequence_fields", "n_unnamed_fields"}


@dataclasses.dataclass
class Name:
    """One public name. A member that a public base has in the same form is named only there."""

    path: str
    #: module, class, function, static, special, property (read-only), attribute, value or alias.
    kind: str
    #: The parameters of each overload, as Python writes them, without `self` and types.
    calls: tuple[str, ...] = ()
    #: A class's nearest public bases, or the name that an alias stands for.
    links: tuple[str, ...] = ()
    doc: str = dataclasses.field(default="", compare=False)
    thing: Any = dataclasses.field(default=None, compare=False)


def split(parameters: str) -> list[str]:
    """At the commas that are in no brackets or quotes."""
    parts, depth = [""], 0
    for token in re.findall(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|.""", parameters):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def _default_text(value: Any) -> str:
    if isinstance(value, enum.Enum):
        return value.name
    if type(value) in (tuple, list):
        items = ", ".join(map(_default_text, value))
        return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, types.NoneType | int | float | str | bytes):
        return repr(value)
    if hasattr(value, "__name__"):
        return str(value.__name__)
    return f"<{type(value).__name__}>" if " at 0x" in repr(value) else repr(value)


def _without_types(signature: str) -> list[str]:
    """Of a native function's "name(a: int, b: str = 'x') -> None"."""
    parts = split(signature[signature.index("(") + 1 : signature.rindex(") ->")])
    return [re.sub(r":.*?( = |$)", lambda it: it[1].strip(), part, count=1) for part in parts]


def _python_parameters(function: Any) -> list[str]:
    parts: list[str] = []
    before: Any = None
    for it in inspect.signature(function).parameters.values():
        if before is it.POSITIONAL_ONLY and it.kind is not before:
            parts.append("/")
        if it.kind is it.KEYWORD_ONLY and before not in (it.kind, it.VAR_POSITIONAL):
            parts.append("*")
        stars = "*" * (it.kind is it.VAR_POSITIONAL) + "**" * (it.kind is it.VAR_KEYWORD)
        default = "" if it.default is it.empty else f"={_default_text(it.default)}"
        parts.append(stars + it.name + default)
        before = it.kind
    return [*parts, "/"] if before is inspect.Parameter.POSITIONAL_ONLY else parts


def _pybind_signatures(function: Any) -> list[str]:
    pattern = rf"^(?:\d+\. )?{getattr(function, '__name__', '')}\(.*\) -> .*$"
    return re.findall(pattern, function.__doc__ or "", re.MULTILINE)


def _overloads(function: Any) -> list[list[str]]:
    if hasattr(function, "_signatures"):  # From the table of operators.
        return [_without_types(signature) for signature, _ in function._signatures]
    if not inspect.isfunction(function) and (signatures := _pybind_signatures(function)):
        overloads = [_without_types(signature) for signature in signatures]
        return [[*it, "/"] if "arg0" in it and "/" not in it else it for it in overloads]
    if isinstance(function, types.MethodDescriptorType):  # Size.numel, which takes nothing.
        return [[]]
    return [_python_parameters(function)]


def _is_function(thing: Any) -> bool:
    # `inspect.isroutine` takes a `functools.partial` for one too, from Python 3.14 on.
    kinds = types.FunctionType, types.BuiltinFunctionType
    return isinstance(inspect.unwrap(thing), kinds) or hasattr(thing, "_signatures")


def calls_of(function: Any, bound: bool = False) -> tuple[str, ...]:
    """With `bound`, the first parameter is the object or its class."""
    calls = []
    for parts in _overloads(function):
        kept = parts[1:] if bound and parts and not parts[0].startswith("*") else parts
        calls.append(", ".join(kept[1:] if kept[:1] == ["/"] else kept))
    return tuple(dict.fromkeys(calls))


def _words(doc: object, name: str) -> str:
    """A docstring without the signatures that tools write into it."""
    made = rf"^\s*((\d+\. )?{re.escape(name)}\(.*|Overloaded function\.)$"
    return re.sub(made, "", doc, flags=re.MULTILINE).strip() if isinstance(doc, str) else ""


@functools.cache
def _class_bodies(file: str) -> dict[str, ast.ClassDef]:
    body = ast.parse(Path(file).read_bytes()).body if file.endswith(".py") else []
    return {node.name: node for node in body if isinstance(node, ast.ClassDef)}


@functools.cache
def _attributes(kind: type) -> set[str]:
    """Those that its source declares, or assigns to `self`. The class object does not know them."""
    functions = [it for it in vars(kind).values() if inspect.isfunction(it)]
    # A class may give a public module as its own.
    homes = [kind.__module__, *(it.__module__ for it in functions)]
    files = (getattr(sys.modules.get(home), "__file__", None) or "" for home in homes)
    found = (_class_bodies(file).get(kind.__name__) for file in files)
    if (body := next(filter(None, found), None)) is None:
        return set()
    declared = {ast.unparse(it.target) for it in body.body if isinstance(it, ast.AnnAssign)}
    return declared | {
        it.attr
        for it in ast.walk(body)
        if isinstance(it, ast.Attribute)
        and isinstance(it.ctx, ast.Store)
        and ast.unparse(it.value) == "self"
    }


def public_modules(package: str) -> list[types.ModuleType]:
    """The package, and every module in it that has no underscore in front. It imports them."""
    modules = [importlib.import_module(package)]
    for found in pkgutil.iter_modules(getattr(modules[0], "__path__", [])):
        if not found.name.startswith("_"):
            modules += public_modules(f"{package}.{found.name}")
    return modules


def shown_by(module: types.ModuleType) -> list[str]:
    """`dir` adds the names that `import *` must not hide, such as `sum`."""
    listed = getattr(module, "__all__", ())
    return sorted({*listed, *(name for name in dir(module) if not name.startswith("_"))})


class _Walk:
    def __init__(self, package: str) -> None:
        self._package = package
        modules = public_modules(package)
        self._things: dict[str, Any] = {module.__name__: module for module in modules}
        for module in modules:
            for name in shown_by(module):
                self._things.setdefault(f"{module.__name__}.{name}", getattr(module, name))

        def nearness(path: str) -> tuple[bool, int, str]:
            own = getattr(self._things[path], "__name__", "")
            return not f".{path}".endswith(f".{own}"), path.count("."), path

        # Of the paths to one thing, the shortest that ends in its own name is its home.
        self._homes: dict[int, str] = {}
        for path in sorted(self._things, key=nearness):
            if callable(thing := self._things[path]) or inspect.ismodule(thing):
                self._homes.setdefault(id(thing), path)

    def names(self) -> Iterator[Name]:
        for path, thing in sorted(self._things.items()):
            yield from self._name(path, thing)

    def _ours(self, thing: Any) -> bool:
        return str(getattr(thing, "__module__", "")).partition(".")[0] == self._package

    def _name(self, path: str, thing: Any) -> Iterator[Name]:
        doc = _words(thing.__doc__, getattr(thing, "__name__", ""))
        if (home := self._homes.get(id(thing), path)) != path:
            yield Name(path, "alias", links=(home,), thing=thing)
        elif inspect.ismodule(thing):
            yield Name(path, "module", doc=doc, thing=thing)
        elif isinstance(thing, type) and self._ours(thing):
            yield from self._class(path, thing)
        elif _is_function(thing) and self._ours(thing):
            yield Name(path, "function", calls_of(thing), doc=doc, thing=thing)
            yield from self._result(path, thing)
        else:
            yield Name(path, "value", thing=thing)
            if self._ours(type(thing)) and id(type(thing)) not in self._homes:
                yield from self._members(path, type(thing), [])

    def _result(self, path: str, function: Any) -> Iterator[Name]:
        """What a function returns has public members, even if its class has no public name."""
        function = inspect.unwrap(function)
        if not inspect.isfunction(function):
            return
        kind = function.__annotations__.get("return")
        if isinstance(kind, str):
            first, *rest = re.split(r"[\[ ]", kind)[0].split(".")
            kind = function.__globals__.get(first)
            for name in rest:
                kind = getattr(kind, name, None)
        if isinstance(kind, type) and self._ours(kind):
            home = self._homes.setdefault(id(kind), f"{path}.return")
            if home.endswith(".return"):
                yield from self._name(f"{path}.return", kind)

    def _public_bases(self, kind: type) -> list[type]:
        found: list[type] = []
        for base in kind.__mro__[1:]:
            named = not self._homes.get(id(base), ".return").endswith(".return")
            foreign = not self._ours(base) and not base.__name__.startswith(("_", "pybind11_"))
            hidden = base is object or any(base in it.__mro__ for it in found)
            if (named or foreign) and not hidden:
                found.append(base)
        return found

    def _class(self, path: str, kind: type) -> Iterator[Name]:
        bases = self._public_bases(kind)
        links = tuple(self._homes[id(it)] if self._ours(it) else f"<{it.__name__}>" for it in bases)
        calls = () if path.endswith(".return") else self._constructor(kind)
        yield Name(path, "class", calls, links, _words(kind.__doc__, kind.__name__), kind)
        yield from self._members(path, kind, bases)

    def _constructor(self, kind: type) -> tuple[str, ...]:
        if issubclass(kind, enum.Enum) or kind.__name__ in MADE_INSIDE:
            return ()
        for owner in filter(self._ours, kind.__mro__):
            for name in ("__init__", "__new__"):
                made = getattr(owner, name) if name in vars(owner) else None
                if made and (inspect.isfunction(made) or _pybind_signatures(made)):
                    return calls_of(made, bound=True)
        return ()

    def _members(self, path: str, kind: type, bases: list[type]) -> Iterator[Name]:
        inherited = [self._own_members(base) for base in bases]
        for name, member in sorted(self._own_members(kind).items()):
            above = next((it[name] for it in inherited if name in it), None)
            # An override without words of its own is described by its base.
            doc = member.doc or (above.doc if above else "")
            if member != above:
                yield dataclasses.replace(member, path=f"{path}.{name}", doc=doc)
                yield from self._result(f"{path}.{name}", member.thing)

    @functools.cache  # noqa: B019
    def _own_members(self, kind: type) -> dict[str, Name]:
        """Inherited ones too, but none that another package defines."""
        members: dict[str, Name] = {}
        special = PROTOCOLS | CALLED_BY_KEYWORD | UNDERSCORED
        for owner in filter(self._ours, reversed(kind.__mro__)):
            for name in _attributes(owner) - members.keys():
                if not name.startswith("_") and not hasattr(kind, name):
                    members[name] = Name(name, "attribute")
            for name, thing in vars(owner).items():
                if name in special and thing is None:
                    members.pop(name, None)
                elif name in special or not (name.startswith("_") or name in _COUNTS):
                    members[name] = _member(kind, name, thing)
        if issubclass(kind, enum.Enum):
            members |= {name: Name(name, "value") for name in kind.__members__}
        return members


def _member(kind: type, name: str, thing: Any) -> Name:
    if name in PROTOCOLS:
        return Name(name, "special")
    docs = (getattr(vars(it)[name], "__doc__", "") for it in kind.__mro__ if name in vars(it))
    doc = next(filter(None, (_words(it, name) for it in docs)), "")
    if isinstance(thing, property):
        return Name(name, "attribute" if thing.fset else "property", doc=doc, thing=thing)
    if isinstance(thing, types.GetSetDescriptorType | functools.cached_property):
        return Name(name, "property", doc=doc, thing=thing)
    if isinstance(thing, staticmethod | classmethod):
        calls = calls_of(thing.__func__, bound=isinstance(thing, classmethod))
        return Name(name, "static", calls, doc=doc, thing=thing.__func__)
    if callable(thing) and hasattr(thing, "__get__"):
        return Name(name, "function", calls_of(thing, bound=True), doc=doc, thing=thing)
    return Name(name, "attribute")


def public_names(package: str) -> list[Name]:
    """Every public name of the package, in the order of their paths."""
    return sorted(_Walk(package).names(), key=lambda name: name.path.split("."))
