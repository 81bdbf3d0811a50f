"""scripts/gpu-check, its bundle and its benchmark, as far as they go without a GPU."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import headrace as hr
from headrace import nn

ROOT = Path(__file__).resolve().parents[2]

# On a real GPU, gpu-check itself is what runs.
pytestmark = pytest.mark.usefixtures("simulator")


def small_network():
    return nn.Sequential(nn.Conv2d(3, 1000, 2), nn.Flatten())


def test_the_benchmark_measures_and_judges_each_target(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    gpu = importlib.import_module("gpu")
    monkeypatch.setattr(gpu, "models_in", lambda _: SimpleNamespace(ResNet18=small_network))
    monkeypatch.setattr(hr.backends.cudnn, "benchmark", False)  # To have it put back.
    measured = gpu.bandwidths(hr, 64, 1) | gpu.launches(hr, 2) | gpu.transfers(hr, 2, 4, 2)
    measured |= gpu.resnet(hr, 1, 2, 1)

    def met(ours, theirs):
        rows = gpu.verdicts(*({name: [value] for name in measured} for value in (ours, theirs)))
        return [row[-1] == "met" for row in rows]

    # The pointwise rows, a launch, the transfers, and ResNet-18.
    assert met(95, 100) == [True] * 8 + [False, True, False, False]
    assert met(50, 100) == [False] * 8 + [True, False, False, False]
    assert met(80, 70) == [True] * 8 + [False, False, True, True]


@pytest.mark.long
def test_the_bundle_runs_alone_and_fails_without_a_gpu(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/gpu_bundle.py", tmp_path / "made"], check=True)
    bundle = (tmp_path / "made").rename(tmp_path / "moved here")

    listing = subprocess.check_output(["ldd", *bundle.glob("site/headrace/**/*.so")], text=True)
    outside = {name for name, path in re.findall(r"(\S+) => (.*)", listing) if "moved" not in path}
    base = {"libc", "libgcc_s", "libm", "libmvec", "libpthread", "libresolv", "libstdc++"}
    assert {name.split(".")[0] for name in outside} <= base | {"libdl", "librt"}

    # Without `site`, Python has only its standard library and the bundle.
    imports = "import cloudpickle, headrace, hypothesis, PIL.Image, psutil, pytest"
    bare = {"PATH": os.environ["PATH"], "PYTHONPATH": bundle / "site"}
    subprocess.run([sys.executable, "-S", "-c", imports], env=bare, cwd=tmp_path, check=True)

    # With PyTorch, and nothing else that is installed here, every test can be collected.
    installed = Path(importlib.util.find_spec("torch").origin).parent.parent
    alone = tmp_path / "pytorch"
    alone.mkdir()
    for name in ("nvidia", "torch", "torchgen", "typing_extensions.py"):
        (alone / name).symlink_to(installed / name)
    bare |= {"PYTHONPATH": f"{bundle / 'site'}:{alone}", "HEADRACE_TEST_DEVICE": "cuda"}
    collect = [sys.executable, "-S", "-m", "pytest", "-q", "--long", "--collect-only"]
    tests = ["tests/cuda", "tests/distributed/test_nccl.py"]
    found = subprocess.run([*collect, *tests], env=bare, cwd=bundle, capture_output=True, text=True)
    assert found.returncode == 0, found.stdout + found.stderr
    assert "test_device_loader.py::test_chaos::test_" in found.stdout
    assert "test_resume_lightning needs lightning" in found.stdout

    def check():
        # The simulator is named in the environment, and must not count.
        variables = os.environ | {"PYTHON": sys.executable, "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run([bundle / "scripts/gpu-check"], env=variables, capture_output=True)
        assert done.returncode == 1
        return done.stderr.decode()

    assert "there is no GPU to check. CUDA is not available" in check()
    (bundle / "python-version").write_text("3.99\n")
    assert "the bundle is for Python 3.99" in check()
