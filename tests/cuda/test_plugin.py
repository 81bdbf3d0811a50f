"""The real plugin, as far as it goes without a GPU: what it says, and NVIDIA's own compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.simulator import BUILD

# A bundle for a real GPU has no build folder.
pytestmark = pytest.mark.usefixtures("simulator")

PLUGIN = BUILD / "plugins/cuda/libheadrace_cuda.so"
KERNEL = "map_flat<Identity, 4, float, In<1, float, float>>\ttensor_engine/cuda/kernels/map.h\n"
UNAIDED = {"launcher": ["/lib64/ld-linux-x86-64.so.2", "--inhibit-cache"], "LD_LIBRARY_PATH": ""}
ASKS_FOR_A_GPU = """
from pathlib import Path
import headrace as hr
assert (hr.ones(2) + 1).tolist() == [2, 2]
assert "cuda.so" not in Path("/proc/self/maps").read_text()
assert not hr.cuda.is_available() and hr.cuda.device_count() == 0
try:
    hr.ones(2).cuda()
except RuntimeError as error:
    print(error)
"""


def run(command, given="", **variables):
    ours = ("HEADRACE_CUDA_PLUGIN", "HEADRACE_KERNEL_CACHE", "HEADRACE_CACHE", "XDG_CACHE_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    environment |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, input=given, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def complaint(architecture, kernel=KERNEL, plugin=PLUGIN, launcher=(), **variables):
    command = [*launcher, BUILD / "tests/cuda/compile_kernels", plugin, str(architecture)]
    return run(command, kernel, **variables).removesuffix("\0")


def test_without_a_gpu_cuda_is_not_available_and_says_why():
    said = run([sys.executable, "-c", ASKS_FOR_A_GPU], CUDA_VISIBLE_DEVICES="")
    has_driver = Path("/dev/nvidiactl").exists()
    assert said.startswith("CUDA is not available")
    assert ("no CUDA-capable device" if has_driver else "no NVIDIA driver is installed") in said


def test_without_the_plugin_it_says_how_to_get_one(tmp_path):
    said = run([sys.executable, "-c", ASKS_FOR_A_GPU], HEADRACE_CUDA_PLUGIN=tmp_path / "absent.so")
    assert "absent.so" in said
    assert "nvcc" in said


@pytest.mark.parametrize(
    ("architecture", "sign"), [(80, b"\n\x7fELF"), (90, b"\n\x7fELF"), (990, b".entry ")]
)
def test_a_known_gpu_gets_machine_code_and_a_later_one_ptx(architecture, sign, tmp_path):
    assert complaint(architecture, HEADRACE_KERNEL_CACHE=tmp_path) == ""
    (entry,) = tmp_path.iterdir()
    assert sign in entry.read_bytes()


def test_a_gpu_that_is_too_old_and_a_wrong_kernel_are_refused_and_leave_no_file(tmp_path):
    assert "sm_50 is too old" in complaint(50, HEADRACE_KERNEL_CACHE=tmp_path)
    wrong = KERNEL.replace("Identity", "Absent")
    assert '"Absent" is undefined' in complaint(80, wrong, HEADRACE_KERNEL_CACHE=tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("HEADRACE_CACHE", "kernels"),
        ("XDG_CACHE_HOME", "headrace/kernels"),
        ("HOME", ".cache/headrace/kernels"),
    ],
)
def test_kernels_are_kept_with_the_rest_of_the_cache(variable, folder, tmp_path):
    assert complaint(80, **{variable: tmp_path}) == ""
    assert len(list((tmp_path / folder).iterdir())) == 1


def test_a_full_cache_loses_the_kernels_that_were_used_longest_ago_and_nothing_else(tmp_path):
    assert complaint(80, HEADRACE_KERNEL_CACHE=tmp_path) == ""
    (used,) = tmp_path.iterdir()
    os.utime(used, (1, 1))
    names = ["notes.txt", "a" * 32 + ".Xy12zQ", "b" * 32, "c" * 32, "d" * 32]
    for age, name in enumerate(names, 2):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, 100 << 20)
        os.utime(tmp_path / name, (age, age))
    assert complaint(80, HEADRACE_KERNEL_CACHE=tmp_path) == ""
    assert complaint(90, HEADRACE_KERNEL_CACHE=tmp_path) == ""
    left = {path.name for path in tmp_path.iterdir()}
    assert len(left) == 5 and left > {used.name, "notes.txt", "c" * 32, "d" * 32}


def test_a_toolkit_that_the_system_does_not_know_is_found_or_asked_for(tmp_path):
    assert complaint(80, HOME=tmp_path, **UNAIDED) == ""
    said = complaint(80, HOME=tmp_path, CUDA_HOME=tmp_path, **UNAIDED)
    assert "libnvrtc.so.13" in said
    assert "Set CUDA_HOME" in said


def test_the_libraries_of_nvidias_wheels_are_found_beside_the_package(tmp_path):
    import nvidia

    (tmp_path / "nvidia").symlink_to(nvidia.__path__[0])
    (tmp_path / "headrace/lib").mkdir(parents=True)
    plugin = shutil.copy(PLUGIN, tmp_path / "headrace/lib/cuda.so")
    log = tmp_path / "log"
    assert complaint(80, plugin=plugin, HOME=tmp_path, LD_DEBUG="libs", LD_DEBUG_OUTPUT=log) == ""
    opened = "".join(path.read_text() for path in tmp_path.glob("log.*"))
    assert f"calling init: {tmp_path}/nvidia/cu13/lib/libnvrtc.so.13" in opened


def test_nvrtc_from_a_wheel_finds_its_builtins(tmp_path):
    # The toolkit's stands in for PyTorch's, which in CUDA 13.0 has no search path of its own.
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    (tmp_path / "nvidia/cu13").mkdir(parents=True)
    (tmp_path / "nvidia/cu13/lib").symlink_to(next(toolkit.glob("lib*/libnvrtc.so.13")).parent)
    (tmp_path / "headrace/lib").mkdir(parents=True)
    plugin = shutil.copy(PLUGIN, tmp_path / "headrace/lib/cuda.so")
    assert complaint(80, plugin=plugin, HOME=tmp_path, CUDA_HOME=tmp_path, **UNAIDED) == ""
