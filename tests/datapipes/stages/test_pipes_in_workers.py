"""Every kind of source and member, sent to workers, gives what a plain loop gives."""

import io
import zipfile

import pytest

import headrace as hr
from headrace.datapipes import ListDirFiles
from support.archives import image_bytes, write_files, write_tar


def fields(number):
    return {f"{number}.png": image_bytes(number), f"{number}.json": b'{"id": %d}' % (number << 63)}


def content(pair):
    return pair[1].read()


def is_not_one(key):
    return key != "1"


def plain(sample):
    return {k: v.tolist() if isinstance(v, hr.Tensor) else v for k, v in sample.items()}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources")
    write_tar(root / "a.tar", fields(0) | fields(1))
    write_tar(root / "b.tgz", fields(2) | fields(3), "w:gz")
    with zipfile.ZipFile(root / "c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in fields(4).items():
            archive.writestr(name, data)
    return write_files(root, {f"images/{i % 2}/{i}.png": image_bytes(i) for i in range(3)})


@pytest.mark.parametrize(
    "options",
    [{"worker_type": "thread"}, {"worker_type": "process"}, {"multiprocessing_context": "spawn"}],
    ids=str,
)
def test_workers_give_what_a_loop_gives(root, options):
    def loaded(pipe):
        return list(hr.DataLoader(pipe, batch_size=None, num_workers=2, **options))

    members = ListDirFiles(root).load_files().read_from_archive()
    samples = members.group_by_key().filter(is_not_one, key="__key__").shuffle(3).decode()
    opened = [hr.datasets.open(root / name).shuffle().decode() for name in ("a.tar", "images")]
    for pipe in (samples, *opened):
        assert list(map(plain, loaded(pipe))) == list(map(plain, pipe)) != []
    streams = [stream for _, stream in loaded(members)]
    assert all(isinstance(stream, io.BufferedIOBase) for stream in streams)
    assert [stream.read() for stream in streams] == loaded(members.map(content))
    assert loaded(members.map(content)) == [data for i in range(5) for data in fields(i).values()]
