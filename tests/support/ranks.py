"""Real processes on loopback, which run the functions that a test gives them.

A function travels as its source, since its module imports PyTorch and the ranks must not. It may
use the names in `_names`, and its arguments and result are pickled.
"""

import contextlib
import copy
import inspect
import os
import pickle
import select
import socket
import subprocess
import sys
import textwrap
import traceback

PATIENCE = 120


def free_port():
    """A closed connection lingers on it, so for a minute the system gives it to nobody else."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as client:
            server.accept()[0].close()
            client.recv(1)
        return server.getsockname()[1]


def on_ranks(*counts):
    """Runs a test with the fixture `ranks` as a job of each of these sizes."""
    import pytest

    return pytest.mark.parametrize("ranks", counts, indirect=True)


class Ranks(contextlib.AbstractContextManager):
    """With a `folder`, they have joined a job through a file in it."""

    def __init__(self, count, folder=None, variables=(), **options):
        self.job = None
        self.processes = [
            subprocess.Popen(
                [sys.executable, "-m", "support.ranks"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": "1"} | dict(variables),
            )
            for _ in range(count)
        ]
        if folder is not None:
            self.join(folder, **options)

    def __len__(self):
        return len(self.processes)

    def first(self, count):
        """Some of these processes, after all have left their job."""
        self.run(_LEAVE)
        self.job = None
        part = copy.copy(self)
        part.processes = self.processes[:count]
        return part

    def join(self, folder, **options):
        options = {"init_method": f"file://{folder}/meeting", "timeout": PATIENCE / 2} | options
        self.run(_JOIN, options)
        return self

    def start(self, function, *arguments, on=None):
        source = function if isinstance(function, str) else inspect.getsource(function)
        for rank in self._chosen(on):
            request = textwrap.dedent(source), (rank, len(self), *arguments)
            pickle.dump(request, self.processes[rank].stdin)
            self.processes[rank].stdin.flush()

    def outcomes(self, on=None):
        """Each rank's result, or its exception."""
        found = []
        for rank in self._chosen(on):
            output = self.processes[rank].stdout
            assert select.select([output], [], [], PATIENCE)[0], f"rank {rank} hangs"
            found.append(pickle.load(output))
        return found

    def run(self, function, *arguments, on=None):
        self.start(function, *arguments, on=on)
        results = self.outcomes(on)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return results

    def errors(self, function, *arguments, on=None):
        self.start(function, *arguments, on=on)
        errors = self.outcomes(on)
        assert all(isinstance(error, BaseException) for error in errors), errors
        return errors

    def end(self, on=None):
        """Lets them exit, and gives their statuses."""
        for rank in self._chosen(on):
            self.processes[rank].stdin.close()
        return [self.processes[rank].wait(PATIENCE) for rank in self._chosen(on)]

    def _chosen(self, on):
        return range(len(self)) if on is None else on

    def __exit__(self, *exception):
        for process in self.processes:
            with process:
                process.kill()


_LEAVE = """
def leave(rank, world):
    if dist.is_initialized():
        dist.destroy_process_group()
"""
_JOIN = """
def join(rank, world, options):
    dist.init_process_group(rank=rank, world_size=world, **options)
"""


def _names():
    import numpy as np

    import headrace as hr
    from headrace import distributed, nn
    from support import parallel_models

    return {"hr": hr, "nn": nn, "dist": distributed, "np": np, "os": os, "models": parallel_models}


def _serve():
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    names = _names()
    while sys.stdin.buffer.peek(1):
        source, arguments = pickle.load(sys.stdin.buffer)
        defined = {}
        exec(source, names, defined)
        try:
            result = defined.popitem()[1](*arguments)
        except BaseException as error:
            error.add_note(f"On rank {arguments[0]}:\n{traceback.format_exc()}")
            result = error
        pickle.dump(result, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
