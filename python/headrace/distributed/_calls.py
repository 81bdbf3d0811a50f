"""Collective calls and messages. `src` and `dst` are ranks of the job, also in a group."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, ParamSpec, TypeVar, cast

from .._C import Tensor
from .._errors import warn
from ..futures import Future
from ._groups import GroupMember, ProcessGroup, get_world_size, native_of, seconds_of

_P = ParamSpec("_P")
_T = TypeVar("_T")


class ReduceOp(enum.Enum):
    """How the ranks' elements are combined."""

    SUM = 0
    AVG = 1
    PRODUCT = 2
    MIN = 3
    MAX = 4
    BAND = 5
    BOR = 6
    BXOR = 7


class Work(Future[list[Tensor]]):
    """A call that is under way: the future of the tensors that it writes."""

    def __init__(self, future: Future[list[Tensor]]) -> None:
        self._native = future._native

    def is_completed(self) -> bool:
        """Whether the call has ended, well or not."""
        return self.done()

    def get_future(self) -> Future[list[Tensor]]:
        """The future of the tensors that the call writes, which is this very object."""
        return self


def _work(started: Future[list[Tensor]] | None) -> Work | None:
    return None if started is None else Work(started)


def for_members(call: Callable[_P, _T]) -> Callable[_P, _T]:
    """On a rank outside the group, the call warns and does nothing."""

    @functools.wraps(call)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        if any(each is GroupMember.NON_GROUP_MEMBER for each in (*args, *kwargs.values())):
            warn(f"{call.__name__} does nothing on a rank that is not in its group")
            return cast(_T, None)
        return call(*args, **kwargs)

    return checked


def _tensor(name: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        kind = type(value)
        raise TypeError(f"{name} must be a headrace.Tensor, not {kind.__module__}.{kind.__name__}")
    return value


def _one_each(name: str, values: Sequence[Tensor], group: ProcessGroup | None) -> list[Tensor]:
    if not isinstance(values, (list, tuple)):
        raise TypeError(f"{name} must be a list of tensors, not {type(values).__name__}")
    if len(values) != (size := get_world_size(group)):
        raise ValueError(f"{name} needs a tensor for each of {size} ranks, and has {len(values)}")
    return [_tensor(f"each of {name}", value) for value in values]


def _op(op: ReduceOp) -> int:
    if not isinstance(op, ReduceOp):
        raise TypeError(f"op must be a headrace.distributed.ReduceOp, not {op!r}")
    return int(op.value)


def _tag(tag: int) -> int:
    if not 0 <= operator.index(tag) < 2**31:
        raise ValueError(f"tag must be from 0 to 2**31 - 1, not {tag}")
    return tag


def _within(group: ProcessGroup | None, name: str, rank: int) -> int:
    members = native_of(group).members
    if rank not in members:
        raise ValueError(f"{name} is {rank!r}, which is not a rank of the group")
    return members.index(rank)


@for_members
def all_reduce(
    tensor: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Combines the ranks' tensors, in place. Every rank gets the same bits."""
    return _work(native_of(group).all_reduce(_tensor("tensor", tensor), _op(op), not async_op))


@for_members
def reduce(
    tensor: Tensor,
    dst: int,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """`all_reduce`, at the same cost, which changes `tensor` only on rank `dst`."""
    is_target = _within(group, "dst", dst) == native_of(group).rank
    own = tensor if is_target else _tensor("tensor", tensor).detach().clone()
    return all_reduce(own, op, group, async_op)


@for_members
def broadcast(
    tensor: Tensor, src: int, group: ProcessGroup | None = None, async_op: bool = False
) -> Work | None:
    """Gives `tensor` the elements that it has on rank `src`."""
    source = _within(group, "src", src)
    return _work(native_of(group).broadcast(_tensor("tensor", tensor), source, not async_op))


@for_members
def all_gather(
    tensor_list: Sequence[Tensor],
    tensor: Tensor,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Fills `tensor_list` with each rank's `tensor`."""
    outputs = _one_each("tensor_list", tensor_list, group)
    return _work(native_of(group).all_gather(outputs, _tensor("tensor", tensor), not async_op))


@for_members
def all_gather_into_tensor(
    output_tensor: Tensor,
    input_tensor: Tensor,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Fills `output_tensor` with each rank's `input_tensor`, one after another."""
    output, own = _tensor("output_tensor", output_tensor), _tensor("input_tensor", input_tensor)
    return _work(native_of(group).all_gather([output], own, not async_op))


@for_members
def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Combines the ranks' lists, and gives each rank the tensor at its own place."""
    tensors = _tensor("output", output), _one_each("input_list", input_list, group)
    return _work(native_of(group).reduce_scatter(*tensors, _op(op), not async_op))


@for_members
def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """`reduce_scatter` of one tensor that holds the parts one after another."""
    tensors = _tensor("output", output), [_tensor("input", input)]
    return _work(native_of(group).reduce_scatter(*tensors, _op(op), not async_op))


@for_members
def barrier(
    group: ProcessGroup | None = None,
    async_op: bool = False,
    device_ids: Sequence[int] | None = None,
    *,
    timeout: timedelta | float | None = None,
) -> Work | None:
    """Waits until all ranks have called it, and have finished their earlier collectives.

    It needs no GPU, so `device_ids` changes nothing.
    """
    seconds = None if timeout is None else seconds_of(timeout, 0)
    return _work(native_of(group).barrier(seconds, not async_op))


@for_members
def isend(tensor: Tensor, dst: int, group: ProcessGroup | None = None, tag: int = 0) -> Work | None:
    """Starts to send `tensor`. That is done only after `dst` has asked for it."""
    destination = _within(group, "dst", dst)
    return _work(native_of(group).send(_tensor("tensor", tensor), destination, _tag(tag), False))


@for_members
def send(tensor: Tensor, dst: int, group: ProcessGroup | None = None, tag: int = 0) -> None:
    """Sends `tensor`, and waits until `dst` has asked for it."""
    native_of(group).send(_tensor("tensor", tensor), _within(group, "dst", dst), _tag(tag), True)


def _receive(tensor: Tensor, src: int | None, group: ProcessGroup | None, tag: int) -> Future[int]:
    source = -1 if src is None else _within(group, "src", src)
    return native_of(group).recv(_tensor("tensor", tensor), source, _tag(tag))


@for_members
def irecv(
    tensor: Tensor, src: int | None = None, group: ProcessGroup | None = None, tag: int = 0
) -> Work | None:
    """Starts to receive a message into `tensor`, from `src` or from any rank."""

    def received(sender: Future[int]) -> list[Tensor]:
        sender.value()
        return [tensor]

    return Work(_receive(tensor, src, group, tag).then(received))


@for_members
def recv(
    tensor: Tensor, src: int | None = None, group: ProcessGroup | None = None, tag: int = 0
) -> int:
    """Receives a message into `tensor`, from `src` or from any rank, and gives the sender."""
    return native_of(group).members[_receive(tensor, src, group, tag).wait()]
