"""Options and fixtures for all of the Python tests."""

import os
import signal
import sys
from pathlib import Path

import hypothesis
import pytest

TESTS = Path(__file__).resolve().parent

# `from support import ...` works in tests, and in the interpreters that they start.
sys.path.insert(0, str(TESTS))
_inherited = [os.path.abspath(p) for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p]
os.environ["PYTHONPATH"] = os.pathsep.join([*_inherited, str(TESTS)])

# A shell ignores Ctrl-C in a background job, and the tests and their programs would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests wait for what their programs print, and spawn does not pass `-u` on.
os.environ["PYTHONUNBUFFERED"] = "1"

# The peers report to nobody, and look for no cloud.
os.environ.update(AWS_EC2_METADATA_DISABLED="true", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")

# The threads of PyTorch and SciPy would spin while they wait for a core that the linter has.
os.environ.update(OMP_WAIT_POLICY="PASSIVE", OPENBLAS_NUM_THREADS="1")

hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        long = [item for item in items if item.get_closest_marker("long")]
        config.hook.pytest_deselected(items=long)
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Keeps the scans of test data, and built extensions, out of the user's cache."""
    os.environ["HEADRACE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HEADRACE_EXTENSIONS_DIR"] = str(tmp_path_factory.mktemp("extensions"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real files beside the checkout. They are read in place."""
    folder = TESTS.parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
