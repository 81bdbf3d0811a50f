"""How an RPC job starts and ends, also when its workers are absent, stopped or killed."""

import os
import signal

import pytest

import headrace as hr
from headrace.distributed import DistError, autograd, rpc
from support import rpc_functions as fn
from support.processes import leaves_nothing, output_of, takes, wait_until
from support.ranks import free_port
from support.rpc_job import SECRET, Worker, job, join, settings


def test_shutdown_waits_for_calls_that_nobody_waits_for_and_leaves_nothing(tmp_path):
    with leaves_nothing(), job("a", "b") as workers:
        kept = rpc.remote("a", fn.Counter)
        rpc.rpc_sync("a", fn.write_after_gate, ("b", "gate", str(tmp_path / "last")))
        rpc.rpc_async(
            "a", fn.relay, (["b", "main"] * 4 + ["b"], f"{fn.__name__}.open_gate", "gate")
        )
        rpc.shutdown()
        assert (tmp_path / "last").read_text() == "written"
        assert [worker.outcome() for worker in workers] == ["done", "done"]
        with pytest.raises(hr.Error, match="has been shut down"):
            kept.to_here()
        with pytest.raises(hr.Error, match="Call init_rpc first"):
            rpc.rpc_sync("a", "who")

        join("alone", 0, 1, {})
        with pytest.raises(TypeError, match="an RRef of another job"):
            rpc.rpc_sync("alone", fn.same, (kept,))
        with pytest.raises(hr.Error, match="it would wait for itself"):
            rpc.rpc_sync("alone", rpc.register(rpc.shutdown))
        rpc.shutdown()
        del kept


def test_a_killed_worker_is_named_at_once_and_the_others_go_on():
    with job("a", "b") as (a, b):
        theirs = rpc.remote("b", fn.Counter)
        rpc.rpc_sync("b", fn.shelve_new, ("held by b alone", "a", 0))
        rpc.rpc_sync("b", fn.shelve_new, ("passed on by b", "a", 7))
        passed_on = rpc.rpc_sync("b", fn.shelved, ("passed on by b",))
        assert wait_until(lambda: rpc.rpc_sync("a", fn.living_counters) == 2, 60)
        waiting = rpc.rpc_async("b", fn.pass_gate, ("never",))
        b.kill()
        # Long before their deadlines.
        with takes(0, 20):
            for wait in (
                waiting.wait,
                theirs.to_here,
                lambda: rpc.rpc_sync("b", "who"),
                lambda: rpc.rpc_sync("a", fn.relay, (["b"], "who")),
            ):
                with pytest.raises(DistError, match=r"worker 'b' \(rank 2\) is lost"):
                    wait()
        assert wait_until(lambda: rpc.rpc_sync("a", fn.living_counters) == 1, 60)
        assert passed_on.rpc_sync().read() == 7
        with pytest.raises(DistError, match="the job has ended, but worker 'b'"):
            rpc.shutdown()
        assert a.outcome().startswith("the job has ended, but worker 'b'")


def test_a_worker_that_dies_during_backward_is_named_and_the_pass_is_freed():
    with job("a", "b"):
        with autograd.context() as context:
            y = rpc.rpc_sync("a", hr.mul, (hr.ones(2, requires_grad=True), 2))
            y = rpc.rpc_sync("b", fn.on_the_way_back, (y, "die"))
            with takes(0, 20), pytest.raises(DistError, match="backward failed, since worker 'b'"):
                autograd.backward(context, [y.sum()])
        assert wait_until(lambda: rpc.rpc_sync("a", rpc.holdings) == (0, 0, 0), 60)


def test_a_stopped_worker_is_named_at_the_deadline():
    with job("a") as (a,):
        a.send_signal(signal.SIGSTOP)
        os.waitpid(a.pid, os.WUNTRACED)
        # More than the sockets hold.
        with takes(0.2, 10), pytest.raises(DistError, match="timed out: worker 'a'"):
            rpc.rpc_sync("a", fn.same, (bytes(30 << 20),), timeout=0.2)
        with takes(0.2, 20), pytest.raises(DistError, match="shutdown timed out: worker 'a'"):
            rpc.shutdown(timeout=0.2)


def test_the_others_end_when_rank_0_leaves_without_them():
    with job("a", "b") as workers:
        rpc.shutdown(graceful=False)
        for worker in workers:
            assert worker.outcome().startswith("the job has ended, but worker 'main' (rank 0)")


@pytest.mark.parametrize(("rank", "absent"), [(0, "ranks 1, 2"), (2, "rank 0")])
def test_absent_workers_are_named_at_the_deadline(rank, absent):
    with takes(0.3, 10), pytest.raises(DistError, match=f"{absent} did not come within 0.3 s"):
        join("main", rank, 3, settings(rpc_timeout=0.3))


@pytest.mark.parametrize(
    ("name", "size", "more", "text"),
    [
        ("main", 2, {}, "ranks 0 and 1 are both named 'main'"),
        ("a", 3, {}, "world_size is 3 on rank 1, but 2 on rank 0"),
        ("a", 2, {"max_message_bytes": 1 << 20}, "max_message_bytes is 1048576 on rank 1"),
    ],
)
def test_workers_that_disagree_both_say_on_what(name, size, more, text):
    options = settings()
    with Worker(name, 1, size, options | more) as worker:
        with pytest.raises(DistError, match=text):
            join("main", 0, 2, options)
        assert text in worker.outcome()


@pytest.mark.parametrize(
    ("arguments", "more", "text"),
    [
        (("a", 0, 2), {"secret": None}, "the same HEADRACE_RPC_SECRET"),
        (("a", 0, 2), {"secret": "short"}, "at least 16 bytes, and this one has 5"),
        (("a", 2, 2), {}, "rank must be from 0 to 1"),
        (("a", -1, None), {}, "give rank and world_size"),
        (("", 0, 1), {}, "name must have 1 to 128 bytes"),
        (("a", 0, 1), {"rpc_timeout": 0}, "every call has a deadline"),
        (("a", 0, 1), {"max_message_bytes": 100}, "from 64 KiB to 1 TiB"),
        (("a", 0, 1), {"num_worker_threads": 0}, "num_worker_threads cannot be 0"),
        (("a", 0, 1), {"init_method": "file:///x"}, "'env://' or 'tcp://HOST:PORT'"),
    ],
)
def test_bad_options_are_refused_without_showing_the_secret(arguments, more, text, monkeypatch):
    monkeypatch.delenv("HEADRACE_RPC_SECRET", raising=False)
    options = settings(**more)
    with pytest.raises(ValueError, match=text) as caught:
        join(*arguments, options)
    assert SECRET not in f"{caught.value} {rpc.RpcBackendOptions(**options)}"


def test_a_launcher_s_variables_are_enough_to_join(monkeypatch):
    variables = {"WORLD_SIZE": 2, "RANK": 1, "MASTER_PORT": free_port() - 2}
    for name, value in (variables | {"HEADRACE_RPC_SECRET": SECRET}).items():
        monkeypatch.setenv(name, str(value))
    with Worker("a", -1, None, {}) as worker:
        monkeypatch.setenv("RANK", "0")
        rpc.init_rpc("main")
        found = rpc.get_worker_info("a")
        rpc.shutdown()
        assert (found.id, worker.outcome()) == (1, "done")


def test_a_forked_child_is_refused_and_a_program_may_exit_in_the_middle_of_calls():
    code = """
        import os, threading
        import headrace as hr
        from headrace.distributed import rpc

        rpc.init_rpc("alone", rank=0, world_size=1)
        kept = rpc.RRef(1)
        if os.fork() == 0:
            for call in kept.to_here, rpc.get_worker_info:
                try:
                    call()
                except hr.Error as error:
                    print(error)
            raise SystemExit
        print(os.wait()[1], kept.to_here())
        started = threading.Event()
        rpc.register(lambda: started.set() or threading.Event().wait(), name="hang")
        rpc.rpc_async("alone", "hang")
        started.wait()
    """
    refusal = "RPC belongs to the process that started it, and this one was forked from that"
    assert output_of(code, ["env", "PYTHONWARNINGS=ignore"]).splitlines() == [refusal] * 2 + ["0 1"]
