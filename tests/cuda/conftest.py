"""Runs this folder on the simulator, or on a real GPU with HEADRACE_TEST_DEVICE=cuda.

A process has one CUDA library, and the other tests must not find a GPU. So these run only when
nothing else does: `pytest tests/cuda`.
"""

import os
import subprocess
from pathlib import Path

import pytest

import headrace as hr
from support.simulator import BUILD, LIBRARY, ON_REAL_DEVICE, Simulator

HERE = Path(__file__).resolve().parent


def runs_alone(config):
    paths = (config.invocation_params.dir / given.split("::")[0] for given in config.args)
    return all(path.resolve().is_relative_to(HERE) for path in paths)


def pytest_ignore_collect(config):
    return None if ON_REAL_DEVICE or runs_alone(config) else True


def pytest_sessionstart(session):
    if not ON_REAL_DEVICE and runs_alone(session.config):
        os.environ["HEADRACE_CUDA_PLUGIN"] = str(LIBRARY)
        os.environ.setdefault("HEADRACE_KERNEL_CACHE", str(LIBRARY.parent / "kernels"))


def pytest_pycollect_makeitem(collector, name, obj):
    """A file's `collect_more(module)` gives further nodes to put under it."""
    return obj(collector) if name == "collect_more" else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """With HEADRACE_TEST_LANE=2/8 a process takes the second of every eight tests."""
    lane, lanes = map(int, os.environ.get("HEADRACE_TEST_LANE", "1/1").split("/"))
    items[:] = items[lane - 1 :: lanes]


def pytest_sessionfinish(session, exitstatus):
    # Fewer tests than lanes were chosen. If there are none at all, the first lane says so.
    is_first = os.environ.get("HEADRACE_TEST_LANE", "1/1").startswith("1/")
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and not is_first:
        session.exitstatus = pytest.ExitCode.OK


class RealCompiler:
    """NVIDIA's own NVRTC, through the plugin."""

    def __init__(self, every_instance):
        command = [BUILD / "tests/cuda/compile_kernels", BUILD / "plugins/cuda/libheadrace_cuda.so"]
        self.process = subprocess.Popen(
            [*command, "80"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.every_instance = every_instance
        self.loaded = 0
        self.done = set()

    def complaint_about(self, kernel):
        print(kernel, file=self.process.stdin)
        answer = ""
        while (letter := self.process.stdout.read(1)) != "\0":
            assert letter, f"the compiler died at {kernel}"
            answer += letter
        return answer

    def check_new_kernels(self, simulator):
        """Compiles the first instance of each template, with each set of headers."""
        for kernel in simulator.loaded_kernels(self.loaded):
            self.loaded += 1
            name, *headers = kernel.split("\t")
            kind = (name if self.every_instance else name.split("<")[0], *headers)
            if kind not in self.done:
                self.done.add(kind)
                if complaint := self.complaint_about(kernel):
                    pytest.fail(complaint, pytrace=False)


@pytest.fixture(scope="session")
def _simulation(pytestconfig):
    if ON_REAL_DEVICE:
        yield None, None
        return
    if not runs_alone(pytestconfig):
        pytest.fail("run the tests of tests/cuda without any others")
    if not LIBRARY.exists():
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse(f"{LIBRARY} is absent: it is built only where nvcc is found")
    compiler = RealCompiler(every_instance=pytestconfig.getoption("--long"))
    with compiler.process:
        yield Simulator(), compiler
        # A forked child may hold the pipe open.
        compiler.process.terminate()


@pytest.fixture(autouse=True)
def _after_each_test(_simulation):
    """Resets the simulator, and shows that the test's kernels compile for a real GPU too."""
    yield
    simulator, compiler = _simulation
    if simulator:
        simulator.reset()
        compiler.check_new_kernels(simulator)


@pytest.fixture(scope="session", autouse=True)
def _without_tf32():
    """Convolutions are compared with the CPU's, in all the digits of float32."""
    hr.backends.cudnn.allow_tf32 = False


@pytest.fixture
def simulator(_simulation):
    """For a test that steers the device, and so cannot run on a real one."""
    if ON_REAL_DEVICE:
        pytest.skip("it needs the simulator")
    return _simulation[0]
