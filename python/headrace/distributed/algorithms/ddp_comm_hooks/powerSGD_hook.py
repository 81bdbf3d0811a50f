# ruff: noqa: N802, N803, N999
"""PowerSGD, which sends each matrix of gradients as two thin factors."""

from __future__ import annotations

from .... import _C
from ....futures import Future
from ..._bucket import GradBucket
from ..._groups import ProcessGroup, native_of

__all__ = ["PowerSGDState", "powerSGD_hook"]
__dir__ = __all__.copy


class PowerSGDState:
    """The settings of `powerSGD_hook`, and what it remembers between the passes of one model.

    Passes before `start_powerSGD_iter` are plain averages. So are the gradients that would not
    shrink by more than `min_compression_rate`.
    """

    def __init__(
        self,
        process_group: ProcessGroup | None,
        matrix_approximation_rank: int = 1,
        start_powerSGD_iter: int = 1000,
        min_compression_rate: float = 2,
        use_error_feedback: bool = True,
        warm_start: bool = True,
        *,
        random_seed: int = 0,
    ) -> None:
        self._native = _C.PowerSgd(
            native_of(process_group),
            matrix_approximation_rank,
            start_powerSGD_iter,
            min_compression_rate,
            use_error_feedback,
            warm_start,
            random_seed,
        )

    @property
    def iter(self) -> int:
        """How many passes the hook has seen."""
        return self._native.iteration


def powerSGD_hook(state: PowerSGDState, bucket: GradBucket) -> Future[_C.Tensor]:
    """Gives an approximation of low rank to the average gradients."""
    return state._native(bucket._native)
