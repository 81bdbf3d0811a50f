import pickle
import time
import zipfile

import pytest

import headrace as hr
from headrace.datasets import ImageFolder
from support.archives import image_bytes, write_files, write_tar
from support.servers import WebServer
from support.stored_form import store

pytest_plugins = ["support.servers_fixtures"]

IMAGES = {f"{name}/{i}.png": image_bytes(i) for name in ("cat", "dog", "dog/x") for i in range(20)}


@pytest.fixture
def shards(tmp_path):
    def members(first):
        return {f"{i}.{f}": b"%d" % i * 2000 for i in range(first, first + 100) for f in "xy"}

    return [write_tar(tmp_path / f"data/{i}.tar", members(100 * i)) for i in range(3)]


def contents(samples):
    return [(sample["__key__"], sample["x"], sample["y"]) for sample in samples]


def pixels(samples):
    return [(image.numpy().tobytes(), label) for image, label in samples]


def targets(server):
    return {request.target for request in server.requests}


def test_a_remote_sample_costs_its_index_and_its_own_bytes(web, shards):
    store(shards)
    dataset = hr.datasets.open(f"{web.url}/data/{{0..2}}.tar")
    assert len(dataset) == 300 and not targets(web) & {"/data/1.tar", "/data/1.tar.idx"}
    web.requests.clear()
    assert contents([dataset[150]]) == [("150", b"150" * 2000, b"150" * 2000)]
    assert targets(web) == {"/data/1.tar", "/data/1.tar.idx"}
    assert sum(request.sent for request in web.requests) < shards[1].stat().st_size / 10


@pytest.mark.parametrize("worker_type", ["thread", "process"])
def test_a_remote_dataset_shuffles_as_a_local_one(web, shards, worker_type):
    store(shards)
    pipe = hr.datasets.open(f"{web.url}/data/{{0..2}}.tar").shuffle()
    with hr.DataLoader(pipe, batch_size=None, num_workers=2, worker_type=worker_type) as loader:
        assert contents(loader) == contents(hr.datasets.open(shards).shuffle())


def test_remote_tars_need_indexes_for_random_access(web, shards):
    url = f"{web.url}/data/{{0..2}}.tar"
    stream = hr.datasets.open(url)
    with pytest.raises(TypeError):
        stream[0]
    assert not any("/2.tar" in target for target in targets(web))
    assert contents(stream) == contents(hr.datasets.open(shards))
    store(shards)
    (shards[0].parent / "headrace.json").unlink()
    assert hr.datasets.open(url)[299]["__key__"] == "299"


def test_a_server_without_ranges_streams_a_stored_dataset(own_storage, tmp_path, shards):
    store(shards)
    with WebServer(tmp_path, ranges=False) as server:
        dataset = hr.datasets.open(f"{server.url}/data/{{0..2}}.tar")
        assert len(dataset) == 300 and contents(dataset) == contents(hr.datasets.open(shards))


def test_a_remote_shard_that_changes_is_noticed(web, shards):
    store(shards)
    dataset = hr.datasets.open(f"{web.url}/data/{{0..2}}.tar")
    dataset[0]
    for path in shards[:2]:
        path.write_bytes(path.read_bytes().replace(b"99", b"77"))
    with pytest.raises(hr.DataError, match="0.tar.* changed"):
        dataset[50]
    with pytest.raises(hr.DataError, match="1.tar' is not the shard that its index describes"):
        dataset[150]


def test_a_remote_scan_is_cached_by_etag_without_the_urls_secret(web, tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path / "cache"))
    url = f"{web.url}/a.zip?token=hunter2"
    for count in (3, 4):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            for i in range(count):
                archive.writestr(f"{i}.x", b"x")
        dataset = hr.datasets.open(url)
        assert len(dataset) == count
        assert dataset[0] == {"__key__": "0", "__url__": f"{web.url}/a.zip", "x": b"x"}
        [entry] = (tmp_path / "cache/scans").iterdir()
        assert b"hunter2" not in entry.read_bytes()


def test_an_image_folder_lies_in_a_remote_zip(web, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in IMAGES.items():
            archive.writestr(f"train/{name}", data)
    dataset = ImageFolder(f"{web.url}/a.zip/train")
    expected = pixels(ImageFolder(write_files(tmp_path / "train", IMAGES)))
    assert pixels(dataset) == pixels(hr.DataLoader(dataset, batch_size=None)) == expected
    saved = pickle.dumps(dataset)
    assert pixels(pickle.loads(saved)) == expected
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("README", b"")
    with pytest.raises(hr.NetworkError, match="a.zip' changed"):
        pickle.loads(saved)


def test_an_image_folder_lies_in_s3(seaweed, s3_proxy, tmp_path):
    local = ImageFolder(write_files(tmp_path / "train", IMAGES | {"cat/notes.txt": b""}))
    remote = ImageFolder(seaweed.upload(tmp_path / "train"))
    s3_proxy.requests.clear()
    state = hr.DataLoader(remote).state_dict()
    assert s3_proxy.requests == []
    hr.DataLoader(local).load_state_dict(state)
    assert remote.classes == local.classes and pixels(remote) == pixels(local)
    del remote.samples[1::2], local.samples[1::2]
    s3_proxy.requests.clear()
    with hr.DataLoader(pickle.loads(pickle.dumps(remote)), None, num_workers=2) as loader:
        assert pixels(loader) == pixels(local)
    assert len(s3_proxy.requests) == len(local)


def test_images_in_s3_are_fetched_ahead(seaweed, s3_proxy, tmp_path):
    remote = ImageFolder(seaweed.upload(IMAGES))
    s3_proxy.requests.clear()
    with hr.DataLoader(remote, batch_size=1, num_workers=1) as loader:
        samples = iter(loader)
        next(samples)
        deadline = time.monotonic() + 10
        while len(s3_proxy.requests) < 10 and time.monotonic() < deadline:
            time.sleep(0.01)
        assert len(s3_proxy.requests) >= 10


@pytest.mark.parametrize(
    "workers", [{}, {"num_workers": 2}, {"num_workers": 2, "worker_type": "process"}], ids=str
)
def test_neighbours_share_requests_on_their_way_into_a_pack(web, tmp_path, workers):
    with hr.ShardWriter(tmp_path / "documents") as writer:
        for i in range(4000):
            writer.write({"txt": f"{i:04} "})

    def rows(root):
        pipe = hr.datasets.open(f"{root}/documents").shuffle(block=64, lanes=32)
        loader = hr.DataLoader(pipe.pack(500, dense=True), 8, **workers)
        return [batch["txt"].tolist() for batch in loader]

    assert rows(web.url) == rows(tmp_path)
    # No two of 32 samples in a row are neighbours.
    assert len(web.requests) < 2000


@pytest.mark.parametrize("workers", [0, 2])
def test_samples_that_wait_to_share_a_request_do_not_move_a_saved_position(web, tmp_path, workers):
    with hr.ShardWriter(tmp_path / "documents") as writer:
        for i in range(1500):
            writer.write({"txt": f"{i:04} "})

    def loader(root):
        pipe = hr.datasets.open(f"{root}/documents").shuffle(block=16, lanes=8)
        rows = pipe.filter(lambda text: text[3] != 48, "txt").pack(333, dense=True, eos=0)
        return hr.DataLoader(rows, 4, num_workers=workers, worker_type="thread")

    expected = [batch["txt"].tolist() for batch in loader(tmp_path)]
    first = loader(web.url)
    states = [first.state_dict() for _ in first]
    assert len(states) == len(expected) > 5
    for done, state in enumerate(states[:-1], 1):
        resumed = loader(web.url)
        resumed.load_state_dict(state)
        assert [batch["txt"].tolist() for batch in resumed] == expected[done:]
