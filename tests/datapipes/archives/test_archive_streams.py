import os
import random
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import headrace as hr
from headrace.datapipes import IterableWrapper
from support.archives import members_of, opened, shell, write_files, write_tar

FILES = {f"{i:02}.bin": random.Random(i).randbytes(i * 4000) for i in range(20)}
PACKERS = ["tar cf", "tar czf", "tar -I zstd -cf", "zip -q", "7z a -bso0 -t7z"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_HEAD(self):
        server = self.server
        data = (server.folder / self.path[1:]).read_bytes()
        first, last = 0, len(data) - 1
        if ranged := server.ranges and self.headers["Range"]:
            start, end = ranged.removeprefix("bytes=").split("-")
            first, last = int(start), min(int(end or last), last)
        self.send_response(206 if ranged else 200)
        if ranged:
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
        self.send_header("Content-Length", last + 1 - first)
        self.end_headers()
        return data[first : last + 1]

    def do_GET(self):
        body = self.do_HEAD()
        self.server.sent.append((self.path[1:], len(body)))
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.ranges, server.sent = tmp_path, True, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # a reader may hang up
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def pack(folder, packer):
    shell(f"{packer} ../a.x *", write_files(folder / "in", FILES))
    return folder / "a.x"


def through_pipe(path):
    os.mkfifo(pipe := path.with_name("pipe"))
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    return pipe


@pytest.mark.parametrize("packer", PACKERS)
def test_an_archive_reads_the_same_wherever_it_lies(tmp_path, server, packer):
    path = pack(tmp_path, packer)
    expected = members_of(path)
    assert sorted(expected) == list(FILES.items())
    assert members_of(through_pipe(path)) == expected
    for server.ranges in True, False:
        assert members_of(f"{server.url}/a.x") == expected


def test_a_tar_is_read_from_stdin(tmp_path):
    program = """if True:
        from headrace.datapipes import LoadFilesFromDisk
        print(sum(len(s["bin"]) for s in LoadFilesFromDisk(["-"]).read_from_tar().group_by_key()))
    """
    data = pack(tmp_path, "tar czf").read_bytes()
    output = subprocess.check_output([sys.executable, "-c", program], input=data)
    assert int(output) == sum(map(len, FILES.values()))


def test_links_are_followed_on_a_server_and_refused_in_a_pipe(tmp_path, server):
    write_files(tmp_path, {"a": b"data"})
    shell("ln a b && ln -s a c && tar cf links.tar a b c", tmp_path)
    assert members_of(f"{server.url}/links.tar") == [(name, b"data") for name in "abc"]
    with pytest.raises(hr.DataError, match="'b' of .* in a pipe.*--hard-dereference"):
        members_of(through_pipe(tmp_path / "links.tar"))


@pytest.mark.parametrize("workers", [0, 2])
def test_a_remote_tar_is_fetched_once_an_epoch(tmp_path, server, workers):
    size = write_tar(tmp_path / "a.tar", FILES).stat().st_size
    pipe = opened(f"{server.url}/a.tar").read_from_tar().group_by_key()
    with hr.DataLoader(pipe, batch_size=None, num_workers=workers) as loader:
        assert [sample["bin"] for sample in loader] == list(FILES.values())
    assert sum(count for _, count in server.sent) == size


def test_resuming_a_remote_tar_fetches_only_the_rest(tmp_path, server):
    files = {f"{i:04}.bin": random.Random(i).randbytes(1000) for i in range(3000)}
    size = write_tar(tmp_path / "a.tar", files).stat().st_size
    pipe = opened(f"{server.url}/a.tar").read_from_tar().group_by_key()
    with hr.DataLoader(pipe, batch_size=100) as loader:
        states = [loader.state_dict() for _ in loader]
    server.sent.clear()
    with hr.DataLoader(pipe, batch_size=100) as loader:
        loader.load_state_dict(states[26])
        assert [data for batch in loader for data in batch["bin"]] == list(files.values())[2700:]
    assert sum(count for _, count in server.sent) < size / 4


def test_four_streams_are_read_side_by_side_and_given_in_order(tmp_path, server):
    names = [write_tar(tmp_path / f"{i}.tar", {"x": b"%d" % i}).name for i in range(7)]
    members = iter(opened(*(f"{server.url}/{name}" for name in names)).read_from_tar())
    assert next(members)[1].read() == b"0"
    deadline = time.monotonic() + 20
    while len(dict(server.sent)) < 4 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert sorted(dict(server.sent)) == names[:4]
    assert [int(stream.read()) for _, stream in members] == [1, 2, 3, 4, 5, 6]


def test_a_generator_may_write_each_shard_over_the_one_before(tmp_path):
    class Downloads:
        def __iter__(self):
            for name in "abc":
                yield write_tar(tmp_path / "shard", {name: FILES["19.bin"]}, "w:gz")

    members = IterableWrapper(Downloads()).load_files().read_from_tar()
    assert [name[-1] for name, _ in members] == ["a", "b", "c"]


def test_a_forked_child_and_its_parent_both_go_on_with_a_stream(tmp_path):
    data = random.Random(0).randbytes(1 << 20)
    write_tar(tmp_path / "a.tar", {str(i): data for i in range(40)})
    shell("zstd -q a.tar", tmp_path)
    program = """if True:
        import os, sys
        from headrace.datapipes import LoadFilesFromDisk
        members = iter(LoadFilesFromDisk(sys.argv[1:] * 2).read_from_tar())
        next(members)
        child = os.fork()
        names = [int(name.split("/")[-1]) for name, _ in members]
        assert names == [*range(1, 40), *range(40)]
        del members
        assert child == 0 or os.waitpid(child, 0)[1] == 0
    """
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.tar.zst"], check=True, timeout=60)


def test_a_loader_times_out_on_a_pipe_that_has_stalled(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDWR), "wb"):
        pipe = opened(tmp_path / "pipe").read_from_tar().group_by_key()
        with hr.DataLoader(pipe, num_workers=1, timeout=0.5) as loader:
            with pytest.raises(hr.WorkerTimeout, match="pipe"):
                list(loader)
