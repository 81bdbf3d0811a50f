"""The package as pip installed it."""

import importlib.metadata
import shutil
from pathlib import Path

import headrace as hr

SOURCE = Path(__file__).parents[2] / "python"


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
        "headrace/lib/dnnl.so",
        "headrace/lib/gemm.so",
        "headrace/lib/gloo.so",
        "headrace/lib/lapack.so",
        "../../../bin/headrace",
        "../../../bin/libheadrace_arrow.so",
    }


def test_the_package_needs_only_numpy_and_cloudpickle():
    always = [name for name in importlib.metadata.requires("headrace") if "extra ==" not in name]
    assert sorted(always) == ["cloudpickle", "numpy"]
    assert importlib.metadata.version("headrace") == hr.__version__
