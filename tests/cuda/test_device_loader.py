"""The suite of tests/loader, with each loader on `device="cuda"`. See `support.loaders_on_device`.

`-k supervision` picks a file's tests.
"""

import importlib.util
import os
from pathlib import Path

import pytest

import headrace as hr
from headrace._loader import placing
from support import loaders_on_device
from support.processes import output_of
from support.simulator import ON_REAL_DEVICE

SUITE = Path(__file__).parent.parent / "loader"

NOT_BUNDLED = "it runs a program that is not in the bundle"

# The files and tests that cannot apply.
LEFT_OUT = {
    "test_allocations": "it counts the host's calls of malloc, to which a GPU's driver adds",
    "test_trainers": "the trainers move each batch to a device of their own choice",
    "test_pin_memory_pins_or_warns": "its batches must stay on the host",
    "test_a_device_is_the_cpu_or_a_gpu_that_exists": "it names its own devices",
    "test_explain_cuts_a_pipe_into_order_and_work": "it lists the stages, and sending is one more",
    "test_kept_batches_never_change_while_the_others_are_recycled": "it counts host addresses",
    "test_a_forked_child_keeps_its_view_of_a_batch": "a forked child cannot read a GPU",
    "test_a_long_wait_with_no_timeout_draws_one_warning": "the warning points at this harness",
    "test_the_demo_streams_and_learns_the_users_images_or_its_own": NOT_BUNDLED,
    "test_the_cpp_example_streams_the_same_batches_as_python": NOT_BUNDLED,
    "test_the_image_benchmark_prints_every_row": NOT_BUNDLED,
    "test_a_short_soak_delivers_the_same_batches_and_leaks_no_descriptor": NOT_BUNDLED,
}

# What a file or a test needs that the bundle lacks. A GPU's machine may have it.
PEERS = {
    "test_hugging_face": ("datasets", "transformers"),
    "test_main_job": ("torchvision", "webdataset"),
    "test_moving_over": ("torchvision", "webdataset"),
    "test_remote_loading": ("boto3", "xxhash"),
    "test_result_types": ("torchvision",),
    "test_resume_lightning": ("lightning",),
    "test_resume_python": ("torchdata",),
    "test_a_hugging_face_stream_resumes_by_its_own_state": ("datasets",),
    "test_workers_run_after_the_parent_has_used_torch_opencv_and_tbb_threads": ("cv2",),
}

# The rest are long.
QUICK = {
    "test_resume": {"test_any_workers_take_up_a_state"},
    "test_supervision": {"test_restarts_run_out", "test_a_sample_that_kills_twice_is_named"},
    "test_surroundings": {"test_two_loaders_and_two_iterators_of_one_can_be_interleaved"},
    "test_torch_order": {"test_a_native_dataset_is_visited_in_pytorchs_order"},
}


def need_peers(name):
    absent = [peer for peer in PEERS.get(name, ()) if importlib.util.find_spec(peer) is None]
    if absent and ON_REAL_DEVICE:
        pytest.skip(f"{name} needs {' and '.join(absent)}")


class Rerun(pytest.Module):
    """A file of the suite, with its own fixtures and marks, and this file's too."""

    def collect(self):
        need_peers(self.path.stem)
        tests = [test for test in super().collect() if test.originalname not in LEFT_OUT]
        quick = QUICK.get(self.path.stem, set())
        assert quick <= {test.originalname for test in tests}
        for test in tests:
            if test.originalname not in quick:
                test.add_marker(pytest.mark.long)
        return tests


def collect_more(module):
    # Some of the files take seconds to import.
    wants_all = module.config.getoption("--long")
    return [
        Rerun.from_parent(module, path=path, name=path.stem, nodeid=f"{module.nodeid}::{path.stem}")
        for path in sorted(SUITE.glob("test_*.py"))
        if path.stem not in LEFT_OUT and (wants_all or path.stem in QUICK)
    ]


@pytest.fixture(scope="module")
def startup(tmp_path_factory):
    """On the path of a program that a test starts, this folder puts its loaders on the device."""
    folder = tmp_path_factory.mktemp("startup")
    (folder / "sitecustomize.py").write_text(
        "from support import loaders_on_device\nloaders_on_device.install()\n"
    )
    # CUDA keeps the threads and descriptors that it starts with, which no test should count.
    list(hr.DataLoader(range(2), device="cuda"))
    return folder


@pytest.fixture(scope="module", autouse=True)
def _on_device(startup):
    with pytest.MonkeyPatch.context() as patch:
        loaders_on_device.install(patch.setattr)
        patch.setenv("PYTHONPATH", str(startup), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def _with_peers(request):
    need_peers(request.node.originalname)


def test_the_harness_reaches_other_programs_and_notices_a_tensor_that_stayed(monkeypatch):
    code = "import headrace as hr; print(hr.DataLoader(range(2)).explain())"
    assert "send to cuda" in output_of(code)
    monkeypatch.setattr(placing, "gpu_of", lambda _: None)
    with pytest.raises(AssertionError, match="stayed on the CPU"):
        list(hr.DataLoader([{"a": (1, "text")}]))
