"""Joining a job, and the groups of its ranks."""

from __future__ import annotations

import atexit
import operator
from collections.abc import Iterable
from datetime import timedelta
from typing import Final

from .. import _C, empty
from .._places import device

_DEFAULT_SECONDS = 1800.0
_BACKENDS = ("gloo", "nccl", "cpu:gloo,cuda:nccl")


class ProcessGroup:
    """Ranks that make collective calls together. `new_group` makes one."""

    def __init__(self, native: _C.ProcessGroup | None, backend: str, seconds: float) -> None:
        self._native = native
        self._members = [] if native is None else native.members
        self._backend = backend
        self._seconds = seconds

    def rank(self) -> int:
        """This process's rank within the group, or -1 if it is no member."""
        return -1 if self._native is None else self._native.rank

    def size(self) -> int:
        """How many ranks the group has, or -1 if this process is none of them."""
        return len(self._members) or -1

    def __repr__(self) -> str:
        return f"<ProcessGroup of ranks {self._members}>"


class GroupMember:
    """`WORLD` is the group of all ranks, and `NON_GROUP_MEMBER` any that this one is not in."""

    WORLD: ProcessGroup | None = None
    NON_GROUP_MEMBER: Final = ProcessGroup(None, "", 0)


_subgroups: list[ProcessGroup] = []


def seconds_of(timeout: timedelta | float | None, default: float) -> float:
    if timeout is None:
        return default
    if isinstance(timeout, timedelta):
        return timeout.total_seconds()
    if not isinstance(timeout, (int, float)):
        raise TypeError(f"timeout must be a timedelta or a number of seconds, not {timeout!r}")
    return timeout


def _backend_of(backend: str | None, default: str) -> str:
    name = default if backend is None else str(backend).lower()
    if name not in _BACKENDS:
        raise ValueError(f"backend must be 'gloo', 'nccl' or None, not {backend!r}")
    return name


def given_or_world(group: ProcessGroup | None) -> ProcessGroup:
    group = GroupMember.WORLD if group is None else group
    if group is None:
        raise ValueError("there is no process group. Call init_process_group first.")
    if not isinstance(group, ProcessGroup):
        raise TypeError(f"group must be a headrace.distributed.ProcessGroup, not {group!r}")
    return group


def native_of(group: ProcessGroup | None) -> _C.ProcessGroup:
    native = given_or_world(group)._native
    if native is None:
        raise ValueError(f"rank {get_rank()} is not in this process group")
    return native


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | float | None = None,
    world_size: int = -1,
    rank: int = -1,
    *,
    device_id: device | int | None = None,
) -> None:
    """Joins the job, and waits for its other ranks. `timeout` also bounds each later call.

    By default the rank, world size and address are those that torchrun, mpirun or Slurm gave.
    `init_method` may be "tcp://HOST:PORT" or "file:///PATH". With the rank's GPU as `device_id`,
    NCCL connects now, and not in the first call on a GPU.
    """
    if is_initialized():
        raise ValueError("init_process_group was called twice. Call destroy_process_group first.")
    name, seconds = _backend_of(backend, _BACKENDS[-1]), seconds_of(timeout, _DEFAULT_SECONDS)
    place = operator.index(rank), operator.index(world_size)
    native = _C.ProcessGroup(name != "gloo", seconds, init_method or "env://", *place)
    if device_id is not None:
        native.all_reduce(empty(0, device=device(device_id)), 0, True)
    GroupMember.WORLD = ProcessGroup(native, name, seconds)


def new_group(
    ranks: Iterable[int] | None = None,
    timeout: timedelta | float | None = None,
    backend: str | None = None,
) -> ProcessGroup:
    """A group of these ranks, or of all. One that is not among them gets `NON_GROUP_MEMBER`."""
    world = given_or_world(None)
    name, seconds = _backend_of(backend, world._backend), seconds_of(timeout, world._seconds)
    members = world._members if ranks is None else [operator.index(rank) for rank in ranks]
    native = native_of(world).new_group(members, name != "gloo", seconds)
    if native is None:
        return GroupMember.NON_GROUP_MEMBER
    _subgroups.append(ProcessGroup(native, name, seconds))
    return _subgroups[-1]


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Leaves a group, or by default the job. Open calls get two seconds, and then fail."""
    group = given_or_world(group)
    ending = [group]
    if group is GroupMember.WORLD:
        ending[:0], GroupMember.WORLD = _subgroups, None
    _subgroups[:] = [each for each in _subgroups if each not in ending]
    for each in ending:
        if each._native is not None:
            each._native.destroy()


@atexit.register
def _leave() -> None:
    if is_initialized():
        destroy_process_group()


def is_available() -> bool:
    """Always true: every build can join a job."""
    return True


def is_initialized() -> bool:
    """Whether this process has joined a job, and has not left it."""
    return GroupMember.WORLD is not None


def get_rank(group: ProcessGroup | None = None) -> int:
    """This process's rank in the job, or in `group`; -1 if it is no member."""
    return given_or_world(group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    """How many ranks the job has, or `group`; -1 if this process is no member."""
    return given_or_world(group).size()


def get_backend(group: ProcessGroup | None = None) -> str:
    """The name of the group's back end."""
    return given_or_world(group)._backend


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    """The job's rank of each member."""
    return native_of(group).members


def get_global_rank(group: ProcessGroup, group_rank: int) -> int:
    """The job's rank of the member that has `group_rank` within `group`."""
    members = get_process_group_ranks(group)
    if not 0 <= group_rank < len(members):
        raise ValueError(f"group_rank is {group_rank}, but the group has {len(members)} ranks")
    return members[group_rank]


def get_group_rank(group: ProcessGroup, global_rank: int) -> int:
    """The rank within `group` of the job's rank `global_rank`."""
    members = get_process_group_ranks(group)
    if global_rank not in members:
        raise ValueError(f"global_rank is {global_rank}, which is not among the group's {members}")
    return members.index(global_rank)
