"""Runs the Python blocks of the README and of docs/, each page as one program."""

import io
import re
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
CLASSES = ["cat", "dog", "owl"]


def program_of(text):
    """The page's code alone, on the page's own lines, so that a traceback points into the page."""
    program = ""
    for block in BLOCK.finditer(text):
        program += "\n" * (text.count("\n", 0, block.start(1)) - program.count("\n"))
        program += textwrap.dedent(block[1])
    return program


def jpeg(rng):
    colours = Image.fromarray(rng.integers(0, 256, (4, 4, 3), dtype=np.uint8))
    file = io.BytesIO()
    colours.resize(rng.integers(240, 320, 2).tolist()).save(file, "JPEG")
    return file.getvalue()


def write_datasets(folder):
    rng = np.random.default_rng(0)
    for split, count in (("train", 12), ("val", 4)):
        for name in CLASSES:
            (folder / split / name).mkdir(parents=True)
            for i in range(count):
                (folder / split / name / f"{i:04}.jpg").write_bytes(jpeg(rng))
    (folder / "shards").mkdir()
    for shard in range(3):
        with tarfile.open(folder / f"shards/train-{shard:04}.tar", "w") as tar:
            for i in range(shard * 12, shard * 12 + 12):
                for suffix, data in (("jpg", jpeg(rng)), ("cls", b"%d" % (i % len(CLASSES)))):
                    member = tarfile.TarInfo(f"{i:06}.{suffix}")
                    member.size = len(data)
                    tar.addfile(member, io.BytesIO(data))


def run_page(text, folder):
    write_datasets(folder)
    (folder / "page.py").write_text(program_of(text), encoding="utf-8")
    return subprocess.run([sys.executable, "page.py"], cwd=folder, capture_output=True, text=True)


TEXTS = {
    page.name: page.read_text(encoding="utf-8")
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
}


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if "```python" in text])
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    assert len(BLOCK.findall(TEXTS[page])) == TEXTS[page].count("```python")
    result = run_page(TEXTS[page], tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_broken_example_fails_at_its_line_in_the_page(tmp_path):
    result = run_page(
        "```python\nx = 0\n```\nText.\n- ```\n  ```python\n  1 / x\n  ```\n", tmp_path
    )
    assert result.returncode == 1
    assert "line 7" in result.stderr
    assert "ZeroDivisionError" in result.stderr
