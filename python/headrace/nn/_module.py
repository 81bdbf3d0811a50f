"""The base of layers and models."""

from __future__ import annotations

import builtins
import textwrap
from collections.abc import Callable
from typing import Any, Self

from .. import _C
from .._C import Tensor
from .._operators import empty
from .._places import Gpu
from .._places import memory_format as _memory_format
from ..autograd import no_grad
from ._hooks import Hook, Hooks, RemovableHandle, call_with_hooks
from ._members import BUFFERS, PARAMETER
from ._state import Stateful

_RANKS = {_memory_format.channels_last: (4,), _memory_format.channels_last_3d: (5,)}


def _unwritten(self: Module, *args: Any, **kwargs: Any) -> Any:
    """What a call computes. Call the module itself, so that its hooks run."""
    raise NotImplementedError(f"{type(self).__name__} has no forward method")


def _is_inexact(dtype: _C.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


class Module(Stateful):
    """The base of layers and models: assign their parts in `__init__`, and write `forward`."""

    training: bool
    forward: Callable[..., Any] = _unwritten
    _call_hooks: Hooks

    def __init__(self) -> None:
        vars(self).update(
            training=True, _member_roles={}, _call_hooks=Hooks(), _state_hooks=Hooks()
        )

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._call_hooks:
            return call_with_hooks(self, args, kwargs)
        return self.forward(*args, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A shallow copy has attributes of its own, and so needs its own list of them.
        vars(self).update(state, _member_roles=dict(state["_member_roles"]))

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, args)` before `forward`; it may return other arguments.

        With `with_kwargs` it is `hook(module, args, kwargs)`, and may return such a pair.
        """
        return self._call_hooks.add(Hook("before forward", hook, with_kwargs), prepend)

    def register_forward_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """Calls `hook(module, args, output)` after `forward`; it may return another output.

        With `with_kwargs`, those come after `args`. With `always_call`, it runs after an error too.
        """
        return self._call_hooks.add(Hook("after forward", hook, with_kwargs, always_call), prepend)

    def register_full_backward_pre_hook(
        self, hook: Callable[..., Any], prepend: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, grad_output)` as a pass enters a call; it may return another."""
        return self._call_hooks.add(Hook("before backward", hook), prepend)

    def register_full_backward_hook(
        self, hook: Callable[..., Any], prepend: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, grad_input, grad_output)` as a pass leaves a call.

        It may return another `grad_input`, which has an element for each positional argument.
        """
        return self._call_hooks.add(Hook("after backward", hook), prepend)

    def train(self, mode: bool = True) -> Self:
        """Sets `training`, which dropout and batch norms follow, here and below."""
        if not isinstance(mode, bool):
            raise ValueError(f"train takes True or False, not {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Puts it in evaluation mode, as `train(False)` does."""
        return self.train(False)

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Calls `fn` with every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freezes all parameters, or thaws them."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the parameters' gradients, or fills them with zeros."""
        for parameter in self.parameters():
            if set_to_none:
                parameter.grad = None
            elif (gradient := parameter.grad) is not None:
                parameter.grad = (gradient.detach() if gradient.requires_grad else gradient).zero_()

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            # Parameters stay the same objects, since an optimiser may hold them.
            for _, parameter in self._own_members(PARAMETER):
                gradient = parameter.grad
                if (converted := fn(parameter)) is not parameter:
                    parameter.data = converted
                if gradient is not None:
                    parameter.grad = fn(gradient)
        for name, buffer in self._own_members(*BUFFERS):
            vars(self)[name] = fn(buffer)
        return self

    def to(self, *args: Any, memory_format: _memory_format | None = None, **kwargs: Any) -> Self:
        """Converts parameters and buffers in place, with the arguments of `Tensor.to`.

        A dtype is for the floating and complex ones. A memory format is for those that have as
        many dimensions as it does.
        """
        if len(args) == 1 and isinstance(args[0], _memory_format):
            memory_format = args[0]
            args = args[1:]
        if "tensor" in kwargs:
            args = (kwargs.pop("tensor"), *args)
        # Whatever two dtypes both become was asked for.
        one, other = (empty(0, dtype=each).to(*args, **kwargs) for each in _PROBES)
        dtype = one.dtype if one.dtype == other.dtype else None
        if dtype is not None and not _is_inexact(dtype):
            raise TypeError(f"a module's dtype must be floating or complex, not {dtype}")
        # The probes are on the CPU, so they cannot show whether that was asked for.
        placed = kwargs.get("device") is not None or (
            len(args) > 0
            and not isinstance(args[0], (_C.dtype, builtins.type, builtins.type(None)))
        )
        ranks = () if memory_format is None else _RANKS.get(memory_format, (4, 5))

        def convert(tensor: Tensor) -> Tensor:
            return tensor.to(
                one.device if placed else None,
                dtype if _is_inexact(tensor.dtype) else None,
                kwargs.get("non_blocking", False),
                memory_format=memory_format if tensor.ndim in ranks else None,
            )

        return self._apply(convert)

    def _floats_to(self, dtype: _C.dtype) -> Self:
        return self._apply(
            lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor
        )

    def cpu(self) -> Self:
        """Moves parameters and buffers to host memory."""
        return self.to("cpu")

    def cuda(self, device: Gpu = None) -> Self:
        """Moves parameters and buffers to a GPU, by default the current one."""
        return self._apply(lambda tensor: tensor.cuda(device))

    def float(self) -> Self:
        """Converts the floating parameters and buffers to float32."""
        return self._floats_to(_C.dtype.float32)

    def double(self) -> Self:
        """Converts the floating parameters and buffers to float64."""
        return self._floats_to(_C.dtype.float64)

    def half(self) -> Self:
        """Converts the floating parameters and buffers to float16."""
        return self._floats_to(_C.dtype.float16)

    def bfloat16(self) -> Self:
        """Converts the floating parameters and buffers to bfloat16."""
        return self._floats_to(_C.dtype.bfloat16)

    def type(self, dst_type: _C.dtype) -> Self:
        """Converts all parameters and buffers, those of integers too."""
        return self._apply(lambda tensor: tensor.to(dtype=dst_type))

    def extra_repr(self) -> str:
        """Override it to show settings in the module's `repr`."""
        return ""

    def _get_name(self) -> str:
        return builtins.type(self).__name__

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        settings, children = self.extra_repr(), self._child_lines()
        if not children and "\n" not in settings:
            return f"{self._get_name()}({settings})"
        body = "\n".join([settings, *children] if settings else children)
        return f"{self._get_name()}(\n{textwrap.indent(body, '  ')}\n)"


_PROBES = _C.dtype.float32, _C.dtype.float64
