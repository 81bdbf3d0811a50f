"""Installs what scripts/build has built, and uses it from outside the tree as a C++ user would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MESON = [sys.executable, "-m", "mesonbuild.mesonmain"]

PROGRAM = """
#include <headrace/headrace.h>

#include <cstdio>

int main() {
  const hr::Value batch = hr::collate({hr::Dict{{"x", 4}}, hr::Dict{{"x", 2}}});
  const std::int64_t* x = batch["x"].as_tensor().data<std::int64_t>();
  try {
    hr::collate({1, "one"});
  } catch (const hr::CollateError&) {
    std::printf("%ld%ld", x[0], x[1]);
  }
}
"""

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.20)
project(user CXX)
find_package(headrace 0.1 REQUIRED)
add_executable(user main.cpp)
target_link_libraries(user PRIVATE headrace::headrace)
"""


def run(*command, **environment):
    options = {"env": os.environ | environment, "stdout": subprocess.PIPE, "text": True}
    return subprocess.run(command, check=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    build = ROOT / "build"
    run(
        *MESON,
        "install",
        "-C",
        build,
        "--no-rebuild",
        "--tags=runtime,devel,bin",
        "--destdir",
        stage,
    )
    options = json.loads(run(*MESON, "introspect", build, "--buildoptions"))
    return stage / next(o["value"] for o in options if o["name"] == "prefix").lstrip("/")


def test_a_program_builds_through_pkg_config(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text(PROGRAM)
    [description] = prefix.rglob("headrace.pc")
    query = ["pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs", "headrace"]
    flags = run(*query, PKG_CONFIG_PATH=str(description.parent)).split()
    warnings = ["-Wall", "-Wextra", "-Werror"]
    run("g++", "-std=c++20", *warnings, tmp_path / "main.cpp", *flags, "-o", tmp_path / "user")
    assert run(tmp_path / "user", LD_LIBRARY_PATH=str(description.parents[1])) == "42"


def test_a_program_builds_through_cmake(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_LISTS)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "out")
    assert run(tmp_path / "out/user") == "42"


def test_the_command_is_installed_and_needs_no_python(prefix):
    assert run(prefix / "bin/headrace", "--version").startswith("headrace 0.")
    assert "python" not in run("ldd", prefix / "bin/headrace")


def test_only_public_headers_are_installed_and_they_need_no_other_library(prefix):
    include = prefix / "include"
    assert [folder.name for folder in include.iterdir()] == ["headrace"]
    roots = include / "headrace/headrace.h", include / "headrace/lite.h"
    listing = run("g++", "-std=c++20", "-M", f"-I{include}", *roots)
    used = {Path(word) for word in listing.split()}
    assert {path for path in used if path.is_relative_to(include)} == set(include.rglob("*.h"))
    assert not re.search(r"/(boost|fmt|hwy|tbb)/|(archive|jpeglib|simdjson|spng)\.h", listing)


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
