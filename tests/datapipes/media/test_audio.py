"""`decode_audio` against the soundfile and soxr packages, on their files and on FFmpeg's."""

import io
import struct
import subprocess
import sys
import wave

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from headrace.io import decode_audio
from support.sounds import sound_file, tones

KINDS = [
    *[
        ("WAV", kind)
        for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")
    ],
    ("WAV", "IMA_ADPCM"),
    ("WAVEX", "PCM_16"),
    ("RF64", "PCM_16"),
    ("FLAC", "PCM_16"),
    ("FLAC", "PCM_24"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
    ("MP3", "MPEG_LAYER_III"),
]


def reference(data):
    return soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)[0].T


class Pipe:
    """Where a writer cannot go back to state the length."""

    def __init__(self):
        self.data = b""

    def write(self, data):
        self.data += bytes(data)
        return len(data)

    def getvalue(self):
        return self.data


def by_ffmpeg(samples, format, codec, file, **options):
    with av.open(file, "w", format) as container:
        stream = container.add_stream(codec, 16_000, layout="mono", options=options)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        frame.sample_rate = 16_000
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(("format", "subtype"), KINDS)
def test_it_reads_what_soundfile_reads(format, subtype, channels, capfd):
    data = sound_file(tones(channels, 40_000), format, subtype)
    samples, rate = decode_audio(data)
    assert rate == 16_000 and samples.dtype == hr.float32 and samples.is_contiguous()
    # The package has builds of its own of the lossy codecs.
    tolerance = 1e-4 if format in ("OGG", "MP3") else 0
    np.testing.assert_allclose(samples.numpy(), reference(data), atol=tolerance, strict=True)
    assert capfd.readouterr() == ("", "")


def test_a_wav_of_the_standard_library_is_scaled_as_torchaudio_scales_it(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(struct.pack("<4h", -32768, 16384, 0, 8192))
    samples, rate = decode_audio(tmp_path / "a.wav")
    assert (samples.tolist(), rate) == ([[-1, 0], [0.5, 0.25]], 8000)
    assert decode_audio(tmp_path / "a.wav", mono=True)[0].tolist() == [[-0.25, 0.125]]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    channels=st.integers(1, 6),
    frames=st.integers(0, 50) | st.integers(0, 60_000),
    rates=st.tuples(*[st.sampled_from([8000, 11_025, 16_000, 44_100, 48_000, 12_347])] * 2),
    mono=st.booleans(),
)
def test_it_resamples_as_soxr_does(channels, frames, rates, mono):
    samples = tones(channels, frames)
    data = sound_file(samples, "WAV", "FLOAT", rate=rates[0])
    found, rate = decode_audio(data, rates[1], mono)
    expected = soxr.resample((samples.mean(0, keepdims=True) if mono else samples).T, *rates).T
    assert rate == rates[1]
    np.testing.assert_allclose(found.numpy(), expected, atol=1e-5, strict=True)


@pytest.mark.parametrize(("format", "subtype"), KINDS)
def test_a_file_cut_anywhere_is_refused(format, subtype, capfd):
    data = sound_file(tones(1, 9000), format, subtype)
    step = 1 if len(data) < 6000 else 37
    for size in {*range(100), *range(0, len(data), step), *range(len(data) - 40, len(data))}:
        with pytest.raises(hr.DataError):
            decode_audio(data[:size])
    with pytest.raises(hr.DataError, match="truncated"):
        decode_audio(data[:-50])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("format", "subtype"), [("FLAC", "PCM_16"), ("OGG", "VORBIS")])
def test_a_wrong_checksum_is_refused(format, subtype):
    data = bytearray(sound_file(tones(1, 200_000), format, subtype))
    data[len(data) * 2 // 3] ^= 1
    with pytest.raises(hr.DataError, match="damaged"):
        decode_audio(data)


@pytest.mark.parametrize(("format", "codec"), [("wav", "pcm_s16le"), ("flac", "flac")])
def test_a_file_written_to_a_pipe_reads_like_a_clean_one(format, codec):
    samples = tones(1, 30_000)
    piped = by_ffmpeg(samples, format, codec, Pipe())
    clean = by_ffmpeg(samples, format, codec, io.BytesIO())
    assert piped != clean
    np.testing.assert_array_equal(decode_audio(piped)[0].numpy(), reference(clean))


def test_a_flac_without_a_stated_length_that_is_cut_inside_a_frame_is_refused():
    data = by_ffmpeg(tones(1, 30_000), "flac", "flac", Pipe())
    for missing in (1, 2, 50, 5000):
        with pytest.raises(hr.DataError, match="truncated|damaged"):
            decode_audio(data[:-missing])


@pytest.mark.parametrize("format", ["FLAC", "WAV", "OGG"])
def test_the_tags_that_players_add_change_nothing(format):
    data = sound_file(tones(2, 20_000), format)
    before = b"ID3\3\0\0\0\0\1\0" + bytes(128) if format == "FLAC" else b""
    found = decode_audio(before + data + b"TAG" + b"title" * 25)[0].numpy()
    np.testing.assert_array_equal(found, decode_audio(data)[0].numpy())


def test_a_wav_that_was_never_closed_has_its_samples():
    clean = sound_file(tones(1, 999), "WAV", "PCM_16")
    unclosed = clean[:4] + struct.pack("<I", 36) + clean[8:40] + bytes(4) + clean[44:]
    np.testing.assert_array_equal(decode_audio(unclosed)[0].numpy(), reference(clean))


def test_an_mp3_of_varying_rate_without_a_stated_length_is_read_to_its_end(capfd):
    loud_then_silent = np.hstack([tones(1, 8000), np.zeros((1, 80_000), "float32")])
    data = by_ffmpeg(loud_then_silent, "mp3", "libmp3lame", Pipe(), abr="1", b="64k")
    assert b"Xing" not in data and b"Info" not in data
    with av.open(io.BytesIO(data)) as container:
        expected = np.hstack([frame.to_ndarray() for frame in container.decode()])
    np.testing.assert_allclose(decode_audio(data)[0].numpy(), expected, atol=1e-4, strict=True)
    with pytest.raises(hr.DataError, match="truncated"):
        decode_audio(data[:-5])
    assert capfd.readouterr() == ("", "")


def test_tags_and_padding_around_an_mp3_change_nothing(capfd):
    data = sound_file(tones(2, 20_000), "MP3")
    tag = b"ID3\3\0\0\0\0\1\0" + b"\xff\xfb\x90\0" * 32
    expected = decode_audio(data)[0].numpy()
    for tagged in (
        tag + data,
        tag + bytes(99) + data + b"TAG" + bytes(125),
        data + b"APETAGEX" * 9,
    ):
        np.testing.assert_array_equal(decode_audio(tagged)[0].numpy(), expected)
    assert decode_audio(data + tag + data)[0].shape[1] >= 40_000
    with pytest.raises(hr.DataError, match="damaged at byte"):
        decode_audio(data[:1000] + data[1010:])
    assert capfd.readouterr() == ("", "")


def test_joined_ogg_files_are_not_taken_for_the_first():
    with pytest.raises(hr.DataError, match="a second stream"):
        decode_audio(sound_file(tones(1, 999), "OGG") * 2)


def test_a_header_that_lies_is_refused():
    wav = sound_file(tones(1, 9999), "WAV", "PCM_16")
    flac = sound_file(tones(1, 9999), "FLAC")
    for data, cause in [
        (wav[:40] + struct.pack("<I", 3 << 30) + wav[44:], "truncated"),
        (flac[:22] + struct.pack(">I", 10_000_000) + flac[26:], "9,999 of its 10,000,000"),
        (flac[:22] + struct.pack(">I", 200_000_000) + flac[26:], "expansion"),
        (flac[:22] + struct.pack(">I", 4_000_000_000) + flac[26:], "member_bytes"),
        (wav[:24] + struct.pack("<I", 1) + wav[28:], "expansion"),
        (wav[:24] + struct.pack("<I", 2**31 - 1) + wav[28:], "1000 times"),
    ]:
        with pytest.raises(hr.DataError, match=cause):
            decode_audio(data, 16_000)


def test_importing_leaves_pytorch_its_own_openmp():
    program = "import headrace.io; assert 'libgomp' not in open('/proc/self/maps').read()"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_other_content_and_wrong_rates_are_named():
    with pytest.raises(hr.DataError, match="is in the AIFF format"):
        decode_audio(sound_file(tones(1, 9), "AIFF"))
    with pytest.raises(hr.DataError, match="not WAV, FLAC, Ogg or MP3 audio.*<html>"):
        decode_audio(b"<html>")
    with pytest.raises(ValueError, match="sample_rate"):
        decode_audio(b"", 0)
