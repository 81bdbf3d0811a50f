from collections.abc import Callable, Sequence
from typing import Any, Self

from ._tensor import Tensor

_Optionals = Sequence[Tensor | None]
_Function = Callable[[tuple[Tensor, ...]], Sequence[Tensor]]

class RemovableHandle:
    def remove(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

class Node:
    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]: ...
    @property
    def variable(self) -> Tensor: ...
    def name(self) -> str: ...
    def register_hook(self, fn: Callable[..., _Optionals | None]) -> RemovableHandle: ...
    def register_prehook(self, fn: Callable[..., _Optionals | None]) -> RemovableHandle: ...

class Context:
    def saved_tensors(self) -> tuple[Any, ...]: ...
    def needs_input_grad(self, input: int, /) -> bool: ...
    def settle(
        self, saved: _Optionals, dirty: _Optionals, constant: _Optionals, materialize: bool, /
    ) -> None: ...

class _AutogradAttributes:
    requires_grad: bool
    grad: Tensor | None
    @property
    def grad_fn(self) -> Node | None: ...
    @property
    def is_leaf(self) -> bool: ...
    @property
    def retains_grad(self) -> bool: ...
    def requires_grad_(self, requires_grad: bool = True) -> Self: ...
    def detach_(self) -> Self: ...
    def retain_grad(self) -> None: ...
    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle: ...
    def register_post_accumulate_grad_hook(
        self, hook: Callable[[Tensor], None]
    ) -> RemovableHandle: ...
    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None: ...

def is_grad_enabled() -> bool: ...
def set_grad_enabled(enabled: bool, /) -> None: ...
def set_detect_anomaly(enabled: bool, check_nan: bool, /) -> None: ...
def is_anomaly_enabled() -> bool: ...
def is_anomaly_check_nan_enabled() -> bool: ...
def backward(
    outputs: _Optionals,
    gradients: _Optionals,
    retain_graph: bool | None,
    create_graph: bool,
    inputs: _Optionals,
    /,
) -> None: ...
def grad(
    outputs: _Optionals,
    inputs: _Optionals,
    gradients: _Optionals,
    retain_graph: bool | None,
    create_graph: bool,
    allow_unused: bool,
    /,
) -> tuple[Any, ...]: ...
def apply_function(
    name: str,
    inputs: _Optionals,
    forward: Callable[[Context], _Optionals],
    backward: Callable[[tuple[Any, ...]], _Optionals],
    /,
) -> tuple[Tensor | None, ...]: ...
def product(
    forward: bool,
    function: _Function,
    inputs: Sequence[Tensor],
    v: Sequence[Tensor],
    create_graph: bool,
    strict: bool,
    /,
) -> tuple[list[Tensor], list[Tensor]]: ...
def jacobian(
    of_gradient: bool,
    function: _Function,
    inputs: Sequence[Tensor],
    create_graph: bool,
    strict: bool,
    /,
) -> list[list[Tensor]]: ...
def gradcheck(
    function: _Function,
    inputs: Sequence[Tensor],
    grad_outputs: Sequence[Tensor] | None,
    eps: float,
    atol: float,
    rtol: float,
    /,
) -> str: ...
def checkpoint(
    run: Callable[[], None], inputs: Sequence[Tensor], preserve_rng_state: bool, /
) -> None: ...
