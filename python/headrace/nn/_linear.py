"""Products with a weight, and lookups in one."""

from __future__ import annotations

from typing import Self

from .._C import Tensor
from ..autograd import no_grad
from . import functional as F
from . import init
from ._layer import Device, DType, add_parameter, changed_settings, draw_around_zero, require
from ._module import Module
from .parameter import Parameter


class Linear(Module):
    """`input @ weight.T + bias`."""

    weight: Parameter

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        add_parameter(self, "weight", (out_features, in_features), device, dtype)
        add_parameter(self, "bias", out_features, device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws the first values again."""
        draw_around_zero([self.weight, self.bias], self.weight.shape[1])

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


class Bilinear(Module):
    """`input1 @ weight[i] @ input2 + bias[i]` for each output feature i."""

    weight: Parameter

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.in1_features = in1_features
        self.in2_features = in2_features
        self.out_features = out_features
        add_parameter(self, "weight", (out_features, in1_features, in2_features), device, dtype)
        add_parameter(self, "bias", out_features, device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws the first values again."""
        draw_around_zero([self.weight, self.bias], self.weight.shape[1])

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return (
            f"in1_features={self.in1_features}, in2_features={self.in2_features}, "
            f"out_features={self.out_features}, bias={self.bias is not None}"
        )


class _Table(Module):
    weight: Parameter

    def __init__(
        self,
        shape: tuple[int, int],
        padding_idx: int | None,
        given: Tensor | None,
        device: Device,
        dtype: DType,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = shape
        if padding_idx is not None:
            rows = self.num_embeddings
            require(self, -rows <= padding_idx < rows, f"no row of {rows} is number {padding_idx}")
            padding_idx %= rows
        self.padding_idx = padding_idx
        if given is None:
            add_parameter(self, "weight", shape, device, dtype)
            self.reset_parameters()
        else:
            require(self, given.shape == shape, f"the weight is {tuple(given.shape)}, not {shape}")
            self.weight = Parameter(given, given.is_floating_point() or given.is_complex())

    def reset_parameters(self) -> None:
        """Draws the first values again. The row of `padding_idx` is zero."""
        init.normal_(self.weight)
        if self.padding_idx is not None:
            with no_grad():
                self.weight[self.padding_idx] = 0


class Embedding(_Table):
    """The rows of `weight` that the input's integers name."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse
        if _freeze:
            self.requires_grad_(False)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A layer whose weight is `embeddings`, and is trained unless `freeze`."""
        rest = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        rows, width = _matrix_shape(embeddings)
        return cls(rows, width, *rest, embeddings, freeze)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )

    def extra_repr(self) -> str:
        changed = changed_settings(self, padding_idx=None, **_NORMING, sparse=False)
        return f"{self.num_embeddings}, {self.embedding_dim}{changed}"


class EmbeddingBag(_Table):
    """The sum, mean or maximum of the rows of `weight` that each bag names."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.mode = mode
        self.sparse = sparse
        self.include_last_offset = include_last_offset

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """A layer whose weight is `embeddings`, and is trained unless `freeze`."""
        first = *_matrix_shape(embeddings), max_norm, norm_type, scale_grad_by_freq, mode, sparse
        return cls(*first, embeddings, include_last_offset, padding_idx).requires_grad_(not freeze)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )

    def extra_repr(self) -> str:
        sizes = f"{self.num_embeddings}, {self.embedding_dim}{changed_settings(self, **_NORMING)}"
        return f"{sizes}, mode={self.mode!r}{changed_settings(self, padding_idx=None)}"


_NORMING = {"max_norm": None, "norm_type": 2, "scale_grad_by_freq": False}


def _matrix_shape(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.ndim != 2:
        raise ValueError(f"embeddings are a matrix, not of shape {tuple(embeddings.shape)}")
    return embeddings.shape[0], embeddings.shape[1]
