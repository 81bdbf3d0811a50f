"""Installs headrace into new environments, and runs a user's work there."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

ROOT = Path(__file__).parents[2]
JOBS = ROOT / "tests/packaging/jobs.py"


def run(*words, code=0, **options):
    """The output of a program that has only the system's PATH, unless `env` says otherwise."""
    options.setdefault("env", {"PATH": os.defpath, "HEADRACE_CACHE": os.environ["HEADRACE_CACHE"]})
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout if code == 0 else done.stderr


def pip(python, *words, **variables):
    """Runs our pip for that Python, which then needs none of its own."""
    env = os.environ | {"PYTHONPATH": ""} | variables
    return run(sys.executable, "-m", "pip", "--python", python, *words, env=env)


def new_environment(python, folder):
    run(python, "-m", "venv", "--without-pip", folder)
    return folder / "bin/python"


def write_inputs(folder):
    """Eight photos, in folders and in a tar; the pixels of the first; and a second of 440 Hz."""
    rng = np.random.default_rng(0)
    with tarfile.open(folder / "train.tar.gz", "w:gz") as tar:
        for number in range(8):
            path = folder / "train" / ("cat", "dog")[number % 2] / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(0, 256, (6, 6, 3), "uint8")).resize((300, 260)).save(path)
            for suffix, content in (("jpg", path.read_bytes()), ("cls", b"%d" % number)):
                member = tarfile.TarInfo(f"{number}.{suffix}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    np.save(folder / "pixels.npy", Image.open(folder / "train/cat/0.jpg"))
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(16_000) / 16_000)
    soundfile.write(folder / "tone.flac", tone, 16_000)
    return folder


def check_the_command(inputs, shards, *command):
    """The README's lines."""
    run(*command, "verify", inputs / "train")
    split = ["--shuffle", "--split", "train=0.75,val=0.25"]
    run(*command, "convert", inputs / "train", shards, *split)
    assert json.loads(run(*command, "inspect", shards / "train", "--json"))["samples"] == 6
