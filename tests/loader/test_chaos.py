"""Kills, stops and stalls the loader's own workers at random."""

import contextlib
import os
import random
import signal
import threading
import time

import numpy as np
import psutil
import pytest

import headrace as hr
from support.processes import leaves_nothing

SIZE, BATCH, WORKERS = 256, 8, 3


class Noisy:
    def __init__(self, delay):
        self.delay = delay

    def __len__(self):
        return SIZE

    def __getitem__(self, index):
        if self.delay:
            time.sleep(self.delay)
        return np.full(5_000, index, np.int32), random.random()


def stall_on_sigusr1(_):
    signal.signal(signal.SIGUSR1, lambda *_: time.sleep(1000))


class Vandal(threading.Thread):
    """Strikes again only after the last fault has been made good and an epoch's worth delivered.

    So no sample is hit twice, which the loader would rightly blame on the sample.
    """

    def __init__(self, loader, faults, seed):
        super().__init__()
        self.loader, self.faults, self.random = loader, faults, random.Random(seed)
        self.quit = threading.Event()

    def run(self):
        while self.loader.stats()["worker_restarts"] < self.faults and not self.quit.is_set():
            self.quit.wait(self.random.uniform(0, 0.01))
            victims = self.random.sample(self.loader.worker_pids, self.random.choice([1, 1, 2, 3]))
            self.strike(victims)

    def strike(self, victims):
        for pid in victims:
            fault = self.random.choice([signal.SIGKILL, signal.SIGSTOP, signal.SIGUSR1])
            with contextlib.suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                assert process.parent().ppid() == os.getpid()
                process.send_signal(fault)
        while set(victims) & set(self.loader.worker_pids) and not self.quit.wait(0.005):
            pass
        healed = self.loader.stats()["batches"] + SIZE // BATCH
        while self.loader.stats()["batches"] < healed and not self.quit.wait(0.005):
            pass


@pytest.mark.timeout(1500)
@pytest.mark.parametrize("faults", [25, pytest.param(1000, marks=pytest.mark.long)])
def test_no_fault_hangs_loses_doubles_or_leaks(faults):
    options = {"batch_size": BATCH, "shuffle": True, "seed": faults, "output": "numpy"}
    reference = hr.DataLoader(Noisy(0), **options)
    with leaves_nothing():
        loader = hr.DataLoader(
            Noisy(0.001),
            num_workers=WORKERS,
            persistent_workers=True,
            timeout=0.25,
            max_worker_restarts=10 * faults,
            worker_init_fn=stall_on_sigusr1,
            **options,
        )
        next(iter(loader))
        loader.set_epoch(0)
        vandal = Vandal(loader, faults, seed=faults)
        vandal.start()
        try:
            while vandal.is_alive():
                check_epoch(loader, reference)
        finally:
            vandal.quit.set()
            vandal.join()
            loader.close()
    assert loader.stats()["worker_restarts"] >= faults


def check_epoch(loader, reference):
    seen = []
    for (rows, draws), (expected_rows, expected_draws) in zip(loader, reference, strict=True):
        assert np.array_equal(rows, expected_rows)
        assert np.array_equal(draws, expected_draws)
        seen += rows[:, -1].tolist()
    assert sorted(seen) == list(range(SIZE))
