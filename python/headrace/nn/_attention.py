"""Multi-head attention."""

from __future__ import annotations

from .._C import Tensor
from .._ops import private
from . import init
from ._layer import Device, DType, add_parameter, require
from ._linear import Linear
from ._module import Module


class MultiheadAttention(Module):
    """Attention in `num_heads` heads, between projections of its inputs and of its output."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        fits = embed_dim > 0 and num_heads > 0 and embed_dim % num_heads == 0
        require(self, fits, f"an embed_dim of {embed_dim} does not make {num_heads} equal heads")
        self.embed_dim = embed_dim
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.num_heads = num_heads
        self.head_dim = embed_dim // num_heads
        self.dropout = dropout
        self.add_zero_attn = add_zero_attn
        self.batch_first = batch_first
        joined = self.kdim == self.vdim == embed_dim
        for name, shape, wanted in [
            ("in_proj_weight", (3 * embed_dim, embed_dim), joined),
            ("q_proj_weight", (embed_dim, embed_dim), not joined),
            ("k_proj_weight", (embed_dim, self.kdim), not joined),
            ("v_proj_weight", (embed_dim, self.vdim), not joined),
            ("in_proj_bias", (3 * embed_dim,), bias),
            ("bias_k", (1, 1, embed_dim), add_bias_kv),
            ("bias_v", (1, 1, embed_dim), add_bias_kv),
        ]:
            add_parameter(self, name, shape, device, dtype, wanted)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for name, parameter in self.named_parameters():
            if name.endswith("proj_weight"):
                init.xavier_uniform_(parameter)
            elif name in ("bias_k", "bias_v"):
                init.xavier_normal_(parameter)
            elif name.endswith("bias"):
                init.zeros_(parameter)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output, and the weights if they are needed, which is slower.

        A boolean mask hides where it is true, and a floating one is added to the scores.
        """
        parameters = [
            *(self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight),
            *(
                self.in_proj_bias,
                self.bias_k,
                self.bias_v,
                self.out_proj.weight,
                self.out_proj.bias,
            ),
        ]
        results = private._multi_head_attention(
            query,
            key,
            value,
            parameters,
            self.num_heads,
            key_padding_mask,
            attn_mask,
            self.dropout if self.training else 0.0,
            self.add_zero_attn,
            self.batch_first,
            need_weights,
            average_attn_weights,
            is_causal,
        )
        return results[0], results[1] if need_weights else None
