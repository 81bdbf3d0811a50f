"""Generators, the default dtype, threads, the deterministic mode and the profiler."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import headrace as hr
from headrace.profiler import profile, record_function
from support.operators import ALL, assert_same
from support.parity import output_of


def test_a_seed_or_a_state_repeats_the_draws():
    assert hr.manual_seed(7) is hr.default_generator
    first, state, second = hr.rand(4).tolist(), hr.get_rng_state(), hr.rand(4).tolist()
    hr.set_rng_state(state)
    assert (hr.rand(4).tolist(), hr.initial_seed()) == (second, 7)
    own = hr.Generator().manual_seed(7)
    assert hr.rand(4, generator=own).tolist() == first != second
    for twin in (copy.deepcopy(own), pickle.loads(pickle.dumps(own)), own):
        assert hr.rand(4, generator=twin).tolist() == second
    assert hr.seed() == hr.initial_seed() != 7


def test_a_damaged_or_newer_state_is_refused():
    state = hr.get_rng_state()
    newer = state.clone()
    newer[0] += 1
    for bad, error in ((newer, RuntimeError), (state[1:], RuntimeError), (state.int(), TypeError)):
        with pytest.raises(error):
            hr.set_rng_state(bad)
    assert hr.equal(hr.get_rng_state(), state)


class Noise(hr.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        return hr.rand(())


def test_the_loader_seeds_the_default_generator_and_puts_it_back():
    state = hr.get_rng_state()
    alone, forked = (
        hr.cat(list(hr.DataLoader(Noise(), batch_size=2, num_workers=count))).tolist()
        for count in (0, 2)
    )
    assert alone == forked
    assert len(set(alone)) == 6
    assert hr.equal(hr.get_rng_state(), state)


def test_the_default_dtype_governs_floats():
    hr.set_default_dtype(hr.float64)
    try:
        made = hr.tensor(0.1), hr.zeros(1), hr.arange(2) / 2, hr.tensor(1j).real
        assert ({x.dtype for x in made}, repr(made[0])) == ({hr.float64}, "tensor(0.1000)")
    finally:
        hr.set_default_dtype(hr.float32)
    with pytest.raises(TypeError, match="floating"):
        hr.set_default_dtype(hr.int64)


def test_the_number_of_threads_can_be_set():
    before = hr.get_num_threads()
    hr.set_num_threads(1)
    assert hr.get_num_threads() == 1
    hr.set_num_threads(before)
    with pytest.raises((ValueError, RuntimeError)):
        hr.set_num_threads(0)


def test_the_deterministic_mode_fills_new_memory_as_torchs_does():
    # The public function imports torch's compiler, which takes seconds.
    torch._C._set_deterministic_algorithms(True)
    hr.use_deterministic_algorithms(True)
    try:
        assert hr.are_deterministic_algorithms_enabled()
        for name in ALL:
            ours, theirs = (lib.empty(3, dtype=getattr(lib, name)) for lib in (hr, torch))
            assert_same(ours, theirs)
            assert_same(hr.empty_like(ours), torch.empty_like(theirs))
        assert_same(hr.ones(1).resize_(40), torch.ones(1).resize_(40))
    finally:
        torch._C._set_deterministic_algorithms(False)
        hr.use_deterministic_algorithms(False)


def test_the_profiler_counts_nests_and_exports_calls(tmp_path):
    x = hr.ones(2, 3, requires_grad=True)
    with profile(record_shapes=True) as profiled:
        with record_function('a "step"\n'):
            x.exp().exp()
            x[0].exp().sum().backward()
        with pytest.raises(IndexError):
            x.select(5, 0)
    x.exp()
    rows = {row.key: row for row in profiled.key_averages()}
    step = rows['a "step"\n']
    assert (rows["exp"].count, step.count) == (3, 1)
    assert any(key.startswith("ExpBackward") for key in rows)
    assert 0 < step.self_cpu_time_total < step.cpu_time_total - rows["exp"].cpu_time_total + 1e-3
    by_shape = [row for row in profiled.key_averages(True) if row.key == "exp"]
    assert [(row.input_shapes, row.count) for row in by_shape] == [([[2, 3]], 2), ([[3]], 1)]
    head, _, first, *_ = profiled.key_averages().table("count", 1).splitlines()
    assert head.split()[0] == "Name"
    assert rows[first.split()[0]].count == max(row.count for row in rows.values())
    assert 'a "step"\\x0a' in profiled.key_averages().table()
    profiled.export_chrome_trace(tmp_path / "trace.json")
    outer, inner, *_ = events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len(events) == sum(row.count for row in rows.values())
    assert (outer["name"], inner["args"]) == (step.key, {"Input Dims": [[2, 3]]})
    assert outer["ts"] <= inner["ts"] <= inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


def test_a_profiler_belongs_to_one_thread_and_runs_alone():
    with profile() as profiled, ThreadPoolExecutor(1) as pool:
        pool.submit(hr.ones, 1).result()
        for call in (profile().start, profiled.key_averages, pool.submit(profiled.stop).result):
            with pytest.raises(RuntimeError, match="running"):
                call()
    assert profiled.key_averages() == []


RECYCLING = """
import resource
import headrace as hr

def step(count, size):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    activations = [hr.ones(size, dtype=hr.uint8) for _ in range(count)]
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10

start = peak()
first, second = step(300, 1 << 20), step(300, 1 << 20)
assert second < first / 100, (first, second)
step(200, 3 << 19)
assert peak() - start < 1.4 * (300 << 20)
"""


def test_a_step_reuses_the_last_ones_memory_and_other_sizes_displace_it():
    output_of(RECYCLING)
