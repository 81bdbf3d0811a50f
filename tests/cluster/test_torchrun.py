import os
import subprocess
import sys
from pathlib import Path

import pytest

import headrace as hr
from support.command import photo

EXAMPLE = Path(__file__).parents[2] / "examples/train_ddp.py"


def test_a_killed_ddp_run_resumes_to_the_same_loss_curve(alone, tmp_path):
    with hr.ShardWriter(tmp_path / "shards", shard_samples=50, classes="abc") as writer:
        for i in range(168):
            writer.write({"jpg": photo(i, 40, 40 + 20 * (i % 3)), "cls": i % 3})

    def train(checkpoint, ranks=2, workers=1, kill_at=None):
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
        script = [EXAMPLE, "shards", checkpoint, "--epochs=6", f"--workers={workers}"]
        command = [*alone, *torchrun, f"--nproc-per-node={ranks}", *script]
        env = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        losses = {}
        with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as run:
            for line in run.stdout:
                _, step, _, loss = line.split()
                losses[int(step)] = float(loss)
                if int(step) == kill_at:
                    run.kill()
        assert run.returncode == (-9 if kill_at else 0)
        return losses

    whole = train("whole.pt")
    assert list(whole) == list(range(1, 43))
    before = train("killed.pt", kill_at=9)
    assert max(before) < 40
    (tmp_path / "copy.pt").write_bytes((tmp_path / "killed.pt").read_bytes())
    after = train("killed.pt", workers=2)
    assert min(after) > 8
    assert before | after == whole

    # Another number of ranks sums the same gradients in another order.
    assert train("copy.pt", ranks=3, workers=0) == pytest.approx(after, rel=1e-4)
