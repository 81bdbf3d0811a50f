"""A worker that the test has started, against a peer that is written here byte by byte."""

import contextlib
import hmac
import pickle
import socket
import struct
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from headrace.distributed import DistError, rpc
from support.processes import wait_until
from support.ranks import PATIENCE, free_port
from support.rpc_job import SECRET, Worker, join, settings

MAGIC = b"headrace-rpc-001"
LIMIT = 1 << 16
CALL, VALUE, DROPPED = 0, 6, 10


class Raw(bytes):
    """Already in the wire form."""


def sized(data):
    return struct.pack("<Q", len(data)) + data


def wire(value):
    if isinstance(value, Raw):
        return value
    if isinstance(value, int):
        return b"\2" + struct.pack("<q", value)
    if isinstance(value, str | bytes):
        return b"\4" + sized(value.encode()) if isinstance(value, str) else b"\5" + sized(value)
    if isinstance(value, list):
        return b"\7" + struct.pack("<Q", len(value)) + b"".join(map(wire, value))
    fields = (sized(key.encode()) + wire(field) for key, field in value.items())
    return b"\11" + struct.pack("<Q", len(value)) + b"".join(fields)


def message(kind, *parts):
    return sized(wire([kind, 1, 0, 0, 0, list(parts)]))


def call_with(argument):
    return message(CALL, "support.rpc_functions.same", [argument], {}, 0, 0)


def native_object(name, parts):
    return Raw(b"\12" + sized(name.encode()) + wire(parts))


def floats(size, stride, data):
    return Raw(b"\6" + struct.pack("<qBQqq", -1, 8, 1, size, stride) + sized(data))


def receive(line, count):
    """Fewer at the end of the stream."""
    data = b""
    with contextlib.suppress(ConnectionResetError):
        while len(data) < count and (piece := line.recv(count - len(data))):
            data += piece
    return data


def receive_frame(line):
    return receive(line, *struct.unpack("<Q", receive(line, 8)))


def listening(worker):
    connections = psutil.Process(worker.pid).net_connections()
    return [tuple(each.laddr) for each in connections if each.status == psutil.CONN_LISTEN]


def dial(worker):
    assert wait_until(lambda: listening(worker), PATIENCE)
    return socket.create_connection(listening(worker)[0], PATIENCE)


def proof(secret, *parts):
    return hmac.digest(secret.encode(), MAGIC + b"".join(parts), "sha256")


def prove(line, secret):
    """Whether the worker has proven the same secret in return."""
    theirs, ours = receive(line, 48).removeprefix(MAGIC), b"n" * 32
    line.sendall(ours + proof(secret, b"dialler", theirs, ours))
    return receive(line, 32) == proof(secret, b"listener", theirs, ours)


@contextlib.contextmanager
def joined():
    with Worker("a", 0, 2, settings(max_message_bytes=LIMIT)) as worker, dial(worker) as line:
        assert prove(line, SECRET)
        hello = {"rank": 1, "name": "odd", "world_size": 2, "max_message_bytes": LIMIT, "port": 0}
        line.sendall(sized(wire(hello)) + sized(b""))
        assert [bool(receive_frame(line)) for _ in range(2)] == [True, False]
        yield worker, line


def test_a_peer_that_follows_the_protocol_is_answered():
    with joined() as (_, line):
        tensor = floats(2, 1, struct.pack("<2f", 1, 2))
        for byte in call_with(tensor):
            line.sendall(bytes([byte]))
        # The worker may first ask whether this peer is done.
        assert message(VALUE, tensor, [])[8:] in (receive_frame(line) for _ in range(2))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    ("damaged", "why"),
    [
        (struct.pack("<Q", 1 << 62), "is past max_message_bytes, which is 65,536"),
        (sized(call_with(1)[8:-1]), "is damaged"),
        (message(99), "of no known kind"),
        (message(CALL, 1, 2, 3, 4), "an int"),
        (message(DROPPED, 1, 5), "speaks of rank 5"),
        (call_with(floats(1 << 40, 0, bytes(4))), "is damaged"),
        (call_with(Raw(b"\7\1\0\0\0\0\0\0\0" * 5000)), "is damaged"),
    ],
    ids=["oversized", "cut", "kind", "parts", "rank", "vast tensor", "deep"],
)
def test_a_damaged_message_ends_the_connection_and_is_reported(damaged, why):
    with joined() as (worker, line):
        line.sendall(damaged)
        outcome = worker.outcome()
    assert outcome.startswith("the job has ended, but worker 'odd' (rank 1) was lost: ")
    assert why in outcome


def test_a_pickle_in_the_form_that_loader_workers_use_is_not_opened(tmp_path):
    with joined() as (worker, line):
        pickled = pickle.dumps(Touch(tmp_path / "opened"))
        line.sendall(call_with(native_object("python", [pickled, []])))
        assert "it holds an object of the type 'python'" in worker.outcome()
    assert not (tmp_path / "opened").exists()


def test_a_worker_listens_on_loopback_until_those_with_the_secret_have_come(monkeypatch):
    port = free_port()
    monkeypatch.delenv("MASTER_ADDR", raising=False)
    monkeypatch.setenv("MASTER_PORT", str(port - 2))
    options = settings(init_method="env://")
    with Worker("a", 0, 2, options) as worker, contextlib.ExitStack() as idle:
        with dial(worker) as line:
            assert not prove(line, "another secret, as long as any")
            assert receive(line, 1) == b""
        assert listening(worker) == [("127.0.0.1", port)]
        with dial(worker) as line:
            line.sendall(call_with(1))
            assert receive(line, 1000)[48:].strip(b"\0") == b""
        with pytest.raises(DistError, match=f"127.0.0.1:{port}: it has another secret"):
            join("main", 1, 2, options | {"secret": "another secret, as long as any"})
        # More than it lets wait.
        for _ in range(80):
            idle.enter_context(socket.create_connection(("127.0.0.1", port)))

        join("main", 1, 2, options)
        found = rpc.rpc_sync("a", "who"), listening(worker)
        rpc.shutdown()
        assert (*found, worker.outcome()) == ("a", [], "done")


@pytest.mark.parametrize(
    ("greeting", "why"),
    [(MAGIC + bytes(64), "another secret"), (bytes(80), "does not speak this version")],
    ids=["wrong proof", "another protocol"],
)
def test_a_listener_must_prove_the_secret_too_and_never_hears_it(greeting, why):
    options = settings()
    port = urllib.parse.urlsplit(options["init_method"]).port
    with socket.create_server(("127.0.0.1", port)) as server, ThreadPoolExecutor() as threads:
        joining = threads.submit(join, "main", 1, 2, options)
        with server.accept()[0] as line:
            line.sendall(greeting)
            heard = receive(line, 1000)
        with pytest.raises(DistError, match=why):
            joining.result()
    assert len(heard) <= 64
    assert SECRET.encode() not in heard
