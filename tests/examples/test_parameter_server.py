"""examples/parameter_server.py, run as a user runs it."""

import re

from support.examples import run, write_part_of_fashion_mnist
from support.ranks import free_port

PROGRAM = "examples/parameter_server.py"


def test_two_trainers_teach_the_server_s_weights(tmp_path):
    write_part_of_fashion_mnist(tmp_path, 4096, 500)
    done = run(PROGRAM, tmp_path, "--epochs", 2, "--port", free_port())
    assert (done.returncode, done.stderr) == (0, "")
    first, second = re.findall(r"loss ([\d.]+), test accuracy ([\d.]+)%", done.stdout)
    assert float(second[0]) < float(first[0])
    assert float(second[1]) > 65


def test_missing_data_is_named_without_a_traceback(tmp_path):
    done = run(PROGRAM, tmp_path / "absent")
    assert done.returncode == 1
    assert done.stderr.startswith("parameter_server: ")
    assert "absent" in done.stderr
