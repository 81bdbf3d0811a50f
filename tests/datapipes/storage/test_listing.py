import os
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import headrace as hr
import headrace.datapipes as dp
from headrace.datapipes import ListDirFiles, LoadFilesFromDisk
from support.archives import write_files


@pytest.fixture
def root(tmp_path):
    names = ["b.tar", "a.tar", "a.txt", "sub/c.tar", "sub/deep/d.txt", "sub.tar", ".hidden"]
    return write_files(tmp_path / "root", {name: name.encode() for name in names})


def relative(pipe, root):
    return [os.path.relpath(path, root) for path in pipe]


def test_both_spellings_name_the_same_classes():
    assert dp.iter.ListDirFiles is ListDirFiles
    assert dp.iter.LoadFilesFromDisk is LoadFilesFromDisk
    assert dp.map.Mapper is dp.Mapper


def test_paths_are_sorted_and_masked(root):
    assert relative(ListDirFiles(root), root) == [".hidden", "a.tar", "a.txt", "b.tar", "sub.tar"]
    assert relative(ListDirFiles(root, ["b*", "*.txt"]), root) == ["a.txt", "b.tar"]
    assert list(ListDirFiles(root, "*.tar", recursive=True)) == sorted(
        map(str, root.rglob("*.tar"))
    )


def test_roots_keep_their_order_and_may_be_files(root):
    pipe = ListDirFiles([root / "sub", str(root / "a.tar"), root / "a.txt"], "*.tar")
    assert relative(pipe, root) == ["sub/c.tar", "a.tar"]


def test_abspath_resolves_against_the_working_folder(root, monkeypatch):
    monkeypatch.chdir(root)
    assert list(ListDirFiles("./sub/")) == ["./sub/c.tar"]
    assert list(ListDirFiles("./sub/", abspath=True)) == [os.path.abspath("sub/c.tar")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        ListDirFiles([tmp_path, tmp_path / "nowhere"])


def test_links_are_followed_but_loops_add_nothing(root, tmp_path):
    expected = relative(ListDirFiles(root, recursive=True), root)
    write_files(tmp_path, {"outside/e.txt": b"", "beside.txt": b""})
    links = {"sub/up": "..", "above": "..", "alias": "sub", "self": "self", "z": "../outside"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert relative(ListDirFiles(root, recursive=True), root) == [*expected, "z/e.txt"]


def test_a_dangling_link_fails_when_it_is_read(tmp_path):
    (tmp_path / "gone.txt").symlink_to("missing")
    with pytest.raises(FileNotFoundError, match="gone.txt"):
        list(ListDirFiles(tmp_path).load_files().decode())


def test_a_named_pipe_is_not_listed(tmp_path):
    os.mkfifo(tmp_path / "fifo.txt")
    assert list(ListDirFiles(tmp_path)) == []


def test_a_device_is_not_read():
    with pytest.raises(hr.DataError, match="/dev/zero.*device"):
        next(iter(LoadFilesFromDisk(["/dev/zero"])))[1].read()


def test_what_desktops_leave_behind_is_not_listed(tmp_path):
    names = ["a.jpg", "._a.jpg", ".DS_Store", "Thumbs.db", "__MACOSX/a.jpg"]
    write_files(tmp_path, dict.fromkeys(names, b""))
    assert relative(ListDirFiles(tmp_path, recursive=True), tmp_path) == ["a.jpg"]


def test_names_that_are_not_utf8_survive(tmp_path):
    name = os.fsdecode(b"caf\xe9/\xff.txt")
    write_files(tmp_path, {name: b"text"})
    pipe = ListDirFiles((tmp_path / name).parent).map(lambda path: path).load_files().decode()
    assert list(pipe) == [(str(tmp_path / name), "text")]


def test_path_objects_can_be_loaded(root):
    assert list(LoadFilesFromDisk([root / "a.txt"]).decode()) == [(str(root / "a.txt"), "a.txt")]


def test_a_pickled_listing_keeps_the_files_that_it_found(root):
    pipe = ListDirFiles(root, "*.tar")
    (root / "new.tar").touch()
    assert relative(pickle.loads(pickle.dumps(pipe)), root) == ["a.tar", "b.tar", "sub.tar"]


@pytest.mark.parametrize("mask", ["**/*.tar", "sub/c.tar"])
def test_a_mask_that_no_name_can_match_is_refused(root, mask):
    with pytest.raises(ValueError, match="can match no file's name"):
        ListDirFiles(root, mask, recursive=True)


@given(st.sets(st.text("ab\x01é", min_size=1, max_size=12), max_size=20), st.text("ab", max_size=9))
def test_names_come_in_the_order_of_their_bytes(tmp_path_factory, names, start):
    root = tmp_path_factory.mktemp("names")
    write_files(root, {f"c/{start}{name}.png": b"" for name in [*names, "a"]})
    found = hr.datasets.ImageFolder(root).samples
    assert [path for path, _ in found] == sorted(map(str, root.glob("c/*")), key=os.fsencode)
