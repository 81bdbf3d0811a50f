"""Stages under a loader: any workers, errors of single samples, the cache, and restored states."""

import io
import os
import pickle
import random
import warnings

import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

import headrace as hr
import headrace.datapipes as dp
from headrace import transforms as T
from support.archives import image_bytes, opened, write_tar

pytest_plugins = ["support.servers_fixtures"]

WORKERS = [
    {"num_workers": 0},
    {"num_workers": 3, "worker_type": "thread"},
    {"num_workers": 2, "worker_type": "process"},
]


def numbers(count):
    return dp.SequenceWrapper(range(count))


def plain(thing):
    if isinstance(thing, dict):
        return {name: plain(field) for name, field in thing.items()}
    if isinstance(thing, (list, tuple)):
        return [plain(item) for item in thing]
    return thing.tolist() if hasattr(thing, "tolist") else thing


def number(sample):
    return sum(str(plain(sample)).encode()) % 1009


def tokens(x):
    return [x] * (x % 5)


def fragile(x):
    if x % 17 == 3:
        raise hr.DataError(f"{x} is broken")
    return x


def doubled(xs):
    return [2 * x for x in xs]


def random_pipe(rng, depth):
    if depth == 0:
        return rng.choice([dp.SequenceWrapper, dp.IterableWrapper])(
            range(20, rng.randrange(30, 120))
        )
    pipe, size = random_pipe(rng, depth - 1), rng.randrange(2, 9)
    stages = [
        lambda: pipe.map(fragile),
        lambda: pipe.map(doubled, batch_size=size),
        lambda: pipe.filter(tokens),
        lambda: pipe.enumerate().filter(tokens, key=0),
        lambda: pipe.flat_map(tokens).take(150),
        lambda: pipe.shuffle(size).skip(size),
        lambda: pipe.batch(size).collate().unbatch(),
        lambda: pipe.map(tokens).bucket(4 * size, buffer_size=20),
        lambda: pipe.map(tokens).pack(size, overlong="split", buffer_rows=4),
        lambda: pipe.map(tokens).pack(size, dense=True),
        lambda: pipe.shuffle(size).cache().repeat(2),
        lambda: pipe.concat(random_pipe(rng, 1)),
        lambda: pipe.zip(pipe.shuffle(size)),
        lambda: pipe.interleave(random_pipe(rng, 1)),
        lambda: pipe.mix(random_pipe(rng, 1), on_end=rng.choice(["drain", "stop", "restart"])),
    ]
    return rng.choice(stages)().map(number)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(25))
def test_random_pipes_give_the_same_batches_with_any_workers(seed):
    pipe = random_pipe(random.Random(seed), 4)
    runs = []
    for options in WORKERS:
        with hr.DataLoader(
            pipe, 5, seed=seed, on_error="skip", max_error_share=1, **options
        ) as loader:
            runs.append([plain(list(loader)) for _ in range(2)])
    assert runs[0] == runs[1] == runs[2], pipe


def coin(_):
    return random.random() < 0.5


def test_two_filters_draw_apart_and_alike_for_any_number_of_processes():
    pipe = numbers(32).filter(coin).filter(lambda _: True).repeat(20).filter(coin).filter(coin)
    runs = [list(hr.DataLoader(pipe, None, num_workers=count)) for count in (1, 3)]
    assert runs[0] == runs[1] and 50 < len(runs[0]) < 110


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "stage",
    [
        lambda pipe: pipe.filter(lambda _: True),
        lambda pipe: pipe.flat_map(lambda x: [x]),
        lambda pipe: pipe.map(list, batch_size=4),
        lambda pipe: pipe.batch(4).unbatch(),
        lambda pipe: pipe.shuffle(3).batch(4).unbatch().cache(),
        lambda pipe: pipe.bucket(200).unbatch(),
        lambda pipe: pipe.map(lambda x: [x]).pack(1).map(lambda row: row["tokens"].tolist()[0]),
        lambda pipe: pipe.zip(numbers(50).shuffle(2)).map(lambda pair: pair[0]),
    ],
)
def test_a_sample_that_fails_takes_no_other_with_it(stage):
    pipe = stage(numbers(40).map(fragile))
    loader = hr.DataLoader(pipe, None, num_workers=2, on_error="skip", max_error_share=1)
    assert sorted(loader) == [x for x in range(40) if x not in (3, 20, 37)]
    with pytest.raises(hr.DataError, match="3 is broken"):
        list(hr.DataLoader(pipe, None, num_workers=2))


@pytest.mark.filterwarnings("ignore")
def test_an_image_that_fails_after_bucket_leaves_its_batch_short():
    files = [{"cls": b"%d" % i, "png": b"ruined" if i == 2 else image_bytes(i)} for i in range(4)]
    pipe = dp.Decoder(files).bucket(100, key="cls").collate()
    [batch] = hr.DataLoader(pipe, None, num_workers=1, on_error="skip", max_error_share=1)
    assert batch["cls"].tolist() == [0, 1, 3]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    root = tmp_path_factory.mktemp("images")
    for shard in range(3):
        members = {}
        for i in range(4 * shard, 4 * shard + 4):
            members |= {f"{i}.cls": b"%d" % i, f"{i}.jpg": image_bytes(i, (64, 48), "JPEG")}
        write_tar(root / f"{i}.tar", members)
    return dp.ListDirFiles(root).load_files().read_from_tar().group_by_key()


@pytest.mark.parametrize("options", WORKERS, ids=str)
@pytest.mark.parametrize(
    "stage",
    [lambda pipe: pipe.cache(), lambda pipe: pipe.filter(lambda s: s["jpg"].shape[0] == 3)],
    ids=["cache", "filter"],
)
def test_keeping_decoded_pixels_changes_no_result(images, stage, options):
    def epochs(pipe):
        train = T.Compose([T.RandomResizedCrop(16), T.RandomHorizontalFlip(), T.ToTensor()])
        loader = hr.DataLoader(pipe.shuffle(5).map(train, key="jpg"), 4, **options)
        return [plain(list(loader)) for _ in range(2)]

    for pipe in (images.decode(), images.decode().map(T.Resize(32), key="jpg")):
        assert epochs(stage(pipe)) == epochs(pipe)


def test_names_and_labels_are_judged_without_the_workers(images):
    decoded = images.decode().map(T.Resize(8), key="jpg")
    for key, wanted in (("__key__", "7"), ("cls", 7)):
        pipe = decoded.filter(wanted.__eq__, key=key)
        loader = hr.DataLoader(pipe, 4, num_workers=2)
        assert "filter" in loader.explain().partition("work, ")[0]
        assert plain(list(loader)) == plain(
            [hr.default_collate([s for s in decoded if s["cls"] == 7])]
        )


class Logged:
    """Notes each call in a file, which workers of any kind can append to."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def __call__(self, sample):
        with self.path.open("a") as file:
            file.write(".")
        return np.full(100, number(sample))

    def calls(self):
        return self.path.stat().st_size


@pytest.mark.parametrize(
    "options", [*WORKERS, {"num_workers": 2, "multiprocessing_context": "spawn"}], ids=str
)
def test_a_cache_spares_the_work_of_later_epochs(tmp_path, images, options):
    work = Logged(tmp_path / "log")
    indexed = numbers(8).map(work).cache().shuffle()
    streamed = images.select("cls").shuffle(5).map(work).cache()
    loader = hr.DataLoader(indexed.concat(streamed), 4, **options)
    first, second = (sorted(row for batch in loader for row in plain(batch)) for _ in range(2))
    assert first == second and work.calls() == len(first) == 20


def test_a_full_cache_keeps_what_it_has_and_computes_the_rest(tmp_path):
    work = Logged(tmp_path / "log")
    pipe = numbers(100).map(work).cache(40_000)
    assert plain(list(pipe)) == plain(list(pipe))
    # Each array is 800 bytes.
    assert 100 + 50 <= work.calls() <= 100 + 70


def test_a_change_to_a_sample_or_to_the_pipe_does_not_reach_the_cache(images):
    resize = T.Resize((8, 8))
    pipe = images.decode().map(resize, key="jpg").cache()
    expected = plain(list(pipe))
    for sample in pipe:
        sample["jpg"].numpy()[:] = 0
    assert plain(list(pipe)) == expected
    resize.size = (4, 4)
    assert next(iter(pipe))["jpg"].shape == (3, 4, 4)
    with pytest.raises(ValueError, match="RandomResizedCrop.*Put cache.. before it"):
        images.decode().map(T.RandomResizedCrop(8), key="jpg").cache()


def test_a_pickled_cache_starts_empty_once_its_memory_is_gone(tmp_path):
    work = Logged(tmp_path / "log")
    pipe = numbers(5).map(work).cache()
    expected, pickled = plain(list(pipe)), pickle.dumps(pipe)
    del pipe
    assert plain(list(pickle.loads(pickled))) == expected and work.calls() == 10


def bytes_read():
    with open("/proc/self/io") as file:
        return int(file.readline().split()[1])


def frame_at_four_seconds(file):
    with av.open(file) as video:
        video.seek(4 * av.time_base)
        return VideoReformatter().reformat(next(video.decode(video=0)), format="rgb24").to_ndarray()


def test_a_clip_is_read_from_a_tar_member_without_reading_it_whole(tmp_path):
    file, rng = io.BytesIO(), np.random.default_rng(0)
    with av.open(file, "w", "mp4") as video:
        track = video.add_stream("mjpeg", 25, width=256, height=256, pix_fmt="yuvj420p")
        for _ in range(200):
            frame = av.VideoFrame.from_ndarray(rng.integers(0, 256, (256, 256, 3), np.uint8))
            video.mux(track.encode(frame))
        video.mux(track.encode())
    data = file.getvalue()
    shard = write_tar(tmp_path / "a.tar", {"0.cls": b"3", "0.mp4": data})
    pipe = opened(shard).read_from_tar().group_by_key().decode().as_stream("mp4")
    pipe = pipe.map(frame_at_four_seconds, key="mp4")
    expected = frame_at_four_seconds(io.BytesIO(data))
    before = bytes_read()
    [sample] = pipe
    assert 0 < bytes_read() - before < len(data) / 5
    [loaded] = hr.DataLoader(pipe, None, num_workers=2, timeout=30)
    assert np.array_equal(sample["mp4"], expected) and np.array_equal(loaded["mp4"], expected)


class Counting(dp.DataPipe):
    def __init__(self):
        self.at = self.read = 0

    def __iter__(self):
        while self.at < 500:
            self.at += 1
            self.read += 1
            yield self.at
        self.at = 0

    def state_dict(self):
        return {"at": self.at}

    def load_state_dict(self, state):
        self.at = state["at"]


def resumed(make, stop):
    loader = hr.DataLoader(make(), 10)
    batches = iter(loader)
    given = [next(batches) for _ in range(stop)]
    again = hr.DataLoader(make(), 10)
    again.load_state_dict(loader.state_dict())
    return [x for batch in [*given, *again] for x in batch.tolist()]


@pytest.mark.parametrize("stop", [1, 40])
def test_an_iterable_is_restored_by_its_own_state_or_else_replayed(stop):
    sources = []

    def make():
        sources.append(Counting())
        return sources[-1].filter(bool)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert resumed(make, stop) == list(range(1, 501))
    assert sources[1].read <= 500 - 10 * stop + 32
    with pytest.warns(UserWarning, match="range has no state_dict"):
        assert resumed(lambda: dp.IterableWrapper(range(500)), stop) == list(range(500))


def test_shards_come_from_a_brace_range_of_urls_whose_secrets_stay_hidden(tmp_path, web):
    for i in range(3):
        write_tar(tmp_path / f"{i}.tar", {f"{i}.cls": b"%d" % i})
    pattern = f"{web.url}/{{0..2}}.tar?signature=secret"
    for files in (dp.ListDirFiles(pattern).load_files(), dp.LoadFilesFromDisk([pattern])):
        pipe = files.read_from_tar().group_by_key().decode().filter(bool, key="cls").cache()
        samples = list(hr.DataLoader(pipe.repeat(2), None, num_workers=2))
        assert [sample["cls"] for sample in samples] == [1, 2, 1, 2]
        assert "secret" not in repr((pipe, samples, [path for path, _ in files]))
        whole = hr.DataLoader(files.map(lambda file: file.read(), key=1), 3, num_workers=1)
        assert list(next(iter(whole))[1]) == [
            (tmp_path / f"{i}.tar").read_bytes() for i in range(3)
        ]


def test_a_named_pipe_in_a_list_refuses_a_state(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(hr.Error, match="pipe"):
        hr.DataLoader(opened(tmp_path / "pipe").read_from_tar(), None).state_dict()
