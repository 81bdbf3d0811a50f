"""RPC jobs of real processes on loopback. The test's own process is rank 0, and named "main"."""

import contextlib
import json
import secrets
import subprocess
import sys

from headrace.distributed import DistError, rpc

from .ranks import PATIENCE, free_port

SECRET = secrets.token_hex(16)


def settings(**options):
    """Those of a new job."""
    address = f"tcp://127.0.0.1:{free_port()}"
    return {"init_method": address, "secret": SECRET, "rpc_timeout": PATIENCE / 2} | options


def join(name, rank, size, options):
    rpc.init_rpc(name, None, rank, size, rpc.RpcBackendOptions(**options))


class Worker(subprocess.Popen):
    """It joins, and serves until the job ends."""

    def __init__(self, name, rank, size, options):
        command = [sys.executable, "-m", __name__, json.dumps([name, rank, size, options])]
        super().__init__(command, stdout=subprocess.PIPE, text=True)

    def outcome(self):
        """Waits for its end, and gives "done", or its DistError."""
        printed = self.communicate(timeout=PATIENCE)[0]
        assert self.returncode == 0
        return printed.strip()

    def __exit__(self, *exception):
        self.kill()
        super().__exit__(*exception)


@contextlib.contextmanager
def job(*names, **options):
    """Gives the other workers. It kills those that are left at its end."""
    options, size = settings(**options), len(names) + 1
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(Worker(name, rank, size, options))
            for rank, name in enumerate(names, 1)
        ]
        join("main", 0, size, options)
        stack.callback(leave)
        yield workers


def leave():
    with contextlib.suppress(RuntimeError):
        rpc.shutdown(graceful=False)


if __name__ == "__main__":
    from . import rpc_functions  # noqa: F401

    try:
        join(*json.loads(sys.argv[1]))
        rpc.shutdown()
        print("done")
    except DistError as error:
        print(error)
