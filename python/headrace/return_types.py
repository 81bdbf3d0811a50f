"""The named tuples that operators such as `sort` return, each under its operator's name."""

from . import _C

globals().update(_C.return_types)
