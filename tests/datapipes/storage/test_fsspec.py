import os
import zipfile

import fsspec
import numpy as np
import pytest
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem

import headrace as hr
from headrace.datapipes import ListDirFiles
from support.archives import image_bytes, members_of, opened, write_files, write_tar

pytest_plugins = ["support.servers_fixtures"]
pytestmark = pytest.mark.usefixtures("own_storage")
IMAGES = {f"images/{i % 2}/{i}.png": image_bytes(i) for i in range(12)}


def batches(root, **options):
    loader = hr.DataLoader(hr.datasets.ImageFolder(root), 4, **options)
    return np.stack([np.asarray(images) for images, _ in loader])


def test_a_scheme_that_fsspec_knows_needs_no_registering(tmp_path):
    members = [("a.txt", b"one"), ("b.txt", os.urandom(300_000))]
    memory = fsspec.filesystem("memory")
    memory.pipe("/known/deep/a.tar", write_tar(tmp_path / "a.tar", members).read_bytes())
    assert list(ListDirFiles("memory://known")) == []
    assert list(ListDirFiles("memory://known", recursive=True)) == ["memory://known/deep/a.tar"]
    assert members_of("memory://known/deep/a.tar") == members
    assert [x["__key__"] for x in hr.datasets.open("memory://known/*/*.tar")] == ["a", "b"]
    with pytest.raises(FileNotFoundError, match="known/gone"):
        members_of("memory://known/gone")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2, "worker_type": "thread"},
        {"num_workers": 2, "worker_type": "process"},
        {"num_workers": 2, "worker_type": "process", "multiprocessing_context": "spawn"},
    ],
    ids=["none", "threads", "fork", "spawn"],
)
def test_a_registered_filesystem_serves_every_kind_of_worker(tmp_path, options):
    write_files(tmp_path, IMAGES)
    hr.storage.register("lab", DirFileSystem(tmp_path, LocalFileSystem()))
    assert np.array_equal(batches("lab://images", **options), batches(tmp_path / "images"))


def test_an_asynchronous_filesystem_survives_a_fork(web, tmp_path):
    write_files(tmp_path, {f"{i}.txt": b"%d" % i for i in range(4)})
    hr.storage.register("http", fsspec.filesystem("http"))
    pipe = opened(*(f"{web.url}/{i}.txt" for i in range(4))).decode()
    assert [text for _, text in pipe] == list("0123")
    loader = hr.DataLoader(pipe, None, num_workers=2, worker_type="process")
    assert [text for _, text in loader] == list("0123")
    assert all("aiohttp" in request.headers["user-agent"] for request in web.requests)


def test_its_failure_is_never_skipped_and_shows_no_secret(tmp_path):
    class Failing(LocalFileSystem):
        def cat_file(self, path, start, end):
            raise OSError("no route to https://me:SECRET@host/a?sig=SECRET today")

    write_files(tmp_path, IMAGES)
    hr.storage.register("file", Failing())
    with pytest.raises(hr.NetworkError, match="OSError: no route to https://host/a today"):
        batches(f"file://{tmp_path}/images", on_error="skip")


def test_a_filesystem_that_ignores_ranges_is_refused(tmp_path):
    class Whole(LocalFileSystem):
        def cat_file(self, path, start, end):
            return super().cat_file(path)

    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "one")
        archive.writestr("b.txt", "two")
    hr.storage.register("file", Whole())
    with pytest.raises(hr.NetworkError, match="a.zip.*ignores ranges"):
        list(hr.datasets.open(f"file://{tmp_path}/a.zip"))


def test_a_scheme_that_nobody_knows_is_named():
    with pytest.raises(hr.DataError, match="Protocol not known: nowhere"):
        ListDirFiles("nowhere://a")


def test_only_a_filesystem_can_be_registered():
    with pytest.raises(TypeError, match="not an instance"):
        hr.storage.register("lab", LocalFileSystem)
    with pytest.raises(ValueError, match="not a scheme"):
        hr.storage.register("lab://", LocalFileSystem())
