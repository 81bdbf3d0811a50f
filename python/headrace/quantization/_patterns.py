"""What the nodes of a symbolic trace do, whether they are modules, functions or methods."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from .. import _operators as ops
from .. import nn
from .._C import Tensor
from ..fx import Node
from ..fx._members import attribute_at
from ..fx._targets import writes_first
from ..nn import functional as F

Kind: TypeAlias = Literal["layer", "norm", "clamp", "add", "pool", "move", "idle", "size", "other"]


@dataclasses.dataclass
class Operation:
    """`settings` are a layer's weight, bias and window, a norm's module, or a clamp's bounds.

    For a pool or a move, they are the method of `Quantized` that does it and its arguments.
    """

    kind: Kind
    inputs: tuple[Any, ...] = ()
    settings: tuple[Any, ...] = ()
    keywords: dict[str, Any] = dataclasses.field(default_factory=dict)


_OTHER = Operation("other")


def _has_nodes(value: Any) -> bool:
    return (
        any(map(_has_nodes, value)) if isinstance(value, tuple | list) else isinstance(value, Node)
    )


# These have the parameters of the functions that they stand for.


def _linear(input: Any, weight: Any, bias: Any = None) -> Operation:
    known = isinstance(weight, Tensor) and weight.ndim == 2 and weight.numel() > 0
    if not known or not (bias is None or getattr(bias, "shape", None) == weight.shape[:1]):
        return _OTHER
    return Operation("layer", (input,), (weight, bias, ()))


def _conv(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Operation:
    if _has_nodes((weight, bias, stride, padding, dilation, groups)) or weight.numel() == 0:
        return _OTHER
    if padding == "same":
        sizes = weight.shape[2:]
        gaps = [dilation] if isinstance(dilation, int) else dilation
        reaches = [(size - 1) * gaps[i % len(gaps)] for i, size in enumerate(sizes)]
        if any(reach % 2 for reach in reaches):
            return _OTHER
        padding = tuple(reach // 2 for reach in reaches)
    window = stride, 0 if padding == "valid" else padding, dilation, groups
    return Operation("layer", (input,), (weight, bias, window))


def _clamp(input: Any, min: Any = None, max: Any = None) -> Operation:
    numbers = [bound for bound in (min, max) if bound is not None]
    if not all(isinstance(bound, int | float) for bound in numbers) or numbers != sorted(numbers):
        return _OTHER
    return Operation("clamp", (input,), (min, max))


def _relu(input: Any, inplace: bool = False) -> Operation:
    return _clamp(input, 0.0)


def _relu6(input: Any, inplace: bool = False) -> Operation:
    return _clamp(input, 0.0, 6.0)


def _hardtanh(
    input: Any, min_val: Any = -1.0, max_val: Any = 1.0, inplace: bool = False
) -> Operation:
    return _clamp(input, min_val, max_val)


def _add(input: Any, other: Any, *, alpha: Any = 1) -> Operation:
    return Operation("add", (input, other)) if not _has_nodes(alpha) and alpha == 1 else _OTHER


def _max_pool(rank: int) -> Callable[..., Operation]:
    def read(
        input: Any,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: Any = False,
        return_indices: Any = False,
    ) -> Operation:
        settings = "max_pool", rank, kernel_size, stride, padding, dilation, ceil_mode
        return _OTHER if return_indices else Operation("pool", (input,), settings)

    return read


def _avg_pool(rank: int) -> Callable[..., Operation]:
    def read(
        input: Any,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: Any = False,
        count_include_pad: Any = True,
        divisor_override: Any = None,
    ) -> Operation:
        # With another divisor, the result may be outside the input's range.
        settings = "avg_pool", rank, kernel_size, stride, padding, ceil_mode, count_include_pad
        return Operation("pool", (input,), settings) if divisor_override is None else _OTHER

    return read


def _adaptive_avg_pool(rank: int) -> Callable[..., Operation]:
    def read(input: Any, output_size: Any) -> Operation:
        if isinstance(output_size, tuple | list) and None in output_size:
            return _OTHER
        return Operation("pool", (input,), ("adaptive_avg_pool", rank, output_size))

    return read


def _move(method: str) -> Callable[..., Operation]:
    def read(input: Any, *args: Any, **kwargs: Any) -> Operation:
        return Operation("move", (input,), ("rearrange", method, *args), kwargs)

    return read


def _view(input: Any, *sizes: Any) -> Operation:
    # The integers have their channels last, where a view may not be possible.
    is_shape = all(isinstance(size, int | tuple | list | Node) for size in sizes)
    return _move("reshape")(input, *sizes) if is_shape else _OTHER


def _idle(input: Any) -> Operation:
    return Operation("idle", (input,))


def _size(input: Any, dim: Any = None) -> Operation:
    return Operation("size", (input,))


def _attribute(input: Any, name: str) -> Operation:
    return _size(input) if name == "shape" else _OTHER


_MOVES = "flatten", "reshape", "permute", "transpose", "squeeze", "unsqueeze"

# By function, or by the name of a method.
_CALLS: dict[Any, Callable[..., Operation]] = {
    F.linear: _linear,
    **dict.fromkeys((F.conv1d, F.conv2d, F.conv3d), _conv),
    **dict.fromkeys((F.relu, F.relu_, ops.relu, "relu", "relu_"), _relu),
    **dict.fromkeys((F.hardtanh, F.hardtanh_), _hardtanh),
    **dict.fromkeys((ops.clamp, "clamp", "clamp_"), _clamp),
    F.relu6: _relu6,
    **dict.fromkeys((operator.add, operator.iadd, ops.add, "add", "add_"), _add),
    **{name: _move(name) for name in (*_MOVES, "contiguous")},
    **{getattr(ops, name): _move(name) for name in _MOVES},
    "view": _view,
    "size": _size,
    getattr: _attribute,
}

# By class: what reads it, and the attributes that are its arguments.
_MODULES: dict[type, tuple[Callable[..., Operation], str]] = {
    nn.Linear: (_linear, "weight bias"),
    nn.ReLU: (_relu, ""),
    nn.ReLU6: (_relu6, ""),
    nn.Hardtanh: (_hardtanh, "min_val max_val"),
    nn.Flatten: (_move("flatten"), "start_dim end_dim"),
    nn.Identity: (_idle, ""),
    nn.Dropout: (_idle, ""),
}

for _rank in 1, 2, 3:
    _MODULES[getattr(nn, f"Conv{_rank}d")] = _conv, "weight bias stride padding dilation groups"
    _MODULES[getattr(nn, f"Dropout{_rank}d")] = _idle, ""
    _means = "kernel_size stride padding ceil_mode count_include_pad"
    for _function, _class, _read, _names in (
        ("max", "Max", _max_pool, "kernel_size stride padding dilation ceil_mode return_indices"),
        ("avg", "Avg", _avg_pool, _means + " divisor_override" * (_rank > 1)),
        ("adaptive_avg", "AdaptiveAvg", _adaptive_avg_pool, "output_size"),
    ):
        _CALLS[getattr(F, f"{_function}_pool{_rank}d")] = _read(_rank)
        _MODULES[getattr(nn, f"{_class}Pool{_rank}d")] = _read(_rank), _names


def _of_module(module: Any, input: Any) -> Operation:
    # A subclass or a hook may do anything.
    if module._call_hooks or getattr(module, "padding_mode", "zeros") != "zeros":
        return _OTHER
    if type(module) in (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d):
        return _OTHER if module.running_mean is None else Operation("norm", (input,), (module,))
    if type(module) not in _MODULES:
        return _OTHER
    read, names = _MODULES[type(module)]
    return read(input, *(getattr(module, name) for name in names.split()))


def operation_of(node: Node, root: nn.Module) -> Operation:
    args, kwargs = node.args, node.kwargs
    if node.op == "call_module":
        given = [*args, *kwargs.values()]
        return _of_module(attribute_at(root, node.target), given[0]) if len(given) == 1 else _OTHER
    if node.op not in ("call_function", "call_method") or node.target not in _CALLS:
        return _OTHER
    read = _CALLS[node.target]
    if read in (_linear, _conv):

        def known(value: Any) -> Any:
            is_attribute = isinstance(value, Node) and value.op == "get_attr"
            return attribute_at(root, value.target) if is_attribute else value

        args = (*args[:1], *map(known, args[1:]))
        kwargs = {key: value if key == "input" else known(value) for key, value in kwargs.items()}
    try:
        return read(*args, **kwargs)
    except TypeError:
        # Another form of the function, as with out=.
        return _OTHER


def written_by(node: Node, root: nn.Module) -> Node | None:
    """The value that a node changes in place."""
    target = next(iter([*node.args, *node.kwargs.values()]), None)
    if node.op == "call_module":
        writes = getattr(attribute_at(root, node.target), "inplace", False)
    elif node.op not in ("call_function", "call_method"):
        writes = False
    elif "out" in node.kwargs:
        writes, target = True, node.kwargs["out"]
    else:
        writes = writes_first(node.target, node.args, node.kwargs)
    return target if writes and isinstance(target, Node) else None
