"""Records what a module does to an example, as a graph of operators that runs without Python."""

from ._files import load, save
from ._module import ScriptModule
from ._sizes import TracerWarning
from ._trace import is_tracing, trace

__all__ = ["ScriptModule", "TracerWarning", "is_tracing", "load", "save", "trace"]
