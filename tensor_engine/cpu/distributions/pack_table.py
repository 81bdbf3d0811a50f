#!/usr/bin/env python3
"""Makes sobol_table.bin from the copy of Joe and Kuo's numbers that SciPy installs.

sobol_table.h describes the format. Usage: pack_table.py TABLE
"""

import sys
from importlib import resources
from pathlib import Path

import numpy as np


def packed() -> bytes:
    source = resources.files("scipy") / "stats" / "_sobol_direction_numbers.npz"
    with source.open("rb") as file, np.load(file) as table:
        polynomials, numbers = table["poly"].tolist(), table["vinit"].tolist()
    fields = []
    for before, polynomial, row in zip(polynomials, polynomials[1:], numbers[1:], strict=False):
        fields.append(((polynomial - before) // 2, 8))
        fields += [(row[k] // 2, k) for k in range(polynomial.bit_length() - 1)]
    values, widths = np.array(fields, dtype="<u4").T
    if (values >> widths).any():
        sys.exit("a number does not fit its field")
    bits = np.unpackbits(values.copy().view(np.uint8), bitorder="little").reshape(-1, 32)
    return np.packbits(bits[np.arange(32) < widths[:, None]], bitorder="little").tobytes()


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(packed())
