"""Calls, references, gradients and profiles, in one job of three processes that stays whole."""

import collections
import copy
import dataclasses
import gc
import json
import os
import pickle
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from headrace.distributed import DistError, autograd, rpc
from headrace.distributed.optim import DistributedOptimizer
from headrace.futures import wait_all
from support import rpc_functions as fn
from support.processes import takes, wait_until
from support.rpc_job import job

NAMES = ["main", "a", "b"]
LIMIT = 32 << 20


@pytest.fixture(scope="module", autouse=True)
def workers():
    with job("a", "b", num_worker_threads=2, max_message_bytes=LIMIT) as started:
        yield started
        rpc.shutdown()
        assert [worker.outcome() for worker in started] == ["done", "done"]


def everywhere(function):
    return [rpc.rpc_sync(name, function) for name in NAMES]


def nothing_is_kept():
    # The tracebacks of earlier tests hold references.
    gc.collect()
    return wait_until(lambda: not np.any(everywhere(rpc.holdings)), 60)


def there_and_back(value, to="a"):
    return rpc.rpc_sync(to, fn.same, (value,))


def test_a_call_runs_in_the_process_of_the_worker_that_it_names(workers):
    assert everywhere(os.getpid) == [os.getpid(), *(worker.pid for worker in workers)]
    assert rpc.get_worker_info() == rpc.WorkerInfo("main", 0)
    for to in "b", 2, rpc.get_worker_info("b"):
        assert rpc.rpc_sync(to, "who") == "b"
    assert rpc.rpc_sync("a", fn.echo, (1, "x"), {"k": None}) == ((1, "x"), {"k": None})
    assert not rpc.rpc_sync("a", fn.has_imported, ("torch",))


KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary()
PLAIN = st.recursive(
    KEYS | st.floats() | st.complex_numbers(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@settings(max_examples=60)
@given(PLAIN)
def test_plain_values_come_back_the_same(value):
    assert repr(there_and_back(value)) == repr(value)


def test_what_a_checkpoint_can_hold_travels_too():
    for value in {1, "a"}, frozenset([2]), hr.Size([2, 3]), hr.bfloat16, -(2**200), "\udcff":
        back = there_and_back(value)
        assert (type(back), back) == (type(value), value)
    array = there_and_back(np.arange(6, dtype=np.int16).reshape(2, 3).T)
    np.testing.assert_array_equal(array, np.array([[0, 3], [1, 4], [2, 5]], np.int16), strict=True)
    assert there_and_back(collections.OrderedDict(b=1, a=2)) == {"b": 1, "a": 2}
    assert there_and_back(torch.arange(3)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("to", ["a", "main"])
def test_tensors_of_any_layout_arrive_as_copies(to):
    grid = hr.arange(24.0).view(2, 3, 4)
    kinds = hr.bool, hr.uint8, hr.int64, hr.float16, hr.bfloat16, hr.complex128
    views = (
        grid.permute(2, 0, 1),
        grid[1, ::2, 1:],
        grid[0, 0].expand(5, 4),
        grid[0, 0, 1],
        grid[:0],
    )
    for tensor in *views, *map(grid.to, kinds):
        back = there_and_back(tensor, to)
        assert (back.dtype, back.shape) == (tensor.dtype, tensor.shape)
        assert back.tolist() == tensor.tolist()
    there_and_back(grid, to).zero_()
    assert grid.sum() == 276
    sparse = there_and_back(hr.eye(3).to_sparse(), to)
    assert sparse.is_sparse and sparse.to_dense().tolist() == np.eye(3).tolist()
    leaf = there_and_back(hr.ones(2, requires_grad=True) * 2, to)
    assert leaf.requires_grad and leaf.is_leaf


def test_large_messages_from_several_threads_stay_whole():
    def exchange(seed):
        sent = np.random.default_rng(seed).integers(256, size=seed << 21, dtype=np.uint8)
        parts = [sent[::2], "between", sent[1::2], seed]
        return all(map(np.array_equal, there_and_back(parts), parts))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(exchange, [7, 0, 1, 3, 0, 5]))


def test_arguments_are_copied_before_rpc_async_returns():
    tensor = hr.ones(1 << 22)
    future = rpc.rpc_async("a", fn.same, (tensor,))
    tensor.zero_()
    assert future.wait().min() == 1


def test_each_of_many_calls_gets_its_own_answer():
    futures = [rpc.rpc_async(NAMES[i % 3], fn.same, (i,)) for i in range(1000)]
    assert wait_all(futures) == list(range(1000))


def test_a_callback_may_make_a_call_and_wait_for_it():
    first = rpc.rpc_async("a", fn.pass_gate, ("callback", 5))
    second = first.then(lambda done: there_and_back(done.value() + 1))
    rpc.rpc_sync("a", fn.open_gate, ("callback",))
    assert second.wait() == 6


def test_calls_may_nest_deeper_than_there_are_threads():
    assert rpc.rpc_sync("a", fn.relay, (["b", "a"] * 8 + ["main"], "who")) == "main"


def test_calls_that_wait_for_a_later_call_do_not_keep_it_from_running():
    waiting = [rpc.rpc_async("b", fn.pass_gate, ("crowd", i)) for i in range(8)]
    rpc.rpc_sync("b", fn.open_gate, ("crowd",))
    assert wait_all(waiting) == list(range(8))


def test_a_function_that_answers_later_holds_no_thread():
    # More than a worker ever has threads.
    futures = [rpc.rpc_async("a", fn.sum_of_batch, (i, 400)) for i in range(400)]
    assert wait_all(futures) == [sum(range(400))] * 400
    assert rpc.remote("a", fn.doubled_later, ("b", "who")).to_here() == "bb"
    with pytest.raises(ZeroDivisionError):
        rpc.rpc_sync("a", fn.doubled_later, ("b", "support.rpc_functions.fail", ""))


def test_a_worker_that_forks_a_loader_stays_in_the_job():
    assert rpc.rpc_sync("a", fn.load_in_workers) == [6, 22]
    assert everywhere("who") == NAMES


@pytest.mark.parametrize(
    ("how", "kind", "text"),
    [
        ("", ZeroDivisionError, "division by zero"),
        ("own", KeyError, "OwnError: 'mine'"),
        ("file", FileNotFoundError, "No such file or directory: '/no/such/file'"),
        ("exit", RuntimeError, "SystemExit: 3"),
        ("stop", RuntimeError, "StopIteration"),
        ("long", ValueError, "xxx"),
    ],
)
def test_an_exception_keeps_its_builtin_type_and_says_where_it_was_raised(how, kind, text):
    for start in (
        lambda: rpc.rpc_sync("a", fn.fail, (how,)),
        lambda: rpc.rpc_async("a", fn.fail, (how,)).wait(),
        lambda: rpc.remote("a", fn.fail, (how,)).to_here(),
    ):
        with pytest.raises(kind) as caught:
            start()
        assert type(caught.value) is kind
        assert text in str(caught.value)
        (note,) = caught.value.__notes__
        assert note.startswith("Raised on worker 'a' (rank 1):")
        assert "in fail" in note or how == "long"


def test_an_exception_of_a_nested_call_names_each_worker_on_its_way():
    with pytest.raises(ZeroDivisionError) as caught:
        rpc.rpc_sync("a", fn.relay, (["b"], "support.rpc_functions.fail", ""))
    assert all(f"worker {name!r}" in caught.value.__notes__[0] for name in "ab")


def test_a_late_worker_is_named_at_the_deadline_and_its_answer_is_dropped():
    late = rpc.remote("a", fn.pass_gate, ("late", 7))
    with takes(0.2, 10), pytest.raises(DistError, match=r"pass_gate.*worker 'a'.*within 0.2 s"):
        rpc.rpc_sync("a", fn.pass_gate, ("late", 1), timeout=0.2)
    for wait in (
        lambda: rpc.rpc_async("a", fn.pass_gate, ("late", 2), timeout=0.05).wait(),
        lambda: rpc.remote("a", fn.pass_gate, ("late", 3), timeout=0.05).to_here(),
        lambda: late.to_here(0.05),
    ):
        with pytest.raises(DistError, match="timed out: worker 'a'"):
            wait()
    rpc.rpc_sync("a", fn.open_gate, ("late",))
    assert (there_and_back(4), late.to_here()) == (4, 7)


def test_ctrl_c_ends_the_wait_for_a_call():
    rpc.register(lambda: os.kill(os.getpid(), signal.SIGINT) or fn.pass_gate("c"), name="interrupt")
    with pytest.raises(KeyboardInterrupt):
        rpc.rpc_sync("a", fn.relay, (["main"], "interrupt"))
    fn.open_gate("c")


def test_only_registered_functions_can_be_called(tmp_path):
    with pytest.raises(ValueError, match="mkdir.* is not registered, and functions are never sent"):
        rpc.rpc_sync("a", os.mkdir, (str(tmp_path / "made"),))
    for name in "os.mkdir", "posix.mkdir":
        with pytest.raises(ValueError, match=f"no function is registered as '{name}'.*worker 'a'"):
            rpc.rpc_sync("a", name, (str(tmp_path / "made"),))
    assert not (tmp_path / "made").exists()
    with pytest.raises(ValueError, match="no name of its own"):
        rpc.register(lambda: 1)


def test_nothing_is_pickled():
    @dataclasses.dataclass
    class Picklable:
        asked = []

        def __reduce_ex__(self, protocol):
            self.asked.append(protocol)
            return int, ()

    for value in Picklable(), {"k": [Picklable()]}, print, np.array([None]), hr.nn.Tanh():
        with pytest.raises(TypeError, match="cannot be sent, since RPC never pickles"):
            there_and_back(value)
    assert Picklable.asked == []
    with pytest.raises(TypeError, match="a lock cannot be sent"):
        rpc.rpc_sync("a", fn.unsendable)
    with pytest.raises(TypeError, match="a Counter cannot be sent"):
        rpc.remote("a", fn.Counter).to_here()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(rpc.RRef(1))


def test_a_message_past_the_limit_fails_its_call_alone():
    vast = hr.zeros(1).expand(1 << 40)
    for value in vast, bytes(LIMIT):
        with pytest.raises(ValueError, match="past max_message_bytes, which is 33,554,432"):
            there_and_back(value)
    with pytest.raises(ValueError, match="past max_message_bytes.*raised on worker 'a'"):
        rpc.rpc_sync("a", fn.zeros, (LIMIT,))
    assert len(rpc.rpc_sync("a", fn.zeros, (LIMIT - 1000,))) == LIMIT - 1000


def test_a_bad_call_is_refused_before_it_is_sent():
    circle = []
    circle.append(circle)
    for arguments, kind, text in [
        (("c", "who"), ValueError, "no worker named 'c'"),
        ((3, "who"), ValueError, "none of rank 3"),
        ((None, "who"), TypeError, "a worker's name, rank or WorkerInfo"),
        (("a", 5), TypeError, "a registered function or its name"),
        (("a", fn.same, hr.ones(2)), TypeError, r"args=\(x,\)"),
        (("a", fn.same, (), {1: 2}), TypeError, "keys of kwargs"),
        (("a", fn.same, (circle,)), ValueError, "holds itself"),
        (("a", "who", (), {}, 0), ValueError, "every call has a deadline"),
        (("a", "who", (), {}, float("inf")), ValueError, "every call has a deadline"),
    ]:
        with pytest.raises(kind, match=text):
            rpc.rpc_sync(*arguments)
    with pytest.raises(hr.Error, match="started already"):
        rpc.init_rpc("again", rank=0, world_size=1)


def test_a_reference_knows_its_owner_who_alone_has_the_value_itself():
    value = [1]
    own, other = rpc.RRef(value), rpc.remote("b", fn.same, ([2],))
    assert (own.owner_name(), own.is_owner()) == ("main", True)
    assert (other.owner(), other.is_owner()) == (rpc.WorkerInfo("b", 2), False)
    assert there_and_back({1: own})[1].local_value() is value
    assert copy.deepcopy(there_and_back(other)).to_here() == [2]
    with pytest.raises(hr.Error, match="for the owner of an RRef, which is worker 'b'"):
        other.local_value()


def test_only_registered_methods_can_be_called_through_a_reference():
    counter = rpc.remote("a", fn.Counter, (5,))
    assert counter.rpc_sync().add(1) == 6
    assert counter.rpc_async().add(amount=2).wait() == 8
    for name in "reset", "__init__":
        with pytest.raises(ValueError, match=f"method '{name}' of Counter is not registered"):
            rpc.rpc_sync("a", "headrace.call_method", (counter, name))
    assert counter.remote().read().to_here() == 8


def test_a_reference_can_be_passed_on_before_its_value_is_made():
    rpc.rpc_sync("b", fn.shelve, ("early", rpc.remote("a", fn.pass_gate, ("making", 9))))
    back = rpc.rpc_sync("b", fn.shelved, ("early",))
    rpc.rpc_sync("b", fn.unshelve, ("early",))
    rpc.rpc_sync("a", fn.open_gate, ("making",))
    assert back.to_here() == 9


@pytest.mark.parametrize("seed", range(3))
def test_values_live_exactly_as_long_as_some_worker_refers_to_them(seed):
    def shuffle_references(thread):
        draws, held = random.Random(10 * seed + thread), {}
        for step in range(120):
            to, key = draws.choice(NAMES), f"{thread}.{step}"
            if not held or draws.random() < 0.25:
                rpc.rpc_sync(to, fn.shelve_new, (key, draws.choice([*NAMES, None]), key))
                held[key] = to, key
                continue
            holder, content = held[old := draws.choice(list(held))]
            assert rpc.rpc_sync(holder, fn.read_shelved, (old,)) == content
            action = draws.choice(["move", "copy", "drop", "drop"])
            if action == "move":
                rpc.rpc_sync(holder, fn.hand_on, (old, to, key))
            elif action == "copy":
                rpc.rpc_sync(to, fn.shelve, (key, rpc.rpc_sync(holder, fn.shelved, (old,))))
            else:
                rpc.rpc_sync(holder, fn.unshelve, (old,))
            if action != "drop":
                held[key] = to, content
            if action != "copy":
                del held[old]
        return held.items()

    with ThreadPoolExecutor(3) as threads:
        held = dict(pair for pairs in threads.map(shuffle_references, range(3)) for pair in pairs)
    gc.collect()
    wanted = len({content for _, content in held.values()})
    assert wanted > 0
    assert wait_until(lambda: sum(everywhere(fn.living_counters)) == wanted, 60)
    for key, (holder, content) in held.items():
        assert rpc.rpc_sync(holder, fn.read_shelved, (key,)) == content
        rpc.rpc_sync(holder, fn.unshelve, (key,))
    assert wait_until(lambda: everywhere(fn.living_counters) == [0, 0, 0], 60)
    assert nothing_is_kept()


def weights_on(owners, seed=0):
    """Square matrices, as references and as PyTorch's leaves."""
    values = np.random.default_rng(seed).normal(size=(len(owners), 3, 3))
    references = [rpc.remote(owner, fn.parameter, (v,)) for owner, v in zip(owners, values)]
    return references, [torch.tensor(v, requires_grad=True) for v in values]


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours.detach().numpy(), theirs.detach().numpy(), 1e-10, 1e-12)


def check_a_random_graph(seed):
    """Results are used never, once or often, by workers that may have to fetch their weight."""
    draws = random.Random(seed)
    weights, peers = weights_on(draws.choices(NAMES, k=5), seed)
    start = np.random.default_rng(seed).normal(size=(2, 3))
    ours, theirs = [hr.tensor(start, requires_grad=True)], [torch.tensor(start, requires_grad=True)]
    with autograd.context() as context:
        for _ in range(10):
            i, j, w = draws.randrange(len(ours)), draws.randrange(len(ours)), draws.randrange(5)
            to, *route = draws.choices(NAMES, k=3)
            args = weights[w], ours[i] * ours[j]
            calls = [
                (rpc.rpc_sync, fn.layer, args, lambda result: result),
                (rpc.rpc_async, fn.layer, args, lambda future: future.wait()),
                (rpc.remote, fn.layer, args, lambda reference: reference.to_here()),
                (rpc.rpc_sync, fn.relay, (route, "support.rpc_functions.layer", *args), hr.clone),
            ]
            call, function, args, finish = draws.choice(calls)
            ours.append(finish(call(to, function, args)))
            theirs.append((theirs[i] * theirs[j] @ peers[w]).tanh())
        autograd.backward(context, [ours[-1].sum(), ours[-3].mean()])
        (theirs[-1].sum() + theirs[-3].mean()).backward()
        assert_close(autograd.get_gradients(context)[ours[0]], theirs[0].grad)
        for weight, peer in zip(weights, peers):
            gradient = rpc.rpc_sync(weight.owner(), fn.gradient_of, (weight, context))
            assert (gradient is None) == (peer.grad is None)
            if gradient is not None:
                assert_close(gradient, peer.grad)
            assert rpc.rpc_sync(weight.owner(), fn.own_grad, (weight,)) is None
    assert ours[0].grad is None


def test_gradients_through_random_calls_are_those_of_one_process():
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check_a_random_graph, range(30)))
    assert nothing_is_kept()


def test_a_retained_graph_adds_to_the_gradients_and_a_freed_one_says_so():
    x = hr.tensor([3.0], requires_grad=True)
    with autograd.context() as context:
        loss = rpc.rpc_sync("a", hr.mul, (x, x)).sum()
        autograd.backward(context, [loss], retain_graph=True)
        autograd.backward(context, [loss])
        assert autograd.get_gradients(context)[x].item() == 12
        with pytest.raises(hr.Error, match="retain_graph.*raised on worker 'a'"):
            autograd.backward(context, [loss])
    assert nothing_is_kept()


def test_an_error_in_another_worker_s_backward_ends_the_pass_everywhere():
    with autograd.context() as context:
        y = rpc.rpc_sync("b", hr.mul, (hr.ones(2, requires_grad=True), 2))
        y = rpc.rpc_sync("a", fn.on_the_way_back, (y, "fail", ""))
        with pytest.raises(ZeroDivisionError, match="worker 'a'"):
            autograd.backward(context, [y.sum()])
    assert nothing_is_kept()


def test_misuse_of_a_context_is_explained():
    x = hr.ones(2, requires_grad=True)
    with autograd.context() as context:
        y = rpc.rpc_sync("a", hr.mul, (x, 2))
        with pytest.raises(hr.Error, match="do not nest"), autograd.context():
            pass
        with pytest.raises(hr.Error, match="only distributed.autograd.backward"):
            y.sum().backward()
        with pytest.raises(hr.Error, match="root 0 must require grad and have one element"):
            autograd.backward(context, [y])
    with pytest.raises(hr.Error, match=f"no autograd context {context}"):
        autograd.get_gradients(context)
    with autograd.context() as context, pytest.raises(hr.Error, match="context which has ended"):
        autograd.backward(context, [y.sum()])


@pytest.mark.parametrize(
    ("name", "options"), [("SGD", {"momentum": 0.9}), ("AdamW", {"betas": (0.8, 0.9)})]
)
def test_the_distributed_optimiser_takes_the_steps_of_one_process(name, options):
    weights, peers = weights_on(["a", "b", "main", "a"])
    ours = DistributedOptimizer(getattr(hr.optim, name), weights, 0.1, **options)
    theirs = getattr(torch.optim, name)(peers, 0.1, **options)
    # The second step reaches neither "b" nor all weights of "a".
    for used in [0, 1, 2, 3], [0, 2], [3, 1]:
        y, peer = hr.eye(3, dtype=hr.float64), torch.eye(3, dtype=torch.float64)
        with autograd.context() as context:
            for i in used:
                y = rpc.rpc_sync(weights[i].owner(), fn.layer, (weights[i], y))
                peer = (peer @ peers[i]).tanh()
            autograd.backward(context, [y.sum()])
            ours.step(context)
        theirs.zero_grad()
        peer.sum().backward()
        theirs.step()
    for weight, peer in zip(weights, peers):
        assert_close(weight.to_here(), peer)
        assert rpc.rpc_sync(weight.owner(), fn.own_grad, (weight,)) is None


def test_a_remote_embedding_is_trained_with_sparse_gradients():
    (table,), (peer,) = weights_on(["b"])
    optimizer = DistributedOptimizer(hr.optim.SparseAdam, [table], lr=0.1)
    with autograd.context() as context:
        rows = rpc.rpc_sync("b", fn.embed, (table, hr.tensor([2, 0, 2])))
        autograd.backward(context, [rows.square().sum()])
        optimizer.step(context)
    rows = torch.nn.functional.embedding(torch.tensor([2, 0, 2]), peer, sparse=True)
    rows.square().sum().backward()
    torch.optim.SparseAdam([peer], lr=0.1).step()
    assert_close(table.to_here(), peer)


def test_an_optimiser_of_one_s_own_must_be_registered():
    weights, (peer,) = weights_on(["a"])
    with pytest.raises(ValueError, match="is not registered"):
        DistributedOptimizer(torch.optim.SGD, weights, lr=0.5)
    with pytest.raises(ValueError, match="worker 'a'"):
        DistributedOptimizer(hr.optim.SGD, weights, lr=-1)
    with pytest.raises(TypeError, match="expected an RRef"):
        DistributedOptimizer(hr.optim.SGD, [hr.ones(1, requires_grad=True)])
    optimizer = DistributedOptimizer(fn.SignDescent, weights, lr=0.5)
    with autograd.context() as context:
        autograd.backward(context, [weights[0].to_here().square().sum()])
        optimizer.step(context)
    assert_close(weights[0].to_here(), peer - 0.5 * peer.sign())


def test_the_profiler_shows_remote_calls_and_the_operators_inside_them(tmp_path):
    (weight,), _ = weights_on(["b"])
    args = weight, hr.ones(5, 3, dtype=hr.float64)
    with hr.profiler.profile(record_shapes=True) as profile:
        rpc.rpc_sync("b", fn.layer, args)
        rpc.rpc_async("b", fn.layer, args).wait()
        rpc.rpc_sync("a", fn.relay, (["b"], "who"))
        with pytest.raises(ZeroDivisionError):
            rpc.rpc_sync("a", fn.fail, ("",))
        rpc.remote("b", fn.layer, args).to_here()
    rows = {
        row.key.replace("support.rpc_functions.", ""): row for row in profile.key_averages(True)
    }
    for verb in "sync", "async", "remote":
        call = rows[f"rpc_{verb}#layer(main -> b)"]
        inside = rows[f"rpc_{verb}#layer(main -> b)#remote_op: tanh"]
        assert (call.count, inside.count, inside.input_shapes) == (1, 1, [[5, 3]])
        assert 0 < inside.cpu_time_total < call.cpu_time_total
    assert "rpc_sync#relay(main -> a)#remote_op: rpc_sync#who(a -> b)" in rows
    assert "rpc_sync#fail(main -> a)" in rows

    profile.export_chrome_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    call, *inside = [e for e in events if e["name"].startswith("rpc_async")]
    assert inside and call["tid"] != threading.get_native_id()
    for event in inside:
        assert call["ts"] <= event["ts"] <= call["ts"] + call["dur"] - event["dur"]
