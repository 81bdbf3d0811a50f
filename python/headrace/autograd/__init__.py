"""Reverse-mode differentiation to any order, with PyTorch's names."""

from .._C import is_anomaly_enabled
from . import function, functional, graph
from ._checks import GradcheckError, gradcheck, gradgradcheck
from ._function import Function, FunctionCtx, once_differentiable
from ._modes import (
    detect_anomaly,
    enable_grad,
    inference_mode,
    no_grad,
    set_detect_anomaly,
    set_grad_enabled,
)
from ._passes import backward, grad

__all__ = [
    "Function",
    "FunctionCtx",
    "GradcheckError",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "function",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "is_anomaly_enabled",
    "no_grad",
    "once_differentiable",
    "set_detect_anomaly",
    "set_grad_enabled",
]
