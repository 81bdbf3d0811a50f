"""The pointwise operators, copies and casts, against PyTorch's."""

import itertools
import math

import pytest
import torch

import headrace as hr
from support.operators import (
    ALL,
    BOOL,
    COMPLEX,
    FLOATS,
    INTS,
    KINDS,
    REAL,
    assert_same,
    binary,
    case,
    mask,
    t,
    table,
    to_headrace,
    unary,
)

INEXACT = FLOATS + COMPLEX
WIDE = ("float32", "float64")
EDGES = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0]


def each(make, names, *args, **options):
    return [c for name in names.split() for c in make(name, *args, **options)]


def edges(name, **options):
    """Every pair of awkward values."""
    pair = t(10, 1, values=EDGES), t(values=EDGES)
    return [case(name, *pair, **{"dtypes": WIDE, "gradients": 0, **options})]


def ties(name):
    return [case(name, t(values=[1, 2, 3]), t(values=[2, 2, 2]), dtypes=("float64",))]


def extremes(name):
    """Integers wrap."""
    return [
        case(name, t(3, 1, values=ends), t(values=[*ends[:2], 3]), dtypes=(dtype,))
        for dtype in INTS[1:]
        for ends in [[torch.iinfo(getattr(torch, dtype)).min, 2**7 - 1, -1]]
    ]


def divisions(name, **options):
    return [
        *binary(name, low=1, high=9, dtypes=INTS + WIDE, **options),
        case(name, t(69), t(69, low=-3, high=-1), dtypes=INTS[1:] + WIDE, **options),
        case(name, t(69), t(69, low=1, high=3), dtypes=INTS + FLOATS, tol=0.01, **options),
        case(name, t(9, dtype="int32"), 2.5, dtypes=("int32",), **options),
        case(name, t(3), t(values=[1, 0, 1]), dtypes=INTS, error=RuntimeError, **options),
        case(name, t(3), 0, dtypes=INTS, error=RuntimeError, **options),
        *edges(name, **options),
    ]


COPIES = [
    *unary("clone"),
    *(case("clone", t(2, 3, 4, layout=x), strides=True) for x in ("gaps", "expanded")),
    case("clone", t(2, 3, 4, 5), memory_format=torch.channels_last, strides=True),
    case("copy_", t(3, 4), t(4, layout="gaps")),
    case("copy_", t(3, 4, layout="transposed"), t(3, 4, dtype="float64", low=0)),
    case("copy_", t(3), t(2, 3), dtypes=BOOL, error=RuntimeError),
    case("fill_", t(3, 4, layout="gaps"), 3),
    case("fill_", t(3, 4), t()),
    case("fill_", t(3), -1, dtypes=INTS),
    case("fill_", t(3), 300, dtypes=("uint8", "int8"), error=RuntimeError),
    case("fill_", t(3), math.nan, dtypes=INTS, error=RuntimeError),
    case("fill_", t(3), t(2), dtypes=BOOL, error=RuntimeError),
    case("fill", t(2, 3), 2, dtypes=KINDS),
    case("zero_", t(3, 4, layout="transposed")),
    *(case("to", t(37, low=0), getattr(torch, dtype), tol=0) for dtype in ALL),
    *(case("to", t(37), getattr(torch, dtype), tol=0, dtypes=INTS) for dtype in INTS),
    *(case("to", t(37, special=True), getattr(torch, x), tol=0, dtypes=FLOATS) for x in FLOATS),
    case("to", t(2, 3, layout="transposed"), t(1, dtype="float64"), strides=True),
    case("to", t(2, 3, 4, 5), memory_format=torch.channels_last, strides=True, dtypes=KINDS),
    case("to", t(2, 3), "cpu", torch.float64, copy=True, dtypes=KINDS),
    case("type_as", t(2, 3), t(1, dtype="int16")),
    *(case(name, t(2, 3, low=0)) for name in ("byte", "half", "bfloat16", "cfloat", "cdouble")),
]

ARITHMETIC = [
    *each(binary, "add mul"),
    *each(binary, "sub rsub", dtypes=INTS + INEXACT),
    case("sub", t(3), t(3), dtypes=BOOL, error=RuntimeError),
    *each(edges, "add sub mul div"),
    *each(extremes, "add sub mul"),
    *(case(name, t(2, 9), t(9), alpha=3) for name in ("add", "sub", "rsub")),
    case("add", t(5), t(5), alpha=0.5, dtypes=KINDS),
    case("add", t(5), t(5), alpha=1 - 2j, dtypes=COMPLEX),
    case("add", t(2, 3), t(2), dtypes=BOOL, error=RuntimeError),
    *(case("add", t(5), t(5, dtype=dtype), gradients=0, forms=("function",)) for dtype in ALL),
    *(case("mul", t(5), number, dtypes=KINDS) for number in (True, 0.1, 0.1 + 0.3j)),
    case("mul", t(values=[1e-3]), 1e5, dtypes=FLOATS),
    *each(unary, "neg positive square reciprocal"),
    *(case(name, t(2, 9), t(9), t(2, 1, low=1), value=2) for name in ("addcmul", "addcdiv")),
    case("addcmul", t(5), t(5), t(5), value=0.5j, dtypes=COMPLEX),
    case("lerp", t(2, 9), t(9), t(2, 9), dtypes=INEXACT),
    case("lerp", t(2, 9), t(9), 0.3, dtypes=INEXACT),
    *each(binary, "div true_divide", low=1, high=5),
    *each(divisions, "floor_divide fmod remainder"),
    *divisions("div", rounding_mode="trunc"),
    *divisions("div", rounding_mode="floor"),
    case("div", t(3), t(3), rounding_mode=None, dtypes=KINDS, gradients=0),
    case("div", t(3), t(3), rounding_mode="up", dtypes=WIDE, error=RuntimeError),
    *each(binary, "gcd lcm", dtypes=INTS, number=None),
]

POWERS = [
    *binary("pow", low=0.1, high=3, special=False),
    *edges("pow"),
    *(case("pow", t(9), x, dtypes=KINDS[1:]) for x in (0, 1, 2, 3, 5, -1, -2, 0.5, -0.5, 1.7)),
    # PyTorch takes the logarithm of a number in float32.
    case("pow", 2.5, t(9), dtypes=KINDS, tol=1e-6),
    case("pow", t(40), t(40), dtypes=INTS),
    case("pow", t(values=[0, 0, 2]), t(values=[0, 2, 0]), dtypes=("float64",), gradients=1),
    case("float_power", t(9, low=1), t(9), forms=("function", "method")),
    case("float_power", t(9, low=1), 2, forms=("function", "method"), dtypes=KINDS),
    *each(unary, "exp exp2 expm1"),
    *each(unary, "sqrt rsqrt log log2 log10 log1p", low=0.1),
    *each(binary, "logaddexp logaddexp2", dtypes=FLOATS, number=None),
    case("logaddexp", t(9, low=-1, high=1), t(9, low=-1, high=1), dtypes=COMPLEX),
    *each(binary, "xlogy xlog1py", low=0.1, dtypes=REAL),
    *each(edges, "logaddexp logaddexp2 xlogy xlog1py atan2 hypot copysign"),
    case("ldexp", t(9), t(9, dtype="int32", low=0), dtypes=FLOATS, gradients=1),
    case("ldexp", t(9), t(9), dtypes=FLOATS),
    *unary("frexp", dtypes=FLOATS),
    *each(unary, "sin cos tan atan sinh cosh tanh asinh"),
    *each(unary, "asin acos atanh", low=-0.9, high=0.9),
    *unary("acosh", low=1.1, high=5),
    case("acosh", t(9), dtypes=COMPLEX),
    *binary("atan2", dtypes=REAL, number=None),
    *binary("hypot", dtypes=FLOATS, number=None),
    *each(unary, "deg2rad rad2deg", dtypes=REAL),
]

STEPS = [
    *each(unary, "floor ceil trunc round frac sign signbit nan_to_num relu", dtypes=REAL),
    case("round", t(values=[0.5, 1.5, 2.5, -0.5, -1.5, 1e30] * 3), dtypes=WIDE, tol=0),
    *(case("round", t(20, low=-99, high=99), decimals=d, dtypes=FLOATS) for d in (1, -1)),
    case("nan_to_num", t(20, special=True), 1, 2, -3, dtypes=INEXACT),
    case("nan_to_num", t(20, special=True), dtypes=FLOATS),
    *binary("copysign", dtypes=REAL, number=-2),
    *binary("nextafter", dtypes=FLOATS, number=None, tol=0),
    *edges("nextafter", dtypes=FLOATS, tol=0),
    case("heaviside", t(20, special=True), t(20), dtypes=REAL),
    *each(binary, "maximum minimum fmax fmin clamp_min clamp_max", dtypes=REAL, number=None),
    *each(edges, "maximum minimum fmax fmin clamp_min clamp_max"),
    *each(ties, "maximum minimum fmax fmin clamp_min clamp_max"),
    *unary("clamp", 0, 1, dtypes=REAL),
    *unary("clamp", max=0.5, dtypes=REAL),
    case("clamp", t(4, 9), t(9), t(4, 1), dtypes=REAL),
    case("clamp", t(4, 9), t(9), dtypes=REAL),
    *(
        case("clamp", t(values=range(5)), *bounds, dtypes=("float64",))
        for low, high in [(1, 3), (2, 2), (3, 1)]
        for a, b in [(low, high), (t(values=[low]), t(values=[high]))]
        for bounds in [(a, b), (a, None), (None, b)]
    ),
    case("clamp", t(9), math.nan, 1, dtypes=FLOATS),
    case("clamp", t(3), dtypes=WIDE, error=RuntimeError),
    case("where", mask(4, 37), t(37), t(4, 1), forms=("function",)),
    case("where", mask(9), t(9), 2.5, forms=("function",)),
    case("where", mask(9), 1, 0, forms=("function",), dtypes=BOOL),
    case("where", t(9), mask(9), t(9), forms=("method",), dtypes=KINDS),
    case("where", t(4, 3, low=0, high=1), forms=("function",), dtypes=KINDS),
    case("where", t(3), t(3), t(3), forms=("function",), dtypes=WIDE, error=RuntimeError),
    case("masked_fill", t(4, 9), mask(9), 1),
    case("masked_fill", t(4, 9, layout="transposed"), mask(4, 1), t(), dtypes=KINDS),
    case("masked_fill", t(9), mask(4, 9), 2.5, dtypes=KINDS),
    case("masked_fill", t(9), mask(9), -math.inf, dtypes=KINDS),
]

SPECIAL = [
    *each(unary, "sigmoid abs sgn conj conj_physical"),
    *unary("angle", strides=False),
    *unary("sinc", special=False),
    *each(unary, "logit ndtri entr", low=0.02, high=0.98, dtypes=REAL),
    case("logit", t(30, low=-0.5, high=1.5), 0.1, dtypes=FLOATS),
    *unary("erfinv", low=-0.98, high=0.98, dtypes=REAL),
    *each(unary, "erf erfc erfcx ndtr log_ndtr i0 i0e i1 i1e", dtypes=REAL),
    *(
        case(name, t(60, low=-25, high=60), dtypes=("float64",), gradients=1)
        for name in ("erfcx", "log_ndtr", "i0", "i0e", "i1", "i1e", "lgamma")
    ),
    case("ndtri", t(values=[1e-300, 1e-20, 1e-5, 0.5, 1 - 1e-12]), dtypes=("float64",)),
    *each(unary, "lgamma digamma", low=0.2, high=9, dtypes=REAL, tol=1e-7),
    case("digamma", t(60, low=-9, high=0), dtypes=("float64",), tol=1e-7),
    case("mvlgamma", t(2, 9, low=2, high=9), 3, dtypes=INTS + WIDE, tol=1e-7),
    *(case("polygamma", n, t(20, low=-4, high=9), dtypes=WIDE[1:], tol=1e-7) for n in range(4)),
    case("polygamma", t(9, low=1, high=4), 2, dtypes=REAL, forms=("method", "in place")),
    case("polygamma", -1, t(3), dtypes=WIDE, error=RuntimeError),
    case("zeta", t(20, low=2, high=30, grad=False), t(20, low=1, high=30), dtypes=REAL),
    case("zeta", t(values=[1, 0.5, 3, 3, 2.5]), t(values=[2, 2, -2, -7.3, -0.5]), dtypes=WIDE),
    *(case(name, t(2, 9, low=0.1), t(9), dtypes=WIDE) for name in ("complex", "polar")),
    case("complex", t(3), t(3), dtypes=INTS, error=RuntimeError),
]

LOGIC = [
    *unary("bitwise_not", dtypes=BOOL + INTS),
    *each(binary, "bitwise_and bitwise_or bitwise_xor", dtypes=BOOL + INTS),
    *each(binary, "bitwise_left_shift bitwise_right_shift", low=-9, high=70, dtypes=INTS),
    *each(unary, "logical_not isnan isinf isfinite isreal", gradients=0),
    *each(unary, "isposinf isneginf", dtypes=REAL),
    *each(binary, "logical_and logical_or logical_xor", number=None, gradients=0),
    *each(binary, "eq ne", gradients=0),
    *each(binary, "lt le gt ge", dtypes=REAL, gradients=0),
    *each(edges, "eq ne lt le gt ge isclose"),
    *edges("isclose", equal_nan=True, rtol=0.6),
    case("eq", t(values=[0.1, 0.2]), 0.1, dtypes=FLOATS, gradients=0),
    case("isclose", t(40), t(40), atol=1, rtol=0.25),
    case("isclose", t(3), t(3), rtol=-1, dtypes=WIDE, error=RuntimeError),
    *(case("allclose", t(9), t(9), atol=atol) for atol in (0, 50)),
    *(case("equal", t(values=[1, 0]), t(values=x)) for x in ([1, 0], [1, 1], [[1, 0]])),
    case("equal", t(0), t(0), dtypes=KINDS),
]

CASES = COPIES + ARITHMETIC + POWERS + STEPS + SPECIAL + LOGIC
test_operator = table(CASES)


def test_clamp_with_min_above_max_gives_max_in_the_vector_and_the_scalar_path():
    for dtype in (hr.uint8, hr.int64, hr.float16, hr.float32, hr.float64):
        x = hr.arange(131).to(dtype)
        assert x.clamp(9, 4).tolist() == [4] * 131
        assert x.clamp(hr.full_like(x, 9), hr.full_like(x, 4)).tolist() == [4] * 131


def test_a_bound_outside_an_integer_dtype_does_not_wrap():
    x = hr.tensor([0, 7, 255], dtype=hr.uint8)
    assert x.clamp(-1, 300).tolist() == [0, 7, 255]
    with pytest.raises(RuntimeError, match="300 cannot be converted to uint8"):
        x.clamp(min=300)


def test_the_remainder_operator_assigns_in_place_and_both_remainders_promote():
    x = before = hr.tensor([5, -5])
    x %= 3
    assert x is before and x.tolist() == [2, 1]
    assert hr.fmod(hr.tensor([-5]), hr.tensor([1.5])).tolist() == [-0.5]
    assert hr.remainder(hr.tensor([-5]), 1.5).tolist() == [1.0]


def test_clone_and_to_keep_the_stride_order_of_an_input_with_gaps():
    x = hr.zeros(4, 6, 8).permute(2, 0, 1)[::2, :, ::3]
    assert x.clone().stride() == x.to(hr.int8).stride() == (x + 1).stride() == (1, 8, 4)
    assert x.clone(memory_format=hr.contiguous_format).stride() == (8, 2, 1)


def test_angle_is_pi_for_negative_reals_and_nan_for_nan():
    found = hr.tensor([-2.0, 2.0, math.nan], dtype=hr.float64).angle().tolist()
    assert found[:2] == [math.pi, 0] and math.isnan(found[2])


def test_digamma_is_nan_at_negative_integers_and_minus_infinity_at_zero():
    found = hr.tensor([0.0, -1.0, -7.0, -1e20]).digamma().tolist()
    assert found[0] == -math.inf and all(map(math.isnan, found[1:]))


def test_integer_division_by_zero_is_an_error_that_writes_nothing():
    x = hr.arange(5000)
    for name in ("floor_divide_", "remainder_", "fmod_"):
        with pytest.raises(RuntimeError, match="divided by zero"):
            getattr(x, name)(4999 - hr.arange(5000))
    assert x.tolist() == list(range(5000))
    with pytest.raises(RuntimeError, match="divided by zero"):
        hr.ones(3, dtype=hr.uint8) // 256


def test_the_lowest_integer_divided_by_minus_one_wraps():
    lowest = hr.tensor([-(2**63)])
    assert (lowest // -1).tolist() == [-(2**63)]
    assert (lowest % -1).tolist() == [0]


def test_the_lowest_integer_as_alpha_keeps_its_sign_among_floats():
    assert hr.sub(hr.zeros(1), hr.ones(1), alpha=-(2**63)).tolist() == [2.0**63]


def test_operands_that_overlap_are_read_before_they_are_written():
    for size in (9, 300_000):
        x = hr.arange(size)
        x[1:] += x[:-1]
        assert hr.equal(x[1:], hr.arange(1, size) * 2 - 1)
        x = hr.arange(size)
        x[1:].copy_(x[:-1])
        assert hr.equal(x[1:], hr.arange(size - 1))
    square = hr.arange(4).view(2, 2)
    assert square.add_(square.t()).tolist() == [[0, 3], [3, 6]]
    assert square.sub_(square[0]).tolist() == [[0, 0], [3, 3]]


def test_a_target_is_refused_exactly_if_its_own_elements_overlap():
    for size, stride in itertools.product(
        itertools.product((1, 2, 3), repeat=2), itertools.product(range(7), repeat=2)
    ):
        x = hr.zeros(25)
        places = [i * stride[0] + j * stride[1] for i in range(size[0]) for j in range(size[1])]
        if len(set(places)) == len(places):
            x.as_strided(size, stride).add_(1)
            assert x.tolist() == [places.count(i) for i in range(25)]
        else:
            with pytest.raises(RuntimeError, match="share one memory location"):
                x.as_strided(size, stride).add_(1)


def test_sums_and_products_of_16_bit_floats_round_once():
    every = torch.arange(-(2**15), 2**15 + 7).to(torch.int16)
    order = torch.randperm(len(every), generator=torch.Generator().manual_seed(0))
    for dtype, name in itertools.product((torch.float16, torch.bfloat16), ("add", "sub", "mul")):
        a = every.view(dtype)
        for b in a[order], a.roll(129), a:
            wanted = getattr(torch, name)(a.float(), b.float()).to(dtype)
            assert_same(getattr(to_headrace(a), name + "_")(to_headrace(b)), wanted, tol=0)
        assert_same(to_headrace(a) * 0.1, (a.float() * 0.1).to(dtype), tol=0)


def test_old_overloads_warn_and_agree_with_the_current_ones():
    x, a, b = hr.tensor([1.0]), hr.tensor([6.0]), hr.tensor([3.0])
    for name, args, wanted in [
        ("addcdiv", (2, a, b), 5),
        ("addcmul", (2, a, b), 37),
        ("add", (2, a), 13),
        ("sub", (2, a), -11),
    ]:
        with pytest.warns(Warning, match=name):
            assert getattr(hr, name)(x, *args).item() == wanted


def test_numbers_keep_double_precision_in_gradients():
    x = hr.tensor(1.5, dtype=hr.float64, requires_grad=True)
    (0.1**x + hr.xlogy(0.3, x) + 0.7 / x + (x * (0.1 + 0.7j)).imag).backward()
    wanted = 0.1**1.5 * math.log(0.1) + 0.3 / 1.5 - 0.7 / 1.5**2 + 0.7
    assert x.grad.item() == pytest.approx(wanted, abs=1e-14)


def test_wide_unsigned_integers_convert_and_refuse_arithmetic():
    x = hr.tensor([1, 65535]).to(hr.uint16)
    assert x.to(hr.uint64).to(hr.float64).tolist() == [1, 65535]
    with pytest.raises(RuntimeError, match="add does not support uint16"):
        x + x
