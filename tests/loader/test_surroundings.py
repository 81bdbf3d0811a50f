"""The loader in cramped or crowded programs, and the bounds on what it holds."""

import itertools
import multiprocessing
import os
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support.faulty import Numbers, in_batches, lists
from support.processes import output_of, wait_until


class Pictures(Numbers):
    def __getitem__(self, index):
        return np.full((100, 200), super().__getitem__(index), np.int32), index


def shared_mappings():
    return Path("/proc/self/maps").read_text().count("memfd:headrace-batch")


def test_batches_larger_than_dev_shm_arrive():
    mount = 'mount -t tmpfs -o size=64m tmpfs /dev/shm && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        assert os.environ.get("CI") != "true", "cannot make a mount namespace"
        pytest.skip("cannot make a mount namespace")
    code = """
        import shutil, numpy as np, headrace as hr
        class Large:
            def __len__(self): return 12
            def __getitem__(self, i): return np.full(10_000_000, i, np.int32)
        batches = list(hr.DataLoader(Large(), 2, num_workers=2, output="numpy"))
        print(shutil.disk_usage("/dev/shm").total >> 20, sum(int(b[:, -1].sum()) for b in batches))
    """
    assert output_of(code, prefix) == "64 66"


@pytest.mark.parametrize("count", [10_000, pytest.param(70_000, marks=pytest.mark.long)])
def test_thousands_of_batches_can_be_kept_with_few_descriptors(count):
    code = f"""
        import resource, numpy as np, headrace as hr
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        class Rows:
            def __len__(self): return {count}
            def __getitem__(self, i): return np.full(16_384, i, np.int32)
        kept = list(hr.DataLoader(Rows(), num_workers=2, output="numpy"))
        print(sum(bool((batch == i).all()) for i, batch in enumerate(kept)))
    """
    assert output_of(code) == str(count)


def test_a_batch_of_more_large_fields_than_descriptors_arrives():
    code = """
        import resource, numpy as np, headrace as hr
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        sample = [np.full(20_000, i, np.int32) for i in range(300)]
        for batch in hr.DataLoader([sample] * 3, num_workers=1, output="numpy"):
            print(sum(bool((field == i).all()) for i, field in enumerate(batch)))
    """
    assert output_of(code).split() == ["300"] * 3


@pytest.mark.parametrize("worker_type", ["process", "thread"])
def test_kept_batches_never_change_while_the_others_are_recycled(worker_type):
    loader = hr.DataLoader(Pictures(400), 4, num_workers=2, worker_type=worker_type, output="numpy")
    addresses, kept = set(), {}
    for number, (images, _) in enumerate(loader):
        addresses.add(images.ctypes.data)
        if number % 10 == 0:
            kept[4 * number + 1] = images[1, ::2]
    assert all((view == index).all() for index, view in kept.items())
    assert len(addresses) < 60


def test_a_kept_label_does_not_hold_its_images():
    before = shared_mappings()
    labels = [label for _, label in hr.DataLoader(Pictures(200), 4, num_workers=2)]
    assert lists(labels) == in_batches(200, 4)
    assert shared_mappings() == before


def test_a_forked_child_keeps_its_view_of_a_batch():
    batches = iter(hr.DataLoader(Pictures(400), 4, num_workers=1, output="numpy"))
    images, _ = next(batches)
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.read(reading, 1)
        os._exit(0 if images[:, 0, 0].tolist() == [0, 1, 2, 3] else 1)
    del images
    assert sum(1 for _ in batches) == 99
    os.write(writing, b"!")
    assert os.waitpid(child, 0)[1] == 0
    os.close(reading)
    os.close(writing)


def test_workers_outlive_the_thread_that_started_them():
    made = []
    loader = hr.DataLoader(Numbers(400), 4, num_workers=2)
    thread = threading.Thread(target=lambda: made.append(iter(loader)))
    thread.start()
    thread.join()
    time.sleep(0.2)
    assert lists(made[0]) == in_batches(400, 4)


def test_two_loaders_and_two_iterators_of_one_can_be_interleaved():
    first = hr.DataLoader(Numbers(40), 4, num_workers=2)
    second = hr.DataLoader(Numbers(20), 2, num_workers=2, persistent_workers=True)
    for _ in range(2):
        a, b, c = zip(*zip(first, second, first, strict=True))
        assert (lists(a), lists(b), lists(c)) == tuple(
            in_batches(*shape) for shape in [(40, 4), (20, 2), (40, 4)]
        )


def test_workers_can_use_process_pools_and_loaders_of_their_own():
    class Nested(Numbers):
        def __getitem__(self, index):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                value = pool.apply(abs, (-index,))
            inner = hr.DataLoader(
                [value], num_workers=1, worker_type=("process", "thread")[index % 2]
            )
            return next(iter(inner)).item()

    assert lists(hr.DataLoader(Nested(8), 2, num_workers=2, timeout=30)) == in_batches(8, 2)


def test_workers_run_after_the_parent_has_used_torch_opencv_and_tbb_threads():
    code = """
        import cv2, numpy as np, torch, headrace as hr
        from support.faulty import Numbers, lists
        torch.set_num_threads(4)
        cv2.setNumThreads(4)
        def use_threads(_):
            (torch.ones(400, 400) @ torch.ones(400, 400)).exp().sum()
            cv2.resize(cv2.GaussianBlur(np.ones((1500, 1500, 3), np.uint8), (9, 9), 2), (999, 999))
            lists(hr.DataLoader(Numbers(8), num_workers=3, worker_type="thread"))
        use_threads(0)
        loader = hr.DataLoader(Numbers(8, range(8), use_threads), num_workers=2, timeout=60)
        print(len(lists(loader)))
    """
    assert output_of(code) == "8"


def test_it_works_in_a_program_that_ignores_sigchld_and_installs_no_handler():
    code = """
        import signal, headrace as hr
        from support.faulty import Numbers, lists
        def handlers():
            status = dict(line.split(":") for line in open("/proc/self/status") if "Sig" in line)
            # glibc takes two of the real-time signals when the first thread starts.
            return [int(status[name], 16) & 0x7FFFFFFF for name in ("SigCgt", "SigIgn", "SigBlk")]
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        before = handlers()
        batches = iter(hr.DataLoader(Numbers(8), num_workers=2, timeout=9))
        print(handlers() == before, len(lists(batches)))
    """
    assert output_of(code) == "True 8"


def counting_sampler(drawn):
    for index in itertools.count():
        drawn.append(index)
        yield index


def test_prefetch_stops_at_its_factor_while_nobody_consumes():
    drawn = []
    loader = hr.DataLoader(
        Numbers(1), 2, sampler=counting_sampler(drawn), num_workers=2, prefetch_factor=3
    )
    batches = iter(loader)
    time.sleep(0.3)
    assert len(drawn) == 2 * 2 * 3
    del batches


def test_a_slow_sample_does_not_idle_the_other_workers_but_they_do_not_run_away(tmp_path):
    def trouble(index):
        # The first sample waits for work that lies far past the usual window.
        if index == 0:
            assert wait_until((tmp_path / "100").exists)
            time.sleep(0.5)
        (tmp_path / str(index)).touch()

    drawn = []
    dataset = Numbers(1, range(10**9), trouble)
    assert (
        next(iter(hr.DataLoader(dataset, sampler=counting_sampler(drawn), num_workers=2))).item()
        == 0
    )
    assert 100 < len(drawn) <= 32 * 2 * 2


def test_what_waits_behind_a_slow_sample_is_bounded_in_bytes():
    class Heavy(Numbers):
        def __getitem__(self, index):
            time.sleep(2 * (index == 0))
            return np.zeros(64 << 20, np.uint8)

    drawn = []
    next(iter(hr.DataLoader(Heavy(1), sampler=counting_sampler(drawn), num_workers=2)))
    assert len(drawn) <= 7


@pytest.mark.parametrize("worker_type", ["process", "thread"])
def test_out_of_order_delivery_passes_a_slow_batch(worker_type, tmp_path):
    dataset = Numbers(40, {0}, lambda _: wait_until((tmp_path / "go").exists))
    batches = iter(
        hr.DataLoader(dataset, 4, num_workers=2, worker_type=worker_type, in_order=False)
    )
    early = lists(itertools.islice(batches, 9))
    (tmp_path / "go").touch()
    assert (early, lists(batches)) == (in_batches(40, 4)[1:], [[0, 1, 2, 3]])
