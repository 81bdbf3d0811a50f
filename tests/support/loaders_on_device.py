"""Makes every loader deliver on the GPU, and hands its caller a copy on the CPU.

NumPy cannot hold device memory, and PyTorch cannot use the simulator. Batches for them arrive as
our tensors, and the copy has the type that was asked for.
"""

import dataclasses
import os
import sys
from collections.abc import Mapping

import headrace as hr
from headrace import _C, _samples
from headrace._loader import placing
from headrace._loader.iterator import Iterator
from support.simulator import ON_REAL_DEVICE

ARRIVING = {"headrace": "headrace", "numpy": "headrace"}
ARRIVING["torch"] = "torch" if ON_REAL_DEVICE else "headrace"
AS_OUTPUT = {"headrace": lambda it: it, "numpy": hr.Tensor.numpy, "torch": hr.Tensor._to_torch}


class ForTorch:
    """Stands in for a torch tensor on the simulator: ours, or one that PyTorch would have sent."""

    def __init__(self, tensor):
        self.tensor = tensor


def send_for_torch(torch, tensor, move, device):
    plain = _C.plain_array(tensor)
    return ForTorch(tensor if plain is None else move(plain))


def fetched(thing, output):
    """A batch on the CPU. Each of its tensors must have been on the device."""
    torch = sys.modules.get("torch")
    if isinstance(thing, ForTorch):
        return fetched(thing.tensor, "torch") if hr.is_tensor(thing.tensor) else thing.tensor
    if hr.is_tensor(thing) or (torch is not None and torch.is_tensor(thing)):
        assert thing.is_cuda, f"a tensor of shape {list(thing.shape)} stayed on the CPU"
        return AS_OUTPUT[output](thing.cpu()) if hr.is_tensor(thing) else thing.cpu()
    if isinstance(thing, hr.Padded):
        return hr.Padded(*fetched([*thing, thing.mask], output))
    if not (isinstance(thing, (list, tuple, Mapping)) or dataclasses.is_dataclass(type(thing))):
        return thing
    parts = _samples.lower(thing)
    changed = False
    for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        parts[key] = fetched(part, output)
        changed |= parts[key] is not part
    if not changed:
        return thing
    return tuple(parts) if type(thing) is tuple else _samples.rebuild(thing, parts)


def install(assign=setattr):
    """Only in this process: a forked child cannot use the GPU, so its loaders stay as they are."""
    home = os.getpid()

    def wrap(owner, name, wrapper):
        usual = getattr(owner, name)
        assign(owner, name, lambda *it: wrapper(usual, *it) if os.getpid() == home else usual(*it))

    def next_batch(usual, iterator):
        _, collate_fn, output = iterator._loader._collation()
        return fetched(usual(iterator), output if collate_fn is None else "headrace")

    wrap(placing, "gpu_of", lambda usual, device: usual("cuda" if device is None else device))
    wrap(placing, "settle", lambda usual, options, output: usual(options, ARRIVING[output]))
    wrap(_C.Driver, "start", lambda usual, *it: usual(*it[:-2], ARRIVING[it[-2]], it[-1]))
    wrap(Iterator, "__next__", next_batch)
    if not ON_REAL_DEVICE:
        assign(placing, "_moved_torch", send_for_torch)
