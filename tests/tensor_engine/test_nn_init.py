"""`nn.init` against PyTorch's, whose random numbers are others: by value or by distribution."""

import numpy as np
import pytest
import torch
from scipy import stats

import headrace as hr
from headrace.nn import init


def filled(lib, name, shape, *args):
    lib.manual_seed(0)
    parameter = lib.nn.Parameter(lib.full(shape, 7.0, dtype=lib.float64))
    assert getattr(lib.nn.init, name)(parameter, *args) is parameter
    assert parameter.is_leaf
    return parameter.detach().numpy()


@pytest.mark.parametrize(
    "call",
    [
        ("constant_", (2, 3), 1.5),
        ("zeros_", (2,)),
        ("ones_", ()),
        ("eye_", (2, 3)),
        ("dirac_", (3, 2, 4)),
        ("dirac_", (6, 2, 3, 2), 2),
        ("dirac_", (4, 3, 1, 3, 3), 2),
        ("xavier_normal_", (0, 3)),
        ("orthogonal_", (0, 3)),
        ("trunc_normal_", (0,)),
    ],
    ids=str,
)
def test_fixed_values_are_pytorchs(call):
    np.testing.assert_array_equal(filled(hr, *call), filled(torch, *call), strict=True)


@pytest.mark.parametrize(
    "call",
    [
        ("uniform_", -1, 3),
        ("normal_", 2, 0.5),
        ("trunc_normal_",),
        ("trunc_normal_", 1, 2, 1.5, 4),
        ("xavier_uniform_", 2),
        ("xavier_normal_",),
        ("kaiming_uniform_", 5**0.5),
        ("kaiming_uniform_", 0, "fan_out", "tanh"),
        ("kaiming_normal_",),
        ("kaiming_normal_", 0, "fan_out", "linear"),
        ("orthogonal_", 3),
    ],
    ids=str,
)
def test_random_values_are_distributed_as_pytorchs_and_follow_their_generator(call):
    name, *args = call
    ours, theirs = (filled(lib, name, (200, 50, 2, 3), *args).ravel() for lib in (hr, torch))
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4
    draws = [
        getattr(init, name)(hr.empty(4, 3), *args, generator=hr.Generator().manual_seed(seed))
        for seed in (1, 1, 2)
    ]
    assert [draws[0].equal(each) for each in draws] == [True, True, False]


@pytest.mark.parametrize("bounds", [(9, 10), (-30, -20), (0, np.inf)])
def test_a_truncated_normal_is_right_far_out_in_a_tail(bounds):
    values = filled(hr, "trunc_normal_", (20_000,), 0, 1, *bounds)
    assert stats.kstest(values, stats.truncnorm(*bounds).cdf).pvalue > 1e-4


@pytest.mark.parametrize("shape", [(5, 3), (3, 2, 4), (4, 4)])
def test_orthogonal_rows_or_columns_have_the_length_of_the_gain(shape):
    matrix = filled(hr, "orthogonal_", shape, 2).reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2)


def test_an_orthogonal_matrix_prefers_no_sign():
    hr.manual_seed(0)
    corners = [init.orthogonal_(hr.empty(2, 2, dtype=hr.bfloat16))[0, 0] > 0 for _ in range(200)]
    assert 70 < sum(corners) < 130


def test_a_sparse_matrix_has_as_many_zeros_in_each_column_but_in_other_rows():
    matrix = filled(hr, "sparse_", (10, 400), 0.25, 3)
    assert set((matrix == 0).sum(0)) == {3}
    assert (matrix == 0).sum(1).min() > 80
    assert matrix[matrix != 0].std() == pytest.approx(3, rel=0.05)


def test_gains_and_fans_are_pytorchs():
    for name in [
        "linear",
        "conv2d",
        "conv_transpose3d",
        "sigmoid",
        "tanh",
        "relu",
        "leaky_relu",
        "selu",
    ]:
        for param in None, 0.3:
            wanted = torch.nn.init.calculate_gain(name, param)
            assert init.calculate_gain(name, param) == pytest.approx(wanted)
    assert init._calculate_fan_in_and_fan_out(hr.empty(2, 3, 5)) == (15, 10)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (("eye_", (2,)), "2 dimensions"),
        (("dirac_", (2, 2)), "3 to 5 dimensions"),
        (("dirac_", (3, 2, 2), 2), "2 groups"),
        (("dirac_", (3, 2, 2), 0), "0 groups"),
        (("xavier_uniform_", (2,)), "2 or more dimensions"),
        (("kaiming_normal_", (2, 2), 0, "fan"), "mode"),
        (("kaiming_normal_", (2, 2), 0, "fan_in", "swish"), "'swish'"),
        (("orthogonal_", (2,)), "2 or more dimensions"),
        (("sparse_", (2, 2), 1.5), "sparsity"),
        (("trunc_normal_", (2,), 0, 1, 2, 1), "a <= b"),
    ],
    ids=str,
)
def test_a_bad_shape_or_setting_is_named(call, reason):
    with pytest.raises(ValueError, match=reason):
        filled(hr, *call)
