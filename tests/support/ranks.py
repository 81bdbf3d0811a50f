"""Real processes on loopback, which run the functions that a test gives them.

A function travels as its source, since its module imports PyTorch and the ranks must not. It may
use the names in `_names`, and its arguments and result are pickled.
"""

import contextlib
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
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Ranks(contextlib.AbstractContextManager):
    """With a `folder`, they have joined a job through a file in it."""

    def __init__(self, count, folder=None, variables=lambda rank: {}, **options):
        self.processes = [
            subprocess.Popen(
                [sys.executable, "-m", "support.ranks", str(rank), str(count)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": "1"} | variables(rank),
            )
            for rank in range(count)
        ]
        if folder is not None:
            self.join(folder, **options)

    def join(self, folder, **options):
        options = {"init_method": f"file://{folder}/meeting", "timeout": PATIENCE / 2} | options
        self.run(_JOIN, options)

    def start(self, function, *arguments, on=None):
        source = function if isinstance(function, str) else inspect.getsource(function)
        for rank in self._chosen(on):
            pickle.dump((textwrap.dedent(source), arguments), self.processes[rank].stdin)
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
        return range(len(self.processes)) if on is None else on

    def __exit__(self, *exception):
        for process in self.processes:
            with process:
                process.kill()


_JOIN = """
def join(rank, world, options):
    if dist.is_initialized():
        dist.destroy_process_group()
    dist.init_process_group(rank=rank, world_size=world, **options)
"""


def _names():
    import numpy as np

    import headrace as hr
    from headrace import distributed, nn
    from support import parallel_models

    return {"hr": hr, "nn": nn, "dist": distributed, "np": np, "os": os, "models": parallel_models}


def _serve(rank, world):
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    names = _names()
    while sys.stdin.buffer.peek(1):
        source, arguments = pickle.load(sys.stdin.buffer)
        defined = {}
        exec(source, names, defined)
        try:
            result = defined.popitem()[1](rank, world, *arguments)
        except BaseException as error:
            error.add_note(f"On rank {rank}:\n{traceback.format_exc()}")
            result = error
        pickle.dump(result, answers)
        answers.flush()


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
