"""Sobol's points, against SciPy's and PyTorch's."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

import headrace as hr
from headrace.quasirandom import SobolEngine

TABLE = Path(__file__).parents[2] / "tensor_engine/cpu/distributions/sobol_table.bin"


def test_the_first_points():
    assert SobolEngine(1).draw(3).tolist() == [[0], [0.5], [0.75]]


def test_points_equal_those_of_scipy_and_pytorch_however_they_are_drawn():
    ours, theirs = SobolEngine(300), torch.quasirandom.SobolEngine(300)
    points = hr.cat([ours.draw(n) for n in (1, 0, 6, 505)] + [ours.draw_base2(9)]).numpy()
    assert (points == stats.qmc.Sobol(300, scramble=False).random(1024)).all()
    assert (points == theirs.draw(1024).numpy()).all()
    far = ours.fast_forward(70_001).draw(9, dtype=hr.float64).numpy()
    assert (far == theirs.fast_forward(70_001).draw(9, dtype=torch.float64).numpy()).all()
    assert ours.num_generated == theirs.num_generated
    assert (ours.reset().draw(8).numpy() == points[:8]).all()


def test_every_direction_number_of_every_dimension_is_pytorchs():
    ours = SobolEngine(21201)
    wanted = torch.quasirandom.SobolEngine(21201).sobolstate.numpy()
    for bit in range(30):
        # The Gray code of this index has the one bit.
        point = ours.reset().fast_forward(2 ** (bit + 1) - 1).draw(dtype=hr.float64).numpy()
        assert (point[0] * 2**30 == wanted[:, bit]).all()


def test_the_stored_table_is_what_its_script_makes(tmp_path):
    subprocess.run([sys.executable, TABLE.with_name("pack_table.py"), tmp_path / "t"], check=True)
    assert (tmp_path / "t").read_bytes() == TABLE.read_bytes()


@pytest.mark.parametrize("seed", [0, 1, -5])
def test_scrambled_points_keep_one_point_in_each_box(seed):
    points = SobolEngine(40, scramble=True, seed=seed).draw_base2(8, dtype=hr.float64).numpy()
    assert (np.sort(np.floor(points * 256), axis=0) == np.arange(256)[:, None]).all()
    for bits in range(9):
        assert len(np.unique(np.floor(points[:, :2] * [2**bits, 2 ** (8 - bits)]), axis=0)) == 256


def test_scrambling_makes_each_point_uniform_and_is_more_than_a_shift():
    points = SobolEngine(5000, scramble=True, seed=2).draw(2, dtype=hr.float64).numpy()
    first, second = (points * 2**30).astype(np.int64)
    for numbers in (*points, (first ^ second) / 2**29 - 1):
        assert stats.kstest(numbers, "uniform").pvalue > 1e-4


def test_a_seed_or_else_the_default_generator_decides_the_scrambling():
    def first(seed, default):
        hr.manual_seed(default)
        return SobolEngine(3, scramble=True, seed=seed).draw().tolist()

    assert first(1, 5) == first(1, 6) != first(2, 6)
    assert first(None, 5) == first(None, 5) != first(None, 6)


def test_a_copy_goes_on_with_the_same_points():
    engine = SobolEngine(4, scramble=True).fast_forward(5)
    copies = [pickle.loads(pickle.dumps(engine)), copy.deepcopy(engine), copy.copy(engine)]
    wanted = engine.draw(3)
    for each in copies:
        out = hr.empty(0)
        assert each.draw(3, out=out) is out
        assert hr.equal(out, wanted)


@pytest.mark.parametrize("dtype", [hr.float16, hr.bfloat16, hr.float32])
def test_rounding_never_reaches_one(dtype):
    # The Gray code of this index has every bit.
    point = SobolEngine(1).fast_forward(0x2AAAAAAA).draw(dtype=dtype)
    assert point.dtype == dtype
    assert point.item() == 1 - hr.finfo(dtype).eps / 2


def test_bad_arguments_are_named_and_use_no_point():
    for dimension in (0, 21202):
        with pytest.raises(ValueError, match="dimension must be from 1 to 21201"):
            SobolEngine(dimension)
    engine = SobolEngine(2).fast_forward(3)
    for call, message in (
        (lambda: engine.draw(-1), "n must be"),
        (lambda: engine.fast_forward(2**30), "points that are left"),
        (lambda: engine.draw_base2(2), "not a power of two"),
        (lambda: engine.draw_base2(64), "m must be"),
        (lambda: engine.draw(2**64), "n is 18446744073709551616"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="dtype"):
        engine.draw(dtype=hr.int64)
    assert engine.fast_forward(2**30 - 4).draw().shape == (1, 2)
    with pytest.raises(ValueError, match="the 0 points that are left"):
        engine.draw()
