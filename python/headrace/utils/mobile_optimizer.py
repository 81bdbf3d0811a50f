"""Rewrites a traced module for inference."""

from __future__ import annotations

import enum
from collections.abc import Iterable

from .. import _C
from ..jit import ScriptModule

__all__ = ["MobileOptimizerType", "optimize_for_mobile"]
__dir__ = __all__.copy


class MobileOptimizerType(enum.Enum):
    """PyTorch's names for some of the passes."""

    CONV_BN_FUSION = "fold_batch_norm"
    INSERT_FOLD_PREPACK_OPS = "prepack_weights"
    REMOVE_DROPOUT = "drop_dropout"
    FUSE_ADD_RELU = "fuse_activations"


def optimize_for_mobile(
    script_module: ScriptModule,
    optimization_blocklist: Iterable[str | MobileOptimizerType] | None = None,
    *,
    blocklist: Iterable[str | MobileOptimizerType] | None = None,
) -> ScriptModule:
    """A faster copy of what `jit.trace` gave, whose weights are constants.

    Either blocklist names passes to leave out: drop_dropout, remove_dead_nodes, fold_constants,
    remove_repeated_nodes, fold_batch_norm, fuse_activations, prepack_weights and plan_memory.
    """
    if not isinstance(script_module, ScriptModule):
        given = type(script_module).__name__
        raise TypeError(f"optimize_for_mobile takes what jit.trace gives, not a {given}")
    names = []
    for listed in optimization_blocklist, blocklist:
        for each in [listed] if isinstance(listed, str) else listed or ():
            names.append(each.value if isinstance(each, MobileOptimizerType) else str(each))
    core = _C.optimize_for_mobile(script_module.graph._core, names)
    return ScriptModule(core, class_name=script_module._get_name()).eval()
