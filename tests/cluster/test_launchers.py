"""Process groups start under the real torchrun and the real mpirun."""

import subprocess
import sys

import pytest

from support.ranks import PATIENCE

PROGRAM = """
import os
import headrace as hr
from headrace import distributed as dist

for _ in range(2):
    dist.init_process_group("gloo", timeout=60)
    rank, total = dist.get_rank(), hr.tensor([10 ** dist.get_rank()])
    dist.all_reduce(total)
    dist.destroy_process_group()
os.write(1, f"rank {rank} has {total.item()}\\n".encode())
"""


@pytest.mark.parametrize("launcher", ["torchrun", "mpirun"])
def test_a_real_launcher_starts_the_ranks(alone, tmp_path, launcher):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = {
        "torchrun": [
            *[sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"],
            "--nproc-per-node=3",
        ],
        "mpirun": [
            *["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "3", "--host"],
            *["localhost:3", "--mca", "oob_tcp_if_include", "lo", sys.executable],
        ],
    }[launcher]
    done = subprocess.run(
        [*alone, *command, "program.py"], cwd=tmp_path, stdout=subprocess.PIPE, timeout=PATIENCE
    )
    assert sorted(done.stdout.decode().splitlines()) == [f"rank {r} has 111" for r in range(3)]
    assert done.returncode == 0
