import pytest

from support.archives import write_files
from support.command import photos


@pytest.fixture
def source(tmp_path):
    return write_files(tmp_path / "photos", photos())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
