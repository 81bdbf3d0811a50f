import os
import random
import subprocess
import sys
import threading
import time

import pytest

import headrace as hr
from headrace.datapipes import IterableWrapper
from support.archives import members_of, opened, shell, write_files, write_tar

pytest_plugins = ["support.servers_fixtures"]

FILES = {f"{i:02}.bin": random.Random(i).randbytes(i * 4000) for i in range(20)}
PACKERS = ["tar cf", "tar czf", "tar -I zstd -cf", "zip -q", "7z a -bso0 -t7z"]


def pack(folder, packer):
    shell(f"{packer} ../a.x *", write_files(folder / "in", FILES))
    return folder / "a.x"


def through_pipe(path):
    os.mkfifo(pipe := path.with_name("pipe"))
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    return pipe


@pytest.mark.parametrize("packer", PACKERS)
def test_an_archive_reads_the_same_wherever_it_lies(tmp_path, web, packer):
    path = pack(tmp_path, packer)
    expected = members_of(path)
    assert sorted(expected) == list(FILES.items())
    assert members_of(through_pipe(path)) == expected
    for web.ranges in True, False:
        assert members_of(f"{web.url}/a.x") == expected


def test_a_tar_is_read_from_stdin(tmp_path):
    program = """if True:
        from headrace.datapipes import LoadFilesFromDisk
        print(sum(len(s["bin"]) for s in LoadFilesFromDisk(["-"]).read_from_tar().group_by_key()))
    """
    data = pack(tmp_path, "tar czf").read_bytes()
    output = subprocess.check_output([sys.executable, "-c", program], input=data)
    assert int(output) == sum(map(len, FILES.values()))


def test_links_are_followed_on_a_server_and_refused_in_a_pipe(tmp_path, web):
    write_files(tmp_path, {"a": b"data"})
    shell("ln a b && ln -s a c && tar cf links.tar a b c", tmp_path)
    assert members_of(f"{web.url}/links.tar") == [(name, b"data") for name in "abc"]
    with pytest.raises(hr.DataError, match="'b' of .* in a pipe.*--hard-dereference"):
        members_of(through_pipe(tmp_path / "links.tar"))


@pytest.mark.parametrize("workers", [0, 2])
def test_a_remote_tar_is_fetched_once_an_epoch(tmp_path, web, workers):
    size = write_tar(tmp_path / "a.tar", FILES).stat().st_size
    pipe = opened(f"{web.url}/a.tar").read_from_tar().group_by_key()
    with hr.DataLoader(pipe, batch_size=None, num_workers=workers) as loader:
        assert [sample["bin"] for sample in loader] == list(FILES.values())
    assert sum(request.sent for request in web.requests) == size


def test_resuming_a_remote_tar_fetches_only_the_rest(tmp_path, web):
    files = {f"{i:04}.bin": random.Random(i).randbytes(1000) for i in range(3000)}
    size = write_tar(tmp_path / "a.tar", files).stat().st_size
    pipe = opened(f"{web.url}/a.tar").read_from_tar().group_by_key()
    with hr.DataLoader(pipe, batch_size=100) as loader:
        states = [loader.state_dict() for _ in loader]
    web.requests.clear()
    with hr.DataLoader(pipe, batch_size=100) as loader:
        loader.load_state_dict(states[26])
        assert [data for batch in loader for data in batch["bin"]] == list(files.values())[2700:]
    assert sum(request.sent for request in web.requests) < size / 4


def test_four_streams_are_read_side_by_side_and_given_in_order(tmp_path, web):
    names = [write_tar(tmp_path / f"{i}.tar", {"x": b"%d" % i}).name for i in range(7)]
    members = iter(opened(*(f"{web.url}/{name}" for name in names)).read_from_tar())
    assert next(members)[1].read() == b"0"
    deadline = time.monotonic() + 20
    while len(web.requests) < 4 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert sorted(request.target[1:] for request in web.requests) == names[:4]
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


@pytest.mark.timeout(20)
def test_a_loader_times_out_on_a_pipe_that_has_stalled(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDWR), "wb"):
        pipe = opened(tmp_path / "pipe").read_from_tar().group_by_key()
        loader = hr.DataLoader(pipe, num_workers=1, timeout=0.5)
        with loader, pytest.raises(hr.WorkerTimeout, match="pipe"):
            list(loader)


@pytest.mark.parametrize("remote", [False, True])
def test_a_program_may_end_while_streams_are_being_read_ahead(tmp_path, web, remote):
    write_tar(tmp_path / "a.tar", {str(i): FILES["19.bin"] for i in range(60)})
    shell("gzip -1 a.tar", tmp_path)
    program = """if True:
        import ctypes, sys
        from headrace.datapipes import LoadFilesFromDisk
        members = iter(LoadFilesFromDisk(sys.argv[1:] * 4).read_from_tar())
        next(members)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(members))  # as a daemon thread would keep it
    """
    path = f"{web.url if remote else tmp_path}/a.tar.gz"
    subprocess.run([sys.executable, "-c", program, path], check=True, timeout=60)
