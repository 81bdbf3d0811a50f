"""The programs and models of examples/, and the data that they train on."""

import gzip
import runpy
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

models_in = runpy.run_path(str(ROOT / "benchmarks/example_models.py"))["models_in"]


def run(program, *arguments):
    """Runs a program of the checkout, and gives what it printed."""
    start = [sys.executable] if program.endswith(".py") else []
    command = [*start, str(ROOT / program), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def output_of(program, *arguments):
    done = run(program, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fashion_mnist(count, split="train"):
    """The first images and labels."""
    with gzip.open(FASHION_MNIST / f"{split}-images-idx3-ubyte.gz") as file:
        images = np.frombuffer(file.read(16 + count * 784)[16:], np.uint8)
    with gzip.open(FASHION_MNIST / f"{split}-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(8 + count)[8:], np.uint8)
    return images.reshape(count, 28, 28), labels


def write_part_of_fashion_mnist(folder, training, test):
    for split, count in ("train", training), ("t10k", test):
        for name, array in zip(("images-idx3", "labels-idx1"), fashion_mnist(count, split)):
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            packed = gzip.compress(header + array.tobytes(), 1)
            (folder / f"{split}-{name}-ubyte.gz").write_bytes(packed)
    return folder
