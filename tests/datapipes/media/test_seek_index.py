"""The seek index, learned and on disk, and decoding at a smaller scale."""

import io
import os
import pickle
import struct

import numpy as np
import pytest
import xxhash
from PIL import Image, ImageOps

import headrace as hr
from headrace import transforms as T
from support.archives import write_files, write_tar, write_zip
from support.command import refusal, report, run
from support.images import encode, hwc, picture, pillow_rgb

LAYOUTS = [{"subsampling": n} for n in (0, 1, 2)] + [{"restart_marker_blocks": 5}]
FILES = {
    f"{'ab'[i % 2]}/{i}.jpg": encode(
        picture(120 + 8 * i, 200, seed=i), quality=95, **LAYOUTS[i % 4]
    )
    for i in range(8)
}
CROP = T.RandomResizedCrop(40)


@pytest.fixture(autouse=True)
def _empty_memory():
    before = hr.io.set_seek_memory(1 << 24)
    yield
    hr.io.set_seek_memory(before)


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "photos", FILES)


def epochs(dataset, count=3, **options):
    with hr.DataLoader(dataset, 4, output="numpy", **options) as loader:
        batches = [batch for _ in range(count) for batch in loader]
    return np.concatenate([one["jpg"] if isinstance(one, dict) else one[0] for one in batches])


def unindexed(dataset):
    budget = hr.io.set_seek_memory(0)
    pixels = epochs(dataset)
    assert hr.io.seek_memory_used() == 0
    hr.io.set_seek_memory(budget)
    return pixels


def forge(index, image):
    """Makes the image brighter in all that is sought, by docs/reference/stored-form.md."""
    data = bytearray(index.read_bytes())
    assert data[:16] == b"HRSEEK\r\n" + struct.pack("<Q", 1)
    table, _ = struct.unpack("<2Q", data[-16:])
    offsets = {key: offset for key, offset in struct.iter_unpack("<2Q", data[table:-16]) if offset}
    high, low = divmod(xxhash.xxh3_128_intdigest(image), 2**64)
    start = offsets[low]
    end = min(offset for offset in [*offsets.values(), table] if offset > start)
    np.frombuffer(data, "<u8")[start // 8 + 3 : end // 8] += 40 << 28
    checksum = xxhash.xxh3_64_intdigest(bytes(data[start + 16 : end]), seed=high)
    struct.pack_into("<Q", data, start + 8, checksum)
    index.write_bytes(data)


@pytest.mark.parametrize("worker_type", ["thread", "process"])
def test_workers_learn_once_for_all_later_epochs(folder, worker_type):
    dataset = hr.datasets.ImageFolder(folder, CROP)
    expected = unindexed(dataset)
    epochs(dataset, 1, num_workers=2, worker_type=worker_type)
    used = hr.io.seek_memory_used()
    assert 0.01 < used / sum(map(len, FILES.values())) <= 0.03
    assert np.array_equal(epochs(dataset, num_workers=2, worker_type=worker_type), expected)
    assert hr.io.seek_memory_used() == used


def test_the_budget_bounds_what_is_learned(folder):
    dataset = hr.datasets.ImageFolder(folder, CROP)
    expected = unindexed(dataset)
    assert hr.io.set_seek_memory(6000) == 1 << 24
    assert np.array_equal(epochs(dataset), expected)
    assert 0 < hr.io.seek_memory_used() < 2000
    with pytest.raises(ValueError, match="from 0 up"):
        hr.io.set_seek_memory(-1)


def test_an_index_on_disk_is_found_wherever_the_images_lie(tmp_path, folder):
    expected = unindexed(hr.datasets.ImageFolder(folder, CROP))
    root = tmp_path / "data"
    write_files(root / "deep" / "train", FILES)
    members = dict(sorted(FILES.items()))
    write_zip(root / "all.zip", members)
    write_tar(root / "all.tgz", members, "w:gz")
    write_tar(root / "shards" / "0.tar", list(members.items())[:4])
    write_tar(root / "shards" / "1.tar", list(members.items())[4:])
    facts = report("index", "--seek", root)
    assert (facts["images"], facts["indexed"], len(facts["indexes"])) == (32, 32, 5)
    assert sum(map(os.path.getsize, facts["indexes"])) == facts["index_bytes"]
    assert facts["index_bytes"] <= 0.03 * 4 * sum(map(len, FILES.values()))
    assert all((root / "deep/train" / name).read_bytes() == FILES[name] for name in FILES)

    for place in ("deep/train", "all.zip"):
        assert np.array_equal(epochs(hr.datasets.ImageFolder(root / place, CROP)), expected)
    streamed = hr.datapipes.ListDirFiles(root, "*.tgz").load_files().read_from_tar().group_by_key()
    for samples in (hr.datasets.open(root / "shards"), streamed):
        images = [hwc(sample["jpg"]) for sample in samples.decode()]
        for image, data in zip(images, members.values(), strict=True):
            assert np.array_equal(image, pillow_rgb(data))
    assert hr.io.seek_memory_used() == 0, "what has an index is not learned"


def test_a_stale_or_damaged_index_changes_no_pixel(folder):
    run("index", "--seek", folder)
    (folder / "a/0.jpg").write_bytes(encode(picture(120, 200, seed=99), quality=95, subsampling=0))
    index = folder / ".headrace-seek"
    good = index.read_bytes()
    dataset = hr.datasets.ImageFolder(folder)
    expected = [np.asarray(pillow_rgb(open(path, "rb").read())) for path, _ in dataset.samples]  # noqa: SIM115
    hr.io.set_seek_memory(0)
    rng = np.random.default_rng(0)
    flipped = [np.frombuffer(good, np.uint8) ^ (rng.random(len(good)) < 0.002) for _ in range(8)]
    for data in [good, *map(bytes, flipped), good[:900], rng.bytes(len(good)), b""]:
        index.write_bytes(data)
        for number, pixels in enumerate(expected):
            assert np.array_equal(hwc(dataset[number][0]), pixels)


def test_verify_finds_a_forged_index(folder):
    run("index", "--seek", folder)
    run("verify", folder)
    forge(folder / ".headrace-seek", FILES["b/3.jpg"])
    (error,) = report("verify", folder, code=1)["errors"]
    assert error["sample"].endswith(".headrace-seek") and "3.jpg" in error["error"]
    if os.geteuid() == 0:  # Nobody else can give a file away.
        os.chown(folder / ".headrace-seek", 54321, -1)
        image, _ = hr.datasets.ImageFolder(folder)[5]
        assert np.array_equal(hwc(image), pillow_rgb(FILES["b/3.jpg"]))


def test_a_link_to_an_index_is_trusted_as_its_owner_is(tmp_path, folder):
    run("index", "--seek", folder)
    forge(folder / ".headrace-seek", FILES["b/3.jpg"])
    for owner in [os.geteuid()] + [54321] * (os.geteuid() == 0):
        copy = write_files(tmp_path / str(owner), FILES)
        (copy / ".headrace-seek").symlink_to(folder / ".headrace-seek")
        os.lchown(copy / ".headrace-seek", owner, -1)
        image, _ = hr.datasets.ImageFolder(copy)[5]
        assert np.array_equal(hwc(image), pillow_rgb(FILES["b/3.jpg"])) == (owner == 54321)


def test_indexing_lists_damaged_images_and_refuses_other_data(tmp_path, folder):
    others = {
        "a/p.jpg": encode(picture(99, 99), progressive=True),
        "a/tiny.jpg": encode(picture(8, 8)),
    }
    write_files(folder, others | {"a/cut.jpg": FILES["a/0.jpg"][:5000]})
    facts = report("index", "--seek", folder, code=1)
    assert (facts["images"], facts["indexed"], facts["bad"]) == (11, 8, 1)
    assert "cut.jpg" in facts["errors"][0]["error"]
    first = (folder / ".headrace-seek").read_bytes()
    run("index", "--seek", folder, "--threads", 1, code=1)
    assert (folder / ".headrace-seek").read_bytes() == first
    write_files(tmp_path / "text", {"a.txt": b"words"})
    assert "no folder of images" in refusal("index", "--seek", tmp_path / "text")


def landscape(height, width):
    """Detail at every scale, with the least at the finest."""
    rng = np.random.default_rng(0)
    octaves = [
        Image.fromarray(rng.integers(0, 256, (height // step, width // step, 3), np.uint8)).resize(
            (width, height), Image.Resampling.BILINEAR
        )
        for step in (64, 16, 4, 1)
    ]
    return Image.fromarray(np.average(octaves, 0, [8, 4, 2, 1]).astype(np.uint8))


def test_fast_stays_close_to_the_exact_pixels(tmp_path):
    photo = landscape(603, 805)
    files = {f"a/{i}.jpg": encode(photo, quality=92, **layout) for i, layout in enumerate(LAYOUTS)}
    files["a/grey.jpg"] = encode(photo.convert("L"), quality=92)
    files["a/progressive.jpg"] = encode(photo, quality=92, progressive=True)
    write_files(tmp_path, files)
    for size in (20, 50, 80):  # The shortest edge of a crop is 330, and 4:2:2 needs 4 to 1.
        crop = T.Compose([T.RandomHorizontalFlip(), T.RandomResizedCrop(size, (0.3, 1))])
        exact, fast = (
            epochs(hr.datasets.ImageFolder(tmp_path, crop, fast=fast)) for fast in (False, True)
        )
        error = np.abs(exact.astype(int) - fast).reshape(len(exact), -1)
        assert error.any(axis=1).all(), "each was decoded at a smaller scale"
        assert error.mean(axis=1).max() < 1.5 and error.max() <= 12


def test_fast_turns_photographs_upright_and_leaves_the_rest_exact(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    files = [encode(landscape(*size), quality=92, exif=exif) for size in [(480, 640), (481, 643)]]
    files.append(encode(landscape(200, 200), "PNG"))
    samples = hr.datapipes.SequenceWrapper([{"jpg": data} for data in files])
    decoded = pickle.loads(pickle.dumps(samples.decode(apply_exif_orientation=True, fast=True)))
    errors = []
    for sample, data in zip(decoded.map(T.Resize((40, 30)), key="jpg"), files, strict=True):
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
        expected = np.asarray(upright.resize((30, 40), Image.Resampling.BILINEAR), int)
        errors.append(np.abs(hwc(sample["jpg"]) - expected).max())
    assert 0 < errors[0] <= 6 and max(errors[1:]) <= 1
    whole = samples.decode(fast=True)[0]["jpg"]
    assert np.array_equal(hwc(whole), pillow_rgb(files[0]))
