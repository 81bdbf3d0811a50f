"""Tools around training, under the names of `torch.utils`."""

from . import checkpoint, mkldnn, tensorboard

__all__ = ["checkpoint", "mkldnn", "tensorboard"]
