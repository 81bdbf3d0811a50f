import contextlib
import os
import random
import subprocess
import threading
import zipfile

import pytest

import headrace as hr
from support.archives import members_of, opened, write_tar
from support.processes import output_of, program

MEMBERS = [(f"{i:03}.bin", random.Random(i).randbytes(30_000)) for i in range(100)]


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


@contextlib.contextmanager
def feeding(fifo, path):
    with subprocess.Popen(["sh", "-c", 'exec cat "$0" > "$1"', path, fifo]) as writer:
        try:
            yield
        finally:
            writer.kill()


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_tar_is_recognised_and_read_from_a_pipe(fifo, tmp_path, mode):
    with feeding(fifo, write_tar(tmp_path / "a", MEMBERS, mode)):
        assert [x["bin"] for x in hr.datasets.open(fifo)] == [data for _, data in MEMBERS]


def test_a_zip_is_read_from_a_pipe(fifo, tmp_path):
    with zipfile.ZipFile(tmp_path / "a", "w") as archive:
        for name, data in MEMBERS:
            archive.writestr(name, data)
    with feeding(fifo, tmp_path / "a"):
        assert members_of(fifo) == MEMBERS


def test_the_writer_may_come_late(fifo):
    threading.Timer(0.2, fifo.write_bytes, (b"late",)).start()
    stream = next(iter(opened(fifo)))[1]
    assert [stream.read(), stream.read(), stream.seek(1), stream.read()] == [
        b"late",
        b"",
        1,
        b"ate",
    ]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_second_epoch_is_an_error_and_not_a_wait(fifo, tmp_path, workers):
    pipe = opened(fifo).read_from_tar().group_by_key()
    loader = hr.DataLoader(pipe, 10, num_workers=workers, worker_type="process")
    with feeding(fifo, write_tar(tmp_path / "a", MEMBERS)):
        assert len(list(loader)) == 10
    with pytest.raises(hr.DataError, match="fifo' has been read before"):
        list(loader)


def test_a_pipe_that_a_worker_read_is_used_up_too(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo.txt")
    (tmp_path / "a").write_text("text")
    loader = hr.DataLoader(opened(fifo).decode(), None, num_workers=1, worker_type="process")
    with feeding(fifo, tmp_path / "a"):
        assert [text for _, text in loader] == ["text"]
    with pytest.raises(hr.DataError, match="read before"):
        list(loader)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_stdin_is_a_dash(tmp_path, start):
    code = f"""
        import headrace as hr
        dataset = hr.datasets.open("-")
        options = dict(num_workers=2, worker_type="process", multiprocessing_context={start!r})
        print(sum(len(x) for b in hr.DataLoader(dataset, 10, **options) for x in b["bin"]))
    """
    cat = subprocess.Popen(["cat", write_tar(tmp_path / "a", MEMBERS)], stdout=subprocess.PIPE)
    with cat, program(code, stdin=cat.stdout) as process:
        assert process.stdout.read() == "3000000\n"


def test_a_silent_pipe_runs_into_the_timeout(fifo):
    pipe = opened(fifo).read_from_tar().group_by_key()
    with pytest.raises(hr.WorkerTimeout, match="fifo"):
        list(hr.DataLoader(pipe, 10, num_workers=1, timeout=0.5))


def test_ctrl_c_ends_the_wait_for_a_writer(fifo):
    code = f"""
        import os, signal, threading, headrace as hr
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            hr.datasets.open({str(fifo)!r})
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert output_of(code) == "interrupted"
