"""From the same weights and batches, training takes the same course as in PyTorch."""

import numpy as np
import pytest
import torch

import headrace as hr
from support.examples import ROOT, fashion_mnist, models_in

STEPS = 100
SLOW = pytest.mark.long, pytest.mark.timeout(900)


def pictures(batch, channels=1):
    images, labels = fashion_mnist(STEPS * batch)
    images = (images / 128 - 1).reshape(STEPS, batch, 1, 28, 28).repeat(channels, 2)
    return images, labels.astype(np.int64).reshape(STEPS, batch)


def text():
    data = np.frombuffer((ROOT / "LICENSE").read_bytes()[: STEPS * 4 * 25], np.uint8)
    rows = data.astype(np.int64).reshape(STEPS, 4, 25)
    return rows[..., :-1].copy(), rows[..., 1:].reshape(STEPS, -1)


def recurrent(lib):
    class Reader(lib.nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens = lib.nn.Embedding(256, 16)
            self.lstm = lib.nn.LSTM(16, 24, batch_first=True)
            self.gru = lib.nn.GRU(24, 24, batch_first=True)
            self.head = lib.nn.Linear(24, 256)

        def forward(self, tokens):
            return self.head(self.gru(self.lstm(self.tokens(tokens))[0])[0])

    return Reader()


# Each has its model, its optimiser and its data.
CASES = {
    "MLP": (
        lambda lib: models_in(lib.__name__).perceptron(),
        lambda optim, weights: optim.Adam(weights),
        lambda: pictures(32),
    ),
    "CNN": (
        lambda lib: models_in(lib.__name__).small_cnn(dropout=0),
        lambda optim, weights: optim.SGD(weights, 0.01, 0.9, weight_decay=1e-4, nesterov=True),
        lambda: pictures(8),
    ),
    "Transformer": (
        lambda lib: models_in(lib.__name__).LanguageModel(256, 24, width=32, layers=2),
        lambda optim, weights: optim.AdamW(weights, 3e-3),
        text,
    ),
    "LSTM and GRU": (recurrent, lambda optim, weights: optim.RMSprop(weights, 3e-3), text),
    "ResNet-18": (
        lambda lib: models_in(lib.__name__).ResNet18(10),
        lambda optim, weights: optim.SGD(weights, 0.01, 0.9),
        lambda: pictures(16, channels=3),
    ),
}


def losses_of(lib, case, dtype, weights):
    make_model, make_optimizer, make_data = CASES[case]
    dtype = getattr(lib, dtype)
    model = make_model(lib).to(dtype)
    model.load_state_dict({name: lib.tensor(array) for name, array in weights.items()})
    optimizer = make_optimizer(lib.optim, model.parameters())
    schedule = lib.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    losses = []
    for inputs, labels in zip(*map(lib.from_numpy, make_data())):
        optimizer.zero_grad()
        logits = model(inputs.to(dtype) if inputs.is_floating_point() else inputs)
        loss = lib.nn.functional.cross_entropy(logits.flatten(0, -2), labels)
        loss.backward()
        lib.nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return np.array(losses)


# In float32, rounding soon moves some input of a ReLU or a pool to its other side. PyTorch's own
# curves then part too, so float64 is the sharp test.
@pytest.mark.parametrize(
    ("case", "dtype", "tolerance"),
    [
        ("MLP", "float64", 1e-9),
        ("MLP", "float32", 1e-2),
        ("CNN", "float64", 1e-9),
        ("CNN", "float32", 5e-2),
        ("Transformer", "float64", 1e-7),
        ("Transformer", "float32", 1e-4),
        ("LSTM and GRU", "float32", 1e-4),
        pytest.param("ResNet-18", "float64", 1e-6, marks=SLOW),
    ],
)
def test_100_steps_follow_the_loss_curve_of_pytorch(case, dtype, tolerance):
    torch.manual_seed(0)
    weights = {name: value.numpy() for name, value in CASES[case][0](torch).state_dict().items()}
    ours, theirs = (losses_of(lib, case, dtype, weights) for lib in (hr, torch))
    assert theirs[-10:].mean() < 0.7 * theirs[0]
    np.testing.assert_allclose(ours[:5], theirs[:5], rtol=0, atol=min(tolerance, 1e-4))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)
