"""`decode_image` in each format and mode, against Pillow, torchvision, tifffile and OpenCV."""

import io
import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
import torch
import torchvision.io
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile, ImageOps

import headrace as hr
import headrace.transforms as T
from headrace.datapipes import Decoder
from headrace.io import decode_image
from support.images import encode, hwc, picture, run

pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|Palette images)")


def planes(image):
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def assert_same(tensor, expected):
    np.testing.assert_array_equal(np.asarray(tensor), expected, strict=True)


def assert_like_pillow(data, modes=("RGB", "RGBA", "L", "LA")):
    with Image.open(io.BytesIO(data)) as image:
        rgba = image.convert("RGB" if image.mode == "CMYK" else "RGBA")
    for mode in modes:
        assert_same(decode_image(data, mode), planes(rgba.convert(mode)))
    cropped = hwc(run(T.CenterCrop((rgba.height - 4, rgba.width - 6)), data))
    assert_same(cropped, np.asarray(rgba)[2:-2, 3:-3, :3])


def noise(shape, dtype):
    size = np.prod(shape) * np.dtype(dtype).itemsize
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return rng.normal(size=shape).astype(dtype)
    return np.frombuffer(rng.bytes(size), dtype).reshape(shape)


def tiff_of(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


WRITTEN = [
    *[("JPEG", mode, {"progressive": p}) for mode in ("RGB", "L", "CMYK") for p in (False, True)],
    *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
    ("PNG", "P", {"transparency": bytes(range(200))}),
    ("PNG", "L", {"transparency": 100}),
    ("PNG", "RGB", {"transparency": picture(37, 53).getpixel((5, 5))}),
    *[("WebP", mode, {"lossless": exact}) for mode in ("RGB", "RGBA") for exact in (False, True)],
    *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
    *[("PPM", mode, {}) for mode in ("1", "L", "RGB")],
    *[("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")],
    *[
        ("TIFF", "RGB", {"compression": name, "strip_size": 2000})
        for name in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "lzma", "zstd", "jpeg")
    ],
    *[("TIFF", "1", {"compression": name}) for name in ("group3", "group4")],
    ("TIFF", "YCbCr", {"compression": "jpeg"}),
    ("TIFF", "YCbCr", {"compression": "tiff_lzw"}),
]


@pytest.mark.parametrize(("format", "mode", "options"), WRITTEN, ids=lambda value: str(value)[:40])
def test_what_pillow_writes_reads_as_pillow_reads_it(format, mode, options, capfd):
    data = encode(picture(37, 53, mode), format, **options)
    assert_like_pillow(data)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("mode", ["UNCHANGED", "GRAY", "GRAY_ALPHA", "RGB", "RGB_ALPHA"])
@pytest.mark.parametrize("stored", ["L", "LA", "RGB", "RGBA"])
def test_a_png_reads_as_torchvision_reads_it(stored, mode):
    data = torch.frombuffer(bytearray(encode(picture(20, 30, stored), "PNG")), dtype=torch.uint8)
    expected = torchvision.io.decode_image(data, mode).numpy()
    found = decode_image(data, torchvision.io.ImageReadMode[mode]).numpy()
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    # libpng rounds the luma down, and Pillow to the nearest.
    assert np.abs(found.astype(int) - expected).max() <= ("GRAY" in mode and "RGB" in stored)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *[("JPEG", mode) for mode in ("L", "RGB", "CMYK")],
        *[("PNG", mode) for mode in ("1", "P", "I;16")],
        *[("WebP", mode) for mode in ("RGB", "RGBA")],
    ],
)
def test_unchanged_is_torchvisions(format, mode):
    data = torch.frombuffer(bytearray(encode(picture(20, 30, mode), format)), dtype=torch.uint8)
    assert_same(decode_image(data, "unchanged"), torchvision.io.decode_image(data).numpy())


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP"])
@pytest.mark.parametrize("colors", [2, 4, 16, 200])
def test_a_palettes_indices_are_given_on_request(format, colors):
    indices = noise((21, 35), "uint8") % colors
    image = Image.fromarray(indices)
    image.putpalette(noise(3 * colors, "uint8").tobytes())
    data = encode(image, format)
    assert_same(decode_image(data, "P"), indices[None])
    assert_like_pillow(data)


def test_a_mask_in_grey_keeps_its_labels_and_one_in_colour_is_refused():
    labels = noise((9, 9), "uint16") % 999
    assert_same(decode_image(encode(Image.fromarray(labels), "PNG"), "P"), labels[None])
    with pytest.raises(hr.DataError, match="in colour, so it has no palette indices"):
        decode_image(encode(picture(9, 9), "PNG"), "P")


@pytest.mark.parametrize("extension", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_are_kept_or_scaled(extension, channels):
    pixels = noise((channels, 19, 23), "uint16")
    data = cv2.imencode(extension, pixels[::-1].transpose(1, 2, 0))[1]
    assert_same(decode_image(data, "UNCHANGED"), pixels)
    assert_same(decode_image(data), np.broadcast_to(pixels >> 8, (3, 19, 23)).astype("uint8"))


def test_an_animation_is_its_first_frame():
    first = Image.new("RGBA", (40, 30))
    first.paste(picture(10, 12, "RGBA"), (8, 6))
    for frames in ([first, picture(30, 40, "RGBA")], [picture(30, 40), picture(30, 40, seed=1)]):
        for format in ("WebP", "PNG", "TIFF"):
            assert_like_pillow(encode(frames[0], format, save_all=True, append_images=frames[1:]))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    size=st.tuples(st.integers(1, 40), st.integers(2, 40)),
    channels=st.sampled_from([1, 3, 4, 13]),
    dtype=st.sampled_from(["u1", "u2", "u4", "i2", "f2", "f4", "f8"]),
    planar=st.booleans(),
    layout=st.sampled_from([{}, {"rowsperstrip": 3}, {"tile": (16, 16)}, {"tile": (64, 32)}]),
    options=st.fixed_dictionaries(
        {
            "byteorder": st.sampled_from("<>"),
            "bigtiff": st.booleans(),
            "compression": st.sampled_from([None, "zlib"]),
        }
    ),
)
def test_any_tiff_is_the_array_that_tifffile_wrote(size, channels, dtype, planar, layout, options):
    pixels = noise((channels, *size), dtype)
    if channels == 1:
        array, arranged = pixels[0], {}
    elif planar:
        array, arranged = pixels, {"planarconfig": "separate"}
    else:
        array, arranged = pixels.transpose(1, 2, 0), {"planarconfig": "contig"}
    color = "rgb" if channels in (3, 4) else "minisblack"
    data = tiff_of(array, photometric=color, **arranged, **layout, **options)
    assert_same(decode_image(data, "UNCHANGED"), pixels)


def test_tiffs_that_pillow_cannot_write_read_as_it_reads_them():
    rgba = noise((20, 30, 4), "uint8")
    assert_like_pillow(tiff_of(rgba[..., 0], photometric="miniswhite"))
    assert_like_pillow(tiff_of(rgba[..., 0] > 99, photometric="miniswhite", tile=(16, 16)))
    assert_like_pillow(tiff_of(rgba, photometric="rgb", extrasamples=["assocalpha"]))
    assert_like_pillow(tiff_of(rgba, photometric="rgb", extrasamples=["unspecified"]))
    assert_like_pillow(tiff_of(rgba, photometric="separated", compression="zlib", predictor=True))
    inks = rgba.transpose(2, 0, 1)
    assert_like_pillow(tiff_of(inks, photometric="separated", planarconfig="separate"))


def test_twelve_bit_samples_are_stretched_to_sixteen():
    data = tiff_of(np.array([[0x00, 0x0F, 0xFF, 0x80, 0x00, 0x01]], "uint8"), byteorder="<")
    with tifffile.TiffFile(file := io.BytesIO(data), mode="r+") as tiff:
        tiff.pages[0].tags["BitsPerSample"].overwrite(12)
        tiff.pages[0].tags["ImageWidth"].overwrite(4)
    stored = np.asarray(Image.open(io.BytesIO(file.getvalue())))
    assert stored.tolist() == [[0, 4095, 2048, 1]]
    found = decode_image(file.getvalue(), "UNCHANGED").numpy()
    assert_same(found[0] >> 4, stored)
    assert found.max() == 65535


@pytest.mark.parametrize(
    ("array", "cause"),
    [(noise((5, 5), "float32"), "float32 samples"), (noise((5, 5, 7), "uint8"), "7 channels")],
)
def test_what_has_no_colours_is_not_clipped_into_them(array, cause):
    bands = {"planarconfig": "contig"} if array.ndim == 3 else {}
    with pytest.raises(hr.DataError, match=f"{cause}.*UNCHANGED"):
        decode_image(tiff_of(array, photometric="minisblack", **bands))


def bmp_of(width, height, bits, body, *, compression=0, extra=b"", header_size=40):
    info = struct.pack("<IiiHHI20x", header_size, width, height, 1, bits, compression) + extra
    if header_size == 12:
        info = struct.pack("<IHHHH", 12, width, height, 1, bits) + extra
    return b"BM" + struct.pack("<I4xI", 14 + len(info) + len(body), 14 + len(info)) + info + body


def test_bitmaps_that_pillow_cannot_write_read_as_it_reads_them():
    body = noise(4 * 12 * 9, "uint8").tobytes()
    masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    runs8 = (b"\x04\x07\x00\x05\x01\x02\x03\x04\x05\x00\x03\x09\x00\x00" * 9) + b"\x00\x01"
    runs4 = (b"\x05\x7a\x00\x06\x12\x34\x56\x00\x01\x90\x00\x00" * 9) + b"\x00\x01"
    for data in (
        bmp_of(11, -9, 24, body),
        bmp_of(11, 9, 16, body),
        bmp_of(11, 9, 16, body, compression=3, extra=struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
        bmp_of(11, 9, 32, body, compression=3, extra=masks + bytes(68), header_size=124),
        bmp_of(11, 9, 4, body, extra=body[:64]),
        bmp_of(11, 9, 4, body, extra=body[:48], header_size=12),
        bmp_of(12, 9, 8, runs8, compression=1, extra=body[:256] * 4),
        bmp_of(12, 9, 4, runs4, compression=2, extra=body[:64]),
    ):
        assert_like_pillow(data)


def test_a_bitmaps_runs_may_jump():
    data = bmp_of(4, 3, 8, b"\x01\x07\x00\x02\x01\x01\x02\x09\x00\x01", compression=1)
    data = data[:10] + struct.pack("<I", 1078) + data[14:54] + bytes(1024) + data[54:]
    assert decode_image(data, "P").tolist() == [[[0, 0, 0, 0], [0, 0, 9, 9], [7, 0, 0, 0]]]


@pytest.mark.parametrize("largest", [1, 15, 100, 255])
@pytest.mark.parametrize("kind", ["P1", "P2", "P3", "P5", "P6"])
def test_netpbm_as_text_and_with_comments_reads_as_pillow_reads_it(kind, largest):
    samples = noise(9 * 11 * (3 if kind in ("P3", "P6") else 1), "uint8").astype(int)
    samples %= 2 if kind == "P1" else largest + 1
    header = f"{kind}\r\n# by hand\r\n11\t9 # wide\n" + ("" if kind == "P1" else f"{largest}\n")
    text = ("" if kind == "P1" else " \n").join(map(str, samples)).encode()
    assert_like_pillow(header.encode() + (bytes(samples.tolist()) if kind > "P4" else text))


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WebP", "TIFF"])
def test_exif_orientation_is_applied_only_on_request(format, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    exif.endian = "<>"[orientation % 2]
    image = picture(37, 53)
    data = encode(image, format, exif=exif)
    assert_same(decode_image(data), planes(Image.open(io.BytesIO(encode(image, format)))))
    expected = planes(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    for mode in ("RGB", "UNCHANGED"):
        assert_same(decode_image(data, mode, apply_exif_orientation=True), expected)
    pipe = Decoder([{"jpg": data}], apply_exif_orientation=True)
    crop = T.RandomResizedCrop(16)
    whole = pipe.map(lambda pixels: pixels, key="jpg")
    assert_same(pipe.map(crop, key="jpg")[0]["jpg"], whole.map(crop, key="jpg")[0]["jpg"].numpy())
    assert_same(whole[0]["jpg"], expected)


CUT = {
    "jpeg": lambda image: encode(image),
    "progressive": lambda image: encode(image, progressive=True),
    "png": lambda image: encode(image, "PNG"),
    "webp": lambda image: encode(image, "WebP"),
    "lossless": lambda image: encode(image, "WebP", lossless=True),
    "bmp": lambda image: encode(image, "BMP"),
    "ppm": lambda image: encode(image, "PPM"),
    "tiff": lambda image: encode(image, "TIFF"),
    "deflated": lambda image: tiff_of(np.asarray(image), compression="zlib", rowsperstrip=8),
}


@pytest.mark.parametrize("kind", CUT)
def test_a_file_cut_anywhere_is_refused(kind, capfd):
    data = CUT[kind](picture(17, 20))
    # After a PNG's last row come only checksums and the chunk that ends it.
    for size in range(len(data) - (20 if kind == "png" else 0)):
        with pytest.raises(hr.DataError):
            decode_image(data[:size])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", CUT)
def test_allow_truncated_gives_the_rows_that_there_are(kind, monkeypatch):
    whole = CUT[kind](picture(200, 150))
    data = whole[: len(whole) * 2 // 3]
    with pytest.raises(hr.DataError, match="truncated.*allow_truncated"):
        decode_image(data)
    found = decode_image(data, allow_truncated=True).numpy()
    if kind != "progressive":
        rows = slice(-50, None) if kind == "bmp" else slice(50)
        assert_same(found[:, rows], decode_image(whole).numpy()[:, rows])
    if kind in ("jpeg", "png"):
        monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
        assert_same(found, planes(Image.open(io.BytesIO(data))))
    assert_same(decode_image(data, "UNCHANGED", allow_truncated=True), found)
    pipe = Decoder([{"jpg": data}], allow_truncated=True).map(T.CenterCrop(120), key="jpg")
    assert_same(pipe[0]["jpg"], found[:, 40:160, 15:135])


def test_allow_truncated_takes_a_progressive_jpeg_cut_anywhere_after_its_first_scan_starts():
    data = encode(picture(24, 24), progressive=True)
    for size in range(data.index(b"\xff\xda") + 14, len(data)):
        assert decode_image(data[:size], allow_truncated=True).shape == (3, 24, 24)


def test_allow_truncated_takes_a_jpeg_that_was_cut_and_then_given_an_end():
    data = encode(picture(200, 150))[:5000] + b"\xff\xd9"
    with pytest.raises(hr.DataError, match="premature end"):
        decode_image(data)
    assert_same(decode_image(data, allow_truncated=True), planes(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("kind", CUT)
def test_damage_gives_pixels_or_a_data_error_and_prints_nothing(kind, capfd):
    whole = CUT[kind](picture(17, 20))
    rng = np.random.default_rng(1)
    refused = 0
    for trial in range(300):
        data = bytearray(whole)
        for place in rng.integers(0, min(len(data), 20 if trial % 2 else 300), 2):
            data[place] = rng.integers(0, 8 if trial % 3 else 256)
        try:
            assert decode_image(data, "RGBA").shape[0] == 4
        except hr.DataError:
            refused += 1
    assert refused and capfd.readouterr() == ("", "")


def retagged(data, **values):
    with tifffile.TiffFile(file := io.BytesIO(data), mode="r+") as tiff:
        for name, value in values.items():
            tiff.pages[0].tags[name].overwrite(value)
    return file.getvalue()


def test_bombs_are_refused_from_their_headers():
    webp = bytearray(encode(picture(8, 8), "WebP"))
    struct.pack_into("<HH", webp, 26, 16_000, 16_000)
    tiled = tiff_of(noise((16, 16), "uint8"), tile=(16, 16), compression="zlib")
    huge = {"ImageWidth": 10_000, "ImageLength": 10_000, "TileWidth": 10_000, "TileLength": 10_000}
    for data, cause in [
        (webp, "image_pixels"),
        (bmp_of(2**31 - 1, -(2**31), 24, b""), "image_pixels"),
        (b"P6 4294967295 4294967295 255\n", "image_pixels"),
        (retagged(tiled, **dict.fromkeys(huge, 20_000)), "image_pixels"),
        (retagged(tiled, **huge, SamplesPerPixel=999), "member_bytes"),
        (retagged(tiled, TileWidth=32_768, TileLength=32_768), "dwarf"),
    ]:
        with pytest.raises(hr.DataError, match=cause):
            decode_image(data, "UNCHANGED", allow_truncated=True)


def test_a_pngs_text_is_not_inflated():
    data = encode(picture(9, 9), "PNG")
    body = b"zTXt" + b"key\0\0" + b"this is not Deflate"
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    assert_same(decode_image(data[:33] + chunk + data[33:]), planes(picture(9, 9)))


def test_the_public_files_read_like_pillow(shared_data):
    files = [*(shared_data / "images").iterdir(), *(shared_data / "pngsuite").glob("b*.png")]
    assert files
    for path in files:
        if "16" not in path.stem:
            assert_like_pillow(path.read_bytes())
            continue
        expected = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)).transpose(2, 0, 1)
        found = decode_image(path, "UNCHANGED").numpy()
        order = {1: [0], 2: [0, 3], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[len(found)]
        assert_same(found, expected[order])


def test_bytes_tensors_paths_and_files_are_all_taken(tmp_path):
    data = encode(picture(9, 11), "PNG")
    path = tmp_path / "a.dat"
    path.write_bytes(data)
    array = np.frombuffer(data, "uint8")
    with path.open("rb") as file:
        views = (
            bytearray(data),
            memoryview(data),
            array,
            array.repeat(2)[::2],
            hr.as_tensor(array),
        )
        for source in (*views, path, str(path), file, io.BytesIO(data)):
            assert_same(decode_image(source), planes(picture(9, 11)))
    with pytest.raises(FileNotFoundError):
        decode_image(tmp_path / "absent.png")
    path.write_bytes(data[:60])
    with pytest.raises(hr.DataError, match="a.dat' is a truncated PNG"):
        decode_image(path)
    for wrong in (None, 3, array[None], array.astype("int32"), io.StringIO()):
        with pytest.raises(TypeError, match="bytes"):
            decode_image(wrong)
    with pytest.raises(ValueError, match="no image mode 'BGR'"):
        decode_image(data, "BGR")
    assert decode_image(data, pickle.loads(pickle.dumps(hr.io.ImageReadMode.RGBA))).shape[0] == 4
