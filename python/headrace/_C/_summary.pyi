from ._tensor import Tensor

_Hyperparameter = bool | float | bytes

class When:
    def __init__(self, step: int, walltime: float | None, /) -> None: ...

class SummaryWriter:
    def __init__(
        self, log_dir: bytes, comment: bytes, purge_step: int | None, suffix: bytes, /
    ) -> None: ...
    def log_dir(self) -> bytes: ...
    def add_scalar(self, tag: bytes, value: float, when: When, style: int, /) -> None: ...
    def add_scalars(self, tag: bytes, values: list[tuple[bytes, float]], when: When, /) -> None: ...
    def add_image(self, tag: bytes, image: Tensor, when: When, dataformats: bytes, /) -> None: ...
    def add_histogram(
        self,
        tag: bytes,
        values: Tensor,
        when: When,
        bins: bytes | int | list[float],
        max_bins: int | None,
        /,
    ) -> None: ...
    def add_histogram_raw(
        self,
        tag: bytes,
        totals: list[float],
        limits: list[float],
        counts: list[float],
        when: When,
        /,
    ) -> None: ...
    def add_text(self, tag: bytes, text: bytes, when: When, /) -> None: ...
    def add_hparams(
        self,
        hparams: list[tuple[bytes, _Hyperparameter]],
        metrics: list[tuple[bytes, float]],
        domains: dict[bytes, list[_Hyperparameter]],
        run_name: bytes,
        step: int,
        /,
    ) -> None: ...
    def flush(self) -> None: ...
    def close(self) -> None: ...
