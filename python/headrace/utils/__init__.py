"""Tools around training, under the names of `torch.utils`."""

import typing as _typing

from .. import _late

__all__ = ["checkpoint", "cpp_extension", "data", "mkldnn", "mobile_optimizer", "tensorboard"]

if _typing.TYPE_CHECKING:
    from . import checkpoint, cpp_extension, data, mkldnn, mobile_optimizer, tensorboard
else:
    # A program that only loads data does not wait for the layers.
    __getattr__ = _late.importer(__name__, __all__)
