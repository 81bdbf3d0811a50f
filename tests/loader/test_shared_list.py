"""SharedList, and what forked workers cost in memory."""

import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import headrace as hr
from support.parity import flat, output_of

records = st.lists(st.none() | st.integers() | st.text() | st.dictionaries(st.text(), st.binary()))


@given(records, st.data())
def test_it_reads_like_the_list_it_was_made_of(items, data):
    shared = pickle.loads(pickle.dumps(hr.SharedList(iter(items))))
    part = data.draw(st.slices(len(items)))
    assert (len(shared), list(shared), shared[part]) == (len(items), items, items[part])
    assert [shared[-1 - i] for i in range(len(items))] == list(reversed(shared)) == items[::-1]
    assert all(shared.index(item) == items.index(item) for item in items)


def test_it_refuses_bad_indices_and_cannot_be_changed():
    shared = hr.SharedList([[1]])
    shared[0].append(2)
    assert shared[0] == [1]
    for index, error in ((1, IndexError), (-2, IndexError), ("0", TypeError), (0.0, TypeError)):
        with pytest.raises(error):
            shared[index]
    with pytest.raises(TypeError):
        shared[0] = 1


def test_it_is_a_dataset():
    assert flat(hr.DataLoader(hr.SharedList(range(9)), 2, num_workers=2)) == list(range(9))


GROWTH = """
    import gc, json, os, headrace as hr

    def dirty_megabytes():
        with open("/proc/self/smaps_rollup") as file:
            return next(int(line.split()[1]) for line in file if "Private_Dirty" in line) / 1024

    def growth(action):
        before = dirty_megabytes()
        action()
        return dirty_megabytes() - before

    def in_a_worker(action):
        return next(iter(hr.DataLoader([0], num_workers=1, collate_fn=lambda _: growth(action))))

    def in_a_plain_fork(action):
        pid = os.fork()
        if pid == 0:
            os._exit(min(int(growth(action)), 255))
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    plain = [[i] for i in range(2_000_000)]
    shared = hr.SharedList(plain)
    print(json.dumps({
        "list": in_a_worker(lambda: sum(record[0] for record in plain)),
        "shared": in_a_worker(lambda: sum(record[0] for record in shared)),
        "collection": in_a_worker(gc.collect),
        "collection in a plain fork": in_a_plain_fork(gc.collect),
    }))
"""


@pytest.fixture(scope="module")
def growth():
    return json.loads(output_of(GROWTH))


def test_reading_millions_of_records_copies_a_list_but_not_a_shared_list(growth):
    assert growth["list"] > 100 and growth["shared"] < 3


def test_a_collection_in_a_worker_leaves_the_parents_pages_alone(growth):
    assert growth["collection in a plain fork"] > 100 and growth["collection"] < 3
