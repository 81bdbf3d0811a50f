import subprocess
import sys
from pathlib import Path


def test_the_loader_on_a_cluster_of_two_nodes(alone):
    """The tests themselves are in a pytest of their own, since Ray must have only loopback."""
    tests = Path(__file__).with_name("on_ray.py")
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", tests]
    done = subprocess.run([*alone, *pytest], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
