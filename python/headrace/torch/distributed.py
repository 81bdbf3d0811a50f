"""For code that imports from `torch.utils.data.distributed`. These are PyTorch's own."""

from torch.utils.data import DistributedSampler

__all__ = ["DistributedSampler"]
