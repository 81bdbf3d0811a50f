"""Files of the first release, which every later one must read. See docs/reference/stored-form.md.

The expected values are those of runs that were never saved or stopped.
"""

import json
import pickle
import shutil
import struct

import pytest
import xxhash

import headrace as hr
from golden import recipes
from golden.recipes import DATA, GOLDEN
from support.command import refusal, run, tree

pytest_plugins = ["support.servers_fixtures"]

# What comes after each state: up to four batches, and the first of the next epoch.
FOLLOWING = {
    **dict.fromkeys(recipes.FILES, "4 5 6 7 8 9 10 11 0 1"),
    "ImageFolder": "10 4 2 9 11 5 8 3 8 4",
    "iterable": "5 6 7 8 9 10 11 1 2",
    "buffer of files": "3 2 6 7 11 10 8 9 3 1",
    "filter": "1 11 23 7 13 21 15 17 5 23",
    "flat_map": "3 3 1 1 5 5 2 2 2 2",
    "map of lists": "10 2 4 5 9 11 3 8 4 6",
    "batch": "3 2 6 7 11 10 8 9 3 1",
    "bucket": "1 7 10 3 4 9 6 12 12 9",
    "pack": "3 3 3 10 0 0 12 12 12 6 6 6 9 9 9 4 0 0 9 9 9 5 5 10",
    "dense pack": "0 5 5 0 3 3 3 0 10 0 12 12 12 0 6 6 6 0 9 9 9 0 4 0 9 9 9 0 5 5",
    "segment": "11 5 3 10 12 6 9 4 9 5",
    "concat": "14 18 10 11 17 16 12 13 1 0",
    "zip": "107 107 113 121 112 110 111 114 113 101",
    "interleave": "18 10 11 17 16 12 13 1 14",
    "mix": "5 13 0 14 4 1 3 15 4 1",
    "mix again": "1 12 13 0 14 1 0 15 0 10",
    "slices": "110 112 117 117 117 117 122 102 106",
    "repeat": "1 2 1 0 2 2 0 1 2 1",
    "cache": "3 2 6 7 11 10 8 9 3 1",
    "random crop": "18 97 32 19 82 70 84 40 15 17",
    "endless share": "5 25 9 26 27 3 29 31 20 21",
    "shuffle=True": "7 0 11 9 6 1 5 8 5 7",
    "weighted sampler": "14 12 16 21 14 23 6 12 6 15",
    "distributed sampler": "11 22 1 9 15 8 6 21 4 23",
    "replicas": "3 4 103 104 5 6 105 106 1 2",
    "torch": "2 1 4 5 3 10 7 0 8 11",
    "torch with a seed": "7 0 11 9 6 1 5 8 5 7",
}
# The weight and the rate, two steps after the checkpoint.
TRAINED = {
    "SGD": (-0.58042, 0.1),
    "Adam": (0.507964, 0.1),
    "AdamW": (0.50408, 0.1),
    "RMSprop": (0.493983, 0.01),
    "SparseAdam": (0.507964, 0.1),
    "LambdaLR": (0.26244, 0.0166667),
    "MultiplicativeLR": (0.532502, 0.000138889),
    "StepLR": (-0.03933, 0.025),
    "MultiStepLR": (0.06318, 0.025),
    "ConstantLR": (-0.28512, 0.1),
    "LinearLR": (-0.436513, 0.1),
    "ExponentialLR": (0.426853, 0.003125),
    "PolynomialLR": (-0.0859616, 0.025),
    "CosineAnnealingLR": (-0.394551, 0.05),
    "CosineAnnealingWarmRestarts": (-0.343676, 0.0146447),
    "CyclicLR": (-0.26561, 0.0775),
    "OneCycleLR": (-0.448012, 0.0611262),
    "ReduceLROnPlateau": (-0.58042, 0.01),
    "SequentialLR": (-0.60012, 0.09),
    "ChainedScheduler": (0.103992, 0.0147623),
}
LOGITS = [[4.8158, -0.4180, -1.9069], [5.5052, -0.4777, -2.5182]]


def state_of(name):
    return json.loads((GOLDEN / "states" / recipes.state_name(name)).read_text())


@pytest.mark.parametrize("name", recipes.LOADERS)
def test_a_loader_goes_on_from_its_state(name):
    with recipes.LOADERS[name]() as loader:
        loader.load_state_dict(state_of(name))
        assert recipes.following(iter(loader), loader) == FOLLOWING[name]


def test_the_state_of_one_rank_of_two_serves_a_single_one():
    loader = hr.DataLoader(recipes.endless_mix().shard(0, 1), 4)
    loader.load_state_dict(state_of("endless share"))
    expected = [int(word) for word in FOLLOWING["endless share"].split()[:2]]
    assert next(iter(loader)).tolist()[1::2] == expected


@pytest.fixture(scope="module")
def checkpoint():
    return hr.load(GOLDEN / "training.safetensors")


@pytest.mark.parametrize("name", [*recipes.OPTIMIZERS, *recipes.SCHEDULERS])
def test_training_goes_on_from_a_checkpoint(checkpoint, name):
    job = recipes.Training(name)
    for part, it in job.parts.items():
        it.load_state_dict(checkpoint[name][part])
    assert job.run(2) == pytest.approx(TRAINED[name], rel=1e-4)


def test_a_generator_and_a_scaler_go_on_from_a_checkpoint(checkpoint):
    generator = hr.Generator().set_state(checkpoint["generator"])
    assert hr.randint(1000, (4,), generator=generator).tolist() == [987, 807, 145, 498]
    scaler = hr.amp.GradScaler("cpu")
    scaler.load_state_dict(checkpoint["scaler"])
    assert (scaler.get_scale(), scaler.get_growth_interval()) == (8, 5)


def test_a_quantized_model_takes_its_scales_from_a_checkpoint(checkpoint):
    model = recipes.quantized(calibration=recipes.images() / 100)
    assert not hr.allclose(model(recipes.images()), hr.tensor(LOGITS), atol=0.2)
    model.load_state_dict(checkpoint["int8"])
    assert hr.allclose(model(recipes.images()), hr.tensor(LOGITS), atol=0.2)


@pytest.mark.parametrize(("name", "tolerance"), [("optimised", 1e-3), ("int8", 0.2)])
def test_a_graph_for_inference_runs(name, tolerance):
    logits = hr.jit.load(GOLDEN / f"{name}.graph")(recipes.images())
    assert hr.allclose(logits, hr.tensor(LOGITS), atol=tolerance)


def test_pickled_tensors_load():
    dense, sparse, weight = pickle.loads((GOLDEN / "tensors.pickle").read_bytes())
    assert (dense.dtype, dense.tolist()) == (hr.int16, [[0, 3], [1, 4], [2, 5]])
    assert sparse.is_sparse and sparse.to_dense().tolist() == [1.5, 0, 2.5, 0]
    assert (type(weight), weight.dtype, weight.tolist()) == (hr.nn.Parameter, hr.bfloat16, [0.5])


def test_a_pipe_that_another_release_pickled_is_refused():
    with pytest.raises(pickle.UnpicklingError, match=r"pickled by headrace 0\.0\.1, and this is"):
        pickle.loads((GOLDEN / "pipe.pickle").read_bytes())


class WithSlots(hr.datasets.ImageFolder):
    __slots__ = ("note",)


def test_the_stamp_of_a_pickle_keeps_the_slots_of_a_subclass(tmp_path):
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat/0.jpg").touch()
    dataset = WithSlots(tmp_path)
    dataset.note = "kept"
    twin = pickle.loads(pickle.dumps(dataset))
    assert (twin.note, twin.classes) == ("kept", ["cat"])


def test_a_pickled_dataset_loads_in_its_own_release_only(tmp_path, monkeypatch):
    (tmp_path / "coco.json").write_text('{"images": [{"id": 1, "file_name": "a.jpg"}]}')
    coco = hr.datasets.CocoDetection(tmp_path, tmp_path / "coco.json")
    datasets = [hr.datasets.ImageFolder(DATA / "images.zip"), recipes.opened("n.zip"), coco]
    # A copy of a copy must be stamped anew.
    pickles = [pickle.dumps(pickle.loads(pickle.dumps(dataset))) for dataset in datasets]
    assert [len(pickle.loads(it)) for it in pickles] == [12, 12, 1]
    monkeypatch.setattr(hr._C, "version", "99.0.0")
    for it in pickles:
        with pytest.raises(pickle.UnpicklingError, match=r"and this is 99\.0\.0"):
            pickle.loads(it)


def copy_of(name, tmp_path):
    return shutil.copytree(GOLDEN / name, tmp_path / name)


def test_a_conversion_that_was_begun_is_finished(tmp_path):
    folder = copy_of("half-converted", tmp_path)
    run("convert", DATA / "n.zip", folder, "--format=zip", "--part=1/2")
    run("join", folder)
    assert [sample["cls"] for sample in hr.datasets.open(folder).decode()] == list(range(12))


@pytest.mark.parametrize("note", ["job-0.json", "receipt-0-0-000000.json"])
def test_a_conversion_that_a_newer_release_began_is_refused(tmp_path, note):
    folder = copy_of("half-converted", tmp_path)
    run("convert", DATA / "n.zip", folder, "--format=zip", "--part=1/2")
    path = folder / ".headrace-work" / note
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    assert "written by a newer headrace" in refusal("join", folder)


def test_a_seek_index_is_verified_and_is_written_alike(tmp_path):
    folder = copy_of("seek", tmp_path)
    index = folder / ".headrace-seek"
    golden = index.read_bytes()
    assert golden[:16] == b"HRSEEK\r\n" + struct.pack("<Q", 1)
    run("verify", folder)
    # Only a reader that finds and trusts the one entry can tell that its first point was moved.
    slots = int.from_bytes(golden[-16:-8], "little")
    entry = golden[32:40] + b"\xff" + golden[41:slots]
    seed = xxhash.xxh3_128_intdigest((folder / "a.jpg").read_bytes()) >> 64
    checksum = struct.pack("<Q", xxhash.xxh3_64_intdigest(entry, seed))
    index.write_bytes(golden[:24] + checksum + entry + golden[slots:])
    run("verify", folder, code=1)
    index.write_bytes(golden[:8] + struct.pack("<Q", 2) + golden[16:])
    assert hr.datasets.open(folder).decode("L")[0]["jpg"].shape == (1, 16, 256)
    run("index", "--seek", folder)
    assert index.read_bytes() == golden


# A cache need not outlast its release, but it must never be misread. When one of the tests below
# fails, give the format a new version, and then make its golden files anew.


@pytest.fixture
def server(own_storage):
    hr.storage.register("golden", filesystem := recipes.Timeless())
    return filesystem


def numbers_in(name):
    return list(hr.datasets.open(f"golden://{name}").map(recipes.only_field))


def files_in(folder):
    """An entry that is written again is another file."""
    return {path: path.stat().st_ino for path in folder.rglob("*")}


def test_the_scan_cache_is_used_and_one_of_a_newer_version_is_made_anew(
    server, tmp_path, monkeypatch
):
    folder = copy_of("scan-cache", tmp_path)
    monkeypatch.setenv("HEADRACE_CACHE", str(folder))
    before = files_in(folder)
    assert [numbers_in(name) for name in recipes.SCANNED] == 4 * [list(range(12))]
    assert files_in(folder) == before
    for entry in folder.glob("scans/*"):
        entry.write_bytes(entry.read_bytes().replace(b"HRSCAN\n\1", b"HRSCAN\n\2"))
    assert [numbers_in(name) for name in recipes.SCANNED] == 4 * [list(range(12))]
    assert tree(folder) == tree(GOLDEN / "scan-cache")


def test_the_scan_of_local_lines_is_written_alike(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path))
    path = recipes.long_lines(tmp_path)
    for _ in "scanned", "found":
        assert hr.datasets.open(path)[2]["text"] == "c" * 400_000
    [ours], golden = tree(tmp_path / "scans").values(), (GOLDEN / "lines.scan").read_bytes()
    # Between these lies a digest of the path and the mtime.
    assert (ours[:8], ours[16:]) == (golden[:8], golden[16:])


def test_a_budget_that_is_no_number_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_SCAN_CACHE_BYTES", "4G")
    with pytest.raises(ValueError, match="SCAN_CACHE_BYTES must be a number of bytes, not '4G'"):
        hr.datasets.open(recipes.long_lines(tmp_path))


def test_the_disk_cache_serves_its_blocks(server, tmp_path):
    hr.storage.configure(cache_dir=copy_of("disk-cache", tmp_path))
    assert numbers_in("n.jsonl") == list(range(12))
    assert server.fetched < (DATA / "n.jsonl").stat().st_size
