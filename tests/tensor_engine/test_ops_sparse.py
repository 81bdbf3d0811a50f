"""Sparse tensors, against PyTorch's and against the dense tensors that they stand for."""

import copy
import pickle
import random

import pytest
import torch

import headrace as hr
from support.operators import agree, assert_same, t, to_headrace

TESTED_BY_HAND = [
    *("sparse_coo_tensor", "to_sparse", "to_dense", "sparse_mask", "coalesce", "is_coalesced"),
    *("indices", "values", "sparse.mm", "sparse.addmm", "sparse.sum"),
]
PLACES = [[2, 0, 2, 1, 0], [1, 3, 1, 0, 0]]  # out of order, and one place twice
INEXACT = ("float32", "float64", "complex128")


def made(lib, values, places=PLACES):
    return lib.sparse_coo_tensor(lib.tensor(places), values, (3, 4, *values.shape[1:]))


def test_coalescing_sorts_and_adds_as_pytorch_does():
    def parts(lib, values):
        x = made(lib, values)
        merged = x.coalesce()
        flags = x.is_coalesced(), merged.is_coalesced(), x._nnz(), x.sparse_dim(), x.dense_dim()
        return merged.indices(), merged.values(), x.to_dense(), flags

    for shape in (5,), (5, 2, 3):
        agree(parts, t(*shape), dtypes=("bool", "int64", *INEXACT), gradients=1)


@pytest.mark.parametrize(
    "code",
    [
        lambda lib, x, y, dense: (x + y).to_dense(),
        lambda lib, x, y, dense: x.sub(y, alpha=3).to_dense(),
        lambda lib, x, y, dense: lib.add(dense, x, alpha=2),
        lambda lib, x, y, dense: dense.clone().sub_(x),
        lambda lib, x, y, dense: (x * y).to_dense(),
        lambda lib, x, y, dense: (dense * x).to_dense(),
        lambda lib, x, y, dense: (x * dense[0]).to_dense(),
        lambda lib, x, y, dense: (-x * 3 / 2).to_dense(),
        lambda lib, x, y, dense: x.abs().log1p().to_dense(),
        lambda lib, x, y, dense: (x**2).t().to_dense(),
        lambda lib, x, y, dense: lib.mm(x, dense.T),
        lambda lib, x, y, dense: dense.T @ x,
        lambda lib, x, y, dense: x.T @ dense,
        lambda lib, x, y, dense: lib.nn.functional.linear(x, dense, dense[:, 0]),
        lambda lib, x, y, dense: lib.nn.functional.linear(dense, x),
        lambda lib, x, y, dense: lib.nn.functional.relu(x - y * 9).to_dense(),
        lambda lib, x, y, dense: x @ dense[0],
        lambda lib, x, y, dense: dense[:, 0] @ x,
        lambda lib, x, y, dense: lib.addmm(dense[:, 0], x, dense.T, beta=2, alpha=3),
        lambda lib, x, y, dense: x.sum(),
        lambda lib, x, y, dense: x.sum(1).to_dense(),
        lambda lib, x, y, dense: x.norm(),
    ],
)
def test_values_and_two_orders_of_gradients_are_those_of_the_dense_tensor(code):
    def against_dense(lib, a, b, dense):
        x, y = made(lib, a), made(lib, b, [[0, 2, 1], [3, 1, 2]])
        if lib is torch:
            x = torch.zeros_like(dense).index_put(tuple(x._indices()), a, accumulate=True)
            y = torch.zeros_like(dense).index_put(tuple(y._indices()), b, accumulate=True)
        return code(lib, x, y, dense)

    agree(against_dense, t(5, low=1, high=2), t(3), t(3, 4), dtypes=INEXACT)


def test_the_functions_of_the_sparse_module_agree_with_pytorch():
    def use(lib, values, dense, blocks):
        x = made(lib, values)
        sums = [
            lib.sparse.sum(made(lib, blocks), dim).to_dense() for dim in ([0], [2], [0, 1], [1, 2])
        ]
        added = lib.sparse.addmm(dense[:3], x, dense, beta=0.5, alpha=2)
        return lib.sparse.mm(x, dense), added, lib.sparse.sum(x), *sums

    agree(use, t(5), t(4, 2), t(5, 2), gradients=1)


def test_to_sparse_and_sparse_mask_pick_the_places_that_pytorch_does():
    def pick(lib, x, sparse_dim):
        x = x * (x > 0)
        x[1] = 0
        picked = x.to_sparse(sparse_dim)
        masked = (x + 1).sparse_mask(picked)
        return picked.indices(), picked.values(), masked.indices(), masked.values()

    for sparse_dim in 1, 2, 3:
        agree(pick, t(3, 2, 4), sparse_dim, gradients=0)


def test_random_tensors_of_any_rank_stand_for_their_dense_form():
    draw = random.Random(0)
    torch.manual_seed(0)
    for _ in range(150):
        shape = [draw.randint(1, 3) for _ in range(draw.randint(0, 4))]
        split, count = draw.randint(0, len(shape)), draw.randint(0, 6)
        rows = [[draw.randrange(size) for _ in range(count)] for size in shape[:split]]
        places = torch.tensor(rows, dtype=torch.int64).reshape(split, count)
        values, dense = torch.randint(-9, 9, (count, *shape[split:])), torch.randint(9, shape)
        wanted = torch.zeros_like(dense)
        for place, value in zip(places.T.tolist(), values):
            wanted[tuple(place)] += value
        x = hr.sparse_coo_tensor(*to_headrace((places, values)), shape)
        assert_same(x.coalesce().to_dense(), wanted)
        assert_same((x + x * to_headrace(dense) - x * x).to_dense(), wanted * (1 + dense - wanted))
        assert_same(x.to_dense().to_sparse().to_dense(), wanted)
        parts = range(split), range(split, len(shape))
        order = [dim for part in parts for dim in draw.sample(part, len(part))]
        turned = x.coalesce().permute(order).coalesce()
        assert_same((turned * turned).to_dense(), (wanted * wanted).permute(order).contiguous())


def test_the_cost_follows_the_entries_and_not_the_shape():
    x = hr.sparse_coo_tensor([[5, 10**8 - 1], [7, 3]], [1.0, 2.0], (10**8, 10**8))
    assert (x + x.t() * 2).coalesce().values().tolist() == [4, 1, 2, 2]


def test_a_sparse_leaf_gets_a_sparse_gradient_at_its_own_places():
    x = hr.sparse_coo_tensor([[0, 1], [1, 0]], [1.0, 2.0], requires_grad=True)
    for _ in range(2):
        hr.sparse.mm(x, hr.tensor([[1.0, 2], [3, 4]])).sum().backward()
    assert x.grad.is_sparse
    assert x.grad.to_dense().tolist() == [[0, 14], [6, 0]]


def test_sparse_embedding_gradients_add_up_and_turn_dense_when_a_dense_one_comes():
    found = {}
    for lib in hr, torch:
        weight = lib.arange(12.0).reshape(6, 2).requires_grad_()
        for rows in [[1, 4], [1, 0]], [[4, 5]]:
            taken = lib.nn.functional.embedding(lib.tensor(rows), weight, 0, sparse=True)
            (taken * taken).sum().backward()
        assert weight.grad.is_sparse
        merged = weight.grad.coalesce()
        found[lib] = [merged.indices().clone(), merged.values().clone()]
        weight.sum().backward()
        assert not weight.grad.is_sparse
        found[lib].append(weight.grad)
    assert_same(found[hr], found[torch])


def test_whole_tensors_change_in_place():
    x = hr.sparse_coo_tensor([[0, 2]], [1.0, 2.0], (3,))
    same, before = x, x.clone()
    x += hr.sparse_coo_tensor([[1]], [5.0], (3,))
    x.mul_(4).div_(2)
    assert (same.to_dense().tolist(), x._version) == ([2, 10, 4], 3)
    assert x.zero_()._nnz() == 0
    assert x.copy_(before.double()).to_dense().tolist() == [1, 0, 2]
    assert (x.dtype, x.layout, x.to_dense().layout) == (hr.float32, hr.sparse_coo, hr.strided)


def test_a_write_through_detach_or_data_reaches_the_tensor():
    x = hr.sparse_coo_tensor([[0, 2]], [1.0, 2.0], (3,), requires_grad=True)
    before = x.detach().clone()
    x.detach().mul_(6)
    x.data.div_(2)
    assert (x.to_dense().tolist(), before.to_dense().tolist()) == ([3, 0, 6], [1, 0, 2])


def test_assigning_to_an_element_raises_as_in_pytorch():
    for lib in hr, torch:
        x = lib.eye(2).to_sparse()
        for key in (0, 0), 0, ...:
            with pytest.raises(TypeError, match="sparse"):
                x[key] = 5
        assert x.to_dense().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (lambda x: x.exp(), "exp does not take a sparse tensor"),
        (lambda x: x + 1, "do not broadcast"),
        (lambda x: x * hr.ones(2, 3, 4), "does not broadcast to the other"),
        (lambda x: x.to_dense().to_sparse(1).T, "cannot change places"),
        (lambda x: x**0, "pow does not take"),
        (lambda x: x[0], "select does not take"),
        (lambda x: x.fill_(1), "cannot be assigned"),
        (lambda x: x.add_(x.to_dense()), "cannot be assigned"),
        (lambda x: x.to_dense().copy_(x), "copy does not take"),
        (lambda x: x @ x.t(), "only one factor"),
        (lambda x: x.values(), r"coalesce\(\) it first"),
        (lambda x: hr.neg(x.to_dense(), out=x), "out="),
        (lambda x: x.requires_grad_().mul_(2), "in place"),
        (lambda x: x.numpy(), "is sparse"),
        (lambda x: x.tolist(), "is sparse"),
        (lambda x: torch.from_dlpack(x), "is sparse"),
        (lambda x: hr.tensor([x, x]), "is sparse"),
        (lambda x: hr.sparse_coo_tensor([[0, 3]], [1, 2], (3,)), "index 3 is outside dimension 0"),
        (lambda x: hr.sparse_coo_tensor([[-1]], [1]), "index -1 is outside"),
        (lambda x: hr.sparse_coo_tensor([[0]], [1, 2]), "a column for each row"),
        (lambda x: hr.sparse_coo_tensor([[0]], [1], (2, 2)), "do not fit the size"),
        (lambda x: hr.sparse_coo_tensor([[0.5]], [1]), "must be integers"),
        (lambda x: hr.sparse_coo_tensor([[1, 0]], [1, 2], is_coalesced=True), "out of order"),
    ],
)
def test_what_has_no_sparse_meaning_is_refused_and_never_read_as_zeros(code, message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        code(made(hr, hr.ones(5)))


def test_printing_pickling_and_copying():
    x, theirs = made(hr, hr.arange(5.0)), made(torch, torch.arange(5.0))
    assert repr(x) == repr(theirs).replace("torch", "headrace")
    for other in pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x), x.data:
        assert repr(other) == repr(x)
    copy.deepcopy(x)._values().zero_()
    assert x._values().sum().item() == 10
