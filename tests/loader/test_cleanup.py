"""However a loop ends, no process, descriptor or shared memory is left."""

import multiprocessing
import os
import signal
import subprocess
import threading
import time

import numpy as np
import pytest

import headrace as hr
from support.faulty import Numbers, in_batches, lists
from support.processes import (
    descendants,
    is_gone,
    leaves_nothing,
    output_of,
    program,
    takes,
    wait_until,
)


class Arrays(Numbers):
    def __getitem__(self, index):
        return np.full(20_000, super().__getitem__(index), np.int32)


def start_grandchildren(_):
    subprocess.Popen(["sleep", "1000"])
    subprocess.Popen(["sleep", "1000"], start_new_session=True)
    multiprocessing.get_context("fork").Process(target=time.sleep, args=(1000,)).start()


@pytest.fixture(params=["process", "thread"])
def kind(request):
    return {"num_workers": 2, "worker_type": request.param}


def test_a_finished_iterator_holds_nothing_even_while_it_is_kept(kind):
    with leaves_nothing():
        batches = iter(hr.DataLoader(Arrays(40), 4, **kind))
        assert sum(1 for _ in batches) == 10


def test_break_stops_the_workers(kind):
    with leaves_nothing():
        for _ in hr.DataLoader(Arrays(10**6), 4, **kind):
            break
        del _


def test_break_does_not_wait_for_a_sleeping_worker():
    dataset = Numbers(9, range(1, 9), lambda _: time.sleep(1000))
    with leaves_nothing(), takes(0, 2):
        for _ in hr.DataLoader(dataset, num_workers=2):
            time.sleep(0.1)
            break


def test_close_ends_an_iterator_with_an_error_and_the_loader_can_go_on(kind):
    loader = hr.DataLoader(Numbers(400), 4, **kind)
    with leaves_nothing():
        batches = iter(loader)
        loader.close()
    with pytest.raises(hr.Error, match="closed before its end"):
        next(batches)
    assert lists(loader) == in_batches(400, 4)


def test_close_from_another_thread_wakes_the_consumer():
    loader = hr.DataLoader(Numbers(2, {0}, lambda _: time.sleep(1000)), num_workers=1)
    closer = threading.Timer(0.3, loader.close)
    with leaves_nothing(), pytest.raises(hr.Error, match="closed"):
        closer.start()
        list(loader)
    closer.join()


def test_persistent_workers_survive_break_but_not_their_loader():
    with leaves_nothing():
        loader = hr.DataLoader(Numbers(400), 4, num_workers=2, persistent_workers=True)
        next(iter(loader))
        pids = loader.worker_pids
        assert len(pids) == 2
        assert lists(loader) == in_batches(400, 4)
        assert loader.worker_pids == pids
        del loader


def test_the_processes_that_workers_start_end_with_the_loader():
    before = descendants()
    loader = hr.DataLoader(Numbers(400), 4, num_workers=2, worker_init_fn=start_grandchildren)
    batches = iter(loader)
    # A template, two workers, and three children of each.
    assert wait_until(lambda: len(descendants() - before) == 9)
    started = descendants() - before
    with takes(0, 2):
        assert lists(batches) == in_batches(400, 4)
    assert all(map(is_gone, started))


STUCK = """
    import subprocess, sys, time, headrace as hr
    from support.faulty import Numbers
    def stall(_):
        subprocess.Popen(["sleep", "1000"], start_new_session=True)
        print("stalled")
        time.sleep(1000)
    loader = hr.DataLoader(Numbers(9, range(9), stall), num_workers=2, {options})
    batches = iter(loader)
    sys.stdin.readline()
    {then}
"""


@pytest.mark.parametrize("options", ["persistent_workers=True", "multiprocessing_context='spawn'"])
@pytest.mark.parametrize("end", ["exit", "os._exit", "ctrl-c", "kill -9", "SIGTERM"])
def test_nothing_outlives_the_program(end, options):
    then = {"exit": "", "os._exit": "import os; os._exit(0)"}.get(end, "next(batches)")
    code = STUCK.format(options=options, then=then)
    with program(code, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        said = ""
        while said.count("stalled") < 2:
            said += process.stdout.readline() or pytest.fail(process.stderr.read())
        started = descendants(process.pid)
        assert len(started) >= 5
        process.stdin.close()
        time.sleep(0.1)
        if end == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        elif end in ("kill -9", "SIGTERM"):
            process.send_signal(signal.SIGKILL if end == "kill -9" else signal.SIGTERM)
        assert wait_until(lambda: all(map(is_gone, started)), seconds=2)
        # One traceback for Ctrl-C: the program's own, and none from a worker.
        assert process.stderr.read().count("Traceback") == (end == "ctrl-c")


def test_ctrl_c_that_is_caught_has_stopped_the_workers():
    dataset = Numbers(9, range(9), lambda _: time.sleep(1000))
    interrupter = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with leaves_nothing(), takes(0, 2.3), pytest.raises(KeyboardInterrupt):
        batches = iter(hr.DataLoader(dataset, num_workers=2))
        interrupter.start()
        next(batches)
    with pytest.raises(hr.Error, match="interrupted"):
        next(batches)


@pytest.mark.parametrize("worker_type", ["process", "thread"])
def test_a_program_exits_cleanly_while_a_daemon_thread_is_loading(worker_type):
    code = f"""
        import contextlib, threading, time, headrace as hr
        from support.faulty import Numbers
        loader = hr.DataLoader(Numbers(10**9), 8, num_workers=2, worker_type={worker_type!r})
        def consume():
            with contextlib.suppress(hr.Error):
                for _ in loader:
                    pass
        threading.Thread(target=consume, daemon=True).start()
        time.sleep(0.3)
        print("done")
    """
    assert output_of(code) == "done"


def test_buffered_output_is_neither_repeated_nor_lost():
    code = """
        import sys, headrace as hr
        from support.faulty import Numbers
        sys.stdout = open(1, "w", closefd=False)
        print("before")
        list(hr.DataLoader(Numbers(4, {2}, print), num_workers=2))
    """
    assert output_of(code).split() == ["before", "2"]


def test_a_forked_child_neither_stops_nor_uses_its_parents_workers():
    code = """
        import os, sys, headrace as hr
        from support.faulty import Numbers, lists
        loader = hr.DataLoader(Numbers(100), 10, num_workers=2, persistent_workers=True)
        batches = iter(loader)
        if os.fork() == 0:
            try:
                next(batches)
            except RuntimeError:
                print(len(lists(loader)))
            sys.exit()
        os.wait()
        print(len(lists(batches)))
    """
    assert output_of(code).split() == ["10", "10"]
