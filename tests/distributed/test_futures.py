"""hr.futures, beside PyTorch's."""

import threading

import pytest
import torch

import headrace as hr

both = pytest.mark.parametrize("futures", [hr.futures, torch.futures])


@both
def test_a_value_reaches_waiters_and_callbacks_in_order(futures):
    future, seen = futures.Future(), []
    future.add_done_callback(lambda done: seen.append(done.value()))
    chained = future.then(lambda done: done.value() + 1).then(lambda done: done.wait() * 2)
    assert not chained.done()
    threading.Thread(target=future.set_result, args=[4]).start()
    assert (chained.wait(), seen) == (10, [4])
    assert future.then(lambda done: -done.value()).value() == -4
    with pytest.raises(RuntimeError):
        future.set_result(5)


@both
def test_all_are_collected_and_an_error_is_passed_on(futures):
    first, second, broken = (futures.Future() for _ in range(3))
    collected = futures.collect_all([first, second])
    second.set_result("b")
    assert not collected.done()
    first.set_result("a")
    assert [each.value() for each in collected.wait()] == futures.wait_all([first, second])
    broken.set_exception(KeyError("lost"))
    with pytest.raises(KeyError, match="lost"):
        futures.wait_all([first, broken])


def test_a_callbacks_error_keeps_its_type_and_a_wait_its_deadline(caplog):
    future = hr.futures.Future()
    failing = future.then(lambda _: 1 / 0)
    future.add_done_callback(lambda _: 1 / 0)
    with pytest.raises(hr.distributed.DistError, match="deadline"):
        failing.wait(0.01)
    with pytest.raises(RuntimeError, match="no value yet"):
        failing.value()
    future.set_result(None)
    with pytest.raises(ZeroDivisionError):
        failing.wait()
    assert "ZeroDivisionError" in caplog.text
