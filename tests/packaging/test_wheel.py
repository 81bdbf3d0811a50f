"""The package as pip installed it. check_manylinux.py has what holds only of a repaired wheel."""

import importlib.metadata
import os
import re
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from support.command import program
from support.installs import JOBS, ROOT, check_the_command, run

SOURCE = ROOT / "python"
PACKAGE = Path(hr.__file__).parent
PYTHON = "python{}.{}".format(*sys.version_info)


def test_the_wheel_holds_the_package_and_nothing_else():
    distribution = importlib.metadata.distribution("headrace")
    assert distribution.locate_file("headrace/__init__.py") == Path(hr.__file__)

    def shipped(path):
        return path.suffix != ".pyc" and not path.parts[0].endswith(".dist-info")

    sources = [path.relative_to(SOURCE) for path in SOURCE.glob("headrace/**/*") if path.is_file()]
    expected = {*map(str, filter(shipped, sources)), f"headrace/{Path(hr._C.__file__).name}"}
    files = set(map(str, filter(shipped, distribution.files)))
    headers = {name for name in files if name.startswith("headrace/include/")}
    assert {Path(name).suffix for name in headers} == {".h"}
    assert files - headers == {
        *expected,
        *(["headrace/lib/cuda.so", "headrace/lib/nccl.so"] if shutil.which("nvcc") else []),
        "headrace/lib/arrow.so",
        "headrace/lib/dnnl.so",
        "headrace/lib/gemm.so",
        "headrace/lib/gloo.so",
        "headrace/lib/headrace",
        "headrace/lib/lapack.so",
        "../../../bin/headrace",
    }


def test_the_package_needs_only_numpy():
    always = [name for name in importlib.metadata.requires("headrace") if "extra ==" not in name]
    assert always == ["numpy"]
    assert importlib.metadata.version("headrace") == hr.__version__


def test_the_notices_of_what_is_compiled_in_are_installed():
    distribution = importlib.metadata.distribution("headrace")
    index = distribution.read_text("licenses/licenses/README.md")
    names = re.findall(r"\]\((\w+\.txt)\)", index)
    assert {"blis.txt", "lapack.txt"} <= set(names)
    for name in names:
        assert "Redistribution" in distribution.read_text(f"licenses/licenses/{name}")


@pytest.mark.parametrize(
    "order",
    [
        "headrace torch cv2 pyarrow",
        "pyarrow cv2 torch headrace",
        pytest.param("torch headrace pyarrow cv2", marks=pytest.mark.long),
        pytest.param("cv2 pyarrow headrace torch", marks=pytest.mark.long),
    ],
)
def test_it_shares_a_process_with_its_peers(inputs, order):
    run(sys.executable, JOBS, inputs, *order.split() * 2, env=os.environ)


def moved_command(prefix, site):
    """The launcher in `prefix`/bin, and the programs of the package in `prefix`/`site`."""
    (prefix / "bin").mkdir(parents=True)
    (prefix / site / "headrace").mkdir(parents=True)
    (prefix / site / "headrace/lib").symlink_to(PACKAGE / "lib")
    return shutil.copy(program(), prefix / "bin")


@pytest.mark.parametrize(
    "site",
    [
        f"lib/{PYTHON}/site-packages",
        f"lib64/{PYTHON}/site-packages",
        f"lib/{PYTHON}/dist-packages",
        ".",
    ],
)
def test_the_command_finds_its_package_in_each_layout_and_through_a_link(inputs, tmp_path, site):
    (tmp_path / "link").symlink_to(moved_command(tmp_path / "a [prefix]", site))
    check_the_command(inputs, tmp_path / "shards", tmp_path / "link")


def test_a_command_without_its_package_says_so(tmp_path):
    command = moved_command(tmp_path, "elsewhere")
    assert "the Python package is not in" in run(command, "--version", code=127)


def test_the_command_reads_parquet_with_the_pyarrow_beside_it(tmp_path):
    pq.write_table(pa.table({"number": range(37)}), tmp_path / "a.parquet")
    assert '"samples":37' in run(program(), "inspect", tmp_path / "a.parquet", "--json").replace(
        " ", ""
    )


WITHOUT_CLOUDPICKLE = """
import pickle, sys
sys.modules["cloudpickle"] = None
import headrace as hr

def load(function, context):
    pipe = hr.datapipes.SequenceWrapper([-1, -2]).map(function)
    try:
        print(list(hr.DataLoader(pipe, None, num_workers=1, multiprocessing_context=context)))
    except pickle.PicklingError as error:
        print(str(error).partition("pip install")[2].split()[0])

def double(number):
    return 2 * number

load(abs, "spawn")
load(lambda number: 3 * number, "fork")
load(double, "spawn")
load(lambda number: lambda: number, "fork")
"""


def test_cloudpickle_is_needed_only_for_what_has_no_name_and_the_error_names_the_extra():
    lines = run(sys.executable, "-c", WITHOUT_CLOUDPICKLE, env=os.environ).splitlines()
    assert lines == ["[1, 2]", "[-3, -6]", *["'headrace[cloudpickle]'"] * 2]


def test_with_cloudpickle_a_notebooks_job_may_hold_a_module():
    code = (
        "import functools, os, headrace as hr;"
        "pipe = hr.datapipes.SequenceWrapper(['sep']).map(functools.partial(getattr, os));"
        "print(*hr.DataLoader(pipe, None, num_workers=1, multiprocessing_context='spawn'))"
    )
    assert run(sys.executable, "-c", code, env=os.environ) == "/\n"
