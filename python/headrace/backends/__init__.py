"""What NVIDIA's libraries may do, for the whole process, as in `torch.backends`."""

from . import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]
