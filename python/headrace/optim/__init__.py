"""Optimisers with fused steps, under the names of `torch.optim`."""

from . import lr_scheduler
from ._optimizer import Optimizer
from ._optimizers import SGD, Adam, AdamW, RMSprop, SparseAdam

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "SparseAdam", "lr_scheduler"]
