"""Decoded pixels against Pillow's, and what damaged files raise."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import headrace as hr
import headrace.transforms as T
from support.images import encode, hwc, picture, pillow_rgb, run


def assert_reads_like_pillow(data):
    np.testing.assert_array_equal(hwc(run(None, data)), pillow_rgb(data))


def segment(code, payload):
    return bytes([0xFF, code]) + struct.pack(">H", len(payload) + 2) + payload


def with_thumbnail(data):
    return data[:2] + segment(0xE1, b"Exif\0\0" + encode(picture(8, 8))) + data[2:]


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_of_any_kind_is_pillows_rgb(mode, subsampling, progressive):
    image = picture(67, 93, mode)
    if mode == "CMYK":
        image = Image.frombytes(mode, image.size, picture(67, 93, "RGBA").tobytes())
    data = encode(image, subsampling=subsampling, progressive=progressive)
    assert_reads_like_pillow(data)
    centre = np.asarray(pillow_rgb(data))[23:44, 36:57]
    np.testing.assert_array_equal(hwc(run(T.CenterCrop(21), data)), centre)


def test_a_ycck_jpeg_is_pillows_rgb():
    data = bytearray(encode(Image.frombytes("CMYK", (40, 30), picture(30, 40, "RGBA").tobytes())))
    data[data.index(b"Adobe") + 11] = 2
    assert Image.open(io.BytesIO(data)).info["adobe_transform"] == 2
    assert_reads_like_pillow(bytes(data))


def test_a_jpeg_stored_as_rgb_is_not_converted():
    assert_reads_like_pillow(encode(picture(30, 40), keep_rgb=True))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_a_png_of_any_mode_is_pillows_rgb_whatever_its_name(mode):
    data = encode(picture(37, 53, mode), "PNG")
    assert_reads_like_pillow(data)
    centre = np.asarray(pillow_rgb(data))[13:24, 21:32]
    np.testing.assert_array_equal(hwc(run(T.CenterCrop(11), data)), centre)


def test_sixteen_bit_grey_is_scaled_and_not_clipped():
    levels = np.arange(0, 65536, 257, dtype=np.uint16).reshape(16, 16)
    pixels = np.asarray(run(None, encode(Image.fromarray(levels), "PNG")))
    np.testing.assert_array_equal(pixels, [levels // 257] * 3)


def png_file(width, height, interlace, rows):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, interlace)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def test_an_interlaced_png_is_put_together():
    pixels = np.asarray(picture(19, 23))
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    parts = [pixels[y::dy, x::dx] for y, x, dy, dx in [*passes, (1, 0, 2, 1)]]
    data = png_file(23, 19, 1, b"".join(b"\0" + row.tobytes() for part in parts for row in part))
    np.testing.assert_array_equal(hwc(run(None, data)), pixels)
    np.testing.assert_array_equal(hwc(run(T.CenterCrop(5), data)), pixels[7:12, 9:14])


def test_pngsuite_reads_like_pillow_and_its_corrupt_files_are_refused(shared_data):
    files = sorted((shared_data / "pngsuite").glob("*.png"))
    assert files
    for path in files:
        if path.name.startswith("x"):
            with pytest.raises(hr.DataError, match=path.name):
                run(None, path.read_bytes(), name=path)
            continue
        with Image.open(path) as image:
            grey16 = image.mode.startswith("I")
            expected = np.dstack([np.asarray(image) >> 8] * 3) if grey16 else pillow_rgb_of(image)
        np.testing.assert_array_equal(hwc(run(None, path.read_bytes())), expected, path.name)


def pillow_rgb_of(image):
    image.info.pop("transparency", None)
    return np.asarray(image.convert("RGB"))


def test_real_jpegs_read_like_pillow(shared_data):
    files = [*(shared_data / "images").glob("*.jpg"), *(shared_data / "imagenet").glob("*/*")]
    assert files
    for path in files:
        assert_reads_like_pillow(path.read_bytes())


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("missing", [0.1, 0.001])
def test_a_truncated_file_is_refused_even_if_the_crop_ends_above_the_cut(format, missing):
    data = encode(picture(300, 200), format)
    if format == "JPEG":
        data = with_thumbnail(data)
    with pytest.raises(hr.DataError, match=f"'cut/a.jpg' is a truncated {format}"):
        run(T.CenterCrop(8), data[: int(len(data) * (1 - missing))], name="cut/a.jpg")


def test_an_end_marker_inside_a_comment_between_scans_hides_no_truncation():
    data = encode(picture(64, 64), progressive=True)
    at = data.rindex(b"\xff\xda")
    data = data[:at] + segment(0xFE, b"\xff\xd9") + data[at:]
    assert_reads_like_pillow(data + b"trailer")
    with pytest.raises(hr.DataError, match="truncated"):
        run(None, data[:-20])


@pytest.mark.parametrize("trailer", [b"\0" * 999, b"\n", b"\xff", encode(picture(9, 9))[:-9]])
def test_bytes_after_the_end_of_a_jpeg_are_ignored(trailer):
    assert_reads_like_pillow(with_thumbnail(encode(picture(40, 50))) + trailer)


def test_harmless_quirks_are_no_errors_and_print_nothing(capfd):
    data = encode(picture(40, 50))
    stray_bytes = data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1)
    future_version = data.replace(b"JFIF\0\x01", b"JFIF\0\x07", 1)
    for quirky in (stray_bytes, future_version, data[:-2] + b"junk" * 9 + data[-2:]):
        np.testing.assert_array_equal(hwc(run(None, quirky)), pillow_rgb(data))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("format", ["GIF", "AVIF"])
def test_an_unsupported_format_is_named(format):
    with pytest.raises(hr.DataError, match=f"'sample.jpg' is in the {format} format"):
        run(None, encode(picture(8, 8), format))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "is empty"), (b"<html>404</html>", "starts with '<html>"), (b"\xff\xd8", "truncated")],
)
def test_what_is_no_image_is_refused_with_its_name(data, cause):
    with pytest.raises(hr.DataError, match=f"'sample.jpg'.*{cause}"):
        run(T.Resize(8), data)


def test_an_image_past_the_pixel_limit_is_refused_from_its_header():
    jpeg = bytearray(encode(picture(8, 8)))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20_000, 20_000)
    for data in (bytes(jpeg), png_file(20_000, 20_000, 0, b"")):
        with pytest.raises(hr.DataError, match=r"'sample.jpg' is 20000 by 20000.*178,956,970"):
            run(T.CenterCrop(8), data)


def test_a_png_sliver_past_the_edge_limit_is_refused_from_its_header():
    with pytest.raises(hr.DataError, match=r"'sample.jpg' is 1 by 100000000.*1,000,000"):
        run(None, png_file(1, 10**8, 0, b""))
