"""Linear algebra against PyTorch: values, errors, and first and second gradients."""

import math

import pytest
import torch

from support.operators import COMPLEX, agree, case, t, table

LAPACK = ("float32", "float64", *COMPLEX)
WIDE = ("float64", "complex128")
ORDERS = (1, -1, 2, -2, math.inf, -math.inf, "fro", "nuc")
SQUARES = [t(4, 4), t(2, 1, 3, 3, layout="transposed"), t(3, 3, layout="gaps"), t(1, 1)]
EMPTY_SQUARES = [t(0, 3, 3), t(2, 0, 0)]
OBLONGS = [t(5, 3), t(2, 3, 5, layout="gaps")]
MATRICES = [*SQUARES[:2], *OBLONGS]
EMPTY = [*EMPTY_SQUARES, t(3, 0), t(2, 0, 3)]
POSITIVE = t(values=[[[4, 1, 0], [1, 3, -1], [0, -1, 2]], [[2, 0, 1], [0, 5, 2], [1, 2, 6]]])
SINGULAR = t(values=[[[2, 1, 0], [1, 3, 1], [0, 1, 4]], [[1, 2, 3], [2, 4, 6], [1, 0, 1]]])
INDEFINITE = t(values=[[1, 2], [2, 1]])


def lapack(name, *args, **options):
    return case(name, *args, **{"dtypes": LAPACK, **options})


def each(name, inputs, *args, **options):
    return [case(name, x, *args, **{"dtypes": WIDE, **options}) for x in inputs]


def refused(name, *args, error=RuntimeError, **options):
    return case(name, *args, dtypes=("float64",), error=error, **options)


def of_squares(name, **options):
    return [
        lapack(name, POSITIVE, **options),
        *each(name, SQUARES + EMPTY_SQUARES, **options),
        refused(name, t(2, 3), **options),
        refused(name, t(3), **options),
        refused(name, t(2, 2, dtype="int64"), **options),
    ]


BOTH = (False, True)
CASES = [
    *[lapack("linalg.cholesky", POSITIVE, upper=upper) for upper in BOTH],
    *each("linalg.cholesky", EMPTY_SQUARES),
    refused("linalg.cholesky", INDEFINITE),
    refused("linalg.cholesky", t(values=[[math.nan]])),
    refused("linalg.cholesky", t(2, 3)),
    lapack("linalg.cholesky_ex", POSITIVE, upper=True),
    refused("linalg.cholesky_ex", INDEFINITE, check_errors=True),
    *[
        lapack("cholesky_solve", t(3, 2), POSITIVE, upper=upper, gradients=0)  # See below.
        for upper in BOTH
    ],
    *[lapack("cholesky_inverse", POSITIVE, upper=upper, gradients=0) for upper in BOTH],
    refused("cholesky_inverse", t(values=[[1, 0], [1, 0]])),
    *[
        case(
            "linalg.solve_triangular", a, b, upper=upper, left=left, unitriangular=unit, dtypes=WIDE
        )
        for upper in BOTH
        for unit in BOTH
        for left, a, b in [
            (True, t(3, 3), t(2, 3, 4)),
            (False, t(2, 1, 3, 3, layout="gaps"), t(2, 4, 3, layout="transposed")),
        ]
    ],
    lapack("linalg.solve_triangular", POSITIVE, t(3, 50), upper=False),
    lapack("linalg.solve_triangular", t(0, 0), t(2, 0, 3), upper=False),
    lapack("linalg.solve_triangular", t(3, 3), t(0, 3, 2), upper=False),
    refused("linalg.solve_triangular", t(3, 3), t(2, 3), upper=True),
    refused("linalg.solve_triangular", t(3, 3), t(3), upper=True),
    refused("linalg.solve_triangular", t(2, 3, 3), t(4, 3, 3), upper=True),
    *[
        lapack("linalg.solve", POSITIVE, b)
        for b in (t(3), t(2, 3), t(3, 2), t(4, 1, 3, 1), t(3, 0))
    ],
    case("linalg.solve", t(4, 4), t(2, 4, 3), dtypes=WIDE),
    case("linalg.solve", t(4, 4), t(2, 3, 4), left=False, dtypes=WIDE),
    case("linalg.solve", t(2, 3, 3, layout="expanded"), t(3, 50), dtypes=WIDE),
    refused("linalg.solve", SINGULAR, t(3)),
    refused("linalg.solve", t(3, 3), t(4)),
    refused("linalg.solve", t(3, 3), t()),
    refused("linalg.solve", t(3, 3), t(3), left=False),
    refused("linalg.solve", t(3, 3), t(3, dtype="float32")),
    lapack("linalg.solve_ex", POSITIVE, t(3, 2)),
    refused("linalg.solve_ex", SINGULAR, t(3), check_errors=True),
    *of_squares("linalg.inv"),
    refused("linalg.inv", SINGULAR),
    lapack("linalg.inv_ex", POSITIVE),
    lapack("inverse", POSITIVE),
    *each("linalg.lu_factor", MATRICES + EMPTY),
    refused("linalg.lu_factor", SINGULAR),
    refused("linalg.lu_factor", t(3, 3), pivot=False),
    lapack("linalg.lu_factor_ex", SINGULAR, gradients=0),
    *each("linalg.lu", MATRICES + EMPTY),
    *[
        case(
            "linalg.lu_solve",
            t(2, 3, 3),
            t(values=[[3, 3, 3], [2, 3, 3]], dtype="int32"),
            t(4, 1, 3, 3),
            left=left,
            adjoint=adjoint,
            dtypes=WIDE,
            tol=1e-7,
        )
        for left in BOTH
        for adjoint in BOTH
    ],
    refused("linalg.lu_solve", t(2, 2), t(values=[1, 2], dtype="int64"), t(2, 1)),
    *of_squares("linalg.det"),
    lapack("det", POSITIVE),
    *of_squares("linalg.slogdet"),
    lapack("slogdet", SINGULAR, gradients=0),
    *each("logdet", [POSITIVE, t(6, 3, 3), t(0, 0)]),
    *[c for n in (-3, -1, 0, 1, 2, 5) for c in each("linalg.matrix_power", SQUARES[:2], n)],
    case("matrix_power", t(2, 3, 3), 3, dtypes=("int64", "float32")),
    refused("matrix_power", t(2, 3), 2),
    refused("matrix_power", SINGULAR, -2),
    *of_squares("linalg.matrix_exp"),
    lapack("matrix_exp", t(values=[[[0, 0], [0, 0]], [[-3, 5], [-6, 2]]])),
    lapack("linalg.diagonal", t(2, 3, 4), offset=1),
    *[
        case("linalg.multi_dot", chain, dtypes=("int64", *WIDE))
        for chain in (
            [t(3), t(3)],
            [t(2, 7), t(7, 1), t(1, 6), t(6, 3), t(3, 5)],
            [t(4), t(4, 2), t(2, 3)],
            [t(2, 0), t(0, 3), t(3)],
        )
    ],
    refused("linalg.multi_dot", [t(2, 2)]),
    refused("linalg.multi_dot", [t(2, 2), t(2), t(2, 2)]),
    refused("linalg.multi_dot", [t(2, 2), t(3, 2)]),
    lapack("linalg.matmul", t(2, 3, 4), t(4)),
    lapack("linalg.cross", t(3, 3), t(1, 3)),
    lapack("linalg.vecdot", t(3, 4), t(3, 1), dim=0),
    *[c for mode in ("reduced", "complete") for c in each("linalg.qr", MATRICES + EMPTY, mode)],
    lapack("linalg.qr", t(4, 3), "r", gradients=0),
    refused("linalg.qr", t(3, 3), "raw"),
    *each("geqrf", MATRICES + EMPTY, gradients=0),
    *[
        case("linalg.householder_product", a, tau, dtypes=WIDE, tol=1e-7)
        for a, tau in [
            (t(5, 3), t(3)),
            (t(2, 4, 4), t(2, 2)),
            (t(3, 2), t(0)),
            (t(0, 3, 2), t(0, 2)),
        ]
    ],
    refused("linalg.householder_product", t(2, 3), t(2)),
    refused("linalg.householder_product", t(3, 2), t(3)),
    refused("linalg.householder_product", t(2, 3, 2), t(3, 2)),
    lapack("orgqr", t(4, 2), t(values=[1.5, 0]), gradients=1),
    *of_squares("linalg.eigvalsh"),
    *each("linalg.eigvalsh", SQUARES[:1], "U"),
    refused("linalg.eigvalsh", t(2, 2), "X"),
    *each("linalg.eigh", EMPTY_SQUARES),
    *each("linalg.eig", EMPTY_SQUARES),
    *each("linalg.eigvals", [t(1, 1), *EMPTY_SQUARES]),
    refused("linalg.eig", t(2, 3)),
    *each("linalg.svd", EMPTY_SQUARES),
    *each("linalg.svd", EMPTY, False),
    refused("linalg.svd", t(2, 2), driver="gesdd"),
    *each("linalg.svdvals", MATRICES + EMPTY),
    lapack("linalg.svdvals", t(4, 3)),
    lapack("svd", t(2, 4, 3), compute_uv=False, gradients=0),
    *each("linalg.pinv", MATRICES + EMPTY),
    lapack("linalg.pinv", POSITIVE, hermitian=True),
    *each("linalg.pinv", [SINGULAR], rtol=1e-9, tol=1e-7),
    *each("linalg.pinv", [t(2, 5, 4)], atol=t(values=[1.5, 0], dtype="float64", grad=False)),
    *each("linalg.pinv", [t(5, 4)], 0.5),
    refused("linalg.pinv", t(2, 3), hermitian=True),
    lapack("pinverse", t(5, 2)),
    *each("linalg.matrix_rank", [SINGULAR, *MATRICES, *EMPTY]),
    *[
        lapack("linalg.matrix_rank", POSITIVE, **options)
        for options in ({"atol": 2.5}, {"rtol": 0.5}, {"atol": 1.5, "rtol": 0.1, "hermitian": True})
    ],
    lapack("linalg.matrix_rank", POSITIVE, 2.5),
    lapack("linalg.matrix_rank", POSITIVE, t(values=[2.5, 0.1], dtype="float64")),
    *[
        case("linalg.lstsq", a, b, driver=driver, dtypes=WIDE, gradients=0)  # See below.
        for driver in (None, "gels", "gelsd", "gelss")
        for a, b in [(t(5, 3), t(5, 2)), (t(2, 3, 5), t(1, 3, 2)), (t(2, 4, 3), t(2, 4))]
    ],
    case("linalg.lstsq", SINGULAR, t(1, 3, 2), 1e-9, driver="gelsd", dtypes=WIDE, gradients=0),
    *[
        lapack("linalg.lstsq", t(values=a), t(2, len(a[0]), 2), driver="gels", gradients=0)
        for a in ([[[0, 0], [0, 0]], [[1, 2], [3, 4]]], [[[0, 0]], [[1, 2]]])
    ],
    lapack("linalg.lstsq", t(6, 2), t(6), gradients=0),
    refused("linalg.lstsq", t(4, 3), t(3, 2)),
    refused("linalg.lstsq", t(4, 3), t(4, 2), driver="qr"),
    *[
        case("linalg.vector_norm", t(2, 3, 4), order, dim, True, dtypes=WIDE)
        for order, dim in [(2, None), (1, 1), (0, -1), (3.5, (0, 2)), (-math.inf, 0)]
    ],
    *[c for order in ORDERS for c in each("linalg.matrix_norm", [t(2, 3, 4)], order)],
    *[c for order in ORDERS for c in each("linalg.norm", [t(3, 2, 4)], order, (2, 0), True)],
    *[c for order in ORDERS[::2] for c in each("linalg.norm", [t(3, 4), t(0, 3), t(3, 0)], order)],
    case("linalg.matrix_norm", t(3, 4), dtypes=("int64", "bfloat16", *LAPACK)),
    case("linalg.matrix_norm", t(3, 4), "nuc", dtype=torch.float64, dtypes=LAPACK),
    refused("linalg.matrix_norm", t(3)),
    refused("linalg.matrix_norm", t(3, 3), 3),
    refused("linalg.matrix_norm", t(3, 3), "max"),
    refused("linalg.matrix_norm", t(3, 3), 1, (0, -2)),
    refused("linalg.matrix_norm", t(3, 3), 1, (0, 2), error=IndexError),
    *each("linalg.norm", [t(), t(5), t(2, 3, 4)]),
    *each("linalg.norm", [t(5)], 3),
    *each("linalg.norm", [t(2, 3, 4)], dim=1),
    *each("linalg.norm", [t(2, 3, 4)], dim=(0, 1)),
    refused("linalg.norm", t(2, 3, 4), 2),
    refused("linalg.norm", t(3), "fro"),
    *each("norm", [t(3, 4)], "nuc"),
    *each("norm", [t(2, 3, 4)], "nuc", (0, 2), True),
    *[c for p in (None, *ORDERS) for c in each("linalg.cond", [t(2, 3, 3)], p, tol=1e-7)],
    *each("linalg.cond", [t(5, 3), t(2, 0, 0)]),
    *each("linalg.cond", [SINGULAR], 1, gradients=0),
    refused("linalg.cond", t(2, 3), "fro"),
]
test_operator = table(CASES)


def positive(lib, a):
    return a @ a.mH + lib.eye(a.shape[-1], dtype=a.dtype)


@pytest.mark.parametrize("upper", BOTH)
def test_a_cholesky_factor_and_its_uses_have_pytorchs_gradients(upper):
    def code(lib, a, b):
        factor = lib.linalg.cholesky(positive(lib, a), upper=upper)
        return factor, lib.cholesky_solve(b, factor, upper), lib.cholesky_inverse(factor, upper)

    agree(code, t(2, 4, 4), t(4, 2), dtypes=WIDE)


def projectors(left, right):
    """The outer product of each pair of columns, in which their common phase cancels."""
    return left.unsqueeze(-2) * right.conj().unsqueeze(-3)


@pytest.mark.parametrize("half", "LU")
def test_eigh_agrees_up_to_the_phase_of_each_vector(half):
    def code(lib, a):
        values, vectors = lib.linalg.eigh(a, half)
        return values, projectors(vectors, vectors)

    agree(code, t(2, 4, 4), dtypes=LAPACK)


def test_eig_agrees_up_to_order_and_phase():
    def code(lib, a):
        values, vectors = lib.linalg.eig(a)
        order = (values.real + values.imag / 7).argsort()
        alone = lib.linalg.eigvals(a)
        alone = alone[(alone.real + alone.imag / 7).argsort()]
        return values[order], projectors(vectors, vectors)[..., order], alone

    agree(code, t(5, 5), dtypes=LAPACK)


@pytest.mark.parametrize("full", BOTH)
@pytest.mark.parametrize("a", MATRICES, ids=repr)
def test_svd_agrees_up_to_the_phase_of_each_pair_of_vectors(a, full):
    def code(lib, a):
        k = min(a.shape[-2:])
        u, s, vh = lib.linalg.svd(a, full)
        old = lib.svd(a, not full)
        pairs = projectors(u[..., :k], vh.mH[..., :k]), projectors(old.U[..., :k], old.V[..., :k])
        return s, *pairs, u.detach().mH @ u.detach(), old.V.detach().mH @ old.V.detach()

    agree(code, a, dtypes=LAPACK)


@pytest.mark.parametrize("driver", ["gels", "gelsd"])
@pytest.mark.parametrize("a", [t(5, 3), t(2, 3, 5)], ids=repr)
def test_least_squares_has_the_gradients_of_the_pseudoinverse(a, driver):
    def code(lib, a, b):
        if lib is torch:
            return torch.linalg.pinv(a) @ b
        return lib.linalg.lstsq(a, b, driver=driver).solution

    agree(code, a, t(a.shape[-2], 2), dtypes=WIDE)


def test_equal_values_do_not_spoil_the_gradient_of_the_values():
    def code(lib, a):
        return lib.linalg.svd(a).S.sum(), lib.linalg.eigh(a).eigenvalues.sum()

    agree(code, t(values=[[2, 0], [0, 2]]), dtypes=WIDE, gradients=1)
