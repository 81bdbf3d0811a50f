"""Writes models as ONNX files. It does not need the `onnx` package."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

from . import _C, _paths, jit, nn
from ._C import Tensor
from ._saving import is_path, whole_writer

__all__ = [
    "GraphContext",
    "Value",
    "export",
    "register_custom_op_symbolic",
    "unregister_custom_op_symbolic",
]
__dir__ = __all__.copy

_OPSET = 18
_translations: dict[str, Callable[..., Any]] = {}
_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {"i": int, "f": float, "s": str}


class Value:
    """A tensor of the model that is being written.

    An argument of a translation has the `dtype` and `shape` that it had for the example inputs.
    """

    def __init__(self, name: str, example: Tensor | None = None) -> None:
        self.name = name
        self.dtype = None if example is None else example.dtype
        self.shape = None if example is None else example.shape

    def __repr__(self) -> str:
        return f"Value({self.name!r})"


def _attribute(keyword: str, given: Any) -> tuple[str, Any]:
    name, _, letter = keyword.rpartition("_")
    if letter == "t" and isinstance(given, Tensor):
        return name, given
    if not name or letter not in _ATTRIBUTES:
        raise TypeError(
            f"the attribute {keyword!r} must end in _i, _f or _s, or in _t for a tensor"
        )
    convert = _ATTRIBUTES[letter]
    return name, list(map(convert, given)) if isinstance(given, (list, tuple)) else convert(given)


class GraphContext:
    """The first argument of a translation."""

    opset = _OPSET

    def __init__(self, add: Callable[..., list[str]]) -> None:
        self._add = add

    def op(
        self, opname: str, *inputs: Value | Tensor | None, outputs: int = 1, **named: Any
    ) -> Any:
        """Adds a node such as "Relu" or "domain::Type", and gives its value or values.

        An attribute's name ends in its type, as in `axis_i=1`, `alpha_f=0.2` or `mode_s="edge"`.
        """
        if outputs < 1:
            raise ValueError(f"a node has at least one output, not {outputs}")
        attributes = dict(_attribute(*pair) for pair in named.items())
        names = self._add(opname, list(map(self._name_of, inputs)), attributes, outputs)
        return Value(names[0]) if outputs == 1 else tuple(map(Value, names))

    def _name_of(self, value: object) -> str:
        if isinstance(value, Tensor):
            value = self.op("Constant", value_t=value)
        if value is not None and not isinstance(value, Value):
            raise TypeError(f"a node takes Values and tensors, not {type(value).__name__}")
        return "" if value is None else value.name


def _translate(symbolic: Callable[..., Any], add: Any, *arguments: Any) -> list[str]:
    context = GraphContext(add)
    results = symbolic(context, *arguments)
    results = results if isinstance(results, (list, tuple)) else [results]
    if None in results:
        raise TypeError(f"the translation {symbolic!r} returned None")
    return list(map(context._name_of, results))


def _check_opset(version: int | None, argument: str, *, exactly: bool) -> None:
    if version is not None and (version > _OPSET or (exactly and version < _OPSET)):
        raise ValueError(f"{argument} is {version}, but headrace writes opset {_OPSET}")


def _operator_name(name: str) -> str:
    return name.removeprefix("aten::").removeprefix("::").replace("::", ".")


def register_custom_op_symbolic(
    symbolic_name: str, symbolic_fn: Callable[..., Any], opset_version: int = _OPSET
) -> None:
    """Translates an operator, such as "erfinv" or "mine.twice", with `symbolic_fn(g, *arguments)`.

    The arguments are in the order of the operator's schema. It replaces a built-in translation.
    """
    _check_opset(opset_version, "opset_version", exactly=False)
    _translations[_operator_name(symbolic_name)] = functools.partial(_translate, symbolic_fn)


def unregister_custom_op_symbolic(symbolic_name: str, opset_version: int = _OPSET) -> None:
    """Undoes `register_custom_op_symbolic`."""
    _translations.pop(_operator_name(symbolic_name), None)


def _axes(name: str, axes: Mapping[int, str] | Sequence[int]) -> dict[int, str]:
    return dict(axes) if isinstance(axes, Mapping) else {axis: f"{name}_{axis}" for axis in axes}


def _traced(model: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if isinstance(model, jit.ScriptModule):
        return model
    modules = list(model.modules()) if isinstance(model, nn.Module) else []
    modes = [module.training for module in modules]
    try:
        if isinstance(model, nn.Module):
            model.eval()
        return jit.trace(model, args, example_kwarg_inputs=kwargs)
    finally:
        for module, mode in zip(modules, modes, strict=True):
            module.training = mode


def export(
    model: Callable[..., Any],
    args: Any = (),
    f: _paths.Path | IO[bytes] | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    export_params: bool = True,
    verbose: bool = False,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    do_constant_folding: bool = True,
    dynamic_axes: Mapping[str, Mapping[int, str] | Sequence[int]] | None = None,
) -> bytes | None:
    """Traces `model` in eval mode and writes it to `f`. Without `f` it returns the bytes.

    The tensors in `args` and `kwargs` are the inputs, and all else is constant. `dynamic_axes` has,
    for the name of an input or output, the axes that may vary, with or without names. `verbose`
    prints the trace. `do_constant_folding` changes nothing: that is left to the runtime.
    """
    _check_opset(opset_version, "opset_version", exactly=True)
    if not export_params:
        raise ValueError("export_params is False, but the weights are always written")
    if isinstance(input_names, str) or isinstance(output_names, str):
        raise TypeError("input_names and output_names are lists of names, not one str")
    examples, named = args if isinstance(args, tuple) else (args,), dict(kwargs or {})
    graph = _traced(model, examples, named).graph
    if verbose:
        print(graph)
    content = _C.export_onnx(
        graph._core,
        examples,
        named,
        list(input_names or []),
        list(output_names or []),
        {name: _axes(name, axes) for name, axes in (dynamic_axes or {}).items()},
        _translations,
    )
    if f is None:
        return content
    file: Any = f
    if is_path(f, "write"):
        _C.write_whole(_paths.encode_all(file)[0], content)
    else:
        whole_writer(file)(content)
    return None
