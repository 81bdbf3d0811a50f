"""What the workers of support/rpc_job.py have registered. It must not import PyTorch."""

import collections
import os
import signal
import sys
import threading
import weakref
from pathlib import Path

import headrace as hr
from headrace.distributed import autograd, rpc
from headrace.futures import Future

rpc.register(rpc.holdings)
rpc.register(hr.mul)
rpc.register(os.getpid)


@rpc.register
def echo(*args, **kwargs):
    return args, kwargs


@rpc.register
def same(value):
    return value


@rpc.register(name="who")
def own_name():
    return rpc.get_worker_info().name


@rpc.register
def has_imported(module):
    return module in sys.modules


@rpc.register
def zeros(count):
    return hr.zeros(count, dtype=hr.uint8)


class OwnError(KeyError):
    pass


@rpc.register
def fail(how):
    if how == "own":
        raise OwnError("mine")
    if how == "file":
        Path("/no/such/file").read_bytes()
    if how == "exit":
        sys.exit(3)
    if how == "stop":
        raise StopIteration
    if how == "long":
        raise ValueError("x" * 10**7)
    return 1 / 0


@rpc.register
def unsendable():
    return threading.Lock()


@rpc.register
def relay(route, function, *args):
    """Calls `function` on the last worker of `route`, through all the others."""
    if len(route) == 1:
        return rpc.rpc_sync(route[0], function, args)
    return rpc.rpc_sync(route[0], relay, (route[1:], function, *args))


_gates = collections.defaultdict(threading.Event)


@rpc.register
def open_gate(name):
    _gates[name].set()


@rpc.register
def pass_gate(name, result=None):
    assert _gates[name].wait(200)
    return result


_batch = []


@rpc.register
@rpc.functions.async_execution
def sum_of_batch(number, size):
    """Answers nobody until `size` calls have come."""
    future = Future()
    with _lock:
        _batch.append((number, future))
        full = [_batch.pop() for _ in range(size)] if len(_batch) == size else []
    for _, each in full:
        each.set_result(sum(number for number, _ in full))
    return future


@rpc.register
@rpc.functions.async_execution
def doubled_later(to, function, *args):
    return rpc.rpc_async(to, function, args).then(lambda done: 2 * done.value())


@rpc.register
def write_after_gate(to, gate, path):
    """Returns at once, and leaves behind a chain of calls that ends in a file."""
    waiting = rpc.rpc_async(to, pass_gate, (gate,))
    waiting.then(lambda _: rpc.rpc_async(to, write, (path,)))


@rpc.register
def write(path):
    Path(path).write_text("written")


@rpc.register
def die():
    os.kill(os.getpid(), signal.SIGKILL)


@rpc.register
def load_in_workers():
    return [int(batch.sum()) for batch in hr.DataLoader(range(8), 4, num_workers=1, timeout=60)]


_lock = threading.Lock()
_living = weakref.WeakSet()


@rpc.register(methods=["read"])
class Counter:
    def __init__(self, count=0):
        self.count = count
        with _lock:
            _living.add(self)

    def read(self):
        return self.count

    @rpc.register
    def add(self, amount):
        self.count += amount
        return self.count

    def reset(self):
        self.count = 0


@rpc.register
def living_counters():
    with _lock:
        return len(_living)


_shelf = {}


@rpc.register
def shelve(key, reference):
    _shelf[key] = reference


@rpc.register
def shelve_new(key, owner, count):
    _shelf[key] = rpc.RRef(Counter(count)) if owner is None else rpc.remote(owner, Counter, [count])


@rpc.register
def hand_on(key, to, new_key):
    """It has let go before the reference arrives."""
    arrival = rpc.rpc_async(to, shelve, (new_key, _shelf.pop(key)))
    arrival.wait()


@rpc.register
def shelved(key):
    return _shelf[key]


@rpc.register
def read_shelved(key):
    return _shelf[key].rpc_sync().read()


@rpc.register
def unshelve(key):
    del _shelf[key]


@rpc.register
def parameter(values):
    return hr.nn.Parameter(hr.from_numpy(values))


@rpc.register
def layer(weight, x):
    return (x @ weight.to_here()).tanh()


@rpc.register
def embed(table, words):
    return hr.nn.functional.embedding(words, table.local_value(), sparse=True)


@rpc.register
def gradient_of(reference, context):
    return autograd.get_gradients(context).get(reference.local_value())


@rpc.register
def own_grad(reference):
    return reference.local_value().grad


@rpc.register
def on_the_way_back(x, function, *args):
    """Calls a function of this module when the gradient of the result is computed."""
    result = x * 1
    result.register_hook(lambda _: globals()[function](*args))
    return result


@rpc.register
class SignDescent(hr.optim.Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    @hr.no_grad()
    def step(self):
        for group in self.param_groups:
            for each in group["params"]:
                each -= group["lr"] * each.grad.sign()
