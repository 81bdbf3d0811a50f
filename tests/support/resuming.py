"""Small datasets, and ways to stop a loader and go on in another."""

import json

import headrace as hr
from headrace import transforms as T
from headrace.datapipes import ListDirFiles
from support.archives import image_bytes, write_tar

AUGMENT = T.Compose([T.RandomResizedCrop(4), T.RandomHorizontalFlip()])


def write_shards(root, sizes=(9, 2, 14, 6), suffix=".tar", bad=()):
    """Sample i has a picture and the class i."""
    first = 0
    for number, size in enumerate(sizes):
        members = {}
        for i in range(first, first + size):
            members[f"{i:04}.png"] = b"\x89PNG\r\n\x1a\n" if i in bad else image_bytes(i, (12, 8))
            members[f"{i:04}.cls"] = b"%d" % i
        write_tar(root / f"{number}{suffix}", members, "w:gz" if suffix == ".tgz" else "w")
        first += size
    return root


def stream_of(root):
    return ListDirFiles(str(root), ["*.tar", "*.tgz"]).load_files().read_from_tar().group_by_key()


def augmented(pipe):
    return pipe.decode().map(AUGMENT, key="png").select("png", "cls")


def plain(thing):
    """Lists and numbers, which compare exactly."""
    if isinstance(thing, dict):
        return {name: plain(part) for name, part in thing.items()}
    if isinstance(thing, (list, tuple)):
        return [plain(part) for part in thing]
    return thing.tolist() if hasattr(thing, "tolist") else thing


def through_json(state):
    return json.loads(json.dumps(state, sort_keys=True))


def epochs(loader, count):
    return [[plain(batch) for batch in loader] for _ in range(count)]


def stopped(loader, batches):
    """So many batches, and the state after them."""
    iterator = iter(loader)
    head = [plain(next(iterator)) for _ in range(batches)]
    state = through_json(loader.state_dict())
    loader.close()
    return head, state


def resumed(loader, state):
    loader.load_state_dict(state)
    return loader


def every_state(loader, count):
    """The batches of `count` epochs, and at each point a state with the epochs that are left."""
    runs, points = [], []
    for epoch in range(count):
        points.append((through_json(loader.state_dict()), epoch, 0))
        runs.append([])
        iterator = iter(loader)
        points.append((through_json(loader.state_dict()), epoch, 0))
        for batch in iterator:
            runs[-1].append(plain(batch))
            points.append((through_json(loader.state_dict()), epoch, len(runs[-1])))
    return runs, [(state, [runs[at][done:], *runs[at + 1 :]]) for state, at, done in points]


def check_every_stop(make, make_again=None, count=3, stride=1):
    """`make` and `make_again` build loaders, each with a dataset and a sampler of its own."""
    with make() as loader:
        runs, points = every_state(loader, count)
    with make() as loader:
        assert epochs(loader, count) == runs, "asking for states changed the run"
    for number, (state, rest) in list(enumerate(points))[::stride]:
        with resumed((make_again or make)(), state) as loader:
            assert epochs(loader, len(rest)) == rest, f"stop {number}"
    return runs


def rows(batches):
    """The samples of collated dicts."""
    return [dict(zip(batch, row)) for batch in batches for row in zip(*batch.values())]


def loader_of(pipe, batch_size=4, **options):
    return hr.DataLoader(pipe, batch_size=batch_size, **options)
