"""Training one model on several processes."""

from ._data_parallel import DistributedDataParallel

__all__ = ["DistributedDataParallel"]
