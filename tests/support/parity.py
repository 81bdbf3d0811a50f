"""Helpers for comparing headrace with torch.utils.data."""

import subprocess
import sys
import textwrap

import numpy as np
import torch

from support.archives import image_bytes, write_files


def assert_same(ours, theirs):
    """Equal in type, structure and value, and for tensors in dtype and strides too."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, torch.Tensor):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_stride=True)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    elif hasattr(theirs, "keys"):
        assert list(ours.keys()) == list(theirs.keys())
        assert_same([ours[key] for key in ours], [theirs[key] for key in theirs])
    elif isinstance(theirs, (list, tuple)):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    else:
        assert ours == theirs


def lists(loader):
    return [batch.tolist() for batch in loader]


def flat(loader):
    return [item for batch in loader for item in batch.tolist()]


def run_python(*arguments, timeout=200):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout)


def output_of(code, *arguments):
    result = run_python("-c", textwrap.dedent(code), *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def one_image_per_class(root, count):
    """An image folder in which a sample's label is its index."""
    write_files(root, {f"{i:03}/image.png": image_bytes(i) for i in range(count)})
    return root
