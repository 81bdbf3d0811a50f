"""The switches of cuBLAS, as in `torch.backends.cuda`."""

from pathlib import Path

from .. import _C
from ._switch import Precision, Switch

__all__ = ["is_built", "matmul"]
__dir__ = __all__.copy


class _Matmul:
    """What products of matrices may round.

    allow_tf32: float32 factors, to 10 bits. It starts as False. `fp32_precision` is the same.
    allow_fp16_reduced_precision_reduction, and its twin for bf16: parts of a sum, to 16 bits.
    """

    __slots__ = ()

    allow_tf32 = Switch("matmul_tf32")
    fp32_precision = Precision("matmul_tf32")
    allow_fp16_reduced_precision_reduction = Switch("float16_sums")
    allow_bf16_reduced_precision_reduction = Switch("bfloat16_sums")


matmul = _Matmul()


def is_built() -> bool:
    """Whether this installation has the CUDA back end, with or without a GPU to run it on."""
    return (Path(_C.__file__).parent / "lib/cuda.so").exists()
