"""Calls between the processes of a job, under the names of `torch.distributed.rpc`."""

from . import functions
from ._calls import RRef, remote, rpc_async, rpc_sync
from ._registry import register
from ._worker import (
    Holdings,
    RpcBackendOptions,
    TensorPipeRpcBackendOptions,
    WorkerInfo,
    get_worker_info,
    holdings,
    init_rpc,
    is_available,
    shutdown,
)

__all__ = [
    "Holdings",
    "RRef",
    "RpcBackendOptions",
    "TensorPipeRpcBackendOptions",
    "WorkerInfo",
    "functions",
    "get_worker_info",
    "holdings",
    "init_rpc",
    "is_available",
    "register",
    "remote",
    "rpc_async",
    "rpc_sync",
    "shutdown",
]
