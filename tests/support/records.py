"""What the tests of binary record formats share."""

import contextlib
import os
import threading

import numpy as np

import headrace as hr


def plain(value):
    """`value` with its tensors and arrays as lists."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(plain(item) for item in value)
    return value.tolist() if isinstance(value, hr.Tensor | np.ndarray | np.generic) else value


def rows(path, **options):
    return [plain(sample) for sample in hr.datasets.open(path, **options)]


def same_array(tensor, expected):
    found = np.asarray(tensor)
    native = expected.dtype.newbyteorder("=")
    alike = (found.dtype, found.shape) == (native, expected.shape)
    return alike and found.tobytes() == expected.astype(native).tobytes()


@contextlib.contextmanager
def limited(**limits):
    before = hr.get_limits()
    hr.set_limits(**limits)
    try:
        yield
    finally:
        hr.set_limits(**before)


@contextlib.contextmanager
def piped(path):
    """A named pipe that gives the file once."""
    pipe = path.with_name("pipe-" + path.name)
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True)
    writer.start()
    yield pipe
    writer.join()
