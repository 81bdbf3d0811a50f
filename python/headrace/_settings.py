"""Settings of the engine that hold for the whole process."""

from . import _C


def get_num_threads() -> int:
    """How many threads one operator may use."""
    return _C.get_num_threads()


def set_num_threads(num: int, /) -> None:
    """Sets how many threads one operator may use, in matrix products too."""
    _C.set_num_threads(num)


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Has `empty` and its kin fill their results with NaN, or with the largest integer.

    Every operator on the CPU is deterministic anyway, so there is nothing to warn of.
    """
    if not isinstance(mode, bool):
        raise TypeError(f"mode must be True or False, not {mode!r}")
    _C.use_deterministic_algorithms(mode)


def are_deterministic_algorithms_enabled() -> bool:
    """What `use_deterministic_algorithms` was last given."""
    return _C.are_deterministic_algorithms_enabled()


def set_float32_matmul_precision(precision: str) -> None:
    """With "high" or "medium", a GPU may round the factors of float32 products to TF32.

    "highest" forbids it. This is `backends.cuda.matmul.allow_tf32` by another name.
    """
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f"precision must be 'highest', 'high' or 'medium', not {precision!r}")
    _C.set_backend_switch("matmul_tf32", precision != "highest")


def get_float32_matmul_precision() -> str:
    """Whether float32 products may use TF32, as "high" or "highest"."""
    return "high" if _C.get_backend_switch("matmul_tf32") else "highest"
