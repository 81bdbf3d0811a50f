"""Every layer against PyTorch's: its state, its text, its results and its gradients."""

import copy
import inspect
import pickle
import warnings

import pytest
import torch
from scipy.stats import ks_2samp

import headrace as hr
from headrace import nn

random = torch.Generator().manual_seed(0)


def x(*shape):
    return torch.randn(shape, generator=random, dtype=torch.float64)


def classes(count, *shape):
    return torch.randint(count, shape, generator=random)


def signs(*shape):
    return classes(2, *shape) * 2 - 1


def ranked(source, *sizes):
    """A case for one, two and three spatial dimensions."""
    return [(source.replace("Nd", f"{n}d"), x(*sizes, *(6, 5, 4)[:n])) for n in (1, 2, 3)]


PADDING = torch.tensor([[False] * 5, [False] * 3 + [True] * 2])
CAUSAL = torch.ones(5, 5, dtype=torch.bool).triu(1)
ENCODER = "TransformerEncoderLayer(4, 2, 6, 0.0"
DECODER = "TransformerDecoderLayer(4, 2, 6, 0.0"
ACTIVATIONS = """
    Identity(3) ReLU() ReLU6() LeakyReLU(0.2) Threshold(0.1,2.0) ELU(0.5) CELU(0.5) SELU() GELU()
    GELU('tanh') SiLU() Mish() GLU() Sigmoid() LogSigmoid() Tanh() Tanhshrink() Hardtanh(-0.5,0.3)
    Hardsigmoid() Hardswish() Hardshrink(0.3) Softshrink(0.3) Softplus(2.0,1.0) Softsign()
    Softmax(1) Softmin(0) LogSoftmax(-1) Softmax2d() PReLU() PReLU(3,0.1) RReLU(0.2,0.2) Flatten()
    Flatten(0,1) Unflatten(2,(2,2)) Dropout(0.0) Dropout(1.0) Dropout1d(1.0) AlphaDropout(0.0)
    FeatureAlphaDropout(0.0) LocalResponseNorm(2,0.5) LayerNorm(4) LayerNorm([3,4],bias=False)
    LayerNorm(4,elementwise_affine=False) RMSNorm(4) RMSNorm([3,4],0.1,False) GroupNorm(3,3)
    GroupNorm(1,3,affine=False) Linear(4,5) Linear(4,1,False) Sequential(Linear(4,2),Tanh())
    Sequential(Tanh(),Linear(4,4),ReLU(True),Linear(4,4),Dropout(0.0,True),ELU(inplace=True))
"""
PAIRS = """
    L1Loss() MSELoss(reduction='sum') SmoothL1Loss(beta=0.3) HuberLoss('none',0.4)
    CosineSimilarity(0) PairwiseDistance(1.0,keepdim=True)
    KLDivLoss(reduction='batchmean',log_target=True) CrossEntropyLoss()
"""
CASES = [
    *((source, x(2, 3, 4)) for source in ACTIVATIONS.split()),
    *((source, x(3, 4), x(3, 4)) for source in PAIRS.split()),
    ("Dropout2d(1.0)", x(2, 3, 4, 2)),
    ("Dropout3d(1.0)", x(2, 3, 4, 2, 2)),
    ("Bilinear(3, 4, 2)", x(5, 3), x(5, 4)),
    ("Embedding(5, 3, -1, scale_grad_by_freq=True)", classes(5, 3, 4)),
    ("Embedding(5, 3, max_norm=1.0)", classes(5, 6)),
    ("Embedding(5, 3, sparse=True)", classes(5, 6)),
    ("Embedding.from_pretrained(tensor([[1.0, 2.0], [3.0, 4.0]]))", classes(2, 6)),
    ("EmbeddingBag(5, 3, mode='max', padding_idx=1)", classes(5, 3, 4)),
    ("EmbeddingBag(5, 3, mode='sum')", classes(5, 6), torch.tensor([0, 2]), x(6)),
    *ranked("ConvNd(4, 6, 3, 2, 1, groups=2)", 2, 4),
    *ranked("ConvNd(2, 3, 2, padding='same', dilation=3, bias=False)", 2),
    *ranked("ConvNd(2, 3, 2, padding='same', padding_mode='circular')", 2, 2),
    *ranked("ConvTransposeNd(4, 6, 3, 2, 1, 1, 2, dilation=2)", 2, 4),
    ("Conv2d(2, 3, (3, 2), padding=(2, 1), padding_mode='reflect')", x(2, 2, 5, 4)),
    ("Conv1d(2, 3, 3, padding='valid', padding_mode='replicate')", x(2, 2, 5)),
    ("ConvTranspose2d(2, 3, 3, 2)", x(1, 2, 3, 3), [8, 7]),
    *ranked("BatchNormNd(3)", 2, 3),
    ("BatchNorm1d(3, 0.1, None, affine=False)", x(5, 3)),
    ("BatchNorm1d(3, track_running_stats=False)", x(5, 3)),
    *ranked("InstanceNormNd(3)", 3),
    *ranked("InstanceNormNd(3, affine=True, track_running_stats=True)", 2, 3),
    *ranked("MaxPoolNd(2)", 2, 3),
    *ranked("MaxPoolNd(2, 1, 1, 2, True, True)", 2),
    *ranked("AvgPoolNd(3, 2, 1, True, False)", 2, 3),
    *ranked("LPPoolNd(2, 2)", 2, 3),
    *ranked("AdaptiveAvgPoolNd(3)", 2, 3),
    *ranked("AdaptiveMaxPoolNd(3, True)", 2, 3),
    ("AdaptiveAvgPool2d((None, 2))", x(2, 3, 5)),
    ("AvgPool2d(2, divisor_override=3)", x(2, 4, 5)),
    ("MaxUnpool1d(2)", x(1, 1, 2), torch.tensor([[[1, 2]]]), [5]),
    ("MaxUnpool2d(2)", x(1, 1, 1, 2), torch.tensor([[[[1, 6]]]])),
    ("MaxUnpool3d(2)", x(1, 1, 1, 1, 2), torch.tensor([[[[[1, 6]]]]])),
    *(
        case
        for kind in ("Zero", "Reflection", "Replication", "Circular")
        for case in ranked(f"{kind}PadNd(2)", 2, 3)
    ),
    *ranked("ConstantPadNd(1, 2.5)", 2),
    *ranked("Upsample(scale_factor=2)", 1, 2),
    ("Upsample(scale_factor=(1.5, 2), mode='bicubic')", x(1, 2, 4, 3)),
    ("Upsample(5, mode='linear', align_corners=True)", x(1, 2, 4)),
    ("UpsamplingNearest2d((3, 5))", x(1, 2, 4, 3)),
    ("UpsamplingBilinear2d(scale_factor=2)", x(1, 2, 4, 3)),
    ("PixelShuffle(2)", x(1, 8, 2, 3)),
    ("PixelUnshuffle(2)", x(1, 2, 2, 4)),
    ("ChannelShuffle(2)", x(1, 6, 2, 3)),
    ("Unfold(2, padding=1)", x(1, 2, 4, 3)),
    ("Fold((3, 3), 2)", x(1, 8, 4)),
    (
        "CrossEntropyLoss(tensor([1.0, 2.0, 3.0]), ignore_index=1, label_smoothing=0.1)",
        x(6, 3),
        classes(3, 6),
    ),
    ("NLLLoss(tensor([1.0, 2.0, 3.0]), reduction='none')", x(6, 3), classes(3, 6)),
    ("BCELoss(tensor([1.0, 2.0]))", x(3, 2).sigmoid(), x(3, 2).sigmoid()),
    ("BCEWithLogitsLoss(pos_weight=tensor([1.0, 2.0]))", x(3, 2), x(3, 2).sigmoid()),
    ("GaussianNLLLoss(full=True)", x(3, 2), x(3, 2), x(3, 2).exp()),
    ("GaussianNLLLoss()", x(3, 2), x(3, 2), 0.5),
    ("MultiLabelSoftMarginLoss()", x(3, 4), x(3, 4).sigmoid()),
    ("MultiLabelMarginLoss()", x(2, 3), torch.tensor([[2, -1, 0], [0, 1, -1]])),
    ("MultiMarginLoss(2, 0.5)", x(3, 4), classes(4, 3)),
    ("SoftMarginLoss()", x(6), signs(6)),
    ("PoissonNLLLoss(full=True)", x(3, 4), x(3, 4).exp()),
    ("HingeEmbeddingLoss(0.5)", x(6), signs(6)),
    ("MarginRankingLoss(0.5)", x(6), x(6), signs(6)),
    ("CosineEmbeddingLoss(0.1)", x(6, 3), x(6, 3), signs(6)),
    ("TripletMarginLoss(0.5, swap=True)", x(6, 3), x(6, 3), x(6, 3)),
    ("TripletMarginWithDistanceLoss(swap=True)", x(6, 3), x(6, 3), x(6, 3)),
    (
        "TripletMarginWithDistanceLoss(distance_function=CosineSimilarity(), reduction='none')",
        x(6, 3),
        x(6, 3),
        x(6, 3),
    ),
    ("MultiheadAttention(4, 2)", x(3, 2, 4), x(5, 2, 4), x(5, 2, 4), PADDING),
    (
        "MultiheadAttention(4, 2, 0.0, False, True, True, 3, 5, True)",
        x(2, 3, 4),
        x(2, 5, 3),
        x(2, 5, 5),
        None,
        True,
        x(3, 5),
        False,
    ),
    ("MultiheadAttention(4, 1)", x(5, 4), x(5, 4), x(5, 4), None, False, CAUSAL, True, True),
    (f"{ENCODER})", x(5, 2, 4), CAUSAL, PADDING),
    (f"{ENCODER}, 'gelu', 0.1, True, True, False)", x(2, 5, 4)),
    (f"{DECODER}, Tanh(), norm_first=True)", x(5, 2, 4), x(5, 2, 4), CAUSAL, None, None, PADDING),
    (f"TransformerEncoder({ENCODER}), 2, LayerNorm(4))", x(5, 2, 4), CAUSAL),
    (f"TransformerDecoder({DECODER}), 2)", x(5, 2, 4), x(3, 2, 4), CAUSAL.T & ~CAUSAL.flip(1)),
    (
        "Transformer(4, 2, 1, 2, 6, 0.0, batch_first=True)",
        x(2, 5, 4),
        x(2, 5, 4),
        None,
        CAUSAL,
        None,
        PADDING,
        None,
        PADDING,
    ),
    ("RNN(3, 4, 2, 'relu', bidirectional=True)", x(5, 2, 3), x(4, 2, 4)),
    ("RNN(3, 4, bias=False)", x(5, 3)),
    ("GRU(3, 4, 2, batch_first=True, dropout=1.0)", x(2, 5, 3), x(2, 2, 4)),
    ("LSTM(3, 4)", x(5, 2, 3)),
    ("LSTM(3, 4, 2, bidirectional=True, proj_size=2)", x(5, 2, 3), (x(4, 2, 2), x(4, 2, 4))),
    ("RNNCell(3, 4, False, 'relu')", x(2, 3), x(2, 4)),
    ("GRUCell(3, 4)", x(3)),
    ("LSTMCell(3, 4)", x(2, 3), (x(2, 4), x(2, 4))),
]


def made(lib, source):
    return eval(source, {**vars(lib.nn), "tensor": lib.tensor})


def given(lib, value):
    if isinstance(value, tuple):
        return tuple(given(lib, each) for each in value)
    if not isinstance(value, torch.Tensor):
        return value
    return lib.tensor(value.numpy()).requires_grad_(value.is_floating_point())


def tensors_in(value):
    if isinstance(value, tuple | list):
        return [tensor for each in value for tensor in tensors_in(each)]
    return [value] if isinstance(value, torch.Tensor | hr.Tensor) else []


def to_torch(tensor):
    dense = tensor.to_dense() if tensor.is_sparse else tensor
    return torch.tensor(dense.detach().numpy())


def assert_close(ours, theirs):
    torch.testing.assert_close(
        [to_torch(each) for each in tensors_in(ours)],
        [to_torch(each) for each in tensors_in(theirs)],
        rtol=1e-7,
        atol=1e-9,
    )


def outcome(lib, module, results, inputs):
    """The results, and the gradients of a weighted sum of them."""
    results = tensors_in(results)
    total = sum(
        (each * lib.arange(each.numel(), dtype=lib.float64).cos().view(each.shape)).sum()
        for each in results
    )
    leaves = [each for each in [*tensors_in(inputs), *module.parameters()] if each.requires_grad]
    return results, lib.autograd.grad(total, leaves, allow_unused=True) if leaves else ()


def run(lib, module, arguments):
    inputs = given(lib, tuple(arguments))
    return outcome(lib, module, module(*inputs), inputs)


def twins(source):
    """With the same state, which is none of the first values."""
    ours, theirs = made(hr, source).double(), made(torch, source).double()
    with torch.no_grad():
        for parameter in theirs.parameters():
            parameter.add_(x(*parameter.shape), alpha=0.3)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def outline(module):
    named = [*module.named_parameters(), *module.named_buffers(), *module.state_dict().items()]
    return [
        (name, tuple(it.shape), str(it.dtype).split(".")[1], it.requires_grad) for name, it in named
    ]


@pytest.fixture(autouse=True)
def _without_pytorchs_advice():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="torch")
        yield


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_a_layer_is_pytorchs(case):
    source, *arguments = case
    assert outline(made(hr, source)) == outline(made(torch, source))
    ours, theirs = twins(source)
    assert repr(ours) == repr(theirs).replace("NonDynamicallyQuantizableLinear", "Linear")
    for training in True, True, False:
        assert_close(
            run(hr, ours.train(training), arguments), run(torch, theirs.train(training), arguments)
        )
    assert_close([*ours.state_dict().values()], [*theirs.state_dict().values()])
    wanted = run(hr, ours, arguments)
    for other in copy.deepcopy(ours), pickle.loads(pickle.dumps(ours)):
        assert outline(other) == outline(ours)
        assert_close(run(hr, other, arguments), wanted)
    back = made(torch, source).double().eval()
    back.load_state_dict({name: torch.from_dlpack(it) for name, it in ours.state_dict().items()})
    assert_close(run(torch, back, arguments), wanted)


@pytest.mark.parametrize(
    ("source", "inputs"),
    [
        ("Dropout()", 1),
        ("RReLU()", 1),
        ("GRU(4, 4, 2, dropout=0.5)", 1),
        ("MultiheadAttention(4, 2, 0.5)", 3),
        ("TransformerDecoderLayer(4, 2, 6, 0.5)", 2),
    ],
)
def test_a_random_layer_draws_only_while_it_trains(source, inputs):
    ours, theirs = twins(source)
    arguments = [x(5, 2, 4) for _ in range(inputs)]
    first, second = (run(hr, ours, arguments)[0][0] for _ in range(2))
    assert not first.equal(second)
    assert_close(run(hr, ours.eval(), arguments), run(torch, theirs.eval(), arguments))


def test_every_layer_has_a_case():
    tested = {source.replace(".", "(").split("(")[0] for source, *_ in CASES}
    layers = {name for name in nn.__all__ if name[0].isupper()}
    elsewhere = {"Buffer", "CTCLoss", "Module", "Parameter", "RNNBase"}
    assert {
        name for name in layers - tested - elsewhere if not name.endswith(("List", "Dict"))
    } == set()


@pytest.mark.parametrize("name", [name for name in nn.__all__ if name[0].isupper()])
def test_settings_have_pytorchs_names_order_and_defaults(name):
    def settings(function):
        left_out = {"self", "size_average", "reduce", "min_value", "max_value"}
        parameters = inspect.signature(function).parameters.values()
        return [
            (it.name, getattr(it.default, "__name__", it.default))
            for it in parameters
            if it.name not in left_out
        ]

    ours, theirs = getattr(nn, name), getattr(torch.nn, name)
    for method in "__init__", "forward":
        function = getattr(theirs, method, torch.nn.Module.forward)
        wanted = settings(function)
        if function is not torch.nn.Module.forward and "args" not in dict(wanted):
            assert settings(getattr(ours, method)) == wanted


@pytest.mark.parametrize(
    "source",
    [
        "Linear(200, 300)",
        "Bilinear(20, 10, 300)",
        "Conv2d(40, 300, 3, groups=2)",
        "ConvTranspose1d(40, 300, 3)",
        "Embedding(200, 50, 0)",
        "PReLU(3)",
        "BatchNorm2d(3)",
        "LSTM(30, 100, proj_size=20)",
        "GRUCell(30, 100)",
        "MultiheadAttention(300, 2, add_bias_kv=True, kdim=20)",
        "Transformer(200, 2, 1, 1, 300)",
    ],
)
def test_first_values_are_distributed_as_pytorchs(source):
    hr.manual_seed(0)
    torch.manual_seed(0)
    theirs = made(torch, source).state_dict()
    for name, values in made(hr, source).state_dict().items():
        assert (
            ks_2samp(values.flatten().numpy(), theirs[name].flatten()).statistic
            <= 3 / values.numel() ** 0.5
        ), name


@pytest.mark.parametrize(
    "source",
    [
        "Linear(-1, 2)",
        "Linear(2, 3, dtype=tensor([1]).dtype)",
        "Conv2d(3, 4, 3, groups=2)",
        "Conv2d(2, 4, 3, stride=2, padding='same')",
        "Conv2d(2, 4, 3, padding='full')",
        "Conv2d(2, 4, 3, padding_mode='mirror')",
        "ConvTranspose2d(2, 4, 3, padding_mode='reflect')",
        "ConvTranspose1d(1, 1, 3, 2)(tensor([[1.0, 2.0]]), [9])",
        "BatchNorm2d(2)(tensor([[1.0, 2.0]]))",
        "BatchNorm1d(2)(tensor([[1.0, 2.0]]))",
        "InstanceNorm1d(3, affine=True)(tensor([[1.0, 2.0]]))",
        "GroupNorm(2, 3)",
        "Dropout(1.5)",
        "LSTM(2, 0)",
        "LSTM(2, 3, dropout=2)",
        "LSTM(2, 3, proj_size=3)",
        "GRU(2, 3, proj_size=1)",
        "RNN(2, 3, nonlinearity='gelu')",
        "GRU(2, 3)(tensor([[1.0, 2.0, 3.0]]))",
        "TransformerEncoderLayer(4, 2, activation='tanh')",
        "TripletMarginWithDistanceLoss(margin=0)",
        "Module()(1)",
    ],
)
def test_a_bad_setting_or_input_raises_pytorchs_kind_of_error(source):
    with pytest.raises((RuntimeError, ValueError)) as theirs:
        made(torch, source)
    with pytest.raises(theirs.type):
        made(hr, source)


def test_ctc_takes_its_lengths_as_lists():
    scores, targets = x(6, 2, 4), classes(3, 2, 3) + 1

    def loss(lib):
        module, logits = lib.nn.CTCLoss(reduction="sum"), given(lib, scores)
        result = module(logits.log_softmax(2), given(lib, targets), [6, 5], (3, 2))
        return outcome(lib, module, result, logits)

    assert_close(loss(hr), loss(torch))


@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("lengths", [[4, 4, 2, 1], [2, 5, 1, 3]])
def test_packed_sequences_pass_through_a_recurrent_layer(kind, lengths):
    state = (x(4, 4, 2), x(4, 4, 2)) if kind == "LSTM" else x(4, 4, 2)
    arguments = x(4, 5, 3), state

    def through(lib, module):
        rnn, inputs = lib.nn.utils.rnn, given(lib, arguments)
        packed = rnn.pack_padded_sequence(inputs[0], lengths, True, enforce_sorted=lengths[0] == 4)
        output, last = module(packed, inputs[1])
        padded = rnn.pad_packed_sequence(output, True, -1.0, total_length=6)
        return outcome(lib, module, (packed, output, last, padded), inputs)

    ours, theirs = twins(f"{kind}(3, 2, 2, batch_first=True, bidirectional=True)")
    assert_close(through(hr, ours), through(torch, theirs))


def test_sequences_are_padded_packed_and_taken_apart_again():
    arguments = x(2, 3), x(4, 3), x(1, 3)

    def forms(lib):
        rnn, parts = lib.nn.utils.rnn, list(given(lib, arguments))
        packed = rnn.pack_sequence(parts, enforce_sorted=False)
        unpadded = rnn.unpad_sequence(rnn.pad_sequence(parts), lib.tensor([2, 4, 1]))
        return (
            rnn.pad_sequence(parts, True, 9.0, "left"),
            packed,
            rnn.unpack_sequence(packed),
            unpadded,
        )

    assert_close(forms(hr), forms(torch))
    for lengths in [1, 2], [2, 0], [4, 1], [1]:
        with pytest.raises(RuntimeError, match="pack_padded_sequence"):
            nn.utils.rnn.pack_padded_sequence(hr.zeros(3, 2), lengths)
