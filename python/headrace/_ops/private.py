"""The operators whose names start with an underscore."""

from .. import _C

globals().update(_C.private_functions)
