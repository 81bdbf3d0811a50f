"""Python's side of the loader. docs/architecture.md follows a sample through it.

Start at `LoaderBase.__iter__` in base.py. It describes an epoch as a `Job` (job.py), finds the
keys (keys.py), starts the native driver, and returns an iterator (iterator.py). Each worker that
runs Python has a `Worker` (worker.py). progress.py keeps what `state_dict` needs.
"""

# Native code looks it up by name, in threads and forked children, which should not have to import.
from . import worker  # noqa: F401
from .data_loader import DataLoader

__all__ = ["DataLoader"]
