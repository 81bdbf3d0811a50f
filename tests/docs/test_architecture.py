"""docs/architecture.md is a map of the tree, and must not lead to what is gone."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_file_and_folder_that_the_architecture_names_exists():
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", text)
    assert len(paths) > 50
    assert [path for path in paths if not (ROOT / path).exists()] == []
