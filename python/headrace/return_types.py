"""The named tuples that operators such as `sort` return, each under its operator's name."""

import builtins as _builtins

from . import _C

globals().update(_C.return_types)

for _name, _kind in _C.return_types.items():
    _kind.__doc__ = f"The results of `{_name}`, by name: {', '.join(_kind.__match_args__)}."

# PyTorch's pools give plain tuples, so theirs have no public name.
_shown = sorted(name for name in _C.return_types if not name.startswith(("_", "nn_")))
__dir__ = _shown.copy
# `max` and `min` are not among them, since they would hide Python's own.
__all__ = [name for name in _shown if not hasattr(_builtins, name)]
