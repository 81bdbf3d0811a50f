"""Classifies images with a ResNet-18 whose weights PyTorch saved, such as timm/resnet18.a1_in1k."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import headrace as hr
from headrace import transforms as T
from models import ResNet18

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def logits_of(weights: str, paths: Sequence[str]) -> Iterator[tuple[str, hr.Tensor]]:
    model = ResNet18().eval().requires_grad_(False)
    model.load_state_dict(hr.load(weights))
    model = hr.utils.mkldnn.to_mkldnn(model)
    resize = T.Resize(235, T.InterpolationMode.BICUBIC)
    recipe = T.Compose([resize, T.CenterCrop(224), T.ToTensor(), T.Normalize(MEAN, STD)])
    images = hr.datapipes.LoadFilesFromDisk(paths).decode().map(recipe, key=1)
    for names, batch in hr.DataLoader[Any](images, 16, num_workers=1):
        yield from zip(names, model(batch), strict=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", help="a safetensors file")
    parser.add_argument("images", nargs="+")
    options = parser.parse_args()
    try:
        for path, logits in logits_of(options.weights, options.images):
            chance, label = logits.softmax(0).max(0)
            print(f"{path!r}: class {label.item()}, {chance.item():.0%}")
    except (OSError, RuntimeError) as error:
        sys.exit(f"resnet18: {error}")


if __name__ == "__main__":
    main()
