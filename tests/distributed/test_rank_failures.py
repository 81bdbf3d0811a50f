"""A rank that is dead, absent, stopped or mistaken is named on the others, and nothing hangs."""

import os
import signal
import time

import pytest

import headrace as hr
from headrace import distributed as dist
from headrace import nn
from support.processes import is_gone, takes
from support.ranks import Ranks, free_port

# Far below the groups' timeout, and far above what a loaded machine needs.
SOON = 30


@pytest.fixture
def three(pool, tmp_path):
    return pool.first(3).join(tmp_path)


def assert_all_say(errors, words):
    for error in errors:
        assert isinstance(error, dist.DistError), repr(error)
        assert words in str(error)


def reduce_for_ever(rank, world, count):
    tensor = hr.zeros(count)
    while True:
        dist.all_reduce(tensor)


def train_for_ever(rank, world, width):
    model = nn.parallel.DistributedDataParallel(nn.Linear(width, width))
    while True:
        model(hr.ones(width)).sum().backward()


def meet(rank, world, timeout=None):
    dist.barrier(timeout=timeout)


@pytest.mark.parametrize(
    ("victim", "work", "size"),
    [
        (0, reduce_for_ever, 4_000_000),
        (2, train_for_ever, 300),
        pytest.param(2, reduce_for_ever, 4_000_000, marks=pytest.mark.long),
        pytest.param(3, reduce_for_ever, 1, marks=pytest.mark.long),
    ],
)
def test_a_killed_rank_is_named_on_all_others_before_the_deadline(tmp_path, victim, work, size):
    others = [rank for rank in range(4) if rank != victim]
    with Ranks(4, tmp_path, timeout=600) as ranks:
        ranks.start(work, size)
        # Not to wait for anything: any moment will do, and this is likely to be in a transfer.
        time.sleep(0.1)
        with takes(0, SOON):
            ranks.processes[victim].kill()
            assert_all_say(ranks.outcomes(others), f"rank {victim} died")
            assert_all_say(ranks.errors(meet, on=others), f"rank {victim} died")
            assert ranks.end(others) == [0, 0, 0]


@pytest.mark.parametrize("victim", [0, pytest.param(1, marks=pytest.mark.long)])
def test_a_child_that_lives_on_does_not_hide_the_death_of_its_rank(tmp_path, victim):
    def fork(rank, world):
        if (child := os.fork()) == 0:
            # Until the test closes the pipe.
            os.read(0, 1)
            os._exit(0)
        return child

    with Ranks(2, tmp_path) as ranks:
        (child,) = ranks.run(fork, on=[victim])
        ranks.processes[victim].kill()
        assert_all_say(ranks.errors(meet, SOON, on=[1 - victim]), f"rank {victim} died")
        assert not is_gone(child)


def test_a_rank_that_does_not_call_is_named_at_the_deadline(three):
    with takes(0.5, SOON):
        assert_all_say(three.errors(meet, 0.5, on=[0, 2]), "rank 1 did not make the call")
    assert_all_say(three.errors(meet, on=[1]), "rank 1 did not make the call")


@pytest.mark.parametrize("stopped", [pytest.param(0, marks=pytest.mark.long), 1])
def test_a_stopped_rank_is_named_at_the_deadline(three, stopped):
    process = three.processes[stopped]
    process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(process.pid, os.WUNTRACED)
        with takes(0.3, SOON):
            errors = three.errors(meet, 0.3, on=[1 - stopped, 2])
    finally:
        process.send_signal(signal.SIGCONT)
    assert_all_say(errors, f"rank {stopped} did not answer")


def test_a_rank_that_has_left_is_named(three):
    three.run("def leave(rank, world): dist.destroy_process_group()", on=[1])
    with takes(0, SOON):
        assert_all_say(three.errors(meet, on=[0, 2]), "rank 1 left the group")


def test_a_rank_may_leave_as_soon_as_its_part_is_done(three):
    def work(rank, world):
        tensor = hr.full((3_000_000,), rank + 1.0)
        dist.broadcast(tensor, 0)
        dist.destroy_process_group()
        return tensor.max().item()

    assert three.run(work) == [1, 1, 1]


def test_ranks_that_disagree_about_a_call_are_told_so_and_do_not_crash(three):
    with takes(0, SOON):
        errors = three.errors("def work(rank, world): dist.all_reduce(hr.ones(4 + rank // 2))")
    assert_all_say(errors, "of 4 float32")
    assert_all_say(errors, "of 5 float32")


def test_a_message_that_does_not_fit_is_refused(three):
    def work(rank, world):
        dist.send(hr.ones(9), 0) if rank else dist.recv(hr.ones(2), 2)

    assert_all_say(three.errors(work, on=[0, 2]), "rank 2 sent 9 float32")


@pytest.mark.long
def test_a_message_that_never_comes_names_its_sender(three):
    def work(rank, world):
        # Making the group has this deadline too.
        dist.barrier()
        group = dist.new_group([0, 1], timeout=10)
        if rank == 1:
            try:
                dist.recv(hr.ones(2), 0, group)
            except dist.DistError as error:
                assert "rank 0 did not make the matching call" in str(error), error
            else:
                raise AssertionError
        # Another group is none the worse.
        dist.barrier()

    three.run(work)


@pytest.mark.long
def test_a_rank_that_does_not_make_a_new_group_is_named(three):
    errors = three.errors("def work(rank, world): dist.new_group(timeout=0.3)", on=[0])
    assert_all_say(errors, "ranks 1 and 2 did not make the call")


def test_ranks_that_never_join_are_named(pool):
    def join(rank, world, port, seconds):
        dist.init_process_group("gloo", f"tcp://127.0.0.1:{port}", seconds, world, rank)

    three = pool.first(3)
    with takes(0.3, SOON):
        assert_all_say(three.errors(join, free_port(), 0.3, on=[1]), "rank 0 was not found")
    # Also if the time is too short for rank 0 to hear from itself.
    for seconds in (1e-6, 0.3):
        with takes(seconds, SOON):
            errors = three.errors(join, free_port(), seconds, on=[0])
        assert_all_say(errors, "ranks 1 and 2 did not join")


def test_ctrl_c_ends_a_wait_and_the_process_exits_with_calls_open(tmp_path):
    def wait(rank, world):
        import signal
        import threading

        pending = [dist.irecv(hr.ones(1)), dist.barrier(async_op=True)]
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        pending[1].wait()

    with Ranks(2, tmp_path, timeout=600) as ranks, takes(0, SOON):
        assert isinstance(ranks.errors(wait, on=[1])[0], KeyboardInterrupt)
        assert ranks.end([1]) == [0]
        assert_all_say(ranks.errors(meet, on=[0]), "rank 1 left the group")
