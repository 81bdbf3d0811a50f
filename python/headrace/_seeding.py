"""Seeds the global generators of Python, NumPy, PyTorch and headrace, and puts them back."""

from __future__ import annotations

import random
import sys
from typing import Any

from . import _C
from ._random import default_generator


class GlobalGenerators:
    def __init__(self) -> None:
        # Imported now, or a dataset that did so itself would make its first draws unseeded.
        import numpy.random

        self._numpy: Any = numpy.random
        self._stand_in = numpy.random.MT19937(0)

    @staticmethod
    def _torch() -> Any:
        return getattr(sys.modules.get("torch"), "default_generator", None)

    def seed(self, seed: int) -> None:
        random.seed(seed)
        # The same number would give NumPy the very stream that Python has.
        self._numpy.seed(divmod(_C.fold(seed, 1), 2**32))
        default_generator.manual_seed(seed)
        if (torch := self._torch()) is not None:
            torch.manual_seed(seed)

    def save(self) -> None:
        torch = self._torch()
        self._saved = (
            random.getstate(),
            self._numpy.get_bit_generator(),
            self._numpy.get_state(legacy=False),
            None if torch is None else torch.get_state(),
            default_generator._state(),
        )
        self._numpy.set_bit_generator(self._stand_in)

    def restore(self) -> None:
        python, bits, numpy, torch, own = self._saved
        default_generator._set_state(*own)
        random.setstate(python)
        self._numpy.set_bit_generator(bits)
        # Changing the bit generator forgets a spare normal, which only this slow call puts back.
        if numpy["has_gauss"]:
            self._numpy.set_state(numpy)
        if torch is not None:
            self._torch().set_state(torch)
