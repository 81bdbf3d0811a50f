"""Runs the `headrace` program, and makes and compares the folders that it works on."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support.images import encode, picture

FORMATS = ["tar", "tar.zst", "zip", "tfrecord", "folder"]


def program():
    found = shutil.which("headrace")
    assert found, "headrace is not on the PATH; scripts/build installs it"
    return found


def run(*words, code=0, env=None, **options):
    done = subprocess.run(
        [program(), *map(str, words)], capture_output=True, env=os.environ | (env or {}), **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert code is None or done.returncode == code, (done.returncode, done.stdout, done.stderr)
    return done


def report(*words, **options):
    return json.loads(run(*words, "--json", **options).stdout)


def refusal(*words, code=1, **options):
    return run(*words, code=code, **options).stderr


def tree(folder):
    """Every file under `folder`, hidden ones too."""
    paths = sorted(path for path in Path(folder).rglob("*") if not path.is_dir())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def photo(seed, height=24, width=32, format="JPEG"):
    return encode(picture(height, width, seed=seed), format)


def photos(count=12, classes=("cat", "dog", "owl")):
    return {f"{classes[i % len(classes)]}/{i:03}.jpg": photo(i) for i in range(count)}
