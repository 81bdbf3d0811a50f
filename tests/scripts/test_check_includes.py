import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_includes.py"


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "target", "allowed"),
    [
        ("loader/a.cpp", "base/b.h", True),
        ("value/a.cpp", "tensor_engine/core/b.h", True),
        ("tensor_engine/graph/a.cpp", "value/b.h", True),
        ("datapipes/stages/a.cpp", "datapipes/model/b.h", True),
        ("tests/base/a.cpp", "loader/b.h", True),
        ("base/a.h", "value/b.h", False),
        ("sampler/a.cpp", "value/b.h", False),
        ("workers/a.cpp", "collate/b.h", False),
        ("datapipes/codecs/a.cpp", "workers/b.h", False),
        ("loader/a.cpp", "tensor_engine/ops/b.h", False),
        ("tensor_engine/ops/a.cpp", "value/b.h", False),
        ("tensor_engine/core/a.cpp", "tensor_engine/ops/b.h", False),
        ("loader/a.cpp", "python/bindings/b.h", False),
        ("loader/a.cpp", "tests/support/b.h", False),
    ],
)
@pytest.mark.parametrize("form", ['#include "{}"', "#  include <{}>"])
def test_an_include_passes_only_in_the_direction_of_the_layout(
    tmp_path, source, target, allowed, form
):
    result = check(tmp_path, {source: "#include <vector>\n" + form.format(target), target: ""})
    assert (result.returncode == 0) == allowed
    assert (f"{source}:2: " in result.stderr and target in result.stderr) != allowed


@pytest.mark.parametrize("target", ["../value/b.h", "base/../value/b.h"])
def test_a_relative_path_is_no_way_around_the_layout(tmp_path, target):
    result = check(tmp_path, {"base/a.h": f'#include "{target}"', "value/b.h": ""})
    assert result.returncode == 1
    assert "is not a file's path from the root" in result.stderr


def test_subfolders_may_not_use_each_other(tmp_path):
    files = {
        "datapipes/model/a.h": '#include "datapipes/stages/b.h"',
        "datapipes/stages/b.h": "",
        "datapipes/stages/b.cpp": '#include "datapipes/model/a.h"',
    }
    result = check(tmp_path, files)
    assert result.returncode == 1
    assert "datapipes/model/a.h:1 uses datapipes/stages/" in result.stderr
    assert "datapipes/stages/b.cpp:1 uses datapipes/model/" in result.stderr


def test_a_new_folder_needs_a_row(tmp_path):
    result = check(tmp_path, {"extras/a.cpp": ""})
    assert result.returncode == 1
    assert "extras/a.cpp: its folder has no row" in result.stderr
