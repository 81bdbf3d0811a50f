"""Workers that hang, die or will not stop."""

import ctypes
import os
import signal
import time
import warnings

import pytest

import headrace as hr
from headrace._loader import base
from headrace.datapipes import LoadFilesFromDisk
from support.faulty import Numbers, in_batches, lists, once
from support.processes import is_gone, leaves_nothing, output_of, program, takes, wait_until


def sleep_for_ever(_):
    time.sleep(1000)


def hold_the_gil(_):
    # Calls through PyDLL keep the GIL, and this mutex is never released.
    libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    libc.pthread_mutex_lock(mutex)


def spin(_):
    while True:
        pass


def stop_itself(_):
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(1000)


def ignore_sigterm(_):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(1000)


def spin_past_sigterm(_):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    spin(_)


def kill_itself(_):
    os.kill(os.getpid(), signal.SIGKILL)


def segfault(_):
    ctypes.string_at(0)


def leave(_):
    os._exit(3)


@pytest.mark.parametrize("hang", [sleep_for_ever, hold_the_gil, spin, stop_itself, ignore_sigterm])
def test_a_timeout_names_the_worker_the_sample_and_its_stack_within_a_second(hang):
    with leaves_nothing():
        loader = hr.DataLoader(Numbers(40, {13}, hang), 4, num_workers=2, timeout=1)
        with takes(1, 2.2), pytest.raises(hr.WorkerTimeout) as raised:
            batches = iter(loader)
            pids = loader.worker_pids
            list(batches)
        message = str(raised.value)
        assert any(f"worker {i} (pid {pid})" in message for i, pid in enumerate(pids))
        assert "on sample 13" in message
        assert f"in {hang.__name__}" in message
        with pytest.raises(hr.WorkerTimeout):
            next(batches)


def test_a_timeout_bounds_the_start_of_a_worker():
    loader = hr.DataLoader(Numbers(8), num_workers=2, timeout=0.5, worker_init_fn=sleep_for_ever)
    with leaves_nothing(), pytest.raises(hr.WorkerTimeout, match="(?s)while starting.*sleep_for"):
        list(loader)


def test_a_timeout_in_collate_fn_names_the_batch():
    loader = hr.DataLoader(Numbers(3), 3, num_workers=1, timeout=0.5, collate_fn=sleep_for_ever)
    with pytest.raises(hr.WorkerTimeout, match=r"the batch of samples \[0, 1, 2\]"):
        list(loader)


def test_a_timeout_bounds_a_read_on_the_order_side():
    # Nobody ever writes to this pipe.
    reading, writing = os.pipe()
    with open(reading, "rb") as stream:
        pipe = hr.datapipes.ReadFilesFromTar([("stuck.tar", stream)])
        with takes(0.5, 2), pytest.raises(hr.WorkerTimeout, match="reading ahead passed"):
            list(hr.DataLoader(pipe, None, num_workers=1, timeout=0.5))
        os.close(writing)


@pytest.mark.parametrize("options", [{}, {"num_workers": 2, "worker_type": "thread"}])
def test_a_timeout_is_refused_where_nothing_can_be_killed(options):
    with pytest.raises(ValueError, match="timeout needs"):
        hr.DataLoader(Numbers(4), timeout=1, **options)


def test_a_slow_consumer_never_trips_the_timeout():
    batches = iter(hr.DataLoader(Numbers(40), 4, num_workers=2, timeout=0.5))
    first = next(batches)
    time.sleep(1.5)
    assert [first.tolist(), *lists(batches)] == in_batches(40, 4)


SLOW_SAMPLES = """
    import time, headrace as hr
    from support.faulty import Numbers, lists
    def work(_):
        for _ in range(20):
            time.sleep(0.01)
    loader = hr.DataLoader(Numbers(8, range(8), work), 1, num_workers=2, timeout=1)
    batches = iter(loader)
    next(batches)
    print(*loader.worker_pids)
    print(len(lists(batches)))
"""


def test_ctrl_z_never_trips_the_timeout():
    with program(SLOW_SAMPLES) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(2)
        os.killpg(process.pid, signal.SIGCONT)
        assert process.stdout.read() == "7\n"


def test_a_worker_under_a_debugger_never_trips_the_timeout():
    ptrace, attach, detach = ctypes.CDLL(None, use_errno=True).ptrace, 16, 17
    with program(SLOW_SAMPLES) as process:
        worker = int(process.stdout.readline().split()[0])
        if ptrace(attach, worker, None, None) != 0:
            pytest.skip(f"ptrace is not allowed: {os.strerror(ctypes.get_errno())}")
        os.waitpid(worker, 0x40000000)
        time.sleep(2)
        assert ptrace(detach, worker, None, None) == 0
        assert process.stdout.read() == "7\n"


@pytest.mark.parametrize("resist", [ignore_sigterm, stop_itself, spin_past_sigterm])
def test_workers_that_will_not_stop_are_killed_at_one_join_deadline(resist, tmp_path):
    def trouble(index):
        (tmp_path / str(index)).touch()
        resist(index)

    with leaves_nothing():
        loader = hr.DataLoader(Numbers(9, range(9), trouble), num_workers=3, join_timeout=2)
        batches = iter(loader)
        assert wait_until(lambda: len(os.listdir(tmp_path)) == 3)
        with takes(2, 3.9):
            del batches


@pytest.mark.parametrize(
    ("die", "cause"),
    [
        (kill_itself, "killed by SIGKILL"),
        (segfault, "(?s)killed by SIGSEGV.*in segfault"),
        (leave, "exited with status 3"),
    ],
)
def test_a_death_is_raised_at_once_with_its_cause_and_sample(die, cause):
    # Sample 0 would keep its batch, which comes first, for ever.
    dataset = Numbers(40, {0, 6}, lambda i: die(i) if i else sleep_for_ever(i))
    with leaves_nothing(), takes(0, 2), pytest.raises(hr.WorkerDied, match=cause) as raised:
        list(hr.DataLoader(dataset, 4, num_workers=2))
    assert "on sample 6" in str(raised.value)


def test_the_death_of_an_idle_worker_is_noticed():
    loader = hr.DataLoader(Numbers(10**6), num_workers=2)
    batches = iter(loader)
    time.sleep(0.3)
    os.kill(loader.worker_pids[1], signal.SIGKILL)
    with pytest.raises(hr.WorkerDied, match="worker 1 .* SIGKILL"):
        list(batches)


def test_the_death_of_the_template_takes_its_workers_and_is_raised():
    def kill_parent(_):
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(1000)

    loader = hr.DataLoader(Numbers(400, {300}, kill_parent), num_workers=2)
    batches = iter(loader)
    pids = loader.worker_pids
    with pytest.raises(hr.WorkerDied, match="starts the workers was killed"):
        list(batches)
    assert wait_until(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize("fault", [kill_itself, segfault, leave, sleep_for_ever, stop_itself])
def test_a_new_worker_redoes_the_work_and_the_batches_are_the_same(fault, tmp_path):
    dataset = Numbers(40, {5, 6, 30}, once(tmp_path, fault))
    loader = hr.DataLoader(dataset, 4, num_workers=2, timeout=0.5, max_worker_restarts=3)
    with leaves_nothing():
        assert lists(loader) == in_batches(40, 4)
    assert loader.stats()["worker_restarts"] == 3


def test_restarts_run_out(tmp_path):
    dataset = Numbers(40, {5, 30}, once(tmp_path, kill_itself))
    with pytest.raises(hr.WorkerDied, match="sample 30.*max_worker_restarts=1"):
        list(hr.DataLoader(dataset, 4, num_workers=1, max_worker_restarts=1))


def test_a_sample_that_kills_twice_is_named():
    loader = hr.DataLoader(Numbers(40, {22}, leave), 4, num_workers=2, max_worker_restarts=99)
    with pytest.raises(hr.WorkerDied, match="sample 22.*twice"):
        list(loader)
    assert loader.stats()["worker_restarts"] == 1


def test_an_iterable_dataset_is_never_restarted():
    class Stream(hr.IterableDataset):
        def __iter__(self):
            yield from range(3)
            leave(None)

    with pytest.raises(hr.WorkerDied, match="sample 3 of its replica.*cannot be restarted"):
        list(hr.DataLoader(Stream(), num_workers=1, max_worker_restarts=5))


def test_a_death_names_the_file_of_a_native_sample(tmp_path):
    paths = [tmp_path / name for name in ("a.txt", "b.txt")]
    for path in paths:
        path.write_text(path.stem)
    pipe = LoadFilesFromDisk(list(map(str, paths))).group_by_key().decode()
    pipe = pipe.map(lambda text: leave(None) if text == "b" else text, key="txt")
    with pytest.raises(hr.WorkerDied, match=rf"sample 1 \('{tmp_path}/b'\)"):
        list(hr.DataLoader(pipe, 2, num_workers=1))


def test_persistent_workers_are_started_again_after_a_failure(tmp_path):
    dataset = Numbers(8, {5}, once(tmp_path, leave))
    with hr.DataLoader(dataset, 4, num_workers=2, persistent_workers=True) as loader:
        with pytest.raises(hr.WorkerDied):
            list(loader)
        assert lists(loader) == in_batches(8, 4)


@pytest.mark.parametrize("worker_type", ["process", "thread"])
def test_a_long_wait_with_no_timeout_draws_one_warning(worker_type, monkeypatch):
    monkeypatch.setattr(base, "STALL_WARNING", 0.3)
    dataset = Numbers(4, {1, 3}, lambda _: time.sleep(1))
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        loader = hr.DataLoader(dataset, 2, num_workers=1, worker_type=worker_type)
        assert lists(loader) == in_batches(4, 2)
    (warning,) = seen
    assert "worker 0" in str(warning.message)
    assert "is on sample 1" in str(warning.message)
    assert warning.filename.endswith("faulty.py")


def test_a_death_is_noticed_where_a_library_runs_threads_in_the_template():
    code = """
        import os, threading, time, headrace as hr
        from support.faulty import Numbers, lists
        def restart_threads():
            for _ in range(4):
                threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()
        os.register_at_fork(after_in_child=restart_threads)
        for _ in range(20):
            try:
                list(hr.DataLoader(Numbers(4, {2}, os._exit), num_workers=1, timeout=5))
            except hr.Error as error:
                print(type(error).__name__)
    """
    assert output_of(code).split() == ["WorkerDied"] * 20


def test_the_death_of_the_template_is_noticed_while_another_process_holds_its_socket():
    # As happens when another thread forks while the template is being started.
    code = """
        import os, signal, time, headrace as hr
        from support.faulty import Numbers
        owner, bystanders = os.getpid(), []
        def fork_too():
            if os.getpid() == owner and not bystanders:
                bystanders.append(None)
                bystanders[0] = os.fork() or time.sleep(30) or os._exit(0)
        os.register_at_fork(after_in_parent=fork_too)
        def kill_parent(_):
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(1000)
        try:
            list(hr.DataLoader(Numbers(4, {2}, kill_parent), num_workers=1, timeout=5))
        except hr.Error as error:
            print(error)
        os.kill(bystanders[0], signal.SIGKILL)
    """
    assert "starts the workers was killed" in output_of(code)


def test_a_restart_is_counted_once_however_many_iterators_saw_it(tmp_path):
    dataset = Numbers(400, {399}, once(tmp_path, leave))
    options = {"num_workers": 1, "persistent_workers": True, "max_worker_restarts": 1}
    with hr.DataLoader(dataset, 4, **options) as loader:
        abandoned = iter(loader)
        assert lists(loader) == in_batches(400, 4)
        del abandoned
        assert loader.stats()["worker_restarts"] == 1


SLOW_FORK = """
import os, time
import headrace as hr

home, forks = os.getpid(), []

def dawdle():
    if os.getpid() != home and not forks:
        forks.append(time.sleep({seconds}))

os.register_at_fork(before=dawdle)
loader = hr.DataLoader(range(4), 4, num_workers=1, timeout=1, max_worker_restarts=50, {options})
try:
    print(next(iter(loader)).tolist(), loader.stats()["worker_restarts"] > 0)
except hr.WorkerTimeout as error:
    print(error)
"""


def test_a_worker_whose_fork_outlasts_the_timeout_is_replaced():
    program = SLOW_FORK.format(seconds=2, options="join_timeout=60")
    assert output_of(program).strip() == "[0, 1, 2, 3] True"


@pytest.mark.long
def test_a_fork_that_never_ends_is_not_blamed_on_the_restarts():
    printed = output_of(SLOW_FORK.format(seconds=1000, options="join_timeout=0.5"))
    assert "while starting, and was killed. It did not end, so it cannot be replaced." in printed
