"""The models of the examples. With `torch` for `headrace` in the imports, this is PyTorch code."""

from __future__ import annotations

import headrace as hr
from headrace import nn


def perceptron() -> nn.Module:
    """For 28 x 28 images of 10 classes."""
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(784, 256),
        nn.ReLU(),
        nn.Linear(256, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    )


def small_cnn(dropout: float = 0.25) -> nn.Module:
    """For 28 x 28 grey images of 10 classes."""
    return nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1, bias=False),
        nn.BatchNorm2d(32),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1, bias=False),
        nn.BatchNorm2d(64),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(64 * 7 * 7, 128),
        nn.ReLU(inplace=True),
        nn.Dropout(dropout),
        nn.Linear(128, 10),
    )


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: hr.Tensor) -> hr.Tensor:
        y: hr.Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return y.add_(self.downsample(x)).relu_()


class ResNet18(nn.Module):
    """Its weights have the names that torchvision and timm give them."""

    def __init__(self, classes: int = 1000) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256), Residual(256, 256))
        self.layer4 = nn.Sequential(Residual(256, 512), Residual(512, 512))
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc = nn.Linear(512, classes)

    def forward(self, x: hr.Tensor) -> hr.Tensor:
        x = self.maxpool(self.bn1(self.conv1(x)).relu_())
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        logits: hr.Tensor = self.fc(self.avgpool(x).flatten(1))
        return logits


class LanguageModel(nn.Module):
    """A Transformer that gives, for each token, the logits of the next."""

    def __init__(self, vocabulary: int, length: int, width: int, layers: int, heads: int = 4):
        super().__init__()
        self.heads = heads
        self.tokens = nn.Embedding(vocabulary, width)
        self.positions = nn.Embedding(length, width)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, heads, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocabulary)

    def forward(
        self,
        tokens: hr.Tensor,
        positions: hr.Tensor | None = None,
        segments: hr.Tensor | None = None,
    ) -> hr.Tensor:
        """With the `positions` and `segments` of packed rows, no document sees another."""
        length = tokens.shape[1]
        hidden = hr.ones(length, length, dtype=hr.bool).triu(1)
        if segments is not None:
            apart = segments[:, :, None] != segments[:, None, :]
            hidden = (hidden | apart).repeat_interleave(self.heads, 0)
        x = self.tokens(tokens) + self.positions(
            hr.arange(length) if positions is None else positions
        )
        for block in self.blocks:
            x = block(x, hidden, is_causal=segments is None)
        logits: hr.Tensor = self.head(self.norm(x))
        return logits
