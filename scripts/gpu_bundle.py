"""Gathers what scripts/gpu-check needs into a new folder, from the Python that runs this."""

from __future__ import annotations

import argparse
import importlib.util
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# SciPy would not fit, so no module that tests/cuda reads may import it at its top.
REQUIREMENTS = ("cloudpickle", "hypothesis", "numpy", "pillow", "psutil", "pytest-timeout")
SOURCES = (
    "benchmarks/example_models.py",
    "benchmarks/gpu.py",
    "benchmarks/harness.py",
    "examples/models.py",
    "pyproject.toml",
    "scripts/common.sh",
    "scripts/gpu-check",
    "tests/conftest.py",
    "tests/cuda/*.py",
    "tests/distributed/test_nccl.py",
    "tests/loader/*.json",
    "tests/loader/*.py",
    "tests/support/*.py",
    "tests/tensor_engine/*.py",
)

# A process can have only one of each, and so they must be the machine's own.
SYSTEM_LIBRARY = re.compile(r"lib(c|dl|gcc_s|m|mvec|pthread|resolv|rt|stdc\+\+)\.so")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def copy_headrace(site: Path) -> None:
    found = importlib.util.find_spec("headrace")
    if found is None or found.origin is None:
        sys.exit(f"headrace is not installed for {sys.executable}. Run scripts/build first.")
    package = Path(found.origin).parent
    if not (package / "lib/cuda.so").exists():
        sys.exit(f"{package} has no CUDA library. Build it with nvcc 13 on the PATH.")
    unused = shutil.ignore_patterns("__pycache__", "include", "arrow.so", "headrace")
    shutil.copytree(package, site / "headrace", ignore=unused)


def copy_shared_libraries(package: Path) -> None:
    """Puts what the package links to in a folder beside it, where only the package looks."""
    folder = package.with_name("headrace.libs")
    own = sorted(package.rglob("*.so"))
    listing = run("ldd", *own)
    if absent := re.findall(r"(\S+) => not found", listing):
        sys.exit(f"This machine lacks {', '.join(sorted(set(absent)))}.")
    for name, path in set(re.findall(r"(\S+) => (/.*) \(0x", listing)):
        if not SYSTEM_LIBRARY.match(name):
            copy(Path(path), folder / name)
    run("strip", "--strip-unneeded", *own)
    for library in [*own, *folder.iterdir()]:
        up = "../" * len(library.parent.relative_to(package.parent).parts)
        run("patchelf", "--set-rpath", f"$ORIGIN/{up}{folder.name}", library)


def copy_requirements(site: Path) -> None:
    from packaging.requirements import Requirement  # It comes with pytest.

    waiting, done = list(REQUIREMENTS), set()
    while waiting:
        distribution = metadata.distribution(waiting.pop())
        if distribution.name in done:
            continue
        done.add(distribution.name)
        for needed in map(Requirement, distribution.requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": ""}):
                waiting.append(needed.name)
        for file in distribution.files or ():
            if not {"..", "__pycache__", "tests"} & {*file.parts} and file.suffix != ".pyi":
                copy(Path(file.locate()), site / file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    wanted = parser.add_mutually_exclusive_group(required=True)
    wanted.add_argument("folder", type=Path, nargs="?")
    wanted.add_argument("--requirements", action="store_true", help="only list those it carries")
    options = parser.parse_args()
    if options.requirements:
        print(*REQUIREMENTS)
        return
    site = options.folder / "site"
    copy_headrace(site)
    copy_shared_libraries(site / "headrace")
    copy_requirements(site)
    for pattern in SOURCES:
        for source in ROOT.glob(pattern):
            copy(source, options.folder / source.relative_to(ROOT))
    (options.folder / "python-version").write_text("{}.{}\n".format(*sys.version_info))


if __name__ == "__main__":
    main()
