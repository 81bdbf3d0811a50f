"""This process's part in a job: joining it, and leaving it."""

from __future__ import annotations

import atexit
import dataclasses
import os
import urllib.parse
from typing import NamedTuple

from ... import _C
from ..._errors import Error

_agent: _C.RpcAgent | None = None
_absence = "RPC has not been started in this process. Call init_rpc first."


@dataclasses.dataclass(frozen=True)
class WorkerInfo:
    """A worker's name, and its rank."""

    name: str
    id: int


@dataclasses.dataclass(kw_only=True)
class RpcBackendOptions:
    """The settings of `init_rpc`.

    `init_method` is "env://" or "tcp://HOST:PORT"; `secret` is $HEADRACE_RPC_SECRET if None.
    """

    num_worker_threads: int = 16
    rpc_timeout: float = 60.0
    init_method: str = "env://"
    secret: str | bytes | None = dataclasses.field(default=None, repr=False)
    max_message_bytes: int = 1 << 30


TensorPipeRpcBackendOptions = RpcBackendOptions


class Holdings(NamedTuple):
    """How many values of RRefs, autograd contexts and backward passes a worker keeps."""

    values: int
    contexts: int
    passes: int


def agent() -> _C.RpcAgent:
    if _agent is None:
        raise Error(_absence)
    return _agent


def _address(init_method: str) -> tuple[str, int]:
    if init_method == "env://":
        return "", 0
    url = urllib.parse.urlsplit(init_method)
    if url.scheme != "tcp" or not url.hostname or not url.port or url.query:
        raise ValueError(f"init_method must be 'env://' or 'tcp://HOST:PORT', not {init_method!r}")
    return url.hostname, url.port


def _checked(name: str, number: object, bits: int, least: int) -> int:
    """The binding's own error would print all arguments, and so the secret."""
    if not isinstance(number, int):
        raise TypeError(f"{name} must be an int, not {type(number).__name__}")
    if not least <= number < 2**bits:
        raise ValueError(f"{name} cannot be {number}")
    return number


def init_rpc(
    name: str,
    backend: None = None,
    rank: int = -1,
    world_size: int | None = None,
    rpc_backend_options: RpcBackendOptions | None = None,
) -> None:
    """Joins the job as `name`, and waits for all others. The launcher gives a missing rank."""
    global _agent
    if _agent is not None:
        raise Error("RPC has been started already. Call shutdown first.")
    if backend is not None:
        raise ValueError(f"there is one backend, so backend must be None, not {backend!r}")
    options = rpc_backend_options or RpcBackendOptions()
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, not {type(name).__name__}")
    if not isinstance(options.secret, str | bytes | None):
        raise TypeError(f"secret must be a str or bytes, not {type(options.secret).__name__}")
    # Set before joining, since the first call may run before that returns.
    _agent = _C.RpcAgent(
        name.encode().decode(),
        _checked("rank", rank, 31, -1),
        _checked("world_size", -1 if world_size is None else world_size, 31, -1),
        *_address(options.init_method),
        os.fsencode(options.secret or b""),
        float(options.rpc_timeout),
        _checked("num_worker_threads", options.num_worker_threads, 31, 1),
        _checked("max_message_bytes", options.max_message_bytes, 63, 1),
    )
    try:
        _agent.join()
    except BaseException:
        _close()
        raise


def shutdown(graceful: bool = True, timeout: float = 0) -> None:
    """Serves until all workers have called it and no call is left, or else leaves at once.

    It raises DistError if a worker was lost, stops answering, or is not done after `timeout`.
    """
    global _agent
    running = agent()
    try:
        if graceful:
            running.shutdown(timeout or None)
        else:
            running.close()
    finally:
        if running.is_closed():
            _agent = None


def get_worker_info(worker_name: str | None = None) -> WorkerInfo:
    """The name and the rank of the worker of that name, or of this one."""
    return WorkerInfo(*(agent().own_info() if worker_name is None else agent().info(worker_name)))


def holdings() -> Holdings:
    """What this worker keeps now, by which to find a leak."""
    return Holdings(*agent().holdings())


def is_available() -> bool:
    """Always true: every build has RPC."""
    return True


@atexit.register
def _close() -> None:
    if _agent is not None:
        shutdown(graceful=False)


def _forget_in_child() -> None:
    global _agent, _absence
    if _agent is not None:
        _agent = None
        _absence = "RPC belongs to the process that started it, and this one was forked from that"


os.register_at_fork(after_in_child=_forget_in_child)
