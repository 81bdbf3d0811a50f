"""Quantizes the CNN that `fashion_mnist.py --checkpoint FILE` has trained, and compares the two."""

from __future__ import annotations

import argparse
import itertools
import sys
from pathlib import Path
from typing import Any

import headrace as hr
from fashion_mnist import FOLDER, accuracy, scaled
from headrace.quantization import convert_fx, get_default_qconfig_mapping, prepare_fx
from headrace.utils.mobile_optimizer import optimize_for_mobile
from models import small_cnn


def compare(checkpoint: Path, folder: str) -> None:
    model = small_cnn()
    model.load_state_dict(hr.load(checkpoint)["model"])
    example = hr.zeros(1, 1, 28, 28)
    prepared = prepare_fx(model, get_default_qconfig_mapping(), (example,))
    loader = hr.DataLoader[Any](hr.datasets.open(folder, split="train"), 128, shuffle=True)
    with hr.no_grad():
        for batch in itertools.islice(loader, 8):
            prepared(scaled(batch["image"]))
    quantized = optimize_for_mobile(hr.jit.trace(convert_fx(prepared), example))
    test = hr.datasets.open(folder, split="test")
    for name, each in ("float32", model), ("int8", quantized):
        print(f"{name}: test accuracy {accuracy(each, test):.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("folder", nargs="?", default=FOLDER, help="with the four IDX files")
    try:
        compare(**vars(parser.parse_args()))
    except (OSError, ValueError, hr.Error) as error:
        sys.exit(f"quantize: {error}")


if __name__ == "__main__":
    main()
