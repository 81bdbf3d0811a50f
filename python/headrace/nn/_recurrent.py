"""Recurrent layers, and their single steps."""

from __future__ import annotations

from typing import Any

from .._C import Tensor
from .._errors import Error
from .._ops import private
from ._layer import Device, DType, add_parameter, changed_settings, draw_around_zero, require
from ._module import Module
from .utils.rnn import PackedSequence

_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


def _plain_mode(layer: Module, nonlinearity: str) -> str:
    known = nonlinearity in ("tanh", "relu")
    require(layer, known, f"nonlinearity is 'tanh' or 'relu', not {nonlinearity!r}")
    return f"RNN_{nonlinearity.upper()}"


class _Recurrent(Module):
    mode: str
    hidden_size: int

    def reset_parameters(self) -> None:
        """Draws the first values again."""
        draw_around_zero(self.parameters(), self.hidden_size)

    def _state_of(self, hx: Any) -> list[Tensor]:
        if hx is None:
            return []
        if self.mode == "LSTM" and (isinstance(hx, Tensor) or len(hx) != 2):
            raise Error(f"the state of an {type(self).__name__} is a pair of tensors, (h, c)")
        return list(hx) if self.mode == "LSTM" else [hx]


class RNNBase(_Recurrent):
    """What RNN, LSTM and GRU share."""

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        require(self, mode in _GATES, f"mode is one of {list(_GATES)}, not {mode!r}")
        sized = min(input_size, hidden_size, num_layers) > 0
        require(self, sized, "input_size, hidden_size and num_layers must be positive")
        require(self, 0 <= dropout <= 1, f"dropout must be from 0 to 1, but is {dropout}")
        require(self, 0 <= proj_size < hidden_size, "proj_size must be from 0 to hidden_size - 1")
        require(self, mode == "LSTM" or not proj_size, "only an LSTM has a proj_size")
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = float(dropout)
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        rows, width = _GATES[mode] * hidden_size, proj_size or hidden_size
        directions = ["", "_reverse"] if bidirectional else [""]
        self._weight_names: list[list[str]] = []
        for layer in range(num_layers):
            shapes: dict[str, tuple[int, ...]] = {
                "weight_ih": (rows, width * len(directions) if layer else input_size),
                "weight_hh": (rows, width),
                **({"bias_ih": (rows,), "bias_hh": (rows,)} if bias else {}),
                **({"weight_hr": (proj_size, hidden_size)} if proj_size else {}),
            }
            for direction in directions:
                self._weight_names.append([f"{name}_l{layer}{direction}" for name in shapes])
                for name, shape in zip(self._weight_names[-1], shapes.values(), strict=True):
                    add_parameter(self, name, shape, device, dtype)
        self.reset_parameters()

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """A list for each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._weight_names]

    def flatten_parameters(self) -> None:
        """Has nothing to do, since the weights may lie anywhere."""

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """The output of the last layer at every step, and the state after the last step."""
        state = self._state_of(hx)
        data, sizes, order, back = (
            input if isinstance(input, PackedSequence) else (input, None, None, None)
        )
        output, *state = private._recurrent(
            self.mode,
            data,
            self._reordered(state, order),
            [weight for weights in self.all_weights for weight in weights],
            self.num_layers,
            self.bias,
            self.bidirectional,
            self.dropout if self.training else 0.0,
            self.batch_first and sizes is None,
            sizes,
        )
        state = self._reordered(state, back)
        return (
            output if sizes is None else PackedSequence(output, sizes, order, back),
            tuple(state) if self.mode == "LSTM" else state[0],
        )

    def _reordered(self, state: list[Tensor], order: Tensor | None) -> list[Tensor]:
        if order is None:
            return state
        if any(each.ndim != 3 or each.size(1) != order.size(0) for each in state):
            raise Error(f"{type(self).__name__}: the state must be that of {len(order)} sequences")
        return [each.index_select(1, order) for each in state]

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}" + changed_settings(
            self,
            proj_size=0,
            num_layers=1,
            bias=True,
            batch_first=False,
            dropout=0,
            bidirectional=False,
        )


class RNN(RNNBase):
    """Elman's recurrent network. The settings after `nonlinearity` are those of `RNNBase`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        mode = _plain_mode(self, nonlinearity)
        super().__init__(mode, input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Long short-term memory, with the settings of `RNNBase`. Its state is a pair, (h, c)."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", input_size, hidden_size, *args, **kwargs)


class GRU(RNNBase):
    """Gated recurrent units, with the settings of `RNNBase`."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", input_size, hidden_size, *args, **kwargs)


class _Cell(_Recurrent):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        rows = _GATES[self.mode] * hidden_size
        add_parameter(self, "weight_ih", (rows, input_size), device, dtype)
        add_parameter(self, "weight_hh", (rows, hidden_size), device, dtype)
        add_parameter(self, "bias_ih", rows, device, dtype, bias)
        add_parameter(self, "bias_hh", rows, device, dtype, bias)
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        """The next state."""
        weights = self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        state = private._recurrent_cell(self.mode, input, self._state_of(hx), *weights)
        return tuple(state) if self.mode == "LSTM" else state[0]

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}{changed_settings(self, bias=True)}"


class RNNCell(_Cell):
    """One step of an `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        self.mode = _plain_mode(self, nonlinearity)
        self.nonlinearity = nonlinearity
        super().__init__(input_size, hidden_size, bias, device, dtype)

    def extra_repr(self) -> str:
        return super().extra_repr() + changed_settings(self, nonlinearity="tanh")


class LSTMCell(_Cell):
    """One step of an `LSTM`."""

    mode = "LSTM"


class GRUCell(_Cell):
    """One step of a `GRU`."""

    mode = "GRU"
