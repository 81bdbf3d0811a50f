"""How Python's arguments reach an operator."""

import gc
import pickle
import sys
import threading
import warnings

import numpy as np
import pytest
import torch

import headrace as hr
from support.operators import agree, assert_same, t

SPELLINGS = [
    "lib.add(input=x, other=x, alpha=2)",
    "lib.add(other=x, input=x * 3)",
    "x.sum(axis=1, keepdims=True)",
    "x.sum(**{''.join(['d', 'im']): [0, 1]})",
    "x.sum(None, dtype=None)",
    "x.sum(np.int32(1), keepdim=True)",
    "x.sum(lib.tensor(1))",
    "x.view(3, 2), x.view((3, 2)), x.view([-1]), x.view(6), x.view(size=(6,))",
    "x.reshape(x.shape[::-1]), x.reshape(lib.tensor(3), np.int64(2))",
    "lib.zeros(2, 3), lib.zeros([2]), lib.zeros(()), lib.zeros(size=(1,), dtype=int)",
    "lib.ones(2, device='cpu'), lib.ones(2, device=lib.device('cpu'), dtype=lib.bool)",
    "x.add(x, alpha=np.float32(0.5)), x.add(x, alpha=lib.tensor(2.0))",
    "x * np.float32(2), np.float64(2) * x, x.long() * np.int8(3), x + True",
    "lib.full((2,), lib.tensor(1.5)), lib.arange(lib.tensor(3))",
    "x.max(), x.max(1), x.max(x.sum()), x.long().max(lib.tensor(0))",
    "x.clamp(max=0.5), x.clamp(None, x / 2), x.var(False), x.var(0)",
    "lib.cat((x, x), axis=1), lib.stack(tensors=[x, x])",
    "lib.einsum('ij,kj', x, x), lib.einsum('ij,kj', [x, x]), lib.einsum('ij->j', x)",
    "lib.broadcast_tensors(x, x[0]), lib.atleast_2d(x[0]), lib.atleast_2d(x[0], x)",
    "lib.tensordot(x, x, dims=([0], [0])), lib.tensordot(x, x, 2)",
    "(x > 0).nonzero(as_tuple=True), lib.nonzero(x > 0, as_tuple=False)",
    "x.long().unique(), x.long().unique(return_counts=True)",
    "lib.split(x, split_size_or_sections=[1, 2], dim=1)",
    "x.where(x > 0, -x), lib.where(x > 0, 1, x), lib.where(x > 0)",
    "lib.multiply(x, 2), x.clip(0, 1), x.clone().clip_(0, 1), lib.concat([x, x])",
    "lib.zeros(2, out=lib.ones(2, dtype=lib.int8))",
    "x.to(lib.int32), x.to('cpu', lib.float32), x.to(x.long()), x.to(dtype=lib.half, copy=True)",
    "x.bool(), x.char(), x.short(), x.int(), x.long(), x.float(), x.double(), x.cpu()",
    "x.T.float(memory_format=lib.contiguous_format).stride(), x[0, 0].is_nonzero(), x.is_signed()",
    "lib.result_type(x.float(), 1j), lib.result_type(2, x.int()), lib.result_type(1, 2.0)",
    "lib.promote_types(lib.uint8, lib.int8), lib.can_cast(lib.float32, lib.int64)",
    "lib.special.expit(x), lib.special.psi(x), lib.special.gammaln(x), lib.special.erfcx(x)",
]
REFUSED = [
    "lib.add(x)",
    "lib.add(x, x, x, x)",
    "lib.add(x, x, input=x)",
    "x.add(x, beta=1)",
    "x.add('1')",
    "x.sum(1.0)",
    "x.sum(0, dim=0)",
    "x.sum(0, keepdim=1)",
    "x.sum(dtype='float32')",
    "x.view(2, 3.0)",
    "x.view(None)",
    "x.select(True, 0)",
    "x.narrow(0, 0, x)",
    "lib.zeros()",
    "lib.full(3, 1.0)",
    "lib.cat([x, None])",
    "lib.cat(x, x)",
    "lib.rand(2, generator=1)",
    "lib.sort(x, out=x)",
    "lib.nonzero(x, as_list=True)",
    "lib.Tensor.abs(1)",
]


def evaluated(text):
    def code(lib, x):
        return eval(text, {"lib": lib, "x": x, "np": np})

    code.__name__ = text
    return code


def test_each_spelling_means_what_it_does_in_torch():
    for text in SPELLINGS:
        agree(evaluated(text), t(2, 3), gradients=0)


def test_what_torch_refuses_is_a_type_error():
    for text in REFUSED:
        agree(evaluated(text), t(2, 3), error=TypeError)


def test_a_type_error_lists_the_signatures():
    x = hr.zeros(2)
    with pytest.raises(TypeError) as caught:
        x.max([], k=1.0)
    lines = str(caught.value).splitlines()
    assert "invalid combination of arguments: got (Tensor, list, k=float)" in lines[0]
    assert lines[2].startswith(" * (self, dim: int | str, keepdim: bool = False)")
    with pytest.raises(TypeError, match="argument 'index' cannot be this list"):
        hr.gather(x, 0, [0])


def test_an_integer_past_64_bits_is_an_error():
    for call in (lambda: hr.zeros(2**64), lambda: hr.ones(1) + 2**64, lambda: hr.eye(-(2**70))):
        with pytest.raises(RuntimeError, match="overflows"):
            call()


def test_a_tensor_that_requires_grad_is_not_taken_for_a_number():
    with pytest.raises(TypeError):
        hr.ones(2).add(hr.ones(2), alpha=hr.ones((), requires_grad=True))


def test_old_orders_warn_and_keyword_calls_never_do():
    x, a, b = hr.tensor([1.0]), hr.tensor([6.0]), hr.tensor([3.0])
    for old in (lambda: hr.addcdiv(x, 5, a, b), lambda: x.clone().addcdiv_(5, a, b)):
        with pytest.warns(UserWarning, match="deprecated") as caught:
            assert old().item() == 11
        assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="deprecated"):
        assert x[None].addmm(2, 10, a[None], b[None]).item() == 182
    with warnings.catch_warnings(action="error"):
        assert hr.addcdiv(x, value=5, tensor1=a, tensor2=b).item() == 11
        assert hr.addcdiv(x, hr.tensor(6.0), b, value=5).item() == 11
        with pytest.raises(UserWarning):
            hr.addcdiv(x, 5, a, b)


def test_several_results_are_a_named_tuple():
    result = hr.tensor([3, 1, 2]).sort()
    assert isinstance(result, hr.return_types.sort)
    assert (result.values is result[0], result.indices.tolist()) == (True, [1, 2, 0])
    assert pickle.loads(pickle.dumps(result)).values.tolist() == [1, 2, 3]


@pytest.mark.parametrize("size", [3, 100_000])
def test_out_is_resized_filled_and_returned(size):
    x, out = hr.arange(size), hr.empty(0, dtype=hr.int64)
    assert hr.add(x, 1, out=out) is out
    assert_same(out, torch.arange(size) + 1)
    version = out._version
    assert hr.mul(out, out, out=out)[2].item() == 9
    assert out._version > version


def test_dimensions_may_be_given_by_name():
    x = hr.ones(2, 3, names=("N", "C"))
    assert (x.size("C"), x.sum("N").names, x.sum(["N", "C"]).item()) == (3, ("C",), 6)
    assert hr.cat([x, x], "C").shape == (2, 6)
    assert x.rename(N="B").names == ("B", "C")
    assert x.rename(None).names == (None, None)
    assert x.align_to("C", ...).names == ("C", "N")
    assert x.unflatten("C", [("H", 3), ("W", 1)]).names == ("N", "H", "W")
    assert hr.rand(2, names=["N"]).names == hr.tensor([1], names=["N"]).names == ("N",)
    for call in (lambda: x.sum("H"), lambda: x.rename(H="W")):
        with pytest.raises(RuntimeError, match="no dimension is named 'H'"):
            call()


def test_a_number_that_autograd_kept_is_not_overwritten_by_the_next():
    x = hr.ones((), requires_grad=True)
    products = [x * float(i) for i in range(4)]
    assert [hr.autograd.grad(y, x)[0].item() for y in products] == [0, 1, 2, 3]


def test_a_list_that_changes_while_it_is_read_does_no_harm():
    class Shrinking:
        def __index__(self):
            sizes.clear()
            return 2

    sizes = [Shrinking(), 3, 4]
    assert hr.zeros(sizes).shape == (2, 3, 4)


def test_calls_leak_no_references():
    x, sizes = hr.ones(2, 3), (3, 2)
    gc.collect()
    before = sys.getrefcount(x), sys.getrefcount(sizes), sys.getrefcount(hr.Tensor)
    for _ in range(50):
        x.add_(x).view(sizes).max(0), x[0], x == "a", x.shape[:1], memoryview(x)
        with pytest.raises(TypeError):
            x.view(sizes, x)
    gc.collect()
    assert (sys.getrefcount(x), sys.getrefcount(sizes), sys.getrefcount(hr.Tensor)) == before


@pytest.fixture
def no_forced_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


def test_only_long_kernels_let_other_threads_run(no_forced_switches):
    small, large, ran, go = hr.ones(8), hr.ones(1 << 20), [], threading.Lock()
    go.acquire()
    other = threading.Thread(target=lambda: ran.append(go.acquire()))
    other.start()
    go.release()
    for _ in range(20_000):
        small.add(small)
    assert not ran
    for _ in range(10_000):
        if not ran:
            large.exp()
    assert ran
    other.join()


def test_a_tensor_keeps_its_memory_while_a_kernel_of_another_thread_reads_it():
    x, sums = hr.ones(1 << 21), []
    reader = threading.Thread(target=lambda: sums.extend(x.sum().item() for _ in range(30)))
    reader.start()
    while reader.is_alive():
        x.set_(hr.ones(1 << 16))
        x.data = hr.ones(1 << 21)
    assert len(sums) == 30
    assert set(sums) <= {1 << 16, 1 << 21}
