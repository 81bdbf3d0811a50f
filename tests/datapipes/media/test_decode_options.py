"""What `decode()` makes of images, audio and pickles, under any name and in any worker."""

import gzip
import io
import pickle
from fractions import Fraction

import numpy as np
import pytest
import torch
import torchvision.transforms as V
from PIL import Image, ImageOps

import headrace as hr
import headrace.transforms as T
from headrace.datapipes import Decoder
from headrace.torch import datasets
from support.archives import opened, write_tar
from support.images import encode, hwc, picture, pillow_rgb
from support.servers import WebServer
from support.sounds import sound_file, tones

PNG = encode(picture(9, 11), "PNG")
WAV = sound_file(tones(2, 800))


def decoded(sample, **options):
    return Decoder([sample], **options)[0]


@pytest.mark.parametrize("field", ["image", "image/encoded", "left.view", "jpg", "a.TIFF"])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WebP", "TIFF", "BMP", "PPM"])
def test_an_image_is_known_by_its_content(field, format):
    data = encode(picture(9, 11), format)
    np.testing.assert_array_equal(hwc(decoded({field: data})[field]), pillow_rgb(data))


@pytest.mark.parametrize("field", ["audio", "wav", "speech.FLAC", "opus"])
@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "MP3"])
def test_audio_is_known_by_its_content(field, format):
    data = sound_file(tones(2, 8000), format)
    samples, rate = decoded({field: data}, sample_rate=4000, mono=True)[field]
    assert (samples.shape, rate) == ((1, 2000), 4000)


def test_lists_and_dicts_of_images_are_decoded():
    sample = decoded({"frames": [PNG, b"other", 3], "image": {"bytes": PNG, "path": "a.png"}})
    assert sample["frames"][0].shape == sample["image"]["bytes"].shape == (3, 9, 11)
    assert sample["frames"][1:] == [b"other", 3] and sample["image"]["path"] == "a.png"


@pytest.mark.parametrize("field", ["bin", "thumbnail.bin", "pkl", "mp4", "dng", "__meta__"])
def test_a_name_that_says_it_is_something_else_is_believed(field):
    assert decoded({field: PNG}) == {field: PNG} and decoded({field: WAV}) == {field: WAV}


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"BMW is a maker of cars, and this is a sentence about it.",
        b"P1 is the first player",
        b"P2 10 20 and so on",
        b"ID3 tags name a song",
        b"fLaC, or so they spell it",
        b"\xff\xd8\x01\x02" * 99,
        b"\xff\xfb\x90\x00" + bytes(999),
        "text".encode("utf-16"),
        b"RIFF\0\0\0\0AVI LIST",
        b"OggS" + bytes(22) + b"\1\x2a\x80theora",
        encode(picture(9, 9), "GIF"),
    ],
    ids=lambda data: repr(data[:8]),
)
def test_what_only_starts_like_an_image_or_audio_stays_bytes(data):
    assert decoded({"image": data, "audio": data}) == {"image": data, "audio": data}


def test_a_damaged_image_under_any_name_is_an_error():
    with pytest.raises(hr.DataError, match="'cat.image' is a truncated PNG"):
        decoded({"__key__": "cat", "image": PNG[:70]})


def test_a_large_file_of_unknown_kind_is_not_read_whole(tmp_path):
    with (tmp_path / "clip").open("wb") as file:
        file.truncate(2**36)
        # Reading it would pass the limit on a member's size.
    with (tmp_path / "clip").open("rb") as file:
        assert (
            list(Decoder([{"video": file, "cls": b"1"}]).filter(lambda n: n != 1, key="cls")) == []
        )


def test_a_mask_keeps_its_indices_and_moves_with_its_image():
    indices = np.arange(40 * 50, dtype="uint8").reshape(40, 50) % 21
    mask = Image.fromarray(indices)
    mask.putpalette([level for index in range(21) for level in (10 * index, 0, 0)])
    sample = {"png": encode(mask, "PNG"), "mask.png": encode(mask, "PNG")}
    pipe = Decoder([sample], "RGBA", field_modes={"png": "RGB", "mask.png": "P"})
    np.testing.assert_array_equal(pipe[0]["mask.png"].numpy(), indices[None])
    crop = T.RandomResizedCrop(16, interpolation=T.InterpolationMode.NEAREST)
    moved = pipe.map(crop, key=("png", "mask.png"))[0]
    assert moved["png"].shape == (3, 16, 16)
    np.testing.assert_array_equal(moved["png"].numpy()[:1], 10 * moved["mask.png"].numpy())


def test_grey_goes_through_the_fused_recipe_as_through_torchvision():
    data = encode(picture(60, 80))

    def recipe(module):
        steps = [module.Resize(32), module.CenterCrop(40), module.ToTensor()]
        return module.Compose([*steps, module.Normalize([0.4], [0.2])])

    found = Decoder([{"jpg": data}], "gray").map(recipe(T), key="jpg")[0]["jpg"]
    expected = recipe(V)(Image.open(io.BytesIO(data)).convert("L"))
    np.testing.assert_allclose(found.numpy(), expected.numpy(), atol=1e-6, strict=True)


def test_only_the_named_fields_are_decoded():
    sample = decoded({"a.png": PNG, "id": b"a1", "cls": b"3"}, only=["png", "cls"])
    assert (sample["a.png"].shape, sample["id"], sample["cls"]) == ((3, 9, 11), b"a1", 3)


@pytest.mark.parametrize("as_zip", [False, True])
def test_pickles_are_decoded_only_by_name(as_zip):
    data = pickle.dumps(Fraction(1, 3))
    torch.save({"x": torch.arange(3)}, file := io.BytesIO(), _use_new_zipfile_serialization=as_zip)
    sample = {"a.pyd": data, "b.pyd.gz": gzip.compress(data), "pkl": data, "xpyd": data}
    found = decoded(sample | {"pth": file.getvalue()}, pickles=["pyd", "pth"])
    assert found["a.pyd"] == found["b.pyd.gz"] == Fraction(1, 3)
    assert found["pkl"] == found["xpyd"] == data
    assert found["pth"]["x"].tolist() == [0, 1, 2]
    with pytest.raises(hr.DataError, match="'cat.pyd' cannot be unpickled"):
        decoded({"__key__": "cat", "pyd": data[:-3]}, pickles="pyd")


@pytest.mark.parametrize(
    "options",
    [
        {"pickles": True},
        {"only": []},
        {"mode": "BGR"},
        {"field_modes": {"a": 3}},
        {"sample_rate": 0},
    ],
)
def test_a_wrong_option_is_refused_at_once(options):
    with pytest.raises((TypeError, ValueError), match="pickles|only|mode|sample_rate"):
        Decoder([], **options)


@pytest.mark.parametrize(
    "workers",
    [
        {"worker_type": "thread"},
        {"worker_type": "process"},
        {"worker_type": "process", "multiprocessing_context": "spawn"},
    ],
)
def test_the_options_reach_the_workers(tmp_path, workers):
    exif = Image.Exif()
    exif[0x112] = 6
    photo = encode(picture(9, 11), exif=exif)
    members = {"jpg": photo, "wav": WAV, "pyd": pickle.dumps(7)}
    files = {f"{key}.{field}": data for key in range(4) for field, data in members.items()}
    samples = opened(write_tar(tmp_path / "a.tar", files)).read_from_tar().group_by_key()
    pipe = samples.decode(mode="L", apply_exif_orientation=True, sample_rate=8000, pickles="pyd")
    assert "mode='GRAY', apply_exif_orientation=True, sample_rate=8000, pickles" in repr(pipe)
    pipe = pipe.filter(bool, key="pyd")
    [batch] = hr.DataLoader(pipe, 4, num_workers=2, output="numpy", **workers)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(photo))).convert("L")
    np.testing.assert_array_equal(batch["jpg"], [[np.asarray(upright)]] * 4)
    assert batch["wav"][0].shape == (4, 2, 400) and batch["pyd"].tolist() == [7] * 4


def test_an_image_folder_reads_every_format_in_its_fused_path(tmp_path):
    (tmp_path / "a").mkdir()
    formats = ["BMP", "JPEG", "PNG", "PPM", "TIFF", "WebP"]
    for format in formats:
        picture(40, 50).save(tmp_path / "a" / f"{format}.{format}", format)
    dataset = hr.datasets.ImageFolder(tmp_path, T.Compose([T.Resize(20), T.CenterCrop(16)]))
    [(images, _)] = hr.DataLoader(dataset, len(formats), num_workers=2, output="numpy")
    recipe = V.Compose([V.Resize(20), V.CenterCrop(16), V.PILToTensor()])
    np.testing.assert_array_equal(images, [recipe(Image.open(path)) for path, _ in dataset.samples])


@pytest.mark.parametrize(
    ("stored", "mode"), [("RGB", "L"), ("LA", "LA"), ("RGBA", "RGBA"), ("I;16", "UNCHANGED")]
)
def test_the_torch_image_folder_gives_pillows_image_in_each_mode(tmp_path, stored, mode):
    (tmp_path / "a").mkdir()
    image = picture(9, 11, stored)
    image.save(tmp_path / "a" / "a.png")
    expected = image if mode == "UNCHANGED" else image.convert(mode)
    dataset = datasets.ImageFolder(tmp_path, mode=mode)
    [(loaded, _)] = hr.DataLoader(dataset, None)
    assert dataset[0][0] == loaded == expected


def test_images_and_audio_are_read_from_a_server(tmp_path):
    (tmp_path / "picture").write_bytes(PNG)
    (tmp_path / "sound").write_bytes(WAV)
    with WebServer(tmp_path) as server:
        urls = [f"{server.url}/picture", f"{server.url}/sound"]
        assert hr.io.decode_image(urls[0]).shape == (3, 9, 11)
        assert hr.io.decode_audio(urls[1])[0].shape == (2, 800)
        [(_, image), (_, (samples, _))] = hr.datapipes.LoadFilesFromDisk(urls).decode()
    assert (image.shape, samples.shape) == ((3, 9, 11), (2, 800))
