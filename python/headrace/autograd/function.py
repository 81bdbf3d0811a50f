"""Operations whose derivative you write, at the place where PyTorch has these names."""

from ._function import Function, FunctionCtx, once_differentiable

__all__ = ["Function", "FunctionCtx", "once_differentiable"]
