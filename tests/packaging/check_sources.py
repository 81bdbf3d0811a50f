"""The last commit, installed from an sdist and from git. Name this file to pytest to run it.

Each install is a whole build, so run scripts/build first: ccache then has every object.
"""

import os
import shutil
import sys
import tarfile

import pytest

from support.installs import JOBS, ROOT, check_the_command, new_environment, pip, run

pytestmark = pytest.mark.timeout(3600)


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    python = new_environment(sys.executable, folder / "venv")
    pip(python, "install", "build")
    run(
        python,
        "-m",
        "build",
        "--sdist",
        "--outdir",
        folder,
        ROOT,
        env=os.environ | {"PYTHONPATH": ""},
    )
    [made] = folder.glob("*.tar.gz")
    return made


def test_the_sdist_is_the_last_commit(sdist):
    with tarfile.open(sdist) as archive:
        names = {member.name.partition("/")[2] for member in archive if not member.isdir()}
    committed = run("git", "-C", ROOT, "ls-tree", "-rz", "--name-only", "HEAD").split("\0")[:-1]
    assert names == {*committed, "PKG-INFO"}


@pytest.mark.parametrize("source", ["sdist", "git"])
def test_an_install_from_source_does_the_job(source, request, inputs, tmp_path):
    # The flags and the pybind11 of scripts/build, which are part of ccache's keys.
    native = tmp_path / "native.ini"
    native.write_text(f"[binaries]\npybind11-config = '{shutil.which('pybind11-config')}'\n")
    options = ["-Dwerror=true", "-Dgpu_architectures=80", f"--native-file={native}"]
    python = new_environment(sys.executable, tmp_path / "venv")
    pip(
        python,
        "install",
        "--no-cache-dir",
        *(f"--config-settings=setup-args={option}" for option in options),
        request.getfixturevalue("sdist") if source == "sdist" else f"git+{ROOT.as_uri()}",
        TMPDIR=str(tmp_path),
        CCACHE_BASEDIR=str(tmp_path),
        CCACHE_NOHASHDIR="1",
        CCACHE_SLOPPINESS="pch_defines,time_macros",
    )
    run(python, JOBS, inputs, "headrace")
    check_the_command(inputs, tmp_path / "shards", python.with_name("headrace"))
    for binary in tmp_path.glob("venv/lib/*/site-packages/headrace/**/*.so"):
        assert str(tmp_path) not in run("readelf", "-d", binary)
