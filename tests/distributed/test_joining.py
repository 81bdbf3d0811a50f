"""Joining a job: by each launcher's variables, by each method, and beside PyTorch's own Gloo."""

import os
import re
import socket

import pytest

from headrace import distributed as dist
from support.processes import output_of
from support.ranks import Ranks, free_port


@pytest.fixture(scope="module")
def two():
    with Ranks(2) as ranks:
        yield ranks


def join_with(rank, world, variables, options):
    from unittest import mock

    import psutil

    with mock.patch.dict(os.environ, {k: v.format(rank=rank) for k, v in variables.items()}):
        dist.init_process_group(timeout=60, **options)
    try:
        sockets = psutil.Process().net_connections()
        dist.barrier()
        return dist.get_rank(), dist.get_world_size(), {(s.laddr.ip, s.status) for s in sockets}
    finally:
        dist.destroy_process_group()


PLAIN = {"RANK": "{rank}", "WORLD_SIZE": "2"}
SLURM = {"SLURM_PROCID": "{rank}", "SLURM_NTASKS": "2", "SLURM_JOB_ID": str(os.getpid())}


@pytest.mark.parametrize(
    ("variables", "method", "host"),
    [
        (SLURM | {"SLURM_JOB_NODELIST": "localhost"}, None, "127.0.0.1"),
        (SLURM | {"SLURM_STEP_NODELIST": "127.0.0.[1-2,5],127.0.0.9"}, None, "127.0.0.1"),
        (PLAIN | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "PORT"}, "env://", "127.0.0.1"),
        (PLAIN, "tcp://127.0.0.1:PORT", "127.0.0.1"),
        (PLAIN, "file://FOLDER/meeting", "127.0.0.1"),
    ],
)
def test_ranks_meet_on_loopback_and_then_listen_no_more(two, tmp_path, variables, method, host):
    port = str(free_port())
    variables = {name: value.replace("PORT", port) for name, value in variables.items()}
    method = method and method.replace("PORT", port).replace("FOLDER", str(tmp_path))
    results = two.run(join_with, variables, {"init_method": method})
    assert results == [(rank, 2, {(host, "ESTABLISHED")}) for rank in range(2)]
    assert list(tmp_path.iterdir()) == []


def test_an_agent_on_several_machines_keeps_its_port_and_the_ranks_take_the_next(two):
    agent = {"TORCHELASTIC_USE_AGENT_STORE": "True", "LOCAL_WORLD_SIZE": "1"}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        errors = two.errors(join_with, PLAIN | agent | {"MASTER_PORT": str(port - 1)}, {}, on=[0])
    assert f"cannot listen on 127.0.0.1:{port}" in str(errors[0])


def test_a_rank_of_another_world_size_and_a_stray_client_are_turned_away(two):
    port = free_port()
    method = f"tcp://127.0.0.1:{port}"
    two.start(join_with, PLAIN, {"init_method": method}, on=[0])
    (error,) = two.errors(join_with, PLAIN, {"init_method": method, "world_size": 3}, on=[1])
    assert "its world size is 3, and rank 0's is 2" in str(error)
    with socket.create_connection(("127.0.0.1", port), timeout=60) as stray:
        stray.sendall(b"GET /metrics HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: */*\r\n\r\n")
        assert stray.recv(1) == b""
    two.start(join_with, PLAIN, {"init_method": method}, on=[1])
    assert [result[0] for result in two.outcomes()] == [0, 1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rank": -1}, "needs rank and world_size"),
        ({"rank": 1}, "rank is 1 and world_size is 1"),
        ({"init_method": "tcp://127.0.0.1"}, "tcp://HOST:PORT"),
        ({"init_method": "tcp://127.0.0.1:70000"}, "tcp://HOST:PORT"),
        ({"init_method": "meeting"}, "tcp://HOST:PORT"),
        ({"init_method": "file://FOLDER/mine"}, "holds something else"),
        ({"init_method": "file://FOLDER"}, "not a file"),
        ({"timeout": float("nan")}, "timeout"),
        ({"backend": "mpi"}, "backend"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, options, words):
    (tmp_path / "mine").write_text("my notes")
    options = {"rank": 0, "world_size": 1, "init_method": "file://FOLDER/meeting"} | options
    options["init_method"] = options["init_method"].replace("FOLDER", str(tmp_path))
    with pytest.raises(ValueError, match=re.escape(words)):
        dist.init_process_group(**options)
    assert not dist.is_initialized()
    assert (tmp_path / "mine").read_text() == "my notes"


def test_gloo_is_loaded_only_for_a_group(tmp_path):
    code = f"""
        import headrace as hr
        loaded = lambda: "gloo" in open("/proc/self/maps").read().replace({str(tmp_path)!r}, "")
        list(hr.DataLoader(range(4))), hr.distributed, hr.nn.parallel
        print(loaded())
        hr.distributed.init_process_group("gloo", "file://{tmp_path}/meeting", 60, 1, 0)
        print(loaded())
    """
    assert output_of(code).split() == ["False", "True"]


@pytest.mark.long
def test_pytorchs_own_gloo_shares_the_process_whichever_comes_first(tmp_path):
    def work(rank, world, folder):
        import headrace as hr

        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        if rank == 0:
            import torch
        dist.init_process_group("gloo", f"file://{folder}/ours", 100, world, rank)
        import torch

        torch.distributed.init_process_group(
            "gloo", f"file://{folder}/theirs", world_size=world, rank=rank
        )
        ours, theirs = hr.ones(100_000), torch.ones(100_000)
        for _ in range(3):
            work = dist.all_reduce(ours, async_op=True)
            torch.distributed.all_reduce(theirs)
            work.wait()
        torch.distributed.destroy_process_group()
        return ours.min().item(), theirs.min().item()

    with Ranks(2) as ranks:
        assert ranks.run(work, str(tmp_path)) == [(8, 8), (8, 8)]
        assert ranks.end() == [0, 0]
