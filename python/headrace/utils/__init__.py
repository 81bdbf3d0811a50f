"""Tools around training, under the names of `torch.utils`."""

from . import checkpoint, cpp_extension, mkldnn, tensorboard

__all__ = ["checkpoint", "cpp_extension", "mkldnn", "tensorboard"]
