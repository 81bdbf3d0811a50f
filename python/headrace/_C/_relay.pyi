from collections.abc import Callable
from typing import Any

from ._loader import PoolFactory

def relay_pools(open: Callable[[], Callable[[int], Any]], /) -> PoolFactory: ...
