import multiprocessing
import random

import pytest

import headrace as hr
from support.archives import members_of, opened, write_tar

pytest_plugins = ["support.servers_fixtures"]
MEMBERS = [(f"{i:03}.bin", random.Random(i).randbytes(30_000)) for i in range(100)]


@pytest.fixture
def cache(web, tmp_path):
    write_tar(tmp_path / "a.tar", MEMBERS)
    hr.storage.configure(cache_dir=tmp_path / "cache")
    return tmp_path / "cache"


def fetched(web):
    count = sum(request.sent for request in web.requests)
    web.requests.clear()
    return count


def test_a_second_pass_fetches_nothing_but_the_version(web, cache):
    assert members_of(f"{web.url}/a.tar") == MEMBERS
    assert 3_000_000 < fetched(web) < 3_600_000
    assert members_of(f"{web.url}/a.tar") == MEMBERS
    assert 0 < fetched(web) < 10


def test_a_file_that_changed_is_fetched_again(web, cache, tmp_path):
    members_of(f"{web.url}/a.tar")
    write_tar(tmp_path / "a.tar", MEMBERS[::-1])
    assert members_of(f"{web.url}/a.tar") == MEMBERS[::-1]


def test_damage_costs_only_time(web, cache):
    members_of(f"{web.url}/a.tar")
    draw = random.Random(0)
    for path in sorted(p for p in cache.rglob("*") if p.is_file()):
        content = bytearray(path.read_bytes())
        at = draw.randrange(min(len(content), draw.choice([24, 10**6])))
        content[at] ^= 0x40
        path.write_bytes(draw.choice([content, content[:at]]))
    assert members_of(f"{web.url}/a.tar") == MEMBERS


def test_a_folder_that_cannot_be_made_costs_only_time(web, cache):
    cache.write_text("a file")
    assert members_of(f"{web.url}/a.tar") == MEMBERS


def test_no_secret_is_stored(web, cache):
    next(iter(opened(f"{web.url}/a.tar?key=SECRET")))[1].read()
    stored = [bytes(p) + p.read_bytes() for p in cache.rglob("*.block")]
    assert stored
    assert b"SECRET" not in b"".join(stored)


def read_twice(url):
    assert [members_of(url), members_of(url)] == [MEMBERS] * 2


def test_ranks_share_one_bound(web, cache, tmp_path):
    write_tar(tmp_path / "b.tar", MEMBERS)
    hr.storage.configure(cache_dir=cache, cache_size=2_000_000)
    context = multiprocessing.get_context("fork")
    urls = [f"{web.url}/{name}.tar" for name in "abab"]
    ranks = [context.Process(target=read_twice, args=(url,)) for url in urls]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    assert [rank.exitcode for rank in ranks] == [0] * 4
    assert 1_000_000 < sum(p.stat().st_size for p in cache.rglob("*") if p.is_file()) <= 2_000_000
