"""A repaired wheel, as users meet it. scripts/wheel runs this; scripts/test does not.

$HEADRACE_TEST_WHEEL is the wheel, and $HEADRACE_TEST_PYTHON a Python of its version.
"""

import itertools
import json
import os
import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.installs import JOBS, ROOT, check_the_command, new_environment, pip, run
from support.servers import WebServer, make_certificate

WHEEL = Path(os.environ["HEADRACE_TEST_WHEEL"]).resolve()
PYTHON = Path(os.environ["HEADRACE_TEST_PYTHON"])
WORK = ROOT / "build-wheel"
GLIBC = ["ld-linux-x86-64", "libc", "libdl", "libm", "libmvec", "libpthread", "libresolv", "librt",
         "libutil"]  # fmt: skip
ALLOWED = {*GLIBC, "libgcc_s", "libstdc++", "libz"}

# Those that reach a library which the wheel has in another version than Debian.
TESTS = [
    "tests/cli/test_convert.py",
    "tests/datapipes/archives/test_archive_options.py",
    "tests/datapipes/archives/test_archives.py",
    "tests/datapipes/archives/test_compression.py",
    "tests/datapipes/media",
    "tests/datapipes/storage/test_http.py",
    "tests/datapipes/storage/test_s3.py",
    # It runs a program of the tests' build, and not the wheel.
    "--deselect=tests/datapipes/storage/test_s3.py::test_outputs_appear_whole_or_not_at_all",
    "tests/datapipes/test_pixel_parity.py",
    "tests/datapipes/writers",
    "tests/distributed/test_collectives.py",
    "tests/distributed/test_rank_failures.py",
    "tests/docs/test_examples.py::test_the_examples_of_a_page_run_in_order[README.md]",
    "tests/loader/test_supervision.py",
    "tests/python/test_cpp_extension.py",
    "tests/tensor_engine/test_linalg.py",
    "tests/tensor_engine/test_mkldnn.py",
    "tests/tensor_engine/test_ops_convolution.py",
]

needs_our_python = pytest.mark.skipif(
    "-cp{}{}-".format(*sys.version_info) not in WHEEL.name,
    reason="the peers are installed for another version of Python",
)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """An environment with just what pip installs for the wheel."""
    folder = tmp_path_factory.mktemp("alone")
    pip(new_environment(PYTHON, folder), "install", "--no-compile", WHEEL)
    return folder


@pytest.fixture(scope="module")
def among_peers(tmp_path_factory):
    """One that sees the tests' packages too, after its own."""
    folder = tmp_path_factory.mktemp("peers")
    pip(new_environment(sys.executable, folder), "install", "--no-deps", WHEEL)
    [site] = folder.glob("lib/*/site-packages")
    (site / "peers.pth").write_text(sysconfig.get_path("platlib"))
    (site / "pyarrow").symlink_to(Path(pa.__file__).parent)
    where = run(folder / "bin/python", "-c", "import headrace; print(headrace.__file__)")
    assert where.startswith(str(site))
    return folder


def test_auditwheel_agrees_with_the_tag_for_all_that_does_not_link_to_pyarrow(tmp_path):
    with zipfile.ZipFile(WHEEL) as whole, zipfile.ZipFile(tmp_path / WHEEL.name, "w") as copy:
        for name in whole.namelist():
            copy.writestr(name, b"" if name == "headrace/lib/arrow.so" else whole.read(name))
    said = " ".join(run(PYTHON, "-m", "auditwheel", "show", tmp_path / WHEEL.name).split())
    assert int(re.search(r'platform tag: "manylinux_2_(\d+)_x86_64"', said)[1]) <= 28


def test_it_brings_only_numpy(alone):
    listed = json.loads(pip(alone / "bin/python", "list", "--format=json"))
    assert [package["name"] for package in listed] == ["headrace", "numpy"]


def test_it_works_alone_and_loads_only_what_manylinux_promises(alone, inputs):
    before = run(alone / "bin/python", JOBS, inputs, "libraries").splitlines()
    after = run(alone / "bin/python", JOBS, inputs, "headrace", "libraries").splitlines()
    loaded = [Path(path) for path in set(after) - set(before)]
    assert {"dnnl.so", "gemm.so", "gloo.so", "lapack.so"} <= {path.name for path in loaded}
    assert not any(re.search("cuda|nccl|nvrtc", path.name) for path in loaded)
    # Python's own modules bring their libraries.
    theirs = [path for path in loaded if not path.is_relative_to(PYTHON.parents[1])]
    outside = {path.name.split(".")[0] for path in theirs if not path.is_relative_to(alone)}
    assert outside <= ALLOWED
    assert sum("libstdc++" in path for path in after) == 1


def binaries(environment):
    [site] = environment.glob("lib/*/site-packages")
    found = [environment / "bin/headrace", *site.glob("headrace/_C*.so")]
    return [*found, *site.glob("headrace/lib/*"), *site.glob("headrace.libs/*")]


def test_each_binary_needs_only_what_is_bundled_or_promised(alone):
    bundled = {path.name for path in alone.glob("lib/*/site-packages/headrace.libs/*")}
    for path in binaries(alone):
        needed = set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", path)))
        others = {name.split(".")[0] for name in needed - bundled} - ALLOWED
        assert others == ({"libarrow", "libparquet"} if path.name == "arrow.so" else set()), path


def test_no_binary_knows_where_it_was_built(alone):
    for path in binaries(alone):
        assert bytes(ROOT) not in path.read_bytes(), path
        searched = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "-d", path))
        assert all(part.startswith("$ORIGIN") for text in searched for part in text.split(":")), (
            path
        )


def test_each_bundled_library_has_its_notices(alone):
    [folder] = alone.glob("lib/*/site-packages/headrace-*.dist-info/licenses/bundled")
    rows = (folder / "README.md").read_text().splitlines()
    for path in alone.glob("lib/*/site-packages/headrace.libs/*"):
        name = re.sub(r"(-[0-9a-f]{8})?\.so.*", "", path.name)
        row = next(row for row in rows if name in row.replace(",", "").split()[3:])
        notices = [file for file in (folder / row.split()[1]).rglob("*") if file.is_file()]
        assert any(re.search(b"(?i)copyright|public domain", n.read_bytes()) for n in notices), row


def test_the_command_is_native_and_works_in_an_environment(alone, inputs, tmp_path):
    assert (alone / "bin/headrace").read_bytes().startswith(b"\x7fELF")
    check_the_command(inputs, tmp_path / "shards", alone / "bin/headrace")


@pytest.mark.parametrize("scheme", ["--user", "--target", "--prefix"])
def test_the_command_works_in_pips_other_layouts(inputs, tmp_path, scheme):
    place = [scheme] if scheme == "--user" else [scheme, tmp_path]
    pip(PYTHON, "install", "--no-deps", "--no-compile", *place, WHEEL, PYTHONUSERBASE=str(tmp_path))
    check_the_command(inputs, tmp_path / "shards", tmp_path / "bin/headrace")


def test_the_command_names_the_pyarrow_that_it_needs_and_then_uses_it(tmp_path):
    python = new_environment(PYTHON, tmp_path / "venv")
    pip(python, "install", "--no-deps", "--no-compile", WHEEL)
    pq.write_table(pa.table({"number": range(37)}), tmp_path / "a.parquet")
    line = [python.with_name("headrace"), "inspect", tmp_path / "a.parquet", "--json"]
    wanted = re.search("pip install '(.*?)'", run(*line[:-1], code=1))[1]
    pip(python, "install", "--no-compile", wanted)
    assert json.loads(run(*line))["samples"] == 37


# The mounts belong to a namespace of our own, and end with it.
ENTER = """set -e; root=$1; shift
    while [ "$1" != -- ]; do mkdir -p "$root$1"; mount --rbind "$1" "$root$1"; shift; done
    shift; /usr/sbin/chroot "$root" "$@"
"""


@pytest.fixture
def old_root(tmp_path):
    """A root with glibc 2.28, GCC 7's runtime and zlib, and no other library."""
    root = tmp_path / "root"
    for name in ("etc", "lib64", "tmp"):
        (root / name).mkdir(parents=True)
    (root / "etc/hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n")
    (root / "etc/nsswitch.conf").write_text("hosts: files\n")
    sysroot = WORK / "compiler/x86_64-conda-linux-gnu/sysroot/lib64"
    files = [file for name in [*GLIBC, "libnss_files"] for file in sysroot.glob(f"{name}.so.?")]
    files += [WORK / "floor/lib/libstdc++.so.6", WORK / "floor/lib/libgcc_s.so.1"]
    for file in [*files, WORK / "libraries/lib/libz.so.1"]:
        shutil.copy(file, root / "lib64")
    # This Python would prefer the newer copies beside it.
    (root / "etc/ld.so.preload").write_text("/lib64/libstdc++.so.6 /lib64/libgcc_s.so.1\n")
    return root


@pytest.fixture
def in_old_root(old_root, alone, inputs, tmp_path):
    """The words that run a program there. It may write to `tmp_path`/out."""
    (tmp_path / "out").mkdir()
    shared = ["/dev", "/proc", "/sys", PYTHON.parents[1], JOBS.parent, alone, inputs]
    return ["unshare", "-rm", "sh", "-c", ENTER, "sh", old_root, *shared, tmp_path / "out", "--"]


def test_it_works_on_glibc_2_28(in_old_root, alone, inputs, tmp_path):
    python = [*in_old_root, alone / "bin/python"]
    assert (
        run(*python, "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))") == "glibc 2.28\n"
    )
    loaded = run(*python, JOBS, inputs, "headrace", "libraries").splitlines()
    assert [path for path in loaded if "libstdc++" in path] == ["/lib64/libstdc++.so.6"]
    check_the_command(inputs, tmp_path / "out/shards", *in_old_root, alone / "bin/headrace")
    # Every symbol is there, even of what the job did not call.
    every = [path for path in binaries(alone) if path.suffix == ".so" and path.stem != "arrow"]
    run(*python, "-c", "import ctypes, sys; [*map(ctypes.CDLL, sys.argv[1:])]", *every)


@pytest.mark.parametrize(
    "bundle", ["etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt"]
)
def test_https_trusts_the_authorities_of_the_system_and_no_others(
    old_root, in_old_root, alone, inputs, tmp_path, bundle
):
    certificate, key = make_certificate(tmp_path)
    (old_root / bundle).parent.mkdir(parents=True)
    with WebServer(inputs, tls=(certificate, key)) as web:
        verify = [*in_old_root, alone / "bin/headrace", "verify", f"{web.url}/train.tar.gz"]
        assert "install ca-certificates" in run(*verify, code=1)
        shutil.copy(make_certificate(tmp_path / "out")[0], old_root / bundle)
        assert "set ca_file or SSL_CERT_FILE" in run(*verify, code=1)
        assert web.requests == []
        shutil.copy(certificate, old_root / bundle)
        run(*verify)
        assert web.requests


@needs_our_python
@pytest.mark.parametrize(
    "order", [*map(" ".join, itertools.permutations(["headrace", "torch", "cv2", "pyarrow"]))]
)
def test_it_shares_a_process_with_its_peers(among_peers, inputs, order):
    run(among_peers / "bin/python", JOBS, inputs, *order.split() * 2)


@needs_our_python
@pytest.mark.timeout(1800)
def test_the_tests_that_reach_its_libraries_pass(among_peers):
    path = f"{among_peers / 'bin'}:{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "PYTHONPATH": ""}
    print(
        run(
            among_peers / "bin/python",
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            *TESTS,
            cwd=ROOT,
            env=variables,
        )
    )
