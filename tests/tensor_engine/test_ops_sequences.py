"""Attention and recurrence."""

import math
import random

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import headrace as hr
import headrace.nn.functional as F
from headrace._ops import private
from support.operators import FLOATS, assert_same, case, mask, t, table, to_headrace

NAME = "nn.scaled_dot_product_attention"
WIDE = ("float32", "float64")
QKV = (t(2, 3, 5, 4), t(2, 3, 7, 4), t(2, 3, 7, 6))


def plainly(*args, **kwargs):
    """The only one of PyTorch's kernels that has second derivatives."""
    with sdpa_kernel(SDPBackend.MATH):
        return torch.nn.functional.scaled_dot_product_attention(*args, **kwargs)


def attention(*args, dtypes=WIDE, **kwargs):
    return case(NAME, *args, dtypes=dtypes, reference=plainly, **kwargs)


CASES = [
    attention(*QKV, dtypes=FLOATS),
    attention(*QKV, is_causal=True, scale=0.3),
    attention(*QKV, mask(5, 7)),
    attention(*QKV, mask(2, 1, 5, 1)),
    attention(*QKV, t(3, 1, 7)),
    attention(*QKV, t(5, 1, values=[0, -math.inf, 1, -math.inf, 2], grad=False)),
    attention(*QKV, t(5, 1, values=[0, -math.inf, 1, -math.inf, 2])),
    attention(*QKV, dropout_p=1.0),
    attention(t(5, 4), t(7, 4, layout="transposed"), t(7, 6, layout="gaps"), strides=True),
    attention(t(3, 5, 4, layout="transposed"), t(7, 4), t(1, 7, 6), strides=True),
    attention(t(2, 1, 3, 5, 4), t(2, 1, 7, 4), t(3, 7, 6), mask(2, 1, 1, 5, 7)),
    attention(t(2, 6, 5, 4), t(2, 2, 7, 4), t(2, 2, 7, 6), enable_gqa=True, is_causal=True),
    attention(t(2, 6, 5, 4), t(2, 2, 7, 4), t(1, 3, 7, 6), enable_gqa=True),
    attention(t(0, 3, 5, 4), t(0, 3, 7, 4), t(0, 3, 7, 6)),
    attention(t(2, 5, 4), t(2, 0, 4), t(2, 0, 6)),
    attention(t(2, 5, 4, special=True), t(2, 7, 4), t(2, 7, 6), gradients=0),
    attention(t(5, 4), t(7, 3), t(7, 6), error=RuntimeError),
    attention(t(5, 4), t(7, 4), t(6, 6), error=RuntimeError),
    attention(t(4, 5, 4), t(2, 7, 4), t(2, 7, 6), error=RuntimeError),
    attention(t(4, 5, 4), t(3, 7, 4), t(3, 7, 6), enable_gqa=True, error=RuntimeError),
    attention(*QKV, mask(5, 6), error=RuntimeError),
    attention(*QKV, mask(5, 7), is_causal=True, error=RuntimeError),
    attention(*QKV, t(5, 7, dtype="int64"), error=RuntimeError),
    attention(*QKV, dropout_p=1.5, error=RuntimeError),
]
test_operator = table(CASES)


def leaves_like(tensors):
    return [to_headrace(x).requires_grad_() for x in tensors]


def assert_same_with_gradients(ours, our_leaves, theirs, their_leaves, orders=1, tol=None):
    """The first gradients are taken both for their own sake and for the second."""
    assert_same(ours, theirs, tol=tol)
    seeds = [torch.randn_like(x) for x in theirs]
    for create in (False, True)[:orders]:
        options = {"create_graph": create, "retain_graph": True}
        wanted = torch.autograd.grad(theirs, their_leaves, seeds, **options)
        got = hr.autograd.grad(ours, our_leaves, to_headrace(seeds), **options)
        assert_same(got, wanted, tol=tol)
    if orders > 1:
        ours, theirs = ([sum((x * x).sum() for x in each)] for each in (got, wanted))
        assert_same_with_gradients(ours, our_leaves, theirs, their_leaves, tol=1e-8)


def test_tiles_agree_with_the_whole_matrix_at_every_edge():
    draw = random.Random(0)
    torch.manual_seed(0)
    for turn in range(40):
        queries, keys = (draw.choice([1, 2, 31, 33, 64, 65, 128, 129, 300]) for _ in range(2))
        width, group = draw.choice([1, 7, 16]), draw.choice([1, 2])
        dtype = draw.choice([torch.float32, torch.float64])
        shapes = [(2, queries, 2 * group, width), (2, keys, 2, width), (2, keys, 2, 5)]
        theirs = [torch.randn(s, dtype=dtype).transpose(1, 2).requires_grad_() for s in shapes]
        late = torch.arange(keys) >= torch.randint(keys + 1, (2, 1, queries, 1))
        options = [
            {},
            {"is_causal": True},
            {"attn_mask": late},
            {"attn_mask": torch.randn(queries, keys, dtype=dtype) * 9},
        ][turn % 4] | {"enable_gqa": True}
        ours = leaves_like(theirs)
        got = F.scaled_dot_product_attention(*ours, **to_headrace(options))
        tol = 1e-4 if dtype == torch.float32 else None
        assert_same_with_gradients([got], ours, [plainly(*theirs, **options)], theirs, tol=tol)


def test_heads_that_were_cut_from_one_row_are_joined_without_a_copy():
    x = torch.randn(2, 5, 3, 4).transpose(1, 2)
    wanted = torch.nn.functional.scaled_dot_product_attention(x, x, x)
    assert_same(F.scaled_dot_product_attention(*to_headrace([x] * 3)), wanted, strides=True)


def test_attention_drops_the_same_weights_on_every_path():
    torch.manual_seed(0)
    theirs = [torch.randn(1, 2, n, 4).double().requires_grad_() for n in (70, 131, 131)]
    ours = leaves_like(theirs)
    hr.manual_seed(1)
    shown = F.scaled_dot_product_attention(*ours[:2], hr.eye(131).double(), dropout_p=0.25)
    kept = torch.from_dlpack(shown != 0)
    assert abs(kept.double().mean().item() - 0.75) < 0.02
    assert len(kept.flatten(0, 2).unique(dim=0)) == 140
    wanted = ((theirs[0] @ theirs[1].mT / 2).softmax(-1) * kept / 0.75) @ theirs[2]
    hr.manual_seed(1)
    got = F.scaled_dot_product_attention(*ours, dropout_p=0.25)
    assert_same_with_gradients([got], ours, [wanted], theirs, orders=2)


PARAMETERS = ["in_proj_weight", "q_proj_weight", "k_proj_weight", "v_proj_weight", "in_proj_bias"]


def test_multi_head_attention_agrees_for_any_mix_of_its_options():
    draw = random.Random(0)
    torch.manual_seed(0)
    for _ in range(80):
        flags = (draw.random() < 0.5 for _ in range(9))
        same, batched, first, bias, extra, zero, need, average, padded = flags
        keys, kdim = (4, 6) if same else (5, draw.choice([6, 3]))
        layer = torch.nn.MultiheadAttention(6, 2, 0, bias, extra, zero, kdim, kdim, first).double()
        for parameter in layer.parameters():
            torch.nn.init.normal_(parameter, std=0.5)
        sizes = [(4, 6)] if same else [(4, 6), (keys, kdim), (keys, kdim)]
        sizes = [((3, n, e) if first else (n, 3, e)) if batched else (n, e) for n, e in sizes]
        inputs = [torch.randn(size).double().requires_grad_() for size in sizes]
        batch = 3 if batched else 1
        padding = torch.arange(keys) > torch.randint(keys, (3, 1) if batched else (1,))
        padding = torch.zeros(padding.shape).double().masked_fill(padding, -math.inf)
        future = torch.full((4, keys), -math.inf).double().triu(1)
        pairs = draw.choice([None, future, torch.randn(2 * batch, 4, keys).double()])
        padding, causal = padding if padded else None, pairs is future and not (extra or zero)
        wanted = layer(*(inputs * 3)[:3], padding, need, pairs, average, causal)

        parameters = [getattr(layer, name) for name in [*PARAMETERS, "bias_k", "bias_v"]]
        parameters += [layer.out_proj.weight, layer.out_proj.bias]
        own = [None if p is None else leaves_like([p])[0] for p in parameters]
        ours = leaves_like(inputs)
        masks = [padding.isinf() if padded else None, pairs.isinf() if causal else pairs]
        got = private._multi_head_attention(
            *(ours * 3)[:3], own, 2, *to_headrace(masks), 0, zero, first, need, average, causal
        )
        ours += [p for p in own if p is not None]
        inputs += [p for p in parameters if p is not None]
        assert_same_with_gradients(got, ours, wanted[: 1 + need], inputs)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("mode", ["RNN_TANH", "RNN_RELU", "LSTM", "GRU"])
def test_recurrent_layers_agree_for_any_mix_of_their_options(mode):
    draw = random.Random(0)
    torch.manual_seed(0)
    for turn in range(18):
        bias, both, first, given, projected = (draw.random() < 0.5 for _ in range(5))
        layers, steps = draw.choice([1, 2]), draw.choice([1, 6])
        dtype = draw.choice([torch.float32, torch.float64])
        options = {"bias": bias, "bidirectional": both, "batch_first": first, "dtype": dtype}
        options |= {"nonlinearity": mode[4:].lower()} if "_" in mode else {}
        options |= {"proj_size": 4} if projected and mode == "LSTM" else {}
        layer = getattr(torch.nn, mode.partition("_")[0])(5, 11, layers, **options)
        packed = torch.nn.utils.rnn.pack_sequence([torch.randn(n, 5) for n in (steps, steps, 1)])
        shape = [(3, steps, 5) if first else (steps, 3, 5), (steps, 5), packed.data.shape][turn % 3]
        x = torch.randn(shape, dtype=dtype, requires_grad=True)
        leading = (layers * (1 + both), 3)[: 1 if turn % 3 == 1 else 2]
        widths = [layer.proj_size or 11, 11][: given * (2 if mode == "LSTM" else 1)]
        state = [torch.randn(*leading, n, dtype=dtype, requires_grad=True) for n in widths]
        counts = packed.batch_sizes if turn % 3 == 2 else None
        output, last = layer(
            x if counts is None else packed._replace(data=x),
            (tuple(state) if mode == "LSTM" else state[0]) if given else None,
        )
        wanted = [output if counts is None else output.data, *(last if mode == "LSTM" else [last])]

        theirs = [x, *state, *layer.parameters()]
        ours = leaves_like(theirs)
        own_state, own_weights = ours[1 : 1 + len(state)], ours[1 + len(state) :]
        got = private._recurrent(
            mode, ours[0], own_state, own_weights, layers, bias, both, 0, first, to_headrace(counts)
        )
        orders = 2 if dtype == torch.float64 else 1
        assert_same_with_gradients(got, ours, wanted, theirs, orders)


def test_cells_agree_with_and_without_a_batch():
    for mode, kind in ("RNN_TANH", "RNNCell"), ("LSTM", "LSTMCell"), ("GRU", "GRUCell"):
        cell = getattr(torch.nn, kind)(5, 9).double()
        for leading in (), (3,), (0,):
            widths = (5, 9, 9) if mode == "LSTM" else (5, 9)
            x, *state = (torch.randn(*leading, n).double().requires_grad_() for n in widths)
            wanted = cell(x, tuple(state)) if mode == "LSTM" else [cell(x, state[0])]
            theirs = [x, *state, *cell.parameters()]
            ours = leaves_like(theirs)
            got = private._recurrent_cell(mode, ours[0], ours[1:-4], *ours[-4:])
            assert_same_with_gradients(got, ours, wanted, theirs)


def test_dropout_falls_between_the_layers_only():
    x, weights = hr.ones(1, 500, 1), [hr.ones(1, 1), hr.zeros(1, 1)]
    for layers, values in (1, [1]), (2, [0, 2]):
        output, _ = private._recurrent(
            "RNN_RELU", x, [], weights * layers, layers, False, False, 0.5
        )
        assert output.unique().tolist() == values


def test_a_recurrent_layer_says_what_does_not_fit():
    weights = [hr.zeros(9, 2), hr.zeros(9, 3)]
    for x, state, counts, message in [
        (hr.zeros(4, 1, 5), [], None, "the input has 5 features"),
        (hr.zeros(0, 1, 2), [], None, "no steps"),
        (hr.zeros(4, 1, 2), [hr.zeros(1, 2, 3)], None, r"must be float32 \[1, 1, 3\]"),
        (hr.zeros(4, 2), [], hr.tensor([1, 3]), "never rise"),
        (hr.zeros(4, 2), [], hr.tensor([3, 2]), "sum to the 4 rows"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            private._recurrent("GRU", x, state, weights, 1, False, False, batch_sizes=counts)
