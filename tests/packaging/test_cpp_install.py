"""Installs what scripts/build has built, and uses it from outside the tree as a C++ user would."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import pytest
from PIL import Image

import headrace as hr
from headrace import nn
from support.archives import write_files, write_tar
from support.command import photo
from support.images import encode
from support.ranks import free_port

ROOT = Path(__file__).parents[2]
MESON = [sys.executable, "-m", "mesonbuild.mesonmain"]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wno-missing-field-initializers"]
MANUAL = (ROOT / "docs/cpp.md").read_text()


def run(*command, cwd=None, **environment):
    options = {"env": os.environ | environment, "stdout": subprocess.PIPE, "text": True}
    return subprocess.run(command, check=True, cwd=cwd, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It lies elsewhere than it was configured for, as one that was moved does."""
    stage = tmp_path_factory.mktemp("stage")
    build = ROOT / "build"
    install = ["install", "-C", build, "--no-rebuild", "--tags=runtime,devel,bin"]
    run(*MESON, *install, "--destdir", stage)
    options = json.loads(run(*MESON, "introspect", build, "--buildoptions"))
    return stage / next(o["value"] for o in options if o["name"] == "prefix").lstrip("/")


@pytest.fixture(scope="module")
def libdir(prefix):
    [library] = prefix.rglob("libheadrace.so")
    return library.parent


def through_pkg_config(compiler, source, libdir, package="headrace"):
    def ask(*words):
        return run("pkg-config", *words, package, PKG_CONFIG_PATH=str(libdir / "pkgconfig")).split()

    # The user's own headers have the names of ours, and come first.
    names = ["base/error.h", "value/value.h", "datapipes/pipe.h", "version.h"]
    own = write_files(source.parent / "own", dict.fromkeys(names, b"#error the user's header\n"))
    flags = [f"-I{own}", *ask("--cflags", "--libs"), f"-Wl,-rpath,{ask('--variable=libdir')[0]}"]
    run(compiler, "-std=c++20", *WARNINGS, source, *flags, "-o", source.with_suffix(""))
    return source.with_suffix("")


def through_cmake(compiler, source, prefix, target="headrace::headrace"):
    [lines] = re.findall(r"```cmake\n(.*?)```", MANUAL, re.DOTALL)
    lines = lines.replace("service.cpp", source.name).replace("headrace::headrace", target)
    start = "cmake_minimum_required(VERSION 3.20)\nproject(user CXX)\n"
    (source.parent / "CMakeLists.txt").write_text(start + lines)
    out = source.parent / "out"
    flags = {"CXX": compiler, "CXXFLAGS": " ".join(WARNINGS)}
    run("cmake", "-S", source.parent, "-B", out, f"-DCMAKE_PREFIX_PATH={prefix}", **flags)
    run("cmake", "--build", out)
    return out / "service"


def program_of_the_manual():
    """Its blocks, on the page's own lines, so that an error points into the page."""
    first, *rest = (
        f'#line {MANUAL.count(chr(10), 0, block.start(1)) + 1} "cpp.md"\n{block[1]}'
        for block in re.finditer(r"```cpp\n(.*?)```", MANUAL, re.DOTALL)
    )
    return f"{first}int main() {{\n{''.join(rest)}}}\n"


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++-19", marks=pytest.mark.long)])
def test_the_blocks_of_the_manual_build_through_pkg_config_and_run(compiler, libdir, tmp_path):
    for shard in range(3):
        members = {}
        for i in range(shard * 4, shard * 4 + 4):
            members |= {f"{i:04}.jpg": photo(i), f"{i:04}.cls": b"%d" % (i % 3)}
        write_tar(tmp_path / f"shards/{shard}.tar", members)
    write_files(tmp_path / "train", {"cat/0000.jpg": photo(0), "dog/0000.jpg": photo(1)})
    (tmp_path / "manual.cpp").write_text(program_of_the_manual())
    program = through_pkg_config(compiler, tmp_path / "manual.cpp", libdir)
    job = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1"}
    # RPC listens two ports above the job's.
    job |= {"MASTER_PORT": str(free_port() - 2), "HEADRACE_RPC_SECRET": secrets.token_hex(16)}
    printed = run(program, cwd=tmp_path, **job)
    assert printed.startswith("0000: a uint8 tensor of shape [3, 24, 32]\n")
    assert printed.endswith("stopped\n")


def write_damaged_shards(folder):
    """Red, green and blue images. Gives the line that the service prints for each good one."""

    def members(numbers):
        colours = [(200, 0, 0), (0, 200, 0), (0, 0, 200)]
        return {f"{i}.jpg": encode(Image.new("RGB", (32, 32), colours[i % 3])) for i in numbers}

    write_tar(folder / "a.tar", members(range(10)) | {"4.jpg": b"no image"})
    write_tar(folder / "b.tar.gz", members(range(10, 20)), "w:gz")
    whole = write_tar(folder / "c.tar", members(range(20, 30))).read_bytes()
    (folder / "c.tar").write_bytes(whole[: whole.index(b"25.jpg") + 600])
    write_tar(folder / "d.tar", members(range(30, 35)))
    return [f"{i} {i % 3}\n" for i in range(35) if i != 4 and not 25 <= i < 30]


def save_finder_of_the_brightest_channel(path):
    convolution, head = nn.Conv2d(3, 3, 4, stride=4, bias=False), nn.Linear(3 * 56 * 56, 3, False)
    with hr.no_grad():
        convolution.weight.copy_(hr.eye(3).view(3, 3, 1, 1).expand(3, 3, 4, 4))
        head.weight.copy_(hr.eye(3).repeat_interleave(56 * 56, dim=1))
    model = nn.Sequential(convolution, nn.Flatten(), head).eval()
    hr.jit.trace(model, hr.zeros(2, 3, 224, 224)).save(path)


@pytest.mark.parametrize("compiler", ["clang++-19", pytest.param("g++", marks=pytest.mark.long)])
def test_the_service_builds_through_cmake_and_resumes_after_sigterm(compiler, prefix, tmp_path):
    source = Path(shutil.copy(ROOT / "examples/service.cpp", tmp_path))
    command = [through_cmake(compiler, source, prefix), "shards", "model.graph", "state.json"]
    one_pass = write_damaged_shards(tmp_path / "shards")
    save_finder_of_the_brightest_channel(tmp_path / "model.graph")
    lines = []
    for number in signal.SIGTERM, signal.SIGINT:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=tmp_path, env={}, **pipes) as service:
            try:
                printed = list(islice(service.stdout, 40))
                mapped = Path(f"/proc/{service.pid}/maps").read_text()
                service.send_signal(number)
                printed += service.stdout
                report = service.stderr.read()
                assert service.wait() == 0, report
            finally:
                service.kill()
        assert f"\n{len(printed)} images, " in report
        assert "4.jpg" in report
        assert "c.tar" in report
        plugins = set(re.findall(r"/\S+/libheadrace_\w+\.so", mapped))
        assert plugins
        assert all(Path(plugin).is_relative_to(prefix) for plugin in plugins)
        lines += printed
        assert Counter(lines) == Counter(islice(cycle(one_pass), len(lines)))


@pytest.mark.long
def test_the_lite_runtime_builds_both_ways(prefix, libdir, tmp_path):
    source = Path(shutil.copy(ROOT / "examples/run_graph.cpp", tmp_path))
    hr.jit.trace(lambda x: x @ x, hr.ones(2, 2)).save(tmp_path / "square")
    hr.tensor([[1.0, 2], [3, 4]]).numpy().tofile(tmp_path / "x")
    for program in (
        through_cmake("g++", source, prefix, "headrace::lite"),
        through_pkg_config("clang++-19", source, libdir, "headrace-lite"),
    ):
        assert run(program, "square", "x", "2", "2", cwd=tmp_path) == "7 10\n15 22\n"


@pytest.mark.long
def test_each_header_compiles_alone(prefix):
    for header in (prefix / "include/headrace").glob("*.h"):
        text = f"#include <headrace/{header.name}>\nint version = HEADRACE_VERSION_MINOR;\n"
        command = ["g++", "-std=c++20", "-fsyntax-only", *WARNINGS, f"-I{prefix}/include"]
        subprocess.run([*command, "-xc++", "-"], input=text, text=True, check=True)


def test_cmake_takes_this_version_for_any_earlier_one_and_for_no_later(prefix, tmp_path):
    asked = {"0.0.1": 1, hr.__version__: 1, "99": 0, "0.0.1...99": 1, f"0...<{hr.__version__}": 0}
    lines = ["cmake_minimum_required(VERSION 3.20)", "project(user NONE)"]
    [config] = prefix.rglob("headraceConfig.cmake")
    for version in asked:
        lines += [f"find_package(headrace {version} QUIET PATHS {config.parent} NO_DEFAULT_PATH)"]
        lines += ['message(STATUS "found ${headrace_FOUND}")']
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    printed = run("cmake", "-S", tmp_path, "-B", tmp_path / "out")
    assert list(map(int, re.findall(r"found (\d)", printed))) == list(asked.values())


def test_the_sonames_and_the_headers_hold_the_whole_version(prefix, libdir):
    for name in "libheadrace.so", "libheadrace_lite.so":
        assert f"soname: [{name}.{hr.__version__}]" in run("readelf", "-d", libdir / name)
    numbers = re.findall(r"#define \w+ (\d+)", (prefix / "include/headrace/version.h").read_text())
    assert ".".join(numbers) == hr.__version__


def test_the_libraries_export_only_what_is_in_their_namespace(libdir):
    for name in "libheadrace.so", "libheadrace_lite.so":
        symbols = run("nm", "-Dj", "--defined-only", libdir / name).split()
        assert len(symbols) > 100
        assert [symbol for symbol in symbols if not re.match(r"_Z\w{0,9}?NK?2hr", symbol)] == []


def test_the_commands_are_installed_and_need_no_python(prefix):
    for name in "headrace", "headrace-lite":
        assert run(prefix / "bin" / name, "--version") == f"{name} {hr.__version__}\n"
        assert "python" not in run("ldd", prefix / "bin" / name)


def test_only_public_headers_are_installed_and_they_need_no_other_library(prefix):
    include = prefix / "include"
    assert [folder.name for folder in include.iterdir()] == ["headrace"]
    roots = include / "headrace/headrace.h", include / "headrace/lite.h"
    listing = run("g++", "-std=c++20", "-M", f"-I{include}", *roots)
    used = {Path(word) for word in listing.split()}
    assert {path for path in used if path.is_relative_to(include)} == set(include.rglob("*.h"))
    assert not re.search(r"/(boost|fmt|hwy|tbb)/|(archive|jpeglib|simdjson|spng)\.h", listing)
    defining = [path.name for path in include.rglob("*.h") if "#define" in path.read_text()]
    assert defining == ["version.h"]


def test_every_missing_package_is_named_on_one_apt_line(tmp_path):
    # The compiler is told that it lacks the header-only libraries, and pkg-config finds nothing.
    compiler = tmp_path / "c++"
    compiler.write_text(
        "#!/bin/sh\n"
        'for a; do case $a in *.cpp) grep -qE "dlpack|asio" "$a" && exit 1;; esac; done\n'
        'exec g++ "$@"\n'
    )
    compiler.chmod(0o755)
    hidden = {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": "", "CXX": str(compiler)}
    with pytest.raises(subprocess.CalledProcessError) as caught:
        run(*MESON, "setup", tmp_path / "build", ROOT, **hidden)
    named = set(re.search("sudo apt-get install (.*)", caught.value.stdout)[1].split())
    assert named >= {"libarchive-dev", "libboost-dev", "libdlpack-dev", "libhwy-dev", "libtbb-dev"}
    assert named <= set((ROOT / "scripts/setup").read_text().split())
