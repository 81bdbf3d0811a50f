import pytest

from support.ranks import Ranks


@pytest.fixture(scope="module")
def pool():
    """Four processes, which a file's tests share."""
    with Ranks(4) as started:
        yield started
        assert started.end() == [0] * 4


@pytest.fixture
def ranks(request, pool, tmp_path):
    """A job of as many of them as `on_ranks` asks for. The next test may get the same one."""
    if pool.job is None or len(pool.job) != request.param:
        pool.job = pool.first(request.param).join(tmp_path)
    return pool.job
