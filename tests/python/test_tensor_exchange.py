"""hr.Tensor against NumPy and PyTorch."""

import array
import copy
import gc
import hashlib
import io
import pickle
import weakref

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis.extra import numpy as hnp

import headrace as hr

NUMPY_DTYPES = [
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "complex64", "complex128"),
]
VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "strided": lambda a: a[1:, ::2],
    "empty": lambda a: a[:0],
    "zero-dim": lambda a: a[1, 2, ...],
}
NUMPY_VIEWS = VIEWS | {
    "reversed": lambda a: a[::-1, ::-2],
    "broadcast": lambda a: np.broadcast_to(a[1], (2, 4)),
}
IMPORTS = [hr.from_numpy, hr.from_dlpack, hr.as_tensor]
EXPORTS = [np.asarray, np.from_dlpack, hr.Tensor.numpy]


def grid(dtype="float32"):
    return np.arange(12).reshape(3, 4).astype(dtype)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize("view", NUMPY_VIEWS)
def test_numpy_memory_is_shared_both_ways(dtype, view):
    source = NUMPY_VIEWS[view](grid(dtype))
    for tensor in (take(source) for take in IMPORTS):
        assert tensor.dtype is getattr(hr, dtype)
        assert (tensor.dtype.itemsize, tensor.shape) == (source.itemsize, source.shape)
        assert tensor.tolist() == source.tolist()
        for back in (give(tensor) for give in EXPORTS):
            np.testing.assert_array_equal(back, source, strict=True)
            assert back.flags.writeable == source.flags.writeable
            if source.size:
                assert (back.ctypes.data, back.strides) == (source.ctypes.data, source.strides)


@pytest.mark.parametrize("dtype", [*NUMPY_DTYPES, "bfloat16"])
@pytest.mark.parametrize("view", VIEWS)
def test_torch_memory_is_shared_both_ways(dtype, view):
    source = VIEWS[view](torch.arange(12).reshape(3, 4).to(getattr(torch, dtype)))
    tensor = hr.from_dlpack(source)
    back = torch.from_dlpack(tensor)
    assert tensor.dtype is getattr(hr, dtype)
    assert (back.dtype, back.shape) == (source.dtype, source.shape)
    assert tensor.tolist() == back.tolist() == source.tolist()
    if source.numel():
        assert tensor.data_ptr() == back.data_ptr() == source.data_ptr()
        assert tensor.stride() == back.stride() == source.stride()


@pytest.mark.parametrize("code", "bBhHiIlLqQfd")
def test_any_buffer_is_shared_both_ways(code):
    source = array.array(code, [1, 2, 3])
    memoryview(hr.as_tensor(source))[1] = 9
    assert source.tolist() == [1, 9, 3]


def test_a_consumer_of_flat_bytes_never_misreads_a_strided_tensor():
    source = grid()
    assert hashlib.sha1(hr.from_numpy(source)).digest() == hashlib.sha1(source).digest()
    assert bytes(memoryview(hr.from_numpy(source.T))) == source.T.tobytes()
    with pytest.raises(BufferError):
        hashlib.sha1(hr.from_numpy(source.T))


def test_read_only_memory_stays_read_only():
    data = bytes([1, 2, 3])
    tensor = hr.as_tensor(data)[1:]
    with pytest.raises(TypeError, match="read-write"):
        io.BytesIO(b"xx").readinto(tensor)
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    tensor._to_torch().zero_()
    np.from_dlpack(tensor, copy=True).fill(0)
    np.array(tensor).fill(0)
    assert list(data) == [1, 2, 3]


def test_negative_strides_reach_torch_as_a_copy():
    assert hr.from_numpy(grid()[::-1])._to_torch().tolist() == grid()[::-1].tolist()


@pytest.mark.parametrize("take", IMPORTS)
@pytest.mark.parametrize("give", [*EXPORTS, memoryview, torch.from_dlpack, hr.Tensor.__dlpack__])
def test_memory_lives_exactly_as_long_as_its_last_user(take, give):
    source = grid()
    alive = weakref.ref(source)
    user = give(take(source)[1])
    del source
    assert alive() is not None
    del user
    if alive() is not None:
        gc.collect()
    assert alive() is None


def test_a_capsule_can_be_used_once():
    capsule = grid().__dlpack__()
    assert hr.from_dlpack(capsule).shape == (3, 4)
    with pytest.raises(TypeError, match="not been used"):
        hr.from_dlpack(capsule)


def test_what_no_dtype_can_hold_is_refused():
    for dtype in (">f4", "longdouble", "U3", object):
        with pytest.raises(TypeError, match="no dtype"):
            hr.from_numpy(np.zeros(2, dtype))
    with pytest.raises(ValueError, match="not aligned"):
        hr.from_numpy(np.zeros(2, "u1,f4")["f1"])
    with pytest.raises(TypeError, match="no dtype"):
        hr.from_dlpack(torch.zeros(2, dtype=torch.float8_e4m3fn))
    with pytest.raises(TypeError, match="use DLPack"):
        np.asarray(hr.from_dlpack(torch.zeros(2, dtype=torch.bfloat16)))
    with pytest.raises(ValueError, match="99"):
        hr.dtype(99)


@pytest.mark.parametrize("take", IMPORTS)
def test_misaligned_memory_is_refused(take):
    with pytest.raises(ValueError, match="not aligned"):
        take(np.zeros(9, "u1")[1:].view("f4"))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("view", NUMPY_VIEWS)
def test_a_pickled_tensor_is_an_equal_and_writable_copy(protocol, view):
    source = NUMPY_VIEWS[view](grid("complex128"))
    tensor = hr.from_numpy(source)
    for back in (pickle.loads(pickle.dumps(tensor, protocol)), copy.deepcopy(tensor)):
        np.testing.assert_array_equal(back.numpy(), source, strict=True)
        assert back.numpy().flags.writeable
        assert not np.shares_memory(back.numpy(), source)
    assert pickle.loads(pickle.dumps(hr.bfloat16, protocol)) is hr.bfloat16


def test_a_pickle_holds_only_the_view_and_can_leave_it_out_of_band():
    row = hr.from_numpy(np.zeros((1000, 100), "u1"))[7]
    assert len(pickle.dumps(row)) < 400
    buffers = []
    data = pickle.dumps(row, 5, buffer_callback=buffers.append)
    assert pickle.loads(data, buffers=buffers).data_ptr() == row.data_ptr()


@given(hnp.basic_indices((4, 3, 5), allow_newaxis=False))
def test_indexing_gives_what_torch_gives(key):
    source = torch.arange(60).reshape(4, 3, 5)
    try:
        expected = source[key]
    except ValueError:
        with pytest.raises(ValueError, match="step must be greater than zero"):
            hr.from_dlpack(source)[key]
    else:
        got = hr.from_dlpack(source)[key]
        assert (got.shape, got.tolist()) == (expected.shape, expected.tolist())


@pytest.mark.parametrize(
    ("key", "error"),
    [(3, IndexError), (2**70, IndexError), ((0, 0, 0), IndexError), (1.0, IndexError)],
)
def test_a_bad_index_is_refused(key, error):
    with pytest.raises(error):
        hr.from_numpy(grid())[key]


@pytest.mark.parametrize(
    "data",
    [
        True,
        3,
        0.1,
        1j,
        [],
        [[1, 2], [3, 4]],
        (1, 0.1),
        range(3),
        np.float64(0.1),
        [np.float64(0.1)],
    ],
    ids=repr,
)
def test_as_tensor_chooses_the_dtype_that_torch_chooses(data):
    torch.testing.assert_close(
        hr.as_tensor(data)._to_torch(), torch.as_tensor(data), rtol=0, atol=0
    )


def test_a_tensor_acts_as_a_sequence_and_one_element_as_a_number():
    tensor = hr.as_tensor([[1, 0], [3, 4]])
    assert [[int(x) for x in row] for row in tensor] == [[1, 0], [3, 4]]
    assert (len(tensor), "abcd"[tensor[1, 0]], bool(tensor[0, 1])) == (2, "d", False)
    assert tensor.permute(1, 0).reshape((-1,)).tolist() == [1, 3, 0, 4]
    assert repr(tensor[1]) == "tensor([3, 4])"
    with pytest.raises(RuntimeError, match="4 elements"):
        bool(tensor)
