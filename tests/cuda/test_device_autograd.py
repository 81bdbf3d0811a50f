"""The autograd suite of tests/tensor_engine, with every tensor of ours on the device."""

import importlib
import sys
from pathlib import Path

import pytest

from support import on_device

sys.path.append(str(Path(__file__).parent.parent / "tensor_engine"))
SUITE = vars(importlib.import_module("test_autograd"))

# These are about the host's memory.
HOST_ONLY = {
    "test_a_graph_is_freed_without_the_collector",
    "test_a_million_nodes_are_run_and_freed",
}

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def _on_device():
    with on_device.factories_on_device():
        yield


globals().update(
    (name, test)
    for name, test in SUITE.items()
    if name.startswith("test_") and name not in HOST_ONLY
)
