"""DistributedDataParallel, around the native reducer."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ... import _C
from ..._nested import find_nested, map_nested
from ..._places import device
from .._module import Module

if TYPE_CHECKING:
    from ...distributed import GradBucket, ProcessGroup
    from ...futures import Future


class DistributedDataParallel(Module):
    """Trains a copy of `module` on each rank. A backward pass averages the gradients as it runs.

    Making one is a collective call: it checks that the ranks' models match, and gives all of them
    rank 0's parameters and buffers. With `broadcast_buffers`, a forward call that follows an
    averaging one takes rank 0's buffers again. `device_ids` names the one GPU that inputs go to.
    `output_device`, `gradient_as_bucket_view` and `static_graph` are accepted for PyTorch's sake:
    the first two change nothing, and the last allows unused parameters.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[int | str | device] | None = None,
        output_device: int | str | device | None = None,
        *,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: ProcessGroup | None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        from ...distributed._groups import given_or_world, native_of

        super().__init__()
        if not isinstance(module, Module):
            raise TypeError(f"module must be a headrace.nn.Module, not {type(module).__name__}")
        if device_ids is not None and len(device_ids) > 1:
            raise ValueError("device_ids can name only one device, since a rank drives one GPU")
        megabytes = 25 if bucket_cap_mb is None else bucket_cap_mb
        if not 0 <= megabytes < 2**40:
            raise ValueError(f"bucket_cap_mb must be a size, not {bucket_cap_mb!r}")
        self.module = module
        self.process_group = given_or_world(process_group)
        self.broadcast_buffers = broadcast_buffers
        self.require_backward_grad_sync = True
        self._input_device = device_ids[0] if device_ids else None
        self._takes_buffers = True
        self._group = native_of(process_group)

        parameters = list(module.named_parameters())
        state = [*parameters, *(module.named_buffers() if broadcast_buffers else ())]
        _C.check_replicas(self._group, state)
        if init_sync:
            _C.copy_from_first(self._group, [tensor for _, tensor in state])
        self._reducer = _C.Reducer(
            self._group, parameters, int(megabytes * 2**20), find_unused_parameters or static_graph
        )

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Calls the module."""
        if self.broadcast_buffers and self._takes_buffers:
            _C.copy_from_first(self._group, list(self.module.buffers()))
        if (place := self._input_device) is not None:
            args, kwargs = map_nested((args, kwargs), _C.Tensor, lambda each: each.to(place))
        output = self.module(*args, **kwargs)
        self._takes_buffers = _C.is_grad_enabled() and self.require_backward_grad_sync
        if _C.is_grad_enabled():
            outputs = list(find_nested(output, _C.Tensor))
            self._reducer.after_forward(outputs, self.require_backward_grad_sync)
        return output

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """The gradients of forward calls inside it only accumulate, until one outside it."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def register_comm_hook(
        self, state: Any, hook: Callable[[Any, GradBucket], Future[_C.Tensor]]
    ) -> None:
        """`hook(state, bucket)` takes the place of averaging, and gives a future of the result."""
        from ...distributed import GradBucket

        if not callable(hook):
            raise TypeError(f"hook must be callable, not {type(hook).__name__}")
        self._reducer.set_hook(lambda bucket: hook(state, GradBucket(bucket)))

    def __getstate__(self) -> Any:
        raise TypeError(
            "a DistributedDataParallel cannot be copied or pickled. Use its `module`, or its "
            "state_dict()."
        )
