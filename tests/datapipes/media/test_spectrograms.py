"""The audio transforms against torchaudio's, alone and in a loader."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch
import torchaudio.transforms as theirs
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from headrace import transforms as T
from support.sounds import sound_file, tones

pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filterbank")


def assert_agrees(name, samples, bound=2e-5, **options):
    """`bound` is a share of the largest value, since torchaudio's filters are float32."""
    found = getattr(T, name)(**options)(hr.from_numpy(samples)).numpy()
    wanted = getattr(theirs, name)(**options).to(torch.tensor(samples.copy()).dtype)
    wanted = wanted(torch.tensor(samples.copy())).numpy()
    np.testing.assert_allclose(found, wanted, 0, bound * np.abs(wanted).max(), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 80},
        {"sample_rate": 22_051, "n_fft": 1009, "f_min": 60, "f_max": 7600, "n_mels": 40},
        {"norm": "slaney", "mel_scale": "slaney", "power": 1, "f_min": 1200},
        {"f_max": 12_000, "n_mels": 1, "center": False, "pad": 7, "normalized": True},
        {"window_fn": torch.hann_window, "wkwargs": {"periodic": False}, "pad_mode": "constant"},
    ],
)
def test_mel_spectrograms_are_torchaudios(options, dtype):
    assert_agrees("MelSpectrogram", tones(2, 4000).astype(dtype), **options)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.data(),
    st.integers(2, 70),
    st.fixed_dictionaries(
        {
            "hop_length": st.integers(1, 90),
            "pad": st.integers(0, 9),
            "power": st.sampled_from([None, 1.0, 2.0, 1.5]),
            "normalized": st.sampled_from([False, True, "window", "frame_length"]),
            "center": st.booleans(),
            "pad_mode": st.sampled_from(["constant", "reflect", "replicate", "circular"]),
            "onesided": st.booleans(),
        }
    ),
)
def test_any_framing_is_torchaudios(data, n_fft, options):
    shortest = n_fft // 2 + 1 if options["center"] else n_fft
    samples = tones(2, data.draw(st.integers(shortest, 150)))
    width = data.draw(st.integers(1, n_fft))
    assert_agrees("Spectrogram", samples, n_fft=n_fft, win_length=width, **options)


def test_any_leading_dimensions_and_strides_are_taken():
    samples = tones(6, 1800)
    for view in (samples[0], samples.reshape(2, 3, -1), samples[:, ::-2], samples.T.copy().T):
        assert_agrees("MelSpectrogram", view, n_mels=20)
    assert T.MelSpectrogram(n_mels=20)(hr.zeros(0, 800)).shape == (0, 20, 5)


@pytest.mark.parametrize("options", [{}, {"stype": "magnitude"}, {"top_db": 30.0}], ids=str)
@pytest.mark.parametrize("shape", [(8, 12), (2, 4, 12), (2, 2, 2, 12)])
def test_decibels_are_torchaudios(options, shape):
    levels = np.geomspace(1e-13, 1e3, 96, dtype="float32").reshape(shape)
    assert_agrees("AmplitudeToDB", levels, 1e-6, **options)


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    for i in range(4):
        (folder / f"{i}.wav").write_bytes(sound_file(tones(4, 3000)[i : i + 1]))
        (folder / f"{i}.cls").write_text(str(i))
    subprocess.run(["tar", "cf", "sounds.tar", *sorted(os.listdir(folder))], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("mode", ["thread", "process"])
def test_a_loader_makes_mel_spectrograms_without_python(sounds, mode):
    stage = pickle.loads(pickle.dumps(T.Compose([T.MelSpectrogram(n_mels=40), T.AmplitudeToDB()])))
    pipe = hr.datasets.open(sounds / "sounds.tar").decode().map(stage, "wav")
    loader = hr.DataLoader(pipe, batch_size=4, num_workers=2, worker_type=mode)
    assert "MelSpectrogram" in loader.explain() and "[Python]" not in loader.explain()
    (batch,) = loader
    waves = np.stack([soundfile.read(sounds / f"{i}.wav", dtype="float32")[0] for i in range(4)])
    wanted = theirs.AmplitudeToDB()(theirs.MelSpectrogram(n_mels=40)(torch.tensor(waves[:, None])))
    np.testing.assert_allclose(batch["wav"].numpy(), wanted.numpy(), 0, 0.01, strict=True)


def test_loading_spectrograms_opens_no_plugin(sounds):
    program = f"""
import re, sys
import headrace as hr
from headrace import transforms as T
def plugins():
    return re.findall("/headrace/lib/|/plugins/", open("/proc/self/maps").read())
pipe = hr.datasets.open({str(sounds / "sounds.tar")!r}).decode().map(T.MelSpectrogram(), "wav")
assert len(list(hr.DataLoader(pipe, batch_size=2, num_workers=2))) == 2
assert not plugins() and "torch" not in sys.modules
hr.ones(300, 300) @ hr.ones(300, 300)
assert plugins()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_fft": 0}, "n_fft"),
        ({"n_fft": 2**40}, "n_fft"),
        ({"win_length": 401}, "win_length"),
        ({"hop_length": 0}, "hop_length"),
        ({"pad": -1}, "pad"),
        ({"n_mels": 0}, "n_mels"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"f_min": 8000}, "f_min"),
        ({"f_max": float("nan")}, "f_max"),
        ({"power": 0}, "power"),
        ({"power": None}, "power"),
        ({"onesided": False}, "one side"),
        ({"pad_mode": "wrap"}, "pad_mode"),
        ({"mel_scale": "bark"}, "mel_scale"),
        ({"norm": "l2"}, "norm"),
        ({"window_fn": hr.zeros}, "all zero"),
        ({"window_fn": lambda length: hr.ones(length + 1)}, "401 numbers"),
        ({"window_fn": lambda length: hr.ones(0)}, "0 numbers"),
    ],
)
def test_a_bad_argument_is_named_at_once(options, cause):
    with pytest.raises(ValueError, match=cause):
        T.MelSpectrogram(**options)


def test_a_bad_sound_is_explained():
    mel = T.MelSpectrogram()
    with pytest.raises(hr.DataError, match="set for 16000 Hz, but the sound has 8000 Hz"):
        mel((hr.zeros(1, 900), 8000))
    with pytest.raises(hr.DataError, match="200 samples.*at least 201"):
        mel(hr.zeros(200))
    with pytest.raises(hr.DataError, match="member_bytes"):
        T.Spectrogram(2**16, hop_length=1)(hr.zeros(2**20))
    for wrong in (hr.zeros(900, dtype=hr.int16), hr.zeros(()), b"RIFF"):
        with pytest.raises(TypeError, match="float32 or float64"):
            mel(wrong)
    with pytest.raises(ValueError, match="no gradient"):
        mel(hr.zeros(900, requires_grad=True))
