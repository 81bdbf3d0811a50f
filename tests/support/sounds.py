"""Generated audio."""

import io

import numpy as np
import soundfile


def tones(channels, frames):
    """float32 [channels, frames]: another pitch in each channel, under a little noise."""
    channel, frame = np.indices((channels, frames))
    noise = np.random.default_rng(0).normal(0, 0.01, frame.shape)
    return (0.4 * np.sin(frame * 0.1 * (channel + 1)) + noise).astype("float32")


def sound_file(samples, format="WAV", subtype=None, rate=16_000):
    file = io.BytesIO()
    soundfile.write(file, samples.T, rate, subtype, format=format)
    return file.getvalue()
