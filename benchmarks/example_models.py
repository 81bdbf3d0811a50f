"""The models of examples/models.py, in headrace or in PyTorch: only the imports differ."""

from __future__ import annotations

import types
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).parent.parent / "examples/models.py"


def models_in(library: str) -> Any:
    text = SOURCE.read_text(encoding="utf-8")
    for word in ("import", "from"):
        text = text.replace(f"\n{word} headrace ", f"\n{word} {library} ")
    module = types.ModuleType(f"{library}_models")
    exec(compile(text, SOURCE, "exec"), vars(module))
    return module
