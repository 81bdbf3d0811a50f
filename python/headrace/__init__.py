"""headrace feeds training loops: data pipes, supervised workers, strict collation, and tensors."""

import builtins as _builtins
import typing as _typing
from math import e, inf, nan, pi

from . import (
    _C,
    _late,
    _operators,
    _tensor,  # noqa: F401
    autograd,
    datapipes,
    datasets,
    io,
    overrides,
    profiler,
    return_types,
    special,
    storage,
    transforms,
    tv_tensors,
)
from ._C import Size, Tensor, dtype, is_grad_enabled
from ._collate import Collate, Pad, Padded, default_collate, default_convert, register_collate
from ._creation import as_tensor, from_dlpack, from_numpy, is_tensor, tensor
from ._dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from ._dtypes import finfo, get_default_dtype, iinfo, qscheme, set_default_dtype
from ._errors import (
    CollateError,
    DataError,
    Error,
    NetworkError,
    OutOfMemoryError,
    WorkerDied,
    WorkerTimeout,
)
from ._limits import get_limits, set_limits
from ._loader import DataLoader
from ._operators import *  # noqa: F403
from ._ops.nn import (
    avg_pool1d,
    celu,
    conv1d,
    conv2d,
    conv3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
    cosine_similarity,
    group_norm,
    layer_norm,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    pairwise_distance,
    pixel_shuffle,
    pixel_unshuffle,
    relu_,
    rms_norm,
    selu,
)
from ._places import device, layout, memory_format
from ._printing import set_printoptions
from ._random import (
    Generator,
    default_generator,
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)
from ._sampler import (
    BatchSampler,
    DistributedSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from ._settings import (
    are_deterministic_algorithms_enabled,
    get_float32_matmul_precision,
    get_num_threads,
    set_float32_matmul_precision,
    set_num_threads,
    use_deterministic_algorithms,
)
from ._shard_writer import ShardWriter
from ._shared_list import SharedList
from ._typed import (
    BoolTensor,
    ByteTensor,
    DoubleTensor,
    FloatTensor,
    HalfTensor,
    IntTensor,
    LongTensor,
)
from ._worker_info import get_worker_info
from .autograd import enable_grad, inference_mode, no_grad, set_grad_enabled

# A program that only loads data does not wait for these: each is imported when it is first used.
_LATE_MODULES = (
    "accelerator",
    "amp",
    "ao",
    "backends",
    "cuda",
    "distributed",
    "distributions",
    "fft",
    "futures",
    "fx",
    "jit",
    "linalg",
    "nn",
    "onnx",
    "ops",
    "optim",
    "quantization",
    "quasirandom",
    "random",
    "sparse",
    "utils",
)

if _typing.TYPE_CHECKING:
    from . import (
        accelerator,
        amp,
        ao,
        backends,
        cuda,
        distributed,
        distributions,
        fft,
        futures,
        fx,
        jit,
        linalg,
        nn,
        onnx,
        ops,
        optim,
        quantization,
        quasirandom,
        sparse,
        utils,
    )
    from . import random as random  # Not in __all__, where it would hide Python's module.
    from ._saving import load, save
    from .amp import GradScaler, autocast, get_autocast_dtype, is_autocast_enabled
else:
    __getattr__ = _late.importer(
        __name__,
        _LATE_MODULES,
        amp=("GradScaler", "autocast", "get_autocast_dtype", "is_autocast_enabled"),
        _saving=("load", "save"),
    )

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *_LATE_MODULES})


__all__ = [
    "BatchSampler",
    "BoolTensor",
    "ByteTensor",
    "ChainDataset",
    "Collate",
    "CollateError",
    "ConcatDataset",
    "DataError",
    "DataLoader",
    "Dataset",
    "DistributedSampler",
    "DoubleTensor",
    "Error",
    "FloatTensor",
    "Generator",
    "GradScaler",
    "HalfTensor",
    "IntTensor",
    "IterableDataset",
    "LongTensor",
    "NetworkError",
    "OutOfMemoryError",
    "Pad",
    "Padded",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "ShardWriter",
    "SharedList",
    "Size",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "Tensor",
    "TensorDataset",
    "WeightedRandomSampler",
    "WorkerDied",
    "WorkerTimeout",
    "accelerator",
    "amp",
    "ao",
    "are_deterministic_algorithms_enabled",
    "as_tensor",
    "autocast",
    "autograd",
    "avg_pool1d",
    "backends",
    "bfloat16",
    "cdouble",
    "celu",
    "cfloat",
    "channels_last",
    "channels_last_3d",
    "complex64",
    "complex128",
    "contiguous_format",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "cosine_similarity",
    "cuda",
    "datapipes",
    "datasets",
    "default_collate",
    "default_convert",
    "default_generator",
    "device",
    "distributed",
    "distributions",
    "double",
    "dtype",
    "e",
    "enable_grad",
    "fft",
    "finfo",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "from_numpy",
    "futures",
    "fx",
    "get_autocast_dtype",
    "get_default_dtype",
    "get_float32_matmul_precision",
    "get_limits",
    "get_num_threads",
    "get_rng_state",
    "get_worker_info",
    "group_norm",
    "half",
    "iinfo",
    "inf",
    "inference_mode",
    "initial_seed",
    "int8",
    "int16",
    "int32",
    "int64",
    "io",
    "is_autocast_enabled",
    "is_grad_enabled",
    "is_tensor",
    "jit",
    "layer_norm",
    "layout",
    "linalg",
    "load",
    "long",
    "manual_seed",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "memory_format",
    "nan",
    "newaxis",
    "nn",
    "no_grad",
    "onnx",
    "ops",
    "optim",
    "overrides",
    "pairwise_distance",
    "per_channel_affine",
    "per_channel_symmetric",
    "per_tensor_affine",
    "per_tensor_symmetric",
    "pi",
    "pixel_shuffle",
    "pixel_unshuffle",
    "preserve_format",
    "profiler",
    "qint8",
    "qscheme",
    "quantization",
    "quasirandom",
    "quint8",
    "random_split",
    "register_collate",
    "relu_",
    "return_types",
    "rms_norm",
    "save",
    "seed",
    "selu",
    "set_default_dtype",
    "set_float32_matmul_precision",
    "set_grad_enabled",
    "set_limits",
    "set_num_threads",
    "set_printoptions",
    "set_rng_state",
    "short",
    "sparse",
    "sparse_coo",
    "special",
    "storage",
    "strided",
    "tensor",
    "transforms",
    "tv_tensors",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "use_deterministic_algorithms",
    "utils",
]
# `from headrace import *` must not hide Python's `sum`, `max` or `abs`.
__all__ += [name for name in _operators.__all__ if not hasattr(_builtins, name)]

__version__: str = _C.version

# Not in __all__, where they would hide Python's own.
bool = dtype.bool
int = dtype.int32
float = dtype.float32

uint8 = dtype.uint8
uint16 = dtype.uint16
uint32 = dtype.uint32
uint64 = dtype.uint64
int8 = dtype.int8
int16 = dtype.int16
int32 = dtype.int32
int64 = dtype.int64
float16 = dtype.float16
bfloat16 = dtype.bfloat16
float32 = dtype.float32
float64 = dtype.float64
complex64 = dtype.complex64
complex128 = dtype.complex128
short = int16
long = int64
half = float16
double = float64
cfloat = complex64
cdouble = complex128

# A quantized tensor is a plain one, with its scale and zero point beside it.
qint8 = int8
quint8 = uint8
per_tensor_affine = qscheme.per_tensor_affine
per_channel_affine = qscheme.per_channel_affine
per_tensor_symmetric = qscheme.per_tensor_symmetric
per_channel_symmetric = qscheme.per_channel_symmetric

contiguous_format = memory_format.contiguous_format
preserve_format = memory_format.preserve_format
channels_last = memory_format.channels_last
channels_last_3d = memory_format.channels_last_3d

newaxis = None

strided = layout.strided
sparse_coo = layout.sparse_coo
