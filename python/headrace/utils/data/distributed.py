"""The sampler that gives each rank its share, at the place where PyTorch has its own."""

from ... import DistributedSampler

__all__ = ["DistributedSampler"]
