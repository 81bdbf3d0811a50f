"""Calls between the processes of a job, under the names of `torch.distributed.rpc`."""

from . import functions
from ._calls import RRef, remote, rpc_async, rpc_sync
from ._registry import register
from ._worker import RpcBackendOptions, WorkerInfo, get_worker_info, init_rpc, shutdown

__all__ = [
    "RRef",
    "RpcBackendOptions",
    "WorkerInfo",
    "functions",
    "get_worker_info",
    "init_rpc",
    "register",
    "remote",
    "rpc_async",
    "rpc_sync",
    "shutdown",
]
