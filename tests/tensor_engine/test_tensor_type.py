"""hr.Tensor as a Python object."""

import copy
import gc
import operator
import pickle
import weakref

import numpy as np
import pytest
import torch

import headrace as hr
from support.operators import ALL, KINDS, agree, assert_same, t, to_headrace

BINARY = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift".split()  # noqa: SIM905


class Tagged(hr.Tensor):
    pass


@pytest.mark.parametrize("name", [*BINARY, "lt", "le", "eq", "ne", "gt", "ge"])
def test_binary_operators_are_torchs(name):
    apply = getattr(operator, name)
    options = {"dtypes": ("int64", "float64"), "gradients": 0}
    a, b = t(2, 3, low=1, high=4), t(3, low=1, high=4)
    agree(lambda lib, x, y: (apply(x, y), apply(x, 2), apply(3, x)), a, b, tol=1e-6, **options)
    if name in BINARY:

        def in_place(lib, x, y):
            assert getattr(operator, "i" + name.rstrip("_"))(x, y) is x
            return x

        agree(in_place, a, b, **options)


def test_the_other_operators_are_torchs():
    agree(lambda lib, x: (-x, +x, abs(x), x @ x.T, x.mT, reversed(x), list(x)), t(2, 3))
    agree(lambda lib, x: ~x, t(3), dtypes=("bool", "int8"))
    agree(lambda lib, x: (x.H, x.mH, x.real, x.imag), t(2, 3), dtypes=("complex128",))
    agree(lambda lib, x: (x[0] in x, 99 in x, len(x)), t(2, 3))
    for convert in (bool, int, float, complex, operator.index, len, iter, "{:.2f}".format):
        for shape in ((), (1, 1), (2,), (0,)):

            def converted(lib, x, convert=convert):
                result = convert(x)
                return list(result) if convert is iter else result

            agree(lambda lib, x, f=converted: outcome(f, lib, x), t(*shape), dtypes=KINDS[:4])


def outcome(function, *args):
    try:
        return function(*args)
    except (RuntimeError, TypeError, ValueError) as error:
        return next(k for k in (RuntimeError, TypeError, ValueError) if isinstance(error, k))


def test_other_types_are_unequal_and_otherwise_refused():
    x = hr.ones(2)
    assert (x == "a", x != None) == (False, True)  # noqa: E711
    assert {x: 1, hr.ones(2): 2}[x] == 1
    assert (x + np.ones(2, "f4")).tolist() == [2, 2]
    for call in (lambda: x + "a", lambda: [1] - x, lambda: pow(x, 2, 3), lambda: x < None):
        with pytest.raises(TypeError):
            call()


KEYS = [
    "1, ::2",
    "..., None, -1",
    "True",
    "[1, 0]",
    "[[0], [1]], [2, 0]",
    "[True, False]",
    "[]",
    "np.array([1, 0]), np.int64(1)",
    "range(2), :, 0",
    "lib.tensor(1), lib.tensor(0) :",
    "x > 0",
    "0, None, None, ..., None, 1",
]


@pytest.mark.parametrize("key", KEYS)
def test_subscripts_are_torchs(key):
    def read(lib, x):
        return eval(f"x[{key}]", {"x": x, "lib": lib, "np": np})

    def write(lib, x, value):
        scope = {"x": x.clone(), "lib": lib, "np": np, "value": value}
        exec(f"x[{key}] = value", scope)
        return scope["x"]

    agree(read, t(2, 3, 4))
    for value in (2, np.float64(1.5), t()):
        agree(write, t(2, 3, 4), value)


def test_a_list_or_an_array_can_be_assigned_and_nothing_can_be_deleted():
    x = hr.zeros(2, 2)
    x[0], x[1] = [1, 2], np.array([3, 4])
    assert x.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(TypeError):
        del x[0]


DATA = [
    "[[1, 2.5], [True, 0]]",
    "[[], []]",
    "[1j, 2]",
    "[True, False]",
    "(range(2), range(2))",
    "[np.float16(1), np.int8(2)]",
    "[np.arange(2.0), np.arange(2.0)]",
    "np.arange(6).reshape(2, 3).T",
    "[lib.tensor(1), lib.tensor(2.5)]",
    "lib.ones(2, requires_grad=True)",
    "[1.9, -1.9], dtype=lib.int8",
    "[2**63], dtype=lib.uint64",
    "[2**70], dtype=lib.float64",
    "[1e-3, 1e10], dtype=lib.float16",
    "[0, 0.5], dtype=lib.bool",
]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensor_reads_data_as_torch_does():
    for text in DATA:
        ours, theirs = (eval(f"lib.tensor({text})", {"lib": it, "np": np}) for it in (hr, torch))
        assert (ours.tolist(), ours.shape) == (theirs.tolist(), theirs.shape), text
        assert ours.dtype is to_headrace(theirs.dtype), text
        assert (ours.owns_memory(), ours.requires_grad) == (True, False)
    agree(lambda lib, x: (x.tolist(), x[0, 0].item()), t(2, 3, layout="gaps"), dtypes=ALL)


def test_tensor_refuses_what_torch_refuses():
    endless = []
    endless.append(endless)
    for data, dtype, error in [
        ([[1], [2, 3]], None, ValueError),
        ([[1], 2], None, TypeError),
        ([1, [2]], None, TypeError),
        (endless, None, ValueError),
        ("12", None, TypeError),
        ([300], torch.uint8, RuntimeError),
        ([float("nan")], torch.int32, RuntimeError),
        ([1j], torch.float32, TypeError),
        ([1], "int", TypeError),
    ]:
        agree(lambda lib, d, data=data: lib.tensor(data, dtype=d), dtype, error=error)


def test_as_tensor_copies_only_when_it_must():
    array = np.zeros(3, "f4")
    x = hr.as_tensor(array, hr.float32, "cpu")
    assert (x.data_ptr(), x.owns_memory()) == (array.ctypes.data, False)
    assert hr.as_tensor(x) is x
    assert hr.as_tensor(array, hr.int8).owns_memory()
    assert hr.tensor(array).data_ptr() != x.data_ptr()


def test_the_constructor_takes_sizes_data_or_a_tensor():
    agree(lambda lib: (lib.Tensor(), lib.Tensor([1, 2]), lib.Tensor(2, 3).zero_()))
    agree(lambda lib, x: (lib.Tensor(x), lib.Tensor(x.shape).zero_()), t(2), dtypes=("float32",))


def test_a_tensor_has_one_object_with_attributes_and_weak_references():
    x = hr.zeros(4)
    x.note = "kept"
    assert x[1:]._base is x.contiguous() is x.add_(1) is x
    assert (x._base, vars(x)) == (None, {"note": "kept"})
    x.itself, alive = x, weakref.ref(x)
    view = x[1:]
    del x
    gc.collect()
    assert alive() is None
    assert view._base.tolist() == [1] * 4


def test_data_shares_the_memory_but_neither_history_nor_version():
    x = hr.ones(2, requires_grad=True)
    y = x * x
    alias = x.data
    for _ in range(200_000):
        alias = alias.data
    del alias
    x.data += 0
    x.data.mul_(3)
    y.sum().backward()
    assert (x._version, x.data.requires_grad, x.grad.tolist()) == (0, False, [6, 6])
    x.data = hr.zeros(3, dtype=hr.float64)
    assert (x.shape, x.dtype, x.requires_grad) == ((3,), hr.float64, True)
    with pytest.raises(RuntimeError, match="floating"):
        x.data = hr.arange(3)


def test_a_size_is_a_tuple_that_stays_one():
    size = hr.zeros(2, 3, 4).shape
    assert (size, size.numel(), hash(size)) == ((2, 3, 4), 24, hash((2, 3, 4)))
    assert repr(size[1:] + (5,)) == "headrace.Size([3, 4, 5])"  # noqa: RUF005
    assert type(pickle.loads(pickle.dumps(size))) is type(size * 2) is hr.Size


def test_dtypes_devices_and_formats_describe_themselves_as_torchs_do():
    for name in ALL:
        ours, theirs = getattr(hr, name), getattr(torch, name)
        for trait in ("is_floating_point", "is_complex", "is_signed", "itemsize"):
            assert getattr(ours, trait) == getattr(theirs, trait)
        for info in ("finfo", "iinfo"):
            assert repr(outcome(getattr(hr, info), ours)) == repr(
                outcome(getattr(torch, info), theirs)
            )
    assert hr.finfo(hr.bfloat16).max == torch.finfo(torch.bfloat16).max
    for args in (["cpu"], ["cuda:1"], ["cuda", 0], ["cuda:-1"], ["gpu"], ["cuda:0", 1]):
        assert repr(outcome(hr.device, *args)) == repr(outcome(torch.device, *args))
    x = hr.zeros(2, 3, 4, 5).to(memory_format=hr.channels_last)
    assert (x.is_contiguous(), x.is_contiguous(memory_format=hr.channels_last)) == (False, True)
    assert pickle.loads(pickle.dumps((x.device, hr.channels_last))) == (x.device, hr.channels_last)
    for call in (lambda: x.to("cuda"), lambda: hr.zeros(1, device="cuda")):
        with pytest.raises(RuntimeError, match="CUDA is not available"):
            call()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 5))])
def test_a_copy_keeps_the_class_names_attributes_and_requires_grad(clone):
    x = hr.Tensor._make_subclass(Tagged, hr.ones(2), True)
    x.note = [x]
    made = clone(x)
    assert (type(made), made.requires_grad, made.tolist()) == (Tagged, True, [1, 1])
    assert made.note[0] is made
    assert (made.owns_memory(), made.data_ptr() != x.data_ptr()) == (True, True)
    assert clone(hr.ones(1, 2, names=("N", None))).names == ("N", None)


def test_deepcopy_copies_the_gradient_and_keeps_shared_memory_shared():
    x = hr.ones(3, requires_grad=True)
    (x * 2).sum().backward()
    made = copy.deepcopy(x)
    assert (made.grad.tolist(), made.grad.data_ptr() != x.grad.data_ptr()) == ([2, 2, 2], True)
    with pytest.raises(RuntimeError, match="leaf"):
        copy.deepcopy(x * 2)
    base = hr.zeros(4)
    whole, part = copy.deepcopy([base, base[1::2]])
    part.add_(1)
    assert (whole.tolist(), base.tolist()) == ([0, 1, 0, 1], [0] * 4)
    assert copy.copy(base).data_ptr() == base.data_ptr()


def test_a_pickle_of_a_newer_format_is_refused():
    load, (version, *rest), _ = hr.ones(1).__reduce_ex__(4)
    with pytest.raises(pickle.UnpicklingError, match="newer"):
        load(version + 1, *rest)


def test_a_tensor_that_requires_grad_is_not_exported():
    x = hr.ones(2, requires_grad=True)
    for give, error in [
        (hr.Tensor.numpy, RuntimeError),
        (np.asarray, RuntimeError),
        (np.from_dlpack, BufferError),
        (memoryview, BufferError),
    ]:
        with pytest.raises(error, match="requires grad"):
            give(x)
    assert x.detach().numpy().tolist() == x.numpy(force=True).tolist() == [1, 1]


@pytest.mark.parametrize("give", [hr.Tensor.numpy, np.from_dlpack, memoryview])
def test_exported_memory_outlives_a_resize(give):
    x = hr.full((1000,), 7.0)
    exported = give(x)
    x.resize_(1 << 20).fill_(0)
    others = [hr.zeros(1000) for _ in range(8)]
    assert exported.tolist() == [7] * 1000 != others[0].tolist()


def test_collation_keeps_gradients_and_classes():
    x = hr.ones(2, requires_grad=True)
    batch = hr.default_collate([x * 2, hr.zeros(2), x])
    assert_same(hr.autograd.grad(batch.sum(), x)[0], torch.full([2], 3.0))
    with pytest.raises(hr.CollateError, match="sample 1 .* requires grad"):
        hr.default_collate([hr.zeros(2), x])
    assert type(hr.default_collate([Tagged([1]), Tagged([2])])) is Tagged
    (batch,) = hr.DataLoader([x, x], batch_size=2, num_workers=1, worker_type="process")
    assert (batch.tolist(), batch.requires_grad) == ([[1, 1], [1, 1]], True)
