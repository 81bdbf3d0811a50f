"""Names that a package imports only when they are first used."""

import importlib
from collections.abc import Callable, Collection
from typing import Any


def importer(
    package: str, modules: Collection[str] = (), /, **names: Collection[str]
) -> Callable[[str], Any]:
    """The `__getattr__` for these submodules, and for `names`, which are listed by submodule."""

    def find(name: str) -> Any:
        if name in modules:
            return importlib.import_module(f".{name}", package)
        for home, its_names in names.items():
            if name in its_names:
                return getattr(importlib.import_module(f".{home}", package), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
